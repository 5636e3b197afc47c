//! The rules that go by a table of what the clouds' settings mean.

use serde_json::{Value, json};

use super::harness::*;

fn messages(kind: &str, before: Value, after: Value) -> Vec<String> {
    let action = if before.is_null() { "create" } else { "update" };
    // A plan file cannot be probed, and the warning about that has tests of its own.
    let plan = plan([change(&format!("{kind}.x"), action, before, after)]);
    check_with("severity = { overwrite = \"off\" }\n", &plan, &["--format=json"]).each("findings", &["message"])
}

#[track_caller]
fn warns(kind: &str, before: Value, after: Value, words: &str) {
    let found = messages(kind, before, after.clone());
    assert!(matches!(&found[..], [only] if only.contains(words)), "{found:?}");
    assert_eq!(messages(kind, after.clone(), after), [""; 0]);
}

fn policy(attribute: &str, mut statement: Value) -> Value {
    statement["Effect"] = "Allow".into();
    json!({ "arn": "arn:aws:iam::111111111111:role/x", attribute: json!({ "Statement": [statement] }).to_string() })
}

#[test]
fn powerful_grants_widen_access() {
    let grants = [
        (
            "aws_iam_role_policy_attachment",
            json!({ "policy_arn": "arn:aws:iam::aws:policy/AdministratorAccess" }),
            "AdministratorAccess",
        ),
        (
            "google_project_iam_member",
            json!({ "role": "roles/owner", "member": "user:a@example.com" }),
            "`roles/owner` to `user:a@",
        ),
        ("azurerm_role_assignment", json!({ "role_definition_name": "Owner" }), "`Owner`"),
        (
            "google_storage_bucket_iam_policy",
            json!({ "policy_data": r#"{"bindings":[{"members":["allUsers"],"role":"roles/viewer"}]}"# }),
            "allUsers",
        ),
    ];
    for (kind, after, words) in grants {
        warns(kind, Value::Null, after, words);
    }
    let modest = json!({ "policy_arn": "arn:aws:iam::aws:policy/ReadOnlyAccess", "role": "Owner" });
    assert_eq!(messages("aws_iam_role_policy_attachment", Value::Null, modest), [""; 0]);
}

#[test]
fn a_write_on_every_resource_and_a_new_account_widen_access() {
    let allowing =
        |actions: Value, resource: &str| policy("policy", json!({ "Action": actions, "Resource": resource }));
    let actions = json!(["iam:PassRole", "s3:DeleteObject", "s3:GetObject"]);
    warns(
        "aws_iam_policy",
        allowing(actions.clone(), "arn:aws:s3:::one"),
        allowing(actions, "*"),
        "`iam:PassRole` and `s3:DeleteObject` on every",
    );
    assert_eq!(
        messages("aws_iam_policy", Value::Null, allowing(json!(["ec2:DescribeTags", "logs:PutLogEvents"]), "*")),
        [""; 0]
    );

    let trusting = |who: Value| policy("assume_role_policy", json!({ "Principal": who }));
    let service = || trusting(json!({ "Service": "ec2.amazonaws.com" }));
    warns(
        "aws_iam_role",
        service(),
        trusting(json!({ "AWS": ["arn:aws:iam::222222222222:root"] })),
        "new account, `222222222222`",
    );
    assert_eq!(
        messages("aws_iam_role", service(), trusting(json!({ "AWS": "arn:aws:iam::111111111111:role/ci" }))),
        [""; 0]
    );
}

#[test]
fn a_harmful_update_is_reported_and_its_reverse_is_not() {
    let expiry = |status: &str| json!({ "rule": [{ "id": "old", "status": status, "expiration": [{ "days": 30 }] }] });
    let versioning = |status: &str| json!({ "versioning_configuration": [{ "status": status }] });
    let updates = [
        (
            "aws_cloudwatch_log_group",
            json!({ "retention_in_days": 0 }),
            json!({ "retention_in_days": 30 }),
            "`0` → `30`. Older logs",
        ),
        (
            "aws_db_instance",
            json!({ "backup_retention_period": 7 }),
            json!({ "backup_retention_period": 0 }),
            "Older backups",
        ),
        ("aws_s3_bucket_versioning", versioning("Enabled"), versioning("Suspended"), "is not kept"),
        ("aws_s3_bucket_lifecycle_configuration", expiry("Disabled"), expiry("Enabled"), "is set to `30`"),
        ("aws_ecs_service", json!({ "desired_count": 2 }), json!({ "desired_count": 0 }), "tasks stop"),
    ];
    for (kind, safe, harmful, words) in updates {
        warns(kind, safe.clone(), harmful.clone(), words);
        assert_eq!(messages(kind, harmful, safe), [""; 0]);
    }
    warns("aws_s3_bucket_lifecycle_configuration", Value::Null, expiry("Enabled"), "Older objects expire");
}

#[test]
fn one_warning_for_many_objects_is_one_line() {
    let stop = |name: &str| {
        change(
            &format!("aws_ecs_service.{name}"),
            "update",
            json!({ "desired_count": 2 }),
            json!({ "desired_count": 0 }),
        )
    };
    let ran = render(&plan(["a", "b", "c"].map(stop)), &[]).says("and 1 more");
    assert_eq!(ran.out.matches("harmful-update").count(), 1);
}

#[test]
fn narrowing_widens_nothing() {
    let allowing = |actions: Value| policy("policy", json!({ "Action": actions, "Resource": "*" }));
    assert_eq!(messages("aws_iam_policy", allowing(json!("*")), allowing(json!(["s3:*", "iam:PassRole"]))), [""; 0]);
    let open = |from: u16, to: u16| json!({ "from_port": from, "to_port": to, "cidr_ipv4": "0.0.0.0/0" });
    assert_eq!(messages("aws_vpc_security_group_ingress_rule", open(0, 65_535), open(22, 22)), [""; 0]);
}

#[test]
fn an_emptied_list_a_public_repository_and_an_open_endpoint_widen_access() {
    let firewall =
        |ranges: Value| json!({ "source_ranges": ranges, "allow": [{ "protocol": "tcp", "ports": ["22"] }] });
    let range = |start: &str, end: &str| json!({ "start_ip_address": start, "end_ip_address": end });
    let office = || range("203.0.113.1", "203.0.113.9");
    let cluster =
        |ranges: Value| json!({ "vpc_config": [{ "endpoint_public_access": true, "public_access_cidrs": ranges }] });
    let updates = [
        (
            "google_compute_firewall",
            firewall(json!(["10.0.0.0/8"])),
            firewall(json!([])),
            "Port 22 opened to the world",
        ),
        ("github_repository", json!({ "visibility": "private" }), json!({ "visibility": "public" }), "made public"),
        ("github_repository", json!({ "private": true }), json!({ "private": false }), "made public"),
        ("azurerm_mssql_firewall_rule", office(), range("0.0.0.0", "255.255.255.255"), "opened to the world"),
        ("azurerm_postgresql_flexible_server_firewall_rule", office(), range("0.0.0.0", "0.0.0.0"), "all of Azure"),
        ("aws_eks_cluster", cluster(json!(["203.0.113.0/24"])), cluster(json!(["0.0.0.0/0"])), "API is opened"),
        ("aws_eks_cluster", cluster(json!(["203.0.113.0/24"])), cluster(json!([])), "an empty list lets everyone in"),
    ];
    for (kind, closed, open, words) in updates {
        warns(kind, closed.clone(), open.clone(), words);
        assert_eq!(messages(kind, open, closed), [""; 0], "{kind}");
    }
    let private = json!({ "vpc_config": [{ "endpoint_public_access": false, "public_access_cidrs": [] }] });
    assert_eq!(messages("aws_eks_cluster", cluster(json!(["203.0.113.0/24"])), private), [""; 0]);
}

#[test]
fn a_public_statement_that_grows_and_a_trust_that_loses_its_condition_widen_access() {
    let public = |actions: Value, resource: &str| {
        policy("policy", json!({ "Principal": "*", "Action": actions, "Resource": resource }))
    };
    let reading = || public(json!("s3:GetObject"), "arn:aws:s3:::site/www/*");
    let trust = |condition: Value| {
        let statement = json!({ "Principal": { "Federated": "github" }, "Action": "sts:AssumeRoleWithWebIdentity", "Condition": condition });
        policy("assume_role_policy", statement)
    };
    let subject = |pattern: &str| trust(json!({ "StringLike": { "github:sub": pattern } }));
    let updates = [
        (
            "aws_s3_bucket_policy",
            reading(),
            public(json!(["s3:GetObject", "s3:PutObject"]), "arn:aws:s3:::site/www/*"),
            "`s3:PutObject` on",
        ),
        (
            "aws_s3_bucket_policy",
            reading(),
            public(json!("s3:GetObject"), "arn:aws:s3:::site/*"),
            "on `arn:aws:s3:::site/*`",
        ),
        ("aws_iam_role", subject("repo:acme/app:*"), trust(Value::Null), "without the condition on `github:sub`"),
        ("aws_iam_role", subject("repo:acme/app:*"), subject("repo:acme/*"), "without the condition on `github:sub`"),
    ];
    for (kind, narrow, wide, words) in updates {
        warns(kind, narrow.clone(), wide.clone(), words);
        assert_eq!(messages(kind, wide, narrow), [""; 0], "{words}");
    }

    let from = |range: &str| {
        policy(
            "policy",
            json!({ "Principal": "*", "Action": "s3:GetObject", "Condition": { "IpAddress": { "aws:SourceIp": range } } }),
        )
    };
    warns("aws_s3_bucket_policy", from("203.0.113.0/24"), from("0.0.0.0/0"), "without the condition on `aws:SourceIp`");
    let denying = |name: &str| json!({ "policy": json!({ "Statement": [{ "Sid": name, "Effect": "Deny", "Action": "s3:DeleteObject" }] }).to_string() });
    warns(
        "aws_s3_bucket_policy",
        denying(""),
        json!({ "policy": r#"{"Statement":[]}"# }),
        "no longer denies `s3:DeleteObject`",
    );
    assert_eq!(messages("aws_s3_bucket_policy", denying("Old"), denying("New")), [""; 0]);
}

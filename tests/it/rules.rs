//! Each case of fixtures/rules: its head must set the rule off, and its near miss must not.

use serde_json::{Value, json};

use crate::support::cases::{project_of, review_side};
use crate::support::*;

fn fires(name: &str, code: i32, expected: &[&str]) {
    let case = format!("rules/{name}");
    for engine in ENGINES {
        let project = project_of(&case, engine);
        assert_eq!(project.report(&["root"]).exits(0).findings(), [""; 0], "base against itself");
        if name == "reverts-drift" {
            std::fs::remove_file(project.dir.join("root/motd.txt")).unwrap();
        }
        assert_eq!(review_side(&project, &case, "head").exits(code).findings(), expected, "{engine}");
        assert_eq!(review_side(&project, &case, "near-miss").exits(0).findings(), [""; 0], "{engine}");
    }
}

macro_rules! rules {
    ($($test:ident: $name:literal, $code:literal, $expected:expr;)*) => {$(
        #[test]
        fn $test() {
            fires($name, $code, &$expected);
        }
    )*};
}

rules! {
    a_delete_blocks: "delete", 3, ["delete terraform_data.old"];
    a_replacement_blocks: "replace", 3, ["replace terraform_data.db"];
    a_deleted_root_blocks_and_a_moved_one_does_not: "orphaned-root", 3, ["orphaned-root terraform_data.app"];
    another_state_blocks_and_the_same_one_respelled_does_not: "backend-changed", 3, ["backend-changed terraform_data.app"];
    removing_prevent_destroy_warns: "protection-removed", 0, ["protection-removed terraform_data.db"];
    switching_deletion_protection_off_warns: "deletion-protection", 0, ["protection-removed terraform_data.db"];
    allowing_a_wildcard_warns_and_denying_one_does_not: "access-widened", 0, ["access-widened terraform_data.policy"];
    forgetting_warns: "forget", 0, ["forget terraform_data.old"];
    a_timestamp_warns_unless_it_is_ignored: "perpetual-diff", 0, ["perpetual-diff terraform_data.app"];
    undoing_a_change_made_by_hand_warns: "reverts-drift", 0, ["reverts-drift local_file.motd"];
    deleting_an_argument_warns_unless_it_had_its_default: "omitted-field", 3, ["omitted-field random_string.suffix", "replace random_string.suffix"];
    disabling_refresh_warns: "refresh-disabled", 0, ["refresh-disabled null"];
    committing_state_warns: "state-committed", 0, ["state-committed null"];
    a_new_provider_without_a_version_warns: "unpinned-provider", 0, ["unpinned-provider null"];
    a_major_provider_upgrade_warns: "provider-upgrade", 0, ["provider-upgrade null"];
}

#[test]
fn a_pending_update_from_formatting_alone_is_named_but_not_blamed_on_the_pull_request() {
    let project = Project::new("tofu");
    project
        .write("main.tf", &data("policy", r#"input = "{\"a\":1}""#))
        .apply(".")
        .edit("main.tf", ":1", ": 1")
        .branch();
    let ran = project.write("new.tf", &data("new", "")).report(&[]).exits(0);
    assert_eq!(ran.each("findings", &["rule", "origin"]), ["perpetual-diff pre-existing"]);
}

#[test]
fn access_is_widened_only_by_what_is_newly_open() {
    let policy = |principal: Value| json!({ "policy": json!({ "Statement": [{ "Effect": "Allow", "Action": "s3:GetObject", "Principal": principal }] }).to_string() });
    let azure = |source: &str| json!({ "direction": "Inbound", "access": "Allow", "source_address_prefix": source, "destination_port_range": "3389" });
    let google = |range: &str| json!({ "source_ranges": [range], "allow": [{ "protocol": "tcp", "ports": ["22"] }] });
    let aws = |kind: &str| json!({ "type": kind, "from_port": 0, "to_port": 0, "protocol": "-1", "ipv6_cidr_blocks": ["::/0"] });
    let cases = [
        (
            "aws_s3_bucket_policy",
            policy(json!({ "AWS": "arn:aws:iam::1:root" })),
            policy(json!({ "AWS": "*" })),
            "any principal",
        ),
        ("azurerm_network_security_rule", azure("10.0.0.0/8"), azure("*"), "Port 3389 opened"),
        ("google_compute_firewall", google("10.0.0.0/8"), google("0.0.0.0/0"), "Port 22 opened"),
        ("aws_security_group_rule", aws("egress"), aws("ingress"), "All ports opened"),
        ("aws_s3_bucket_acl", json!({ "acl": "private" }), json!({ "acl": "public-read" }), "made public"),
        (
            "google_storage_bucket_iam_member",
            json!({ "member": "user:a" }),
            json!({ "member": "allUsers" }),
            "made public",
        ),
        (
            "aws_s3_bucket_public_access_block",
            json!({ "block_public_acls": true }),
            json!({ "block_public_acls": false }),
            "is lifted",
        ),
    ];
    for (kind, closed, open, message) in cases {
        let update = |before: &Value, after: &Value| {
            check(&plan([change(&format!("{kind}.x"), "update", before.clone(), after.clone())]), &[]).exits(0)
        };
        update(&closed, &open).says("access-widened").says(message);
        update(&open, &closed).omits("access-widened");
        update(&open, &open).omits("access-widened");
    }
}

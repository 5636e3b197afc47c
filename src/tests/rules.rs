//! Each case of fixtures/rules that needs only its plans: its head sets the rule off, and its near miss does not.

use serde_json::{Value, json};

use super::harness::*;

fn fires(name: &str, code: i32, expected: &[&str]) {
    let case = format!("rules/{name}");
    for engine in BOTH_ENGINES {
        let repository = Repository::of_case(engine, &case);
        let untouched = repository.write("root/empty.tf", "").report(&[]);
        assert_eq!(untouched.exits(0).findings(), [""; 0], "{engine}: base against itself");
        assert_eq!(repository.lay_side(&case, "head").report(&[]).exits(code).findings(), expected, "{engine}");
        assert_eq!(repository.lay_side(&case, "near-miss").report(&[]).exits(0).findings(), [""; 0], "{engine}");
    }
}

#[test]
fn a_delete_blocks() {
    fires("delete", 3, &["delete terraform_data.old"]);
}

#[test]
fn a_replacement_blocks() {
    fires("replace", 3, &["replace terraform_data.db"]);
}

#[test]
fn removing_prevent_destroy_warns() {
    fires("protection-removed", 0, &["protection-removed terraform_data.db"]);
}

#[test]
fn switching_deletion_protection_off_warns() {
    fires("deletion-protection", 0, &["protection-removed terraform_data.db"]);
}

#[test]
fn allowing_a_wildcard_warns_and_denying_one_does_not() {
    fires("access-widened", 0, &["access-widened terraform_data.policy"]);
}

#[test]
fn forgetting_warns() {
    fires("forget", 0, &["forget terraform_data.old"]);
}

#[test]
fn a_timestamp_warns_unless_it_is_ignored() {
    fires("perpetual-diff", 0, &["perpetual-diff terraform_data.app"]);
}

#[test]
fn deleting_an_argument_warns_unless_it_had_its_default() {
    fires("omitted-field", 3, &["omitted-field random_string.suffix", "replace random_string.suffix"]);
}

#[test]
fn a_new_provider_without_a_version_warns() {
    fires("unpinned-provider", 0, &["unpinned-provider null"]);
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

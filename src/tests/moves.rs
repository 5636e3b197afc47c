//! A delete and a create that are one object, and the `moved` blocks that keep it.

use serde_json::{Value, json};

use super::common::comment::suggested_moves;
use super::harness::*;

fn recognised(name: &str, expected: &[&str]) {
    let case = format!("moves/{name}");
    for engine in BOTH_ENGINES {
        let repository = Repository::of_case(engine, &case);
        assert_eq!(suggested_moves(&repository.lay_side(&case, "near-miss").report(&[]).exits(3)), [""; 0], "{engine}");
        assert_eq!(suggested_moves(&repository.lay_side(&case, "head").report(&[]).exits(3)), expected, "{engine}");
    }
}

#[test]
fn a_renamed_resource() {
    recognised("renamed-resource", &["logs → audit"]);
}

#[test]
fn two_equally_good_matches_are_no_match() {
    recognised("ambiguous", &["a → c", "b → d"]);
}

#[test]
fn a_move_into_a_module() {
    recognised("into-module", &["logs → module.store.bucket[\"acme-logs\"]"]);
}

#[test]
fn a_move_between_modules() {
    recognised("between-modules", &["module.a.bucket[\"y\"] → module.b.bucket[\"y\"]"]);
}

#[test]
fn a_renamed_module_is_one_block() {
    recognised("renamed-module", &["module.store → module.assets"]);
}

#[test]
fn count_to_for_each() {
    recognised("count-to-for-each", &["user[0] → user[\"ann\"]", "user[1] → user[\"bo\"]"]);
}

#[test]
fn a_move_that_would_plan_as_an_update_of_another_object_is_not_suggested_moves() {
    let repository = Repository::applied(
        "tofu",
        &(data("a", "input = 1") + &data("link", "input = { to = terraform_data.a.output, kind = \"link\" }")),
    );
    repository.write(
        "main.tf",
        &(data("a", "input = 2") + &data("edge", "input = { to = terraform_data.a.output, kind = \"link\" }")),
    );
    assert_eq!(suggested_moves(&repository.report(&[]).exits(3)), [""; 0]);
    recognised("hidden-identity", &["a → c", "link → edge"]);
}

#[test]
fn a_shifted_index_gets_blocks_that_work_once_it_is_a_for_each() {
    recognised("shifted-index", &["?user[0] → user[\"ann\"]", "?user[2] → user[\"cy\"]"]);
    let repository = Repository::of_case("terraform", "moves/shifted-index");
    let blocks = repository
        .lay_side("moves/shifted-index", "head")
        .report(&[])
        .each("fixes", &["blocks/0", "blocks/1"])
        .concat()
        .replace("} moved", "}\nmoved");
    repository.edit("root/main.tf", "count            = length", "for_each = toset").edit(
        "root/main.tf",
        "local.users[count.index]",
        "each.key",
    );
    assert_eq!(repository.write("root/moved.tf", &blocks).report(&[]).findings(), ["delete terraform_data.user[1]"]);
}

#[test]
fn a_name_carries_an_edited_object_but_not_into_another_region() {
    let renamed = |after: Value| {
        let old =
            change("aws_sqs_queue.a", "delete", json!({ "name": "jobs", "region": "eu", "delay": 1 }), Value::Null);
        suggested_moves(&check(
            &plan([old, change("aws_sqs_queue.b", "create", Value::Null, after)]),
            &["--format=json"],
        ))
    };
    assert_eq!(renamed(json!({ "name": "jobs", "region": "eu", "delay": 2 })), ["?aws_sqs_queue.a → aws_sqs_queue.b"]);
    assert_eq!(renamed(json!({ "name": "jobs", "region": "us", "delay": 1 })), [""; 0]);
    assert_eq!(renamed(json!({ "name": "mail", "region": "eu", "delay": 1 })), [""; 0]);
}

#[test]
fn a_match_on_general_settings_alone_says_so() {
    let side = json!({ "length": 20, "special": true });
    let ran = check(
        &plan([
            change("random_password.db", "delete", side.clone(), Value::Null),
            change("random_password.web", "create", Value::Null, side),
        ]),
        &[],
    );
    ran.says("`random_password.web` has the same settings as a removed resource");
}

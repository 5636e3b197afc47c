//! A plan that is partial, missing or not understood never passes, with or without the label.

use serde_json::json;

use super::harness::*;

const APPROVED: [&str; 2] = ["--label", "approve-destroy"];

#[test]
fn a_partial_or_newer_plan_is_incomplete() {
    feed(&["check", &fixture("errored"), APPROVED[0], APPROVED[1]], b"").exits(1).says("errored");
    for (field, value, cause) in [
        ("complete", json!(false), "incomplete"),
        ("deferred_changes", json!([{}]), "deferred"),
        ("format_version", json!("2.0"), "Upgrade"),
    ] {
        let mut plan = plan([]);
        plan[field] = value;
        check(&plan, &APPROVED).exits(1).says(cause);
    }
}

#[test]
fn incomplete_wins_over_blocked_and_hides_nothing() {
    let ran = feed(&["check", "--format=json", &fixture("mixed"), "missing.json"], b"").exits(1);
    assert_eq!((&ran.json()["verdict"], ran.findings().len()), (&json!("incomplete"), 2));
}

#[test]
fn an_unknown_action_blocks_whatever_the_label() {
    for actions in ["archive", "delete,archive", "delete,create,forget"] {
        check(&plan([change("a_b.c", actions, json!({}), json!({}))]), &APPROVED)
            .exits(3)
            .says("this version of plangate does not know");
    }
}

#[test]
fn a_whole_plan_of_terraform_0_12_is_read_and_a_part_of_one_is_refused() {
    let whole = std::fs::read(top().join("fixtures/terraform-0.12/plan.json")).unwrap();
    let mut plan: serde_json::Value = serde_json::from_slice(&whole).unwrap();
    let totals = &check(&plan, &["--format=json"]).exits(3).json()["totals"];
    assert_eq!([&totals["add"], &totals["destroy"]], [1, 3]);

    plan["resource_changes"].as_array_mut().unwrap().retain(|change| change["index"] != 1);
    check(&plan, &[]).exits(1).says("says nothing of 1 object");
}

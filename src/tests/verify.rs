//! After the merge, a plan passes only if it does what the review showed and a label approved.

use serde_json::{Value, json};

use super::harness::*;

fn resizing(size: u32) -> Value {
    plan([change("a_b.app", "update", json!({ "size": 1 }), json!({ "size": size }))])
}

fn reviewed(config: &str, plan: &Value) -> PullRequest {
    let mut pull = PullRequest::with_config(config);
    pull.review(plan);
    pull
}

#[track_caller]
fn assert_objects(pull: &PullRequest, plan: &Value, expected: &str) {
    let objections = pull.objections_after_merge(plan).expect("an objection");
    assert!(objections.contains(expected), "{objections}");
}

#[test]
fn a_destroy_that_was_shown_passes_only_once_it_is_approved() {
    let mut pull = reviewed("", &deleting(&["a"]));
    assert_objects(&pull, &deleting(&["a"]), "The delete of `aws_s3_bucket.a` was not approved");
    assert_eq!(pull.approve().objections_after_merge(&deleting(&["a"])), None);
}

#[test]
fn a_plan_may_do_less_than_its_review_but_not_more() {
    let mut pull = reviewed("", &deleting(&["a", "b"]));
    assert_eq!(pull.approve().objections_after_merge(&deleting(&["a"])), None);
    assert_objects(&pull, &deleting(&["a", "c"]), "The delete of `aws_s3_bucket.c` was not shown");
}

#[test]
fn another_value_than_the_reviewed_one_is_refused_unless_it_is_volatile() {
    let pull = reviewed("", &resizing(2));
    assert_eq!(pull.objections_after_merge(&resizing(2)), None);
    assert_objects(&pull, &resizing(9_999), "is not the one that was shown");
    assert_eq!(reviewed("volatile = [\"size\"]", &resizing(2)).objections_after_merge(&resizing(9_999)), None);
}

#[test]
fn the_review_of_an_earlier_commit_covers_nothing() {
    assert_objects(reviewed("", &resizing(2)).push(), &resizing(2), "no complete review of its last commit");
}

#[test]
fn a_denied_destroy_is_refused_although_it_was_shown_and_the_label_is_on() {
    let mut pull = reviewed("rule {\n  effect = \"deny\"\n}\n", &deleting(&["a"]));
    assert_objects(pull.approve(), &deleting(&["a"]), "aws_s3_bucket.a");
}

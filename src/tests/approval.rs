//! A label approves what was shown before someone with the right added it, and nothing else.

use serde_json::{Value, json};

use super::harness::*;
use crate::approval::Label;

/// A review has shown the destroy of the bucket `a`, and `by` has added the label since.
fn labelled_by(by: &str, config: &str) -> PullRequest {
    let mut pull = PullRequest::with_config(config);
    pull.review(&deleting(&["a"])).exits(3);
    pull.add_label(LABEL, by);
    pull
}

#[test]
fn a_label_added_after_the_review_approves_it_and_names_the_approver() {
    labelled_by("writer", "")
        .review(&deleting(&["a"]))
        .exits(0)
        .says("Approved: `aws_s3_bucket.a` would")
        .says("`writer`");
}

#[test]
fn a_label_added_before_any_review_is_taken_off() {
    let mut pull = PullRequest::default();
    pull.approve().review(&deleting(&["a"])).exits(3).says("before plangate had listed these findings");
    assert!(pull.labels.is_empty());
}

#[test]
fn a_label_added_in_the_same_second_as_the_review_does_not_approve_it() {
    let mut pull = PullRequest::default();
    pull.review(&deleting(&["a"])).exits(3);
    pull.clock -= 1;
    pull.approve().review(&deleting(&["a"])).exits(3);
}

#[test]
fn a_push_with_the_same_destroys_or_fewer_keeps_the_approval() {
    let mut pull = PullRequest::default();
    pull.review(&deleting(&["a", "b"])).exits(3);
    pull.approve().push().review(&deleting(&["a", "b"])).exits(0);
    pull.push().review(&deleting(&["b"])).exits(0).says("Approved: `aws_s3_bucket.b` would");
}

#[test]
fn a_push_with_a_new_destroy_takes_the_label_off_and_names_the_destroy() {
    let mut pull = labelled_by("writer", "");
    pull.push()
        .review(&deleting(&["a", "b"]))
        .exits(3)
        .says("`delete aws_s3_bucket.b` is new since the label was added");
    assert!(pull.labels.is_empty());
    pull.approve().review(&deleting(&["a", "b"])).exits(0);
}

#[test]
fn an_approved_delete_does_not_approve_a_replacement_of_that_address() {
    let replace = change("aws_s3_bucket.a", "delete,create", json!({ "bucket": "a" }), json!({ "bucket": "b" }));
    labelled_by("writer", "").push().review(&plan([replace])).exits(3);
}

#[test]
fn a_failed_review_does_not_pass_and_does_not_cost_the_approval() {
    let (mut pull, mut errored) = (labelled_by("writer", ""), deleting(&["a"]));
    errored["errored"] = true.into();
    pull.push().review(&errored).exits(1);
    pull.review(&deleting(&["a"])).exits(0);
}

#[test]
fn without_the_record_of_what_was_shown_the_label_approves_nothing() {
    let mut pull = labelled_by("writer", "");
    pull.record = None;
    pull.review(&deleting(&["a"])).exits(3);
}

#[test]
fn a_label_from_someone_who_cannot_write_or_from_nobody_known_does_not_count() {
    labelled_by("triager", "").review(&deleting(&["a"])).exits(3).says("`triager` has no write access");

    let mut pull = labelled_by("writer", "");
    pull.labels.insert(LABEL.into(), Label::Unattributed);
    pull.review(&deleting(&["a"])).exits(3).says("does not say who added it");
}

#[test]
fn the_author_can_approve_unless_the_policy_forbids_it() {
    labelled_by("author", "").review(&deleting(&["a"])).exits(0);
    let others_only = "approval {\n  allow_author = false\n}\n";
    labelled_by("Author", others_only).review(&deleting(&["a"])).exits(3).says("is the author");
}

#[test]
fn where_the_policy_names_approvers_only_they_can_approve() {
    let named = "approval {\n  users = [\"lead\"]\n  teams = [\"acme/dba\"]\n}\n";
    for (by, code) in [("lead", 0), ("dba-member", 0), ("dba-triager", 3), ("writer", 3)] {
        labelled_by(by, named).review(&deleting(&["a"])).exits(code);
    }
}

#[test]
fn each_label_approves_only_the_findings_that_need_it() {
    let config = "rule {\n  address = \"aws_s3_bucket.ledger\"\n  effect = \"require\"\n  label = \"dba-ok\"\n}\n";
    let (mut pull, both) = (PullRequest::with_config(config), deleting(&["logs", "ledger"]));
    pull.review(&both).exits(3);
    pull.approve().review(&both).exits(3).says("add the label `dba-ok`");
    pull.add_label("dba-ok", "writer").review(&both).exits(0);
}

#[test]
fn no_label_approves_what_the_policy_denies() {
    let mut pull = labelled_by("writer", "rule {\n  address = \"aws_s3_bucket.a\"\n  effect = \"deny\"\n}\n");
    pull.review(&deleting(&["a"])).exits(3).says("Nobody can approve");
}

#[test]
fn with_bare_label_the_label_approves_what_no_review_has_shown() {
    let mut pull = PullRequest::with_config("approval {\n  bare_label = true\n}\n");
    pull.approve().review(&deleting(&["a"])).exits(0);
    pull.add_label(LABEL, "triager").review(&deleting(&["a"])).exits(3);
}

#[test]
fn the_approval_of_a_hidden_key_ends_with_its_commit() {
    let hidden = plan([change("a_b.db[\"orchid\"]", "delete", json!({}), Value::Null)]);
    let mut pull = PullRequest::with_config("secrets {\n  patterns = [\"orchid\"]\n}\n");
    pull.review(&hidden).exits(3).omits("orchid");
    pull.approve().review(&hidden).exits(0);
    pull.push().review(&hidden).exits(3).says("approved again after each push");
}

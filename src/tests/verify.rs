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
    assert_objects(&pull, &deleting(&["a", "c"]), "The delete of `aws_s3_bucket.c` was not in any review");
}

#[test]
fn another_value_than_the_reviewed_one_is_refused_unless_it_is_volatile() {
    let pull = reviewed("", &resizing(2));
    assert_eq!(pull.objections_after_merge(&resizing(2)), None);
    assert_objects(&pull, &resizing(9_999), "differs from the one in the review");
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

fn database(id: &str, restorable_until: &str) -> Value {
    let old = json!({ "id": id, "latest_restorable_time": restorable_until });
    plan([change("aws_db_instance.db", "delete", old, Value::Null)])
}

#[test]
fn an_approval_is_for_one_object_in_the_review_and_after_the_merge() {
    let mut pull = reviewed("", &database("scratch", "09:00"));
    pull.approve().push().review(&database("scratch", "09:05")).exits(0);
    assert_eq!(pull.objections_after_merge(&database("scratch", "09:10")), None);

    assert_objects(&pull, &database("customers", "09:05"), "is no longer the object that the review showed");
    pull.review(&database("customers", "09:05")).exits(3).says("is new since the label was added");
}

fn setting_retention(old: Value, new: Value) -> Value {
    let logs = |days| json!({ "id": "logs", "settings": { "days": days } });
    plan([change("a_b.logs", "update", logs(old), logs(new))])
}

#[test]
fn a_value_that_was_changed_by_hand_since_the_review_is_not_overwritten() {
    for shown in [json!(7), Value::Null] {
        let pull = reviewed("", &setting_retention(shown.clone(), json!(14)));
        assert_eq!(pull.objections_after_merge(&setting_retention(shown, json!(14))), None);
        assert_objects(&pull, &setting_retention(json!(365), json!(14)), "The current value of `settings.days`");
    }
}

#[test]
fn an_old_value_that_is_hidden_or_volatile_is_not_compared() {
    for config in ["volatile = [\"settings.days\"]", "secrets {\n  attributes = [\"settings\"]\n}\n"] {
        let pull = reviewed(config, &setting_retention(json!("week"), json!("fortnight")));
        assert_eq!(pull.objections_after_merge(&setting_retention(json!("year"), json!("fortnight"))), None);
    }
}

#[test]
fn a_warning_that_the_review_did_not_show_is_refused() {
    let rule = |port: u16, range: &str| json!({ "id": "r", "from_port": port, "to_port": port, "ip_protocol": "tcp", "cidr_ipv4": range });
    let opening = |port| {
        let (old, new) = (rule(port, "10.0.0.0/8"), rule(port, "0.0.0.0/0"));
        plan([change("aws_vpc_security_group_ingress_rule.web", "update", old, new)])
    };
    assert_objects(&reviewed("", &opening(443)), &opening(22), "now has the finding `access-widened`");
    assert_eq!(reviewed("", &opening(22)).objections_after_merge(&opening(22)), None);
}

#[test]
fn two_merges_that_only_together_open_a_port_to_the_world_are_refused() {
    let rule = |port: u16, range: &str| json!({ "id": "r", "from_port": port, "to_port": port, "ip_protocol": "tcp", "cidr_ipv4": range });
    let setting = |port, range| {
        plan([change("aws_vpc_security_group_ingress_rule.web", "update", rule(443, "10.0.0.0/8"), rule(port, range))])
    };
    let (to_ssh, to_world) = (reviewed("", &setting(22, "10.0.0.0/8")), reviewed("", &setting(443, "0.0.0.0/0")));
    let objections = to_world.objections_after_merge_onto(&[&to_ssh], &setting(22, "0.0.0.0/0")).unwrap();
    assert!(objections.contains("now has the finding `access-widened`"), "{objections}");

    let to_office = reviewed("", &setting(443, "10.1.0.0/16"));
    assert_eq!(to_office.objections_after_merge_onto(&[&to_ssh], &setting(22, "10.1.0.0/16")), None);
}

#[test]
fn the_time_of_the_plan_may_differ_but_the_text_around_it_may_not() {
    for action in ["create", "update"] {
        let tagging = |text: &str, time: &str| {
            let old = if action == "create" {
                Value::Null
            } else {
                json!({ "tags": { "Deployed": format!("before {time}") } })
            };
            let mut plan =
                plan([change("a_b.app", action, old, json!({ "tags": { "Deployed": format!("{text} {time}") } }))]);
            plan["timestamp"] = time.into();
            plan
        };
        let pull = reviewed("", &tagging("at", "2026-01-01T09:00:00Z"));
        assert_eq!(pull.objections_after_merge(&tagging("at", "2026-01-02T10:00:00Z")), None);
        assert_objects(&pull, &tagging("never", "2026-01-02T10:00:00Z"), "volatile");
    }
}

/// Another merge made the object after this review, so the review could not show that its time moves.
#[test]
fn a_value_that_only_moves_to_the_time_of_the_plan_needs_no_review() {
    let now = "2026-01-02T10:00:00Z";
    let object = |size: u32, tag: &str| json!({ "size": size, "tags": { "Deployed": tag } });
    let updating = |address: &str, old_tag: &str, size: u32| {
        let mut plan = plan([change(address, "update", object(1, old_tag), object(size, &format!("at {now}")))]);
        plan["timestamp"] = now.into();
        plan
    };
    let pull = reviewed("", &resizing(2));
    assert_eq!(pull.objections_after_merge(&updating("a_b.other", "at 2026-01-01T09:00:00Z", 1)), None);
    assert_eq!(pull.objections_after_merge(&updating("a_b.app", "at 2026-01-01T09:00:00Z", 2)), None);

    assert_objects(&pull, &updating("a_b.other", "at 2026-01-01T09:00:00Z", 2), "a_b.other");
    assert_objects(&pull, &updating("a_b.other", "by 2026-01-01T09:00:00Z", 1), "a_b.other");
    assert_objects(&pull, &updating("a_b.other", "at 2030-01-01T09:00:00Z", 1), "a_b.other");
}

//! Which merges an apply covers, and which it refuses.

use serde_json::{Value, json};

use super::{GROW_A, JSON, NEW_CIDR, REPLACE_B, ROOTS, two_roots};
use crate::support::layers::LAYERS;
use crate::support::trunk::{Push, Trunk};
use crate::support::*;

const ISSUE: u64 = 100;

/// So that there is a last good apply.
fn apply_once(trunk: &Trunk) {
    trunk.apply_nothing(&trunk.push(&[("README.md", "", "text")]), &[]).exits(0).says("Nothing to apply");
}

#[test]
fn the_merge_of_a_dropped_run_is_applied_by_the_next_and_cannot_be_run_after_it() {
    let trunk = two_roots();
    apply_once(&trunk);
    let dropped = trunk.land(1, &[REPLACE_B]);
    let next = trunk.land(2, &[GROW_A]);
    assert_eq!(trunk.apply(&next, JSON).exits(0).results(), ["a applied", "b applied"]);
    assert_eq!(trunk.pending(&ROOTS), [""; 0]);
    assert!([1, 2].iter().all(|number| trunk.result_on(*number).contains("Applied 2 roots")));
    trunk.apply_nothing(&dropped, &[]).exits(3).says("has already started to apply");
}

#[test]
fn a_batch_from_the_queue_needs_the_approval_of_each_of_its_pull_requests() {
    let trunk = two_roots();
    trunk.propose(1, &[REPLACE_B]).exits(3);
    trunk.propose(2, &[("b/main.tf", "size = 1", "size = 3")]).exits(0);
    trunk.propose(3, &[GROW_A]).exits(0);
    let batch = trunk.merge(1).and(trunk.merge(2)).and(trunk.merge(3));
    assert_eq!(trunk.apply(&batch, JSON).exits(3).results(), ["a applied", "b refused"]);
    assert_eq!(trunk.pending(&ROOTS), ["b"]);
    trunk.approve(1);
    trunk.apply(&batch, &[]).exits(0);
    assert_eq!(trunk.pending(&ROOTS), [""; 0]);
}

#[test]
fn a_merge_that_the_forge_links_late_is_no_direct_push() {
    let trunk = two_roots();
    let push = trunk.land(1, &[REPLACE_B]);
    trunk.github.state().late_links = 2;
    assert_eq!(trunk.apply(&push, JSON).exits(0).logs("asking again").results(), ["b applied"]);
    assert!(trunk.result_on(1).contains("Applied 1 root"));
}

#[test]
fn each_pull_request_of_a_stack_brings_its_own_review_and_needs_its_own_approval() {
    let trunk = two_roots();
    trunk.propose(1, &[GROW_A]).exits(0);
    trunk.propose(2, &[REPLACE_B]).exits(3);
    let push = trunk.push(&[GROW_A, REPLACE_B]);
    for (number, target) in [(1, "main"), (2, "pull-1")] {
        let mut state = trunk.github.state();
        let pull = state.pulls.get_mut(&number).unwrap();
        (pull.merged_as, pull.target, pull.is_stacked) = (Some(push.after.clone()), Some(target.into()), true);
    }
    trunk.apply(&push, &[]).exits(3).says("to [pull request 2]");
    assert!(trunk.pending(&ROOTS).contains(&"b"));
    trunk.approve(2);
    trunk.apply(&push, &[]).exits(0);
    assert_eq!(trunk.pending(&ROOTS), [""; 0]);
    assert!([1, 2].iter().all(|number| trunk.result_on(*number).contains("Applied")));
}

#[test]
fn the_top_of_a_stack_does_not_count_without_the_pull_request_below_it() {
    let trunk = two_roots();
    let push = trunk.land(2, &[REPLACE_B]);
    let mut state = trunk.github.state();
    let top = state.pulls.get_mut(&2).unwrap();
    (top.target, top.is_stacked) = (Some("pull-1".into()), true);
    drop(state);
    trunk.apply_nothing(&push, &[]).exits(3).says("terraform_data.db");
}

#[test]
fn a_direct_push_is_not_carried_along_by_a_later_merge_and_does_not_stop_it() {
    let trunk = two_roots();
    trunk.propose(1, &[GROW_A]).exits(0);
    let direct = trunk.push(&[REPLACE_B]);
    trunk.apply_nothing(&direct, &[]).exits(3).says(&format!("to [issue {ISSUE}]"));
    assert!(trunk.result_on(ISSUE).contains("terraform_data.db"));

    let merge = trunk.merge(1);
    assert_eq!(trunk.apply(&merge, JSON).exits(0).results(), ["a applied"]);
    assert!(!trunk.result_on(1).contains("approve-destroy"), "the next author is asked to approve");
    assert_eq!((trunk.pending(&ROOTS), trunk.listed_on_issue()), (vec!["b"], vec!["b refused".into()]));
    trunk.approve(ISSUE);
    trunk.apply(&merge, &[]).exits(0);
    assert_eq!(trunk.pending(&ROOTS), [""; 0]);
}

#[test]
fn the_label_of_one_direct_push_does_not_approve_the_next() {
    let trunk = two_roots();
    let first = trunk.push(&[REPLACE_B]);
    trunk.apply_nothing(&first, &[]).exits(3);
    trunk.approve(ISSUE);
    trunk.apply(&first, &[]).exits(0);

    let second = trunk.push(&[("b/main.tf", "triggers_replace = 2", "triggers_replace = 3")]);
    trunk.apply_nothing(&second, &[]).exits(3);
    trunk.apply_nothing(&second, &[]).exits(3);
    trunk.approve(ISSUE);
    trunk.apply(&second, &[]).exits(0);
}

#[test]
fn a_base_that_stays_in_the_workflow_does_not_bring_back_a_used_approval() {
    let trunk = two_roots();
    let push = trunk.land(1, &[REPLACE_B]);
    let base = ["--base", &push.before];
    trunk.apply(&push, &base).exits(0).says("Applied 1 root");
    trunk.project.engine("b", &["taint", "terraform_data.db"]);
    trunk
        .apply_nothing(&trunk.land(2, &[GROW_A]).and(trunk.land(3, &[("a/main.tf", GROW_A.2, GROW_A.1)])), &base)
        .exits(0);
    assert_eq!(trunk.pending(&ROOTS), ["b"]);
}

#[test]
fn a_label_that_was_there_before_the_refusal_does_not_approve_it() {
    let trunk = two_roots();
    let push = trunk.land(1, &[REPLACE_B]);
    trunk.project.engine("b", &["taint", "terraform_data.web"]);
    for _ in 0..2 {
        trunk.apply_nothing(&push, &[]).exits(3).says("terraform_data.web");
    }
    trunk.github.state().set_label(1, "approve-destroy", "triager", true);
    trunk.apply_nothing(&push, &[]).exits(3);
    trunk.approve(1);
    trunk.apply(&push, &[]).exits(0);
    assert_eq!(trunk.pending(&ROOTS), [""; 0]);
}

#[test]
fn what_is_not_on_the_default_branch_is_not_applied() {
    let trunk = two_roots();
    trunk.propose(1, &[GROW_A]).exits(0);
    let states = trunk.moto.get("");
    trunk.project.git(&["switch", "pull-1"]);
    let push = Push { before: "0".repeat(40), after: trunk.project.git(&["rev-parse", "HEAD"]) };
    let mut to_branch = push.event();
    to_branch["ref"] = "refs/heads/pull-1".into();
    for event in [to_branch, trunk.github.event(1, "opened", ""), json!({})] {
        trunk.github.job_for(&event).run(&mut trunk.command("apply", &[])).exits(3).says("Apply refused");
    }
    assert_eq!(trunk.moto.get(""), states);
}

#[test]
fn another_branch_is_applied_by_its_own_reviews_and_with_its_own_progress() {
    let trunk = two_roots();
    trunk.propose_into(Some("production".into()), 1, &[REPLACE_B]).exits(3);
    trunk.approve(1);
    let push = trunk.merge(1);
    let apply_to = |pushed: &str, branch: &str| {
        let mut event = push.event();
        event["ref"] = pushed.into();
        let job = trunk.github.job_for(&event).with("GITHUB_SHA", &push.after);
        job.run(&mut trunk.command("apply", &["--branch", branch]))
    };
    let states = trunk.moto.get("");
    apply_to("refs/heads/main", "production").exits(3).says("Only `production` is applied");
    apply_to("refs/tags/production", "production").exits(3).says("Only `production` is applied");
    // The approval of a pull request that was merged into `main` does not count here.
    trunk.github.state().pulls.get_mut(&1).unwrap().target = None;
    apply_to("refs/heads/production", "production").exits(3).says("terraform_data.db");
    assert_eq!(trunk.moto.get(""), states);

    trunk.github.state().pulls.get_mut(&1).unwrap().target = Some("production".into());
    apply_to("refs/heads/production", "production").exits(0).says("Applied 1 root");
    assert_eq!(trunk.pending(&ROOTS), [""; 0]);

    // Naming the default branch is the same job as naming none.
    const DONE: &str = "is already applied to every root";
    apply_to("refs/heads/production", "production").exits(0).says(DONE);
    trunk.github.state().pulls.get_mut(&1).unwrap().target = None;
    trunk.apply(&push, &[]).exits(0).omits(DONE);
    apply_to("refs/heads/main", "main").exits(0).says(DONE);
}

#[test]
fn verify_honours_each_merge_that_is_not_applied_yet() {
    let trunk = two_roots();
    trunk.propose(1, &[REPLACE_B]).exits(3);
    trunk.propose(2, &[("b/main.tf", "size = 1", "size = 3")]).exits(0);
    trunk.merge(1);
    let push = trunk.merge(2);
    let verify = || {
        trunk.project.engine("b", &["plan", "-out=tfplan"]);
        trunk.job(&push).run(&mut trunk.command("verify", &["b/tfplan"]))
    };
    verify().exits(3).says("`terraform_data.db` was not approved");
    trunk.approve(1);
    verify().exits(0);

    // That approval was for the object that has now gone.
    trunk.project.engine("b", &["apply", "tfplan"]);
    trunk.project.engine("b", &["taint", "terraform_data.db"]);
    verify().exits(3);
}

#[test]
fn roots_on_a_push_lists_each_root_that_is_left_to_apply_in_order() {
    let trunk = Trunk::layered("tofu");
    let config = "root \"data\" {\n  workspace = \"default\"\n  var_files = [\"prod.tfvars\"]\n}\n";
    let first = trunk.push(&[(".plangate.hcl", "", config), ("data/prod.tfvars", "", "\n")]);
    trunk.apply_nothing(&first, &[]).exits(0);
    let matrix = |push: &Push| -> Vec<Value> {
        let listed = trunk.job(push).run(&mut trunk.command("roots", JSON)).exits(0).json();
        let entry = |entry: &Value| json!([entry["dir"], entry["order"], entry["workspace"], entry["var_files"]]);
        listed["include"].as_array().unwrap().iter().map(entry).collect()
    };
    let all =
        [json!(["network", 1, null, []]), json!(["data", 2, "default", ["prod.tfvars"]]), json!(["app", 3, null, []])];
    assert_eq!(matrix(&trunk.land(1, &[NEW_CIDR])), all);

    let later = trunk.push(&[("README.md", "", "text")]);
    assert_eq!(matrix(&later), all);
    trunk.apply(&later, &[]).exits(0);
    assert_eq!(trunk.pending(&LAYERS), [""; 0]);
    assert_eq!(matrix(&trunk.push(&[("app/main.tf", "size = 1", "size = 2")])), [json!(["app", 1, null, []])]);
}

#[test]
fn an_approval_that_a_later_merge_took_back_does_not_cover_a_direct_push() {
    let trunk = two_roots();
    let first = trunk.land(1, &[REPLACE_B]);
    trunk.land(2, &[("b/main.tf", REPLACE_B.2, REPLACE_B.1)]);
    trunk.apply_nothing(&first.and(trunk.push(&[REPLACE_B])), &[]).exits(3);
}

#[test]
fn a_direct_push_cannot_fill_in_a_value_that_a_review_showed_as_unknown() {
    let trunk = two_roots();
    let merge =
        trunk.land(1, &[("a/main.tf", "size = 1", "size = terraform_data.new.id"), ("a/new.tf", "", &data("new", ""))]);
    let harmless = trunk.push(&[("README.md", "", "text")]);
    let direct = trunk.push(&[("a/main.tf", "terraform_data.new.id", "9999")]);
    trunk.apply_nothing(&merge.and(harmless).and(direct), &[]).exits(3).says("9999");
    trunk.apply(&trunk.push(&[("a/main.tf", "9999", "terraform_data.new.id")]), &[]).exits(0);
    assert_eq!(trunk.pending(&ROOTS), [""; 0]);
}

#[test]
fn a_root_without_links_is_planned_once_and_a_linked_one_is_previewed_too() {
    let plans_of_apply = |trunk: &Trunk, edit: (&str, &str, &str)| {
        let (push, notes) = (trunk.land(1, &[edit]), trunk.project.outside("notes"));
        let script = format!("[ $1 != plan ] || basename $PWD >>{}", notes.display());
        trunk.apply(&push, &["--engine", &trunk.project.wrapped_engine("tofu", &script)]).exits(0);
        std::fs::read_to_string(notes).unwrap()
    };
    let unlinked = two_roots();
    assert_eq!(plans_of_apply(&unlinked, GROW_A), "a\n");
    assert!(unlinked.pending(&ROOTS).is_empty());
    assert_eq!(plans_of_apply(&Trunk::layered("tofu"), NEW_CIDR).matches("network").count(), 2);
}

#[test]
fn a_refusal_calls_no_line_an_edit_that_the_merge_did_not_edit() {
    let trunk = Trunk::layered("tofu");
    trunk.propose(1, &[NEW_CIDR]).exits(3).says("your edit at");
    trunk.apply_nothing(&trunk.merge(1), &[]).exits(3).says("the output `vpc_id` of `network`").omits("your edit at");
}

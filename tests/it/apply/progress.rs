//! No merge is forgotten, whichever runs fail, are cancelled or are started by hand.

use serde_json::json;

use super::{GROW_A, JSON, REPLACE_B, ROOTS, two_roots};
use crate::support::github::{Comment, LABEL, Pull};
use crate::support::trunk::{Push, Trunk};
use crate::support::*;

#[test]
fn the_merge_of_a_first_run_that_failed_before_it_saved_anything_is_applied_by_the_next() {
    let trunk = two_roots();
    let first = trunk.land(1, &[REPLACE_B]);
    trunk.job(&first).with("GITHUB_TOKEN", "expired").run(&mut trunk.command("apply", &[])).exits(1);
    let next = trunk.land(2, &[("README.md", "", "text")]);
    assert_eq!(trunk.apply(&next, JSON).exits(0).results(), ["b applied"]);
}

/// A first merge that is applied, and a shallow checkout of it. The run of a second merge has been cancelled.
fn with_a_cancelled_run() -> (Trunk, Push, Project) {
    let trunk = two_roots();
    let first = trunk.land(1, &[GROW_A]);
    trunk.apply(&first, &[]).exits(0);
    let checkout = Project::clone_of(&trunk.project, &["--depth=1"]);
    trunk.land(2, &[REPLACE_B]);
    (trunk, first, checkout)
}

fn rerun(trunk: &Trunk, push: &Push, checkout: &Project) -> Ran {
    let mut command = checkout.plangate(&["apply", "--format=json", "--engine", "tofu"]);
    trunk.job(push).with("GITHUB_RUN_ATTEMPT", "2").run(&mut command)
}

#[test]
fn a_rerun_applies_the_newer_merge_whose_run_it_has_cancelled() {
    let (trunk, first, checkout) = with_a_cancelled_run();
    assert_eq!(rerun(&trunk, &first, &checkout).exits(0).results(), ["b applied"]);
    assert_eq!(trunk.pending(&ROOTS), [""; 0]);
    assert_eq!(checkout.git(&["status", "--short", "--branch"]), "## main...origin/main");
    assert_eq!(checkout.git(&["rev-parse", "HEAD"]), first.after);
}

#[test]
fn a_rerun_whose_job_was_prepared_for_the_older_commit_lists_the_newer_merge_and_fails() {
    let (trunk, first, mut checkout) = with_a_cancelled_run();
    checkout.environment.push(("TF_VAR_image", format!("app:{}", &first.after[..8])));
    rerun(&trunk, &first, &checkout).exits(1).says("`TF_VAR_image` holds the id of the older commit");
    checkout.environment.pop();
    checkout.write("b/lambda.zip", "built");
    rerun(&trunk, &first, &checkout).exits(1).says("`b/lambda.zip`");
    assert_eq!(trunk.pending(&ROOTS), ["b"]);
    let issue = trunk.github.state().issues[0].clone();
    assert!(issue["state"] == "open" && issue["body"].as_str().unwrap().contains("The newer commit"), "{issue}");

    assert_eq!(by_hand(&trunk, &[]).exits(0).results(), ["b applied"]);
    assert_eq!(trunk.listed_on_issue(), [""; 0]);
}

#[test]
fn the_commit_of_the_run_is_applied_although_a_later_one_is_checked_out() {
    let trunk = two_roots();
    let first = trunk.land(1, &[GROW_A]);
    trunk.push(&[("a/main.tf", GROW_A.2, "size = 9999")]);
    trunk.job(&first).run(&mut trunk.command("apply", &[])).exits(0).omits("9999");
    assert!(!trunk.moto.get("a").contains("9999") && trunk.project.read("a/main.tf").contains("9999"));
}

fn by_hand(trunk: &Trunk, dirs: &[&str]) -> Ran {
    let event = json!({ "ref": "refs/heads/main", "repository": { "default_branch": "main" } });
    trunk.github.job_for(&event).run(&mut trunk.command("apply", &[JSON, dirs].concat()))
}

#[test]
fn drift_in_one_root_is_repaired_by_hand_and_each_repair_needs_its_own_approval() {
    let trunk = two_roots();
    trunk.apply(&trunk.land(1, &[GROW_A]), &[]).exits(0);
    for _ in 0..2 {
        ROOTS.into_iter().for_each(|root| _ = trunk.project.engine(root, &["taint", "terraform_data.db"]));
        assert_eq!(by_hand(&trunk, &["b"]).exits(3).results(), ["b refused"]);
        assert_eq!(trunk.listed_on_issue(), ["b refused"]);
        trunk.approve(100);
        assert_eq!(by_hand(&trunk, &["b"]).exits(0).results(), ["b applied"]);
        assert_eq!((trunk.pending(&ROOTS), trunk.listed_on_issue()), (vec!["a"], Vec::new()));
    }
}

#[test]
fn a_repair_of_drift_that_nobody_approves_is_given_up_at_the_next_merge() {
    let trunk = two_roots();
    trunk.apply(&trunk.push(&[REPLACE_B]), &[]).exits(3);
    trunk.project.engine("a", &["taint", "terraform_data.db"]);
    by_hand(&trunk, &["a"]).exits(3);
    let issue = trunk.github.state().issues[0]["body"].to_string();
    assert!(issue.contains("plan is then posted here again"), "{issue}");

    trunk.apply_nothing(&trunk.land(1, &[("README.md", "", "text")]), &[]).exits(0);
    assert_eq!(trunk.listed_on_issue(), ["b refused"]);
}

/// Adds a merged pull request that has the review and the label of pull request 1, and changes nothing.
fn merge_a_copy(trunk: &Trunk, number: u64) {
    trunk.project.git(&["commit", "--allow-empty", "--message=change"]);
    let mut state = trunk.github.state();
    let merged_as = Some(trunk.project.git(&["rev-parse", "HEAD"]));
    let pull = Pull { merged_as, ..state.pulls[&1].clone() };
    let review = state.comments.iter().find(|comment| comment.pull == 1).unwrap().clone();
    state.pulls.insert(number, pull);
    state.comments.push(Comment { id: 10_000 * number, pull: number, ..review });
    state.set_label(number, LABEL, "writer", true);
    state.post(number, "colleague", "Looks good.");
}

#[test]
fn five_hundred_merges_take_fewer_than_three_hundred_calls_also_while_a_root_keeps_failing() {
    let trunk = two_roots();
    trunk.apply_nothing(&trunk.push(&[("README.md", "", "text")]), &[]).exits(0);
    let broken = data("broken", "provisioner \"local-exec\" {; command = \"test -n \\\"$MENDED\\\"\"; }");
    let first = trunk.land(1, &[REPLACE_B, ("b/broken.tf", "", &broken)]);
    (1_000..1_498).for_each(|number| merge_a_copy(&trunk, number));
    let push = first.and(trunk.land(2, &[GROW_A]));

    for (mended, code, results) in [
        ("", 1, "a applied, b failed"),
        ("", 1, "a applied-earlier, b failed"),
        ("1", 0, "a applied-earlier, b applied"),
    ] {
        trunk.github.state().calls.clear();
        let ran = trunk.job(&push).with("MENDED", mended).run(&mut trunk.command("apply", JSON)).exits(code);
        assert_eq!(ran.results().join(", "), results);
        let calls = trunk.github.state().calls.len();
        println!("{results}: {calls} calls");
        assert!(calls < 300, "{calls} calls");
    }
}

#[test]
fn a_reader_in_another_job_is_applied_although_its_job_ran_before_the_upstream_one() {
    let trunk = Trunk::layered("tofu");
    let push = trunk.land(1, &[("network/main.tf", "\"a\"", "\"b\"")]);
    trunk.apply_nothing(&push, &["data"]).exits(0);
    trunk.apply(&push, &["network"]).exits(0);
    assert!(
        trunk.github.state().issues[0]["body"]
            .to_string()
            .contains("Another apply job has changed outputs that the root `data` reads")
    );
    assert_eq!(trunk.apply(&push, &["--format=json", "data"]).exits(0).results(), ["data applied"]);
    assert_eq!((trunk.pending(&["network", "data"]), trunk.listed_on_issue()), (Vec::new(), Vec::new()));
}

#[test]
fn a_new_job_takes_over_what_the_job_before_it_has_left() {
    let trunk = two_roots();
    let push = trunk.push(&[REPLACE_B]);
    trunk.apply(&push, &[]).exits(3);
    trunk.apply(&push, &["b"]).exits(3);
    assert_eq!(trunk.listed_on_issue(), ["b refused"]);
    trunk.approve(100);
    trunk.apply(&push, &["b"]).exits(0);
    assert_eq!(trunk.listed_on_issue(), [""; 0]);
}

#[test]
fn a_force_push_back_to_an_applied_commit_can_be_approved() {
    let trunk = two_roots();
    let later = trunk.land(1, &[GROW_A]);
    trunk.apply(&later, &[]).exits(0);
    trunk.project.git(&["reset", "--hard", &later.before]);
    let back = Push { before: later.after, after: later.before };
    trunk.apply_nothing(&back, &[]).exits(3).says("terraform_data.web");
    trunk.approve(100);
    trunk.apply(&back, &[]).exits(0);
    assert_eq!(trunk.pending(&ROOTS), [""; 0]);
}

#[test]
fn a_workspace_that_is_missing_or_whose_files_are_unclear_waits_on_the_issue() {
    let trunk = Trunk::of_roots("tofu", &[]);
    let main = format!("variable \"size\" {{}}\n{}{}", data("db", "input = var.size"), layers::backend_of("app"));
    trunk.project.write("app/main.tf", &main).engine("app", &["init"]);
    for name in ["dev", "prod"] {
        trunk.project.write(&format!("app/{name}.tfvars"), "size = 1\n").engine("app", &["workspace", "new", name]);
        trunk.project.engine("app", &["apply", "-auto-approve", &format!("-var-file={name}.tfvars")]);
    }
    trunk.project.engine("app", &["workspace", "select", "default"]);
    trunk.project.commit();

    let (push, state) = (trunk.land(1, &[("app/prod.tfvars", "1", "2")]), trunk.moto.get("env:/prod/app"));
    trunk.moto.delete("env:/prod/app");
    trunk.apply_nothing(&push, &[]).exits(1).says("does not exist");
    assert_eq!(trunk.listed_on_issue(), ["app:prod waiting"]);
    trunk.moto.put("env:/prod/app", &state);
    trunk.apply(&push, &[]).exits(0).says("Applied 1 root");

    let unclear = trunk.land(2, &[("app/common.tfvars", "", "zone = 1\n"), ("app/more.tf", "", &data("more", ""))]);
    trunk.apply_nothing(&unclear, &[]).exits(1).says("root \"app\"");
    assert_eq!(trunk.listed_on_issue(), ["app:dev waiting", "app:prod waiting"]);
}

//! Nothing that is only in the checkout may pass for what a pull request or a branch has.

use serde_json::json;

use crate::support::pull::PullRequest;
use crate::support::trunk::Trunk;
use crate::support::*;

const BY_HAND: [(&str, &str); 2] = [("GITHUB_ACTIONS", "false"), ("CI", "false")];

/// A pull request that deletes `db` from `main.tf`.
fn deleting_db() -> PullRequest {
    let project = Project::new("tofu");
    project.write("main.tf", &(data("db", "input = 1") + &data("web", "input = 2"))).apply(".").branch();
    project.write("main.tf", &data("web", "input = 2"));
    PullRequest::open(project)
}

fn ci_by_hand(pull: &PullRequest) -> Ran {
    let job = BY_HAND.iter().fold(pull.github.job("opened"), |job, (name, value)| job.with(name, value));
    job.run(&mut pull.project.plangate(&["ci", "--engine=tofu"]))
}

#[test]
fn ci_in_a_shell_refuses_a_checkout_with_unfinished_work() {
    let pull = deleting_db();
    ci_by_hand(&pull).exits(3).says("`terraform_data.db`");
    pull.project.write("again.tf", &data("db", "input = 1"));
    ci_by_hand(&pull).exits(1).says("uncommitted changes in again.tf");
    pull.project.git(&["clean", "--force", "again.tf"]);
    pull.project.write("main.tf", &(data("web", "input = 2") + &data("db", "input = 1")));
    ci_by_hand(&pull).exits(1).says("uncommitted changes");
    assert_eq!(pull.github.gate(), "error");
}

#[test]
fn an_earlier_step_that_undoes_the_change_does_not_pass_the_gate() {
    let pull = deleting_db();
    pull.project.git(&["checkout", "main", "--", "main.tf"]);
    pull.ci("opened", &[]).exits(3).says("an uncommitted edit in the job's checkout undoes that change");
}

#[test]
fn the_comment_says_that_an_earlier_step_has_edited_the_checkout() {
    let pull = deleting_db();
    pull.ci("opened", &[]).exits(3).omits("uncommitted");
    pull.project.edit("main.tf", "= 2", "= 3");
    pull.ci("opened", &[]).exits(3).says("and the checkout's uncommitted edits").omits("undoes");
}

#[test]
fn apply_in_a_shell_takes_only_the_newest_commit_of_the_branch_and_no_edit() {
    let trunk = Trunk::of_roots("tofu", &[("app", &[data("db", "triggers_replace = 1")])]);
    let apply_by_hand = || {
        let event = json!({ "ref": "refs/heads/main", "repository": { "default_branch": "main" } });
        let job = trunk.github.job_for(&event).with("GITHUB_EVENT_NAME", "push").with("GITHUB_ACTIONS", "false");
        job.run(&mut trunk.command("apply", &[]))
    };
    trunk.propose(1, &[("app/main.tf", "= 1", "= 2")]).exits(3);
    trunk.project.git(&["switch", "pull-1"]);
    apply_by_hand().exits(3).says("is not on `main`").omits("add the label");

    trunk.project.git(&["switch", "main"]);
    let push = trunk.push(&[("README.md", "", "newer")]);
    trunk.project.git(&["switch", "--detach", &push.before]);
    apply_by_hand().exits(3).says(&format!("`main` has the newer commit `{}`", push.after));

    trunk.project.git(&["switch", "main"]);
    trunk.approve(1);
    trunk.merge(1);
    trunk.project.edit("app/main.tf", "= 2", "= 1");
    apply_by_hand().exits(1).says("uncommitted changes in app/main.tf");
    trunk.project.git(&["restore", "."]);
    apply_by_hand().exits(0).says("1 added, 0 changed, 1 destroyed");
}

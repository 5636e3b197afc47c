//! Nothing that is only in the checkout may pass for what a pull request or a branch has.

use crate::support::pull::PullRequest;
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
    ci_by_hand(&pull).exits(1).says("uncommitted changes");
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

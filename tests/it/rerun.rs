//! A job that is run again still has its old merge commit, and the state has moved on.

use crate::support::github::GitHub;
use crate::support::pull::PullRequest;
use crate::support::*;

/// The origin, and a clone of the forge's trial merge of `change` into `main`.
fn with_trial_merge(engine: &'static str, github: &GitHub, clone: &[&str]) -> (Project, Project) {
    let origin = Project::applied(engine, &data("app", "input = 1"));
    let (base, head) = (origin.git(&["rev-parse", "main"]), origin.edit("main.tf", "= 1", "= 2").commit());
    origin.git(&["switch", "--create", "merge", "main"]);
    origin.git(&["merge", "--no-ff", "change", "--message=merge"]);
    let checkout = Project::clone_of(&origin, &[&["--branch=merge"], clone].concat());
    // The forge drops a trial merge when it makes the next.
    origin.git(&["switch", "main"]);
    origin.git(&["branch", "--delete", "--force", "merge"]);
    github.edit_pull(|pull| (pull.head, pull.base) = (head, base));
    checkout.write("terraform.tfstate", &origin.read("terraform.tfstate"));
    (origin, checkout)
}

#[test]
fn base_is_the_branchs_tip_and_a_colleagues_resource_is_not_destroyed() {
    for (engine, clone) in BOTH_ENGINES.into_iter().zip([&["--depth=1"][..], &[]]) {
        let github = GitHub::start();
        let (origin, checkout) = with_trial_merge(engine, &github, clone);
        let run = |attempt| {
            let mut ci = checkout.plangate(&["ci", "--format=json", "--engine", engine]);
            github.job("opened").with("GITHUB_RUN_ATTEMPT", attempt).run(&mut ci)
        };
        run("1").exits(0);
        let tip = origin.write("colleague.tf", &data("theirs", "")).apply(".").commit();
        let before = checkout.write("terraform.tfstate", &origin.read("terraform.tfstate")).files();

        let ran = run("2").exits(0).omits("removed {");
        assert_eq!(ran.changes(), ["update terraform_data.app pull-request"]);
        assert!(ran.json()["commits"]["base"] == tip && github.record().contains(&tip) && checkout.files() == before);
    }
}

#[test]
fn where_git_cannot_reach_the_remote_the_forge_says_whether_the_tip_is_at_hand() {
    let github = GitHub::start();
    let (origin, checkout) = with_trial_merge("tofu", &github, &[]);
    checkout.git(&["remote", "set-url", "origin", checkout.outside("gone").to_str().unwrap()]);
    let run = |tip: String| {
        github.state().tip = Some(tip);
        github.job("opened").run(&mut checkout.plangate(&["ci"]))
    };
    run(origin.git(&["rev-parse", "main"])).exits(0).says("1 to change");
    run(origin.commit()).exits(1).says("cannot fetch the base branch");
}

/// A pull request whose first review exits with `first_exit`. A later run finds a new destroy and cannot write that down.
fn with_an_unwritten_failure(edit: &str, first_exit: i32, refused: &[&'static str]) -> PullRequest {
    let project = Project::applied("tofu", &data("app", "input = 1"));
    project.edit("main.tf", "input = 1", edit);
    let pull = PullRequest::open(project);
    pull.ci("opened", &[]).exits(first_exit);
    pull.project
        .write("by_hand.tf", &data("db", ""))
        .engine(".", &["apply", "-auto-approve", "-target=terraform_data.db"]);
    std::fs::remove_file(pull.project.dir.join("by_hand.tf")).unwrap();
    pull.github.state().refused_for_comments = refused.to_vec();
    pull.github.state().clock += 5;
    pull.ci("reopened", &[]).exits(3).says("terraform_data.db");
    pull.github.state().refused_for_comments.clear();
    pull
}

#[test]
fn an_old_record_does_not_turn_a_newer_failure_green_where_checks_cannot_be_read() {
    for event in ["edited", "labeled", "unlabeled"] {
        let pull = with_an_unwritten_failure("input = 2", 0, &["PATCH", "DELETE"]);
        pull.github.state().failed_checks = None;
        pull.ci(event, &[]).exits(3).says("terraform_data.db");
    }
}

#[test]
fn a_label_does_not_approve_from_a_record_that_a_newer_failure_has_outdated() {
    let with_checks = with_an_unwritten_failure("triggers_replace = 2", 3, &["PATCH", "DELETE"]);
    let now = with_checks.github.state().clock;
    with_checks.github.state().failed_checks = Some(vec![now]);
    let with_deleted_comment = with_an_unwritten_failure("triggers_replace = 2", 3, &["PATCH"]);
    with_deleted_comment.github.state().failed_checks = None;
    for pull in [with_checks, with_deleted_comment] {
        pull.approve().ci("labeled", &[]).exits(3).says("terraform_data.db");
    }
}

#[test]
fn a_new_approval_needs_no_plan_even_where_checks_cannot_be_read() {
    let project = Project::applied("tofu", &data("db", ""));
    project.write("main.tf", "");
    let pull = PullRequest::open(project);
    pull.github.state().failed_checks = None;
    pull.ci("opened", &[]).exits(3);
    pull.ci("edited", &[]).exits(3).logs("without planning");
    pull.approve().ci("labeled", &[]).exits(0).logs("without planning");
}

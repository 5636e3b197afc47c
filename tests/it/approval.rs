//! A label approves what was shown before someone with the right added it, and nothing else.

use crate::support::github::{GitHub, LABEL};
use crate::support::plans::deleting;
use crate::support::*;

/// The destroy of `a` was shown, and then `by` added the label.
fn labelled_by(by: &str, policy: &str) -> GitHub {
    let github = GitHub::start();
    github.set_policy(policy);
    github.job("opened").review(&deleting(&["a"]), &[]).exits(3);
    github.label(LABEL, by);
    github
}

fn push(github: &GitHub, digit: &str) {
    github.edit_pull(|pull| pull.head = digit.repeat(40));
}

#[test]
fn an_identical_replan_keeps_the_approval_and_a_new_destroy_voids_it() {
    let github = labelled_by("writer", "");
    github.job("labeled").review(&deleting(&["a"]), &[]).exits(0);
    assert!(
        github.comment().contains(
            "`writer` approved what is listed by adding the label `approve-destroy` at 2026-01-01 00:00:02 UTC"
        )
    );
    push(&github, "2");
    github.job("synchronize").with_plan(&plan([]), &["ci", "--plan", "missing.json"]).exits(1);
    github.job("synchronize").review(&deleting(&["a"]), &[]).exits(0);
    push(&github, "3");
    for action in ["synchronize", "unlabeled"] {
        github.job(action).review(&deleting(&["a", "b"]), &[]).exits(3);
        assert!(
            github.comment().contains("`delete aws_s3_bucket.b` is new since the label was added")
                && github.labels().is_empty()
        );
    }
    github.label(LABEL, "writer");
    github.job("labeled").review(&deleting(&["a", "b"]), &[]).exits(0);
}

#[test]
fn a_label_added_before_the_review_was_shown_is_taken_off() {
    let github = GitHub::start();
    github.label(LABEL, "writer");
    github.job("labeled").review(&deleting(&["a"]), &[]).exits(3).says("before plangate had listed these findings");
    assert!(github.labels().is_empty());
}

#[test]
fn a_tie_does_not_approve() {
    let github = GitHub::start();
    github.job("opened").review(&deleting(&["a"]), &[]).exits(3);
    github.state().clock -= 1;
    github.label(LABEL, "writer");
    github.job("labeled").review(&deleting(&["a"]), &[]).exits(3);
}

#[test]
fn a_rerun_reads_the_labels_of_today() {
    let github = labelled_by("writer", "");
    let old_event = github.job("labeled");
    github.state().set_label(7, LABEL, "writer", false);
    old_event.review(&deleting(&["a"]), &[]).exits(3);
}

#[test]
fn only_those_whom_the_policy_names_can_approve() {
    let named = "approval {\n  users = [\"lead\", \"author\"]\n  teams = [\"acme/dba\"]\n  allow_author = false\n}\n";
    let cases = [
        ("triager", "", "has no write access"),
        ("author", named, "is the author"),
        ("writer", named, "not one of the approvers that the config names"),
    ];
    for (by, policy, refusal) in cases {
        let github = labelled_by(by, policy);
        github.job("labeled").review(&deleting(&["a"]), &[]).exits(3).says(refusal);
        assert!(github.labels().is_empty());
    }
    for by in ["lead", "dba-member"] {
        labelled_by(by, named).job("labeled").review(&deleting(&["a"]), &[]).exits(0);
    }
    let unseen_team = labelled_by("writer", "approval {\n  teams = [\"acme/secret\"]\n}\n");
    unseen_team.job("labeled").review(&deleting(&["a"]), &[]).exits(1).says("cannot see the team");
}

#[test]
fn a_deleted_forged_or_edited_comment_approves_nothing() {
    let tamperings: [fn(&mut github::State); 3] = [
        |state| state.comments.clear(),
        |state| state.comments[0].author = "author".into(),
        |state| state.comments[0].editor = Some("author".into()),
    ];
    for tamper in tamperings {
        let github = labelled_by("writer", "");
        tamper(&mut github.state());
        github.job("labeled").review(&deleting(&["a"]), &[]).exits(3);
        assert!(github.labels().is_empty() && github.comment().contains("Blocked"));
    }
}

#[test]
fn the_bare_label_is_enough_where_the_policy_says_so() {
    let github = GitHub::start();
    github.set_policy("approval {\n  bare_label = true\n}\n");
    github.label(LABEL, "writer");
    github.job("opened").review(&deleting(&["a"]), &[]).exits(0);
}

#[test]
fn an_older_run_that_finishes_late_changes_nothing() {
    let github = GitHub::start();
    let old = github.job("opened");
    push(&github, "2");
    github.state().clock = 50;
    github.job("synchronize").review(&deleting(&["new"]), &[]).exits(3);
    let comment = github.comment();
    old.review(&deleting(&["old"]), &[]).exits(3).says("newer commit");

    // One of the same commit, which started earlier and found nothing.
    github.state().clock = 10;
    github.job("synchronize").review(&plan([]), &[]).exits(1).says("newer review");
    assert_eq!(github.comment(), comment);
}

#[test]
fn a_rerun_from_before_a_change_of_target_does_not_pass() {
    let github = GitHub::start();
    let mut old = github.event(7, "opened", "");
    old["pull_request"]["base"]["ref"] = "earlier".into();
    github.job_for(&old).review(&plan([]), &[]).exits(1).says("no longer the pull request's target");
    assert_eq!(github.writes(), 0);
}

#[test]
fn on_a_fork_the_label_counts_only_in_the_run_that_adding_it_started() {
    let github = GitHub::start();
    github.state().read_only = true;
    github.edit_pull(|pull| pull.from_fork = true);
    github.job("opened").review(&plan([]), &[]).exits(0).logs("cannot write");
    github.job("opened").review(&deleting(&["a"]), &[]).exits(3);
    github.label(LABEL, "writer");
    let labelled = github.job("labeled");
    labelled.review(&deleting(&["a"]), &[]).exits(0);
    github.job("labeled").with("GITHUB_RUN_ATTEMPT", "2").review(&deleting(&["a"]), &[]).exits(3);
    github.job_for(&github.event(7, "labeled", "docs")).review(&deleting(&["a"]), &[]).exits(3);
    push(&github, "2");
    labelled.review(&deleting(&["a"]), &[]).exits(3);
    github.job("synchronize").review(&deleting(&["a"]), &[]).exits(3).says("token is read-only");
    github.label(LABEL, "triager");
    github.job("labeled").review(&deleting(&["a"]), &[]).exits(3);
    assert!(github.own_comments().is_empty());
}

#[test]
fn a_label_event_decides_without_an_engine_unless_base_has_moved() {
    let (github, project) = (GitHub::start(), Project::applied("tofu", &data("db", "triggers_replace = 1")));
    github.edit_pull(|pull| pull.head = project.edit("main.tf", "= 1", "= 2").commit());
    let engine = project.wrapped_engine("tofu", &format!("echo $1 >>{}", project.outside("runs").display()));
    let run = |action: &str, label: &str, arguments: &[&str]| {
        let _ = std::fs::remove_file(project.outside("runs"));
        let ran = github
            .job_for(&github.event(7, action, label))
            .run(project.plangate(&["ci", "--engine", &engine]).args(arguments));
        (ran.code, project.outside("runs").exists())
    };
    assert_eq!(run("opened", "", &[]), (3, true));
    github.label("docs", "writer");
    assert_eq!(run("labeled", "docs", &[]), (3, false));
    github.label(LABEL, "writer");
    assert_eq!(run("labeled", LABEL, &[]), (0, false));
    assert!(github.comment().contains("Approved") && github.comment().contains("forces replacement"));
    github.state().set_label(7, LABEL, "writer", false);
    assert_eq!(run("unlabeled", LABEL, &[]), (3, false));
    assert_eq!(run("labeled", "docs", &["."]), (3, true), "another job's options");

    project.git(&["switch", "main"]);
    project.write("README.md", "merged since").commit();
    project.git(&["switch", "change"]);
    assert_eq!(run("labeled", "docs", &["."]), (3, true));
}

#[test]
fn an_approval_does_not_carry_to_another_workspace_or_a_moved_object() {
    labelled_by("writer", "").job("synchronize").review(&deleting(&["a"]), &["--workspace=prod"]).exits(3);
    let mut moved = deleting(&["a"]);
    moved["resource_changes"][0]["previous_address"] = "aws_s3_bucket.ledger".into();
    labelled_by("writer", "").job("synchronize").review(&moved, &[]).exits(3);
}

#[test]
fn an_event_after_the_merge_leaves_the_record_alone() {
    let github = labelled_by("writer", "");
    let comment = github.comment();
    github.edit_pull(|pull| pull.merged_as = Some("9".repeat(40)));
    github.job("edited").review(&plan([]), &[]).exits(0).says("is already merged");
    github.job("synchronize").review(&plan([]), &[]).exits(0).says("is merged");
    assert_eq!(github.comment(), comment);
}

#[test]
fn a_rerun_of_a_label_event_plans_again() {
    let (github, project) = (GitHub::start(), Project::applied("tofu", &data("db", "input = 1")));
    github.edit_pull(|pull| pull.head = project.edit("main.tf", "= 1", "= 2").commit());
    github.job("opened").run(&mut project.plangate(&["ci"])).exits(0);
    project.engine(".", &["taint", "terraform_data.db"]);
    github.job("labeled").with("GITHUB_RUN_ATTEMPT", "2").run(&mut project.plangate(&["ci"])).exits(3);
}

//! Approving reviews on the GitHub mock: on the pull request, in the merge queue and for `verify`.

use serde_json::json;

use crate::support::github::{BASE, BOT, GitHub, LABEL};
use crate::support::job::Job;
use crate::support::plans::deleting;
use crate::support::pull::PullRequest;
use crate::support::*;

const TWO: &str = "approval {\n  reviews = 2\n}\n";
const ONE_OWNER: &str = "approval {\n  reviews = 1\n  code_owners = true\n}\n";

fn blocked(policy: &str) -> GitHub {
    let github = GitHub::start();
    github.set_policy(policy);
    github.job("opened").review(&deleting(&["a"]), &[]).exits(3);
    github
}

fn run(job: &Job) -> Ran {
    job.review(&deleting(&["a"]), &[])
}

#[test]
fn each_persons_last_review_that_is_more_than_a_remark_decides() {
    let github = blocked(TWO);
    for person in ["ana", "triager", "author", "helper[bot]", BOT] {
        github.review(person, "APPROVED");
    }
    run(&github.review("ben", "COMMENTED")).exits(3).says("`ana` has approved, and 1 more person has to.");
    run(&github.review("ben", "APPROVED")).exits(0);
    run(&github.review("ben", "COMMENTED")).exits(0);
    run(&github.review("ben", "CHANGES_REQUESTED")).exits(3);
    run(&github.review("ben", "APPROVED")).exits(0);
    run(&github.dismiss_last_review()).exits(3);
}

#[test]
fn no_label_and_no_comment_on_an_open_pull_request_stands_for_a_review() {
    let github = blocked("approval {\n  reviews = 1\n}\n");
    [LABEL, "reviews:1"].into_iter().for_each(|label| github.label(label, "writer"));
    github.state().post(7, "writer", "/plangate approve");
    run(&github.job("labeled")).exits(3);
    let project = Project::new("tofu");
    project.write(".plangate.hcl", TWO).write("plan.json", &deleting(&["a"]).to_string());
    let arguments = ["check", "plan.json", "--label=reviews:2", "--label", LABEL];
    project.plangate(&arguments).run().exits(3).says("needs 2 approving reviews");
}

#[test]
fn a_review_on_a_fork_counts_for_nothing_where_no_comment_could_be_written() {
    let github = GitHub::start();
    github.set_policy("approval {\n  reviews = 1\n}\n");
    github.edit_pull(|pull| pull.from_fork = true);
    github.state().read_only = true;
    run(&github.review("ana", "APPROVED")).exits(3).says("No approving review can count");
}

#[test]
fn a_team_that_the_token_cannot_see_is_named_and_an_owner_by_name_still_approves() {
    let github = GitHub::start();
    github.set_policy(ONE_OWNER);
    github.state().files.insert((BASE.into(), "docs/CODEOWNERS".into()), "* @acme/hidden @lead".into());
    run(&github.job("opened")).exits(3);
    run(&github.review("ana", "APPROVED")).exits(3).says("who is in the team `@acme/hidden`");
    run(&github.review("lead", "APPROVED")).exits(0);
}

#[test]
fn an_edit_of_a_shared_module_needs_an_owner_of_each_root_by_the_base_branch() {
    let project = Project::new("tofu");
    project.write("modules/db/main.tf", &data("db", "triggers_replace = 1")).write(".plangate.hcl", ONE_OWNER);
    project.write(".github/CODEOWNERS", "* @platform\n/prod/ @acme/dba\n/dev/ @ana\n").write("CODEOWNERS", "* @eve\n");
    for root in ["dev", "prod"] {
        project.write(&format!("{root}/main.tf"), "module \"db\" {\n  source = \"../modules/db\"\n}\n").apply(root);
    }
    project.branch().edit("modules/db/main.tf", "= 1", "= 2").write(".github/CODEOWNERS", "* @eve\n");
    let pull = PullRequest::open(project);
    pull.ci("opened", &[]).exits(3).says("by a code owner (`@acme/dba`)").says("by a code owner (`@ana`)");
    let review = |by| pull.github.review(by, "APPROVED").run(&mut pull.project.plangate(&["ci", "--engine=tofu"]));
    for by in ["eve", "platform", "ana"] {
        review(by).exits(3).logs("without planning");
    }
    review("dba-member").exits(0).logs("without planning");
    assert_eq!(pull.github.gate(), "success");
}

#[test]
fn the_merge_queue_honours_the_reviews_and_gets_the_status() {
    let project = Project::new("tofu");
    project.write("main.tf", &data("db", "triggers_replace = 1")).write(".plangate.hcl", TWO).apply(".");
    project.branch().edit("main.tf", "= 1", "= 2");
    let PullRequest { project, github } = PullRequest::open(project);
    github.job("opened").run(&mut project.plangate(&["ci"])).exits(3);
    let base = project.git(&["rev-parse", "main"]);
    project.git(&["commit", "--allow-empty", "--message=queued"]);
    let (head, head_ref) =
        (project.git(&["rev-parse", "HEAD"]), format!("refs/heads/gh-readonly-queue/main/pr-7-{base}"));
    let group = json!({ "merge_group": { "head_sha": head, "head_ref": head_ref, "base_sha": base, "base_ref": "refs/heads/main" } });
    for (by, code, state) in [("ana", 3, "failure"), ("ben", 0, "success")] {
        github.review(by, "APPROVED");
        github.job_for(&group).run(&mut project.plangate(&["ci"])).exits(code);
        let last = github.state().statuses.last().cloned().unwrap();
        assert_eq!((&last["commit"], &last["state"]), (&json!(head), &json!(state)));
    }
}

#[test]
fn after_the_merge_an_unedited_comment_stands_for_a_review() {
    let (github, merged) = (blocked(TWO), "9".repeat(40));
    let project = Project::new("tofu");
    project.write(".plangate.hcl", TWO).write("plan.json", &deleting(&["a"]).to_string());
    let verify =
        || github.job("closed").with("GITHUB_SHA", &merged).run(&mut project.plangate(&["verify", "plan.json"]));
    github.review("ana", "APPROVED");
    github.state().post(7, "early", "/plangate approve");
    let now = github.state().clock;
    github.edit_pull(|pull| (pull.merged_as, pull.merged) = (Some(merged.clone()), now));
    github.label(LABEL, "writer");
    for by in ["ana", "author", "edited"] {
        github.state().post(7, by, "/plangate approve");
    }
    github.state().comments.last_mut().unwrap().updated += 1;
    verify().exits(3).says("was not approved");
    github.state().post(7, "ben", "/plangate approve\n\nThe data is in the new bucket.");
    verify().exits(0);
}

#[test]
fn a_review_for_another_target_branch_does_not_count_after_the_merge() {
    let (github, merged) = (GitHub::start(), "9".repeat(40));
    github.set_policy("rule {\n  effect = \"allow\"\n}\n");
    github.edit_pull(|pull| pull.target = Some("sandbox".into()));
    run(&github.job("opened")).exits(0);
    let verify_merge_into = |target: &str| {
        github.edit_pull(|pull| (pull.target, pull.merged_as) = (Some(target.into()), Some(merged.clone())));
        github.job("closed").with("GITHUB_SHA", &merged).with_plan(&deleting(&["a"]), &["verify", "plan.json"])
    };
    verify_merge_into("main").exits(3).says("no complete review");
    verify_merge_into("sandbox").exits(0);
}

#[test]
fn a_root_that_is_moved_to_another_directory_keeps_its_rules_and_its_owners() {
    let project = Project::new("tofu");
    let backend =
        format!("terraform {{\n  backend \"local\" {{\n    path = {:?}\n  }}\n}}\n", project.outside("state"));
    let rules =
        "rule {\n  root = \"prod\"\n  effect = \"require\"\n  reviews = 2\n}\nrule {\n  effect = \"allow\"\n}\n";
    project.write(".plangate.hcl", &format!("{ONE_OWNER}{rules}")).write("CODEOWNERS", "* @eve\n/prod/ @ana\n");
    project.write("prod/main.tf", &(backend + &data("keep", ""))).write("prod/db.tf", &data("db", "")).apply("prod");
    project.branch().git(&["rm", "prod/db.tf"]);
    project.git(&["mv", "prod", "sandbox"]);
    let review = PullRequest::open(project).ci("opened", &[]).exits(3);
    review
        .says("2 approving reviews, one of them by a code owner (`@ana`)")
        .says("is called `prod` on the base branch");
}

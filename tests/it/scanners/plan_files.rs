//! `check`, ready plans and the matrix.

use super::*;
use crate::support::pull::PullRequest;

#[test]
fn check_calls_nothing_old_without_a_base_plan() {
    let project = applied_with_policy("terraform");
    project.save_plan("app", "base.json").edit("app/main.tf", "fine", "bad").save_plan("app", "head.json");
    let run = |arguments: &[&str]| project.plangate(arguments).arg("--format=json").run();
    assert_eq!(counts(&run(&["check", "head.json"]).exits(3)), ["2 0 0"]);
    assert_eq!(counts(&run(&["check", "head.json", "--base-plan=base.json"]).exits(3)), ["1 1 0"]);
    run(&["render", "head.json"]).exits(0).omits("main/deny");

    let stream = project.read("base.json") + &project.read("head.json");
    let both = project.plangate(&["check", "--format=json"]).feed(stream.as_bytes());
    assert_eq!(counts(&both.exits(3)), ["1 0 0", "2 0 0"]);
}

#[test]
fn check_lets_no_scanner_write_to_the_checkout() {
    let project = Project::new("terraform");
    let config = script("cat log.json; rm log.json; test -f {dir}/main.tf || exit 2");
    project.write(".plangate.hcl", &config).write("log.json", &sarif([]).to_string()).write("app/main.tf", "");
    project.write("app/plan.json", &plan([]).to_string()).commit();
    let before = project.files();
    project.plangate(&["-C", "app", "check", "plan.json"]).run().exits(0).says("no findings");
    assert!(project.files() == before && std::fs::read_dir(&project.temporary).unwrap().count() == 0);
}

#[test]
fn a_ready_plan_is_judged_by_bases_policy() {
    let project = applied_with_policy("terraform");
    project.edit("app/main.tf", "fine", "bad").write("policy/main.rego", "package main\n");
    let pull = PullRequest::open(project);
    pull.project.save_plan("app", "app/plan.json");
    pull.ci("opened", &["--plan=app/plan.json"])
        .exits(3)
        .says("2 findings, counted as new because there is no scan of the base branch");
}

#[test]
fn a_shards_findings_and_failures_reach_the_job_that_merges() {
    let project = applied_with_policy("terraform");
    project.edit("app/main.tf", "fine", "bad");
    let pull = PullRequest::open(project);
    let saved = pull.project.outside("report.json").display().to_string();
    pull.ci("opened", &["--shard=1-of-1", "--save", &saved]).exits(0);
    pull.ci("opened", &["--reports", &saved]).exits(3).says("terraform_data.web is bad").says("1 new finding, 1 old");
    pull.approve().ci("synchronize", &["--reports", &saved]).exits(0);

    pull.ci_with("opened", &[("CONFTEST_PARSER", "none")], &["--shard=1-of-1", "--save", &saved]).exits(1);
    pull.ci("opened", &["--reports", &saved]).exits(1).says("The scanner `policy` failed");
}

//! What users stored with a release opens in every later one. Add to fixtures/released; never edit it.

use std::fs;

use crate::support::github::{BOT, GitHub, HEAD};
use crate::support::*;

fn stored(file: &str) -> String {
    fs::read_to_string(top().join("fixtures/released/0.1").join(file)).unwrap()
}

#[test]
fn a_comment_of_0_1_still_binds_an_approval_and_serves_verify() {
    let (github, plan) = (GitHub::start(), serde_json::from_str(&stored("plan.json")).unwrap());
    github.state().post(7, BOT, &stored("comment.md"));
    github.label("approve-destroy", "writer");
    github.edit_pull(|pull| pull.merged_as = Some(HEAD.into()));
    github.job("closed").with("GITHUB_SHA", HEAD).with_plan(&plan, &["verify", "plan.json"]).exits(0);
    github.job("labeled").review(&plan, &[]).exits(0).says("Approved: 2 resources");
}

#[test]
fn a_config_of_0_1_still_means_the_same() {
    let plan = serde_json::from_str(&stored("plan.json")).unwrap();
    let ran = plans::check_with(&stored("plangate.hcl"), &plan, &["--format=json"]).exits(3).omits("orders");
    assert_eq!(
        ran.each("findings", &["address", "label", "holds_data"]),
        ["terraform_data.database dba-ok true", "terraform_data.legacy may-destroy true"]
    );
}

#[test]
fn a_saved_report_of_0_1_still_merges() {
    let (github, project) = (GitHub::start(), Project::new("tofu"));
    let (base, head) = (project.commit(), project.branch().write("prod/main.tf", "").commit());
    let mut report: serde_json::Value = serde_json::from_str(&stored("report.json")).unwrap();
    (report["commits"]["base"], report["commits"]["head"]) =
        (project.git(&["rev-parse", "main"]).into(), head.clone().into());
    fs::write(project.outside("report.json"), report.to_string()).unwrap();
    github.edit_pull(|pull| (pull.base, pull.head) = (base, head));
    let merged = github
        .job("opened")
        .run(project.plangate(&["ci", "--format=json", "--reports"]).arg(project.outside("report.json")))
        .exits(3)
        .json();
    for (name, value) in report["roots"][0].as_object().unwrap() {
        assert_eq!(&merged["roots"][0][name], value, "{name}");
    }
}

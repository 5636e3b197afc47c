//! An exception is reported, and approved like the finding that it silences.

use super::tools::{volume, with_volumes};
use super::*;
use crate::support::trunk::Trunk;

fn suppressions(report: &Ran) -> Vec<String> {
    let findings = report.json()["findings"].as_array().unwrap().clone();
    findings
        .iter()
        .map(|found| format!("{} {} {}", found["rule"], found["location"]["line"], found["blocking"]))
        .collect()
}

#[test]
fn a_comment_that_silences_trivy_blocks_and_one_that_only_moves_does_not() {
    let comment = "#trivy:ignore:AWS-0026\n";
    let project = with_volumes("trivy", &(comment.to_owned() + &volume("one", false) + &volume("two", true)));
    project.write("app/disks/main.tf", &(volume("two", true) + comment + &volume("one", false)));
    project.review(&["app"]).exits(0).omits("suppression-added");

    project.write("app/disks/main.tf", &(volume("one", true) + comment + &volume("two", false)));
    let report = project.report(&["app"]).exits(3).says("tells trivy to skip `AWS-0026`");
    assert_eq!((suppressions(&report), report.findings()), (vec!["\"suppression-added\" 6 true".to_owned()], vec![]));
    project.review(&["app", "--label=approve-destroy"]).exits(0);
}

#[test]
fn what_checkov_skips_is_reported_once_and_is_not_fixed() {
    let project = with_volumes("checkov", &volume("one", false));
    project.edit("app/disks/main.tf", "  size", "  #checkov:skip=CKV_AWS_3:a reason\n  size");
    let report = project.report(&["app"]).exits(3).omits("a reason");
    assert_eq!((suppressions(&report), report.findings()), (vec!["\"suppression-added\" 4 true".to_owned()], vec![]));
    assert_eq!(report.each("scans", &["new", "old", "fixed", "suppressed"]), ["0 1 0 1"]);
}

#[test]
fn a_comment_for_a_tool_that_does_not_gate_only_warns() {
    let project = applied_with_policy("terraform");
    project.edit("app/main.tf", "resource", "# tflint-ignore: all\nresource");
    project.review(&[]).exits(0).says("tells tflint to skip `all`. `app/main.tf:1`").says("`app/main.tf:5`");
}

#[test]
fn a_result_that_is_newly_suppressed_in_sarif_is_reported() {
    let mut silenced = error("x");
    silenced["suppressions"] = json!([{ "kind": "inSource" }]);
    let project = Project::new("terraform");
    project.write(".plangate.hcl", &script("cat log.json")).write("main.tf", &input("web", "x"));
    project.write("log.json", &sarif([silenced.clone()]).to_string()).apply(".").branch();
    project.review(&["."]).exits(0).says("1 suppressed");
    project.write("log.json", &sarif([silenced.clone(), silenced]).to_string());
    project.review(&["."]).exits(3).says("A finding of `s/r` is now suppressed");
}

#[test]
fn verify_refuses_a_merge_whose_suppression_was_not_approved() {
    let trunk = Trunk::of_roots("terraform", &[("app", &[input("web", "before")])]);
    trunk.push(&[(".plangate.hcl", "", &script(&format!("echo '{}'", sarif([]))))]);
    trunk.propose(1, &[("app/main.tf", "\"before\"", "\"after\" #checkov:skip=CKV_1")]).exits(3);
    let push = trunk.merge(1);
    trunk.project.save_plan("app", "../plan.json");
    let verify = || trunk.job(&push).run(&mut trunk.command("verify", &["../plan.json", "--root=app"]));
    verify().exits(3).says("review of it still needed approval");
    trunk.approve(1);
    verify().exits(0);
}

#[test]
fn a_secret_in_the_place_of_a_rule_is_hidden() {
    let project = applied_with_policy("terraform");
    project.write(
        "app/word.tf",
        "# tflint-ignore: CANARY991\nvariable \"word\" {\n  sensitive = true\n  default = \"CANARY991\"\n}\n",
    );
    project.review(&[]).exits(0).says("tells tflint to skip").omits("CANARY");
}

//! A scanner that gives no result never passes, and hides nothing else.

use super::*;
use crate::support::plans::{check_with, deleting};

#[test]
fn each_failure_makes_the_review_incomplete_and_names_its_cause() {
    let printing = |log: &Value, then: &str| script(&format!("echo '{log}'; {then}"));
    let with = |key: &str, value: Value| {
        let mut log = sarif([]);
        log["runs"][0][key] = value;
        printing(&log, "")
    };
    let notified = json!([{ "executionSuccessful": true, "toolExecutionNotifications": [error("no plugin")] }]);
    for (config, cause) in [
        ("scanner \"s\" { command = [\"no-such-scanner\"] }".to_owned(), "no-such-scanner was not found"),
        (script("no-such-scanner"), "crashed (exit status: 127)"),
        (printing(&sarif([error("x")]), "kill -9 $$"), "crashed (signal: 9"),
        (printing(&sarif([]), "exit 2"), "reported no finding"),
        (script("echo cannot parse >&2; exit 1"), "cannot parse"),
        (script("true"), "it is empty"),
        (script("echo 1 | tr 1 S; echo OURCE"), "something other than one JSON document"),
        (script("echo '{\"version\":'"), "cut short"),
        (script("echo {}"), "does not have the shape of SARIF"),
        (printing(&sarif([]), "echo {}"), "something other than one JSON document"),
        (printing(&json!({ "version": "2.1.0", "runs": [] }), ""), "its `runs` list is empty"),
        (with("results", Value::Null), "has no `results`"),
        (with("invocations", json!([{ "executionSuccessful": false }])), "reported that its own run failed"),
        (with("invocations", notified), "no plugin"),
        (script("yes"), "more than the limit of 256 MiB"),
    ] {
        let ran = check_with(&config, &deleting(&["logs"]), &["--label=approve-destroy"]);
        ran.exits(1).says("Incomplete").says(cause).says("aws_s3_bucket.logs").omits("OURCE");
    }
    check_with(&printing(&sarif([]), "exit 1"), &plan([]), &[]).exits(0);
    check_with(&printing(&sarif([error("x")]), "exit 1"), &plan([]), &[]).exits(3);
}

fn with_script(text: &str) -> Project {
    let project = Project::new("terraform");
    project.write(".plangate.hcl", &script(text)).write("main.tf", &input("web", "before")).apply(".").branch();
    project.edit("main.tf", "before", "after");
    project
}

#[test]
fn a_scanner_is_stopped_at_the_timeout() {
    with_script("sleep 600").review(&["--timeout=20"]).exits(1).says("timed out after 20 s").says("terraform_data.web");
}

#[test]
fn a_failure_on_base_alone_is_incomplete_and_hides_no_finding_of_head() {
    let project = with_script(&format!("grep -q after main.tf && echo '{}'", sarif([error("of head")])));
    project.review(&[]).exits(1).says("failed on the base branch's version").says("of head");
}

#[test]
fn a_pull_request_that_mends_a_broken_base_has_no_base_to_compare_with() {
    let project = applied_with_policy("terraform");
    let broken = project.write("app/broken.tf", &data("broken", "input = var.undeclared")).commit();
    project.git(&["rm", "-q", "app/broken.tf"]);
    project
        .review(&["--base", &broken])
        .exits(3)
        .says("1 finding, counted as new because there is no scan of the base branch");
}

#[test]
fn the_plan_file_is_private_and_an_error_that_quotes_it_is_masked() {
    let project = with_script("ls -l \"$0\" >&2; cat \"$0\" >&2; echo written >main.tf");
    project.edit("main.tf", "\"after\"", "sensitive(\"CANARY-tulip\")");
    project.review(&[]).exits(1).says("-rw-------").says("format_version").omits("CANARY");
}

#[test]
fn a_scanner_does_not_get_the_forges_token() {
    let github = github::GitHub::start();
    let config = script(&format!("test -z \"$GITHUB_TOKEN$GITHUB_OUTPUT\" && echo '{}'", sarif([])));
    github.set_policy(&config);
    github.job("opened").review(&plan([]), &[]).exits(0).says("no findings");
}

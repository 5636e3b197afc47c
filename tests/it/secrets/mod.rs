//! No secret reaches any output.

mod generated;
mod origins;

use crate::support::github::GitHub;
use crate::support::*;

#[test]
fn an_engines_error_leaks_nothing_into_the_comment_summary_annotations_or_log() {
    for engine in BOTH_ENGINES {
        let variables =
            ["given", "filed"].map(|name| format!("variable \"{name}\" {{\n  sensitive = true\n}}\n")).concat();
        let mut project = Project::new(engine);
        project.environment.push(("TF_VAR_given", "CANARY-from-env".into()));
        project.write("main.tf", &variables).write("terraform.tfvars", "filed = \"CANARY-from-file\"\n").branch();
        let failing =
            data("a", "input = file(\"${nonsensitive(var.given)}/${nonsensitive(var.filed)}\") # CANARY-in-source");
        let head = project.write("main.tf", &(variables + &failing)).commit();
        let github = GitHub::start();
        github.edit_pull(|pull| pull.head = head);
        let job = github.job("opened");
        let ran =
            job.run(&mut project.plangate(&["ci", "--engine", engine])).exits(1).logs("::error file=main.tf,line=8");
        assert!(github.comment().contains("no file exists at"), "{}", github.comment());
        assert!(![ran.all(), github.comment(), job.file("summary"), job.file("output")].concat().contains("CANARY"));
    }
}

#[test]
fn one_roots_secret_is_hidden_in_another_root() {
    let project = Project::new("tofu");
    project.branch().write("a/main.tf", &data("a", "input = sensitive(join(\"-\", [\"CANARY\", \"shared\"]))"));
    project
        .write("b/main.tf", &data("b", "input = \"copy of CANARY-shared\""))
        .review(&[])
        .exits(0)
        .omits("CANARY")
        .says("copy of (sensitive)");
}

#[test]
fn a_secret_from_the_programs_own_environment_is_hidden() {
    let copy = change("a_b.c", "create", serde_json::Value::Null, serde_json::json!({ "note": "see CANARY-env" }));
    let input = plan([copy]).to_string();
    plangate(&["check"]).feed(input.as_bytes()).exits(0).says("see CANARY-env");
    let ran = plangate(&["check"]).env("DEPLOY_TOKEN", "CANARY-env").feed(input.as_bytes());
    ran.exits(0).says("see (sensitive)").omits("CANARY");
}

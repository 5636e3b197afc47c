//! A team's own scanners: the real tools, and scripts where a tool has to misbehave.

mod approval;
mod cost;
mod failures;
mod plan_files;
mod policy;
mod reading;
mod suppressions;
mod tools;
mod units;

use serde_json::{Value, json};

use crate::support::*;

/// Denies each object whose `input` starts with "bad".
const POLICY: &str = r#"package main

deny contains message if {
    some change in input.resource_changes
    startswith(change.change.after.input, "bad")
    message := sprintf("%s is %s", [change.address, change.change.after.input])
}
"#;

/// The block of docs/scanners.md that starts so.
fn documented(start: &str) -> String {
    let docs = std::fs::read_to_string(top().join("docs/scanners.md")).unwrap();
    format!("{start}{}", docs.split_once(start).unwrap().1.split_once("```").unwrap().0)
}

fn conftest() -> String {
    documented("scanner \"policy\"")
}

fn input(name: &str, value: &str) -> String {
    data(name, &format!("input = \"{value}\""))
}

/// `main` has the policy, and the root `app` with one old violation.
fn with_policy(project: Project) -> Project {
    project.write(".plangate.hcl", &conftest()).write("policy/main.rego", POLICY);
    project.write("app/main.tf", &(input("old", "bad") + &input("web", "fine")));
    project
}

fn applied_with_policy(engine: &'static str) -> Project {
    let project = with_policy(Project::new(engine));
    project.apply("app").branch();
    project
}

fn script(text: &str) -> String {
    format!("scanner \"s\" {{\ncommand = [\"sh\", \"-c\", {text:?}, \"{{plan}}\"]\nseverity = \"block\"\n}}\n")
}

fn sarif(results: impl IntoIterator<Item = Value>) -> Value {
    json!({ "version": "2.1.0", "runs": [{ "tool": { "driver": { "name": "s" } }, "results": Vec::from_iter(results) }] })
}

fn error(message: &str) -> Value {
    json!({ "ruleId": "r", "level": "error", "message": { "text": message } })
}

/// `check`, with a scanner that prints these bytes.
fn check_printing(output: impl AsRef<[u8]>, plan: &Value, arguments: &[&str]) -> Ran {
    let file = TemporaryFile::with(output);
    plans::check_with(&script(&format!("cat {}", file.path().display())), plan, arguments)
}

fn counts(report: &Ran) -> Vec<String> {
    report.each("scans", &["new", "old", "fixed"])
}

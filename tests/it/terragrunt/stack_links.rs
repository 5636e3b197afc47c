//! Dependencies in and between stacks, and the lines that a finding in a stack's unit points to.

use crate::support::estate::*;

const FROM_VALUES: &str = "inputs = { key = values.key }\n";

fn stack_unit(name: &str, key: &str, more: &str) -> String {
    format!(
        "unit \"{name}\" {{\n  source = \"${{get_repo_root()}}/catalog/db\"\n  path = \"{name}\"\n  values = {{\n    key = \"{key}\"\n  }}\n{more}}}\n"
    )
}

fn reading(path: &str, output: &str) -> String {
    format!("dependency \"up\" {{\n  config_path = {path}\n}}\ninputs = {{ key = dependency.up.outputs.{output} }}\n")
}

fn autoincluding(path: &str, output: &str) -> String {
    stack_unit("app", "unused", &format!("autoinclude {{\n{}}}\n", reading(path, output)))
}

/// Edits the key of the upstream unit, which replaces its database and the reader's. The merge is then applied.
#[track_caller]
fn reader_is_previewed_and_applied(files: &[(&str, &str)], edited: &str) {
    let estate =
        Estate::new("tofu").applied_with(&[files, &[("catalog/db/terragrunt.hcl", &unit(FROM_VALUES))]].concat());
    estate.project().edit(edited, "a1", "a2");
    assert_eq!(estate.report().exits(3).says("db-a2").findings(), ["replace terraform_data.db"; 2]);
    estate.project().git(&["reset", "--hard"]);

    estate.land_and_apply(1, &[(edited, "a1", "a2")]).exits(0);
    assert_eq!(estate.states_by_terragrunt(), (estate.states(), true));
}

#[test]
fn a_dependency_in_an_autoinclude_block_is_followed() {
    let stack = stack_unit("db", "a1", "") + &autoincluding("unit.db.path", "name");
    reader_is_previewed_and_applied(&[("live/terragrunt.stack.hcl", &stack)], "live/terragrunt.stack.hcl");
}

#[test]
fn a_dependency_on_a_whole_stack_is_followed() {
    let nested = "stack \"data\" {\n  source = \"../catalog/data\"\n  path = \"data\"\n}\n".to_owned();
    let stack = nested + &autoincluding("stack.data.path", "db.name");
    let files =
        [("live/terragrunt.stack.hcl", &*stack), ("catalog/data/terragrunt.stack.hcl", &stack_unit("db", "a1", ""))];
    reader_is_previewed_and_applied(&files, "catalog/data/terragrunt.stack.hcl");
}

#[test]
fn a_dependency_on_the_unit_of_another_stack_is_followed() {
    let (upstream, path) = (stack_unit("db", "a1", ""), "\"${get_repo_root()}/data/.terragrunt-stack/db\"");
    let in_stack = ("live/terragrunt.stack.hcl", autoincluding(path, "name"));
    for (file, reader) in [in_stack, ("app/terragrunt.hcl", unit(&reading(path, "name")))] {
        reader_is_previewed_and_applied(
            &[("data/terragrunt.stack.hcl", &upstream), (file, &reader)],
            "data/terragrunt.stack.hcl",
        );
    }
}

#[test]
fn each_line_in_the_report_of_a_stacks_unit_is_one_that_git_has() {
    let estate = Estate::new("tofu");
    let template = unit_of(&estate.remote_source("v1"), "", FROM_VALUES);
    let stack = stack_unit("one", "b", "") + &stack_unit("db", "a1", "");
    let estate =
        estate.applied_with(&[("live/terragrunt.stack.hcl", &stack), ("catalog/db/terragrunt.hcl", &template)]);
    estate.project().edit("live/terragrunt.stack.hcl", "a1", "a2");
    let (ran, place) = (estate.report().exits(3), ["location/file", "location/line"]);
    assert_eq!(ran.each("findings", &place), ["catalog/db/terragrunt.hcl 5"]);
    assert_eq!(ran.each("edits", &place), ["live/terragrunt.stack.hcl 12"]);

    estate.project().edit("catalog/db/terragrunt.hcl", "values.key", "nope()");
    let errors = estate.report().exits(1).each("errors", &["file", "line"]);
    assert!(errors.contains(&"catalog/db/terragrunt.hcl 7".to_owned()), "{errors:?}");
}

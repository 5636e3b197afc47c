//! The units that a Terragrunt stack generates, and units that are excluded or have hooks.

use crate::support::run::program;
use crate::support::*;

const SHARED: &str = r#"
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_repo_root()}/terraform.tfstate.all/${path_relative_to_include()}.json" }
}
"#;

const TEMPLATE: &str = r#"
include "root" {
  path = find_in_parent_folders("root.hcl")
}
terraform {
  source = "${get_repo_root()}/modules//db"
}
inputs = { copies = values.copies }
"#;

fn unit(name: &str, copies: usize) -> String {
    format!(
        "unit \"{name}\" {{\n  source = \"${{get_repo_root()}}/catalog/db\"\n  path = \"{name}\"\n  values = {{ copies = {copies} }}\n}}\n"
    )
}

fn stack(project: &Project, arguments: &[&str]) {
    let mut terragrunt = program("terragrunt");
    terragrunt.args(["stack", "--non-interactive"]).args(arguments).env("TG_TF_PATH", project.engine);
    terragrunt.current_dir(project.dir.join("live")).run().exits(0);
}

/// The checkout keeps the units that were generated for the apply, and git does not ignore them.
fn applied(files: &[(&str, &str)]) -> Project {
    let project = Project::new("tofu");
    project.write(
        "modules/db/main.tf",
        &format!("variable \"copies\" {{\n  type = number\n}}\n{}", data("db", "count = var.copies")),
    );
    project.write("catalog/db/terragrunt.hcl", TEMPLATE).write("live/root.hcl", SHARED);
    for (file, text) in files {
        project.write(file, text);
    }
    project.branch();
    stack(&project, &["run", "apply"]);
    project
}

fn names(ran: &Ran) -> Vec<String> {
    ran.json()["roots"].as_array().unwrap().iter().map(|root| root["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_stack_edit_plans_the_units_that_it_reaches_and_no_others() {
    let project = applied(&[("live/terragrunt.stack.hcl", &(unit("orders", 3) + &unit("users", 1)))]);
    assert_eq!(project.roots(&["--all"]), ["live"]);
    assert_eq!(project.roots(&[]), [""; 0]);

    let ran = project.edit("live/terragrunt.stack.hcl", "copies = 3", "copies = 1").report(&[]).exits(3);
    assert_eq!(names(&ran), ["live/.terragrunt-stack/orders"]);
    assert_eq!(names(&project.report(&["live/.terragrunt-stack/orders"]).exits(3)).len(), 2);
    stack(&project, &["generate"]);
    let by_hand = project.planned_by_hand("live/.terragrunt-stack/orders", &[]);
    assert_eq!(ran.agrees_with(&by_hand).findings(), ["delete terraform_data.db[1]", "delete terraform_data.db[2]"]);
    project.report(&[]).exits(3).agrees_with(&by_hand);
}

#[test]
fn the_module_and_the_template_reach_every_unit_and_a_document_none() {
    let project =
        applied(&[("live/terragrunt.stack.hcl", &(unit("orders", 1) + &unit("users", 1))), ("README.md", "")]);
    for (file, old, new) in
        [("modules/db/main.tf", "= var.copies", "= 0"), ("catalog/db/terragrunt.hcl", "values.copies", "0")]
    {
        let ran = project.edit(file, old, new).report(&[]).exits(3).omits("No root uses");
        assert_eq!(ran.changes(), ["delete terraform_data.db[0] pull-request"; 2]);
        project.git(&["reset", "--hard"]);
    }
    assert_eq!(names(&project.write("README.md", "Hello").report(&[]).exits(0).says("none of its units")), ["live"]);
}

#[test]
fn a_unit_or_stack_that_is_removed_leaves_its_objects_behind() {
    let nested = "stack \"eu\" {\n  source = \"../catalog/region\"\n  path = \"eu\"\n}\n";
    let project = applied(&[
        ("catalog/region/terragrunt.stack.hcl", &unit("users", 1)),
        ("live/terragrunt.stack.hcl", &(unit("orders", 1) + nested)),
    ]);
    let ran = project.write("catalog/region/terragrunt.stack.hcl", &unit("people", 1)).report(&[]).exits(3);
    assert_eq!(
        names(&ran),
        ["people", "users"].map(|name| format!("live/.terragrunt-stack/eu/.terragrunt-stack/{name}"))
    );
    assert_eq!(ran.findings(), ["orphaned-root terraform_data.db[0]"]);

    project.git(&["reset", "--hard"]);
    project.git(&["rm", "-r", "live/terragrunt.stack.hcl", "catalog"]);
    assert_eq!(project.report(&[]).exits(3).findings(), ["orphaned-root terraform_data.db[0]"; 2]);
}

#[test]
fn a_stack_that_cannot_be_generated_never_passes() {
    let project = applied(&[("live/terragrunt.stack.hcl", &unit("orders", 1))]);
    project.edit("live/terragrunt.stack.hcl", "copies = 1", "copies = nope()").review(&[]).exits(1).says("nope");
    project.commit();
    project
        .write("live/terragrunt.stack.hcl", &unit("users", 1))
        .review(&["--base=HEAD"])
        .exits(3)
        .says("`terragrunt stack generate` fails for");
}

fn applied_unit(settings: &str) -> Project {
    let project = Project::new("tofu");
    project.write("app/main.tf", &data("db", "triggers_replace = 1")).write("root.hcl", SHARED);
    project
        .write("app/terragrunt.hcl", &format!("include {{\n  path = \"../root.hcl\"\n}}\n{settings}"))
        .apply("app")
        .branch();
    project.edit("app/main.tf", "= 1", "= 2");
    project
}

#[test]
fn a_unit_that_terragrunt_applies_and_does_not_plan_is_unreviewed() {
    let project = applied_unit("exclude {\n  if = false\n  no_run = true\n  actions = [\"plan\"]\n}\n");
    project.report(&[]).exits(3).agrees_with(&project.planned_by_hand("app", &[]));
    project.edit("app/terragrunt.hcl", "if = false", "if = true");
    assert_eq!(project.report(&[]).exits(3).says("`exclude` block").findings(), ["unreviewed null"]);
    project.review(&["--label", "approve-destroy"]).exits(0);
    project.edit("app/terragrunt.hcl", "plan", "all").review(&[]).exits(0).says("neither planned nor applied");
}

#[test]
fn what_hooks_print_is_not_taken_for_the_plan() {
    let hook = |when: &str, program: &str| {
        format!(
            "  {when}_hook \"{when}\" {{\n    commands = [\"init\", \"plan\", \"show\"]\n    execute = [\"{program}\", \"{{}} CANARY\"]\n  }}\n"
        )
    };
    let project = applied_unit(&format!("terraform {{\n{}{}}}\n", hook("before", "printf"), hook("after", "echo")));
    project.report(&[]).exits(3).omits("CANARY").agrees_with(&project.planned_by_hand("app", &[]));
    project.git(&["rm", "-r", "--force", "app"]);
    assert_eq!(project.report(&[]).exits(3).findings(), ["orphaned-root terraform_data.db"]);
}

#[test]
fn a_stack_answers_for_its_units_module_whatever_its_reads_say() {
    let config = "root \"live\" {\n  prepare = [\"true\"]\n  reads = [\"../src/**\"]\n}\n";
    let files = [("live/terragrunt.stack.hcl", &*unit("orders", 1)), (".plangate.hcl", config), ("src/a.py", "")];
    let project = applied(&files);
    for (file, old, new) in [
        ("modules/db/main.tf", "= var.copies", "= 0"),
        ("live/root.hcl", "remote_state", "inputs = { copies = 0 }\nremote_state"),
    ] {
        assert_eq!(project.edit(file, old, new).roots(&[]), ["live"]);
        project.git(&["reset", "--hard"]);
    }
    let ran = project.edit("modules/db/main.tf", "= var.copies", "= 0").report(&[]).exits(3);
    ran.agrees_with(&project.planned_by_hand("live/.terragrunt-stack/orders", &[]));
}

#[test]
fn a_unit_in_use_stays_a_root_when_a_stack_copies_it() {
    let project = Project::new("tofu");
    project.write("root.hcl", SHARED).write("prod/db/main.tf", &data("db", "triggers_replace = 1"));
    project.write("prod/db/terragrunt.hcl", "include {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n");
    project.write("live/terragrunt.stack.hcl", "unit \"db\" {\n  source = \"../prod/db\"\n  path = \"db\"\n}\n");
    project.apply("prod/db").branch().edit("prod/db/main.tf", "= 1", "= 2");
    assert_eq!(project.planned_by_hand("prod/db", &[]), ["replace terraform_data.db"]);
    let ran = project.report(&[]).exits(3);
    assert_eq!(names(&ran), ["live/.terragrunt-stack/db", "prod/db"]);
    assert!(ran.changes().contains(&"replace terraform_data.db pull-request".into()));
}

#[test]
fn a_scaffolds_template_is_no_root() {
    let project = Project::applied("tofu", &data("db", "triggers_replace = 1"));
    let template = "terraform {\n  source = \"{{ .url }}\"\n}\n{{ if .more }}\ninputs = {}\n{{ end }}\n";
    project.write("modules/db/.boilerplate/terragrunt.hcl", template).commit();
    project.edit("main.tf", "= 1", "= 2").report(&[]).exits(3).agrees_with(&project.planned_by_hand(".", &[]));
}

#[test]
fn a_variable_file_and_a_dependency_that_come_from_values_are_followed() {
    let arguments = "extra_arguments \"v\" {\ncommands = [\"plan\", \"apply\"]\nrequired_var_files = [\"${get_repo_root()}/vars/${values.name}.tfvars\"]\n}\n";
    let first = TEMPLATE.replace("terraform {\n", &format!("terraform {{\n{arguments}"));
    let second = format!("{TEMPLATE}dependency \"first\" {{\n  config_path = values.after\n}}\n");
    let units = [("first", "name = \"prod\""), ("second", "after = \"../first\"")].map(|(name, value)| {
        unit(name, 1)
            .replace("catalog/db", &format!("catalog/{name}"))
            .replace("copies = 1", &format!("copies = 1, {value}"))
    });
    let project = applied(&[
        ("catalog/first/terragrunt.hcl", &first),
        ("catalog/second/terragrunt.hcl", &second),
        ("modules/db/outputs.tf", "output \"copies\" {\n  value = var.copies\n}\n"),
        ("vars/prod.tfvars", "copies = 1\n"),
        ("live/terragrunt.stack.hcl", &units.concat()),
    ]);
    let ran = project
        .write("vars/prod.tfvars", "copies = 2\n")
        .report(&[])
        .exits(0)
        .says("it depends on `live/.terragrunt-stack/first`");
    ran.agrees_with(&project.planned_by_hand("live/.terragrunt-stack/first", &[]));
}

#[test]
fn an_error_of_a_units_init_is_shown_once() {
    let project = applied_unit("");
    let ran = project.write("app/more.tf", "module \"m\" {\n  source = \"./gone\"\n}\n").report(&[]).exits(1);
    let errors = ran.says("Unreadable module directory").omits("Failed to execute").json()["roots"][0]["errors"].take();
    let errors = errors.as_array().unwrap();
    assert!(errors.iter().all(|error| errors.iter().filter(|other| *other == error).count() == 1));
}

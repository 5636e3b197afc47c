//! Units with a shared include and a dependency, run by real Terragrunt.

mod exclusion;
mod generated;
mod indirect_reads;
mod mocks;
mod remote_sources;
mod settings;
mod stack_links;
mod stacks;
mod versions;

use crate::support::*;

const SHARED: &str = r#"
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_repo_root()}/terraform.tfstate.all/${path_relative_to_include()}.json" }
}
inputs = { zone = "a" }
"#;

fn unit(rest: &str) -> String {
    format!(
        "include \"root\" {{\n  path = find_in_parent_folders(\"root.hcl\")\n}}\nterraform {{\n  source = \"../../modules//thing\"\n}}\n{rest}"
    )
}

fn depending_on(name: &str) -> String {
    unit(&format!(
        "dependency \"up\" {{\n  config_path = \"../{name}\"\n  mock_outputs = {{ id = \"mock\" }}\n}}\ninputs = {{ key = dependency.up.outputs.id }}\n"
    ))
}

fn applied(engine: &'static str) -> Project {
    let project = Project::new(engine);
    let module = "variable \"key\" {}\nvariable \"zone\" {}\noutput \"id\" {\n  value = terraform_data.it.id\n}\n";
    project
        .write(
            "modules/thing/main.tf",
            &(module.to_owned() + &data("it", "triggers_replace = var.key; input = var.zone")),
        )
        .write("live/root.hcl", SHARED);
    project
        .write("live/vpc/terragrunt.hcl", &unit("inputs = { key = \"v1\" }\n"))
        .write("live/app/terragrunt.hcl", &depending_on("vpc"));
    project.write("live/other/terragrunt.hcl", &unit("inputs = { key = \"other\" }\n"));
    project.apply("live/vpc").apply("live/app").apply("live/other").branch();
    project
}

#[test]
fn a_changed_unit_brings_its_dependents_and_they_say_what_they_were_planned_on() {
    for engine in engines() {
        let project = applied(engine);
        let ran = project.edit("live/vpc/terragrunt.hcl", "v1", "v2").report(&[]).exits(3).says("`var.key` changed");
        assert_eq!(
            ran.each("changes", &["action", "origin", "location/file", "location/line"]),
            ["replace pull-request modules/thing/main.tf 7"; 2]
        );
        assert_eq!(ran.changes_by_root(), project.applied_in_order(&["live/vpc", "live/app"]));
        ran.says("it depends on `live/vpc`")
            .says("exactly what this merge does to `live/app`. The new value of the output `id` of the root `live/vpc` is not known")
            .omits("live/other")
            .omits("mock outputs");
    }
}

#[test]
fn the_include_and_the_module_pick_every_unit() {
    let project = applied("tofu");
    assert_eq!(
        project.edit("live/root.hcl", "\"a\"", "\"b\"").report(&[]).exits(0).changes(),
        ["update terraform_data.it pull-request"; 3]
    );
    project.git(&["reset", "--hard"]);
    assert_eq!(project.write("modules/thing/more.tf", "").roots(&[]), ["live/app", "live/other", "live/vpc"]);
}

#[test]
fn a_unit_planned_on_mock_outputs_says_so_and_a_broken_one_fails() {
    let project = applied("tofu");
    project
        .write("live/new/terragrunt.hcl", &unit("inputs = { key = 1 }\n"))
        .write("live/next/terragrunt.hcl", &depending_on("new"));
    project.review(&[]).exits(0).says("In `live/next`: This unit was planned on mock outputs");
    project
        .write("live/new/terragrunt.hcl", &unit("inputs = { key = nope() }\n"))
        .review(&["live/new"])
        .exits(1)
        .says("nope");
}

#[test]
fn moving_a_unit_moves_its_state_key_and_is_gated() {
    let project = applied("tofu");
    project.git(&["mv", "live/other", "live/renamed"]);
    assert_eq!(project.report(&[]).exits(3).findings(), ["orphaned-root terraform_data.it"]);
}

#[test]
fn a_known_output_of_a_unit_is_previewed_exactly() {
    for engine in engines() {
        let project = applied(engine);
        project
            .edit("modules/thing/main.tf", "terraform_data.it.id", "var.key")
            .apply("live/vpc")
            .apply("live/app")
            .commit();
        let ran = project.edit("live/vpc/terragrunt.hcl", "v1", "v2").report(&["--base=HEAD"]).exits(3);
        assert_eq!(
            ran.omits("cannot show exactly").changes_by_root(),
            project.applied_in_order(&["live/vpc", "live/app"])
        );
    }
}

//! Which directories are roots, and which of them a pull request affects.

use super::harness::*;

const NONE: [&str; 0] = [];
const BACKEND: &str = "terraform {\n  backend \"s3\" {}\n}\n";

/// Two roots. Only `prod` calls the module `net`, which calls `deep`.
fn monorepo() -> Repository {
    Repository::of_files(&[
        ("envs/prod/main.tf", &module_call("net", "../../modules/net")),
        ("envs/dev/main.tf", &data("a", "")),
        ("modules/net/main.tf", &module_call("deep", "../deep")),
        ("modules/deep/main.tf", &data("a", "")),
        ("modules/unused/main.tf", &data("a", "")),
    ])
}

/// The roots that a new file would affect, in a repository whose root `app` has this expression.
fn affected_by(file: &str, expression: &str) -> Vec<String> {
    let repository = Repository::of_files(&[("app/main.tf", &data("a", &format!("input = {expression}")))]);
    repository.write(file, "new").affected_roots()
}

#[test]
fn a_directory_that_is_called_or_lies_in_modules_is_no_root() {
    assert_eq!(monorepo().all_roots(), ["envs/dev", "envs/prod"]);
}

#[test]
fn a_backend_makes_a_root_of_a_directory_in_modules() {
    assert_eq!(monorepo().write("modules/unused/backend.tf", BACKEND).affected_roots(), ["modules/unused"]);
}

#[test]
fn a_pull_request_with_no_edit_affects_no_root() {
    assert_eq!(monorepo().affected_roots(), NONE);
}

#[test]
fn an_edit_of_a_root_affects_that_root_alone() {
    assert_eq!(monorepo().write("envs/dev/main.tf", "").reasons(), ["envs/dev: `envs/dev/main.tf` changed"]);
}

#[test]
fn an_edit_of_a_module_affects_the_roots_that_call_it_at_any_depth() {
    let reasons = monorepo().write("modules/deep/main.tf", "").reasons();
    assert_eq!(reasons, ["envs/prod: it uses the module `modules/deep`, which changed"]);
    assert_eq!(monorepo().write("modules/unused/main.tf", "").affected_roots(), NONE);
}

#[test]
fn deleting_a_module_that_is_still_called_affects_its_root() {
    assert_eq!(monorepo().remove("modules/deep").affected_roots(), ["envs/prod"]);
}

#[test]
fn a_renamed_root_is_one_that_is_deleted_and_one_that_is_new() {
    let reasons = monorepo().remove("envs/dev").write("envs/test/main.tf", &data("a", "")).reasons();
    assert_eq!(reasons, ["envs/dev: it was deleted", "envs/test: it is new"]);
}

#[test]
fn a_document_beside_a_root_affects_it_only_if_the_root_reads_it() {
    assert_eq!(affected_by("app/README.md", "1"), NONE);
    assert_eq!(affected_by("app/README.md", "file(\"README.md\")"), ["app"]);
}

#[test]
fn whitespace_that_a_template_strips_is_no_part_of_a_path() {
    for path in [
        r#""../data/ ${~ "a" ~} .txt""#,
        r#""../data/ %{~ if true ~} a %{~ else ~} b %{~ endif ~} .txt""#,
        r#""../data/ %{~ if false ~} b %{~ else ~} a %{~ endif ~} .txt""#,
        "<<E\n../data/a.txt${\"\"~}\nE\n",
    ] {
        assert_eq!(affected_by("data/a.txt", &format!("file({path})")), ["app"], "{path}");
        assert_eq!(affected_by("data/c.txt", &format!("file({path})")), NONE, "{path}");
    }
}

#[test]
fn a_for_each_in_an_override_file_decides_which_files_a_resource_reads() {
    let repository = Repository::of_files(&[
        ("app/main.tf", &data("a", r#"for_each = { b = 1 }; input = file("../data/${each.key}.txt")"#)),
        ("app/keys_override.tf", &data("a", "for_each = { a = 1 }")),
    ]);
    assert_eq!(repository.write("data/c.txt", "new").affected_roots(), NONE);
    assert_eq!(repository.write("data/a.txt", "new").affected_roots(), ["app"]);
}

#[test]
fn a_file_outside_a_root_affects_it_only_if_a_path_or_pattern_reaches_it() {
    for expression in [
        "file(\"${path.module}/../data/a.json\")",
        "fileset(\"../data\", \"*.json\")",
        "file(\"../data/${terraform.workspace}.json\")",
    ] {
        assert_eq!(affected_by("data/a.json", expression), ["app"], "{expression}");
        assert_eq!(affected_by("other/a.json", expression), NONE, "{expression}");
    }
}

#[test]
fn a_root_that_reads_a_path_from_a_variable_is_affected_by_any_file() {
    assert_eq!(affected_by("anywhere/notes.md", "file(var.path)"), ["app"]);
}

#[test]
fn a_file_that_a_template_reads_affects_the_root_that_renders_it() {
    let repository = Repository::of_files(&[
        ("app/main.tf", &data("a", "input = templatefile(\"boot.tpl\", {})")),
        ("app/boot.tpl", "${file(\"../shared/boot.sh\")}"),
    ]);
    assert_eq!(repository.write("shared/other.sh", "new").affected_roots(), NONE);
    assert_eq!(repository.write("shared/boot.sh", "new").affected_roots(), ["app"]);
}

#[test]
fn a_linked_file_affects_the_roots_that_link_to_it() {
    let repository = monorepo();
    repository.write("shared/providers.tf", "").link("envs/dev/providers.tf", "../../shared/providers.tf").branch();
    assert_eq!(repository.write("shared/providers.tf", "# edited").affected_roots(), ["envs/dev"]);
}

#[test]
fn a_version_file_affects_every_root_below_it() {
    assert_eq!(monorepo().write("envs/.terraform-version", "1.15.5").affected_roots(), ["envs/dev", "envs/prod"]);
    assert_eq!(monorepo().write("tools/.terraform-version", "1.15.5").affected_roots(), NONE);
}

#[test]
fn a_root_that_cannot_be_parsed_is_affected_by_any_file() {
    let repository = Repository::of_files(&[("broken/main.tf", "resource {{"), ("plain/main.tf", "")]);
    assert_eq!(repository.write("anywhere/data.yaml", "").affected_roots(), ["broken"]);
}

#[test]
fn a_terragrunt_unit_is_affected_by_its_include_and_by_the_units_that_it_depends_on() {
    let include = "include {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n";
    let repository = Repository::of_files(&[
        ("live/root.hcl", ""),
        ("live/vpc/terragrunt.hcl", include),
        ("live/dns/terragrunt.hcl", include),
        ("live/app/terragrunt.hcl", &format!("{include}dependency \"vpc\" {{\n  config_path = \"../vpc\"\n}}\n")),
    ]);
    assert_eq!(repository.write("live/vpc/main.tf", "").affected_roots(), ["live/app", "live/vpc"]);
    let all = ["live/app", "live/dns", "live/vpc"];
    assert_eq!(repository.reset().write("live/root.hcl", "# edited").affected_roots(), all);
}

#[test]
fn include_and_exclude_narrow_where_roots_are_looked_for() {
    assert_eq!(monorepo().set_config("exclude = [\"**/dev\"]").all_roots(), ["envs/prod"]);
    assert_eq!(monorepo().set_config("include = [\"envs/d*\"]").all_roots(), ["envs/dev"]);
}

#[test]
fn an_environments_variable_file_affects_that_environment_alone() {
    let environment = |name: &str| format!("environment \"{name}\" {{\n  var_files = [\"{name}.tfvars\"]\n}}\n");
    let config = format!("root \"app\" {{\n{}{}}}\n", environment("dev"), environment("prod"));
    let repository = Repository::of_files(&[("app/main.tf", ""), ("app/dev.tfvars", ""), ("app/prod.tfvars", "")]);
    assert_eq!(repository.set_config(&config).write("app/prod.tfvars", "n = 1").affected_roots(), ["app:prod"]);
    assert_eq!(repository.write("app/main.tf", "# edited").affected_roots(), ["app:dev", "app:prod"]);
}

#[test]
fn an_edit_of_a_roots_settings_affects_it() {
    let reasons = monorepo().write(".plangate.hcl", "root \"envs/dev\" {\n  workspace = \"other\"\n}\n").reasons();
    assert_eq!(reasons, ["envs/dev: its settings changed"]);
}

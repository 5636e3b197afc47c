//! Which variable file goes with which workspace or backend file. Where that is unclear, plangate does not guess.

use super::harness::*;
use crate::source::{Root, Tree, VarFileMatch, VarFiles};

const DEV_AND_PROD: [&str; 2] = ["dev", "prod"];

/// The root `app`, which declares `size` and `zone` and has a backend without settings, beside these files.
fn tree_with(files: &[(&str, &str)]) -> Tree {
    let main_tf = "terraform {\n  backend \"s3\" {}\n}\nvariable \"size\" {}\nvariable \"zone\" {}\n";
    Repository::of_files(files).write("app/main.tf", main_tf).head_tree()
}

/// The file of the workspace `name`, "none", or "unclear:" and the files that it may be.
fn file_of(name: &str, workspaces: &[&str], files: &[(&str, &str)]) -> String {
    match VarFiles::of(&tree_with(files), "app").var_file_for(name, workspaces) {
        VarFileMatch::NoFile => "none".into(),
        VarFileMatch::File(file) => file.into(),
        VarFileMatch::Ambiguous(files) => format!("unclear: {}", files.join(" ")),
    }
}

/// Each root that the backend files make, with its backend files and then its variable files.
fn roots_by_backend(files: &[(&str, &str)]) -> Vec<String> {
    let roots = VarFiles::of(&tree_with(files), "app").roots_by_backend_file(&Root::plain("app"));
    let describe = |root: Root| {
        [vec![root.name().to_string()], root.settings.backend_config, root.settings.var_files].concat().join(" ")
    };
    roots.into_iter().map(describe).collect()
}

#[test]
fn a_workspace_gets_the_file_that_is_named_for_it_in_any_usual_layout() {
    for layout in ["NAME.tfvars", "env/NAME.tfvars", "terraform.NAME.tfvars", "environments/NAME/terraform.tfvars"] {
        let [dev, prod] = DEV_AND_PROD.map(|name| format!("app/{}", layout.replace("NAME", name)));
        assert_eq!(file_of("prod", &DEV_AND_PROD, &[(&dev, "size = 1"), (&prod, "size = 2")]), prod);
    }
}

#[test]
fn files_that_the_engine_loads_by_itself_need_no_pairing() {
    let files = [("app/terraform.tfvars", "size = 1"), ("app/prod.auto.tfvars", "zone = 1")];
    assert_eq!(file_of("prod", &DEV_AND_PROD, &files), "none");
}

#[test]
fn a_name_that_is_only_similar_is_unclear() {
    let files = [("app/dev.tfvars", "size = 1"), ("app/production.tfvars", "size = 2")];
    assert_eq!(file_of("prod", &DEV_AND_PROD, &files), "unclear: app/production.tfvars");
    assert_eq!(file_of("dev", &DEV_AND_PROD, &files), "app/dev.tfvars");
}

#[test]
fn a_file_that_all_workspaces_may_share_makes_the_pairing_unclear() {
    let files = [("app/common.tfvars", "zone = 1"), ("app/prod.tfvars", "size = 2")];
    assert_eq!(file_of("prod", &["prod"], &files), "unclear: app/common.tfvars app/prod.tfvars");
}

#[test]
fn two_files_that_are_named_for_one_workspace_are_unclear() {
    let files = [("app/env/prod.tfvars", "size = 1"), ("app/prod.tfvars", "size = 2")];
    assert_eq!(file_of("prod", &["prod"], &files), "unclear: app/env/prod.tfvars app/prod.tfvars");
}

#[test]
fn a_file_outside_the_root_is_unclear_unless_it_adds_no_variable() {
    let with_outside =
        |values| file_of("prod", &["prod"], &[("app/prod.tfvars", "size = 2"), ("env/prod.tfvars", values)]);
    assert_eq!(with_outside("zone = 1"), "unclear: env/prod.tfvars app/prod.tfvars");
    assert_eq!(with_outside("size = 1"), "app/prod.tfvars");
}

#[test]
fn a_file_that_may_be_loaded_beneath_a_workspaces_own_is_unclear() {
    let with_own = |values| {
        let files = [("app/prod.tfvars", "size = 2\nzone = 1"), ("app/prod-dr.tfvars", values)];
        file_of("prod-dr", &["prod", "prod-dr"], &files)
    };
    assert_eq!(with_own("size = 1"), "unclear: app/prod.tfvars app/prod-dr.tfvars");
    assert_eq!(with_own("size = 1\nzone = 2"), "app/prod-dr.tfvars");
}

#[test]
fn a_sample_file_belongs_to_no_workspace() {
    let files = [("app/example.tfvars", "zone = 1"), ("app/prod.tfvars", "size = 2")];
    assert_eq!(file_of("prod", &["prod"], &files), "app/prod.tfvars");
}

#[test]
fn each_backend_file_makes_a_root_with_the_variable_file_of_its_name() {
    let files = [
        ("app/backend/dev.hcl", "key = \"dev\""),
        ("app/backend/prod.hcl", "key = \"prod\""),
        ("app/vars/dev.tfvars", "size = 1"),
        ("app/vars/prod.tfvars", "size = 2"),
    ];
    let expected = ["app:dev backend/dev.hcl vars/dev.tfvars", "app:prod backend/prod.hcl vars/prod.tfvars"];
    assert_eq!(roots_by_backend(&files), expected);
}

#[test]
fn regions_that_repeat_under_several_environments_are_named_by_both() {
    let files = [("app/dev/eu/backend.hcl", "key = \"a\""), ("app/prod/eu/backend.hcl", "key = \"b\"")];
    assert_eq!(roots_by_backend(&files), ["app:dev-eu dev/eu/backend.hcl", "app:prod-eu prod/eu/backend.hcl"]);
}

#[test]
fn a_backend_file_that_all_environments_may_share_stops_the_pairing() {
    let files = [("app/backend.hcl", "bucket = \"state\""), ("app/prod.tfbackend", "key = \"prod\"")];
    assert_eq!(roots_by_backend(&files), [""; 0]);
}

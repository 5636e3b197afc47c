//! The units that `run --all apply` leaves alone, and dependencies that are switched off.

use crate::support::estate::*;

const REPLACE_ALL: (&str, &str, &str) =
    ("modules/db/main.tf", "triggers_replace = var.key", "triggers_replace = [var.key]");

fn excluded(condition: &str, more: &str) -> String {
    format!("exclude {{\n  if = {condition}\n  actions = [\"all\"]\n  {more}\n}}\n")
}

#[test]
fn an_excluded_unit_is_left_alone_and_the_report_says_so() {
    let flag = "feature \"on\" {\n  default = false\n}\n";
    let estate = Estate::new("tofu").applied_with(&[
        ("app/terragrunt.hcl", &unit(&keyed("a"))),
        ("off/terragrunt.hcl", &unit(&(keyed("b") + flag + &excluded("!feature.on.value", "")))),
        ("listed/terragrunt.hcl", &unit(&keyed("c"))),
        (".terragrunt-excludes", "listed\n"),
    ]);
    let ran = estate.trunk.propose(1, &[REPLACE_ALL]).exits(3);
    let comment = estate.trunk.github.comment();
    assert!(
        comment.contains("its `exclude` block") && comment.contains("`.terragrunt-excludes` excludes it"),
        "{}",
        ran.all()
    );

    estate.trunk.approve(1);
    let push = estate.trunk.merge(1);
    let (expected, _) = estate.states_by_terragrunt();
    estate.trunk.job(&push).run(&mut estate.apply_command()).exits(0);
    assert_eq!(Vec::from_iter(expected.keys()), ["app"]);
    assert_eq!(estate.states(), expected);
}

#[test]
fn a_change_that_was_made_while_a_unit_was_excluded_is_gated_when_the_exclusion_ends() {
    let reader =
        keyed("b") + "dependencies {\n  paths = [\"../db\"]\n}\n" + &excluded("false", "exclude_dependencies = true");
    let estate = Estate::new("tofu")
        .applied_with(&[("db/terragrunt.hcl", &unit(&keyed("a1"))), ("app/terragrunt.hcl", &unit(&reader))]);
    let project = estate.project();
    project.edit("app/terragrunt.hcl", "if = false", "if = true").commit();
    project.edit("db/terragrunt.hcl", "a1", "a2");
    estate.report().exits(0).says("the `exclude` block of `app` excludes its dependencies");
    project.commit();
    assert_eq!(estate.states_by_terragrunt(), (estate.states(), true));

    project.write(".plangate.hcl", "gate_pre_existing = false\n").commit();
    project.edit("app/terragrunt.hcl", "if = true", "if = false");
    assert_eq!(
        estate.report().exits(3).says("no longer does after the merge").findings(),
        ["replace terraform_data.db"]
    );
}

#[test]
fn a_dependency_that_is_not_enabled_is_no_link() {
    for condition in ["false", "get_env(\"LINKED\", \"no\") == \"yes\""] {
        let back = format!("dependency \"app\" {{\n  config_path = \"../app\"\n  enabled = {condition}\n}}\n");
        let reader =
            "dependency \"db\" {\n  config_path = \"../db\"\n}\ninputs = { key = dependency.db.outputs.name }\n";
        let estate = Estate::new("tofu").applied_with(&[
            ("db/terragrunt.hcl", &unit(&(keyed("a1") + &back))),
            ("app/terragrunt.hcl", &unit(reader)),
        ]);
        let applied = estate.land_and_apply(1, &[("db/terragrunt.hcl", "a1", "a2")]).exits(0);
        assert_eq!(applied.results(), ["db applied", "app applied"]);
        assert_eq!(applied.json()["roots"][0]["upstream"], serde_json::json!([]));
    }
}

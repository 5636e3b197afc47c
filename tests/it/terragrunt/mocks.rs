//! `mock_outputs`: a review names each mock that a plan has, and `apply` writes none that Terragrunt would refuse.

use crate::support::estate::*;

fn reading(mocks: &str, commands: &str, strategy: &str, key: &str) -> String {
    unit(&format!(
        "dependency \"db\" {{\n  config_path = \"../db\"\n  mock_outputs = {mocks}\n  mock_outputs_allowed_terraform_commands = {commands}\n  mock_outputs_merge_strategy_with_state = \"{strategy}\"\n}}\ninputs = {{ key = {key} }}\n"
    ))
}

fn with_db() -> Estate {
    let tags = "output \"tags\" {\n  value = { team = \"a\" }\n}\n";
    Estate::new("tofu").applied_with(&[("db/terragrunt.hcl", &unit(&keyed("a1"))), ("db/tags.tf", tags)])
}

#[test]
fn a_mock_that_is_only_for_plans_is_named_and_never_applied() {
    let mocks = "{ name = \"mock-name\", id = \"mock-id\", unused = 1 }";
    for key in ["dependency.db.outputs.id", "try(dependency.db.outputs.id, dependency.db.outputs.name)"] {
        let (estate, app) = (with_db(), reading(mocks, "[\"validate\", \"plan\"]", "shallow", key));
        let before = estate.states();
        let applied = estate.land_and_apply(1, &[("app/terragrunt.hcl", "", &app)]);
        applied.exits(1).says("does not allow those mocks in an apply");
        assert_eq!(estate.states(), before);
        let comment = estate.trunk.github.own_comments()[0].clone();
        assert!(comment.contains("mock outputs for `dependency.db.outputs.id`. ⚠️ `db` does not have"), "{comment}");
    }
}

#[test]
fn a_mock_that_an_apply_may_use_is_named_down_to_its_key_and_applied() {
    let mocks = "{ tags = { team = \"mock\", owner = \"nobody\" } }";
    let (estate, app) = (with_db(), reading(mocks, "[]", "deep_map_only", "dependency.db.outputs.tags.owner"));
    estate.land_and_apply(1, &[("app/terragrunt.hcl", "", &app)]).exits(0);
    assert!(estate.trunk.github.own_comments()[0].contains("mock outputs for `dependency.db.outputs.tags.owner`."));
    assert!(estate.states()["app"][0].contains("nobody"));
    assert_eq!(estate.states_by_terragrunt(), (estate.states(), true));
}

#[test]
fn a_mock_for_an_output_that_the_same_merge_adds_is_replaced_by_that_output() {
    let app = reading("{ zone = \"mock-zone\" }", "[\"plan\"]", "shallow", "dependency.db.outputs.zone");
    let (estate, zone) = (with_db(), "output \"zone\" {\n  value = \"north\"\n}\n");
    estate.land_and_apply(1, &[("app/terragrunt.hcl", "", &app), ("db/zone.tf", "", zone)]).exits(0);
    assert!(!estate.trunk.github.own_comments()[0].contains("mock"));
    assert!(estate.states()["app"][0].contains("north"));
}

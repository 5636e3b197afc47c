//! Units whose code comes from a remote `source` get all that units with local code get.

use crate::support::estate::*;
use crate::support::*;

const READER: &str =
    "dependency \"db\" {\n  config_path = \"../db\"\n}\ninputs = { key = dependency.db.outputs.name }\n";

#[test]
fn a_reader_is_previewed_and_its_replacement_is_traced_to_the_edit() {
    let estate = Estate::new("tofu");
    let [db, app] = [&*keyed("a1"), READER].map(|rest| unit_of(&estate.remote_source("v1"), "", rest));
    let estate = estate.applied_with(&[("db/terragrunt.hcl", &db), ("app/terragrunt.hcl", &app)]);
    estate.project().edit("db/terragrunt.hcl", "a1", "a2");
    let ran = estate.report().exits(3).says("db-a2");
    assert_eq!(ran.findings(), ["replace terraform_data.db"; 2]);
    assert_eq!(ran.each("edits", &["location/file", "location/line"]), ["db/terragrunt.hcl 7"; 2]);
}

#[test]
fn a_state_that_the_downloaded_code_reads_is_previewed() {
    let estate = Estate::new("tofu");
    let read = format!(
        "data \"terraform_remote_state\" \"db\" {{\n  backend = \"local\"\n  config = {{ path = \"{}/db.json\" }}\n}}\n",
        estate.states_dir().display()
    );
    let code = data("user", "triggers_replace = data.terraform_remote_state.db.outputs.name");
    estate.release("v2", &(read.clone() + &code));
    estate.release("v3", &code);
    let generated = format!(
        "generate \"read\" {{\n  path = \"read.tf\"\n  if_exists = \"overwrite\"\n  contents = <<END\n{read}END\n}}\n"
    );
    let [in_module, in_generated] =
        [("v2", ""), ("v3", &*generated)].map(|(tag, rest)| unit_of(&estate.remote_source(tag), "", rest));
    let estate = estate
        .applied_with(&[("db/terragrunt.hcl", &unit(&keyed("a1")))])
        .applied_with(&[("one/terragrunt.hcl", &in_module), ("two/terragrunt.hcl", &in_generated)]);
    estate.project().edit("db/terragrunt.hcl", "a1", "a2");
    let expected = ["replace terraform_data.db", "replace terraform_data.user", "replace terraform_data.user"];
    assert_eq!(estate.report().exits(3).findings(), expected);
}

#[test]
fn a_sensitive_output_or_input_of_downloaded_code_is_hidden() {
    let estate = Estate::new("tofu");
    let output = "output \"conn\" {\n  value = { dsn = \"CANARY-${md5(\"x\")}\" }\n  sensitive = true\n}\n";
    estate.release("v2", &(module() + output));
    estate.release("v3", "variable \"key\" {\n  sensitive = true\n}\nlocals {\n  a = file(nonsensitive(var.key))\n}\n");
    let db = unit_of(&estate.remote_source("v2"), "", &keyed("a"));
    let app = unit_of(&estate.remote_source("v1"), "", &READER.replace("outputs.name", "outputs.conn.dsn"));
    let broken = unit_of(&estate.remote_source("v3"), "", &keyed("CANARY-input"));
    let estate = estate.applied_with(&[("db/terragrunt.hcl", &db)]);
    estate.commit(&[("app/terragrunt.hcl", &app), ("broken/terragrunt.hcl", &broken)]);
    for format in plans::FORMATS {
        estate.project().review(&["--base=HEAD^", "--format", format]).exits(1).omits("CANARY");
    }
}

#[test]
fn a_new_version_that_drops_prevent_destroy_is_warned_of() {
    let estate = Estate::new("tofu");
    estate.release(
        "v2",
        &module().replace("triggers_replace", "lifecycle {\n    prevent_destroy = true\n  }\n  triggers_replace"),
    );
    let db = unit_of(&estate.remote_source("v2"), "", &keyed("a"));
    let estate = estate.applied_with(&[("db/terragrunt.hcl", &db)]);
    estate.project().edit("db/terragrunt.hcl", "ref=v2", "ref=v1");
    let findings = estate.report().exits(0).each("findings", &["rule", "address", "location/file", "location/line"]);
    assert_eq!(findings, ["protection-removed terraform_data.db db/terragrunt.hcl 5"]);
}

#[test]
fn the_engine_runs_as_far_below_the_unit_as_it_does_by_hand() {
    let estate = Estate::new("tofu");
    estate.release("v2", &data("db", "triggers_replace = file(\"../../../../../key.txt\")"));
    let db = unit_of(&estate.remote_source("v2"), "", "");
    let estate = estate.applied_with(&[("db/terragrunt.hcl", &db), ("key.txt", "a1")]);
    estate.project().write("key.txt", "a2");
    assert_eq!(estate.report().exits(3).changes(), ["replace terraform_data.db pull-request"]);
}

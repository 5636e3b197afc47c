//! The documented blocks on Terragrunt units, whose code is not in the unit's directory.

use super::tools::volume;
use super::*;
use crate::support::estate::{Estate, LOCAL_SOURCE, keyed, module, unit_of};

fn unused(name: &str) -> String {
    format!("variable \"{name}\" {{\n  type = string\n  default = \"x\"\n}}\n")
}

fn findings_of(rule: &str, report: &Ran) -> Vec<String> {
    let all = report.each("findings", &["rule", "location/file", "location/line"]);
    all.iter().filter_map(|finding| Some(finding.strip_prefix(rule)?.trim().to_owned())).collect()
}

#[test]
fn tflint_sees_the_module_of_a_unit_and_tells_new_from_old() {
    let (estate, old) = (Estate::new("tofu"), module() + &unused("old"));
    estate.release("v2", &old);
    estate.release("v3", &(unused("new") + &old));
    let [local, remote] = [LOCAL_SOURCE, &estate.remote_source("v2")].map(|source| unit_of(source, "", &keyed("a")));
    let estate = estate.applied_with(&[
        (".plangate.hcl", &documented("scanner \"tflint\"")),
        ("modules/db/main.tf", &old),
        ("local/terragrunt.hcl", &local),
        ("remote/terragrunt.hcl", &remote),
    ]);
    estate.project().write("modules/db/main.tf", &(unused("new") + &old)).edit(
        "remote/terragrunt.hcl",
        "ref=v2",
        "ref=v3",
    );
    let report = estate.report().exits(0);
    assert_eq!(
        findings_of("tflint/terraform_unused_declarations", &report),
        ["modules/db/main.tf 1", "remote/terragrunt.hcl 5"]
    );
    assert_eq!(report.each("scans", &["new", "fixed"]), ["1 0"; 2]);
}

/// The engine leaves the directory `disks` alone, so it needs no provider. checkov looks into it.
#[test]
fn checkov_sees_the_module_of_a_unit_and_tells_new_from_old() {
    let estate = Estate::new("tofu").applied_with(&[
        (".plangate.hcl", &documented("scanner \"checkov\"")),
        ("modules/db/disks/main.tf", &volume("old", false)),
        ("app/terragrunt.hcl", &unit_of(LOCAL_SOURCE, "", &keyed("a"))),
    ]);
    let volumes = volume("added", false) + &volume("old", false);
    estate.project().write("modules/db/disks/main.tf", &volumes).write("modules/db/more.tf", "");
    let report = estate.report().exits(3);
    assert_eq!(findings_of("checkov/CKV_AWS_3 ", &report), ["modules/db/disks/main.tf 1"]);
    assert_eq!(report.each("scans", &["new", "old", "fixed"]), ["2 2 0"]);
}

#[test]
fn a_scanner_gets_the_inputs_of_a_unit_as_a_variable_file() {
    let command = r#"["sh", "-c", "grep -q '\"key\":\"a2\"' \"$1\" && echo \"$2\" || echo \"$3\"", "-", "{var_file}""#;
    let [with, without] = [vec![error("a2")], vec![]].map(|results| format!("{:?}", sarif(results).to_string()));
    let config = format!("scanner \"s\" {{\n  command = {command}, {with}, {without}]\n}}\n");
    let app = unit_of(LOCAL_SOURCE, "", &keyed("a1"));
    let estate = Estate::new("tofu").applied_with(&[(".plangate.hcl", &config), ("app/terragrunt.hcl", &app)]);
    estate.project().edit("app/terragrunt.hcl", "a1", "a2");
    assert_eq!(estate.report().exits(3).each("scans", &["new", "old"]), ["1 0"]);
}

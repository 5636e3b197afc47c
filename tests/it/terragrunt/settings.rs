//! What a unit's other blocks and attributes mean for a review and an apply.

use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::estate::*;
use crate::support::trunk::Trunk;
use crate::support::*;

fn with_arguments(commands: &str, settings: &str) -> String {
    unit_of(LOCAL_SOURCE, &format!("extra_arguments \"a\" {{\ncommands = {commands}\n{settings}\n}}\n"), "")
}

#[test]
fn variables_in_extra_arguments_are_applied_however_they_are_spelled() {
    let arguments =
        r#"arguments = ["-var", "key=a1", "-var-file", "note.tfvars", "-lock-timeout", "1m", "-parallelism=2"]"#;
    for engine in engines() {
        let app = with_arguments("get_terraform_commands_that_need_vars()", arguments);
        let estate =
            Estate::new(engine).applied_with(&[("app/terragrunt.hcl", &app), ("app/note.tfvars", "note = 7\n")]);
        estate.land_and_apply(1, &[("app/terragrunt.hcl", "a1", "a2")]).exits(0);
        assert_eq!(estate.states()["app"][0], r#""db" "a2" 7"#);
    }
}

#[test]
fn a_variable_that_only_an_apply_gets_is_reviewed() {
    let app = with_arguments("[\"apply\"]", "arguments = [\"-var=key=a1\"]") + &keyed("unused");
    let estate = Estate::new("tofu").applied_with(&[("app/terragrunt.hcl", &app)]);
    estate.project().edit("app/terragrunt.hcl", "a1", "a2");
    assert_eq!(estate.report().exits(3).changes(), ["replace terraform_data.db pull-request"]);
}

#[test]
fn a_variable_file_whose_name_comes_from_the_environment_is_reviewed_if_the_unit_loads_it() {
    let by_function = unit("inputs = jsondecode(read_tfvars_file(\"../${get_env(\"STAGE\")}.tfvars\"))\n");
    let by_argument = with_arguments(
        "[\"plan\", \"apply\"]",
        "required_var_files = [\"${get_repo_root()}/${get_env(\"STAGE\")}.tfvars\"]",
    );
    for app in [by_function, by_argument] {
        let mut estate = Estate::new("tofu");
        estate.trunk.project.environment.push(("STAGE", "prod".into()));
        let values = "key = \"a1\"\n";
        let estate =
            estate.applied_with(&[("app/terragrunt.hcl", &app), ("prod.tfvars", values), ("dev.tfvars", values)]);
        estate.project().edit("prod.tfvars", "a1", "a2");
        assert_eq!(estate.report().exits(3).findings(), ["replace terraform_data.db"]);
        estate.project().edit("prod.tfvars", "a2", "a1").edit("dev.tfvars", "a1", "a2");
        estate.report().exits(3).says("`dev.tfvars` changed, and no plan loads it");
    }
}

#[test]
fn a_computed_name_in_find_in_parent_folders_picks_units_only_for_files_that_end_that_way() {
    for (ending, function) in [("tfvars", "read_tfvars_file"), ("hcl", "read_terragrunt_config")] {
        let estate = Estate::new("tofu");
        let locals = format!(
            "locals {{\n  stage = {function}(find_in_parent_folders(\"${{get_env(\"STAGE\")}}.{ending}\"))\n}}\n"
        );
        let (project, file) = (estate.project(), format!("prod.{ending}"));
        project.write("root.hcl", &(project.read("root.hcl") + &locals));
        estate.commit(&[("a/terragrunt.hcl", &unit("")), ("b/terragrunt.hcl", &unit("")), (&file, "")]);
        project.write("settings.yaml", "a: 1\n").write("a/terragrunt.hcl", &unit(&keyed("a"))).commit();
        assert_eq!(project.roots(&["--base=HEAD^"]), ["a"]);
        assert_eq!(project.write(&file, "# Edited.\n").roots(&["--base=HEAD"]), ["a", "b"]);
    }
}

#[test]
fn a_unit_that_loses_prevent_destroy_is_warned_of() {
    let shared = "prevent_destroy = basename(get_terragrunt_dir()) == \"b\"\n";
    let estate = Estate::new("tofu");
    estate.project().write("root.hcl", &(estate.project().read("root.hcl") + shared));
    let own = unit(&(keyed("a") + "prevent_destroy = true\n"));
    let estate = estate.applied_with(&[("a/terragrunt.hcl", &own), ("b/terragrunt.hcl", &unit(&keyed("b")))]);
    estate.project().edit("a/terragrunt.hcl", "prevent_destroy = true\n", "").edit("root.hcl", "== \"b\"", "== \"c\"");
    let findings = estate.report().exits(0).each("findings", &["rule"]);
    assert_eq!(findings, ["protection-removed"; 2]);
}

#[test]
fn the_engine_that_a_unit_computes_is_the_one_that_plans_it() {
    let app = unit(&(keyed("a1") + "terraform_binary = join(\"\", [\"terra\", \"form\"])\n"));
    let estate = Estate::new("terraform").applied_with(&[("app/terragrunt.hcl", &app)]);
    let only_terraform = "terraform {\n  required_version = \">= 1.15\"\n}\n";
    estate.release("v2", &(module() + only_terraform));
    estate.project().branch().edit("app/terragrunt.hcl", LOCAL_SOURCE, &estate.remote_source("v2"));
    estate.project().report_without_engine_named().exits(0);
}

#[test]
fn a_unit_in_json_is_reviewed() {
    let app = r#"{"include": {"path": "${find_in_parent_folders(\"root.hcl\")}"}, "terraform": {"source": "../modules//db"}, "inputs": {"key": "a1"}}"#;
    let estate = Estate::new("tofu");
    let project =
        estate.commit(&[("app/terragrunt.hcl.json", app), (".plangate.hcl", "exclude = [\"modules\"]")]).project();
    // `run --all` does not find such a unit.
    let mut apply = run::program("terragrunt");
    apply
        .args(["apply", "-auto-approve"])
        .envs(project.environment.clone())
        .current_dir(project.dir.join("app"))
        .run()
        .exits(0);
    estate.project().edit("app/terragrunt.hcl.json", "a1", "a2");
    assert_eq!(estate.report().exits(3).changes(), ["replace terraform_data.db pull-request"]);
}

fn provisioned(command: &str) -> String {
    format!(
        "resource \"terraform_data\" \"job\" {{\n  provisioner \"local-exec\" {{\n    command = {command:?}\n  }}\n}}\n"
    )
}

#[test]
fn an_apply_whose_error_terragrunt_ignores_has_still_failed() {
    let ignoring = "errors {\n  ignore \"all\" {\n    ignorable_errors = [\".*\"]\n  }\n}\n";
    let estate = Estate::new("tofu").applied_with(&[("app/terragrunt.hcl", &unit(&(keyed("a") + ignoring)))]);
    let applied = estate.land_and_apply(1, &[("app/job.tf", "", &provisioned("false"))]);
    assert_eq!(applied.exits(1).results(), ["app failed"]);
}

/// Terragrunt would pass the signal on after 15 seconds, so it is stopped to show that the engine does not wait for it.
#[test]
fn a_cancelled_apply_reaches_the_engine_without_terragrunt_and_saves_the_state() {
    let trunk = Trunk::of_roots("tofu", &[]);
    let (started, stopped) = (trunk.project.outside("started"), trunk.project.outside("stopped"));
    let find_terragrunt = "p=$$; until grep -q terragrunt /proc/$p/comm; do p=$(cut -d' ' -f4 /proc/$p/stat); done";
    let job = provisioned(&format!("{find_terragrunt}; echo $p >{stopped:?}; touch {started:?}; exec sleep 600"));
    let app = unit_generating(&layers::backend_of("app"));
    let push = trunk.land(1, &[("app/terragrunt.hcl", "", &app), ("app/main.tf", "", &job)]);
    let (mut command, run) = (trunk.command("apply", &[]), trunk.job(&push));
    let mut child = command.envs(run.variables.clone()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !started.exists() {
        assert!(child.try_wait().unwrap().is_none(), "it ended before the apply");
        std::thread::sleep(Duration::from_millis(50));
    }
    let terragrunt = Pid::from_raw(std::fs::read_to_string(stopped).unwrap().trim().parse().unwrap()).unwrap();
    kill_process(terragrunt, Signal::STOP).unwrap();
    for signal in [Signal::INT, Signal::TERM] {
        kill_process(Pid::from_child(&child), signal).unwrap();
    }
    let has_let_go = (0..1200).any(|_| trunk.locks() == 0 || (std::thread::sleep(Duration::from_millis(100)), false).1);
    kill_process(terragrunt, Signal::CONT).unwrap();
    assert!(has_let_go, "the engine never heard of the signal");
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert!(trunk.moto.get("app").contains("tainted"));
}

#[test]
fn units_without_a_backend_are_reviewed_with_the_states_in_their_caches() {
    let project = Project::new("tofu");
    let source = "terraform {\n  source = \"../modules//db\"\n}\n";
    let reads =
        "dependency \"db\" {\n  config_path = \"../db\"\n}\ninputs = { key = \"${dependency.db.outputs.name}-k1\" }\n";
    project.write("modules/db/main.tf", &module()).write("db/terragrunt.hcl", &(source.to_owned() + &keyed("a")));
    project.write("app/terragrunt.hcl", &(source.to_owned() + reads)).apply("db").apply("app").branch();
    project
        .edit("app/terragrunt.hcl", "k1", "k2")
        .report(&[])
        .exits(3)
        .agrees_with(&project.planned_by_hand("app", &[]));
}

#[test]
fn a_feature_flag_in_the_teams_script_decides_whether_a_unit_is_excluded() {
    let flagged =
        "feature \"on\" {\n  default = false\n}\nexclude {\n  if = !feature.on.value\n  actions = [\"all\"]\n}\n";
    let estate = Estate::new("tofu").applied_with(&[("app/terragrunt.hcl", &unit(&keyed("a1")))]);
    let script = "terragrunt run --all --feature on=true -- apply\n";
    estate.commit(&[("app/terragrunt.hcl", &unit(&(keyed("a1") + flagged))), ("deploy.sh", script)]);
    estate.project().edit("app/terragrunt.hcl", "a1", "a2");
    assert_eq!(estate.report().exits(3).findings(), ["replace terraform_data.db"]);
}

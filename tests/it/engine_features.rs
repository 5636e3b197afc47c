//! What only one engine has, or only its newer releases.

use crate::support::plans::FORMATS;
use crate::support::*;

const ENCRYPTED: &str = r#"
variable "phrase" {}
terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = var.phrase
      iterations = 200000
    }
    method "aes_gcm" "method" {
      keys = key_provider.pbkdf2.key
    }
    state {
      method = method.aes_gcm.method
    }
    plan {
      method = method.aes_gcm.method
    }
  }
}
"#;

const VALUES: [&str; 1] = ["-var-file=prod.tfvars"];

/// `main` has `files`, applied with `prod.tfvars`, which its config names.
fn applied_with_values(engine: &'static str, files: &[(&str, &str)]) -> Project {
    let project = Project::new(engine);
    project.write(".plangate.hcl", "root \".\" {\n  var_files = [\"prod.tfvars\"]\n}\n");
    for (file, text) in files {
        project.write(file, text);
    }
    project.engine(".", &["init", VALUES[0]]);
    project.engine(".", &["apply", "-auto-approve", VALUES[0]]);
    project.branch();
    project
}

#[test]
fn an_ephemeral_resource_changes_nothing_and_passes() {
    for engine in BOTH_ENGINES {
        let ephemeral = "ephemeral \"random_password\" \"once\" {\n  length = 20\n}\n";
        let project = Project::applied(engine, &(ephemeral.to_owned() + &data("db", "input = 1")));
        let ran = project.edit("main.tf", "input = 1", "input = 2").report(&[]).exits(0);
        assert_eq!(ran.agrees_with(&project.planned_by_hand(".", &[])).findings(), [""; 0]);
    }
}

#[test]
fn encrypted_state_picks_opentofu_and_gets_its_passphrase_from_a_variable_file() {
    let main = ENCRYPTED.to_owned() + &data("db", "triggers_replace = 1");
    let project =
        applied_with_values("tofu", &[("main.tf", &main), ("prod.tfvars", "phrase = \"CANARY-of-sixteen-letters\"")]);
    project.edit("main.tf", "replace = 1", "replace = 2");
    project.report_without_engine_named().exits(3).omits("CANARY").agrees_with(&project.planned_by_hand(".", &VALUES));

    project.git(&["rm", "--force", "main.tf", ".plangate.hcl"]);
    assert_eq!(project.report_without_engine_named().exits(3).findings(), ["orphaned-root terraform_data.db"]);
}

#[test]
fn a_variable_in_the_backend_reaches_init_also_from_the_flags_of_plan() {
    let backend = "variable \"state\" {}\nterraform {\n  backend \"local\" {\n    path = var.state\n  }\n}\n";
    let main = backend.to_owned() + &data("db", "triggers_replace = 1");
    let project =
        applied_with_values("tofu", &[("main.tf", &main), ("prod.tfvars", "state = \"terraform.tfstate.prod\"")]);
    let by_hand = project.edit("main.tf", "replace = 1", "replace = 2").planned_by_hand(".", &VALUES);
    std::fs::remove_dir_all(project.dir.join(".terraform")).unwrap();
    project.report_without_engine_named().exits(3).agrees_with(&by_hand);

    std::fs::write(project.outside("none.hcl"), "").unwrap();
    let mut review = project.plangate(&["review", "--format=json", "--config"]);
    review.arg(project.outside("none.hcl")).env("TF_CLI_ARGS_plan", VALUES[0]).run().exits(3).agrees_with(&by_hand);
}

#[test]
fn a_variable_in_a_module_source_picks_its_engine_and_each_side_has_its_own_module() {
    for (engine, constant) in [("tofu", ""), ("terraform", "  const = true\n")] {
        let main = format!(
            "variable \"release\" {{\n  type = string\n{constant}}}\nmodule \"db\" {{\n  source = \"./modules/${{var.release}}\"\n}}\n"
        );
        let [old, new] = [1, 2].map(|release| data("db", &format!("triggers_replace = {release}")));
        let files = [
            ("main.tf", &*main),
            ("modules/v1/main.tf", &old),
            ("modules/v2/main.tf", &new),
            ("prod.tfvars", "release = \"v1\""),
        ];
        let project = applied_with_values(engine, &files);
        let ran = project.edit("prod.tfvars", "v1", "v2").report_without_engine_named().exits(3);
        project.engine(".", &["init", VALUES[0]]);
        ran.agrees_with(&project.planned_by_hand(".", &VALUES));
    }
}

#[test]
fn a_module_that_is_switched_off_is_not_said_to_be_removed() {
    let project = Project::new("tofu");
    let call = |name: &str, rest: &str| format!("module \"{name}\" {{\n  source = \"./db\"\n  {rest}\n}}\n");
    let switched = call("switched", "lifecycle {\n    enabled = true\n  }");
    project
        .write("db/main.tf", &data("db", ""))
        .write("main.tf", &(switched.clone() + &call("gone", "")))
        .apply(".")
        .branch();
    project.write("main.tf", &switched.replace("true", "false"));
    project
        .report_without_engine_named()
        .exits(3)
        .says("`module.switched`, is no longer enabled")
        .says("`module.gone`, was removed");
}

#[test]
fn an_action_picks_terraform_and_is_shown_with_its_arguments_but_not_run() {
    let project = Project::applied("terraform", &data("db", "input = 1"));
    let marker = project.outside("ran");
    let action = format!(
        "variable \"phrase\" {{\n  default = \"CANARY-value\"\n  sensitive = true\n}}\naction \"local_command\" \"wipe\" {{\n  config {{\n    command = \"touch\"\n    arguments = [{marker:?}, var.phrase, timestamp()]\n  }}\n}}\n"
    );
    let trigger = "input = 2; lifecycle {; action_trigger {; events = [after_update]; actions = [action.local_command.wipe]; }; }";
    project.write("main.tf", &(action + &data("db", trigger)));
    project.write(
        ".terraform.lock.hcl",
        "provider \"registry.opentofu.org/hashicorp/null\" {\n  version = \"3.3.0\"\n}\n",
    );
    let ran =
        project.report_without_engine_named().exits(0).says("`action.local_command.wipe` for `terraform_data.db`");
    ran.says("`command = \\\"touch\\\"`").says("(sensitive), (known after apply)]");
    for format in FORMATS {
        project.review(&["--format", format]).says("touch").omits("CANARY");
    }
    assert!(!marker.exists());
}

#[test]
fn files_that_the_job_has_the_engine_write_do_not_land_in_the_checkout() {
    let mut project = Project::applied("terraform", &data("db", ""));
    let import = "import {\n  to = random_string.name\n  id = \"abc\"\n}\n";
    let needs = "terraform {\n  required_providers {\n    random = { source = \"hashicorp/random\" }\n  }\n}\n";
    project.write("more.tf", &[import, needs].concat());
    project.environment = vec![
        ("TF_CLI_ARGS_plan", format!("-generate-config-out={}/new.tf", project.dir.display())),
        ("TF_LOG_PATH", format!("{}/engine.log", project.dir.display())),
    ];
    project.review(&[]).exits(0).says("random_string.name");
}

#[test]
fn an_error_does_not_quote_an_ephemeral_resource() {
    for engine in BOTH_ENGINES {
        let ephemeral = "ephemeral \"random_password\" \"once\" {\n  length = 12\n  min_special = 12\n  override_special = \"Q\"\n}\n";
        let project = Project::applied(engine, ephemeral);
        project.write("more.tf", "locals {\n  host = cidrhost(ephemeral.random_password.once.result, 1)\n}\n");
        project.engine_command(".", &["plan"]).run().exits(1).logs("QQQQ");
        project.review(&[]).exits(1).says("Error in function call").omits("QQQQ");
    }
}

#[test]
fn flags_for_every_command_reach_only_those_that_take_them() {
    for engine in BOTH_ENGINES {
        let mut project = Project::applied(engine, &data("db", "triggers_replace = 1"));
        let by_hand = project.edit("main.tf", "= 1", "= 2").planned_by_hand(".", &[]);
        project.environment = vec![
            ("TF_CLI_ARGS", "-input=false -lock-timeout=5s".into()),
            ("TF_CLI_ARGS_plan", "-refresh-only=false".into()),
            ("TF_CLI_ARGS_show", "-state".into()),
        ];
        project.engine(".", &["plan"]);
        project.report(&[]).exits(3).agrees_with(&by_hand);
    }
}

const COMPUTED_SOURCE: &str = "variable \"kind\" {}\nmodule \"db\" {\n  source = \"../lib/${var.kind}\"\n}\n";

#[test]
fn a_module_behind_a_computed_source_is_no_root_and_init_gets_a_workspaces_values() {
    let project = Project::new("tofu");
    project.write("app/main.tf", COMPUTED_SOURCE).write("app/prod.tfvars", "kind = \"big\"\n");
    project.write("lib/big/main.tf", &data("db", "triggers_replace = 1"));
    for command in [&["init"][..], &["workspace", "new"], &["apply", "-auto-approve"]] {
        let name = if command[0] == "workspace" { &["prod"][..] } else { &[] };
        project.engine("app", &[command, &VALUES, name].concat());
    }
    let by_hand = project.branch().edit("lib/big/main.tf", "= 1", "= 2").planned_by_hand("app", &VALUES);
    std::fs::remove_dir_all(project.dir.join("app/.terraform")).unwrap();
    assert_eq!(project.roots(&["--all"]), ["app"]);
    project.report_without_engine_named().exits(3).omits("No root uses").agrees_with(&by_hand);
}

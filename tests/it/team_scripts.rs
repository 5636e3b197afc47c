//! The values and states that a team's own scripts choose are inputs of a root. The scripts themselves are the oracle.

use crate::support::kinds::Answer;
use crate::support::teams::{Habit, Team, offered_config};
use crate::support::*;

/// Edits each file that has `v1` and each that has `t1`, one at a time. A doubt is settled with the config that it
/// offers, and then the review has to agree with the scripts. Returns the configs that were needed.
fn configs_needed_to_agree(habit: Habit) -> Vec<String> {
    let team = Team::with_habits(BOTH_ENGINES[habit as usize % 2], &[habit]);
    let mut configs = Vec::new();
    for (old, new, answer) in [("v1", "v2", Answer::Destroys), ("t1", "t2", Answer::Harmless)] {
        for file in team.files_with(old) {
            team.project.edit(&file, old, new).commit();
            assert_eq!(team.ask_scripts(), answer, "{file}");
            let mut ran = team.review();
            if let [config, ..] = &offered_config(&ran)[..] {
                assert_eq!(ran.code, 3, "{}", ran.all());
                team.merge_config(config);
                configs.push(config.clone());
                ran = team.review();
            }
            let shows_a_destroy = ran.changes().iter().any(|change| change.starts_with("replace"));
            let expected = if answer == Answer::Destroys { (3, true) } else { (0, false) };
            assert_eq!((ran.code, shows_a_destroy), expected, "{file}, {configs:?}: {}", ran.all());
            assert!(offered_config(&ran).is_empty(), "{file}, {configs:?}: {}", ran.all());
            team.project.git(&["reset", "--hard", "main"]);
        }
    }
    configs
}

#[track_caller]
fn agrees_without_config(habits: &[Habit]) {
    for habit in habits {
        assert_eq!(configs_needed_to_agree(*habit), [""; 0], "{habit:?}");
    }
}

#[test]
fn the_variables_and_flags_of_a_workflow_are_planned() {
    agrees_without_config(&[Habit::VariablesInWorkflow, Habit::FlagsInWorkflow]);
}

#[test]
fn the_variables_of_a_shell_script_and_of_a_file_that_it_loads_are_planned() {
    agrees_without_config(&[Habit::VariablesInShellScript, Habit::VariablesInDotEnv]);
}

#[test]
fn the_flags_of_a_makefile_are_planned() {
    agrees_without_config(&[Habit::FlagsInMakefile]);
}

#[test]
fn a_json_file_that_a_script_passes_is_planned() {
    agrees_without_config(&[Habit::JsonFile]);
}

#[test]
fn each_workspace_is_planned_with_the_values_that_the_script_gives_it() {
    agrees_without_config(&[Habit::WorkspacesInScript]);
}

#[test]
fn a_module_at_the_repositorys_own_address_is_planned_as_it_will_be_after_the_merge() {
    agrees_without_config(&[Habit::ModuleAtOwnAddress]);
}

#[test]
fn a_root_that_reads_a_state_in_a_remote_module_is_previewed() {
    agrees_without_config(&[Habit::ReaderInRemoteModule]);
}

#[test]
fn a_file_that_the_job_has_built_is_planned() {
    agrees_without_config(&[Habit::FileBuiltBeforeReview]);
}

#[test]
fn a_file_that_the_job_has_not_built_blocks_until_the_offered_command_builds_it() {
    let configs = configs_needed_to_agree(Habit::FileBuiltOnlyToApply);
    assert!(matches!(&configs[..], [only] if only.contains("prepare")), "{configs:?}");
}

#[test]
fn the_states_that_a_script_chooses_block_until_the_offered_config_names_them() {
    let configs = configs_needed_to_agree(Habit::StateKeysInScript);
    assert!(matches!(&configs[..], [only] if only.contains("environment \"prod\"")), "{configs:?}");
}

#[test]
fn a_computed_value_blocks_until_the_offered_command_computes_it() {
    let configs = configs_needed_to_agree(Habit::ComputedVariables);
    assert!(configs.iter().all(|config| config.contains("size.auto.tfvars")) && !configs.is_empty(), "{configs:?}");
}

#[test]
fn a_destroy_by_a_built_file_is_not_called_pending_although_base_gets_that_file_too() {
    let team = Team::with_habits("tofu", &[Habit::FileBuiltBeforeReview]);
    team.merge_config("gate_pre_existing = false");
    team.project.edit("config/app0.yaml", "v1", "v2").commit();
    assert_eq!(team.review().exits(3).changes(), ["replace terraform_data.db unattributed"]);
}

#[test]
fn a_secret_in_a_script_reaches_no_output() {
    let team = Team::with_habits("tofu", &[Habit::VariablesInShellScript]);
    team.project.edit("app0/main.tf", "\"tag\"", "\"password\"").edit("app0/main.tf", "var.tag", "var.password");
    team.project.edit("scripts/app0.sh", "TF_VAR_tag=t1", "TF_VAR_password=CANARY-in-script").commit();
    for format in plans::FORMATS {
        team.project.review(&["--format", format]).exits(0).omits("CANARY");
    }
}

#[test]
fn a_prepare_command_that_copies_the_script_blocks_once_the_script_does_something_else() {
    let team = Team::with_habits("tofu", &[Habit::FileBuiltOnlyToApply]);
    team.project.edit("config/app0.yaml", "t1", "t2").commit();
    team.merge_config(&offered_config(&team.review().exits(3))[0]);
    team.project.write("config/next.yaml", "size: large-v2\ntag: t1\n");
    team.project.edit("scripts/app0.sh", "config/app0.yaml", "config/next.yaml").commit();
    assert_eq!(team.ask_scripts(), Answer::Destroys);

    let config = offered_config(&team.review().exits(3)).remove(0);
    team.project.write(".plangate.hcl", &config).commit();
    let ran = team.review().exits(3);
    assert_eq!(ran.findings(), ["replace terraform_data.db"]);
}

#[test]
fn a_program_that_writes_the_variables_blocks_until_prepare_runs_it() {
    let team = Team::with_habits("tofu", &[Habit::FileBuiltOnlyToApply]);
    let program = "open('app0/terraform.tfvars', 'w').write(open('config/app0.txt').read())\n";
    team.project.git(&["switch", "main"]);
    team.project.write("scripts/values.py", program).write("config/app0.txt", "size = \"large-v1\"\ntag = \"t1\"\n");
    team.project.write("scripts/app0.sh", "python3 scripts/values.py\ncd app0\ntofu init\ntofu apply -auto-approve\n");
    team.merge_config("");
    team.project.edit("config/app0.txt", "v1", "v2").commit();
    assert_eq!(team.ask_scripts(), Answer::Destroys);

    let config = offered_config(&team.review().exits(3).says("cannot tell what that step does")).remove(0);
    team.merge_config(&config.replace('…', "cd .. && python3 scripts/values.py").replace(" > script.auto.tfvars", ""));
    assert_eq!(team.review().exits(3).findings(), ["replace terraform_data.db"]);
}

#[test]
fn a_flag_that_destroys_blocks_when_a_script_gains_it() {
    let team = Team::with_habits("tofu", &[Habit::VariablesInShellScript]);
    for flag in ["-destroy", "-replace=terraform_data.db"] {
        team.project.edit("scripts/app0.sh", "-auto-approve", &format!("-auto-approve {flag}")).commit();
        assert_eq!(team.ask_scripts(), Answer::Destroys);
        team.review().exits(3).says("can destroy resources which no plan shows");
        team.project.git(&["reset", "--hard", "main"]);
    }
}

#[test]
fn a_copied_root_whose_script_keeps_the_state_key_is_blocked() {
    let team = Team::with_habits("tofu", &[Habit::StateKeysInScript]);
    let script = team.project.read("scripts/app0.sh").replace("cd app0", "cd copy");
    team.project.lay(&team.project.dir.join("app0"), "copy").write("scripts/copy.sh", &script).commit();
    assert!(team.review().exits(3).findings().contains(&"shared-state null".to_owned()));
}

#[test]
fn a_value_that_a_script_writes_to_a_file_is_not_repeated_in_the_offered_config() {
    let team = Team::with_habits("tofu", &[Habit::VariablesInShellScript]);
    for writer in ["echo 'tag = \"CANARY77\"'", "sed s/TAG/CANARY77/ .gitignore", "jq -n --arg t CANARY77 ."] {
        team.project.edit("scripts/app0.sh", "cd app0", &format!("{writer} > app0/a.auto.tfvars\ncd app0")).commit();
        team.review().exits(3).says("prepare").omits("CANARY");
        team.project.git(&["reset", "--hard", "main"]);
    }
}

#[test]
fn a_new_use_of_a_value_that_the_plans_lack_is_a_doubt() {
    let team = Team::with_habits("tofu", &[Habit::VariablesInShellScript]);
    team.project.git(&["switch", "main"]);
    team.project.edit("scripts/app0.sh", "TF_VAR_tag=t1", "TF_VAR_tag=$(echo t1)");
    team.merge_config("");
    team.project.write("app0/job.tf", &data("job", "triggers_replace = var.tag")).commit();
    team.review().exits(3).says("plangate planned without the value of `tag`");
}

#[test]
fn a_secret_variable_of_a_script_stays_hidden_inside_another_value() {
    let team = Team::with_habits("tofu", &[Habit::VariablesInShellScript]);
    team.project.edit("scripts/app0.sh", "SIZE=large-v1", "DB_TOKEN=CANARY-9Quartz; SIZE=app:$DB_TOKEN@db").commit();
    team.review().exits(3).omits("CANARY");
}

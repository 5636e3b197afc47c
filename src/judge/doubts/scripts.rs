//! The doubts that the team's own scripts raise: they apply a root in another state, or with other values, than its
//! plans had.

use super::{Doubt, Remedy};
use crate::judge::planned::{BasePlan, PlannedRoot};
use crate::judge::rule::RootFacts;
use crate::plan::Action;
use crate::report::Place;
use crate::source::scripts::{UnclearSetting, UnclearValue, ValueSource};
use crate::source::{CONFIG_FILE, Module, Source, file_list_setting, hcl_string, path, root_block};
use crate::text::code;

/// A script chooses a state that is not planned, and the pull request changes what the root does.
pub fn unplanned_state(facts: &RootFacts<'_>) -> Vec<Doubt> {
    let (root, scripts) = (facts.root, &facts.root.conditions.scripts);
    let Some(script) = &scripts.with_unplanned_state else { return Vec::new() };
    if matches!(root.base, BasePlan::New) || !root.is_changed_by_pull_request() {
        return Vec::new();
    }
    let message = format!(
        "{} applies {} with a workspace or backend settings that no plan used, so nothing shows what this change does in that state. Name the states in {}, as shown below. If the script is not in use, list it under `exclude`.",
        code(script),
        code(root.name.dir()),
        code(CONFIG_FILE)
    );
    vec![Doubt::new(format!("state of {script}"), message, proposed_states(root)).at(Place::head((script, 1)))]
}

/// A script gives the root something that its plans lack.
pub fn unclear_values(facts: &RootFacts<'_>) -> Vec<Doubt> {
    let root = facts.root;
    let Some(head) = root.head_source().filter(|_| !matches!(root.base, BasePlan::New)) else { return Vec::new() };
    let unclear = root.conditions.scripts.choice.unclear.iter().filter(|unclear| can_hide_a_destroy(root, unclear));
    unclear.map(|unclear| doubt_about(unclear, root, head)).collect()
}

/// A value that stays the same can hide a destroy only if it decides which objects exist, or is newly used. That shows in a plan of base
/// that does not fit the state, or in an edited line that uses the value.
fn can_hide_a_destroy(root: &PlannedRoot<'_>, UnclearValue { setting, is_changed, .. }: &UnclearValue) -> bool {
    let mut pending = root.plan_of_base().into_iter().flat_map(|plan| &plan.changes);
    let has_other_objects = pending.any(|change| change.action == Action::Create || change.action.destroys());
    let edits_a_use = match setting {
        UnclearSetting::Variable { name, .. } => {
            let reference = name.replace("TF_VAR_", "var.");
            let uses = |source: Option<&Source<'_>>| {
                let lines = source.into_iter().flat_map(|source| source.lines_with(&reference));
                Vec::from_iter(lines.map(|line| String::from_iter(line.split_whitespace())))
            };
            uses(root.base_source()) != uses(root.head_source())
        }
        _ => false,
    };
    let has_state = root.head.plan().is_some_and(|plan| !plan.inventory.is_empty());
    // The doubt about the state that is not planned has the config that settles this one too.
    let is_covered = root.conditions.scripts.with_unplanned_state.is_some()
        && matches!(setting, UnclearSetting::State | UnclearSetting::VarFiles);
    // A destroy that is planned for want of the value is not real, and the doubt says how to be rid of it.
    let shows_a_destroy =
        root.head.plan().is_some_and(|plan| plan.changes.iter().any(|change| change.action.destroys()));
    let matters = root.is_changed_by_pull_request() || shows_a_destroy;
    !is_covered && (*is_changed || (has_state && matters && (has_other_objects || edits_a_use)))
}

fn doubt_about(
    UnclearValue { setting, script, is_changed }: &UnclearValue,
    root: &PlannedRoot<'_>,
    head: &Source<'_>,
) -> Doubt {
    let (name, file, config) = (code(&root.name), code(script), code(CONFIG_FILE));
    let what_happens = if *is_changed { "This pull request changes" } else { "plangate planned without" };
    let (identity, message, remedy) = match setting {
        UnclearSetting::Variable { name: variable, source } => {
            let shown = code(variable.strip_prefix("TF_VAR_").unwrap_or(variable));
            let advice = match source {
                ValueSource::Text(_) => format!("{config} still sets the old value, and the plans used that one. Change it there too."),
                ValueSource::Command(_) => "A command in the script computes that value, and plangate does not run your scripts. Set it as a `TF_VAR_` variable in the step that runs plangate, or put the command under `prepare`, as shown below.".to_owned(),
                ValueSource::Unknown => format!(
                    "plangate cannot work that value out. Set the same value as a `TF_VAR_` variable in the step that runs plangate, or in {config} as shown below."
                ),
            };
            (
                variable.as_str(),
                format!("{what_happens} the value of {shown} that {file} gives {name}. {advice}"),
                missing_values(root, head),
            )
        }
        UnclearSetting::VarFiles => {
            let message = format!(
                "{what_happens} the variable files that {file} gives {name}, and plangate cannot plan with them. Make sure that the job has those files, and name them in {config}."
            );
            ("variable files", message, proposed_states(root))
        }
        UnclearSetting::BuiltFile { file: built, .. } => {
            let message = format!(
                "{file} builds {} for {name}, and the plans did not have that file as the script now builds it. Build it before the review, or put the command that builds it under `prepare`, as shown below.",
                code(built)
            );
            (built.as_str(), message, missing_values(root, head))
        }
        UnclearSetting::UnfollowedStep => {
            let message = format!(
                "{what_happens} {} a step in {file} that may set variables of the root {name}, such as a program that writes a variable file. plangate cannot tell what that step does. Add a `prepare` command that writes those variables to a file ending in `.auto.tfvars`, as shown below.",
                if *is_changed { "the command or an input of" } else { "the effect of" }
            );
            ("step", message, missing_values(root, head))
        }
        UnclearSetting::DestructiveFlag(flag) => {
            let message = format!(
                "This pull request makes {file} run Terraform on {name} with {} or its equivalent. That can destroy resources which no plan shows. Remove that command from the script, or approve this finding.",
                code(flag)
            );
            (flag.as_str(), message, Remedy::StepInMessage)
        }
        UnclearSetting::State => {
            let message = format!(
                "This pull request makes {file} apply {name} in another state than the one that was planned. Give this job the new workspace or backend settings, or name them in {config} as shown below."
            );
            ("state", message, proposed_states(root))
        }
    };
    let text = head.tree.contents(script).map(|contents| contents.text.as_str());
    let needle = identity.strip_prefix("TF_VAR_").unwrap_or(identity);
    let line = text.map(|text| text.lines().position(|line| line.contains(needle)).unwrap_or(0) + 1);
    let place = line.map_or(Place::base((script, 1)), |line| Place::head((script, line)));
    Doubt::new(format!("{script}\n{identity}"), message, remedy).at(place)
}

/// One `root` block that gives the root every value and file that is in doubt.
fn missing_values(root: &PlannedRoot<'_>, head: &Source<'_>) -> Remedy {
    let (mut variables, mut commands, mut written) = (Vec::new(), Vec::new(), Vec::new());
    let mut secrets = Vec::new();
    let is_secret = |name: &str| {
        let mut sensitive = head.modules.iter().flat_map(Module::sensitive_variables);
        sensitive.any(|variable| name.strip_prefix("TF_VAR_") == Some(variable.label()))
    };
    for unclear in root.conditions.scripts.choice.unclear.iter().filter(|unclear| can_hide_a_destroy(root, unclear)) {
        match &unclear.setting {
            UnclearSetting::Variable { name, source: ValueSource::Command(command) } => {
                written.push(name.replace("TF_VAR_", "") + ".auto.tfvars");
                commands.push(command.clone())
            }
            UnclearSetting::BuiltFile { file, commands: builders } => {
                written.push(path::name(file).to_owned());
                commands.extend(builders.iter().cloned())
            }
            UnclearSetting::UnfollowedStep => commands.push("… > script.auto.tfvars".to_owned()),
            UnclearSetting::Variable { name, .. } if is_secret(name) => {
                let in_job = name.trim_start_matches("TF_VAR_").to_uppercase();
                secrets.push(format!("{} = {}", hcl_string(name), hcl_string(&in_job)));
            }
            UnclearSetting::Variable { name, source } => {
                let value = if let ValueSource::Text(text) = source { text } else { "…" };
                variables.push(format!("{} = {}", hcl_string(name), hcl_string(value)));
            }
            UnclearSetting::VarFiles | UnclearSetting::State | UnclearSetting::DestructiveFlag(_) => {}
        }
    }
    let env = (!variables.is_empty()).then(|| format!("env = {{ {} }}", variables.join(", ")));
    let env_from = (!secrets.is_empty()).then(|| format!("env_from = {{ {} }}", secrets.join(", ")));
    // A command that the config has for one of these files is out of date.
    let kept = head.root.settings.prepare.iter().filter(|command| !written.iter().any(|file| command.contains(file)));
    let prepare =
        (!commands.is_empty()).then(|| file_list_setting("prepare", &Vec::from_iter(kept.chain(&commands).cloned())));
    Remedy::Config(root_block(
        head.root.dir(),
        head.root.environment(),
        &Vec::from_iter(env.into_iter().chain(env_from).chain(prepare)),
    ))
}

fn proposed_states(root: &PlannedRoot<'_>) -> Remedy {
    let template = || root_block(root.name.dir(), None, &[file_list_setting("var_files", &["…".to_owned()])]);
    Remedy::Config(root.conditions.scripts.proposal.clone().unwrap_or_else(template))
}

//! Reports a change that no plan looked at, or that a plan may have missed. Without this rule, such a change would pass
//! the gate unnoticed.

use super::prelude::*;
use crate::coverage::{CoverageGap, UnreviewedChange};
use crate::judge::links::PreviewAccuracy;
use crate::judge::planned::{BasePlan, HeadPlan, MissingFileKind, PlannedRoot, TerragruntGap, UnmatchedFiles};
use crate::plan::{Action, Plan};
use crate::source::{CONFIG_FILE, path};
use crate::text::{code_list, quoted};

pub static RULE: Rule = Rule {
    id: RuleId::UNREVIEWED,
    severity: Severity::Block,
    checks: &[
        RuleCheck::Review(uncovered_files),
        RuleCheck::Root(unknown_root_files),
        RuleCheck::Root(unplanned_terragrunt),
        RuleCheck::Root(stale_build_files),
        RuleCheck::Root(file_of_other_engine),
        RuleCheck::Root(inexact_preview),
    ],
};

/// Reports each changed file that no plan covers.
fn uncovered_files(facts: &ReviewFacts<'_>) -> Vec<Observation> {
    let mut observations = Vec::new();
    for found @ UnreviewedChange { root, file, gap } in &facts.coverage.unreviewed {
        let is_deleted = facts.trees.is_some_and(|trees| trees.head.entry(file).is_none());
        let place = if is_deleted { Place::base((file, 1)) } else { Place::head((file, 1)) };
        let config = if let CoverageGap::NotLoaded { proposal, .. } = gap { proposal.clone() } else { None };
        let observation =
            Observation::new(FindingCause::Unexamined(format!("{root}\n{file}")), uncovered_file_message(found))
                .at(place);
        observations.push(Observation { config, ..observation });
    }
    observations
}

/// Reports a Terragrunt unit or stack that could not be planned in full.
fn unplanned_terragrunt(facts: &RootFacts<'_>) -> Vec<Observation> {
    let root = facts.root;
    let message = match root.conditions.terragrunt_gap {
        None => return Vec::new(),
        Some(TerragruntGap::Excluded) => format!(
            "{} was not planned: its `exclude` block stops Terragrunt. If it is never applied either, put {} in {}.",
            code(&root.name),
            exclude_setting(root.name.dir()),
            code(CONFIG_FILE)
        ),
        Some(TerragruntGap::BaseUnitsNotGenerated) => format!(
            "The stack {} cannot be generated on the base branch, so a unit that this pull request removes is not seen.",
            code(&root.name)
        ),
    };
    vec![Observation::new(FindingCause::Unexamined(root.name.to_string()), message)]
}

/// Reports a preview that rests on assumptions. The real plan, made once the upstream root is applied, can destroy what
/// the preview does not.
fn inexact_preview(facts: &RootFacts<'_>) -> Vec<Observation> {
    let (root, links) = (facts.root, &facts.root.links);
    let Some(assumption) = links.assumption() else { return Vec::new() };
    let message = format!("{} has no exact preview. {assumption}", code(&root.name));
    let cause = FindingCause::Names(links.describe_outputs(|upstream| &upstream.outputs));
    let has_nothing_to_lose = root.head.plan().is_some_and(|plan| plan.inventory.is_empty());
    let only_warns = has_nothing_to_lose || links.accuracy == PreviewAccuracy::OrderOnly;
    vec![Observation { only_warns, ..Observation::new(cause, message) }]
}

/// Reports a changed file that only one engine loads, if the root's engine was guessed. A plan by the wrong engine can
/// miss the whole change.
fn file_of_other_engine(facts: &RootFacts<'_>) -> Vec<Observation> {
    let root = facts.root;
    let (Some(engine), Some(base), Some(head)) =
        (root.conditions.guessed_engine, root.base_source(), root.head_source())
    else {
        return Vec::new();
    };
    let mut files: Vec<&str> = head.ignored_files().chain(base.ignored_files()).collect();
    // The root's first `.tofu` file may be the very reason why the guess is no longer Terraform.
    if base.tofu_files().next().is_none() {
        files.extend(head.tofu_files());
    }
    let Some(file) = files.into_iter().find(|file| base.tree.entry(file) != head.tree.entry(file)) else {
        return Vec::new();
    };
    let message = format!(
        "{} changed, which only one engine loads, and {} was planned with {engine} by a guess. Name the one that applies it, with `engine` in {}.",
        code(file),
        code(&root.name),
        code(CONFIG_FILE)
    );
    vec![Observation::new(FindingCause::Unexamined(format!("{}\n{file}", root.name)), message)]
}

/// Reports the files of an earlier build that the plan read. A clean build may not produce them, and then a plan that
/// reads them hides a destroy.
fn stale_build_files(facts: &RootFacts<'_>) -> Vec<Observation> {
    let root = facts.root;
    let Some(source) = root.head_source() else { return Vec::new() };
    let read: Vec<&String> =
        root.conditions.stale_build_files.iter().filter(|file| source.inputs.reads_by_dir_or_pattern(file)).collect();
    if read.is_empty() {
        return Vec::new();
    }
    let message = format!(
        "{} was planned with {}, which an earlier build left in the checkout and `prepare` did not write again. Delete those, or have `prepare` empty the directory first.",
        code(&root.name),
        code_list(read, 5)
    );
    vec![Observation::new(FindingCause::Unexamined(root.name.to_string()), message)]
}

/// Reports a root whose variable or backend files are not known.
fn unknown_root_files(facts: &RootFacts<'_>) -> Vec<Observation> {
    let root = facts.root;
    let Some(UnmatchedFiles { missing, files, proposal }) = &root.conditions.unmatched_files else { return Vec::new() };
    let (name, candidates) = (code(&root.name), code_list(files, 5));
    let problem = match (&root.head, missing) {
        (HeadPlan::NotPlanned, _) => match files.len() {
            0 => format!("{name} was not planned: no variable file bears its name."),
            1 => format!("{name} was not planned: plangate cannot tell whether it is applied with {candidates}."),
            _ => format!("{name} was not planned: plangate cannot tell which of {candidates} it is applied with."),
        },
        _ if can_do_without(root, *missing) => return Vec::new(),
        (_, MissingFileKind::VarFile) => format!(
            "{name} was planned without {candidates}, and base's plan does not match its state, so it may need one."
        ),
        _ => format!(
            "{name} was planned without the backend settings in {candidates}, so no plan has looked at what they lead to."
        ),
    };
    let message = format!("{problem} Name its files in {}, as shown below.", code(CONFIG_FILE));
    let observation = Observation::new(FindingCause::Unexamined(files.join("\n")), message);
    vec![Observation { config: Some(proposal.clone()), ..observation }]
}

/// Whether the plans show that the root does not need the missing files.
fn can_do_without(root: &PlannedRoot<'_>, missing: MissingFileKind) -> bool {
    let HeadPlan::Planned(head) = &root.head else {
        return missing == MissingFileKind::VarFile && matches!(root.base, BasePlan::New);
    };
    let agrees_with_state = |plan: &Plan| plan.changes.iter().all(|change| change.action == Action::Read);
    match (missing, &root.base) {
        (_, BasePlan::New) | (MissingFileKind::VarFile, BasePlan::Absent) => true,
        // An empty state has no values that could show a variable file to be missing.
        (MissingFileKind::VarFile, _) => {
            head.inventory.is_empty() || root.plan_of_base().is_some_and(agrees_with_state)
        }
        (MissingFileKind::Backend, _) => !head.inventory.is_empty(),
        (MissingFileKind::SeveralBackends, _) => false,
    }
}

/// The message for a changed file that no plan covers.
fn uncovered_file_message(UnreviewedChange { root: name, file: found_file, gap }: &UnreviewedChange) -> String {
    let (root, file) = (code(name), code(found_file));
    match gap {
        CoverageGap::NotLoaded { setting, proposal } => {
            let place = match (proposal, name.is_empty()) {
                (Some(_), _) => "as in the block below, whose workspaces must exist".to_owned(),
                (None, true) => "with the path as seen from the root that uses it".to_owned(),
                (None, false) => format!("in the block of the one state of {root} that uses it"),
            };
            format!(
                "{file} changed, and no plan loads it. To have it planned, put {} in {}, {place}. If nothing uses the file, list it under `exclude`.",
                code(setting),
                code(CONFIG_FILE)
            )
        }
        CoverageGap::Stack { deployed_by } => {
            let stack = deployed_by
                .as_ref()
                .map_or("It is part of a stack".into(), |stack| format!("The stack in {} deploys it", code(stack)));
            format!(
                "{file} changed. {stack}, and plangate cannot plan that: read the stack's own plan. {} in {} leaves it out for good.",
                exclude_setting(found_file),
                code(CONFIG_FILE)
            )
        }
        CoverageGap::Submodule => format!(
            "The submodule {file} moved or was removed, and the checkout lacks its files, so plangate cannot see what changed. Check it out, or if it has no configuration, put {} in {}.",
            exclude_setting(found_file),
            code(CONFIG_FILE)
        ),
        CoverageGap::NonUtf8Name => format!(
            "{file} changed, and its name is not UTF-8, so plangate cannot give each side its own version. Rename it."
        ),
        CoverageGap::NoPlan => format!(
            "{file} changed, and the job has no plan of {root}. Add one, as in {}. If another job reviews that root, give this job its own `--id`.",
            code(&format!("--plan {}", path::join(name.dir(), "tfplan")))
        ),
        CoverageGap::DeletedWithoutPlan => format!(
            "{file} is deleted with its root {root}, and ready plans cannot show what that leaves in state. Check with `plangate review`."
        ),
        CoverageGap::PlannedWithOtherValues { added } => format!(
            "{file} changed, and this pull request also has {root} load {}, so no plan shows the change with today's values. To have one, edit the config in a pull request of its own.",
            code(added)
        ),
        CoverageGap::DroppedFromConfig { setting, spelling } => format!(
            "No plan of {root} loads {file}, since this pull request takes it out of the config. To have the change planned with it, keep {} for that root.",
            code(&format!("{setting} = [{}]", quoted(spelling)))
        ),
        CoverageGap::Overridden { by } => format!(
            "{file} changed, but this pull request also has {root} load {}, which sets the same variables. To have the change planned, leave that out of `var_files`.",
            code(by)
        ),
    }
}

/// The `exclude` setting that would leave `file` out of reviews, formatted as code.
fn exclude_setting(file: &str) -> String {
    code(&format!("exclude = [{}]", quoted(file)))
}

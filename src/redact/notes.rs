//! Writes the notes of a root's report: what a reviewer has to know about how the root was planned, and what the report
//! leaves out.

use std::collections::BTreeSet;

use super::addresses::AddressPrinter;
use super::scrubber::Scrubber;
use super::unit_notes;
use crate::diff;
use crate::judge::moves::MoveProof;
use crate::judge::{BasePlan, HeadPlan, MissingFileKind, PlannedRoot, PreviewAccuracy, UnmatchedFiles};
use crate::plan::{Invocation, Plan};
use crate::source::scripts::{ScriptChoice, ScriptValues};
use crate::source::{RootKind, WorkspaceChoice, path};
use crate::text::{code, code_list, count};

const MAX_INVOCATIONS: usize = 10;
const MAX_ARGUMENT_LENGTH: usize = 200;

pub fn notes(root: &PlannedRoot<'_>, addresses: &AddressPrinter<'_>, scrubber: &Scrubber<'_>) -> Vec<String> {
    let mut notes = root.head.plan().map(|plan| omission_notes(plan, addresses)).unwrap_or_default();
    notes.extend(upstream_and_downstream_notes(root));
    notes.extend(planning_notes(root));
    notes.extend(unit_notes::notes(&root.conditions.unit, scrubber));
    if let (BasePlan::Failed { errors, .. }, HeadPlan::Planned(_)) = (&root.base, &root.head) {
        let why = errors.first().map(|error| format!(" ({})", code(&scrubber.diagnostic(error).summary)));
        notes.push(format!(
            "The plan of the base branch failed{}, so plangate cannot tell which of these changes come from this pull request. The apply makes all of them.",
            why.unwrap_or_default()
        ));
    }
    if root.conditions.base_has_heads_input && root.base.whole_plan().is_some_and(Plan::has_work) {
        notes.push("This root uses a file or a value that the job produced from this pull request's code, and plangate had to plan the base branch with that same one. plangate therefore cannot tell whether some changes come from this pull request or were already pending. If a command generates the file, put that command under `prepare` in `.plangate.hcl`.".into());
    }
    notes.extend(var_files_note(root));
    notes.extend(unparsed_files_note(root));
    notes.extend(other_engine_note(root));
    notes
}

/// Notes on the parts of `plan` that the list of changes omits: invoked actions and unrelated drift.
fn omission_notes(plan: &Plan, addresses: &AddressPrinter<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    let (shown, more) = plan.invocations.split_at(plan.invocations.len().min(MAX_INVOCATIONS));
    notes.extend(shown.iter().map(|invocation| invocation_note(invocation, addresses)));
    if !more.is_empty() {
        let actions = code_list(more.iter().map(|invocation| addresses.show(&invocation.address)), 5);
        notes.push(format!(
            "The apply also invokes {actions}. Run `terraform plan` to see the arguments of those `action` blocks."
        ));
    }
    if plan.unrelated_drift > 0 {
        let resources = count(plan.unrelated_drift, "resource");
        notes.push(format!("This report leaves out changes made outside Terraform to {resources}, because this plan does nothing about them."));
    }
    notes
}

/// The note for one action that the apply invokes.
fn invocation_note(
    Invocation { address, trigger, arguments, .. }: &Invocation,
    addresses: &AddressPrinter<'_>,
) -> String {
    let mut note = format!("The apply also invokes {}", code(&addresses.show(address)));
    if let Some(resource) = trigger {
        note += &format!(" for {}", code(&addresses.show(resource)));
    }
    let mut given = Vec::new();
    for (name, value) in arguments.entries().iter().filter(|(_, value)| !value.is_blank()) {
        given.push(format!("{name} = {}", diff::on_one_line(value, MAX_ARGUMENT_LENGTH)));
    }
    if !given.is_empty() {
        note += &format!(", with {}", code_list(given, 12));
    }
    note + ". A plan does not show what an action does."
}

/// Notes on the upstream outputs that the root was previewed against, and on downstream roots that were not previewed.
fn upstream_and_downstream_notes(PlannedRoot { links, head, .. }: &PlannedRoot<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    if links.accuracy == PreviewAccuracy::Exact && !links.upstream.is_empty() {
        let (all, unknown) = (
            links.describe_outputs(|upstream| &upstream.outputs),
            links.describe_outputs(|upstream| &upstream.unknown),
        );
        notes.push(match head {
            HeadPlan::Planned(_) if unknown.is_empty() => format!("This root was planned with the value that {all} will have after the merge."),
            HeadPlan::Planned(_) => format!(
                "This root was planned with the value that {all} will have after the merge. {} is not known yet or is sensitive, so this plan assumes that it changes.",
                if unknown == all { "That value".into() } else { format!("The value of {unknown}") }
            ),
            _ => format!("This root reads {all}, which this merge changes or removes."),
        });
    }
    if !links.are_readers_left_out_by_choice {
        return notes;
    }
    if !links.readers_left_out.is_empty() {
        let readers = code_list(&links.readers_left_out, 10);
        notes.push(format!(
            "This root's outputs change, and {readers} may read them. This job does not plan the roots that read them, so the report does not show what the new outputs do."
        ));
    }
    if !links.possible_remote_readers.is_empty() {
        let readers = code_list(&links.possible_remote_readers, 3);
        notes.push(format!(
            "This root's outputs change, and plangate did not check whether the remote modules of {readers} read them."
        ));
    }
    notes
}

/// Notes on how the plan was made: its workspace, files and engine, and anything that makes the plan less reliable.
fn planning_notes(root: &PlannedRoot<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    let found =
        root.head_source().map(|source| &source.root).filter(|root| root.workspace_choice != WorkspaceChoice::Chosen);
    let loaded_files = found.into_iter().flat_map(|root| {
        root.backend_files().chain(root.settings.var_files.iter().map(|file| path::join(root.dir(), file)))
    });
    let files = code_list(loaded_files, 5);
    match (&root.conditions.workspace, files.is_empty()) {
        (Some(workspace), true) => notes.push(format!("This root was planned in the workspace {}.", code(workspace))),
        (Some(workspace), false) => {
            notes.push(format!("This root was planned in the workspace {}, with {files}.", code(workspace)))
        }
        (None, false) => notes.push(format!("This root was planned with {files}.")),
        (None, true) => {}
    }
    let ScriptChoice { values, scripts, .. } = &root.conditions.scripts.choice;
    let ScriptValues { environment, variables, var_files } = &values.head;
    let set = environment.iter().filter(|(_, value)| value.is_some()).map(|(name, _)| name);
    let taken = code_list(set.chain(variables.keys()).chain(var_files), 8);
    if !scripts.is_empty() && !taken.is_empty() {
        notes.push(format!("This root was planned with {taken}, as given in {}.", code_list(scripts, 3)));
    }
    if let Some(former) = root.conditions.formerly.as_ref().filter(|_| root.conditions.shares_state_with.is_none()) {
        notes.push(format!(
            "This root is called {} on the base branch, and keeps its state. The rules and code owners for that name still apply.",
            code(former)
        ));
    }
    if let (Some(engine), HeadPlan::Failed { .. }) = (root.conditions.guessed_engine, &root.head) {
        notes.push(format!(
            "Nothing says whether this root uses Terraform or OpenTofu, so plangate chose {engine}. If that is wrong, pass `--engine`, or set `engine` in `.plangate.hcl`."
        ));
    }
    if root.conditions.state_is_in_checkout {
        notes.push("⚠️ This root's state is a local file in the checkout, which is lost with the runner, so `plangate apply` refuses this root in CI. Give it a `backend` block that stores the state elsewhere.".into());
    }
    if root.conditions.planned_at_other_path.head {
        notes.push("This root uses its own absolute path, as `abspath()` or `path.cwd` do, and plangate planned it in a temporary directory. If a change only swaps that path, ignore it: the real apply will not make it.".into());
    }
    if let MoveProof::Failed = root.proof {
        notes.push(
            "Some resources look renamed, but a plan with `moved` blocks for them failed, so none is suggested.".into(),
        );
    }
    notes
}

/// A note if the root was not planned because nothing in it loads what changed, or if it was planned without variable
/// files that it may need.
fn var_files_note(root: &PlannedRoot<'_>) -> Option<String> {
    match (&root.head, &root.conditions.unmatched_files) {
        _ if root.conditions.unit.exclusion.is_some() => None,
        (HeadPlan::NotPlanned, None) if root.conditions.unit.gap.is_none() && root.links.upstream.is_empty() => {
            let is_stack = root.head_source().is_some_and(|source| source.kind == RootKind::Stack);
            let (noun, parts) = if is_stack { ("stack", "units reads") } else { ("root", "environments loads") };
            Some(format!("This {noun} was not planned, because none of its {parts} a changed file."))
        }
        (HeadPlan::Planned(_), Some(UnmatchedFiles { is_harmless_with_them: true, files, .. })) => Some(format!(
            "This root was planned without {}. plangate also tried the change with those values, and it would destroy nothing either.",
            code_list(files, 5)
        )),
        (HeadPlan::Planned(_), Some(UnmatchedFiles { missing: MissingFileKind::VarFile, files, .. })) => Some(format!(
            "This root was planned without {}. If you apply it with such a file, add that file to its `var_files` in `.plangate.hcl`.",
            code_list(files, 5)
        )),
        _ => None,
    }
}

/// A note on the edited files that only the other engine loads, such as a `.tofu` file in a root that Terraform plans.
fn other_engine_note(root: &PlannedRoot<'_>) -> Option<String> {
    let (base, head) = (root.base_source()?, root.head_source()?);
    let edited = code_list(head.ignored_files().filter(|file| base.tree.entry(file) != head.tree.entry(file)), 5);
    if edited.is_empty() || root.conditions.guessed_engine.is_some() {
        return None;
    }
    Some(format!(
        "Only one of Terraform and OpenTofu loads {edited}, and this root was planned with the other, so no plan shows that change. If plangate used the wrong one, pass `--engine`."
    ))
}

/// A note on the files that the engine accepted but plangate could not parse.
fn unparsed_files_note(root: &PlannedRoot<'_>) -> Option<String> {
    let sources = root.head_source().into_iter().chain(root.base_source());
    let files: BTreeSet<String> =
        sources.flat_map(|source| source.unparsable_files()).map(|(file, line)| format!("{file}:{line}")).collect();
    if files.is_empty() || !matches!(root.head, HeadPlan::Planned(_)) {
        return None;
    }
    Some(format!(
        "plangate could not parse {}, so the report cannot link to the lines of the resources there. The plan itself is complete.",
        code_list(files, 5)
    ))
}

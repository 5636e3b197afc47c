//! What a reader has to know about how a root was planned, and what its report leaves out.

use std::collections::BTreeSet;

use super::addresses::Addresses;
use super::scrubber::Scrubber;
use crate::diff;
use crate::judge::moves::Proof;
use crate::judge::{BasePlan, Basis, HeadPlan, Missing, PlannedRoot, Unpaired};
use crate::plan::{Invocation, Plan};
use crate::source::{States, path};
use crate::text::{code, code_list, count};

const MOST_INVOCATIONS: usize = 10;
const LONGEST_ARGUMENT: usize = 200;

pub fn notes(root: &PlannedRoot<'_>, addresses: &Addresses<'_>, scrubber: &Scrubber<'_>) -> Vec<String> {
    let mut notes = root.head.plan().map(|plan| left_out(plan, addresses)).unwrap_or_default();
    notes.extend(links(root));
    notes.extend(conditions(root));
    if let (BasePlan::Failed { errors, .. }, HeadPlan::Planned(_)) = (&root.base, &root.head) {
        let why = errors.first().map(|error| format!(" ({})", code(&scrubber.diagnostic(error).summary)));
        notes.push(format!(
            "The base plan failed{}, so these changes are unattributed: some may have been pending already.",
            why.unwrap_or_default()
        ));
    }
    notes.extend(values(root));
    notes.extend(unparsed(root));
    notes.extend(for_the_other_engine(root));
    notes
}

fn left_out(plan: &Plan, addresses: &Addresses<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    let (shown, more) = plan.invocations.split_at(plan.invocations.len().min(MOST_INVOCATIONS));
    notes.extend(shown.iter().map(|invocation| invoked(invocation, addresses)));
    if !more.is_empty() {
        let actions = code_list(more.iter().map(|invocation| addresses.show(&invocation.address)), 5);
        notes.push(format!("The apply also invokes {actions}, whose arguments are not shown."));
    }
    if plan.unrelated_drift > 0 {
        let resources = count(plan.unrelated_drift, "resource");
        notes.push(format!("Not shown: drift in {resources} that this plan does not act on."));
    }
    notes
}

fn invoked(Invocation { address, trigger, arguments, .. }: &Invocation, addresses: &Addresses<'_>) -> String {
    let mut note = format!("The apply also invokes {}", code(&addresses.show(address)));
    if let Some(resource) = trigger {
        note += &format!(" for {}", code(&addresses.show(resource)));
    }
    let mut given = Vec::new();
    for (name, value) in arguments.entries().iter().filter(|(_, value)| !value.is_blank()) {
        given.push(format!("{name} = {}", diff::on_one_line(value, LONGEST_ARGUMENT)));
    }
    if !given.is_empty() {
        note += &format!(", with {}", code_list(given, 12));
    }
    note + ". A plan does not show what an action does."
}

fn links(PlannedRoot { links, head, .. }: &PlannedRoot<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    if links.basis == Basis::Planned && !links.upstream.is_empty() {
        let (all, unknown) = (links.outputs(|upstream| &upstream.outputs), links.outputs(|upstream| &upstream.unknown));
        notes.push(match head {
            HeadPlan::Planned(_) if unknown.is_empty() => format!("It was planned against the new value of {all}."),
            HeadPlan::Planned(_) => format!(
                "It was planned against the new value of {all}. What is unknown or sensitive in {} is assumed to differ from today's.",
                if unknown == all { "that" } else { &unknown }
            ),
            _ => format!("It reads {all}, which this merge changes."),
        });
    }
    if !links.readers_left_out.is_empty() {
        let readers = code_list(&links.readers_left_out, 10);
        notes.push(format!(
            "Its outputs change, and this job does not plan {readers} against them. What follows there is not shown."
        ));
    }
    if !links.unseen_readers.is_empty() {
        let readers = code_list(&links.unseen_readers, 3);
        notes.push(format!(
            "Its outputs change, and the remote modules of {readers} were not searched for a reader of them. If a root has one, give that root `depends_on`."
        ));
    }
    notes
}

fn conditions(root: &PlannedRoot<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    let found = root.head_source().map(|source| &source.root).filter(|root| root.states != States::Chosen);
    let files = code_list(
        found
            .into_iter()
            .flat_map(|root| root.backend_files().chain(root.var_files.iter().map(|file| path::join(&root.dir, file)))),
        5,
    );
    match (&root.conditions.workspace, files.is_empty()) {
        (Some(workspace), true) => notes.push(format!("It was planned in the workspace {}.", code(workspace))),
        (Some(workspace), false) => {
            notes.push(format!("It was planned in the workspace {}, with {files}.", code(workspace)))
        }
        (None, false) => notes.push(format!("It was planned with {files}.")),
        (None, true) => {}
    }
    if let (Some(engine), HeadPlan::Failed { .. }) = (root.conditions.guessed_engine, &root.head) {
        notes.push(format!(
            "It was given to {engine} by a guess. `--engine`, or `engine` in the config, names another."
        ));
    }
    if root.conditions.used_mocks {
        notes.push(
            "It was planned on mock outputs, since a dependency has none yet. The real values will differ.".into(),
        );
    }
    if root.conditions.displaced.head {
        notes.push("It uses its own absolute path and had to be planned at another one. A change in that path alone would not happen in the checkout.".into());
    }
    if let Proof::Failed = root.proof {
        notes.push(
            "Some resources look renamed, but a plan with `moved` blocks for them failed, so none is suggested.".into(),
        );
    }
    notes
}

/// Which variable files it had, where plangate chose them.
fn values(root: &PlannedRoot<'_>) -> Option<String> {
    match (&root.head, &root.conditions.unpaired) {
        (HeadPlan::NotPlanned, None) if root.conditions.unseen.is_none() && root.links.upstream.is_empty() => {
            let is_stack = root.head_source().is_some_and(|source| source.tree.is_stack(&source.root.dir));
            let parts = if is_stack { "units reads" } else { "states loads" };
            Some(format!("It was not planned, since none of its {parts} what changed."))
        }
        (HeadPlan::Planned(_), Some(Unpaired { missing: Missing::Values, files, .. })) => {
            Some(format!("It was planned without {}.", code_list(files, 5)))
        }
        _ => None,
    }
}

fn for_the_other_engine(root: &PlannedRoot<'_>) -> Option<String> {
    let (base, head) = (root.base_source()?, root.head_source()?);
    let edited = code_list(head.ignored().filter(|file| base.tree.entry(file) != head.tree.entry(file)), 5);
    if edited.is_empty() || root.conditions.guessed_engine.is_some() {
        return None;
    }
    Some(format!(
        "Its engine does not load {edited}, so no plan shows the change there. If the other engine applies this root, name that with `--engine`."
    ))
}

fn unparsed(root: &PlannedRoot<'_>) -> Option<String> {
    let sources = root.head_source().into_iter().chain(root.base_source());
    let files: BTreeSet<String> =
        sources.flat_map(|source| source.unreadable()).map(|(file, line)| format!("{file}:{line}")).collect();
    if files.is_empty() || !matches!(root.head, HeadPlan::Planned(_)) {
        return None;
    }
    Some(format!("plangate could not parse {}, so changes declared there have no location.", code_list(files, 5)))
}

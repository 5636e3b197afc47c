//! Reads what a review needs from a plan's JSON.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::address::{Address, split_key};
use super::defaults;
use super::marks::{self, SensitivityMarks, marks_anything};
use super::model::{Action, Change, Invocation, Output, Plan, RefreshedObject, ShownState, StateObject};
use super::parse::value;
use super::partial::why_partial;
use super::state_reads::StateRead;
use super::unshown::{self, SecretSink};
use super::value::{Digest, PathStep, Value};
use super::wire::{self, Document};
use super::{resource_blocks, stream};

/// Whether to list every object in state, which costs a parse of each.
#[derive(Clone, Copy, PartialEq)]
pub enum Inventory {
    List,
    Skip,
}

/// Reads every plan in a file, each with what `keep` makes of its JSON. A file without a plan is an error.
pub fn read_plans<T>(
    bytes: &[u8],
    sink: &dyn SecretSink,
    inventory: Inventory,
    keep: impl Fn(&str) -> Result<T>,
) -> Result<Vec<(Plan, T)>> {
    let mut plans = Vec::new();
    stream::each_plan(&stream::decode(bytes)?, &mut |document, json| {
        let changes = read_changes(document.resource_changes.as_deref().unwrap_or_default(), sink)?;
        plans.push((read_document(&document, changes, sink, inventory)?, keep(json)?));
        Ok(())
    })?;
    Ok(plans)
}

/// Reads the output of `show -json` with no plan file.
pub fn read_state(bytes: &[u8], sink: &dyn SecretSink) -> Result<ShownState> {
    let document: Document = serde_json::from_slice(bytes).ok().context(
        "`terraform show -json` did not print the state as JSON. Check that no wrapper script changes its output",
    )?;
    document.format_version.as_ref().context("the output of `terraform show -json` is not a state, because it has no `format_version`. Check that no wrapper script changes that output")?;
    Ok(ShownState {
        objects: read_document(&document, Plan::default(), sink, Inventory::List)?.inventory,
        has_outputs: document.values.is_some_and(|state| state.outputs.iter().next().is_some()),
    })
}

/// Adds everything but the resource changes to `plan`, which already has those.
fn read_document(document: &Document<'_>, mut plan: Plan, sink: &dyn SecretSink, inventory: Inventory) -> Result<Plan> {
    plan.engine_version.clone_from(&document.terraform_version);
    plan.timestamp.clone_from(&document.timestamp);
    plan.partial = why_partial(document, &plan);
    read_drift(document, &mut plan, sink)?;
    read_outputs(document, &mut plan, sink)?;
    let prior_state = document.prior_state.as_ref().and_then(|state| state.values.as_ref());
    if let Some(state) = prior_state.or(document.values.as_ref()) {
        read_prior_state(state, document.values.is_some(), &mut plan, sink)?;
        if inventory == Inventory::List {
            plan.inventory = list_objects(state, &plan.changes)?;
        }
    }
    for (name, variable) in &document.variables {
        plan.variables.insert(name.clone(), Digest::of(&value(variable.value)?));
    }
    unshown::configuration(sink, document)?;
    for check in document.checks.iter().flat_map(|check| &check.instances) {
        if matches!(check.status.as_str(), "fail" | "error") {
            let messages: Vec<_> = check.problems.iter().map(|problem| problem.message.as_str()).collect();
            plan.failed_checks.push((Address::new(&check.address.to_display), messages.join("\n")));
        }
    }
    if let Some(calls) = document.configuration.as_ref().map(|written| written.root_module.all_calls()) {
        let is_remote = |call: &wire::Call<'_>| call.source.as_ref().is_some_and(|source| !source.starts_with('.'));
        plan.remote_calls =
            calls.iter().filter(|(_, call)| is_remote(call)).map(|(address, _)| address.clone()).collect();
        plan.module_calls = Some(calls.into_iter().map(|(address, _)| address).collect());
    }
    if let Some(configuration) = &document.configuration {
        let created_or_destroyed = plan.changes.iter().filter(|change| change.action != Action::Update);
        let addresses = created_or_destroyed.map(|change| &change.address);
        let wanted = addresses.chain(plan.not_found.iter().map(|object| &object.address)).map(Address::block).collect();
        plan.blocks = resource_blocks::read(&configuration.root_module, &wanted)?;
    }
    plan.invocations = document.action_invocations.iter().map(read_invocation).collect::<Result<_>>()?;
    Ok(plan)
}

fn read_invocation(entry: &wire::Invocation<'_>) -> Result<Invocation> {
    let trigger = entry.lifecycle_action_trigger.as_ref();
    Ok(Invocation {
        address: Address::new(&entry.address),
        kind: entry.kind.clone(),
        trigger: trigger.and_then(|trigger| trigger.triggering_resource_address.as_deref()).map(Address::new),
        arguments: marks::with_unknowns(entry.config_values, entry.config_unknown)?,
        marks: marks::mask(entry.config_sensitive)?,
    })
}

fn read_changes(entries: &[wire::ResourceChange<'_>], sink: &dyn SecretSink) -> Result<Plan> {
    let destroyed = entries.iter().filter(|entry| Action::of(&entry.change.actions).destroys());
    let shrinking_counts = counts_of(destroyed.map(|entry| entry.address.as_ref()));
    let parts = entries.par_chunks(512).map(|chunk| read_chunk(chunk, &shrinking_counts, sink));
    let mut plan = Plan::default();
    for part in parts.collect::<Result<Vec<_>>>()? {
        plan.append_changes(part);
    }
    Ok(plan)
}

/// The resource addresses, without the index, of the `addresses` that are instances of a `count`.
fn counts_of<'a>(addresses: impl Iterator<Item = &'a str>) -> HashSet<&'a str> {
    let counted = addresses.map(split_key).filter(|(_, key)| !key.is_empty() && !key.starts_with("[\""));
    counted.map(|(resource, _)| resource).collect()
}

fn read_chunk(
    entries: &[wire::ResourceChange<'_>],
    shrinking_counts: &HashSet<&str>,
    sink: &dyn SecretSink,
) -> Result<Plan> {
    let mut part = Plan::default();
    for entry in entries {
        let (change, action) = (&entry.change, Action::of(&entry.change.actions));
        let is_quiet = action == Action::NoOp && moved_from(entry).is_none() && change.importing.is_none();
        // The engine neither shows nor counts a data source that leaves state.
        let is_dropped_data = entry.mode == "data" && action == Action::Delete;
        // OpenTofu lists that it opens an ephemeral resource, which is never in state.
        let is_opened = entry.mode == "ephemeral" && change.actions == ["open"];
        if is_quiet {
            part.unchanged.push(Address::new(&entry.address));
        }
        if is_quiet && shrinking_counts.contains(split_key(&entry.address).0) {
            part.siblings.push(read_change(entry)?);
        } else if is_quiet || is_dropped_data || is_opened {
            unshown::object(sink, &entry.kind, change.before, change.before_sensitive)?;
            if marks_anything(change.after_sensitive) {
                unshown::object(sink, &entry.kind, change.after, change.after_sensitive)?;
            }
        } else {
            part.changes.push(read_change(entry)?);
        }
    }
    Ok(part)
}

fn moved_from<'a>(entry: &'a wire::ResourceChange<'_>) -> Option<&'a str> {
    entry.previous_address.as_deref().filter(|previous| *previous != entry.address)
}

fn read_change(entry: &wire::ResourceChange<'_>) -> Result<Change> {
    let (before, after) = marks::values(&entry.change)?;
    let import_id = |import: &wire::Import| import.id.as_deref().map_or(Value::Null, |id| Value::Text(id.into()));
    Ok(Change {
        address: Address::new(&entry.address),
        previous_address: moved_from(entry).map(Address::new),
        slot: Digest::of(&(moved_from(entry).unwrap_or(&entry.address), &entry.deposed)),
        kind: entry.kind.as_ref().into(),
        provider: entry.provider_name.rsplit('/').next().unwrap_or_default().into(),
        deposed: entry.deposed.clone(),
        action: Action::of(&entry.change.actions),
        verbs: entry.change.actions.clone(),
        reason: entry.action_reason.clone(),
        before,
        after,
        marks: SensitivityMarks::of(&entry.change)?,
        replace_paths: value(entry.change.replace_paths)?.items().iter().map(path).collect(),
        import: entry.change.importing.as_ref().map(import_id),
    })
}

/// Converts an attribute path from the engine's JSON, such as an entry of `replace_paths`.
fn path(steps: &Value) -> Vec<PathStep> {
    let step = |step: &Value| match step {
        Value::Text(key) => PathStep::Key(key.clone()),
        Value::Number(index) => index.parse().map_or(PathStep::Element, PathStep::Index),
        _ => PathStep::Element,
    };
    steps.items().iter().map(step).collect()
}

/// Keeps the drift of a resource that the plan changes, and of attributes that a change reads.
fn read_drift(document: &Document<'_>, plan: &mut Plan, sink: &dyn SecretSink) -> Result<()> {
    let changed: HashSet<&Address> = plan.changes.iter().map(|change| &change.address).collect();
    for entry in &document.resource_drift {
        let mut drift = read_change(entry)?;
        if drift.action == Action::Delete {
            let texts = drift.before.entries().iter().filter_map(|(_, value)| value.as_str());
            plan.texts_of_vanished.extend(texts.filter(|text| !text.is_empty()).map(Into::into));
        }
        if entry.mode != "data" && is_not_found(&drift) {
            let address_in_state = drift.previous_address.as_ref().unwrap_or(&drift.address);
            let object = StateObject::new(address_in_state.identity(), &drift.kind, &drift.before);
            plan.not_found.push(StateObject { address: drift.address.clone(), ..object });
        }
        defaults::forget_false_drift(&mut drift);
        plan.refreshed.extend((drift.action == Action::Update).then(|| RefreshedObject::of(&drift)));
        let differs = drift.before.loose_hash() != drift.after.loose_hash();
        if differs && (changed.contains(&drift.address) || is_read_by_a_change(&drift, document)?) {
            plan.drift.push(drift);
            continue;
        }
        plan.unrelated_drift += usize::from(differs);
        unshown::object(sink, &entry.kind, entry.change.before, entry.change.before_sensitive)?;
        unshown::object(sink, &entry.kind, entry.change.after, entry.change.after_sensitive)?;
    }
    Ok(())
}

/// Whether the refresh found no object, or found an object of the same name in another AWS account or region.
fn is_not_found(drift: &Change) -> bool {
    let [was, is] = [&drift.before, &drift.after].map(|object| {
        let mut parts = object.get("arn").as_str()?.split(':').skip(3);
        parts.next().zip(parts.next()).filter(|(_, account)| !account.is_empty())
    });
    drift.action == Action::Delete || was.zip(is).is_some_and(|(was, is)| was != is)
}

fn is_read_by_a_change(drift: &Change, document: &Document<'_>) -> Result<bool> {
    let address = drift.address.identity();
    let names = [address, split_key(address).0];
    for relevant in document.relevant_attributes.iter().filter(|relevant| names.contains(&relevant.resource.as_ref())) {
        let path = path(&value(relevant.attribute)?);
        if drift.before.at(&path) != drift.after.at(&path) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn read_outputs(document: &Document<'_>, plan: &mut Plan, sink: &dyn SecretSink) -> Result<()> {
    for (name, change) in document.output_changes.iter().flatten() {
        let (before, after) = marks::values(change)?;
        match Action::of(&change.actions) {
            Action::NoOp => {
                unshown::named(sink, "output", name, before, marks::mask(change.before_sensitive)?);
                unshown::named(sink, "output", name, after, marks::mask(change.after_sensitive)?);
            }
            action => {
                let (marks, kind) = (SensitivityMarks::of(change)?, Value::Null);
                plan.outputs.push(Output { name: name.clone(), action, before, after, marks, kind })
            }
        }
    }
    Ok(())
}

/// Reads secrets, output types, dependencies and state reads from a state. `is_alone` says that the state is not part
/// of a plan.
fn read_prior_state(
    state: &wire::StateValues<'_>,
    is_alone: bool,
    plan: &mut Plan,
    sink: &dyn SecretSink,
) -> Result<()> {
    for (name, output) in state.outputs.iter().filter(|(_, output)| output.sensitive) {
        unshown::named(sink, "output", name, value(output.value)?, Value::Bool(true));
    }
    for output in &mut plan.outputs {
        output.kind = value(state.outputs.get(&output.name).and_then(|known| known.kind))?;
    }
    let resources = state.root_module.all_resources();
    // In a plan, a managed resource's unmarked values were read with its change.
    resources
        .par_iter()
        .filter(|resource| is_alone || !resource.is_managed() || marks_anything(resource.sensitive_values))
        .try_for_each(|resource| unshown::object(sink, &resource.kind, resource.values, resource.sensitive_values))?;
    for resource in resources {
        if plan.aws_account_id.is_none()
            && (resource.kind == "aws_caller_identity" || resource.is_managed() && resource.kind.starts_with("aws_"))
        {
            plan.aws_account_id = resource.values.and_then(|values| own_account(values.get()));
        }
        plan.state_reads.extend(StateRead::of(resource));
        if resource.is_managed() && !resource.depends_on.is_empty() {
            plan.dependencies.insert(Address::new(&resource.address), resource.depends_on.clone());
        }
    }
    Ok(())
}

/// The AWS account id in the first `arn` attribute of an object's JSON.
fn own_account(object: &str) -> Option<String> {
    let arn = &object[memchr::memmem::find(object.as_bytes(), b"\"arn\":")? + 6..];
    let id = arn.split('"').nth(1)?.split(':').nth(4)?;
    (id.len() == 12).then(|| id.to_owned())
}

fn list_objects(state: &wire::StateValues<'_>, changes: &[Change]) -> Result<Vec<StateObject>> {
    let changes: HashMap<&str, _> = changes.iter().map(|change| (change.address.identity(), change)).collect();
    let mut objects = Vec::new();
    for resource in state.root_module.all_resources().into_iter().filter(|resource| resource.is_managed()) {
        let change = changes.get(resource.address.as_ref());
        let moved_from = change.and_then(|change| change.previous_address.as_ref());
        let address = moved_from.map_or(resource.address.as_ref(), Address::identity);
        let importing = change.is_some_and(|change| change.import.is_some());
        objects.push(StateObject { importing, ..StateObject::new(address, &resource.kind, &value(resource.values)?) });
    }
    Ok(objects)
}

//! Reads what a report needs from a plan's JSON, and learns the secrets in the rest.

use std::collections::HashSet;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::address::split_key;
use super::conceal::{Concealer, marks_anything, value};
use super::model::{Action, Change, Output, Plan, StateObject};
use super::partial::why_partial;
use super::secrets::{Masking, Secrets, is_secret_name};
use super::stream;
use super::unmasked::Unmasked;
use super::value::{Digest, Step, Value};
use super::wire::{self, Document};

/// Whether to list every object in state, which costs a parse of each.
#[derive(Clone, Copy, PartialEq)]
pub enum Inventory {
    List,
    Skip,
}

/// Every plan in a file; never none.
pub fn read_plans(bytes: &[u8], masking: &Masking, inventory: Inventory) -> Result<Vec<Unmasked>> {
    let mut plans = Vec::new();
    stream::each_plan(&stream::decode(bytes)?, &mut |document| {
        plans.push(read_document(&document, masking, inventory)?);
        Ok(())
    })?;
    Ok(plans)
}

/// The output of `show -json` with no plan file, as a plan that has only an inventory.
pub fn read_state(bytes: &[u8], masking: &Masking) -> Result<Unmasked> {
    let document: Document =
        serde_json::from_slice(bytes).ok().context("the engine did not print its state as JSON")?;
    document.format_version.as_ref().context("the engine's state has no `format_version`")?;
    read_document(&document, masking, Inventory::List)
}

fn read_document(document: &Document<'_>, masking: &Masking, inventory: Inventory) -> Result<Unmasked> {
    let mut concealer = Concealer { masking, secrets: Secrets::default() };
    let mut plan =
        Plan { engine_version: document.terraform_version.clone(), partial: why_partial(document), ..Plan::default() };
    let entries = document.resource_changes.as_deref().unwrap_or_default();
    read_changes(entries, &mut plan, &mut concealer)?;
    read_drift(document, &mut plan, &mut concealer)?;
    for (name, change) in document.output_changes.iter().flatten() {
        let (before, after) = concealer.sides("output", change)?;
        let (before, after) = (concealer.named("output", name, before), concealer.named("output", name, after));
        match Action::of(&change.actions) {
            Action::NoOp => {}
            action => plan.outputs.push(Output { name: name.clone(), action, before, after }),
        }
    }
    if let Some(state) =
        document.prior_state.as_ref().and_then(|state| state.values.as_ref()).or(document.values.as_ref())
    {
        read_prior_state(state, document.values.is_some(), &mut plan, &mut concealer)?;
        if inventory == Inventory::List {
            plan.inventory = list_objects(state, entries)?;
        }
    }
    read_variables(document, &mut plan, &mut concealer)?;
    for check in document.checks.iter().flat_map(|check| &check.instances) {
        if matches!(check.status.as_str(), "fail" | "error") {
            let messages: Vec<_> = check.problems.iter().map(|problem| problem.message.as_str()).collect();
            plan.failed_checks.push((check.address.to_display.clone(), messages.join("\n")));
        }
    }
    plan.module_calls =
        document.configuration.as_ref().map(|written| written.root_module.call_addresses().into_iter().collect());
    plan.invocations = document.action_invocations.iter().map(|action| action.address.clone()).collect();
    Ok(Unmasked::new(plan, concealer.secrets))
}

fn read_changes(entries: &[wire::ResourceChange<'_>], plan: &mut Plan, concealer: &mut Concealer<'_>) -> Result<()> {
    let action = |entry: &wire::ResourceChange<'_>| Action::of(&entry.change.actions);
    let shrinking: HashSet<&str> = (entries.iter().filter(|entry| action(entry).destroys()))
        .map(|entry| split_key(&entry.address))
        .filter_map(|(resource, key)| (!key.is_empty() && !key.starts_with("[\"")).then_some(resource))
        .collect();
    let masking = concealer.masking;
    let read_chunk = |chunk: &[wire::ResourceChange<'_>]| {
        let (mut part, mut concealer) = (Plan::default(), Concealer { masking, secrets: Secrets::default() });
        for entry in chunk {
            let moved = entry.previous_address.as_ref().is_some_and(|previous| *previous != entry.address);
            let quiet = action(entry) == Action::NoOp && !moved && entry.change.importing.is_none();
            // The engine neither shows nor counts a data source that leaves state.
            let dropped_data = entry.mode == "data" && action(entry) == Action::Delete;
            if quiet {
                part.unchanged.push(entry.address.to_string());
            }
            if quiet && shrinking.contains(split_key(&entry.address).0) {
                part.siblings.push(read_change(entry, &mut concealer)?);
            } else if quiet || dropped_data {
                concealer.learn(&entry.kind, entry.change.before, entry.change.before_sensitive)?;
                if marks_anything(entry.change.after_sensitive) {
                    concealer.learn(&entry.kind, entry.change.after, entry.change.after_sensitive)?;
                }
            } else {
                part.changes.push(read_change(entry, &mut concealer)?);
            }
        }
        Ok((part, concealer.secrets))
    };
    for (part, secrets) in entries.par_chunks(512).map(read_chunk).collect::<Result<Vec<_>>>()? {
        plan.changes.extend(part.changes);
        plan.unchanged.extend(part.unchanged);
        plan.siblings.extend(part.siblings);
        concealer.secrets.extend(secrets);
    }
    Ok(())
}

fn read_change(entry: &wire::ResourceChange<'_>, concealer: &mut Concealer<'_>) -> Result<Change> {
    let (before, after) = concealer.sides(&entry.kind, &entry.change)?;
    let previous_address = entry.previous_address.clone().filter(|previous| *previous != entry.address);
    let import = entry.change.importing.as_ref().map(|import| {
        let mut id = import.id.as_deref().map_or(Value::Null, |id| Value::Text(id.into()));
        // An import id has no mark, and for a resource that holds a secret it can be that secret.
        if (before.has_secret() || after.has_secret()) && id != *before.get("id") {
            id.hide();
        }
        id
    });
    Ok(Change {
        address: entry.address.to_string(),
        slot: slot(previous_address.as_deref().unwrap_or(&entry.address), entry.deposed.as_deref()),
        previous_address,
        kind: entry.kind.as_ref().into(),
        provider: entry.provider_name.rsplit('/').next().unwrap_or_default().into(),
        deposed: entry.deposed.clone(),
        action: Action::of(&entry.change.actions),
        verbs: entry.change.actions.clone(),
        reason: entry.action_reason.clone(),
        before,
        after,
        replace_paths: value(entry.change.replace_paths)?.items().iter().map(path).collect(),
        import,
    })
}

fn slot(address: &str, deposed: Option<&str>) -> Digest {
    Digest::of(&(address, deposed))
}

fn path(steps: &Value) -> Vec<Step> {
    let step = |step: &Value| match step {
        Value::Text(key) => Step::Key(key.clone()),
        Value::Number(index) => index.parse().map_or(Step::Element, Step::Index),
        _ => Step::Element,
    };
    steps.items().iter().map(step).collect()
}

/// Keeps the drift of a resource that the plan changes, and of attributes that a change reads.
fn read_drift(document: &Document<'_>, plan: &mut Plan, concealer: &mut Concealer<'_>) -> Result<()> {
    let changed: HashSet<&str> = plan.changes.iter().map(|change| change.address.as_str()).collect();
    for entry in &document.resource_drift {
        let drift = read_change(entry, concealer)?;
        if drift.before.loose_hash() == drift.after.loose_hash() {
            continue;
        }
        let mut bears = changed.contains(entry.address.as_ref());
        let resource = split_key(&entry.address).0;
        for relevant in &document.relevant_attributes {
            if !bears && (relevant.resource == entry.address || relevant.resource == resource) {
                let path = path(&value(relevant.attribute)?);
                bears = drift.before.at(&path) != drift.after.at(&path);
            }
        }
        if bears { plan.drift.push(drift) } else { plan.unrelated_drift += 1 }
    }
    Ok(())
}

fn read_prior_state(
    state: &wire::StateValues<'_>,
    alone: bool,
    plan: &mut Plan,
    concealer: &mut Concealer<'_>,
) -> Result<()> {
    for output in state.outputs.values().filter(|output| output.sensitive) {
        concealer.secrets.learn_value(&value(output.value)?);
    }
    for resource in state.root_module.all_resources() {
        // In a plan, a managed resource's unmarked values were read with its change.
        if alone || resource.mode == "data" || marks_anything(resource.sensitive_values) {
            concealer.learn(&resource.kind, resource.values, resource.sensitive_values)?;
        }
        if resource.mode != "data" && !resource.depends_on.is_empty() {
            plan.dependencies.insert(resource.address.to_string(), resource.depends_on.clone());
        }
    }
    Ok(())
}

fn list_objects(state: &wire::StateValues<'_>, entries: &[wire::ResourceChange<'_>]) -> Result<Vec<StateObject>> {
    let entries: std::collections::HashMap<&str, _> =
        entries.iter().map(|entry| (entry.address.as_ref(), entry)).collect();
    let managed = state.root_module.all_resources().into_iter().filter(|resource| resource.mode != "data");
    let object = |resource: &wire::StateResource<'_>| {
        let entry = entries.get(resource.address.as_ref());
        let address = entry.and_then(|entry| entry.previous_address.as_deref()).unwrap_or(&resource.address);
        let values = value(resource.values)?;
        let id = values.get("id").as_str().filter(|id| !matches!(*id, "" | "none"));
        Ok(StateObject {
            address: address.to_owned(),
            kind: resource.kind.as_ref().into(),
            identity: Digest::of(&(&resource.kind, id.unwrap_or(address))),
            importing: entry.is_some_and(|entry| entry.change.importing.is_some()),
        })
    };
    managed.map(object).collect()
}

fn read_variables(document: &Document<'_>, plan: &mut Plan, concealer: &mut Concealer<'_>) -> Result<()> {
    let absent = wire::Configuration::default();
    let configuration = document.configuration.as_ref().unwrap_or(&absent);
    let root = &configuration.root_module;
    for (name, variable) in &document.variables {
        let given = value(variable.value)?;
        plan.variables.insert(name.clone(), Digest::of(&given));
        if root.variables.get(name).is_some_and(|declared| declared.sensitive) {
            concealer.secrets.learn_value(&given);
        }
        concealer.named("var", name, given);
    }
    for provider in configuration.provider_config.values() {
        for (name, expression) in value(provider.expressions)?.entries() {
            concealer.named("provider", name, expression.get("constant_value").clone());
        }
    }
    learn_declared(root, &mut concealer.secrets)
}

/// The defaults of sensitive variables, and the constants passed to them.
fn learn_declared(module: &wire::Module<'_>, secrets: &mut Secrets) -> Result<()> {
    for declared in module.variables.values().filter(|declared| declared.sensitive) {
        secrets.learn_value(&value(declared.default)?);
    }
    for call in module.module_calls.values() {
        for (name, expression) in &call.expressions {
            if call.module.variables.get(name).is_some_and(|declared| declared.sensitive) {
                secrets.learn_value(value(Some(expression))?.get("constant_value"));
            } else if is_secret_name(name) {
                secrets.learn_likely(value(Some(expression))?.get("constant_value"));
            }
        }
        learn_declared(&call.module, secrets)?;
    }
    Ok(())
}

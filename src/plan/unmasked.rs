//! The second pass over a plan: hides the copies of every secret that the run knows of.

use std::borrow::Cow;
use std::collections::HashMap;

use rayon::prelude::*;

use super::address::parts;
use super::model::{Change, Plan};
use super::secrets::{Scrubber, Secrets, is_schema_name};
use super::value::{HIDDEN, Step, Value};
use crate::text::visible;

/// A plan that may still hold copies of secrets. Nothing printable can be had from it.
pub struct Unmasked {
    plan: Plan,
    secrets: Secrets,
}

impl Unmasked {
    pub(super) fn new(plan: Plan, secrets: Secrets) -> Self {
        Self { plan, secrets }
    }

    pub fn with_objects_of(mut self, other: Self) -> Self {
        self.plan.inventory.extend(other.plan.inventory);
        self.secrets.extend(other.secrets);
        self
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub fn is_partial(&self) -> bool {
        self.plan.partial.is_some()
    }

    pub fn has_changes(&self) -> bool {
        !self.plan.changes.is_empty() || !self.plan.outputs.is_empty()
    }

    /// `scrubber` must have been built with this plan's [`secrets`](Self::secrets).
    pub fn mask(self, scrubber: &Scrubber<'_>) -> Plan {
        let mut plan = self.plan;
        let mut addresses = Addresses { scrubber, numbers: HashMap::new() };
        for changes in [&mut plan.changes, &mut plan.siblings, &mut plan.drift] {
            changes.par_iter_mut().with_min_len(256).for_each(|change| mask_values(change, scrubber));
            for change in changes {
                addresses.mask(&mut change.address);
                change.previous_address.iter_mut().for_each(|address| addresses.mask(address));
            }
        }
        for output in &mut plan.outputs {
            scrubber.attribute("output", &output.name, &mut output.before);
            scrubber.attribute("output", &output.name, &mut output.after);
        }
        for (address, message) in &mut plan.failed_checks {
            addresses.mask(address);
            *message = scrubber.message(message);
        }
        plan.unchanged.iter_mut().chain(&mut plan.invocations).for_each(|address| addresses.mask(address));
        plan.inventory.iter_mut().for_each(|object| addresses.mask(&mut object.address));
        let dependencies = std::mem::take(&mut plan.dependencies).into_iter().map(|(mut address, on)| {
            addresses.mask(&mut address);
            (address, on)
        });
        plan.dependencies = dependencies.collect();
        plan
    }
}

fn mask_values(change: &mut Change, scrubber: &Scrubber<'_>) {
    for path in &mut change.replace_paths {
        // The keys inside a hidden value are part of the secret.
        let hidden = |depth: &usize| {
            [&change.before, &change.after].iter().any(|side| matches!(side.at(&path[..*depth]), Value::Hidden(_)))
        };
        let depth = (0..path.len()).find(hidden).unwrap_or(path.len());
        path.truncate(depth);
        for (depth, step) in path.iter_mut().enumerate() {
            if let Step::Key(key) = step
                && (depth > 0 || !is_schema_name(key))
            {
                *key = scrubber.text(key).as_ref().into();
            }
        }
    }
    scrubber.resource(&change.kind, &mut change.before);
    scrubber.resource(&change.kind, &mut change.after);
    change.import.iter_mut().for_each(|id| scrubber.attribute(&change.kind, "id", id));
}

/// Only an instance key can hold a secret: the names around it are literals in the source.
struct Addresses<'a> {
    scrubber: &'a Scrubber<'a>,
    /// Hidden keys are numbered, so that two instances keep two addresses.
    numbers: HashMap<String, usize>,
}

impl Addresses<'_> {
    fn mask(&mut self, address: &mut String) {
        if address.contains("[\"") && matches!(self.scrubber.text(address), Cow::Owned(_)) {
            let masked = parts(address).into_iter().map(|part| match self.scrubber.text(part.key) {
                Cow::Borrowed(key) => format!("{}{key}", part.name),
                Cow::Owned(_) => {
                    let next = self.numbers.len() + 1;
                    format!("{}[{HIDDEN} {}]", part.name, self.numbers.entry(part.key.to_owned()).or_insert(next))
                }
            });
            *address = masked.collect::<Vec<_>>().join(".");
        }
        if let Cow::Owned(escaped) = visible(address) {
            *address = escaped;
        }
    }
}

//! Which replacement sets off which, and what depends on an object that goes.

use std::collections::{HashMap, HashSet};

use super::wording::Sample;
use crate::plan::{Action, Address, Change, Plan, Step, Value};

/// State that was edited by hand can hold a circle, which has no first.
const LONGEST_CHAIN: usize = 100;

#[derive(Default)]
pub struct Cascades<'a> {
    /// For a replacement that another sets off, the first of the chain.
    pub causes: HashMap<&'a Address, &'a Address>,
    pub followers: HashMap<&'a Address, Sample>,
    /// By block: the objects that depend on it and outlive the apply.
    pub dependents: HashMap<&'a str, Sample>,
}

impl<'a> Cascades<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        let mut cascades = Self { causes: first_causes(plan), ..Self::default() };
        let mut deleted = HashSet::new();
        for change in &plan.changes {
            if let Some(first) = cascades.causes.get(&change.address) {
                cascades.followers.entry(first).or_default().add(&change.address);
            }
            if change.action == Action::Delete {
                deleted.insert(&change.address);
            }
        }
        for (address, blocks) in &plan.dependencies {
            if deleted.contains(address) || cascades.causes.contains_key(address) {
                continue;
            }
            for block in blocks {
                cascades.dependents.entry(block).or_default().add(address);
            }
        }
        cascades
    }
}

fn first_causes(plan: &Plan) -> HashMap<&Address, &Address> {
    let replaced = Replaced::of(plan);
    let mut parents: HashMap<&Address, &Address> = HashMap::new();
    for change in plan.changes.iter().filter(|change| change.action == Action::Replace) {
        if let Some(parent) = plan.dependencies.get(&change.address).and_then(|blocks| replaced.parent(change, blocks))
        {
            parents.insert(&change.address, &parent.address);
        }
    }
    let first = |start| {
        let chain = std::iter::successors(Some(start), |address| parents.get(address).copied());
        chain.take(LONGEST_CHAIN).find(|address| !parents.contains_key(address))
    };
    parents.keys().filter_map(|address| Some((*address, first(*address)?))).collect()
}

#[derive(Default)]
struct Replaced<'a> {
    by_block: HashMap<String, Vec<&'a Change>>,
    by_id: HashMap<&'a str, &'a Change>,
}

impl<'a> Replaced<'a> {
    fn of(plan: &'a Plan) -> Self {
        let mut replaced = Self::default();
        for change in plan.changes.iter().filter(|change| change.action == Action::Replace) {
            replaced.by_block.entry(change.address.block()).or_default().push(change);
            let ids = ["id", "arn"].into_iter().filter_map(|name| change.before.get(name).as_str());
            replaced.by_id.extend(ids.map(|id| (id, change)));
        }
        replaced
    }

    /// The replacement, in one of the `blocks` that it depends on, that sets off `change`.
    fn parent(&self, change: &Change, blocks: &[String]) -> Option<&'a Change> {
        let paths = &change.replace_paths;
        let is_unknown = |path: &&Vec<Step>| change.after.at(path).has_unknown();
        let held = paths.iter().filter(is_unknown).map(|path| change.before.at(path));
        let ids = held.flat_map(|value| std::iter::once(value).chain(value.items())).filter_map(Value::as_str);
        if let Some(parent) =
            ids.filter_map(|id| self.by_id.get(id)).find(|other| blocks.contains(&other.address.block()))
        {
            return Some(parent);
        }
        let is_recomputed = !paths.is_empty() && paths.iter().all(|path| is_unknown(&path));
        if !is_recomputed && change.reason.as_deref() != Some("replace_by_triggers") {
            return None;
        }
        // Without an id to go by, only a block with one replaced instance is a sure cause.
        let mut instances = blocks.iter().filter_map(|block| self.by_block.get(block));
        instances.find(|instances| instances.len() == 1).map(|instances| instances[0])
    }
}

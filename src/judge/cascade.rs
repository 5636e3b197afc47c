//! Works out which replacements are set off by another replacement, and which objects depend on an object that is
//! destroyed.

use std::collections::{HashMap, HashSet};

use super::wording::AddressSample;
use crate::plan::{Action, Address, Change, PathStep, Plan, Value};

/// The most links to follow from a replacement to its first cause. A state that was edited by hand can hold a cycle,
/// which has no first cause.
const MAX_CHAIN_LENGTH: usize = 100;

/// The knock-on effects of the destroys in one plan.
#[derive(Default)]
pub struct Cascades<'a> {
    /// For each replacement that another one sets off, the replacement at the start of the chain.
    pub first_causes: HashMap<&'a Address, &'a Address>,
    /// The reverse of `first_causes`: the replacements that each first cause sets off.
    pub followers: HashMap<&'a Address, AddressSample>,
    /// For each resource block, the objects that depend on it, except those that are deleted or are in `first_causes`.
    pub dependents: HashMap<&'a str, AddressSample>,
}

impl<'a> Cascades<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        let mut cascades = Self { first_causes: first_causes(plan), ..Self::default() };
        let mut deleted = HashSet::new();
        for change in &plan.changes {
            if let Some(first) = cascades.first_causes.get(&change.address) {
                cascades.followers.entry(first).or_default().add(&change.address);
            }
            if change.action == Action::Delete {
                deleted.insert(&change.address);
            }
        }
        for (address, blocks) in &plan.dependencies {
            if deleted.contains(address) || cascades.first_causes.contains_key(address) {
                continue;
            }
            for block in blocks {
                cascades.dependents.entry(block).or_default().add(address);
            }
        }
        cascades
    }
}

/// Maps each replacement that another one sets off to the replacement at the start of its chain.
fn first_causes(plan: &Plan) -> HashMap<&Address, &Address> {
    let replaced = ReplacementIndex::of(plan);
    let mut parents: HashMap<&Address, &Address> = HashMap::new();
    for change in plan.changes.iter().filter(|change| change.action == Action::Replace) {
        if let Some(parent) = plan.dependencies.get(&change.address).and_then(|blocks| replaced.parent(change, blocks))
        {
            parents.insert(&change.address, &parent.address);
        }
    }
    let first = |start| {
        let chain = std::iter::successors(Some(start), |address| parents.get(address).copied());
        chain.take(MAX_CHAIN_LENGTH).find(|address| !parents.contains_key(address))
    };
    parents.keys().filter_map(|address| Some((*address, first(*address)?))).collect()
}

/// The replacements of a plan, indexed for finding the one that sets off another.
#[derive(Default)]
struct ReplacementIndex<'a> {
    by_block: HashMap<String, Vec<&'a Change>>,
    /// The replacements by the old `id` and the old `arn` of their objects.
    by_id: HashMap<&'a str, &'a Change>,
}

impl<'a> ReplacementIndex<'a> {
    fn of(plan: &'a Plan) -> Self {
        let mut replaced = Self::default();
        for change in plan.changes.iter().filter(|change| change.action == Action::Replace) {
            replaced.by_block.entry(change.address.block()).or_default().push(change);
            let ids = ["id", "arn"].into_iter().filter_map(|name| change.before.get(name).as_str());
            replaced.by_id.extend(ids.map(|id| (id, change)));
        }
        replaced
    }

    /// The replacement that directly sets off `change`. `blocks` lists the resource blocks that `change` depends on.
    fn parent(&self, change: &Change, blocks: &[String]) -> Option<&'a Change> {
        let paths = &change.replace_paths;
        let is_unknown = |path: &&Vec<PathStep>| change.after.at(path).has_unknown();
        // A forcing attribute that becomes unknown often held the id of the object that is replaced first.
        let old_values = paths.iter().filter(is_unknown).map(|path| change.before.at(path));
        let ids = old_values.flat_map(|value| std::iter::once(value).chain(value.items())).filter_map(Value::as_str);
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

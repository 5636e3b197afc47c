//! One finding for each delete and replacement, with what it sets off and what depends on it.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::moves::{Moves, Shift};
use super::subject::{Observation, Seen, Subject};
use super::{cause, harm};
use crate::config::{Policy, Rule};
use crate::plan::{Action, Change, Plan, Value, address};
use crate::report::Origin;
use crate::text::{code, code_list};

pub struct Destroys<'a> {
    subject: &'a Subject<'a>,
    policy: &'a Policy,
    /// For a replacement that another sets off, the first of the chain.
    causes: HashMap<&'a str, &'a str>,
    followers: HashMap<&'a str, Vec<&'a str>>,
    /// By block: the objects that depend on it and outlive the apply.
    dependents: HashMap<&'a str, Vec<&'a str>>,
    renamed: HashMap<&'a str, &'a str>,
    shifted: HashMap<&'a str, &'a str>,
}

impl<'a> Destroys<'a> {
    pub fn new(
        subject: &'a Subject<'a>,
        plan: &'a Plan,
        moves: &'a Moves,
        shifts: &'a [Shift],
        policy: &'a Policy,
    ) -> Self {
        let causes = cascades(plan);
        let mut followers: HashMap<_, Vec<_>> = HashMap::new();
        for change in &plan.changes {
            causes
                .get(change.address.as_str())
                .into_iter()
                .for_each(|first| followers.entry(*first).or_default().push(change.address.as_str()));
        }
        let going: HashSet<&str> = plan
            .changes
            .iter()
            .filter(|change| change.action == Action::Delete)
            .map(|change| change.address.as_str())
            .collect();
        let mut dependents: HashMap<_, Vec<_>> = HashMap::new();
        for (address, blocks) in plan
            .dependencies
            .iter()
            .filter(|(address, _)| !going.contains(address.as_str()) && !causes.contains_key(address.as_str()))
        {
            blocks.iter().for_each(|block| dependents.entry(block.as_str()).or_default().push(address.as_str()));
        }
        let renamed = moves.pairs.iter().map(|pair| (pair.from.as_str(), pair.to.as_str())).collect();
        let shifted =
            shifts.iter().flat_map(|shift| &shift.now_at).map(|(from, to)| (from.as_str(), to.as_str())).collect();
        Self { subject, policy, causes, followers, dependents, renamed, shifted }
    }

    pub fn observe(&self, seen: Seen<'_>) -> Observation {
        let change = seen.change;
        let address = change.address.as_str();
        let mut message = cause::sentence(self.subject, seen);
        if let Some(to) = self.renamed.get(address) {
            message += &format!(" It looks renamed to {}.", code(to));
        } else if let Some(to) = self.shifted.get(address) {
            message += &format!(" The indexes shifted: this object now belongs at {}.", code(to));
        }
        let mut details = harm::no_way_back(change);
        details
            .extend((seen.report.origin != Origin::PreExisting).then(|| cause::behind(self.subject, change)).flatten());
        if change.action == Action::Replace {
            details.push(
                if change.creates_first() {
                    "The new one is created first."
                } else {
                    "It is destroyed before the new one is created."
                }
                .into(),
            );
        }
        if let Some(followers) = self.followers.get(address) {
            details.push(format!("Replacing it also replaces {}.", code_list(followers, 3)));
        }
        if let Some(dependents) =
            self.dependents.get(address::without_keys(address).as_str()).filter(|_| change.deposed.is_none())
        {
            let of = if address.contains('[') { "its block" } else { "it" };
            details.push(format!(
                "{} {} on {of}.",
                code_list(dependents, 3),
                if dependents.len() == 1 { "depends" } else { "depend" }
            ));
        }
        let rule = if change.action == Action::Delete { Rule::Delete } else { Rule::Replace };
        Observation {
            details,
            holds_data: harm::of_type(&change.kind, self.policy) > 0,
            harm: harm::of_change(change, self.policy),
            caused_by: self.causes.get(address).filter(|_| rule == Rule::Replace).map(|first| first.to_string()),
            ..seen.observe(rule, cause::identity(change), message)
        }
    }
}

fn cascades(plan: &Plan) -> HashMap<&str, &str> {
    let replaced = || plan.changes.iter().filter(|change| change.action == Action::Replace);
    let mut by_block: BTreeMap<String, Vec<&Change>> = BTreeMap::new();
    let mut by_id: HashMap<&str, &Change> = HashMap::new();
    for change in replaced() {
        by_block.entry(address::without_keys(&change.address)).or_default().push(change);
        by_id.extend(["id", "arn"].iter().filter_map(|name| Some((change.before.get(name).as_str()?, change))));
    }
    let parent = |change: &Change| {
        let recomputed = |path: &Vec<_>| change.after.at(path).has_unknown();
        let follows = change.reason.as_deref() == Some("replace_by_triggers")
            || (!change.replace_paths.is_empty() && change.replace_paths.iter().all(recomputed));
        let blocks = plan.dependencies.get(&change.address).filter(|_| follows)?;
        let held = change
            .replace_paths
            .iter()
            .map(|path| change.before.at(path))
            .flat_map(|value| std::iter::once(value).chain(value.items()));
        let by_value = held
            .filter_map(Value::as_str)
            .find_map(|id| by_id.get(id).filter(|other| blocks.contains(&address::without_keys(&other.address))));
        // Without an id to go by, only a block with one replaced instance is a sure cause.
        let only_instance = || {
            blocks
                .iter()
                .filter_map(|block| by_block.get(block))
                .find_map(|instances| instances.first().filter(|_| instances.len() == 1))
        };
        by_value.or_else(only_instance).map(|parent| parent.address.as_str())
    };
    let parents: HashMap<&str, &str> =
        replaced().filter_map(|change| Some((change.address.as_str(), parent(change)?))).collect();
    // State that was edited by hand can hold a circle, which has no first.
    let first = |start| {
        std::iter::successors(Some(start), |address| parents.get(address).copied())
            .take(100)
            .find(|address| !parents.contains_key(address))
    };
    parents.keys().filter_map(|address| Some((*address, first(*address)?))).collect()
}

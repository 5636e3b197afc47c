//! Pairs the deletes of a plan with the creates that seem to be the same objects. If two pairings are equally good,
//! neither is made.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

use super::identity;
use crate::plan::{Action, Address, Change, Plan, Value, address};

/// A value that is shared by more deleted objects than this identifies none of them.
const MAX_CANDIDATES: usize = 32;

/// A move from one address to another, as a `moved` block states it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct AddressMove {
    pub from: Address,
    pub to: Address,
}

/// The objects that seem to be renamed in `plan`, sorted. Each of three passes sees only what the earlier ones left
/// unpaired.
pub fn pairs(plan: &Plan) -> Vec<AddressMove> {
    let has_action =
        |action| move |change: &&Change| change.action == action && change.deposed.is_none() && !change.forgets();
    let mut deletes: Vec<&Change> = plan.changes.iter().filter(has_action(Action::Delete)).collect();
    let kinds: HashSet<&str> = deletes.iter().map(|change| change.kind.as_str()).collect();
    let mut creates: Vec<&Change> = plan
        .changes
        .iter()
        .filter(has_action(Action::Create))
        .filter(|change| kinds.contains(change.kind.as_str()))
        .collect();
    let mut pairs = Vec::new();
    for pass in [by_content, by_name_in_module, by_instance_key] {
        if creates.is_empty() {
            break;
        }
        let found = pass(&deletes, &creates);
        let used: HashSet<&Address> = found.iter().flat_map(|(old, new)| [&old.address, &new.address]).collect();
        deletes.retain(|change| !used.contains(&change.address));
        creates.retain(|change| !used.contains(&change.address));
        pairs.extend(
            found.into_iter().map(|(old, new)| AddressMove { from: old.address.clone(), to: new.address.clone() }),
        );
    }
    // An object that depends on one that is really deleted will point elsewhere, however alike it looks so far.
    let moving: HashSet<String> = pairs.iter().map(|pair| pair.from.block()).collect();
    let lost: HashSet<String> =
        deletes.iter().map(|change| change.address.block()).filter(|block| !moving.contains(block)).collect();
    pairs.retain(|pair| {
        plan.dependencies.get(&pair.from).is_none_or(|blocks| !blocks.iter().any(|block| lost.contains(block)))
    });
    pairs.sort();
    pairs
}

/// Pairs of a delete and a create.
type MatchedChanges<'a> = Vec<(&'a Change, &'a Change)>;

fn same_object(old: &Change, new: &Change) -> bool {
    (&old.kind, &old.provider) == (&new.kind, &new.provider)
        && (identity::has_same_name_and_scope(&old.before, &new.after) || identity::agrees(&old.before, &new.after))
}

/// Pairs a delete with a create if their values match and neither matches anything else. An index of values avoids
/// comparing every delete with every create.
pub(super) fn by_content<'a>(deletes: &[&'a Change], creates: &[&'a Change]) -> MatchedChanges<'a> {
    let mut index: foldhash::HashMap<u64, Vec<usize>> = foldhash::HashMap::default();
    for (at, old) in deletes.iter().enumerate() {
        leaf_hashes(&old.kind, &old.before)
            .into_iter()
            .for_each(|leaf_hash| index.entry(leaf_hash).or_default().push(at));
    }
    let holders = |leaf_hash: u64| index.get(&leaf_hash).map_or(&[][..], Vec::as_slice);
    // `claims` lists the creates that match each delete, and `matches` lists the deletes that match each create.
    let mut claims: Vec<Vec<usize>> = vec![Vec::new(); deletes.len()];
    let mut matches = Vec::new();
    for (at, new) in creates.iter().enumerate() {
        // An exact copy holds every value, so it holds the rarest one. An object with the same name holds the name.
        let rarest = leaf_hashes(&new.kind, &new.after).into_iter().map(holders).min_by_key(|holders| holders.len());
        let named = identity::name(&new.after).map(|name| holders(leaf_hash(&new.kind, name)));
        let mut candidates: Vec<usize> = [rarest, named]
            .into_iter()
            .flatten()
            .filter(|holders| holders.len() <= MAX_CANDIDATES)
            .flatten()
            .copied()
            .collect();
        candidates.sort();
        candidates.dedup();
        candidates.retain(|old| same_object(deletes[*old], new));
        candidates.iter().for_each(|old| claims[*old].push(at));
        matches.push(candidates);
    }
    let unique_match = |(new, candidates): (&&'a Change, &Vec<usize>)| match candidates[..] {
        [old] if claims[old].len() == 1 => Some((deletes[old], *new)),
        _ => None,
    };
    creates.iter().zip(&matches).filter_map(unique_match).collect()
}

/// Hashes one scalar value together with the resource type.
fn leaf_hash(kind: &str, value: &Value) -> u64 {
    foldhash::quality::FixedState::default().hash_one((kind, value.loose_hash()))
}

/// The hashes of all known, non-blank scalar values in an object.
fn leaf_hashes(kind: &str, object: &Value) -> Vec<u64> {
    fn walk(kind: &str, value: &Value, found: &mut Vec<u64>) {
        match value {
            Value::Map(entries) => entries.iter().for_each(|(_, member)| walk(kind, member, found)),
            Value::List(items) => items.iter().for_each(|item| walk(kind, item, found)),
            _ if *value == Value::Unknown || value.is_blank() => {}
            _ => found.push(leaf_hash(kind, value)),
        }
    }
    let mut found = Vec::new();
    walk(kind, object, &mut found);
    found.sort();
    found.dedup();
    found
}

/// All instance keys of a change's address, joined.
fn instance_keys(change: &Change) -> String {
    change.address.parts().iter().map(|part| part.key).collect()
}

/// Pairs objects that have the same resource name and instance keys in different modules.
fn by_name_in_module<'a>(deletes: &[&'a Change], creates: &[&'a Change]) -> MatchedChanges<'a> {
    by_group(deletes, creates, |change| Some((change.address.parts().last()?.name, instance_keys(change))))
}

/// Pairs objects that have the same module, type and instance key under different resource names.
fn by_instance_key<'a>(deletes: &[&'a Change], creates: &[&'a Change]) -> MatchedChanges<'a> {
    by_group(deletes, creates, |change| {
        let key = Some(change.address.key()).filter(|key| !key.is_empty())?;
        Some((address::module_of(change.address.identity()), change.kind.as_str(), key))
    })
}

/// Groups the changes by `group_key`, and pairs each group that has exactly one delete and one create with matching
/// values.
fn by_group<'a, K: Hash + Eq>(
    deletes: &[&'a Change],
    creates: &[&'a Change],
    group_key: impl Fn(&'a Change) -> Option<K>,
) -> MatchedChanges<'a> {
    let mut groups: HashMap<K, [Vec<&Change>; 2]> = HashMap::new();
    for (side, changes) in [deletes, creates].into_iter().enumerate() {
        for change in changes {
            if let Some(key) = group_key(change) {
                groups.entry(key).or_default()[side].push(change);
            }
        }
    }
    let unique_match = |[old, new]: [Vec<&'a Change>; 2]| match (&old[..], &new[..]) {
        ([old], [new]) if same_object(old, new) => Some((*old, *new)),
        _ => None,
    };
    groups.into_values().filter_map(unique_match).collect()
}

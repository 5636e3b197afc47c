//! Pairs deletes with creates. Where two pairings are equally good, it makes neither.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

use super::identity;
use crate::plan::{Action, Address, Change, Plan, Value, address};

/// A value that more deleted objects than this share identifies none of them.
const MOST_CANDIDATES: usize = 32;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair {
    pub from: Address,
    pub to: Address,
}

pub fn pairs(plan: &Plan) -> Vec<Pair> {
    let plain =
        |action| move |change: &&Change| change.action == action && change.deposed.is_none() && !change.forgets();
    let mut deletes: Vec<&Change> = plan.changes.iter().filter(plain(Action::Delete)).collect();
    let kinds: HashSet<&str> = deletes.iter().map(|change| change.kind.as_str()).collect();
    let mut creates: Vec<&Change> = plan
        .changes
        .iter()
        .filter(plain(Action::Create))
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
        pairs.extend(found.into_iter().map(|(old, new)| Pair { from: old.address.clone(), to: new.address.clone() }));
    }
    // What hangs on an object that really goes will point elsewhere, however alike it looks so far.
    let moving: HashSet<String> = pairs.iter().map(|pair| pair.from.block()).collect();
    let lost: HashSet<String> =
        deletes.iter().map(|change| change.address.block()).filter(|block| !moving.contains(block)).collect();
    pairs.retain(|pair| {
        plan.dependencies.get(&pair.from).is_none_or(|blocks| !blocks.iter().any(|block| lost.contains(block)))
    });
    pairs.sort();
    pairs
}

type Found<'a> = Vec<(&'a Change, &'a Change)>;

fn same_object(old: &Change, new: &Change) -> bool {
    (&old.kind, &old.provider) == (&new.kind, &new.provider)
        && (identity::is_namesake(&old.before, &new.after) || identity::agrees(&old.before, &new.after))
}

pub(super) fn by_content<'a>(deletes: &[&'a Change], creates: &[&'a Change]) -> Found<'a> {
    let mut index: foldhash::HashMap<u64, Vec<usize>> = foldhash::HashMap::default();
    for (at, old) in deletes.iter().enumerate() {
        leaves(&old.kind, &old.before).into_iter().for_each(|leaf| index.entry(leaf).or_default().push(at));
    }
    let holders = |leaf: u64| index.get(&leaf).map_or(&[][..], Vec::as_slice);
    let mut claims: Vec<Vec<usize>> = vec![Vec::new(); deletes.len()];
    let mut matches = Vec::new();
    for (at, new) in creates.iter().enumerate() {
        // A copy holds every value, so it holds the rarest; a namesake holds the name.
        let rarest = leaves(&new.kind, &new.after).into_iter().map(holders).min_by_key(|holders| holders.len());
        let named = identity::name(&new.after).map(|name| holders(leaf(&new.kind, name)));
        let mut candidates: Vec<usize> = [rarest, named]
            .into_iter()
            .flatten()
            .filter(|holders| holders.len() <= MOST_CANDIDATES)
            .flatten()
            .copied()
            .collect();
        candidates.sort();
        candidates.dedup();
        candidates.retain(|old| same_object(deletes[*old], new));
        candidates.iter().for_each(|old| claims[*old].push(at));
        matches.push(candidates);
    }
    let only = |(new, candidates): (&&'a Change, &Vec<usize>)| match candidates[..] {
        [old] if claims[old].len() == 1 => Some((deletes[old], *new)),
        _ => None,
    };
    creates.iter().zip(&matches).filter_map(only).collect()
}

fn leaf(kind: &str, value: &Value) -> u64 {
    foldhash::quality::FixedState::default().hash_one((kind, value.loose_hash()))
}

fn leaves(kind: &str, object: &Value) -> Vec<u64> {
    fn walk(kind: &str, value: &Value, found: &mut Vec<u64>) {
        match value {
            Value::Map(entries) => entries.iter().for_each(|(_, member)| walk(kind, member, found)),
            Value::List(items) => items.iter().for_each(|item| walk(kind, item, found)),
            _ if *value == Value::Unknown || value.is_blank() => {}
            _ => found.push(leaf(kind, value)),
        }
    }
    let mut found = Vec::new();
    walk(kind, object, &mut found);
    found.sort();
    found.dedup();
    found
}

fn keys(change: &Change) -> String {
    change.address.parts().iter().map(|part| part.key).collect()
}

/// The same resource name and keys in another module.
fn by_name_in_module<'a>(deletes: &[&'a Change], creates: &[&'a Change]) -> Found<'a> {
    by_place(deletes, creates, |change| Some((change.address.parts().last()?.name, keys(change))))
}

/// The same instance key under another resource name.
fn by_instance_key<'a>(deletes: &[&'a Change], creates: &[&'a Change]) -> Found<'a> {
    by_place(deletes, creates, |change| {
        let key = Some(change.address.key()).filter(|key| !key.is_empty())?;
        Some((address::module_of(change.address.identity()), change.kind.as_str(), key))
    })
}

fn by_place<'a, K: Hash + Eq>(
    deletes: &[&'a Change],
    creates: &[&'a Change],
    place: impl Fn(&'a Change) -> Option<K>,
) -> Found<'a> {
    let mut places: HashMap<K, [Vec<&Change>; 2]> = HashMap::new();
    for (side, changes) in [deletes, creates].into_iter().enumerate() {
        for change in changes {
            if let Some(key) = place(change) {
                places.entry(key).or_default()[side].push(change);
            }
        }
    }
    let only = |[old, new]: [Vec<&'a Change>; 2]| match (&old[..], &new[..]) {
        ([old], [new]) if same_object(old, new) => Some((*old, *new)),
        _ => None,
    };
    places.into_values().filter_map(only).collect()
}

//! A `count` whose objects slid to other indexes, because an element before them came or went.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::identity::agrees;
use super::matching::Pair;
use crate::diff::path_text;
use crate::plan::{Action, Address, Change, Plan, Step, Value, address};
use crate::text::quoted;

/// Of the attributes that tell instances apart, those that a reader knows them by.
const READABLE: [&str; 4] = ["name", "Name", "bucket", "description"];

#[derive(Default)]
pub struct Shift {
    pub resource: Address,
    /// The attribute that tells its instances apart.
    pub key: String,
    /// Old and new address of each object that slid.
    pub now_at: Vec<Pair>,
    /// The names of the objects that go for good, that slide, and that are new.
    pub gone: Vec<Value>,
    pub shifted: Vec<Value>,
    pub added: Vec<Value>,
    /// The engines refuse to move an index that is still declared, so these go to `for_each` keys.
    pub blocks: Vec<Pair>,
}

/// The keys that it suggests are the plan's values, so it is given the redacted plan.
pub fn shifts(plan: &Plan) -> Vec<Shift> {
    let mut resources: BTreeMap<&str, BTreeMap<usize, &Change>> = BTreeMap::new();
    for change in plan.changes.iter().chain(&plan.siblings).filter(|change| change.deposed.is_none()) {
        let (resource, key) = address::split_key(change.address.identity());
        if let Ok(index) = key.trim_matches(['[', ']']).parse() {
            resources.entry(resource).or_default().insert(index, change);
        }
    }
    let harmful =
        resources.into_iter().filter(|(_, instances)| instances.values().any(|change| change.action.destroys()));
    harmful.filter_map(|(resource, instances)| shift(resource, &instances.into_values().collect::<Vec<_>>())).collect()
}

fn shift(resource: &str, instances: &[&Change]) -> Option<Shift> {
    let mut paths = Vec::new();
    let edited = instances
        .iter()
        .find(|change| change.before != change.after && change.before != Value::Null && change.after != Value::Null)?;
    edited_texts(&edited.before, &edited.after, &mut Vec::new(), &mut paths);
    paths.sort_by_key(|path| {
        let is_readable = matches!(path.last(), Some(Step::Key(key)) if READABLE.contains(&key.as_str()));
        let forces = edited.replace_paths.iter().any(|forcing| path.starts_with(forcing));
        (matches!(edited.before.at(path), Value::Number(_)), !is_readable, !forces)
    });
    paths.iter().take(16).find_map(|path| shift_by(resource, instances, path))
}

/// Takes the text at `path` for the name of each object. `None` where two of one name differ in more than their index.
fn shift_by(resource: &str, instances: &[&Change], path: &[Step]) -> Option<Shift> {
    let (before, after) =
        (named(instances, path, |change| &change.before)?, named(instances, path, |change| &change.after)?);
    let (had, has): (HashSet<&str>, HashMap<&str, &Change>) =
        (before.iter().map(|(name, _)| *name).collect(), after.iter().copied().collect());
    let attributes = Attributes::of(instances);
    let mut shift = Shift { resource: Address::new(resource), key: path_text(path), ..Shift::default() };
    for (name, old) in before {
        let Some(new) = has.get(name) else {
            shift.gone.push(old.before.at(path).clone());
            continue;
        };
        if !attributes.allow(old, new) {
            return None;
        }
        if old.address != new.address {
            shift.now_at.push(Pair { from: old.address.clone(), to: new.address.clone() });
            shift.shifted.push(old.before.at(path).clone());
        }
        let key = quoted(name).replace("${", "$${").replace("%{", "%%{");
        shift.blocks.push(Pair { from: old.address.clone(), to: Address::new(&format!("{resource}[{key}]")) });
    }
    shift.added =
        after.iter().filter(|(name, _)| !had.contains(name)).map(|(_, new)| new.after.at(path).clone()).collect();
    (!shift.now_at.is_empty()).then_some(shift)
}

/// What the instances' changes show of their type.
#[derive(Default)]
struct Attributes<'a> {
    forcing: HashSet<&'a str>,
    updatable: HashSet<&'a str>,
}

impl<'a> Attributes<'a> {
    fn of(instances: &[&'a Change]) -> Self {
        let mut found = Self::default();
        for change in instances.iter().filter(|change| matches!(change.action, Action::Update | Action::Replace)) {
            found.forcing.extend(change.replace_paths.iter().filter_map(|path| match path.first()? {
                Step::Key(name) => Some(name.as_str()),
                _ => None,
            }));
            let edited = change.after.entries().iter().filter(|(name, value)| change.before.get(name) != value);
            found.updatable.extend(edited.map(|(name, _)| name.as_str()));
        }
        found.updatable.retain(|name| !found.forcing.contains(name));
        found
    }

    /// Whether `old`'s object could become `new`'s in place. One that is updated keeps the computed values of its index.
    fn allow(&self, old: &Change, new: &Change) -> bool {
        let counts = |name: &str| {
            if new.action.creates() { !self.updatable.contains(name) } else { self.forcing.contains(name) }
        };
        let is_lost = |name: &str, value: &Value| self.forcing.contains(name) && value.has_unknown();
        new.after
            .entries()
            .iter()
            .all(|(name, value)| !counts(name) || (agrees(old.before.get(name), value) && !is_lost(name, value)))
    }
}

/// `None` unless each object on that side has a name of its own.
fn named<'a>(
    instances: &[&'a Change],
    path: &[Step],
    side: fn(&Change) -> &Value,
) -> Option<Vec<(&'a str, &'a Change)>> {
    let (mut named, mut seen) = (Vec::new(), HashSet::new());
    for change in instances.iter().filter(|change| *side(change) != Value::Null) {
        let name = side(change).at(path).as_str()?;
        if !seen.insert(name) {
            return None;
        }
        named.push((name, *change));
    }
    Some(named)
}

fn edited_texts(before: &Value, after: &Value, path: &mut Vec<Step>, found: &mut Vec<Vec<Step>>) {
    if before.as_str().zip(after.as_str()).is_some_and(|(old, new)| old != new) {
        found.push(path.clone());
    }
    let members = after.entries().iter().map(|(key, value)| (Step::Key(key.clone()), before.get(key), value));
    let items =
        before.items().iter().zip(after.items()).enumerate().map(|(at, (old, new))| (Step::Index(at), old, new));
    for (step, old, new) in members.chain(items) {
        path.push(step);
        edited_texts(old, new, path, found);
        path.pop();
    }
}

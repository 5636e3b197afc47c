//! A `count` whose objects slid to other indexes, because an element before them came or went.

use std::collections::{BTreeMap, HashMap};

use super::blocks::moved;
use crate::diff::path_text;
use crate::plan::{Change, Plan, Step, Value, address};
use crate::text::quoted;

pub struct Shift {
    pub resource: String,
    /// The attribute that tells its instances apart.
    pub key: String,
    /// Old and new address of each object that slid.
    pub now_at: Vec<(String, String)>,
    /// The engines refuse to move an index that is still declared, so these go to `for_each` keys.
    pub blocks: Vec<String>,
}

pub fn shifts(plan: &Plan) -> Vec<Shift> {
    let mut resources: BTreeMap<&str, BTreeMap<usize, &Change>> = BTreeMap::new();
    for change in plan.changes.iter().chain(&plan.siblings).filter(|change| change.deposed.is_none()) {
        let (resource, key) = address::split_key(&change.address);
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
    paths.into_iter().take(16).find_map(|path| {
        let side = |pick: fn(&Change) -> &Value| {
            let named = instances
                .iter()
                .filter(|change| *pick(change) != Value::Null)
                .map(|change| Some((pick(change).at(&path).as_str()?, *change)));
            let named: Vec<(&str, &Change)> = named.collect::<Option<_>>()?;
            let by_name: HashMap<&str, &Change> = named.iter().copied().collect();
            (by_name.len() == named.len()).then_some((named, by_name))
        };
        let ((before, _), (_, after)) = (side(|change| &change.before)?, side(|change| &change.after)?);
        let staying: Vec<_> =
            before.into_iter().filter_map(|(name, old)| Some((name, old, *after.get(name)?))).collect();
        let slid = staying.iter().filter(|(_, old, new)| old.address != new.address);
        let now_at: Vec<_> = slid.map(|(_, old, new)| (old.address.clone(), new.address.clone())).collect();
        let literal = |name: &str| quoted(name).replace("${", "$${").replace("%{", "%%{");
        let blocks = staying
            .iter()
            .map(|(name, old, _)| moved(&old.address, &format!("{resource}[{}]", literal(name))))
            .collect();
        (!now_at.is_empty()).then(|| Shift { resource: resource.to_owned(), key: path_text(&path), now_at, blocks })
    })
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

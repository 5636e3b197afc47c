//! Which element of a new list is which element of the old one.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

use super::lines::is_multi_line;
use super::show::brief;
use crate::plan::Value;

/// Members that name an element, best first.
const KEYS: [&str; 9] = ["name", "Name", "Sid", "key", "Key", "id", "device_name", "rule_name", "path"];
/// Likeness is tried for every pair of leftover elements, so only for this many pairs.
const MOST_PAIRS: usize = 2_500;

/// For each new element, the index of the old one that it is.
pub fn pair(old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
    let mut pairing = Pairing { old, new, partner: vec![None; new.len()], taken: vec![false; old.len()] };
    let alone = old.len() == 1 && new.len() == 1;
    if alone && !old[0].entries().is_empty() && !new[0].entries().is_empty() && !named_apart(&old[0], &new[0]) {
        return vec![Some(0)];
    }
    pairing.by(Some);
    pairing.by(|value| Some(value.loose_hash()));
    pairing.by(|value| KEYS.iter().find_map(|key| Some((*key, name(value, key)?))));
    pairing.by(|value| Some((value.get("kind").as_str()?, name(value.get("metadata"), "name")?)));
    pairing.by_likeness();
    pairing.by_position();
    pairing.partner
}

fn name<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    value.get(key).as_str().filter(|name| !name.is_empty())
}

fn named_apart(old: &Value, new: &Value) -> bool {
    KEYS.iter().find_map(|key| name(old, key).zip(name(new, key))).is_some_and(|(old, new)| old != new)
}

/// How to call an element in a path, where it has something better than an index.
pub fn label(element: &Value) -> Option<String> {
    if let Some(key) = KEYS.iter().find(|key| name(element, key).is_some()) {
        return Some(format!("[{key}={}]", brief(element.get(key))));
    }
    if let (Some(kind), Some(name)) = (element.get("kind").as_str(), name(element.get("metadata"), "name")) {
        return Some(format!("[{}]", brief(&Value::Text(format!("{kind}/{name}").into()))));
    }
    match (element.get("from_port"), element.get("to_port")) {
        (Value::Number(from), Value::Number(to)) if from == to => Some(format!("[port {from}]")),
        (Value::Number(from), Value::Number(to)) => Some(format!("[ports {from}-{to}]")),
        _ => None,
    }
}

struct Pairing<'a> {
    old: &'a [Value],
    new: &'a [Value],
    partner: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl<'a> Pairing<'a> {
    fn link(&mut self, old: usize, new: usize) {
        self.partner[new] = Some(old);
        self.taken[old] = true;
    }

    fn leftovers(&self) -> (Vec<usize>, Vec<usize>) {
        let old = (0..self.old.len()).filter(|at| !self.taken[*at]);
        (old.collect(), (0..self.new.len()).filter(|at| self.partner[*at].is_none()).collect())
    }

    fn by<K: Hash + Eq>(&mut self, key: impl Fn(&'a Value) -> Option<K>) {
        let (old, new) = self.leftovers();
        if old.is_empty() || new.is_empty() {
            return;
        }
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
        for at in old {
            key(&self.old[at]).into_iter().for_each(|key| waiting.entry(key).or_default().push_back(at));
        }
        for at in new {
            if let Some(old) = key(&self.new[at]).and_then(|key| waiting.get_mut(&key)?.pop_front()) {
                self.link(old, at);
            }
        }
    }

    /// Objects that agree on at least half of what they set, most alike first.
    fn by_likeness(&mut self) {
        let (old, new) = self.leftovers();
        if old.len() * new.len() > MOST_PAIRS {
            return;
        }
        let mut scored = Vec::new();
        for (a, b) in old.iter().flat_map(|a| new.iter().map(move |b| (*a, *b))) {
            let (before, after) = (&self.old[a], &self.new[b]);
            // What is unknown, or was false, says nothing of which element it is.
            let counts = |key: &str, member: &Value| {
                !member.is_blank()
                    && *after.get(key) != Value::Unknown
                    && (*member != Value::Bool(false) || after.get(key) == member)
            };
            let set = |value: &Value| value.entries().iter().filter(|(key, member)| counts(key, member)).count();
            let same =
                before.entries().iter().filter(|(key, member)| counts(key, member) && after.get(key) == member).count();
            if same > 0 && same * 2 >= set(before).max(set(after)) && !named_apart(before, after) {
                scored.push((std::cmp::Reverse(same), a, b));
            }
        }
        scored.sort();
        for (_, a, b) in scored {
            if !self.taken[a] && self.partner[b].is_none() {
                self.link(a, b);
            }
        }
    }

    /// Content cannot place what is unknown or hidden, and nested lists and texts read best compared.
    fn by_position(&mut self) {
        for at in self.leftovers().1 {
            let alike = match (self.old.get(at), &self.new[at]) {
                (Some(_), Value::Unknown) => true,
                (Some(Value::Hidden(_) | Value::Redacted(_)), Value::Hidden(_) | Value::Redacted(_)) => true,
                (Some(Value::List(_)), Value::List(_)) | (Some(Value::Json(_)), Value::Json(_)) => true,
                (Some(old), new) => is_multi_line(old) && is_multi_line(new),
                _ => false,
            };
            if alike && !self.taken[at] {
                self.link(at, at);
            }
        }
    }
}

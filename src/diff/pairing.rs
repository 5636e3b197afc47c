//! Works out which element of a new list is which element of the old list, and which elements have moved. A plan does
//! not say, and comparing by index would make one inserted element look like an edit of all that follow it.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::lines::is_multi_line;
use super::show::brief;
use crate::plan::Value;

/// The members that can name an element, best first.
const NAMING_KEYS: [&str; 9] = ["name", "Name", "Sid", "key", "Key", "id", "device_name", "rule_name", "path"];
/// Similarity is scored for every pair of unpaired elements, so it is skipped when there are more pairs than this.
const MAX_SCORED_PAIRS: usize = 2_500;
const MAX_NAMED_MOVES: usize = 4;

/// For each new element, the index of the same element in `old`, or `None` if the element was added.
pub fn pair(old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
    let mut pairing = ElementPairing { old, new, partners: vec![None; new.len()], is_taken: vec![false; old.len()] };
    let is_single = old.len() == 1 && new.len() == 1;
    let is_single_object = is_single && !old[0].entries().is_empty() && !new[0].entries().is_empty();
    if is_single_object && !have_different_names(&old[0], &new[0]) {
        return vec![Some(0)];
    }
    // The surest evidence comes first: equal, equal but for blanks, the same name, the same Kubernetes object.
    pairing.pair_by_key(Some);
    pairing.pair_by_key(|value| Some(value.loose_hash()));
    pairing.pair_by_key(|value| NAMING_KEYS.iter().find_map(|key| Some((*key, name_at(value, key)?))));
    pairing.pair_by_key(|value| Some((value.get("kind").as_str()?, name_at(value.get("metadata"), "name")?)));
    pairing.pair_by_similarity();
    pairing.pair_by_position();
    pairing.partners
}

/// The member `key` of `value`, if it is a number or a string that is not empty.
fn name_at<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    value.get(key).as_str().filter(|name| !name.is_empty())
}

fn have_different_names(old: &Value, new: &Value) -> bool {
    NAMING_KEYS.iter().find_map(|key| name_at(old, key).zip(name_at(new, key))).is_some_and(|(old, new)| old != new)
}

/// What to call an element in a path, if there is something better than its index: `[name="web"]` or `[port 443]`.
pub fn label(element: &Value) -> Option<String> {
    if let Some(key) = NAMING_KEYS.iter().find(|key| name_at(element, key).is_some()) {
        return Some(format!("[{key}={}]", brief(element.get(key))));
    }
    if let (Some(kind), Some(name)) = (element.get("kind").as_str(), name_at(element.get("metadata"), "name")) {
        return Some(format!("[{}]", brief(&Value::Text(format!("{kind}/{name}").into()))));
    }
    match (element.get("from_port"), element.get("to_port")) {
        (Value::Number(from), Value::Number(to)) if from == to => Some(format!("[port {from}]")),
        (Value::Number(from), Value::Number(to)) => Some(format!("[ports {from}-{to}]")),
        _ => None,
    }
}

/// The pairs that have been found so far between two lists.
struct ElementPairing<'a> {
    old: &'a [Value],
    new: &'a [Value],
    /// For each new element, the index of its old element.
    partners: Vec<Option<usize>>,
    /// For each old element, whether it has a partner.
    is_taken: Vec<bool>,
}

impl<'a> ElementPairing<'a> {
    fn link(&mut self, old: usize, new: usize) {
        self.partners[new] = Some(old);
        self.is_taken[old] = true;
    }

    /// The indexes of the old and of the new elements that have no partner yet.
    fn unpaired(&self) -> (Vec<usize>, Vec<usize>) {
        let old = (0..self.old.len()).filter(|at| !self.is_taken[*at]);
        (old.collect(), (0..self.new.len()).filter(|at| self.partners[*at].is_none()).collect())
    }

    /// Pairs the remaining elements that have the same key, in order.
    fn pair_by_key<K: Hash + Eq>(&mut self, key: impl Fn(&'a Value) -> Option<K>) {
        let (old, new) = self.unpaired();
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

    /// Pairs objects that agree on at least half of the members that they set, most similar first.
    fn pair_by_similarity(&mut self) {
        let (old, new) = self.unpaired();
        if old.len() * new.len() > MAX_SCORED_PAIRS {
            return;
        }
        let mut scored = Vec::new();
        for (old_at, new_at) in old.iter().flat_map(|old_at| new.iter().map(move |new_at| (*old_at, *new_at))) {
            let (before, after) = (&self.old[old_at], &self.new[new_at]);
            // A member that becomes unknown, or that changes from false, says nothing about which element this is.
            let is_evidence = |key: &str, member: &Value| {
                !member.is_blank()
                    && *after.get(key) != Value::Unknown
                    && (*member != Value::Bool(false) || after.get(key) == member)
            };
            let members_set =
                |value: &Value| value.entries().iter().filter(|(key, member)| is_evidence(key, member)).count();
            let equal_members = before
                .entries()
                .iter()
                .filter(|(key, member)| is_evidence(key, member) && after.get(key) == member)
                .count();
            if equal_members > 0
                && equal_members * 2 >= members_set(before).max(members_set(after))
                && !have_different_names(before, after)
            {
                scored.push((std::cmp::Reverse(equal_members), old_at, new_at));
            }
        }
        scored.sort();
        for (_, old_at, new_at) in scored {
            if !self.is_taken[old_at] && self.partners[new_at].is_none() {
                self.link(old_at, new_at);
            }
        }
    }

    /// Pairs elements at the same index. Unknown and hidden values have no content to match by, and nested lists and
    /// texts read better as a diff than as a removal and an addition.
    fn pair_by_position(&mut self) {
        for at in self.unpaired().1 {
            let alike = match (self.old.get(at), &self.new[at]) {
                (Some(_), Value::Unknown) => true,
                (Some(Value::Hidden(_) | Value::Redacted(_)), Value::Hidden(_) | Value::Redacted(_)) => true,
                (Some(Value::List(_)), Value::List(_)) | (Some(Value::Json(_)), Value::Json(_)) => true,
                (Some(old), new) => is_multi_line(old) && is_multi_line(new),
                _ => false,
            };
            if alike && !self.is_taken[at] {
                self.link(at, at);
            }
        }
    }
}

/// Says which elements have changed places, as in `"a" moved from place 1 to 3`. `partners` comes from [`pair`].
///
/// Only elements that are otherwise unchanged count, and the result is `None` if none of them has moved. Unchanged
/// elements keep their order in a set, so only a real list gives a result.
pub fn describe_moves(old: &[Value], new: &[Value], partners: &[Option<usize>]) -> Option<String> {
    // Each pair is an element's new index and its old index.
    let is_same = |(at, was): &(usize, usize)| old[*was].loose_hash() == new[*at].loose_hash();
    let unchanged: Vec<(usize, usize)> =
        partners.iter().enumerate().filter_map(|(at, partner)| Some((at, (*partner)?))).filter(is_same).collect();
    let new_order: Vec<usize> = unchanged.iter().map(|(_, was)| *was).collect();
    let mut old_order = new_order.clone();
    old_order.sort();

    let displaced = capture_diff_slices(Algorithm::Patience, &old_order, &new_order)
        .into_iter()
        .filter(|op| op.tag() != DiffTag::Equal);
    let moved: Vec<(usize, usize)> =
        displaced.flat_map(|op| &unchanged[op.new_range()]).copied().filter(|(at, was)| at != was).collect();
    let sentence = |(at, was): &(usize, usize)| {
        let name = label(&new[*at]).map_or_else(|| brief(&new[*at]), |label| label[1..label.len() - 1].to_owned());
        format!("{name} moved from place {} to {}", was + 1, at + 1)
    };
    let mut sentences: Vec<String> = moved.iter().take(MAX_NAMED_MOVES).map(sentence).collect();
    sentences.extend((moved.len() > MAX_NAMED_MOVES).then(|| format!("and {} more", moved.len() - MAX_NAMED_MOVES)));
    (!moved.is_empty()).then(|| sentences.join("; "))
}

//! Fingerprints of the values that a change sets, and whether a later plan's values are those.
//!
//! A later plan knows more than the review did. So a review leaves what is unknown or hidden out of its fingerprints
//! and stores a mask of that, under which the later plan's real values are fingerprinted in turn.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use globset::GlobSet;

use super::mask::{Mask, below};
use crate::names::Fingerprint;
use crate::plan::{Action, HIDDEN, Value, is_schema_name};

/// Of an object, an output, or an action's arguments. It is as secret as its values.
#[derive(Clone)]
pub struct Transition<'a> {
    pub kind: Cow<'a, str>,
    pub action: Action,
    pub before: Cow<'a, Value>,
    pub after: Cow<'a, Value>,
}

/// What one review holds of its values.
pub struct ReviewedValues<'a> {
    pub masks: &'a [Mask],
    pub marks: HashSet<Fingerprint>,
}

/// A value that differs from today's, as far down as maps go.
pub struct SetValue<'a> {
    path: String,
    value: &'a Value,
}

impl Transition<'_> {
    pub fn into_owned(self) -> Transition<'static> {
        let [before, after] = [self.before, self.after].map(|value| Cow::Owned(value.into_owned()));
        Transition { kind: self.kind.into_owned().into(), action: self.action, before, after }
    }

    /// Only for redacted values. `subject` names the root and the object.
    pub fn marks(&self, subject: &str, volatile: &GlobSet) -> (Mask, Vec<Fingerprint>) {
        let set = if self.action == Action::Create { Vec::new() } else { self.set_values(volatile) };
        let mut paths = BTreeSet::new();
        if self.action.creates() {
            self.find_uncompared("", &self.after, volatile, &mut paths);
        } else {
            set.iter().for_each(|edit| self.find_uncompared(&edit.path, edit.value, volatile, &mut paths));
        }
        let mask = Mask::of(&paths);

        let mut marks = Vec::new();
        if self.action.creates() {
            marks.push(self.whole_mark(subject, &mask));
        }
        if !set.is_empty() && !paths.is_empty() {
            marks.push(mask_mark(subject, &mask));
        }
        marks.extend(set.iter().filter(|edit| !mask.covers(&edit.path)).map(|edit| edit.mark(subject, &mask)));
        (mask, marks)
    }

    /// Only for redacted values. It tells the object that is destroyed from a later one at its address.
    pub fn mark_of_old(&self, subject: &str) -> Fingerprint {
        Fingerprint::of([subject, "old", &spell("", &self.before, &Mask::default()).text])
    }

    pub fn is_whole_in(&self, subject: &str, reviewed: &ReviewedValues<'_>) -> bool {
        reviewed.each_mask().any(|mask| reviewed.marks.contains(&self.whole_mark(subject, &mask)))
    }

    /// Without those that the policy calls volatile.
    pub fn set_values(&self, volatile: &GlobSet) -> Vec<SetValue<'_>> {
        let mut found = Vec::new();
        self.find_set(String::new(), &self.before, &self.after, volatile, &mut found);
        found
    }

    pub fn sets_only_volatile_values(&self, volatile: &GlobSet) -> bool {
        !volatile.is_empty() && self.set_values(volatile).is_empty() && !self.set_values(&GlobSet::empty()).is_empty()
    }

    fn whole_mark(&self, subject: &str, mask: &Mask) -> Fingerprint {
        Fingerprint::of([subject, "whole", mask.as_str(), &spell("", &self.after, mask).text])
    }

    fn is_volatile(&self, path: &str, volatile: &GlobSet) -> bool {
        !volatile.is_empty()
            && !path.is_empty()
            && (volatile.is_match(path) || volatile.is_match(below(&self.kind, path)))
    }

    fn find_set<'v>(
        &self,
        path: String,
        before: &'v Value,
        after: &'v Value,
        volatile: &GlobSet,
        found: &mut Vec<SetValue<'v>>,
    ) {
        if before == after || (before.is_blank() && after.is_blank()) || self.is_volatile(&path, volatile) {
            return;
        }
        let is_open_map = |value: &Value| !value.entries().is_empty() && !has_hidden_key(value);
        if !is_open_map(if after.is_blank() { before } else { after }) {
            return found.push(SetValue { path, value: after });
        }
        let keys: BTreeSet<&str> =
            before.entries().iter().chain(after.entries()).map(|(key, _)| key.as_str()).collect();
        for key in keys {
            self.find_set(below(&path, key), before.get(key), after.get(key), volatile, found);
        }
    }

    fn find_uncompared(&self, path: &str, value: &Value, volatile: &GlobSet, paths: &mut BTreeSet<String>) {
        let is_unseen =
            matches!(value, Value::Unknown | Value::Hidden(_) | Value::Redacted(_)) || has_hidden_key(value);
        if is_unseen || self.is_volatile(path, volatile) {
            paths.insert(path.to_owned());
            return;
        }
        for item in value.items() {
            self.find_uncompared(path, item, volatile, paths);
        }
        for (key, member) in value.entries() {
            self.find_uncompared(&below(path, key), member, volatile, paths);
        }
    }
}

impl SetValue<'_> {
    /// The name from the provider's schema that its path starts with, which is no secret.
    pub fn attribute(&self) -> &str {
        let name = self.path.split('.').next().unwrap_or_default();
        if is_schema_name(name) { name } else { "" }
    }

    pub fn is_in(&self, subject: &str, reviewed: &ReviewedValues<'_>) -> bool {
        let is_its = |mask: &Mask| mask.as_str().is_empty() || reviewed.marks.contains(&mask_mark(subject, mask));
        reviewed.each_mask().any(|mask| {
            is_its(&mask) && (mask.covers(&self.path) || reviewed.marks.contains(&self.mark(subject, &mask)))
        })
    }

    fn mark(&self, subject: &str, mask: &Mask) -> Fingerprint {
        Fingerprint::of([subject, "value", mask.as_str(), &self.path, &spell(&self.path, self.value, mask).text])
    }
}

impl ReviewedValues<'_> {
    fn each_mask(&self) -> impl Iterator<Item = Cow<'_, Mask>> {
        self.masks.iter().map(Cow::Borrowed).chain([Cow::Owned(Mask::default())])
    }
}

fn mask_mark(subject: &str, mask: &Mask) -> Fingerprint {
    Fingerprint::of([subject, "mask", mask.as_str()])
}

fn has_hidden_key(value: &Value) -> bool {
    value.entries().iter().any(|(key, _)| key.starts_with(HIDDEN))
}

#[derive(Default)]
struct Spelling {
    /// Empty for what is blank or masked.
    text: String,
    has_gaps: bool,
}

/// One text for all the ways in which the engine can write a value.
fn spell(path: &str, value: &Value, mask: &Mask) -> Spelling {
    if mask.has(path) {
        return Spelling { text: String::new(), has_gaps: true };
    }
    let plain = |text: String| Spelling { text, has_gaps: false };
    match value {
        _ if value.is_blank() => Spelling::default(),
        Value::Bool(flag) => plain(flag.to_string()),
        Value::Number(digits) => plain(digits.to_string()),
        Value::Text(text) => plain(format!("\"{}:{text}", text.len())),
        Value::Json(json) => spell(path, &json.value, mask),
        Value::List(items) => {
            let items: Vec<Spelling> = items.iter().map(|item| spell(path, item, mask)).collect();
            let has_gaps = items.iter().any(|item| item.has_gaps);
            let mut texts: Vec<String> = items.into_iter().map(|item| item.text).collect();
            // A set is in the order of its values, which changes as they become known.
            if has_gaps {
                texts.sort();
            }
            Spelling { text: format!("[{}]", texts.join(",")), has_gaps }
        }
        Value::Map(entries) => {
            let mut whole = Spelling::default();
            for (key, member) in entries {
                let Spelling { text, has_gaps } = spell(&below(path, key), member, mask);
                whole.has_gaps |= has_gaps;
                if !text.is_empty() {
                    whole.text += &format!("{}:{key}({text})", key.len());
                }
            }
            whole
        }
        Value::Null | Value::Unknown | Value::Hidden(_) | Value::Redacted(_) => plain("?".into()),
    }
}

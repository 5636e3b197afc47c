//! Fingerprints the values that a change sets, and checks whether a later plan sets the same values.
//!
//! A later plan knows more than the review did. So a review leaves what is unknown or hidden out of its fingerprints
//! and stores a mask of those paths. The later plan's real values are then fingerprinted under the same mask.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use globset::GlobSet;

use super::mask::{PathMask, member_path};
use crate::names::Fingerprint;
use crate::plan::{Action, HIDDEN, Value, is_schema_name};

/// The old and new value of an object, an output, or an action's arguments. A transition is as secret as its values.
#[derive(Clone)]
pub struct ValueTransition<'a> {
    /// The type of the resource or action, such as `aws_instance`, or `output`.
    pub kind: Cow<'a, str>,
    pub action: Action,
    pub before: Cow<'a, Value>,
    pub after: Cow<'a, Value>,
}

/// What one review has recorded about the values of its plans.
pub struct ReviewedValues<'a> {
    pub masks: &'a [PathMask],
    pub fingerprints: HashSet<Fingerprint>,
}

/// One value that a change sets. Maps are followed down to their members, but a list counts as one value.
pub struct SetValue<'a> {
    path: String,
    value: &'a Value,
}

impl ValueTransition<'_> {
    pub fn into_owned(self) -> ValueTransition<'static> {
        let [before, after] = [self.before, self.after].map(|value| Cow::Owned(value.into_owned()));
        ValueTransition { kind: self.kind.into_owned().into(), action: self.action, before, after }
    }

    /// What a review records of this transition. The values must be redacted. `subject` names the root and the object,
    /// and `volatile` matches the attributes that the policy exempts from comparison.
    ///
    /// A new object gets a fingerprint of its whole value. An update or replacement gets one for each value that it
    /// sets, and one that ties the mask to the subject.
    pub fn mask_and_fingerprints(&self, subject: &str, volatile: &GlobSet) -> (PathMask, Vec<Fingerprint>) {
        let set_values = if self.action == Action::Create { Vec::new() } else { self.set_values(volatile) };
        let mut uncompared = BTreeSet::new();
        if self.action.creates() {
            self.find_uncompared("", &self.after, volatile, &mut uncompared);
        } else {
            set_values.iter().for_each(|set| self.find_uncompared(&set.path, set.value, volatile, &mut uncompared));
        }
        let mask = PathMask::of(&uncompared);

        let mut fingerprints = Vec::new();
        if self.action.creates() {
            fingerprints.push(self.whole_value_fingerprint(subject, &mask));
        }
        if !set_values.is_empty() && !uncompared.is_empty() {
            fingerprints.push(mask_fingerprint(subject, &mask));
        }
        let compared = set_values.iter().filter(|set| !mask.covers(&set.path));
        fingerprints.extend(compared.map(|set| set.fingerprint(subject, &mask)));
        (mask, fingerprints)
    }

    /// A fingerprint that tells the object that is destroyed from a later object at the same address. The values must
    /// be redacted.
    pub fn fingerprint_of_old_object(&self, subject: &str) -> Fingerprint {
        Fingerprint::of([subject, "old", &canonical_text("", &self.before, &PathMask::default()).text])
    }

    /// Whether the review has a fingerprint of the whole new value, under any of the review's masks.
    pub fn is_whole_value_reviewed(&self, subject: &str, reviewed: &ReviewedValues<'_>) -> bool {
        reviewed.each_mask().any(|mask| reviewed.fingerprints.contains(&self.whole_value_fingerprint(subject, &mask)))
    }

    /// The values that the change sets, except for those that the policy calls volatile.
    pub fn set_values(&self, volatile: &GlobSet) -> Vec<SetValue<'_>> {
        let mut found = Vec::new();
        self.find_set_values(String::new(), &self.before, &self.after, volatile, &mut found);
        found
    }

    pub fn sets_only_volatile_values(&self, volatile: &GlobSet) -> bool {
        !volatile.is_empty() && self.set_values(volatile).is_empty() && !self.set_values(&GlobSet::empty()).is_empty()
    }

    fn whole_value_fingerprint(&self, subject: &str, mask: &PathMask) -> Fingerprint {
        Fingerprint::of([subject, "whole", mask.as_str(), &canonical_text("", &self.after, mask).text])
    }

    /// A pattern may name the path alone or with the type: `tags.Built` or `aws_instance.tags.Built`.
    fn is_volatile(&self, path: &str, volatile: &GlobSet) -> bool {
        !volatile.is_empty()
            && !path.is_empty()
            && (volatile.is_match(path) || volatile.is_match(member_path(&self.kind, path)))
    }

    /// Adds the values that differ at or below `path` to `found`.
    fn find_set_values<'v>(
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
        let has_visible_members = |value: &Value| !value.entries().is_empty() && !has_hidden_key(value);
        if !has_visible_members(if after.is_blank() { before } else { after }) {
            return found.push(SetValue { path, value: after });
        }
        let keys: BTreeSet<&str> =
            before.entries().iter().chain(after.entries()).map(|(key, _)| key.as_str()).collect();
        for key in keys {
            self.find_set_values(member_path(&path, key), before.get(key), after.get(key), volatile, found);
        }
    }

    /// Adds the paths at or below `path` that a later plan cannot be compared on: unknown, hidden or volatile values.
    fn find_uncompared(&self, path: &str, value: &Value, volatile: &GlobSet, paths: &mut BTreeSet<String>) {
        let is_unknown_or_hidden =
            matches!(value, Value::Unknown | Value::Hidden(_) | Value::Redacted(_)) || has_hidden_key(value);
        if is_unknown_or_hidden || self.is_volatile(path, volatile) {
            paths.insert(path.to_owned());
            return;
        }
        for item in value.items() {
            self.find_uncompared(path, item, volatile, paths);
        }
        for (key, member) in value.entries() {
            self.find_uncompared(&member_path(path, key), member, volatile, paths);
        }
    }
}

impl SetValue<'_> {
    /// The top-level attribute, if it looks like a name from the provider's schema, which is no secret. Otherwise `""`.
    pub fn attribute(&self) -> &str {
        let name = self.path.split('.').next().unwrap_or_default();
        if is_schema_name(name) { name } else { "" }
    }

    /// Whether the review has a fingerprint of this value, or left its path out of the comparison for this subject.
    pub fn is_reviewed(&self, subject: &str, reviewed: &ReviewedValues<'_>) -> bool {
        let is_mask_of_subject = |mask: &PathMask| {
            mask.as_str().is_empty() || reviewed.fingerprints.contains(&mask_fingerprint(subject, mask))
        };
        reviewed.each_mask().any(|mask| {
            is_mask_of_subject(&mask)
                && (mask.covers(&self.path) || reviewed.fingerprints.contains(&self.fingerprint(subject, &mask)))
        })
    }

    fn fingerprint(&self, subject: &str, mask: &PathMask) -> Fingerprint {
        Fingerprint::of([
            subject,
            "value",
            mask.as_str(),
            &self.path,
            &canonical_text(&self.path, self.value, mask).text,
        ])
    }
}

impl ReviewedValues<'_> {
    /// The recorded masks, and the empty mask, which is never recorded.
    fn each_mask(&self) -> impl Iterator<Item = Cow<'_, PathMask>> {
        self.masks.iter().map(Cow::Borrowed).chain([Cow::Owned(PathMask::default())])
    }
}

/// A fingerprint which proves that the review used this mask for this subject, and not only for another object.
fn mask_fingerprint(subject: &str, mask: &PathMask) -> Fingerprint {
    Fingerprint::of([subject, "mask", mask.as_str()])
}

fn has_hidden_key(value: &Value) -> bool {
    value.entries().iter().any(|(key, _)| key.starts_with(HIDDEN))
}

/// A value as the text that is fingerprinted.
#[derive(Default)]
struct CanonicalText {
    /// The text is empty for a value that is blank or masked.
    text: String,
    /// Whether the mask has left out any part of the value.
    has_masked_parts: bool,
}

/// Gives one text for all the ways in which the engine can write a value, leaving out the paths in `mask`.
fn canonical_text(path: &str, value: &Value, mask: &PathMask) -> CanonicalText {
    if mask.has(path) {
        return CanonicalText { text: String::new(), has_masked_parts: true };
    }
    let plain = |text: String| CanonicalText { text, has_masked_parts: false };
    match value {
        _ if value.is_blank() => CanonicalText::default(),
        Value::Bool(flag) => plain(flag.to_string()),
        Value::Number(digits) => plain(digits.to_string()),
        Value::Text(text) => plain(format!("\"{}:{text}", text.len())),
        Value::Json(json) => canonical_text(path, &json.value, mask),
        Value::List(items) => {
            let items: Vec<CanonicalText> = items.iter().map(|item| canonical_text(path, item, mask)).collect();
            let has_masked_parts = items.iter().any(|item| item.has_masked_parts);
            let mut texts: Vec<String> = items.into_iter().map(|item| item.text).collect();
            // A set is in the order of its values, which changes as they become known.
            if has_masked_parts {
                texts.sort();
            }
            CanonicalText { text: format!("[{}]", texts.join(",")), has_masked_parts }
        }
        Value::Map(entries) => {
            let mut whole = CanonicalText::default();
            for (key, member) in entries {
                let CanonicalText { text, has_masked_parts } = canonical_text(&member_path(path, key), member, mask);
                whole.has_masked_parts |= has_masked_parts;
                if !text.is_empty() {
                    whole.text += &format!("{}:{key}({text})", key.len());
                }
            }
            whole
        }
        Value::Null | Value::Unknown | Value::Hidden(_) | Value::Redacted(_) => plain("?".into()),
    }
}

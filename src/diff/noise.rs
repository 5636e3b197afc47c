//! Tells the edits that someone made from noise: edits that only come with them, such as an id that becomes unknown.

use std::collections::HashSet;

use super::edit::{Edit, EditKind, Noise, attribute_of};
use super::show::UNKNOWN;
use crate::plan::{Change, DEFAULTS, ProviderDefaults, Value};

/// Pairs of an attribute and a second attribute in which the provider repeats the first.
const REPEATED_ATTRIBUTES: [(&str, &str); 6] = [
    ("tags", "tags_all"),
    ("manifest", "object"),
    ("labels", "terraform_labels"),
    ("labels", "effective_labels"),
    ("terraform_labels", "effective_labels"),
    ("annotations", "effective_annotations"),
];
/// Attributes whose members have no schema, so that an absent member need not mean false or 0.
const FREE_FORM_ATTRIBUTES: [&str; 5] = ["input", "output", "triggers_replace", "body", "triggers"];
/// Attributes that hold a Kubernetes object, and so follow the rules of `Notation::Yaml`.
const MANIFEST_ATTRIBUTES: [&str; 2] = ["manifest", "object"];

/// The language that a value is written in, which decides which values mean "not set".
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Notation {
    /// A provider's attributes, where an empty value, false and 0 can all mean "not set".
    #[default]
    Schema,
    /// Free-form data, where only null and empty values mean "not set".
    Json,
    /// YAML as Kubernetes and Helm read it, where `{}` selects everything and null deletes a default.
    Yaml,
}

/// The kind of noise that the edit from `before` to `after` at `path` is, if any.
pub fn classify(path: &str, notation: Notation, before: &Value, after: &Value) -> Option<Noise> {
    let notation = match attribute_of(path) {
        attribute if MANIFEST_ATTRIBUTES.contains(&attribute) => Notation::Yaml,
        attribute if FREE_FORM_ATTRIBUTES.contains(&attribute) && notation == Notation::Schema => Notation::Json,
        _ => notation,
    };
    // A tag that is added or dropped is an edit, whatever its value.
    let is_tag_or_label = || {
        REPEATED_ATTRIBUTES.iter().any(|(own, repeater)| [own, repeater].contains(&&attribute_of(path)))
            && path.contains(['.', '['])
    };
    let is_unset = |value: &Value| match (notation, value) {
        (Notation::Yaml, _) => matches!(value, Value::Null | Value::List(_)) && value.is_blank(),
        (Notation::Schema, Value::Bool(false)) => true,
        // A provider fills a 0 into the state but never plans one, so only an old 0 means "not set".
        (Notation::Schema, Value::Number(digits)) => digits == "0" && value == before,
        _ => value.is_blank(),
    };
    match (before, after) {
        (_, Value::Unknown) if is_unset(before) || is_id(path) => Some(Noise::Recomputed),
        (Value::Null, other) | (other, Value::Null)
            if is_unset(other) && !(notation == Notation::Schema && is_tag_or_label()) =>
        {
            Some(Noise::Respelled)
        }
        _ => None,
    }
}

/// Whether the path ends in a name such as `id`, `subnet_ids[0]` or `role_arn`.
fn is_id(path: &str) -> bool {
    let name = path.trim_end_matches(|c: char| c.is_ascii_digit() || "[]".contains(c));
    matches!(name.rsplit(['.', '_']).next(), Some("id" | "ids" | "arn" | "uid"))
}

/// Marks the edits that repeat another attribute's edit, as those of `tags_all` repeat those of `tags`.
pub fn mark_repeats(change: &Change, edits: &mut [Edit]) {
    if !edits.iter().any(|edit| REPEATED_ATTRIBUTES.iter().any(|(_, repeater)| edit.path.starts_with(repeater))) {
        return;
    }
    for ProviderDefaults { own, all, setting } in DEFAULTS {
        mark_defaults(edits, own, all, setting);
    }
    for (own, repeater) in REPEATED_ATTRIBUTES {
        let expected_repeats: HashSet<Edit> =
            edits_under(edits, own).map(|edit| comparable_under(edit, own, repeater)).collect();
        // A new `object` is the `manifest` plus what the Kubernetes server fills in.
        let is_new_manifest_copy = |edit: &Edit| {
            own == "manifest"
                && edit.path == repeater
                && edit.kind == EditKind::Add
                && !change.after.get(own).is_blank()
        };
        for edit in edits.iter_mut().filter(|edit| attribute_of(&edit.path) == repeater) {
            if expected_repeats.contains(&comparable_under(edit, repeater, repeater)) || is_new_manifest_copy(edit) {
                edit.noise = Some(Noise::Repeated);
            }
        }
    }
}

/// Handles an edit of a provider's defaults: `own` is `tags`, `all` is `tags_all` and `setting` is `default_tags`, for
/// example. Edits that only `all` has get a note that names the setting.
///
/// A refresh under the new defaults puts the old default among the resource's own tags, and the plan takes it out
/// again. That removal is marked as noise.
fn mark_defaults(edits: &mut [Edit], own: &str, all: &str, setting: &str) {
    let is_changed = |edit: &&Edit| edit.kind == EditKind::Change && edit.after.as_deref() != Some(UNKNOWN);
    let old_defaults: HashSet<(String, Option<String>)> = edits_under(edits, all)
        .filter(is_changed)
        .map(|edit| (edit.path[all.len()..].to_owned(), edit.before.clone()))
        .collect();
    let mut keys_set_by_resource = HashSet::new();
    for edit in edits.iter_mut().filter(|edit| attribute_of(&edit.path) == own) {
        let key = edit.path[own.len()..].to_owned();
        if edit.kind == EditKind::Remove && old_defaults.contains(&(key.clone(), edit.before.clone())) {
            edit.noise = Some(Noise::Repeated);
        } else if edit.noise.is_none() {
            keys_set_by_resource.insert(key);
        }
    }
    for edit in edits.iter_mut().filter(|edit| attribute_of(&edit.path) == all && edit.path != all) {
        if !keys_set_by_resource.contains(&edit.path[all.len()..])
            && !keys_set_by_resource.contains("")
            && edit.note.is_none()
        {
            edit.note = Some(format!("from the provider's {setting}"));
        }
    }
}

fn edits_under<'e>(edits: &'e [Edit], attribute: &str) -> impl Iterator<Item = &'e Edit> {
    edits.iter().filter(move |edit| attribute_of(&edit.path) == attribute)
}

/// A copy of the edit, for comparing: under the attribute `to` instead of `from`, and without its note and flags.
fn comparable_under(edit: &Edit, from: &str, to: &str) -> Edit {
    Edit {
        path: format!("{to}{}", &edit.path[from.len()..]),
        note: None,
        noise: None,
        forces_replacement: false,
        ..edit.clone()
    }
}

/// Unmarks noise, one kind at a time, where it would be all that there is to see or all that forces a replacement.
pub fn unmark_if_all_noise(edits: &mut [Edit]) {
    let ensure_one_listed = |edits: &mut [Edit], is_relevant: fn(&Edit) -> bool| {
        for noise in [Noise::Recomputed, Noise::Respelled, Noise::Repeated] {
            if edits.iter().any(|edit| is_relevant(edit) && edit.noise.is_none()) {
                return;
            }
            edits
                .iter_mut()
                .filter(|edit| is_relevant(edit) && edit.noise == Some(noise))
                .for_each(|edit| edit.noise = None);
        }
    };
    // An unknown value is enough to force a replacement, so such an edit is never noise.
    for edit in edits.iter_mut().filter(|edit| edit.forces_replacement && edit.noise == Some(Noise::Recomputed)) {
        edit.noise = None;
    }
    ensure_one_listed(edits, |edit| edit.forces_replacement);
    ensure_one_listed(edits, |edit| edit.kind != EditKind::Note || !edit.path.is_empty());
}

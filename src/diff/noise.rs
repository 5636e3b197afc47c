//! Tells the edits that someone made from those that only come with them.

use std::collections::HashSet;

use super::edit::{Edit, EditKind, Noise, attribute_of};
use super::show::UNKNOWN;
use crate::plan::{Change, DEFAULTS, Defaults, Value};

/// An attribute, and one in which the provider repeats it.
const TWINS: [(&str, &str); 6] = [
    ("tags", "tags_all"),
    ("manifest", "object"),
    ("labels", "terraform_labels"),
    ("labels", "effective_labels"),
    ("terraform_labels", "effective_labels"),
    ("annotations", "effective_annotations"),
];
/// Their members have no schema, so an absent one need not mean false or 0.
const FREE_FORM: [&str; 5] = ["input", "output", "triggers_replace", "body", "triggers"];
const MANIFESTS: [&str; 2] = ["manifest", "object"];

/// What says which values mean "not set".
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Notation {
    #[default]
    Schema,
    Json,
    /// As Kubernetes and Helm read it, where `{}` selects everything and null deletes a default.
    Yaml,
}

/// `path` leads to the two values.
pub fn of_values(path: &str, notation: Notation, before: &Value, after: &Value) -> Option<Noise> {
    let notation = match attribute_of(path) {
        attribute if MANIFESTS.contains(&attribute) => Notation::Yaml,
        attribute if FREE_FORM.contains(&attribute) && notation == Notation::Schema => Notation::Json,
        _ => notation,
    };
    // A tag that is added or dropped is an edit, whatever its value.
    let is_entry =
        || TWINS.iter().any(|(own, twin)| [own, twin].contains(&&attribute_of(path))) && path.contains(['.', '[']);
    let is_unset = |value: &Value| match (notation, value) {
        (Notation::Yaml, _) => matches!(value, Value::Null | Value::List(_)) && value.is_blank(),
        (Notation::Schema, Value::Bool(false)) => true,
        // A provider fills a 0 in, and never plans one.
        (Notation::Schema, Value::Number(digits)) => digits == "0" && value == before,
        _ => value.is_blank(),
    };
    match (before, after) {
        (_, Value::Unknown) if is_unset(before) || is_id(path) => Some(Noise::Recomputed),
        (Value::Null, other) | (other, Value::Null)
            if is_unset(other) && !(notation == Notation::Schema && is_entry()) =>
        {
            Some(Noise::Respelled)
        }
        _ => None,
    }
}

fn is_id(path: &str) -> bool {
    let name = path.trim_end_matches(|c: char| c.is_ascii_digit() || "[]".contains(c));
    matches!(name.rsplit(['.', '_']).next(), Some("id" | "ids" | "arn" | "uid"))
}

pub fn mark_repeats(change: &Change, edits: &mut [Edit]) {
    if !edits.iter().any(|edit| TWINS.iter().any(|(_, twin)| edit.path.starts_with(twin))) {
        return;
    }
    for Defaults { own, all, setting } in DEFAULTS {
        mark_defaults(edits, own, all, setting);
    }
    for (own, twin) in TWINS {
        let shown: HashSet<Edit> = inside(edits, own).map(|edit| renamed(edit, own, twin)).collect();
        // The server fills the rest of a new object in.
        let is_copy = |edit: &Edit| {
            own == "manifest" && edit.path == twin && edit.kind == EditKind::Add && !change.after.get(own).is_blank()
        };
        for edit in edits.iter_mut().filter(|edit| attribute_of(&edit.path) == twin) {
            if shown.contains(&renamed(edit, twin, twin)) || is_copy(edit) {
                edit.noise = Some(Noise::Repeated);
            }
        }
    }
}

/// A refresh under the new defaults puts the old one among the resource's own, and the plan takes it out again.
fn mark_defaults(edits: &mut [Edit], own: &str, all: &str, setting: &str) {
    let is_changed = |edit: &&Edit| edit.kind == EditKind::Change && edit.after.as_deref() != Some(UNKNOWN);
    let former: HashSet<(String, Option<String>)> = inside(edits, all)
        .filter(is_changed)
        .map(|edit| (edit.path[all.len()..].to_owned(), edit.before.clone()))
        .collect();
    let mut set_by_itself = HashSet::new();
    for edit in edits.iter_mut().filter(|edit| attribute_of(&edit.path) == own) {
        let key = edit.path[own.len()..].to_owned();
        if edit.kind == EditKind::Remove && former.contains(&(key.clone(), edit.before.clone())) {
            edit.noise = Some(Noise::Repeated);
        } else if edit.noise.is_none() {
            set_by_itself.insert(key);
        }
    }
    for edit in edits.iter_mut().filter(|edit| attribute_of(&edit.path) == all && edit.path != all) {
        if !set_by_itself.contains(&edit.path[all.len()..]) && !set_by_itself.contains("") && edit.note.is_none() {
            edit.note = Some(format!("from the provider's {setting}"));
        }
    }
}

fn inside<'e>(edits: &'e [Edit], attribute: &str) -> impl Iterator<Item = &'e Edit> {
    edits.iter().filter(move |edit| attribute_of(&edit.path) == attribute)
}

fn renamed(edit: &Edit, from: &str, to: &str) -> Edit {
    Edit {
        path: format!("{to}{}", &edit.path[from.len()..]),
        note: None,
        noise: None,
        forces_replacement: false,
        ..edit.clone()
    }
}

/// What would be all that there is to see, or all that forces a replacement, is no noise.
pub fn keep_something(edits: &mut [Edit]) {
    let show_unless_any = |edits: &mut [Edit], counts: fn(&Edit) -> bool| {
        for noise in [Noise::Recomputed, Noise::Respelled, Noise::Repeated] {
            if edits.iter().any(|edit| counts(edit) && edit.noise.is_none()) {
                return;
            }
            edits
                .iter_mut()
                .filter(|edit| counts(edit) && edit.noise == Some(noise))
                .for_each(|edit| edit.noise = None);
        }
    };
    // An unknown value that forces a replacement does so by itself.
    for edit in edits.iter_mut().filter(|edit| edit.forces_replacement && edit.noise == Some(Noise::Recomputed)) {
        edit.noise = None;
    }
    show_unless_any(edits, |edit| edit.forces_replacement);
    show_unless_any(edits, |edit| edit.kind != EditKind::Note || !edit.path.is_empty());
}

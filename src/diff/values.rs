//! Walks the old and the new value side by side, and lists what differs as `Edit`s.

use super::edit::{Edit, EditKind, JSON_REFORMATTED, YAML_REFORMATTED};
use super::lines::{self, ReadableText};
use super::noise::{self, Notation};
use super::yaml::YamlPair;
use super::{pairing, show};
use crate::plan::{Action, Change, PathStep, Value};

/// How many attributes a note such as "known after apply: ..." names. A provider can compute dozens.
const MAX_NAMED_ATTRIBUTES: usize = 5;
const DECODED_NOTE: &str = "decoded from base64";

/// The edits that a change makes to its object. Edits that force a replacement come first, and noise comes last.
pub fn of_change(change: &Change) -> Vec<Edit> {
    let mut differ = Differ { replace_paths: &change.replace_paths, ..Differ::default() };
    match change.action {
        Action::Create | Action::Read => differ.list_all_attributes(EditKind::Add, &change.after),
        Action::Delete => differ.list_all_attributes(EditKind::Remove, &change.before),
        Action::Forget | Action::NoOp => {}
        Action::Replace => differ.compare_replacement(&change.before, &change.after),
        Action::Update | Action::Unknown => differ.compare(&change.before, &change.after),
    }
    noise::mark_repeats(change, &mut differ.edits);
    noise::unmark_if_all_noise(&mut differ.edits);
    differ.edits.sort_by_key(|edit| (!edit.forces_replacement, edit.noise.is_some()));
    if change.action == Action::Update && differ.edits.is_empty() {
        differ.edits.push(Edit::note(
            "",
            "no value differs: only the sensitive marking or the provider's private data changes",
        ));
    }
    differ.edits
}

/// The differences between two values called `name`, such as an output. `name` is empty for two whole objects.
pub fn between(name: &str, before: &Value, after: &Value) -> Vec<Edit> {
    let mut differ = Differ::default();
    match name {
        "" => differ.compare(before, after),
        name => {
            differ.notation = Notation::Json;
            differ.compare_member(name, before, after);
        }
    }
    noise::unmark_if_all_noise(&mut differ.edits);
    differ.edits
}

/// The state of the walk: where it is in the two values, and the edits found so far.
#[derive(Default)]
struct Differ<'a> {
    /// The paths at which the plan says that a difference forces a replacement.
    replace_paths: &'a [Vec<PathStep>],
    /// The current position as a reader sees it, such as `ingress[port 443].cidr_blocks`.
    path: String,
    /// The current position as keys and indexes, to compare with `replace_paths`.
    steps: Vec<PathStep>,
    notation: Notation,
    edits: Vec<Edit>,
}

impl Differ<'_> {
    /// Lists every attribute of an object that is created, read or destroyed.
    fn list_all_attributes(&mut self, kind: EditKind, object: &Value) {
        if !matches!(object, Value::Map(_) | Value::Null) {
            return self.added_or_removed(kind, object);
        }
        let mut unknown = Vec::new();
        for (name, value) in object.entries() {
            match value {
                Value::Unknown => unknown.push(name.as_str()),
                Value::Null => {}
                _ if kind == EditKind::Remove && value.is_blank() => {}
                _ => self.descend(PathStep::Key(name.clone()), None, |differ| differ.added_or_removed(kind, value)),
            }
        }
        self.note_names("known after apply", &unknown);
    }

    /// Compares an object with its replacement. A new object recomputes most of what the old object had, which would
    /// bury what was edited, so such attributes are only named in a note.
    fn compare_replacement(&mut self, before: &Value, after: &Value) {
        if !matches!((before, after), (Value::Map(_), Value::Map(_))) {
            return self.compare(before, after);
        }
        let (mut unknown, mut blank) = (Vec::new(), Vec::new());
        for name in member_names(before, after) {
            let (old, new) = (before.get(name), after.get(name));
            let forces_replacement =
                self.replace_paths.iter().any(|path| matches!(path.first(), Some(PathStep::Key(key)) if key == name));
            let is_zero_value =
                |value: &Value| value.is_blank() || *value == Value::Bool(false) || value.as_str() == Some("0");
            match new {
                _ if old == new => {}
                Value::Unknown if !forces_replacement => unknown.push(name),
                _ if !forces_replacement && new.is_blank() && is_zero_value(old) => blank.push(name),
                _ => self.compare_member(name, old, new),
            }
        }
        self.note_names("known after apply", &unknown);
        self.note_names("goes from an empty value, false or 0 to not set", &blank);
    }

    /// Adds a note such as "known after apply: arn, id", unless `names` is empty.
    fn note_names(&mut self, what: &str, names: &[&str]) {
        if !names.is_empty() {
            let mut note = format!("{what}: ");
            for (at, name) in names.iter().take(MAX_NAMED_ATTRIBUTES).enumerate() {
                note.push_str(if at > 0 { ", " } else { "" });
                show::push_name(&mut note, name);
            }
            if names.len() > MAX_NAMED_ATTRIBUTES {
                note += &format!(" and {} more", names.len() - MAX_NAMED_ATTRIBUTES);
            }
            self.edits.push(Edit::note("", note));
        }
    }

    fn compare_member(&mut self, name: &str, before: &Value, after: &Value) {
        if before != after {
            self.descend(PathStep::Key(name.into()), None, |differ| differ.compare(before, after));
        }
    }

    /// Runs `visit` one step deeper. A `label` stands for the step in the path that a reader sees.
    fn descend(&mut self, step: PathStep, label: Option<String>, visit: impl FnOnce(&mut Self)) {
        let length = self.path.len();
        match (&step, label) {
            (_, Some(label)) => self.path.push_str(&label),
            (PathStep::Key(key), None) => show::push_key(&mut self.path, key),
            (_, None) => self.path.push_str(&show::path_text(std::slice::from_ref(&step))),
        }
        self.steps.push(step);
        visit(self);
        self.steps.pop();
        self.path.truncate(length);
    }

    /// An edit at the current position, with no values yet.
    fn new_edit(&self, kind: EditKind) -> Edit {
        let overlaps_position =
            |path: &Vec<PathStep>| path.iter().zip(&self.steps).all(|(a, b)| a == b || *a == PathStep::Element);
        Edit {
            forces_replacement: kind != EditKind::Note && self.replace_paths.iter().any(overlaps_position),
            ..Edit::new(kind, &self.path)
        }
    }

    fn note(&mut self, note: &str) {
        self.edits.push(Edit::note(&self.path, note));
    }

    /// Records a value that only one side has. `kind` is `Add` or `Remove`.
    fn added_or_removed(&mut self, kind: EditKind, value: &Value) {
        let mut edit = self.new_edit(kind);
        if lines::is_multi_line(value)
            && let Some(text) = ReadableText::of(value)
        {
            edit.lines = lines::all_with_sign(if kind == EditKind::Add { '+' } else { '-' }, &text.pieces);
            edit.note = text.is_decoded.then(|| DECODED_NOTE.to_owned());
        } else if value.any(&lines::is_multi_line) {
            return self.added_or_removed_parts(kind, value);
        } else if kind == EditKind::Add {
            edit.after = Some(show::value(value));
        } else {
            edit.before = Some(show::value(value));
        }
        self.edits.push(edit);
    }

    /// Records each item or member of `value` separately, so that a multi-line string in it is printed line by line.
    fn added_or_removed_parts(&mut self, kind: EditKind, value: &Value) {
        for (at, item) in value.items().iter().enumerate() {
            self.descend(PathStep::Index(at), None, |differ| differ.added_or_removed(kind, item));
        }
        for (name, member) in value.entries().iter().filter(|(_, member)| *member != Value::Null) {
            self.descend(PathStep::Key(name.clone()), None, |differ| differ.added_or_removed(kind, member));
        }
    }

    /// Records the differences at and below the current position. Unequal values give at least one edit.
    fn compare(&mut self, before: &Value, after: &Value) {
        let first_new_edit = self.edits.len();
        match (before, after) {
            _ if before == after => return,
            (Value::Json(old), Value::Json(new)) if old.value == new.value => self.note(JSON_REFORMATTED),
            (Value::Json(old), Value::Json(new)) => self.compare_documents(Notation::Json, &old.value, &new.value),
            (Value::Map(_), Value::Map(_)) => {
                for name in member_names(before, after) {
                    self.compare_member(name, before.get(name), after.get(name));
                    if self.notation == Notation::Yaml {
                        self.compare_null_member(name, before, after);
                    }
                }
            }
            // When the first tag is added or the last tag is removed, each tag still gets its own edit.
            (Value::Null, Value::Map(entries)) | (Value::Map(entries), Value::Null)
                if !entries.is_empty() && self.path == "tags" =>
            {
                member_names(before, after)
                    .into_iter()
                    .for_each(|name| self.compare_member(name, before.get(name), after.get(name)));
            }
            (Value::List(old), Value::List(new)) => self.compare_lists(old, new),
            _ => self.compare_leaves(before, after),
        }
        if self.edits.len() == first_new_edit {
            self.note("a null member was added or removed");
        }
    }

    /// Records a member that is null on one side and absent on the other. In YAML, the two have different meanings.
    fn compare_null_member(&mut self, name: &str, before: &Value, after: &Value) {
        let has = |object: &Value| object.entries().binary_search_by(|(key, _)| key.as_str().cmp(name)).is_ok();
        if has(before) != has(after) && before.get(name) == after.get(name) {
            let kind = if has(after) { EditKind::Add } else { EditKind::Remove };
            self.descend(PathStep::Key(name.into()), None, |differ| differ.added_or_removed(kind, &Value::Null));
        }
    }

    /// Compares two JSON or YAML documents that were parsed from strings.
    fn compare_documents(&mut self, notation: Notation, before: &Value, after: &Value) {
        let outer = std::mem::replace(&mut self.notation, notation);
        self.compare(before, after);
        self.notation = outer;
    }

    /// Compares two values that are not both maps, lists or JSON documents.
    fn compare_leaves(&mut self, before: &Value, after: &Value) {
        let first_new_edit = self.edits.len();
        match (before, after) {
            (Value::Null, _) if !after.is_blank() => self.added_or_removed(EditKind::Add, after),
            (_, Value::Null) if !before.is_blank() => self.added_or_removed(EditKind::Remove, before),
            _ => match ReadableText::of(before).zip(ReadableText::of(after)) {
                Some((old, new)) if lines::is_multi_line(before) || lines::is_multi_line(after) => {
                    return self.compare_texts(&old, &new);
                }
                texts => self.compare_scalars(before, after, texts),
            },
        }
        if let [edit] = &mut self.edits[first_new_edit..] {
            edit.noise = noise::classify(&self.path, self.notation, before, after);
        }
    }

    /// Records a plain `before → after` edit. `texts` holds both values if both are strings.
    fn compare_scalars(&mut self, before: &Value, after: &Value, texts: Option<(ReadableText, ReadableText)>) {
        let mut edit = self.new_edit(EditKind::Change);
        edit.note = match (texts, type_name(before), type_name(after)) {
            (Some((old, new)), ..) => lines::subtle_difference(&old.pieces, &new.pieces).map(str::to_owned),
            (_, Some(old), Some(new)) if old != new => Some(format!("{old} becomes {new}")),
            _ if matches!((before, after), (Value::Hidden(_), Value::Hidden(_))) => Some("changed".to_owned()),
            _ => None,
        };
        // The old value says nothing about what a computed value will be, so the old value is clipped.
        edit.before = Some(if *after == Value::Unknown { show::brief(before) } else { show::value(before) });
        edit.after = Some(show::value(after));
        self.edits.push(edit);
    }

    /// Compares multi-line strings: member by member if they are YAML with different data, and otherwise line by line.
    fn compare_texts(&mut self, old: &ReadableText, new: &ReadableText) {
        let encoding = match (old.is_decoded, new.is_decoded) {
            (true, true) => Some(DECODED_NOTE),
            (true, false) => Some("the old value was base64, and is shown decoded"),
            (false, true) => Some("the new value is base64, and is shown decoded"),
            (false, false) => None,
        };
        let documents = YamlPair::of(&old.pieces, &new.pieces);
        if let Some(YamlPair { before, after, comments_differ }) =
            documents.as_ref().filter(|both| both.before != both.after)
        {
            self.compare_documents(Notation::Yaml, before, after);
            encoding
                .into_iter()
                .chain(comments_differ.then_some("its comments change too"))
                .for_each(|note| self.note(note));
            return;
        }
        let subtle_difference = match old.pieces == new.pieces {
            true => Some("the same text"),
            false => lines::subtle_difference(&old.pieces, &new.pieces).or(documents.map(|_| YAML_REFORMATTED)),
        };
        let notes: Vec<&str> = subtle_difference.into_iter().chain(encoding).collect();
        let mut edit = self.new_edit(EditKind::Text);
        edit.lines = lines::compare(&old.pieces, &new.pieces);
        edit.note = (!notes.is_empty()).then(|| notes.join("; "));
        self.edits.push(edit);
    }

    /// Pairs the elements of two lists, and records which were removed, added, edited or reordered.
    fn compare_lists(&mut self, old: &[Value], new: &[Value]) {
        let partners = pairing::pair(old, new);
        let first_new_edit = self.edits.len();
        let mut is_paired = vec![false; old.len()];
        partners.iter().flatten().for_each(|at| is_paired[*at] = true);
        for (at, removed) in old.iter().enumerate().filter(|(at, _)| !is_paired[*at]) {
            self.descend(PathStep::Index(at), Some("[]".into()), |differ| {
                differ.added_or_removed(EditKind::Remove, removed)
            });
        }
        let is_manifest = self.notation == Notation::Yaml || self.path.starts_with("manifest");
        let mut only_blanks_differ = Vec::new();
        for (at, (element, partner)) in new.iter().zip(&partners).enumerate() {
            match partner.map(|partner| &old[partner]) {
                None => self.descend(PathStep::Index(at), Some("[]".into()), |differ| {
                    differ.added_or_removed(EditKind::Add, element)
                }),
                Some(old_element) if old_element == element => {}
                Some(old_element) if !is_manifest && old_element.loose_hash() == element.loose_hash() => {
                    only_blanks_differ.push((at, old_element, element))
                }
                Some(old_element) => self.compare_element(at, old_element, element, new.len() > 1),
            }
        }
        // Providers swap null and empty values in untouched elements. That is listed only if nothing else differs.
        let has_edits = self.edits.len() > first_new_edit;
        if !has_edits {
            only_blanks_differ
                .iter()
                .for_each(|(at, old_element, element)| self.compare_element(*at, old_element, element, false));
        }
        let mut remarks = Vec::new();
        if !partners.iter().flatten().is_sorted() {
            remarks.push(
                pairing::describe_moves(old, new, &partners)
                    .map_or("reordered".into(), |moves| format!("reordered ({moves})")),
            );
        }
        if has_edits && !only_blanks_differ.is_empty() {
            remarks.push("some values only change between unset and empty".into());
        }
        if !remarks.is_empty() {
            self.note(&format!("{}{}", if has_edits { "also " } else { "" }, remarks.join(", and ")));
        }
    }

    /// Compares two paired list elements. An unnamed element with neighbours gets a note that says which it is.
    fn compare_element(&mut self, at: usize, before: &Value, after: &Value, among_others: bool) {
        let label = pairing::label(before);
        let needs_context = label.is_none() && among_others;
        let first_new_edit = self.edits.len();
        self.descend(PathStep::Index(at), label, |differ| differ.compare(before, after));
        let first_listed = self.edits[first_new_edit..].iter_mut().find(|edit| edit.noise.is_none());
        if let Some(edit) = first_listed.filter(|edit| needs_context && edit.note.is_none()) {
            edit.note = identifying_members(before, after);
        }
    }
}

/// A few unchanged members, such as `where protocol = "tcp"`, to tell an unnamed element from its neighbours.
fn identifying_members(before: &Value, after: &Value) -> Option<String> {
    let unchanged = before
        .entries()
        .iter()
        .filter(|(key, value)| value.as_str().is_some_and(|text| !text.is_empty()) && after.get(key) == value);
    let described = unchanged.take(2).map(|(key, value)| {
        let mut text = String::new();
        show::push_name(&mut text, key);
        format!("{text} = {}", show::brief(value))
    });
    Some(described.collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty()).map(|text| format!("where {text}"))
}

/// The member names of both values, sorted and without repeats.
fn member_names<'a>(before: &'a Value, after: &'a Value) -> Vec<&'a str> {
    let mut names: Vec<&str> = before.entries().iter().chain(after.entries()).map(|(name, _)| name.as_str()).collect();
    names.sort();
    names.dedup();
    names
}

fn type_name(value: &Value) -> Option<&'static str> {
    match value {
        Value::Bool(_) => Some("bool"),
        Value::Number(_) => Some("number"),
        Value::Text(_) | Value::Redacted(_) | Value::Json(_) => Some("string"),
        Value::List(_) => Some("list"),
        Value::Map(_) => Some("object"),
        Value::Null | Value::Unknown | Value::Hidden(_) => None,
    }
}

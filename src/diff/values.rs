//! Walks two values side by side and lists what differs.

use super::documents::Documents;
use super::edit::{Edit, EditKind, REFORMATTED, YAML_REFORMATTED};
use super::lines::{self, Text};
use super::noise::{self, Notation};
use super::{order, pairing, show};
use crate::plan::{Action, Change, Step, Value};

/// Of the attributes that are only named, as a provider computes dozens.
const MOST_NAMED: usize = 5;
const DECODED: &str = "decoded from base64";

pub fn of_change(change: &Change) -> Vec<Edit> {
    let mut differ = Differ { forcing: &change.replace_paths, ..Differ::default() };
    match change.action {
        Action::Create | Action::Read => differ.whole(EditKind::Add, &change.after),
        Action::Delete => differ.whole(EditKind::Remove, &change.before),
        Action::Forget | Action::NoOp => {}
        Action::Replace => differ.replacement(&change.before, &change.after),
        Action::Update | Action::Unknown => differ.compare(&change.before, &change.after),
    }
    noise::mark_repeats(change, &mut differ.edits);
    noise::keep_something(&mut differ.edits);
    differ.edits.sort_by_key(|edit| (!edit.forces_replacement, edit.noise.is_some()));
    if change.action == Action::Update && differ.edits.is_empty() {
        differ
            .edits
            .push(Edit::note("", "no value differs: only what is marked sensitive, or the provider's own data"));
    }
    differ.edits
}

/// The differences between two values called `name`.
pub fn between(name: &str, before: &Value, after: &Value) -> Vec<Edit> {
    let mut differ = Differ::default();
    match name {
        "" => differ.compare(before, after),
        name => {
            differ.notation = Notation::Json;
            differ.member(name, before, after);
        }
    }
    noise::keep_something(&mut differ.edits);
    differ.edits
}

#[derive(Default)]
struct Differ<'a> {
    forcing: &'a [Vec<Step>],
    path: String,
    steps: Vec<Step>,
    notation: Notation,
    edits: Vec<Edit>,
}

impl Differ<'_> {
    /// Every attribute of an object that is created or destroyed.
    fn whole(&mut self, kind: EditKind, object: &Value) {
        if !matches!(object, Value::Map(_) | Value::Null) {
            return self.one_side(kind, object);
        }
        let mut unknown = Vec::new();
        for (name, value) in object.entries() {
            match value {
                Value::Unknown => unknown.push(name.as_str()),
                Value::Null => {}
                _ if kind == EditKind::Remove && value.is_blank() => {}
                _ => self.inside(Step::Key(name.clone()), None, |differ| differ.one_side(kind, value)),
            }
        }
        self.list_names("known after apply", &unknown);
    }

    /// A new object recomputes most of what the old one had, which would bury what was edited.
    fn replacement(&mut self, before: &Value, after: &Value) {
        if !matches!((before, after), (Value::Map(_), Value::Map(_))) {
            return self.compare(before, after);
        }
        let (mut unknown, mut blank) = (Vec::new(), Vec::new());
        for name in names(before, after) {
            let (old, new) = (before.get(name), after.get(name));
            let forces = self.forcing.iter().any(|path| matches!(path.first(), Some(Step::Key(key)) if key == name));
            let zero = |value: &Value| value.is_blank() || *value == Value::Bool(false) || value.as_str() == Some("0");
            match new {
                _ if old == new => {}
                Value::Unknown if !forces => unknown.push(name),
                _ if !forces && new.is_blank() && zero(old) => blank.push(name),
                _ => self.member(name, old, new),
            }
        }
        self.list_names("known after apply", &unknown);
        self.list_names("unset, and was empty, false or 0", &blank);
    }

    fn list_names(&mut self, what: &str, names: &[&str]) {
        if !names.is_empty() {
            let mut note = format!("{what}: ");
            for (at, name) in names.iter().take(MOST_NAMED).enumerate() {
                note.push_str(if at > 0 { ", " } else { "" });
                show::push_name(&mut note, name);
            }
            if names.len() > MOST_NAMED {
                note += &format!(" and {} more", names.len() - MOST_NAMED);
            }
            self.edits.push(Edit::note("", note));
        }
    }

    fn member(&mut self, name: &str, before: &Value, after: &Value) {
        if before != after {
            self.inside(Step::Key(name.into()), None, |differ| differ.compare(before, after));
        }
    }

    fn inside(&mut self, step: Step, label: Option<String>, visit: impl FnOnce(&mut Self)) {
        let length = self.path.len();
        match (&step, label) {
            (_, Some(label)) => self.path.push_str(&label),
            (Step::Key(key), None) => show::push_key(&mut self.path, key),
            (_, None) => self.path.push_str(&show::path_text(std::slice::from_ref(&step))),
        }
        self.steps.push(step);
        visit(self);
        self.steps.pop();
        self.path.truncate(length);
    }

    fn edit(&self, kind: EditKind) -> Edit {
        let along = |path: &Vec<Step>| path.iter().zip(&self.steps).all(|(a, b)| a == b || *a == Step::Element);
        Edit {
            forces_replacement: kind != EditKind::Note && self.forcing.iter().any(along),
            ..Edit::new(kind, &self.path)
        }
    }

    fn note(&mut self, note: &str) {
        self.edits.push(Edit::note(&self.path, note));
    }

    fn one_side(&mut self, kind: EditKind, value: &Value) {
        let mut edit = self.edit(kind);
        if lines::is_multi_line(value)
            && let Some(text) = Text::of(value)
        {
            edit.lines = lines::whole(if kind == EditKind::Add { '+' } else { '-' }, &text.pieces);
            edit.note = text.is_decoded.then(|| DECODED.to_owned());
        } else if value.any(&lines::is_multi_line) {
            return self.each_part(kind, value);
        } else if kind == EditKind::Add {
            edit.after = Some(show::value(value));
        } else {
            edit.before = Some(show::value(value));
        }
        self.edits.push(edit);
    }

    /// So that the lines of a text inside it are lines.
    fn each_part(&mut self, kind: EditKind, value: &Value) {
        for (at, item) in value.items().iter().enumerate() {
            self.inside(Step::Index(at), None, |differ| differ.one_side(kind, item));
        }
        for (name, member) in value.entries().iter().filter(|(_, member)| *member != Value::Null) {
            self.inside(Step::Key(name.clone()), None, |differ| differ.one_side(kind, member));
        }
    }

    fn compare(&mut self, before: &Value, after: &Value) {
        let found = self.edits.len();
        match (before, after) {
            _ if before == after => return,
            (Value::Json(old), Value::Json(new)) if old.value == new.value => self.note(REFORMATTED),
            (Value::Json(old), Value::Json(new)) => self.compare_documents(Notation::Json, &old.value, &new.value),
            (Value::Map(_), Value::Map(_)) => {
                for name in names(before, after) {
                    self.member(name, before.get(name), after.get(name));
                    if self.notation == Notation::Yaml {
                        self.null_member(name, before, after);
                    }
                }
            }
            // No tags, and then some.
            (Value::Null, Value::Map(entries)) | (Value::Map(entries), Value::Null)
                if !entries.is_empty() && self.path == "tags" =>
            {
                names(before, after).into_iter().for_each(|name| self.member(name, before.get(name), after.get(name)));
            }
            (Value::List(old), Value::List(new)) => self.lists(old, new),
            _ => self.leaves(before, after),
        }
        if self.edits.len() == found {
            self.note("a null member was added or removed");
        }
    }

    fn null_member(&mut self, name: &str, before: &Value, after: &Value) {
        let has = |object: &Value| object.entries().binary_search_by(|(key, _)| key.as_str().cmp(name)).is_ok();
        if has(before) != has(after) && before.get(name) == after.get(name) {
            let kind = if has(after) { EditKind::Add } else { EditKind::Remove };
            self.inside(Step::Key(name.into()), None, |differ| differ.one_side(kind, &Value::Null));
        }
    }

    fn compare_documents(&mut self, notation: Notation, before: &Value, after: &Value) {
        let outer = std::mem::replace(&mut self.notation, notation);
        self.compare(before, after);
        self.notation = outer;
    }

    fn leaves(&mut self, before: &Value, after: &Value) {
        let found = self.edits.len();
        match (before, after) {
            (Value::Null, _) if !after.is_blank() => self.one_side(EditKind::Add, after),
            (_, Value::Null) if !before.is_blank() => self.one_side(EditKind::Remove, before),
            _ => match Text::of(before).zip(Text::of(after)) {
                Some((old, new)) if lines::is_multi_line(before) || lines::is_multi_line(after) => {
                    return self.texts(&old, &new);
                }
                texts => self.scalars(before, after, texts),
            },
        }
        if let [edit] = &mut self.edits[found..] {
            edit.noise = noise::of_values(&self.path, self.notation, before, after);
        }
    }

    fn scalars(&mut self, before: &Value, after: &Value, texts: Option<(Text, Text)>) {
        let mut edit = self.edit(EditKind::Change);
        edit.note = match (texts, type_name(before), type_name(after)) {
            (Some((old, new)), ..) => lines::subtlety(&old.pieces, &new.pieces).map(str::to_owned),
            (_, Some(old), Some(new)) if old != new => Some(format!("{old} becomes {new}")),
            _ if matches!((before, after), (Value::Hidden(_), Value::Hidden(_))) => Some("changed".to_owned()),
            _ => None,
        };
        // What a computed object held says nothing about what it will hold.
        edit.before = Some(if *after == Value::Unknown { show::brief(before) } else { show::value(before) });
        edit.after = Some(show::value(after));
        self.edits.push(edit);
    }

    fn texts(&mut self, old: &Text, new: &Text) {
        let encoding = match (old.is_decoded, new.is_decoded) {
            (true, true) => Some(DECODED),
            (true, false) => Some("it was base64, and is shown decoded"),
            (false, true) => Some("it becomes base64, and is shown decoded"),
            (false, false) => None,
        };
        let documents = Documents::of(&old.pieces, &new.pieces);
        if let Some(Documents { before, after, comments_differ }) =
            documents.as_ref().filter(|both| both.before != both.after)
        {
            self.compare_documents(Notation::Yaml, before, after);
            encoding
                .into_iter()
                .chain(comments_differ.then_some("its comments change too"))
                .for_each(|note| self.note(note));
            return;
        }
        let subtlety = match old.pieces == new.pieces {
            true => Some("the same text"),
            false => lines::subtlety(&old.pieces, &new.pieces).or(documents.map(|_| YAML_REFORMATTED)),
        };
        let notes: Vec<&str> = subtlety.into_iter().chain(encoding).collect();
        let mut edit = self.edit(EditKind::Text);
        edit.lines = lines::compare(&old.pieces, &new.pieces);
        edit.note = (!notes.is_empty()).then(|| notes.join("; "));
        self.edits.push(edit);
    }

    fn lists(&mut self, old: &[Value], new: &[Value]) {
        let partners = pairing::pair(old, new);
        let found = self.edits.len();
        let mut kept = vec![false; old.len()];
        partners.iter().flatten().for_each(|at| kept[*at] = true);
        for (at, removed) in old.iter().enumerate().filter(|(at, _)| !kept[*at]) {
            self.inside(Step::Index(at), Some("[]".into()), |differ| differ.one_side(EditKind::Remove, removed));
        }
        let is_manifest = self.notation == Notation::Yaml || self.path.starts_with("manifest");
        let mut blank_only = Vec::new();
        for (at, (element, partner)) in new.iter().zip(&partners).enumerate() {
            match partner.map(|partner| &old[partner]) {
                None => {
                    self.inside(Step::Index(at), Some("[]".into()), |differ| differ.one_side(EditKind::Add, element))
                }
                Some(was) if was == element => {}
                Some(was) if !is_manifest && was.loose_hash() == element.loose_hash() => {
                    blank_only.push((at, was, element))
                }
                Some(was) => self.element(at, was, element, new.len() > 1),
            }
        }
        // Providers rewrite the blanks of untouched elements. They are shown when they are all there is.
        let edited = self.edits.len() > found;
        if !edited {
            blank_only.iter().for_each(|(at, was, element)| self.element(*at, was, element, false));
        }
        let mut remarks = Vec::new();
        if !partners.iter().flatten().is_sorted() {
            remarks.push(
                order::moves(old, new, &partners).map_or("reordered".into(), |moves| format!("reordered ({moves})")),
            );
        }
        if edited && !blank_only.is_empty() {
            remarks.push("empty values respelled".into());
        }
        if !remarks.is_empty() {
            self.note(&format!("{}{}", if edited { "also " } else { "" }, remarks.join(", and ")));
        }
    }

    fn element(&mut self, at: usize, before: &Value, after: &Value, among_others: bool) {
        let label = pairing::label(before);
        let needs_context = label.is_none() && among_others;
        let found = self.edits.len();
        self.inside(Step::Index(at), label, |differ| differ.compare(before, after));
        if let Some(edit) = self.edits[found..]
            .iter_mut()
            .find(|edit| edit.noise.is_none())
            .filter(|edit| needs_context && edit.note.is_none())
        {
            edit.note = context(before, after);
        }
    }
}

/// A few unchanged members, to tell an unnamed element from its neighbours.
fn context(before: &Value, after: &Value) -> Option<String> {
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

fn names<'a>(before: &'a Value, after: &'a Value) -> Vec<&'a str> {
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

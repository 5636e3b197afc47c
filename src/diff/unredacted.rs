//! Wraps the edits between two unredacted values, so that a rule can ask about an edit but cannot print it.

use super::edit::{Edit, EditKind, attribute_of};
use super::values;
use crate::plan::{Change, Value, is_schema_name};

/// An `Edit` that may hold secrets.
#[derive(PartialEq)]
pub struct UnredactedEdit(Edit);

/// The path of an `UnredactedEdit`. A path can hold secrets too: a map's keys, and the values that tell a list's
/// elements apart.
#[derive(Clone, PartialEq)]
pub struct UnredactedPath(String);

impl UnredactedEdit {
    pub fn of_change(change: &Change) -> Vec<Self> {
        values::of_change(change).into_iter().map(Self).collect()
    }

    /// The edits between two whole values, none of which is marked as noise.
    pub fn between(before: &Value, after: &Value) -> Vec<Self> {
        values::between("", before, after).into_iter().map(|edit| Self(Edit { noise: None, ..edit })).collect()
    }

    pub fn path(&self) -> UnredactedPath {
        UnredactedPath(self.0.path.clone())
    }

    /// Whether the value changes from `from` to `to`. Each is an HCL literal such as `true`, or `None` for no value.
    pub fn changes_from_to(&self, from: Option<&str>, to: Option<&str>) -> bool {
        (self.0.before.as_deref(), self.0.after.as_deref()) == (from, to)
    }

    pub fn is_note(&self) -> bool {
        self.0.kind == EditKind::Note
    }

    pub fn is_formatting(&self) -> bool {
        self.0.is_formatting()
    }

    /// Whether neither side has more than an empty value, false or 0.
    pub fn is_blank(&self) -> bool {
        let is_blank = |side: &Option<String>| matches!(side.as_deref(), None | Some("null" | "\"\"" | "[]" | "{}"));
        let is_unset = |side: &Option<String>| is_blank(side) || matches!(side.as_deref(), Some("false" | "0"));
        is_unset(&self.0.before) && is_unset(&self.0.after) && self.0.lines.is_empty()
    }
}

impl UnredactedPath {
    /// The path's text, for comparing and fingerprinting, and never for printing.
    pub fn identity(&self) -> &str {
        &self.0
    }

    /// The top-level attribute, if it looks like a name from the provider's schema, which is no secret. Otherwise `""`.
    pub fn attribute(&self) -> &str {
        let name = attribute_of(&self.0);
        if is_schema_name(name) { name } else { "" }
    }

    /// The path's text, if the redacted diff has the same path, which makes the text safe to print.
    pub fn text_if_visible_in<'a>(&self, redacted: &'a [Edit]) -> Option<&'a str> {
        redacted.iter().map(|edit| edit.path.as_str()).find(|path| *path == self.0)
    }
}

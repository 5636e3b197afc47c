//! Where two unredacted values differ. A rule can ask about an edit, and cannot print it.

use super::edit::{Edit, EditKind, attribute_of};
use super::values;
use crate::plan::{Change, Value, is_schema_name};

#[derive(PartialEq)]
pub struct RealEdit(Edit);

/// It can hold a map's keys, and the values that tell a list's elements apart.
#[derive(Clone, PartialEq)]
pub struct RealPath(String);

impl RealEdit {
    pub fn of_change(change: &Change) -> Vec<Self> {
        values::of_change(change).into_iter().map(Self).collect()
    }

    pub fn between(before: &Value, after: &Value) -> Vec<Self> {
        values::between("", before, after).into_iter().map(|edit| Self(Edit { noise: None, ..edit })).collect()
    }

    pub fn path(&self) -> RealPath {
        RealPath(self.0.path.clone())
    }

    /// Each is a literal, or `None` for no value.
    pub fn goes(&self, from: Option<&str>, to: Option<&str>) -> bool {
        (self.0.before.as_deref(), self.0.after.as_deref()) == (from, to)
    }

    pub fn is_note(&self) -> bool {
        self.0.kind == EditKind::Note
    }

    pub fn is_formatting(&self) -> bool {
        self.0.is_formatting()
    }

    /// Neither side has more than an empty value, false or 0.
    pub fn is_blank(&self) -> bool {
        let is_blank = |side: &Option<String>| matches!(side.as_deref(), None | Some("null" | "\"\"" | "[]" | "{}"));
        let is_unset = |side: &Option<String>| is_blank(side) || matches!(side.as_deref(), Some("false" | "0"));
        is_unset(&self.0.before) && is_unset(&self.0.after) && self.0.lines.is_empty()
    }
}

impl RealPath {
    /// For comparing and fingerprinting, never for printing.
    pub fn identity(&self) -> &str {
        &self.0
    }

    /// The name from the provider's schema that it starts with, which is no secret.
    pub fn attribute(&self) -> &str {
        let name = attribute_of(&self.0);
        if is_schema_name(name) { name } else { "" }
    }

    /// Its text, if a redacted diff shows that already.
    pub fn as_shown_in<'a>(&self, redacted: &'a [Edit]) -> Option<&'a str> {
        redacted.iter().map(|edit| edit.path.as_str()).find(|path| *path == self.0)
    }
}

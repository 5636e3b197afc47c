//! `Edit`: one difference between two values, such as `instance_type: "t3.small" → "t3.large"`.

use serde::{Deserialize, Serialize};

/// The note on JSON that differs only in layout. `Edit::is_formatting` looks for this note and the next two.
pub const JSON_REFORMATTED: &str = "the same JSON, formatted differently";
pub const YAML_REFORMATTED: &str = "the same YAML, with other formatting or comments";
pub const WHITESPACE_ONLY: &str = "whitespace only";

/// What happens to the value at an edit's path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EditKind {
    Add,
    Remove,
    Change,
    /// A multi-line string changes. The edit's `lines` hold the diff.
    Text,
    /// Only the `note` says what differs.
    Note,
}

/// One difference between two values. Its path and values are already text, in HCL's notation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Edit {
    pub kind: EditKind,
    /// Where the values differ, such as `tags.Name`. The path is empty for the whole value, and `[]` in it stands for a
    /// list element that is added or removed.
    pub path: String,
    /// The old value. A long value spans several lines, here and in `after`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// The diff of a multi-line string. Each line starts with `+`, `-`, a space, or `…` for unchanged lines that are
    /// left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<String>,
    /// A remark for the reader, such as "whitespace only".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forces_replacement: bool,
    /// Why the text formats do not give the edit a line of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub noise: Option<Noise>,
}

/// A kind of edit that nobody wrote, and that only comes with other edits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Noise {
    /// The value changes between null and an empty value, false or 0.
    Respelled,
    /// An id, or an empty value, becomes unknown.
    Recomputed,
    /// Another attribute has the same edit, as `tags_all` repeats `tags`.
    Repeated,
}

impl Edit {
    pub fn new(kind: EditKind, path: impl Into<String>) -> Self {
        Self {
            kind,
            path: path.into(),
            before: None,
            after: None,
            lines: Vec::new(),
            note: None,
            forces_replacement: false,
            noise: None,
        }
    }

    /// Whether only whitespace, or the layout of JSON or YAML, differs.
    pub fn is_formatting(&self) -> bool {
        self.note.as_deref().is_some_and(|note| {
            note == JSON_REFORMATTED || note == YAML_REFORMATTED || note.starts_with(WHITESPACE_ONLY)
        })
    }

    pub fn note(path: impl Into<String>, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..Self::new(EditKind::Note, path) }
    }
}

/// The top-level attribute that an edit's path starts with.
pub fn attribute_of(path: &str) -> &str {
    path.split(['.', '[']).next().unwrap_or_default()
}

//! One difference.

use serde::{Deserialize, Serialize};

pub const REFORMATTED: &str = "the same JSON, formatted differently";
pub const YAML_REFORMATTED: &str = "the same YAML, with other formatting or comments";
pub const WHITESPACE: &str = "whitespace only";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EditKind {
    Add,
    Remove,
    Change,
    /// Multi-line text: see `lines`.
    Text,
    /// Only the `note` says what differs.
    Note,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Edit {
    pub kind: EditKind,
    pub path: String,
    /// A long value spans lines.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// Each starts with `+`, `-`, a space, or `…` for unchanged lines that are left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forces_replacement: bool,
    /// Why the text formats do not give it a line of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub noise: Option<Noise>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Noise {
    /// Between null and an empty value, false or 0.
    Respelled,
    /// An id, or an empty value, that becomes unknown.
    Recomputed,
    /// Another attribute has the same edit.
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

    pub fn is_formatting(&self) -> bool {
        self.note
            .as_deref()
            .is_some_and(|note| note == REFORMATTED || note == YAML_REFORMATTED || note.starts_with(WHITESPACE))
    }

    pub fn note(path: impl Into<String>, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..Self::new(EditKind::Note, path) }
    }
}

/// The top-level attribute that an edit's path starts with.
pub fn attribute_of(path: &str) -> &str {
    path.split(['.', '[']).next().unwrap_or_default()
}

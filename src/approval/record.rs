//! The hidden record at the top of the comment. It is public, and its format is released: see docs/formats.md.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::marks;
use super::shown::Shown;
use super::values::ValueRecord;
use crate::names::{Fingerprint, RootName};
use crate::report::Summary;
use crate::verdict::Evidence;

pub(super) const VERSION: u32 = 1;
const OPENING: &str = "<!-- plangate-record ";
const CLOSING: &str = " -->";

/// The first line of the comment of the job called `id`.
pub fn marker(id: &str) -> String {
    format!("<!-- plangate:{id} -->")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    pub head: String,
    pub base: String,
    pub scope: Scope,
    pub run: Run,
    pub summary: Summary,
    /// By label.
    pub gates: BTreeMap<String, LabelRecord>,
    /// Every root and change of the review, for `verify` and `apply`.
    pub changes: Shown,
    /// The values that the review showed. Read them through `shown_values`, since an older record has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<ValueRecord>,
    /// The root's name, where there is just one.
    pub only_root: Option<RootName>,
}

/// Fingerprints of the options that a review ran with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// Those that say what is deployed. Under others, one address is another object.
    pub states: Fingerprint,
    /// Those that say which roots are looked at.
    pub roots: Fingerprint,
    /// The jobs that may decide from this record without planning. An older record has no such list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub jobs: Option<Vec<Fingerprint>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: Option<u64>,
    /// By the forge's clock.
    pub started: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LabelRecord {
    pub shown: Shown,
    /// Why the label was last taken off. It stays until the next push or approval.
    pub refusal: Option<String>,
}

impl Record {
    /// The record on a comment's second line, as of the comment's last write. `None` for one that
    /// is damaged or of a later release, which approves nothing.
    pub fn read(body: &str, written: Timestamp) -> Option<Self> {
        let json = body.lines().nth(1)?.strip_prefix(OPENING)?.strip_suffix(CLOSING)?;
        let mut record = serde_json::from_str::<Self>(json).ok().filter(|record| record.version == VERSION)?;
        for gate in record.gates.values_mut() {
            gate.shown.settle(written);
        }
        Some(record)
    }

    pub fn line(&self) -> String {
        let json = serde_json::to_string(self).unwrap_or_default();
        format!("{OPENING}{}{CLOSING}", json.replace('<', "\\u003c").replace('>', "\\u003e").replace('@', "\\u0040"))
    }

    /// Whether writing it shows a finding for the first time.
    pub fn shows_something_new(&self) -> bool {
        self.gates.values().any(|gate| gate.shown.has_undated())
    }

    pub fn is_complete_review_of(&self, head: &str) -> bool {
        self.summary.complete && self.head == head
    }
}

impl Evidence for Record {
    fn summary(&self) -> Summary {
        self.summary.clone()
    }

    fn has_root(&self, root: &RootName) -> bool {
        self.changes.has(&marks::of_root(root))
    }
}

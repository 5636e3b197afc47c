//! The hidden record at the top of the comment. It is public, and its format is released: see docs/formats.md.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::marks::{self, HiddenKeys};
use super::shown::{Dated, Shown};
use super::values::ValueRecord;
use crate::names::{Fingerprint, RootName};
use crate::report::{Finding, Summary};
use crate::sides::Sides;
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
    /// A record of 0.1 has none, and holds no later plan to its values.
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
    /// The jobs that may decide from this record without planning. A record of 0.1 has no such list.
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

    pub(super) fn is_of_0_1(&self) -> bool {
        self.scope.jobs.is_none()
    }

    pub(super) fn hidden_keys(&self) -> HiddenKeys {
        if self.is_of_0_1() { HiddenKeys::AsShown } else { HiddenKeys::ByInstance }
    }

    /// What it holds of `finding`, if it showed that. One of 0.1 has a fingerprint of what was shown, which
    /// says which object it was only for its own two commits.
    fn mark_of(&self, finding: &Finding, commits: Sides<&str>) -> Fingerprint {
        let is_of_these_commits = self.is_complete_review_of(commits.head) && self.base == commits.base;
        if self.is_of_0_1() && (!finding.ends_with_commit() || is_of_these_commits) {
            return finding.shown_fingerprint.clone().unwrap_or_else(|| finding.fingerprint.clone());
        }
        marks::of_finding(finding, commits)
    }
}

/// The mark of each finding at these `commits`, and when `record` first showed it for `label`.
pub fn date(groups: &[Vec<&Finding>], label: &str, commits: Sides<&str>, record: Option<&Record>) -> Vec<Vec<Dated>> {
    let each = |mark: &dyn Fn(&Finding) -> Fingerprint| -> Vec<Vec<Fingerprint>> {
        groups.iter().map(|findings| findings.iter().map(|finding| mark(finding)).collect()).collect()
    };
    let mut dated = match record.and_then(|record| Some((record, record.gates.get(label)?))) {
        Some((record, gate)) => gate.shown.date(each(&|finding| record.mark_of(finding, commits))),
        None => Shown::default().date(each(&|finding| finding.fingerprint.clone())),
    };
    for (entry, finding) in dated.iter_mut().flatten().zip(groups.iter().flatten()) {
        entry.mark = marks::of_finding(finding, commits);
    }
    dated
}

impl Evidence for Record {
    fn summary(&self) -> Summary {
        self.summary.clone()
    }

    fn has_root(&self, root: &RootName) -> bool {
        self.changes.has(&marks::of_root(root))
    }
}

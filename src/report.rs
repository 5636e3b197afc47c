//! The review as data: what every format prints, and what `--format json` saves.
//! It holds no secret, and each of its messages is prose (see `text`).

use std::iter::Sum;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::config::Rule;
use crate::diff::Edit;
use crate::plan::{Action, Diagnostic};

pub const SCHEMA_VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub roots: Vec<RootReport>,
    /// Those that belong to no root.
    pub findings: Vec<Finding>,
    /// Why the review is incomplete, beyond a root that failed.
    pub errors: Vec<String>,
    pub notes: Vec<String>,
    /// The pull request edits the config file.
    #[serde(default)]
    pub edits_policy: bool,
    /// One for each label that a finding needs.
    pub approvals: Vec<Approval>,
    pub commits: Option<Commits>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commits {
    pub base: String,
    pub base_name: String,
    pub head: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RootReport {
    pub name: String,
    #[serde(flatten)]
    pub status: Status,
    /// Why it was planned.
    pub reason: Option<String>,
    /// The Terragrunt units whose outputs it reads.
    pub upstream: Vec<String>,
    pub totals: Totals,
    /// Of a failed root: those that the engine found before it stopped.
    pub changes: Vec<ChangeReport>,
    pub findings: Vec<Finding>,
    pub fixes: Vec<Fix>,
    pub outputs: Vec<Difference>,
    pub drift: Vec<Difference>,
    /// What base would do and head no longer does.
    pub cancelled: Vec<Difference>,
    /// The engine's warnings and failed checks.
    pub warnings: Vec<Diagnostic>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum Status {
    Planned,
    Failed { errors: Vec<Diagnostic> },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub add: usize,
    pub change: usize,
    pub destroy: usize,
    pub import: usize,
    #[serde(rename = "move")]
    pub moves: usize,
    pub forget: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    PullRequest,
    Unattributed,
    PreExisting,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub location: Option<Location>,
    /// The location is a line of the base commit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_base: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangeReport {
    pub address: String,
    pub action: Action,
    pub origin: Origin,
    #[serde(flatten)]
    pub place: Place,
    pub previous_address: Option<String>,
    pub deposed: Option<String>,
    /// As it is shown; empty for an import without an id.
    pub import_id: Option<String>,
    pub forgets: bool,
    pub diff: Vec<Edit>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    pub address: String,
    pub action: Action,
    pub diff: Vec<Edit>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub rule: Rule,
    pub address: Option<String>,
    pub blocking: bool,
    /// The label that approves it. A blocking finding without one is denied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    pub message: String,
    pub details: Vec<String>,
    pub origin: Origin,
    #[serde(flatten)]
    pub place: Place,
    pub holds_data: bool,
    /// The replacement that sets this one off.
    pub caused_by: Option<String>,
    /// Higher is worse.
    pub harm: u8,
    /// Of its root, rule, address and cause.
    pub fingerprint: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    pub kind: FixKind,
    pub message: String,
    /// Each is one HCL block.
    pub blocks: Vec<String>,
    pub proven: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FixKind {
    Moved,
    ForEach,
    Removed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub label: String,
    pub approved: bool,
    pub by: Option<String>,
    pub at: Option<jiff::Timestamp>,
    /// Why a label that was there did not count.
    pub refusal: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Pass,
    Approved,
    Blocked,
    Incomplete,
}

/// All that the verdict and the first lines of a report depend on, but for the labels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub complete: bool,
    pub totals: Totals,
    pub roots: usize,
    pub failed_roots: usize,
    pub outputs: usize,
    pub gated_destroys: usize,
    pub gated_others: usize,
    pub denied: usize,
}

impl Summary {
    /// The one place where a verdict is made.
    pub fn verdict(&self, approvals: &[Approval]) -> Verdict {
        if !self.complete {
            Verdict::Incomplete
        } else if self.gated_destroys + self.gated_others == 0 {
            Verdict::Pass
        } else if self.denied == 0 && !approvals.is_empty() && approvals.iter().all(|approval| approval.approved) {
            Verdict::Approved
        } else {
            Verdict::Blocked
        }
    }

    pub fn is_empty(&self) -> bool {
        self.totals == Totals::default() && self.outputs + self.gated_others == 0
    }
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Approved => "approved",
            Self::Blocked => "blocked",
            Self::Incomplete => "incomplete",
        }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Self::Pass | Self::Approved => 0,
            Self::Incomplete => 1,
            Self::Blocked => 3,
        }
    }
}

impl Report {
    /// A review that got no further than `error`.
    pub fn failed(error: &anyhow::Error) -> Self {
        Self { errors: vec![crate::text::error_prose(&format!("{error:#}"))], ..Self::default() }
    }

    pub fn all_findings(&self) -> impl Iterator<Item = &Finding> {
        self.roots.iter().flat_map(|root| &root.findings).chain(&self.findings)
    }

    pub fn summary(&self) -> Summary {
        let gated = |test: fn(&Finding) -> bool| {
            self.all_findings().filter(|finding| finding.blocking && test(finding)).count()
        };
        let failed_roots = self.roots.iter().filter(|root| root.has_failed()).count();
        Summary {
            complete: failed_roots == 0 && self.errors.is_empty(),
            totals: self.roots.iter().map(|root| root.totals).sum(),
            roots: self.roots.len(),
            failed_roots,
            outputs: self.roots.iter().map(|root| root.outputs.len()).sum(),
            gated_destroys: gated(Finding::is_destroy),
            gated_others: gated(|finding| !finding.is_destroy()),
            denied: gated(|finding| finding.label.is_none()),
        }
    }

    pub fn verdict(&self) -> Verdict {
        self.summary().verdict(&self.approvals)
    }

    /// Asks `approval` about each label that a finding needs.
    pub fn decide(&mut self, approval: impl Fn(&str) -> Approval) {
        let labels: std::collections::BTreeSet<&str> =
            self.all_findings().filter_map(|finding| finding.label.as_deref()).collect();
        self.approvals = labels.into_iter().map(approval).collect();
    }
}

impl Approval {
    pub fn new(label: &str, approved: bool) -> Self {
        Self { label: label.to_owned(), approved, by: None, at: None, refusal: None }
    }
}

impl RootReport {
    pub fn new(name: &str, status: Status) -> Self {
        Self {
            name: name.to_owned(),
            status,
            reason: None,
            upstream: Vec::new(),
            totals: Totals::default(),
            changes: Vec::new(),
            findings: Vec::new(),
            fixes: Vec::new(),
            outputs: Vec::new(),
            drift: Vec::new(),
            cancelled: Vec::new(),
            warnings: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.status, Status::Failed { .. })
    }

    pub fn errors(&self) -> &[Diagnostic] {
        match &self.status {
            Status::Planned => &[],
            Status::Failed { errors } => errors,
        }
    }
}

impl Finding {
    pub fn is_destroy(&self) -> bool {
        matches!(self.rule, Rule::Delete | Rule::Replace)
    }
}

impl Place {
    pub fn head((file, line): (&str, usize)) -> Self {
        Self { location: Some(Location { file: file.to_owned(), line }), in_base: false }
    }

    pub fn base(at: (&str, usize)) -> Self {
        Self { in_base: true, ..Self::head(at) }
    }
}

impl Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(totals: I) -> Self {
        totals.fold(Self::default(), |a, b| Self {
            add: a.add + b.add,
            change: a.change + b.change,
            destroy: a.destroy + b.destroy,
            import: a.import + b.import,
            moves: a.moves + b.moves,
            forget: a.forget + b.forget,
        })
    }
}

pub const FINGERPRINT_LENGTH: usize = 12;

/// Records in comments hold these, so the recipe is part of their format.
pub fn fingerprint<S: AsRef<str>>(parts: impl IntoIterator<Item = S>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part.as_ref());
    }
    BASE64_STANDARD.encode(&hasher.finalize()[..FINGERPRINT_LENGTH / 4 * 3])
}

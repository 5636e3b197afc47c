//! The review as data: what every format prints, and what `--format json` saves.
//! It holds no secret, and each of its messages is prose (see `text`).

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::iter::Sum;

use serde::{Deserialize, Serialize};

use crate::diff::Edit;
use crate::effects::{Effects, ValueMarks};
use crate::names::{Fingerprint, RootName, RuleId};
use crate::plan::{Action, HIDDEN, STAND_IN, address};
use crate::sides::Sides;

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
    /// Of a report that `ci` or `review` made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<JobMarks>,
}

/// What tells one job from another.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobMarks {
    pub id: String,
    /// Each option and steering variable that is set; `None` where its value is a secret.
    pub options: BTreeMap<String, Option<Fingerprint>>,
    /// Of the options that say what is deployed.
    pub states: Fingerprint,
    /// Part of those is hidden, so `states` can be trusted only for this commit.
    pub only_this_commit: bool,
    /// Of the options that say which roots are looked at.
    pub roots: Fingerprint,
    /// The job, and in a matrix its shards. Empty where one cannot be told from others without a secret.
    pub reusable_by: Vec<Fingerprint>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Commits {
    pub base: String,
    pub base_name: String,
    pub head: String,
    /// What was planned as head also has edits that are in no commit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub head_is_edited: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RootReport {
    pub name: RootName,
    #[serde(flatten)]
    pub status: Status,
    /// Of a workspace that was found: the root as `roots` lists it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub found_in: Option<RootName>,
    /// The variable and backend files that it was given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loaded: Vec<String>,
    /// Why it was planned.
    pub reason: Option<String>,
    /// The roots whose changing outputs it reads, and the Terragrunt units that it depends on.
    pub upstream: Vec<String>,
    pub totals: Totals,
    /// Of a failed root: those that the engine found before it stopped.
    pub changes: Vec<ChangeReport>,
    /// The pull request's edits that are behind its changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<EditReport>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shifts: Vec<ShiftReport>,
    pub findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scans: Vec<ScanReport>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<CostReport>,
    pub fixes: Vec<Fix>,
    pub outputs: Vec<Difference>,
    pub drift: Vec<Difference>,
    /// What base would do and head no longer does.
    pub cancelled: Vec<Difference>,
    /// The engine's warnings and failed checks.
    pub warnings: Vec<Diagnostic>,
    pub notes: Vec<String>,
    /// What `apply` did with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<RootResult>,
    /// Of a report that `ci` or `review` made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value_marks: Option<ValueMarks>,
    #[serde(skip)]
    pub effects: Effects,
    /// The engine's steps and messages, for the job's log.
    #[serde(skip)]
    pub log: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub summary: String,
    pub detail: String,
    pub file: Option<String>,
    pub line: Option<usize>,
    /// Of a warning: base's plan has it too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pre_existing: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct EditReport {
    #[serde(flatten)]
    pub place: Place,
    pub summary: String,
}

/// One scanner's run in one root. Its new findings are among the root's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ScanReport {
    pub scanner: String,
    /// Without a base, every finding counts as new.
    pub compared: bool,
    pub new: usize,
    pub old: usize,
    pub fixed: usize,
    pub suppressed: usize,
    /// Of each finding that blocks, or would if it were new.
    pub gated: Vec<Fingerprint>,
}

/// For a month.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CostReport {
    pub currency: String,
    pub monthly_cents: i64,
    /// Unless it is `compared`, all of the cost.
    pub difference_cents: i64,
    pub compared: bool,
    /// The largest few.
    pub causes: Vec<CostCause>,
    pub other_causes: usize,
    /// Resources that the estimate has no price for.
    pub unpriced: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CostCause {
    pub address: String,
    pub difference_cents: i64,
}

/// A `count` whose objects go to other indexes. They are named by their value of `key`, as it is shown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShiftReport {
    pub resource: String,
    pub key: String,
    pub gone: Vec<String>,
    pub shifted: Vec<String>,
    pub added: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum Status {
    Planned,
    /// A finding or a note says why.
    NotPlanned,
    Failed {
        errors: Vec<Diagnostic>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RootResult {
    Applied,
    AppliedEarlier,
    Unchanged,
    Failed,
    Refused,
    /// For another root's sake, or because the job was interrupted. A note says which.
    Skipped,
    /// Its review had no plan of it either.
    LeftOut,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    PullRequest,
    #[default]
    Unattributed,
    PreExisting,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// Where a key of its address is hidden: which of its block's instances it is, such as "2 of 5".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instance: Option<String>,
    /// Places among its root's `edits`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<usize>,
    pub diff: Vec<Edit>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    pub address: String,
    pub action: Action,
    pub diff: Vec<Edit>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Finding {
    pub rule: RuleId,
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
    /// Those of its details that say what makes the loss final.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub no_way_back: Vec<String>,
    /// The replacement that sets this one off.
    pub caused_by: Option<String>,
    /// Higher is worse.
    pub harm: u8,
    /// Of its root, rule, address and cause; of none of them that is hidden.
    pub fingerprint: Fingerprint,
    /// The fingerprint cannot tell it from a finding of another commit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_this_commit: bool,
    /// Of its address and cause as they are shown, where that is another. The records of 0.1 hold it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown_fingerprint: Option<Fingerprint>,
    /// A block for the config file that would settle it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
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
    /// Half of a move between two roots: `removed` in the one, `import` in the other.
    Leave,
    Import,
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
    pub fn gated(&self) -> usize {
        self.gated_destroys + self.gated_others
    }

    /// Whether nothing is left that blocks.
    pub fn is_cleared_by(&self, approvals: &[Approval]) -> bool {
        let are_all_given = !approvals.is_empty() && approvals.iter().all(|approval| approval.approved);
        self.complete && self.denied == 0 && (self.gated() == 0 || are_all_given)
    }

    pub fn is_empty(&self) -> bool {
        self.totals == Totals::default() && self.outputs + self.gated_others == 0
    }
}

impl PartialEq for Commits {
    fn eq(&self, other: &Self) -> bool {
        (&self.base, &self.base_name, &self.head) == (&other.base, &other.base_name, &other.head)
    }
}

impl Commits {
    pub fn ids(&self) -> Sides<&str> {
        Sides { base: &self.base, head: &self.head }
    }
}

impl JobMarks {
    pub fn states_at(&self, head: &str) -> Fingerprint {
        if self.only_this_commit { Fingerprint::of([&self.states, head]) } else { self.states.clone() }
    }
}

impl Report {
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

    /// Those that its findings need.
    pub fn labels(&self) -> BTreeSet<&str> {
        self.all_findings().filter_map(|finding| finding.label.as_deref()).collect()
    }
}

impl Approval {
    pub fn new(label: &str, approved: bool) -> Self {
        Self { label: label.to_owned(), approved, by: None, at: None, refusal: None }
    }
}

impl RootReport {
    pub fn new(name: &RootName, status: Status) -> Self {
        Self {
            name: name.clone(),
            status,
            found_in: None,
            loaded: Vec::new(),
            reason: None,
            upstream: Vec::new(),
            totals: Totals::default(),
            changes: Vec::new(),
            edits: Vec::new(),
            shifts: Vec::new(),
            findings: Vec::new(),
            scans: Vec::new(),
            cost: None,
            fixes: Vec::new(),
            outputs: Vec::new(),
            drift: Vec::new(),
            cancelled: Vec::new(),
            warnings: Vec::new(),
            notes: Vec::new(),
            result: None,
            value_marks: None,
            effects: Effects::default(),
            log: Vec::new(),
        }
    }

    /// All the workspaces of a root are in one report, so any of them shows that it was reviewed.
    pub fn answers_for(&self, root: &RootName) -> bool {
        self.name == *root || self.found_in.as_ref() == Some(root)
    }

    /// Whether applying it would write anything, or it blocks.
    pub fn has_work(&self) -> bool {
        let changes_state = self.changes.iter().any(|change| change.action != Action::Read);
        changes_state || !self.outputs.is_empty() || self.findings.iter().any(|finding| finding.blocking)
    }

    /// Of a plan that is applied. Its review has shown them, without what another root has since put out as a secret.
    pub fn forget_values(&mut self) {
        self.changes.iter_mut().for_each(|change| change.diff.clear());
        self.outputs.iter_mut().for_each(|output| output.diff.clear());
        self.drift.clear();
        self.shifts.clear();
    }

    /// By address, the place of the first edit behind each change that has one.
    pub fn edited_places(&self) -> HashMap<&str, &Place> {
        let place = |change: &ChangeReport| Some(&self.edits.get(*change.edits.first()?)?.place);
        self.changes.iter().filter_map(|change| Some((change.address.as_str(), place(change)?))).collect()
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.status, Status::Failed { .. })
    }

    pub fn errors(&self) -> &[Diagnostic] {
        match &self.status {
            Status::Planned | Status::NotPlanned => &[],
            Status::Failed { errors } => errors,
        }
    }
}

impl RootResult {
    /// No later run has anything left to do for it.
    pub fn is_settled(self) -> bool {
        matches!(self, Self::Applied | Self::AppliedEarlier | Self::Unchanged | Self::LeftOut)
    }
}

impl ChangeReport {
    /// The same for its object in another plan, also where a key is hidden or made up.
    pub fn identity(&self) -> String {
        match &self.instance {
            Some(instance) => format!("{} {instance}", address::without_keys(&self.address)),
            None if self.action == Action::Create && self.address.contains(STAND_IN) => self.identity_without_key(),
            None => self.address.clone(),
        }
    }

    /// What a preview knows it by, if its key was not known before the apply.
    pub fn identity_without_key(&self) -> String {
        format!("{} {STAND_IN}", address::without_keys(&self.address))
    }

    /// Tells it from the other changes of its plan.
    pub fn key(&self) -> String {
        format!("{} {}", self.address, self.deposed.as_deref().unwrap_or_default())
    }
}

impl Finding {
    pub fn is_destroy(&self) -> bool {
        self.rule == RuleId::DELETE || self.rule == RuleId::REPLACE
    }

    pub fn is_scanners(&self) -> bool {
        self.rule.scanner().is_some()
    }

    /// A report of 0.1 does not say so, and has only the address to go by.
    pub fn ends_with_commit(&self) -> bool {
        self.only_this_commit || self.address.as_ref().is_some_and(|address| address.contains(&format!("[{HIDDEN} ")))
    }
}

impl Diagnostic {
    /// One of plangate's own, which holds nothing from a plan.
    pub fn own(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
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

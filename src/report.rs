//! The review as data: what every output format prints, and what `--format json` saves. A report holds no secret, and
//! each of its messages is prose in the sense of the `text` module.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::iter::Sum;

use serde::{Deserialize, Serialize};

use crate::diff::Edit;
use crate::effects::{Effects, ValueFingerprints};
use crate::names::{Fingerprint, RootName, RuleId};
use crate::plan::{Action, HIDDEN, STAND_IN, address};
use crate::sides::Sides;
use crate::text::{clip, code};

/// The start of the message for an object whose module is removed or disabled. The comment groups such deletes by it.
pub const LOST_MODULE: &str = "Its module,";

/// The message for an object whose block is removed. The comment leaves it out where the row's edit says the same.
pub const BLOCK_REMOVED: &str = "Its `resource` block was removed.";
/// The start of the sentence that names the edit behind a change to an unedited block.
pub const BLOCK_UNCHANGED: &str = "Its own block is unchanged, but";

/// The version of the report's JSON format.
pub const SCHEMA_VERSION: u32 = 1;

/// The result of reviewing all selected roots.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub roots: Vec<RootReport>,
    /// The findings that belong to no root.
    pub findings: Vec<Finding>,
    /// The reasons why the review is incomplete, other than a root that failed.
    pub errors: Vec<String>,
    pub notes: Vec<String>,
    /// Whether the pull request edits plangate's config file.
    #[serde(default)]
    pub edits_policy: bool,
    /// One approval for each requirement that a finding has.
    pub approvals: Vec<Approval>,
    /// The other open pull requests that change the same objects, or destroy something in the same roots.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overlaps: Vec<Overlap>,
    pub commits: Option<Commits>,
    /// The job that made the report. Only `ci` and `review` set this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<JobFingerprints>,
}

/// Where another open pull request meets this one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Overlap {
    pub pull_request: u64,
    pub url: Option<String>,
    pub roots: Vec<RootOverlap>,
}

/// What another open pull request does in a root that this one changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RootOverlap {
    pub root: RootName,
    /// The objects that both pull requests change.
    pub addresses: Vec<String>,
    pub destroys: bool,
    /// Whether the other pull request changes too many objects in the root for its record to list them.
    pub changes_many: bool,
}

/// Fingerprints of a job's options, which tell one CI job from another without revealing the options.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobFingerprints {
    pub id: String,
    /// A fingerprint for each option that is set, and for each environment variable that influences the plans. The
    /// entry is `None` if the value is a secret.
    pub options: BTreeMap<String, Option<Fingerprint>>,
    /// The fingerprint of the options that choose which states are planned.
    pub states: Fingerprint,
    /// Whether a part of those options is hidden as a secret, so that `states` can be trusted only for this commit.
    pub only_this_commit: bool,
    /// The fingerprint of the options that choose which roots are reviewed.
    pub roots: Fingerprint,
    /// The jobs that may reuse this review instead of planning again: this job and, in a matrix, its shards. The list
    /// is empty if any of them always plans, or can be told from other jobs only by a secret.
    pub reusable_by: Vec<Fingerprint>,
}

/// The two commits that were compared.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Commits {
    pub base: String,
    /// The name by which base was given, such as a branch name.
    pub base_name: String,
    pub head: String,
    /// Whether the files that were planned as head also have uncommitted edits.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub head_is_edited: bool,
}

/// The part of the report that is about one root.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RootReport {
    pub name: RootName,
    #[serde(flatten)]
    pub status: RootStatus,
    /// For a workspace that was discovered during planning, the name of its root as `plangate roots` lists it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub found_in: Option<RootName>,
    /// The root that has this root's state on the base branch, if that is another root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub formerly: Option<RootName>,
    /// The variable files and backend files that the root was planned with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loaded: Vec<String>,
    /// Why the root was planned.
    pub reason: Option<String>,
    /// The roots whose changing outputs this root reads, and the Terragrunt units that this root depends on.
    pub upstream: Vec<String>,
    pub totals: Totals,
    /// The resource changes. For a failed root, these are the changes that the engine found before it stopped.
    pub changes: Vec<ChangeReport>,
    /// The pull request's source edits that cause the `changes`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<EditReport>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shifts: Vec<ShiftReport>,
    pub findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scans: Vec<ScanReport>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<CostReport>,
    pub fixes: Vec<SuggestedFix>,
    pub outputs: Vec<DifferenceReport>,
    /// The objects that were changed outside the engine.
    pub drift: Vec<DifferenceReport>,
    /// The changes that base's plan would make and head's plan no longer makes.
    pub cancelled: Vec<DifferenceReport>,
    /// The engine's warnings and failed checks.
    pub warnings: Vec<Diagnostic>,
    pub notes: Vec<String>,
    /// What `apply` did with the root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<RootApplyResult>,
    /// The state that `apply` leaves the root in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<RootState>,
    /// Fingerprints of the values that the report shows, for the record. `ci` and `review` set this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value_marks: Option<ValueFingerprints>,
    /// The unredacted values of a plan made after the merge, which are compared with the review and never stored.
    #[serde(skip)]
    pub effects: Effects,
    /// The engine's steps and messages, for the job's log.
    #[serde(skip)]
    pub log: Vec<String>,
}

/// An error or a warning from the engine, a scanner or plangate, with its secrets hidden.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub summary: String,
    pub detail: String,
    pub file: Option<String>,
    pub line: Option<usize>,
    /// For a warning, whether base's plan gives the same warning.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pre_existing: bool,
}

/// An edit of the source code, described in a phrase such as "`instance_type` is edited".
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct EditReport {
    #[serde(flatten)]
    pub place: Place,
    pub summary: String,
}

/// The counts from one scanner's run on one root. The new findings themselves are in `RootReport::findings`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ScanReport {
    pub scanner: String,
    /// Whether head's results were compared with base's. Without a comparison, every finding counts as new.
    pub compared: bool,
    pub new: usize,
    pub old: usize,
    pub fixed: usize,
    pub suppressed: usize,
    /// The fingerprint of each finding that blocks, or that would block if it were new.
    pub gated: Vec<Fingerprint>,
}

/// The estimated monthly cost of one root.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CostReport {
    pub currency: String,
    pub monthly_cents: i64,
    /// Head's cost minus base's cost, or the whole cost if `compared` is false.
    pub difference_cents: i64,
    pub compared: bool,
    /// The few resources whose cost changes most.
    pub causes: Vec<CostCause>,
    /// The number of further resources whose cost changes.
    pub other_causes: usize,
    /// The number of resources that the estimate has no price for.
    pub unpriced: usize,
}

/// A resource whose monthly cost changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CostCause {
    pub address: String,
    pub difference_cents: i64,
}

/// A resource with `count` whose objects move to other indexes, as when an element is removed from the middle of a
/// list. `gone`, `shifted` and `added` name each object by the redacted value of its attribute `key`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShiftReport {
    pub resource: String,
    pub key: String,
    pub gone: Vec<String>,
    pub shifted: Vec<String>,
    pub added: Vec<String>,
}

/// Whether head's plan of a root was made.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum RootStatus {
    Planned,
    /// No plan was attempted. A finding or a note says why.
    NotPlanned,
    Failed {
        errors: Vec<Diagnostic>,
    },
}

/// What `apply` did with a root.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RootApplyResult {
    Applied,
    AppliedEarlier,
    Unchanged,
    Failed,
    Refused,
    /// The root was not applied because of another root, or because the job was interrupted. A note says which.
    Skipped,
    /// The root was not planned, and its review had no plan of it either.
    LeftOut,
}

/// Where a root stands between two runs of `apply`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum RootState {
    /// The root is applied up to a known commit. A merge that reaches it moves it on.
    #[default]
    Current,
    /// No engine has started to apply it. Any later run tries it.
    Waiting,
    /// Its plan has something that no review showed, or that nobody approved.
    Refused,
    /// The engine reported an error, and saved the state. A re-run, or a merge that reaches the root, tries it again.
    Failed,
    /// The engine started, and its state may not have been saved. Only a person's approval moves the root on.
    Unknown,
}

/// The number of changes of each kind, as in the engine's `Plan:` line.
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

/// Whether the pull request causes a change or a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    PullRequest,
    /// The origin is unknown, for example because base's plan failed.
    #[default]
    Unattributed,
    /// Base has the change or finding too.
    PreExisting,
}

/// A line of a file in the repository.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
}

/// The line that a change, an edit or a finding points to, if it is known, and the side that the line is on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub location: Option<Location>,
    /// Whether `location` is a line of the base commit, rather than of head.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_base: bool,
}

/// A planned change to one resource instance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangeReport {
    pub address: String,
    pub action: Action,
    pub origin: Origin,
    #[serde(flatten)]
    pub place: Place,
    /// The address that the object is moved from.
    pub previous_address: Option<String>,
    /// The engine's key for a deposed object, which is one left over from a `create_before_destroy` replacement.
    pub deposed: Option<String>,
    /// The redacted id of an import. The id is empty for an import that has none.
    pub import_id: Option<String>,
    /// Whether the object is removed from the state without being destroyed.
    pub forgets: bool,
    /// Whether this is a replacement or a delete that loses nothing, such as a new task definition.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub routine: bool,
    /// If a key in the address is hidden, the position among the instances of the resource block, such as "2 of 5".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instance: Option<String>,
    /// The source edits that cause this change, as indexes into `RootReport::edits`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<usize>,
    pub diff: Vec<Edit>,
}

/// A changed output, a drifted object or a cancelled change. These need less detail than a [`ChangeReport`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DifferenceReport {
    pub address: String,
    pub action: Action,
    pub diff: Vec<Edit>,
}

/// Something that a rule or a scanner wants a reviewer to see, worded and with its secrets hidden.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Finding {
    pub rule: RuleId,
    pub address: Option<String>,
    pub blocking: bool,
    /// The key of the `Requirement` that approves the finding, which is a label's name unless reviews are needed. A
    /// blocking finding without one is denied: nothing can approve it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    pub message: String,
    pub details: Vec<String>,
    pub origin: Origin,
    #[serde(flatten)]
    pub place: Place,
    /// Whether the object stores data, as a database or a bucket does.
    pub holds_data: bool,
    /// Whether the finding is about a replacement or a delete that loses nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub routine: bool,
    /// Whether a `rule` block of the config decided what the finding needs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub set_by_rule_block: bool,
    /// The sentence of `details` that says how the loss can be undone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub way_back: Option<String>,
    /// The `details` that explain why the loss cannot be undone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub no_way_back: Vec<String>,
    /// The address of the resource whose replacement causes this replacement.
    pub caused_by: Option<String>,
    /// For a destroy that another root causes, the steps from the edited line to the output that this root reads.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub chain: Vec<ChainStep>,
    /// The rank by which findings are sorted. Higher is worse.
    pub harm: u8,
    /// The fingerprint of the finding's root, rule, address and cause. Any hidden part of them is left out.
    pub fingerprint: Fingerprint,
    /// The fingerprint of the existing object that the finding is about. An approval is for that object alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<Fingerprint>,
    /// Whether the fingerprint is valid for this commit only, because a different finding of another commit could have
    /// the same fingerprint.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_this_commit: bool,
    /// The fingerprint of the address and cause as they are displayed, if that differs from `fingerprint`. Records
    /// written by plangate 0.1 hold this form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown_fingerprint: Option<Fingerprint>,
    /// A block for plangate's config file that would resolve the finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
}

/// One step on the way from an edit to a destroy in another root.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum ChainStep {
    Edit(Location),
    /// A change to the objects of a resource block.
    Change {
        root: RootName,
        block: String,
        action: Action,
    },
    Output {
        root: RootName,
        name: String,
    },
}

impl ChainStep {
    /// The step as prose, without the root of a change.
    pub fn phrase(&self) -> String {
        match self {
            Self::Edit(Location { file, line }) => code(&format!("{file}:{line}")),
            Self::Change { block, action: Action::Delete, .. } => format!("{} is destroyed", code(block)),
            Self::Change { block, action, .. } => format!("{} is {}d", code(block), action.name()),
            Self::Output { root, name } => format!("the output {} of {}", code(name), code(root)),
        }
    }
}

/// HCL that the author can paste so that an object is kept instead of destroyed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SuggestedFix {
    pub kind: FixKind,
    pub message: String,
    /// The HCL to paste, one block in each string.
    pub blocks: Vec<String>,
    /// Whether a second plan with the blocks confirmed that they work.
    pub proven: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FixKind {
    /// `moved` blocks for renamed resources.
    Moved,
    /// A switch from `count` to `for_each`, with its `moved` blocks.
    ForEach,
    /// `removed` blocks, which stop managing objects without destroying them.
    Removed,
    /// The `removed` blocks for the root that an object leaves, in a move between two roots.
    Leave,
    /// `import` blocks for objects that exist: those that arrive from another root, or that a create would overwrite.
    Import,
}

/// Whether a requirement of some findings is met, and who met it when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub label: String,
    pub approved: bool,
    pub by: Option<String>,
    pub at: Option<jiff::Timestamp>,
    /// Why the label did not count, although it was on the pull request. For reviews, a whole sentence on what stands in
    /// their way.
    pub refusal: Option<String>,
    /// Set where reviews are needed and a forge was asked for them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reviews: Option<ReviewProgress>,
}

/// Who has approved with a review, and who is still needed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReviewProgress {
    pub required: usize,
    /// The people whose reviews count for all the findings, in the order in which they approved.
    pub approved_by: Vec<String>,
    /// Whether a code owner's review is needed and missing.
    pub lacks_owner: bool,
    /// The users and teams whose reviews can count. The list is empty if those of all writers can.
    pub allowed: Vec<String>,
    pub ignored: Vec<IgnoredReview>,
    /// The teams among the code owners whose members the token cannot see.
    pub unreadable_teams: Vec<String>,
}

/// An approving review that does not count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IgnoredReview {
    pub by: String,
    pub reason: String,
}

/// Everything that the verdict and the first lines of a report depend on, except for the labels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// Whether no root failed and there was no other error.
    pub complete: bool,
    pub totals: Totals,
    pub roots: usize,
    pub failed_roots: usize,
    /// The number of outputs that change.
    pub outputs: usize,
    /// The number of blocking findings that are about a delete or a replacement.
    pub gated_destroys: usize,
    /// The number of all other blocking findings.
    pub gated_others: usize,
    /// The number of blocking findings that no label can approve.
    pub denied: usize,
    #[serde(default, skip_serializing_if = "HarmCounts::is_empty")]
    pub harm: HarmCounts,
    /// The loss that the headline names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worst_loss: Option<WorstLoss>,
}

/// The most harmful loss of a review. The names are cut to a length that fits a headline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorstLoss {
    pub rule: RuleId,
    pub address: String,
    /// The root's name, if the review has several roots.
    pub root: Option<String>,
}

impl WorstLoss {
    fn of(report: &Report) -> Option<Self> {
        let losses = report
            .findings_with_roots()
            .filter(|(_, finding)| (finding.is_destroy() && !finding.routine) || finding.is_loss_without_destroy());
        // Among equal losses, the one that comes from another root is the one that the author is least likely to expect.
        let (root, finding) = losses.min_by_key(|(_, finding)| {
            Reverse((finding.blocking, finding.harm, finding.chain.len(), finding.caused_by.is_none()))
        })?;
        Some(Self {
            rule: finding.rule.clone(),
            address: clip(finding.address.as_ref()?, 100).into_owned(),
            root: (report.roots.len() > 1).then(|| clip(&root.name, 60).into_owned()),
        })
    }
}

/// The changes whose harm is not what the engine's totals suggest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HarmCounts {
    /// The replacements that lose nothing.
    pub redeploys: usize,
    /// The deletes that lose nothing.
    pub routine_deletes: usize,
    /// The creates that wipe out an existing object.
    pub overwritten: usize,
    /// The objects that lose data without being destroyed.
    pub losing_data: usize,
    /// The objects that stay in another account, project or region.
    pub orphaned: usize,
    /// The objects that no state tracks once a root is deleted or its backend changes.
    pub unmanaged: usize,
    /// The number of blocking findings about objects that are overwritten, lose data, are orphaned or become unmanaged.
    pub gated_losses: usize,
}

impl HarmCounts {
    fn of(report: &Report) -> Self {
        let routine = |action| {
            let changes = report.roots.iter().flat_map(|root| &root.changes);
            changes.filter(|change| change.routine && change.action == action).count()
        };
        let objects_with_loss = |rule: RuleId| {
            let in_root = |root: &RootReport| {
                let losses = root.findings.iter().filter(|finding| finding.rule == rule && finding.is_hidden_loss());
                let addresses = BTreeSet::from_iter(losses.filter_map(|finding| finding.address.as_ref()));
                // An object that is destroyed as well is counted as destroyed.
                let destroyed = root.changes.iter().filter(|change| change.action.destroys() && !change.routine);
                (&addresses - &destroyed.map(|change| &change.address).collect()).len()
            };
            report.roots.iter().map(in_root).sum()
        };
        Self {
            redeploys: routine(Action::Replace),
            routine_deletes: routine(Action::Delete),
            overwritten: objects_with_loss(RuleId::OVERWRITE),
            losing_data: objects_with_loss(RuleId::HARMFUL_UPDATE),
            orphaned: objects_with_loss(RuleId::ORPHANED_OBJECT),
            unmanaged: report.all_findings().filter(|finding| finding.leaves_object_unmanaged()).count(),
            gated_losses: report
                .all_findings()
                .filter(|finding| finding.blocking && finding.is_loss_without_destroy())
                .count(),
        }
    }

    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Summary {
    /// The number of blocking findings.
    pub fn blocking_count(&self) -> usize {
        self.gated_destroys + self.gated_others
    }

    /// Whether the review is complete and, given `approvals`, nothing is left that blocks.
    pub fn is_cleared_by(&self, approvals: &[Approval]) -> bool {
        let are_all_given = !approvals.is_empty() && approvals.iter().all(|approval| approval.approved);
        self.complete && self.denied == 0 && (self.blocking_count() == 0 || are_all_given)
    }

    /// Whether no resource or output changes, and nothing blocks.
    pub fn is_empty(&self) -> bool {
        self.totals == Totals::default() && self.outputs + self.gated_others == 0
    }
}

impl PartialEq for Commits {
    // `head_is_edited` is ignored: only the commits and the name of base are compared.
    fn eq(&self, other: &Self) -> bool {
        (&self.base, &self.base_name, &self.head) == (&other.base, &other.base_name, &other.head)
    }
}

impl Commits {
    pub fn ids(&self) -> Sides<&str> {
        Sides { base: &self.base, head: &self.head }
    }
}

impl JobFingerprints {
    /// The `states` fingerprint, combined with the commit `head` if it can be trusted only for that commit.
    pub fn states_at(&self, head: &str) -> Fingerprint {
        if self.only_this_commit { Fingerprint::of([&self.states, head]) } else { self.states.clone() }
    }
}

impl Report {
    pub fn all_findings(&self) -> impl Iterator<Item = &Finding> {
        self.roots.iter().flat_map(|root| &root.findings).chain(&self.findings)
    }

    /// The findings of the roots, each with its root.
    pub fn findings_with_roots(&self) -> impl Iterator<Item = (&RootReport, &Finding)> {
        self.roots.iter().flat_map(|root| root.findings.iter().map(move |finding| (root, finding)))
    }

    pub fn summary(&self) -> Summary {
        let count_blocking = |test: fn(&Finding) -> bool| {
            self.all_findings().filter(|finding| finding.blocking && test(finding)).count()
        };
        let failed_roots = self.roots.iter().filter(|root| root.has_failed()).count();
        Summary {
            complete: failed_roots == 0 && self.errors.is_empty(),
            totals: self.roots.iter().map(|root| root.totals).sum(),
            roots: self.roots.len(),
            failed_roots,
            outputs: self.roots.iter().map(|root| root.outputs.len()).sum(),
            gated_destroys: count_blocking(Finding::is_destroy),
            gated_others: count_blocking(|finding| !finding.is_destroy()),
            denied: count_blocking(|finding| finding.label.is_none()),
            harm: HarmCounts::of(self),
            worst_loss: WorstLoss::of(self),
        }
    }

    /// The keys of the findings' requirements.
    pub fn labels(&self) -> BTreeSet<&str> {
        self.all_findings().filter_map(|finding| finding.label.as_deref()).collect()
    }
}

impl Approval {
    pub fn new(label: &str, approved: bool) -> Self {
        Self { label: label.to_owned(), approved, by: None, at: None, refusal: None, reviews: None }
    }
}

impl RootReport {
    pub fn new(name: &RootName, status: RootStatus) -> Self {
        Self {
            name: name.clone(),
            status,
            found_in: None,
            formerly: None,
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
            state: None,
            value_marks: None,
            effects: Effects::default(),
            log: Vec::new(),
        }
    }

    /// Whether this is the report of `root` or of one of its discovered workspaces. All workspaces of a root are
    /// reviewed together, so any one of them shows that the root was reviewed.
    pub fn covers(&self, root: &RootName) -> bool {
        self.name == *root || self.found_in.as_ref() == Some(root)
    }

    /// Whether applying the root would write anything, or the root has a blocking finding.
    pub fn has_work(&self) -> bool {
        let changes_state = self.changes.iter().any(|change| change.action != Action::Read);
        changes_state || !self.outputs.is_empty() || self.findings.iter().any(|finding| finding.blocking)
    }

    /// Removes all attribute values from the report of a plan that is applied. The review has already shown the values,
    /// and by now they may include a secret that another root has output since.
    pub fn clear_values(&mut self) {
        self.changes.iter_mut().for_each(|change| change.diff.clear());
        self.outputs.iter_mut().for_each(|output| output.diff.clear());
        self.drift.clear();
        self.shifts.clear();
    }

    /// Maps the address of each change that an edit causes to the place of the first such edit.
    pub fn edited_places(&self) -> HashMap<&str, &Place> {
        let place = |change: &ChangeReport| Some(&self.edits.get(*change.edits.first()?)?.place);
        self.changes.iter().filter_map(|change| Some((change.address.as_str(), place(change)?))).collect()
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.status, RootStatus::Failed { .. })
    }

    pub fn errors(&self) -> &[Diagnostic] {
        match &self.status {
            RootStatus::Planned | RootStatus::NotPlanned => &[],
            RootStatus::Failed { errors } => errors,
        }
    }
}

impl ChangeReport {
    /// A text that identifies the same object in another plan, even if a key in the address is hidden, or is a
    /// placeholder for a key that a preview did not know.
    pub fn identity(&self) -> String {
        match &self.instance {
            Some(instance) => format!("{} {instance}", address::without_keys(&self.address)),
            None if self.action == Action::Create && self.address.contains(STAND_IN) => self.identity_without_key(),
            None => self.address.clone(),
        }
    }

    /// The identity that a preview gives this object if the object's key was not known before the apply.
    pub fn identity_without_key(&self) -> String {
        format!("{} {STAND_IN}", address::without_keys(&self.address))
    }

    /// A text that tells this change from the other changes of the same plan.
    pub fn key(&self) -> String {
        format!("{} {}", self.address, self.deposed.as_deref().unwrap_or_default())
    }
}

impl Finding {
    pub fn is_destroy(&self) -> bool {
        self.rule == RuleId::DELETE || self.rule == RuleId::REPLACE
    }

    /// Whether the finding is about a loss that the plan does not call a destroy. The warnings that these rules give
    /// for other cases have no harm.
    pub fn is_hidden_loss(&self) -> bool {
        self.harm > 0 && [RuleId::OVERWRITE, RuleId::HARMFUL_UPDATE, RuleId::ORPHANED_OBJECT].contains(&self.rule)
    }

    /// Whether the finding is about an object that keeps running in a state which no root uses any more.
    fn leaves_object_unmanaged(&self) -> bool {
        self.address.is_some() && [RuleId::ORPHANED_ROOT, RuleId::BACKEND_CHANGED].contains(&self.rule)
    }

    fn is_loss_without_destroy(&self) -> bool {
        self.is_hidden_loss() || self.leaves_object_unmanaged()
    }

    /// The sentences that say whether the loss can be undone.
    pub fn recovery(&self) -> impl Iterator<Item = &String> {
        self.way_back.iter().chain(&self.no_way_back)
    }

    /// Whether the finding says what a change does to one object, beyond the change's action. A plan after the merge
    /// may have such a finding only if a review showed it.
    pub fn describes_an_effect(&self) -> bool {
        // A destroy and a `rule` block repeat the action. `perpetual-diff` is advice on the source, which a review gives only once.
        // Whether a `forget` is warned of depends on the other roots of the review.
        let is_other =
            self.is_destroy() || [RuleId::POLICY, RuleId::PERPETUAL_DIFF, RuleId::FORGET].contains(&self.rule);
        self.address.is_some() && !is_other && !self.is_from_scanner()
    }

    pub fn is_from_scanner(&self) -> bool {
        self.rule.scanner().is_some()
    }

    /// Whether the fingerprint is valid for this commit only. A report from plangate 0.1 lacks `only_this_commit`, so a
    /// hidden key in the address counts too.
    pub fn is_only_for_this_commit(&self) -> bool {
        self.only_this_commit || self.address.as_ref().is_some_and(|address| address.contains(&format!("[{HIDDEN} ")))
    }
}

impl Diagnostic {
    /// A diagnostic in plangate's own words. `summary` is not redacted here, so it must hold no raw value from a plan.
    pub fn from_plangate(summary: impl Into<String>) -> Self {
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

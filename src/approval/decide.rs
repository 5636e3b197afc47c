//! Decides a review's approvals and what to write on its pull request, from a new report or from the record alone.

use std::collections::HashSet;

use super::context::{PullRequestInfo, RunContext, ThreadState};
use super::draft::{NeededLabel, RecordDraft};
use super::fingerprints;
use super::record::Record;
use super::status::{self, ApprovalStatus, LabelEvidence};
use crate::config::Approvers;
use crate::coverage::Coverage;
use crate::names::Fingerprint;
use crate::report::{Approval, Commits, Finding, Report, Summary};
use crate::requirement;
use crate::text::{clip, code_list};
use crate::verdict::{Gate, Outcome, Verdict};

/// GitHub's limit on the length of a label's name.
const LONGEST_LABEL: usize = 50;

/// The decision on each label, and what to do on the pull request.
pub struct ApprovalDecision {
    pub approvals: Vec<Approval>,
    pub to_publish: PublishDecision,
}

/// What to write on the pull request, or why to write nothing.
pub enum PublishDecision {
    Write(Box<PullRequestWrites>),
    /// The pull request has a newer commit, or is merged.
    MovedOn,
    /// This very commit is now to be merged into another branch.
    Retargeted,
    /// A review of the same commit that started later has already written the comment.
    Superseded {
        newer_passes: bool,
    },
}

/// The changes to make to the pull request's comment and labels.
pub struct PullRequestWrites {
    /// The labels that approve nothing. They are removed before the comment is written, so that a reader can add them
    /// again at once.
    pub void_labels: Vec<String>,
    /// The comment's record, or `None` if there is nothing to say and no old comment to correct.
    pub comment: Option<RecordDraft>,
    pub result_labels: ResultLabels,
    /// The approvals to use instead, if the token turns out to be read-only.
    pub if_read_only: Option<Vec<Approval>>,
}

/// Changes to the labels that describe the plan, such as `plan:destroy`.
#[derive(Default)]
pub struct ResultLabels {
    pub add: Vec<String>,
    pub remove: Vec<String>,
}

/// Decides which of the labels that `report` needs approve it, and what to write.
pub fn decide_approvals(
    report: &Report,
    context: &RunContext<'_>,
    pull_request: &PullRequestInfo,
    thread_state: &ThreadState,
) -> ApprovalDecision {
    let summary = report.summary();
    // A review that failed may not know which states it is for. It keeps the old record, but no label approves it.
    let prior = thread_state
        .record
        .as_ref()
        .filter(|record| !summary.complete || record.format().is_of_same_states(record, report, context));
    let (needed, void_labels) = match summary.complete {
        true => decide_labels(report, context, thread_state, prior, &context.policy.approvers),
        false => Default::default(),
    };
    let approvals = needed.iter().map(|label| label.approval.clone()).collect();
    if let Some(to_publish) = reason_not_to_write(context, pull_request, thread_state, prior) {
        return ApprovalDecision { approvals, to_publish };
    }
    // An old comment on a locked pull request can show other findings than those that a label would now approve.
    let may_refuse_comment = pull_request.is_untrusted || (pull_request.is_locked && !thread_state.has_comment);
    let may_lack_record = prior.is_none() && may_refuse_comment && !context.policy.approvers.bare_label;
    let has_news = !report.roots.is_empty() || !report.findings.is_empty() || !report.errors.is_empty();
    let writes = PullRequestWrites {
        void_labels,
        if_read_only: may_lack_record.then(|| without_record(&approvals, context, thread_state)),
        result_labels: result_labels(&summary, context, thread_state),
        comment: (has_news || report.edits_policy || thread_state.has_comment)
            .then(|| RecordDraft::new(report, needed, context, thread_state.record.as_ref()).with_footprint(report)),
    };
    ApprovalDecision { approvals, to_publish: PublishDecision::Write(writes.into()) }
}

/// Returns each requirement of `report`, and the names of the labels that are present but approve nothing.
pub fn decide_labels(
    report: &Report,
    context: &RunContext<'_>,
    thread_state: &ThreadState,
    prior: Option<&Record>,
    approvers: &Approvers,
) -> (Vec<NeededLabel>, Vec<String>) {
    let (mut needed, mut void_labels) = (Vec::new(), Vec::new());
    for (name, groups) in fingerprints::by_label(report) {
        let marks = status::date(&groups, name, context.commits.ids(), prior);
        let status = ApprovalStatus::new(name, &marks.concat(), thread_state, approvers, LabelEvidence::of(approvers));
        if status.is_void_label() {
            void_labels.extend(thread_state.thread.label(name).map(str::to_owned));
        }
        let approval = explain(&status, &groups.concat(), context, prior);
        needed.push(NeededLabel { marks, approval });
    }
    (needed, void_labels)
}

/// The decision to leave the pull request alone, if this run is out of date.
fn reason_not_to_write(
    context: &RunContext<'_>,
    pull_request: &PullRequestInfo,
    thread_state: &ThreadState,
    prior: Option<&Record>,
) -> Option<PublishDecision> {
    let commits = context.commits;
    if let Some(prior) = prior
        && prior.head == commits.head
        && prior.run.started.zip(context.run.started).is_some_and(|(theirs, ours)| theirs > ours)
    {
        return Some(PublishDecision::Superseded {
            newer_passes: status::is_cleared(prior, thread_state, &context.policy.approvers),
        });
    }
    // After the merge, the record is what `verify` goes by.
    if pull_request.head != commits.head || pull_request.is_merged {
        return Some(PublishDecision::MovedOn);
    }
    (pull_request.target != commits.base_name).then_some(PublishDecision::Retargeted)
}

/// A refusal stays until the label approves, so that the run which its removal starts still says why it came off.
fn explain(
    status: &ApprovalStatus<'_>,
    findings: &[&Finding],
    context: &RunContext<'_>,
    prior: Option<&Record>,
) -> Approval {
    let mut approval = status.approval();
    let is_label_absent = status.is_for_label() && !status.is_met() && !status.is_void_label();
    match prior {
        Some(_) if status.is_outdated() && status.is_for_label() => {
            approval.refusal = Some(name_unseen(&status.unapproved, findings, context, "the label was added"));
        }
        // With too few reviews nothing is approved, which does not make every finding new.
        Some(_) if status.is_outdated() && status.unapproved.len() < findings.len() => {
            approval.refusal = Some(name_unseen(&status.unapproved, findings, context, "the rest was approved"));
        }
        Some(prior) if is_label_absent && prior.head == context.commits.head => {
            approval.refusal = prior.gates.get(&approval.label).and_then(|gate| gate.refusal.clone());
        }
        _ => {}
    }
    approval
}

/// The message that names the findings which are newer than an approval.
fn name_unseen(unseen: &[Fingerprint], findings: &[&Finding], context: &RunContext<'_>, since: &str) -> String {
    let unseen: HashSet<&Fingerprint> = unseen.iter().collect();
    let mut names = Vec::new();
    for finding in
        findings.iter().filter(|finding| unseen.contains(&fingerprints::of_finding(finding, context.commits.ids())))
    {
        let file = finding.place.location.as_ref().map(|location| &location.file);
        let name = format!("{} {}", finding.rule, finding.address.as_ref().or(file).map_or("", String::as_str));
        names.push(clip(name.trim_end(), 90).into_owned());
    }
    let (noun, verb) = if names.len() == 1 { ("finding", "is") } else { ("findings", "are") };
    let why = match findings.iter().any(|finding| finding.is_only_for_this_commit()) {
        true => {
            " Some findings have to be approved again after each push, because plangate cannot tell whether they have stayed the same. Those are changes that it could not plan, and changes that involve a sensitive value."
        }
        false => "",
    };
    format!("the {noun} {} {verb} new since {since}.{why}", code_list(&names, 2))
}

/// A read-only token keeps no record, so a label counts only in the run that adding it started, and no review counts.
fn without_record(needed: &[Approval], context: &RunContext<'_>, thread_state: &ThreadState) -> Vec<Approval> {
    let decide = |Approval { label: key, .. }: &Approval| {
        let refused = |why: &str| Approval { refusal: Some(why.to_owned()), ..Approval::new(key, false) };
        let started_this_run = context.label_just_added.is_some_and(|added| added.eq_ignore_ascii_case(key));
        if requirement::is_for_reviews(key) {
            refused(
                "No approving review can count, because plangate's token cannot post the comment that lists these findings. Unless this is a fork, grant `pull-requests: write`.",
            )
        } else if started_this_run || !thread_state.labels.contains_key(key) {
            ApprovalStatus::new(key, &[], thread_state, &context.policy.approvers, LabelEvidence::LabelAlone).approval()
        } else {
            refused(
                "this job's token is read-only, so the label counts only in the run that was started by adding the label. Remove the label and add it again.",
            )
        }
    };
    needed.iter().map(decide).collect()
}

fn result_labels(summary: &Summary, context: &RunContext<'_>, thread_state: &ThreadState) -> ResultLabels {
    let mut labels = ResultLabels::default();
    if !context.policy.result_labels {
        return labels;
    }
    let suffix = if context.id == "default" { String::new() } else { format!(":{}", context.id) };
    let is_quiet = summary.complete && summary.roots > 0 && summary.is_empty();
    for (name, applies) in [("plan:destroy", summary.totals.destroy > 0), ("plan:no-changes", is_quiet)] {
        let name = clip(&format!("{name}{suffix}"), LONGEST_LABEL).into_owned();
        match (thread_state.thread.label(&name), applies) {
            (None, true) => labels.add.push(name),
            (Some(present), false) => labels.remove.push(present.to_owned()),
            _ => {}
        }
    }
    labels
}

/// A decision made from the record alone, when a label or a review has changed and the code has not.
pub struct ReusedReview {
    pub record: Record,
    pub approvals: Vec<Approval>,
    pub verdict: Verdict,
    pub void_labels: Vec<String>,
    /// False once the pull request has a newer commit.
    pub is_current: bool,
}

/// Whether `record` is of the very review that `job` would make now.
pub fn is_reusable(record: &Record, coverage: &Coverage, commits: &Commits, job: &Fingerprint) -> bool {
    (&record.head, &record.base) == (&commits.head, &commits.base)
        && record.scope.jobs.as_ref().is_some_and(|jobs| jobs.contains(job))
        && Verdict::new(coverage, record, Gate::ReportOnly).outcome() != Outcome::Incomplete
}

/// Decides the approvals again without planning. `prior` must have passed `is_reusable`.
pub fn reuse_previous_review(
    prior: &Record,
    coverage: &Coverage,
    thread_state: &ThreadState,
    approvers: &Approvers,
) -> ReusedReview {
    let mut record = prior.clone();
    let (mut approvals, mut void_labels) = (Vec::new(), Vec::new());
    for (name, status) in status::statuses_of(prior, thread_state, approvers) {
        let mut approval = status.approval();
        let gate = record.gates.entry(name.to_owned()).or_default();
        let is_reason_current = match status.is_for_label() {
            true => !status.is_met() && !status.is_void_label(),
            false => status.is_outdated(),
        };
        if !is_reason_current {
            gate.refusal = approval.refusal;
        }
        approval.refusal = gate.refusal.clone();
        approvals.push(approval);
        if status.is_void_label() {
            void_labels.extend(thread_state.thread.label(name).map(str::to_owned));
        }
    }
    let verdict = Verdict::new(coverage, &record, Gate::Labels(&approvals));
    ReusedReview { is_current: thread_state.thread.head == record.head, record, approvals, verdict, void_labels }
}

//! Decides whether one label approves the findings that need it.

use std::collections::HashSet;

use super::context::{Label, LabelAddition, LabelerRights, ThreadState};
use super::fingerprints;
use super::record::Record;
use super::shown::{DatedFingerprint, ShownFingerprints};
use crate::config::Approvers;
use crate::names::Fingerprint;
use crate::report::{Approval, Finding, Report};
use crate::sides::Sides;
use crate::text::code;

/// The evidence that a label needs in order to approve.
#[derive(Clone, Copy, PartialEq)]
pub enum LabelEvidence {
    /// The record must prove that the findings were shown before the label was added.
    Record,
    /// The label's presence is enough, by the policy or because adding it started this run on a fork.
    LabelAlone,
}

/// Whether a label approves, and if not, why not.
pub enum ApprovalStatus {
    Absent,
    Approves(LabelAddition),
    /// The label cannot approve, for this reason, such as who added the label.
    Refused(String),
    /// The findings with these fingerprints were not shown before the label was added.
    TooEarly(Vec<Fingerprint>),
}

impl LabelEvidence {
    pub fn of(approvers: &Approvers) -> Self {
        if approvers.bare_label { Self::LabelAlone } else { Self::Record }
    }
}

/// The status of `label`. `needs` are the findings that need the label.
pub fn status<'a>(
    label: &str,
    needs: impl IntoIterator<Item = &'a DatedFingerprint>,
    thread_state: &ThreadState,
    approvers: &Approvers,
    trust: LabelEvidence,
) -> ApprovalStatus {
    let (addition, rights) = match thread_state.labels.get(label) {
        None => return ApprovalStatus::Absent,
        Some(Label::Unattributed) => return ApprovalStatus::Refused("the forge does not say who added it.".into()),
        Some(Label::Added(addition, rights)) => (addition, *rights),
    };
    if let Some(objection) = objection(&addition.by, rights, &thread_state.thread.author, approvers) {
        return ApprovalStatus::Refused(format!("{} {objection}.", code(&addition.by)));
    }
    // The clock counts whole seconds, so a label from the same second as a finding does not approve that finding.
    let unseen = needs.into_iter().filter(|need| need.shown_at.is_none_or(|shown| shown >= addition.at));
    let unseen: Vec<Fingerprint> = unseen.map(|need| need.fingerprint.clone()).collect();
    if unseen.is_empty() || trust == LabelEvidence::LabelAlone {
        ApprovalStatus::Approves(addition.clone())
    } else {
        ApprovalStatus::TooEarly(unseen)
    }
}

/// Why `login` may not approve, or `None` if they may.
fn objection(login: &str, rights: LabelerRights, author: &str, approvers: &Approvers) -> Option<&'static str> {
    if !approvers.allow_author && login.eq_ignore_ascii_case(author) {
        Some("is the author, and the policy asks for someone else")
    } else if !rights.can_write {
        Some("has no write access")
    } else if !approvers.admit_by_name(login) && !rights.is_in_named_team {
        Some("is not one of the policy's approvers")
    } else {
        None
    }
}

impl ApprovalStatus {
    /// Whether the label is present but approves nothing, so that it must be removed and added again.
    pub fn is_void(&self) -> bool {
        matches!(self, Self::Refused(_) | Self::TooEarly(_))
    }

    pub fn approval(&self, label: &str) -> Approval {
        let mut approval = Approval::new(label, matches!(self, Self::Approves(_)));
        match self {
            Self::Absent => {}
            Self::Approves(LabelAddition { by, at }) => (approval.by, approval.at) = (Some(by.clone()), Some(*at)),
            Self::Refused(why) => approval.refusal = Some(why.clone()),
            Self::TooEarly(_) => approval.refusal = Some("it was added before this review was shown.".into()),
        }
        approval
    }
}

/// The status of each label that `record`'s own review needs.
pub fn statuses_of<'a>(
    record: &'a Record,
    thread_state: &ThreadState,
    approvers: &Approvers,
) -> Vec<(&'a str, ApprovalStatus)> {
    let mut statuses = Vec::new();
    for (label, gate) in &record.gates {
        let needs: Vec<DatedFingerprint> = gate.shown.entries().collect();
        statuses.push((label.as_str(), status(label, &needs, thread_state, approvers, LabelEvidence::of(approvers))));
    }
    statuses
}

/// Whether nothing in `record`'s review blocks, as the labels are now.
pub fn is_cleared(record: &Record, thread_state: &ThreadState, approvers: &Approvers) -> bool {
    let statuses = statuses_of(record, thread_state, approvers);
    let approvals: Vec<Approval> = statuses.iter().map(|(label, status)| status.approval(label)).collect();
    record.summary.is_cleared_by(&approvals)
}

/// The findings of `report` that a label approved on the pull request. `base` is the base commit to use when comparing
/// with `record`.
pub fn approved_findings(
    report: &Report,
    record: Option<&Record>,
    base: &str,
    thread_state: &ThreadState,
    approvers: &Approvers,
) -> HashSet<Fingerprint> {
    let commits = Sides { base, head: &thread_state.thread.head };
    let mut approved = HashSet::new();
    for (name, groups) in fingerprints::by_label(report) {
        let needs = date(&groups, name, commits, record);
        let unseen = match status(name, needs.iter().flatten(), thread_state, approvers, LabelEvidence::of(approvers)) {
            ApprovalStatus::Absent | ApprovalStatus::Refused(_) => continue,
            ApprovalStatus::Approves(_) => HashSet::new(),
            ApprovalStatus::TooEarly(unseen) => HashSet::from_iter(unseen),
        };
        let seen = groups
            .into_iter()
            .flatten()
            .filter(|finding| !unseen.contains(&fingerprints::of_finding(finding, commits)));
        approved.extend(seen.map(|finding| finding.fingerprint.clone()));
    }
    approved
}

/// The fingerprint of each finding at these `commits`, and when `record` first showed the finding for `label`.
pub(super) fn date(
    groups: &[Vec<&Finding>],
    label: &str,
    commits: Sides<&str>,
    record: Option<&Record>,
) -> Vec<Vec<DatedFingerprint>> {
    let each = |fingerprint: &dyn Fn(&Finding) -> Fingerprint| -> Vec<Vec<Fingerprint>> {
        groups.iter().map(|findings| findings.iter().map(|finding| fingerprint(finding)).collect()).collect()
    };
    let mut dated = match record.and_then(|record| Some((record, record.gates.get(label)?))) {
        Some((record, gate)) => {
            let mut dated = gate.shown.date(each(&|finding| fingerprints::of_finding(finding, commits)));
            let by_address = gate.shown.date(each(&|finding| record.format().fingerprint_of(record, finding, commits)));
            for (entry, by_address) in dated.iter_mut().flatten().zip(by_address.into_iter().flatten()) {
                entry.shown_at = entry.shown_at.or(by_address.shown_at);
            }
            dated
        }
        None => ShownFingerprints::default().date(each(&|finding| finding.fingerprint.clone())),
    };
    for (entry, finding) in dated.iter_mut().flatten().zip(groups.iter().flatten()) {
        entry.fingerprint = fingerprints::of_finding(finding, commits);
    }
    dated
}

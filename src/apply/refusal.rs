//! Turns a plan and the objections to it into a review of its own, which a label can approve.

use std::collections::{BTreeMap, HashSet};

use super::check::{Objection, ObjectionReason};
use crate::approval::RecordDraft;
use crate::approval::decide_labels;
use crate::approval::{RunContext, ThreadState};
use crate::names::{Fingerprint, RuleId, ThreadId};
use crate::report::{Approval, Finding, Report, RootReport};

/// What to write on the thread where a refusal is approved.
pub struct RefusedPlan {
    pub thread: ThreadId,
    pub approvals: Vec<Approval>,
    pub void_labels: Vec<String>,
    pub draft: RecordDraft,
}

/// Decides the labels on a refused plan. `report` has been through `gate_objections`. `thread_state` is of the thread where
/// the refusal is approved, and holds the previous refusal's record.
pub fn refuse(report: &Report, context: &RunContext<'_>, thread_state: &ThreadState) -> RefusedPlan {
    let approvers = context.policy.approvers.without_bare_label();
    let (needed, void_labels) = decide_labels(report, context, thread_state, thread_state.record.as_ref(), &approvers);
    let approvals = needed.iter().map(|label| label.approval.clone()).collect();
    RefusedPlan {
        thread: thread_state.thread.id,
        approvals,
        void_labels,
        draft: RecordDraft::new(report, needed, context, None),
    }
}

/// Makes `root` block on `objections` and nothing else. `label` approves the objections that are not a rule's finding.
pub fn gate_objections(root: &mut RootReport, objections: &[Objection], label: &str) {
    let mut unapproved = HashSet::new();
    let mut unshown: BTreeMap<Option<&str>, Vec<&Objection>> = BTreeMap::new();
    for objection in objections.iter().filter(|objection| objection.root == root.name) {
        match &objection.reason {
            ObjectionReason::NotApproved { finding, .. } => _ = unapproved.insert(finding),
            ObjectionReason::FindingNotShown { finding, .. } => {
                unapproved.insert(finding);
                unshown.entry(objection.address.as_deref()).or_default().push(objection);
            }
            _ => unshown.entry(objection.address.as_deref()).or_default().push(objection),
        }
    }
    let is_refused = !unapproved.is_empty() || !unshown.is_empty();
    root.findings.retain(|finding| is_refused && (!finding.blocking || unapproved.contains(&finding.fingerprint)));
    root.fixes.clear();

    for (address, objections) in unshown {
        let sentences: Vec<String> = objections.iter().map(|objection| objection.sentence()).collect();
        let blocks_at_address =
            |finding: &Finding| address.is_some() && finding.blocking && finding.address.as_deref() == address;
        let at = root.findings.iter().position(blocks_at_address).unwrap_or(root.findings.len());
        match root.findings.get_mut(at) {
            Some(finding) => finding.details.extend(sentences.iter().cloned()),
            None => root.findings.push(unreviewed_finding(root, address, sentences.join(" "), label)),
        }
        // A label that approved other values for this object must not approve these.
        let finding = &mut root.findings[at];
        let values = objections.iter().flat_map(|objection| &objection.marks).map(|fingerprint| &**fingerprint);
        let parts = [&*root.name, &*finding.fingerprint].into_iter().chain(sentences.iter().map(String::as_str));
        finding.fingerprint = Fingerprint::of(parts.chain(values));
    }
}

fn unreviewed_finding(root: &RootReport, address: Option<&str>, message: String, label: &str) -> Finding {
    let change = root.changes.iter().find(|change| Some(change.address.as_str()) == address);
    Finding {
        rule: RuleId::UNREVIEWED,
        address: address.map(str::to_owned),
        blocking: true,
        label: Some(label.to_owned()),
        message,
        place: change.map(|change| change.place.clone()).unwrap_or_default(),
        ..Finding::default()
    }
}

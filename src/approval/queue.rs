//! Checks the plan of a commit in the merge queue against what its pull requests approved.

use std::collections::HashSet;

use super::context::{RunContext, ThreadState};
use super::fingerprints;
use super::status::approved_findings;
use crate::report::{Approval, Report};
use crate::text::{clip, code_list};

/// A queued commit meets a requirement if each finding that has the requirement was approved on one of `requests`.
pub fn queue_approvals(report: &Report, context: &RunContext<'_>, requests: &[ThreadState]) -> Vec<Approval> {
    let mut approved = HashSet::new();
    for thread_state in requests {
        let record =
            thread_state.final_record().filter(|record| record.format().is_of_same_states(record, report, context));
        approved.extend(approved_findings(
            report,
            record,
            &context.commits.base,
            thread_state,
            &context.policy.approvers,
        ));
    }
    let mut approvals = Vec::new();
    for (label, groups) in fingerprints::by_label(report) {
        let lacking = groups.into_iter().flatten().filter(|finding| !approved.contains(&finding.fingerprint));
        let names: Vec<_> =
            lacking.map(|finding| clip(finding.address.as_deref().unwrap_or(&finding.rule), 90)).collect();
        let mut approval = Approval::new(label, names.is_empty());
        if !approval.approved {
            approval.refusal = Some(format!(
                "no pull request in the queued commit has an approval of {}. Find the pull request that makes that change. Re-run plangate there, approve the change, and put that pull request back into the queue.",
                code_list(&names, 2)
            ));
        }
        approvals.push(approval);
    }
    approvals
}

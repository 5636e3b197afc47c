//! A merge queue, which has no comment or labels of its own.

use std::collections::HashSet;

use anyhow::Result;

use super::approvals::{self, Thread};
use super::checkout::{Checkout, Revisions};
use crate::config::Policy;
use crate::host::actions::MergeGroup;
use crate::host::forge::Forge;
use crate::report::{Approval, Report};
use crate::text::{clip, code_list};

/// With the numbers of the pull requests that the queued commit holds.
pub fn revisions(checkout: &Checkout, forge: &Forge, group: &MergeGroup) -> Result<(Revisions, Vec<u64>)> {
    let (pulls, base) = forge.queue(group)?;
    Ok((checkout.of_commits((group.base_ref.trim_start_matches("refs/heads/"), &base), &group.head_sha)?, pulls))
}

/// Honours only what was approved on those pull requests.
pub fn decide(report: &mut Report, forge: &Forge, pulls: &[u64], id: &str, policy: &Policy) -> Result<()> {
    let mut granted = HashSet::new();
    for number in pulls.iter().filter(|_| !report.approvals.is_empty()) {
        let record = Thread::read(forge, *number, id)?.record;
        granted.extend(approvals::granted(forge, &forge.pull(*number)?, record.as_ref(), report, &policy.approvers)?);
    }
    let approval = |Approval { label, .. }: &Approval| {
        let lacking = report.all_findings().filter(|finding| {
            finding.label.as_ref() == Some(label) && !granted.contains(&(label.clone(), finding.fingerprint.clone()))
        });
        let names: Vec<_> =
            lacking.map(|finding| clip(finding.address.as_deref().unwrap_or(finding.rule.id()), 90)).collect();
        let refusal = (!names.is_empty()).then(|| {
            format!(
                "no pull request in the queued commit has an approval of {}. Run its review again first.",
                code_list(&names, 2)
            )
        });
        Approval { refusal, ..Approval::new(label, names.is_empty()) }
    };
    report.approvals = report.approvals.iter().map(approval).collect();
    Ok(())
}

//! What can be said only once every root is in. A shard leaves it to the job that merges.

use crate::names::RuleId;
use crate::report::{Finding, Report, RootReport};
use crate::source::path;

/// `findings` are those that were not made in any root.
pub fn arrange(report: &mut Report, findings: Vec<Finding>) {
    for finding in findings {
        match root_holding(&mut report.roots, &finding) {
            Some(root) => root.findings.push(finding),
            None => report.findings.push(finding),
        }
    }
}

/// A committed state is shown with the root that it lies in.
fn root_holding<'a>(roots: &'a mut [RootReport], finding: &Finding) -> Option<&'a mut RootReport> {
    if finding.rule != RuleId::STATE_COMMITTED {
        return None;
    }
    let file = &finding.place.location.as_ref()?.file;
    roots.iter_mut().filter(|root| path::is_within(file, root.name.dir())).max_by_key(|root| root.name.len())
}

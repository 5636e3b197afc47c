//! What can be said only once every root is in: run once, after shards are merged.

use std::collections::HashSet;

use super::gate;
use crate::config::{Policy, Rule};
use crate::report::{Approval, Report};
use crate::source::path;
use crate::text::code_list;

/// Leaves every label that is needed unapproved.
pub fn finish(report: &mut Report, policy: &Policy) {
    let changing = report.roots.iter().filter(|root| !root.changes.is_empty() || !root.outputs.is_empty());
    let changing: HashSet<String> = changing.map(|root| root.name.clone()).collect();
    for root in &mut report.roots {
        let upstream: Vec<&String> = root.upstream.iter().filter(|dir| changing.contains(*dir)).collect();
        if !upstream.is_empty() {
            let upstream = code_list(upstream, 5);
            root.notes.push(format!("It was planned on today's outputs of {upstream}, which is about to change. Its plan after that apply may differ."));
        }
    }
    for finding in std::mem::take(&mut report.findings) {
        let file = finding
            .place
            .location
            .as_ref()
            .filter(|_| finding.rule == Rule::StateCommitted)
            .map(|location| location.file.as_str());
        let holders = report.roots.iter_mut().filter(|root| {
            file.is_some_and(|file| path::is_within(file, root.name.split(':').next().unwrap_or_default()))
        });
        holders
            .max_by_key(|root| root.name.len())
            .map_or(&mut report.findings, |root| &mut root.findings)
            .push(finding);
    }
    gate::cap_destroys(report, policy);
    report.decide(|label| Approval::new(label, false));
}

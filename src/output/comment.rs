//! The pull request's comment: marker, record, header, body. A label event rewrites all but the body.

use super::view::{View, Voice};
use super::{format, header, markdown};
use crate::approval::{Record, marker};
use crate::report::{Approval, Report};
use crate::verdict::Outcome;

pub const LIMIT: usize = 65_536;

const SEAM: &str = "\n<!-- plangate-body -->\n\n";
/// What a later label event can add to the record and the header.
const GROWTH: usize = 500;

/// How many fingerprints a record may hold: about a fifth of the budget.
pub fn record_limit(budget: usize) -> usize {
    (budget.saturating_sub(super::view::SMALLEST_BUDGET) / 60).max(6)
}

/// What a reader sees above the body.
pub fn heading(record: &Record, approvals: &[Approval], outcome: Outcome) -> String {
    markdown::write(&header::header(&record.summary, approvals, outcome, record.only_root.as_deref(), Voice::Gate))
}

pub fn assemble(id: &str, record: &Record, heading: &str, body: &str) -> String {
    format!("{}\n{}\n\n{heading}{SEAM}{body}", marker(id), record.line())
}

/// The body that fits beside this record. It does not depend on the labels.
pub fn body(id: &str, record: &Record, report: &Report, view: &View) -> String {
    let mut bare = Record { run: Default::default(), ..record.clone() };
    bare.gates.values_mut().for_each(|gate| gate.refusal = None);
    let longest_heading =
        heading(&bare, &[], if record.summary.complete { Outcome::Blocked } else { Outcome::Incomplete });
    let used = markdown::length(&assemble(id, &bare, &longest_heading, ""))
        + if record.gates.is_empty() { 100 } else { GROWTH };
    // Rounded, so that dating the record does not reflow the body.
    format::body(report, view, used.next_multiple_of(100))
}

pub fn body_of(comment: &str) -> Option<&str> {
    comment.split_once(SEAM.trim_end()).map(|(_, body)| body.trim_start())
}

/// What a reader sees of it.
pub fn shown_part(comment: &str) -> &str {
    comment.splitn(3, '\n').nth(2).unwrap_or_default().trim()
}

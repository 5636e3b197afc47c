//! Builds and takes apart the pull request's comment, which is a hidden marker, the record, the heading and the body. A
//! new label or review rewrites all but the body.

use super::approvals::MAX_REVIEW_PARAGRAPHS;
use super::view::{ReportKind, View};
use super::{format, header, markdown};
use crate::approval::{Record, marker};
use crate::report::{Approval, Report};
use crate::requirement::is_for_reviews;
use crate::verdict::Outcome;

/// The longest comment that GitHub accepts.
pub const MAX_LENGTH: usize = 65_536;

/// The hidden line between the heading and the body.
const BODY_SEPARATOR: &str = "\n<!-- plangate-body -->\n\n";
/// The room kept free for what a later label event can add to the record and the heading.
const LABEL_EVENT_RESERVE: usize = 1_000;
/// The room kept free for the paragraph on each requirement for reviews, which later reviews make longer.
const REVIEWS_RESERVE: usize = 2_500;

/// How many fingerprints a record may hold, so that they take about a fifth of the budget.
pub fn record_limit(budget: usize) -> usize {
    (budget.saturating_sub(super::view::SMALLEST_BUDGET) / 60).max(6)
}

/// What a reader sees above the body.
pub fn heading(record: &Record, approvals: &[Approval], outcome: Outcome) -> String {
    markdown::write(&header::header(&record.summary, approvals, outcome, record.only_root.as_deref(), ReportKind::Gate))
}

/// The whole comment. `id` tells this job's comment from those of other jobs.
pub fn assemble(id: &str, record: &Record, heading: &str, body: &str) -> String {
    format!("{}\n{}\n\n{heading}{BODY_SEPARATOR}{body}", marker(id), record.line())
}

/// The body that fits beside this record. The body does not depend on the labels.
pub fn body(id: &str, record: &Record, report: &Report, view: &View) -> String {
    let mut bare_record = Record { run: Default::default(), ..record.clone() };
    bare_record.gates.values_mut().for_each(|gate| gate.refusal = None);
    let longest_heading =
        heading(&bare_record, &[], if record.summary.complete { Outcome::Blocked } else { Outcome::Incomplete });
    let reserved = if record.gates.is_empty() { 100 } else { LABEL_EVENT_RESERVE };
    let for_reviews = record.gates.keys().filter(|key| is_for_reviews(key)).count();
    let reserved = reserved + REVIEWS_RESERVE * for_reviews.min(MAX_REVIEW_PARAGRAPHS);
    let used = markdown::length(&assemble(id, &bare_record, &longest_heading, "")) + reserved;
    // The length is rounded, so that adding a date to the record does not change what fits in the body.
    format::body(report, view, used.next_multiple_of(100))
}

/// The body of a comment that `assemble` made.
pub fn body_of(comment: &str) -> Option<&str> {
    comment.split_once(BODY_SEPARATOR.trim_end()).map(|(_, body)| body.trim_start())
}

/// What a reader sees of a comment: all but the marker and the record.
pub fn visible_part(comment: &str) -> &str {
    comment.splitn(3, '\n').nth(2).unwrap_or_default().trim()
}

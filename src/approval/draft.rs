//! The record of a review, before it is known how much room the comment has for it.

use super::marks::{self, ChangeName};
use super::occasion::Occasion;
use super::record::{LabelRecord, Record, Scope, VERSION};
use super::shown::{Dated, Shown};
use super::values::ValueDraft;
use crate::names::Fingerprint;
use crate::report::{Approval, Report};

const LONGEST_ROOT_NAME: usize = 200;

pub struct Draft {
    /// Without the fingerprints of this review.
    frame: Record,
    labels: Vec<NeededLabel>,
    changes: Vec<Vec<Fingerprint>>,
    values: Option<ValueDraft>,
}

pub struct NeededLabel {
    /// Of the findings that need it, by root.
    pub marks: Vec<Vec<Dated>>,
    pub approval: Approval,
}

impl Draft {
    /// `old` is the record that it replaces.
    pub(super) fn new(
        report: &Report,
        labels: Vec<NeededLabel>,
        occasion: &Occasion<'_>,
        old: Option<&Record>,
    ) -> Self {
        let (job, commits) = (report.job.clone().unwrap_or_default(), occasion.commits);
        let mut frame = Record {
            version: VERSION,
            head: commits.head.clone(),
            base: commits.base.clone(),
            scope: Scope { states: job.states_at(&commits.head), roots: job.roots, jobs: Some(job.reusable_by) },
            run: occasion.run,
            summary: report.summary(),
            gates: Default::default(),
            changes: Shown::default(),
            values: None,
            only_root: match &report.roots[..] {
                [root] if root.name.len() <= LONGEST_ROOT_NAME => Some(root.name.clone()),
                _ => None,
            },
        };
        // A failed run must not cost the approval of the complete runs around it.
        if let Some(old) = old
            && !frame.summary.complete
        {
            (frame.scope, frame.gates) = (old.scope.clone(), old.gates.clone());
        }
        Self {
            frame,
            labels,
            changes: marks::of_report(report, &|root, change| ChangeName::new(root, change)),
            values: ValueDraft::new(report),
        }
    }

    /// With at most about `limit` fingerprints: a third for the findings, and the rest for the changes.
    /// Their values take up to as many again.
    pub fn record(&self, limit: usize) -> Record {
        let mut record = Record {
            changes: Shown::undated(&self.changes, (limit * 2 / 3).max(1)),
            values: self.values.as_ref().map(|values| values.record(limit)),
            ..self.frame.clone()
        };
        for NeededLabel { marks, approval } in &self.labels {
            let shown = Shown::new(marks, (limit / 3 / self.labels.len()).max(1));
            record.gates.insert(approval.label.clone(), LabelRecord { shown, refusal: approval.refusal.clone() });
        }
        record
    }
}

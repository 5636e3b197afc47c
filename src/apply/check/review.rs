//! One earlier review, prepared for comparison with a later plan.

use std::collections::HashSet;

use crate::approval::Record;
use crate::approval::ShownValues;
use crate::approval::ThreadState;
use crate::approval::fingerprints::{self, ChangeName};
use crate::approval::label;
use crate::config::Approvers;
use crate::effects::PlannedEffect;
use crate::names::Fingerprint;
use crate::plan::Action;
use crate::report::{ChangeReport, Report, RootReport};

/// What a review showed and what its labels approved, in terms of one later plan.
pub struct EarlierReview<'a> {
    pub record: &'a Record,
    /// Whether nothing in the review blocks, with the labels as they are now.
    pub is_cleared: bool,
    /// Whether the review's changes may have been applied long ago.
    may_be_applied: bool,
    pub values: Box<dyn ShownValues + 'a>,
    /// The later plan's findings that the review's labels approved.
    pub approved: HashSet<Fingerprint>,
    changes: HashSet<Fingerprint>,
}

impl<'a> EarlierReview<'a> {
    /// Returns `None` if the pull request has no complete review of its last commit.
    pub fn new(thread_state: &'a ThreadState, later: &Report, approvers: &Approvers) -> Option<Self> {
        let record = thread_state.final_record()?;
        let format = record.format();
        Some(Self {
            record,
            is_cleared: label::is_cleared(record, thread_state, approvers),
            may_be_applied: false,
            values: record.shown_values(later),
            approved: label::approved_findings(later, Some(record), &record.base, thread_state, approvers),
            changes: record
                .changes
                .known(fingerprints::of_report(later, &move |root, change| format.name_of(root, change))),
        })
    }

    pub fn perhaps_applied(self) -> Self {
        Self { may_be_applied: true, ..self }
    }

    pub fn has(&self, fingerprint: &Fingerprint) -> bool {
        self.changes.contains(fingerprint)
    }

    /// The name under which the review showed `change`, if it did. After a failed apply, a reviewed change also covers
    /// replacing the tainted object or deleting the deposed object that it left behind.
    pub fn name_of<'r>(
        &self,
        root: &'r RootReport,
        change: &ChangeReport,
        effect: &PlannedEffect,
        follows_failure: bool,
    ) -> Option<ChangeName<'r>> {
        if self.may_be_applied && effect.destroyed_object.as_ref().is_some_and(|old| !self.values.proves_old_value(old))
        {
            return None;
        }
        let own = self.record.format().name_of(&root.name, change);
        let with_action = |action| ChangeName { action, ..own.clone() };
        let mut names = vec![own.clone()];
        if self.values.can_be_compared() {
            match change.action {
                // The review showed a replacement for an unknown value, and that value has turned out not to change.
                Action::Update => names.push(with_action(Action::Replace)),
                Action::Create => names.extend([
                    with_action(Action::Replace),
                    ChangeName { address: change.identity_without_key(), ..own.clone() },
                ]),
                Action::Replace if follows_failure && effect.is_tainted => names.push(with_action(Action::Create)),
                Action::Delete if follows_failure && change.deposed.is_some() => {
                    names.push(with_action(Action::Replace))
                }
                _ => {}
            }
        }
        names.into_iter().find(|name| self.has(&name.fingerprint()))
    }
}

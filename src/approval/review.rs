//! One earlier review, as a later plan is held against it.

use std::collections::HashSet;

use super::facts::Facts;
use super::label;
use super::marks::{self, ChangeName};
use super::record::Record;
use super::record_format::ShownValues;
use crate::config::Approvers;
use crate::effects::Effect;
use crate::names::Fingerprint;
use crate::plan::Action;
use crate::report::{ChangeReport, Report, RootReport};

pub struct Review<'a> {
    pub record: &'a Record,
    /// Nothing in it blocks, as the labels are now.
    pub is_cleared: bool,
    /// What it showed may have been applied long ago.
    may_be_applied: bool,
    pub values: Box<dyn ShownValues + 'a>,
    /// The later plan's findings that its labels approved.
    pub approved: HashSet<Fingerprint>,
    changes: HashSet<Fingerprint>,
}

impl<'a> Review<'a> {
    /// `None` where the request has no complete review of its last commit.
    pub fn new(facts: &'a Facts, later: &Report, approvers: &Approvers) -> Option<Self> {
        let record = facts.final_record()?;
        let format = record.format();
        Some(Self {
            record,
            is_cleared: label::is_cleared(record, facts, approvers),
            may_be_applied: false,
            values: record.shown_values(later),
            approved: label::approved_findings(later, Some(record), &record.base, facts, approvers),
            changes: record.changes.known(marks::of_report(later, &move |root, change| format.name_of(root, change))),
        })
    }

    pub fn perhaps_applied(self) -> Self {
        Self { may_be_applied: true, ..self }
    }

    pub fn has(&self, mark: &Fingerprint) -> bool {
        self.changes.contains(mark)
    }

    /// The name under which it showed the change. After a failed apply, that can leave something to be cleared away.
    pub fn name_of<'r>(
        &self,
        root: &'r RootReport,
        change: &ChangeReport,
        effect: &Effect,
        follows_failure: bool,
    ) -> Option<ChangeName<'r>> {
        if self.may_be_applied && effect.old.as_ref().is_some_and(|old| !self.values.proves_old_value(old)) {
            return None;
        }
        let own = self.record.format().name_of(&root.name, change);
        let with_action = |action| ChangeName { action, ..own.clone() };
        let mut names = vec![own.clone()];
        if self.values.can_be_compared() {
            match change.action {
                // A value that was unknown has turned out as it is today.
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
        names.into_iter().find(|name| self.has(&name.mark()))
    }
}

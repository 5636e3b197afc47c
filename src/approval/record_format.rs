//! How a stored record is compared with a later report. These traits have one implementation for the records that
//! this release writes, here, and one for the records of release 0.1, in `first_release`.

use std::collections::HashSet;

use super::context::RunContext;
use super::fingerprints::{self, ChangeName};
use super::record::Record;
use super::values::ValueRecord;
use crate::diff::{ReviewedValues, SetValue};
use crate::effects::PlannedEffect;
use crate::names::{Fingerprint, RootName};
use crate::plan::Action;
use crate::report::{ChangeReport, Finding, Report, RootReport};
use crate::sides::Sides;

/// How a record's fingerprints were made, so that the same fingerprints can be made of a later report.
pub trait RecordFormat {
    /// Whether the record is of the same states as `report`. In another state, the same address is another object.
    fn is_of_same_states(&self, record: &Record, report: &Report, context: &RunContext<'_>) -> bool;

    /// The fingerprint that the record holds if its review showed `finding` without saying for which object, as releases
    /// up to 0.2 did. `commits` are the later report's.
    fn fingerprint_of(&self, record: &Record, finding: &Finding, commits: Sides<&str>) -> Fingerprint;

    /// The name under which the record holds `change` if its review showed that change.
    fn name_of<'a>(&self, root: &'a RootName, change: &ChangeReport) -> ChangeName<'a>;
}

/// What a record says about the values that its review showed. `subject` is the root and address of one object.
pub trait ShownValues {
    /// Whether a later plan's values can be checked. Only then may its actions or causes differ from the review's.
    fn can_be_compared(&self) -> bool;

    /// Whether the record has objects, old values and findings. A record of release 0.2 or earlier has none.
    fn has_details(&self) -> bool;

    /// False only if the review and `root` both say where the root's state is, and name two different places.
    fn may_be_of_same_state(&self, root: &RootReport) -> bool;

    /// Whether the review showed the very object that `effect` starts from.
    fn is_of_same_object(&self, effect: &PlannedEffect) -> bool;

    /// Whether the review covers a finding that describes an effect.
    fn covers_finding(&self, finding: &Finding) -> bool;

    /// Whether the review covers overwriting the value `old`. `action` is the action that the review showed.
    fn covers_old_value(&self, old: &SetValue<'_>, subject: &str, action: Action) -> bool;

    /// Whether the review showed this very value as a new value.
    fn has_shown_value(&self, value: &SetValue<'_>, subject: &str) -> bool;

    /// Whether the review covers every one of these fingerprints of values.
    fn covers(&self, values: &[Fingerprint]) -> bool;

    /// Whether the review covers all that `change` sets. `covers_import` says whether it covers the change's import id.
    fn covers_change(&self, change: &ChangeReport, effect: &PlannedEffect, subject: &str, covers_import: bool) -> bool;

    /// Whether the review covers all that an output or an invoked action sets.
    fn covers_side_effect(&self, effect: &PlannedEffect, subject: &str) -> bool;

    /// Whether the review covers one value. `showed_attribute` says whether it showed an edit of that attribute.
    fn covers_value(&self, value: &SetValue<'_>, subject: &str, showed_attribute: bool) -> bool;

    /// Stops a value that the review showed as unknown, hidden or volatile from standing for any later value.
    fn distrust_unknowns(&mut self);
}

/// The format of the records that this release writes.
pub struct CurrentFormat;

impl RecordFormat for CurrentFormat {
    fn is_of_same_states(&self, record: &Record, report: &Report, context: &RunContext<'_>) -> bool {
        // A commit in the merge queue is compared with the commit that its pull request ended on.
        let head = if context.is_queued { &record.head } else { &context.commits.head };
        report.job.as_ref().is_some_and(|job| job.states_at(head) == record.scope.states)
    }

    fn fingerprint_of(&self, _: &Record, finding: &Finding, commits: Sides<&str>) -> Fingerprint {
        fingerprints::of_finding_at_address(finding, commits)
    }

    fn name_of<'a>(&self, root: &'a RootName, change: &ChangeReport) -> ChangeName<'a> {
        ChangeName::new(root, change)
    }
}

/// The values in a record, made ready to be compared with one later report.
pub struct RecordedValues<'a> {
    stored: &'a ValueRecord,
    reviewed: ReviewedValues<'a>,
    /// The fingerprints of the objects, old values and findings. A record of release 0.2 has none.
    details: Option<HashSet<Fingerprint>>,
}

impl<'a> RecordedValues<'a> {
    pub fn new(stored: &'a ValueRecord, later: &Report) -> Self {
        Self { stored, reviewed: stored.for_comparison_with(later), details: stored.details_for(later) }
    }
}

impl ShownValues for RecordedValues<'_> {
    fn can_be_compared(&self) -> bool {
        true
    }

    fn has_details(&self) -> bool {
        self.details.is_some()
    }

    fn may_be_of_same_state(&self, root: &RootReport) -> bool {
        self.stored.may_have_state_of(root)
    }

    fn is_of_same_object(&self, effect: &PlannedEffect) -> bool {
        match &self.details {
            Some(details) => effect.object.is_none() || effect.has_object_among(|object| details.contains(object)),
            None => self.covers(effect.destroyed_object.as_slice()),
        }
    }

    fn covers_finding(&self, finding: &Finding) -> bool {
        self.details.as_ref().is_none_or(|details| details.contains(&finding.fingerprint))
    }

    fn covers_old_value(&self, old: &SetValue<'_>, subject: &str, action: Action) -> bool {
        let Some(details) = &self.details else { return true };
        // Under an unknown new value, a review records nothing for a replacement, nor for a member that is not there.
        let is_unrecorded = (action == Action::Replace || old.is_blank()) && old.was_left_out(subject, &self.reviewed);
        is_unrecorded || old.is_reviewed_as_old(subject, details)
    }

    fn has_shown_value(&self, value: &SetValue<'_>, subject: &str) -> bool {
        value.was_shown(subject, &self.reviewed)
    }

    fn covers(&self, values: &[Fingerprint]) -> bool {
        values.iter().all(|value| self.reviewed.fingerprints.contains(value))
    }

    fn covers_change(&self, change: &ChangeReport, effect: &PlannedEffect, subject: &str, covers_import: bool) -> bool {
        self.covers(&effect.fingerprints)
            || (change.action.creates()
                && covers_import
                && effect.real.is_whole_value_reviewed(subject, &self.reviewed))
    }

    fn covers_side_effect(&self, effect: &PlannedEffect, subject: &str) -> bool {
        self.covers(&effect.fingerprints) || effect.real.is_whole_value_reviewed(subject, &self.reviewed)
    }

    fn covers_value(&self, value: &SetValue<'_>, subject: &str, _: bool) -> bool {
        value.is_reviewed(subject, &self.reviewed)
    }

    fn distrust_unknowns(&mut self) {
        self.reviewed.masks = &[];
    }
}

//! The run that asks for a decision.

use super::record::{Record, Run};
use crate::config::Policy;
use crate::names::Fingerprint;
use crate::report::{Commits, Report};

pub struct Occasion<'a> {
    /// The job's `--id`.
    pub id: &'a str,
    pub commits: &'a Commits,
    pub run: Run,
    pub is_queued: bool,
    pub policy: &'a Policy,
    /// The label whose addition started this very run.
    pub label_just_added: Option<&'a str>,
    /// What a record of 0.1 has for this job's states. One can be the digest of a secret, so none is stored.
    pub states_in_0_1: &'a [Fingerprint],
}

impl Occasion<'_> {
    /// Whether an address in `record` is the same object as in `report`.
    pub(super) fn has_states_of(&self, record: &Record, report: &Report) -> bool {
        if record.is_of_0_1() {
            return self.states_in_0_1.contains(&record.scope.states);
        }
        // A queued commit is held against the commit that its pull request ended on.
        let head = if self.is_queued { &record.head } else { &self.commits.head };
        report.job.as_ref().is_some_and(|job| job.states_at(head) == record.scope.states)
    }
}

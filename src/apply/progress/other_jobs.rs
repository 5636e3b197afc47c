//! What apply jobs have to tell each other. Each job writes only its own progress, and reads that of the others.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{ApplyProgress, RootProgress};
use crate::names::{Fingerprint, RootName};
use crate::report::RootState;
use crate::text::code;

/// A job's notice that it has changed outputs which a root of another job reads.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ReaderNotice {
    /// The id by which the reader's job remembers that it has taken the notice.
    pub id: Fingerprint,
    /// The commit that was applied.
    pub commit: String,
    /// The commit that the upstream root was applied up to before. The reviews since then show what the reader does.
    pub since: Option<String>,
}

impl ApplyProgress {
    /// Makes each root of this job wait that `others` have given new outputs. `new_commits` are those that this job has
    /// not looked at yet.
    pub fn take_notices(&mut self, others: &[Self], new_commits: &[String]) {
        let notices = others.iter().flat_map(|other| &other.notices);
        let own = Vec::from_iter(notices.filter(|(reader, _)| self.scope.includes(reader)));
        for (reader, notice) in
            own.iter().filter(|(_, notice)| !self.taken_notices.contains(&notice.id)).collect::<Vec<_>>()
        {
            let mut progress = self.of(reader, None);
            if progress.is_current() {
                if !new_commits.contains(&notice.commit) {
                    progress.applied.clone_from(&notice.since);
                }
                self.set(reader, RootProgress { is_undivided: true, ..progress.in_state(RootState::Waiting, None) });
            }
        }
        self.taken_notices = BTreeSet::from_iter(own.iter().map(|(_, notice)| notice.id.clone()));
    }

    /// Takes over what `other` has left unapplied of this job's roots.
    pub fn take_over_from(&mut self, other: &Self) {
        for (root, left) in other.not_current().filter(|(root, _)| self.scope.includes(root)).collect::<Vec<_>>() {
            self.set(root, left.clone());
        }
    }
}

/// The progress of `jobs`, oldest job first, as the issue lists it. A root that a newer job has taken over is listed only
/// for that job, and a notice that a job has missed is listed as its backlog.
pub fn as_listed(jobs: &[ApplyProgress]) -> Vec<ApplyProgress> {
    let mut listed = jobs.to_vec();
    for (index, job) in listed.iter_mut().enumerate() {
        let successors = jobs[index + 1..].iter().filter(|newer| !newer.is_only_by_hand);
        let successors = Vec::from_iter(successors.filter(|newer| newer.scope.settings == job.scope.settings));
        job.roots.retain(|root, _| !successors.iter().any(|newer| newer.scope.includes(root)));

        let is_missed = |(reader, notice): &(&RootName, &ReaderNotice)| {
            job.scope.includes(reader)
                && job.newest.as_ref() == Some(&notice.commit)
                && !job.taken_notices.contains(&notice.id)
                && !successors.iter().any(|newer| newer.scope.includes(reader))
        };
        let others = jobs.iter().enumerate().filter(|(other, _)| *other != index);
        let missed = others.flat_map(|(_, other)| &other.notices).find(is_missed).map(|(reader, _)| {
            format!(
                "Another apply job has changed outputs that the root {} reads. Re-run the job that applies this root.",
                code(reader)
            )
        });
        job.backlog = job.backlog.take().or(missed);
    }
    listed
}

//! Keeps the commit status `plangate/gate`. The run of a review cannot turn the failed check of another event green, so
//! the verdict is written as a status too.
//!
//! Runs of one commit can overlap. Each sets the status to pending when it starts, and only the run that started last
//! may turn it green. So a run that is stale or has died leaves no green status. The status never changes a job's verdict.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;

use super::job_comments::JobComments;
use super::warning::warn;
use crate::approval::{PullRequestInfo, status};
use crate::config::Approvers;
use crate::host::forge::{CommitStatus, Forge, ForgeError, ForgeResult, NewStatus, StatusState};
use crate::host::log;
use crate::names::PullRequestNumber;
use crate::output;
use crate::report::{Approval, Summary};
use crate::text::clip;
use crate::verdict::{Outcome, Verdict};

/// GitHub's limit on the length of a status's description.
const LONGEST_DESCRIPTION: usize = 140;

/// The status of one commit, which this run has tried to set to pending.
pub struct GateStatus {
    name: String,
    commit: String,
    run_url: Option<String>,
    pending: PendingEntry,
}

enum PendingEntry {
    /// The id of this run's entry in the status's history.
    Written(u64),
    /// The token may not write statuses.
    Refused,
    /// The forge did not answer.
    Failed,
    /// The pull request is merged, or has another head by now.
    NotWanted,
}

/// What a run has come to.
pub enum Conclusion {
    Decided {
        verdict: Verdict,
        description: String,
    },
    /// The run could not finish, or could not record what blocks.
    Failed,
    /// The pull request has changed since the run started, or a newer run has written the comment.
    Stale,
}

/// What is needed to find out whether another pull request with the same head commit is blocked.
pub struct SameCommitCheck<'a> {
    pub own: PullRequestNumber,
    pub id: &'a str,
    pub approvers: &'a Approvers,
}

impl Conclusion {
    pub fn decided(verdict: Verdict, summary: &Summary, approvals: &[Approval]) -> Self {
        Self::Decided { verdict, description: output::status_description(summary, approvals, verdict.outcome()) }
    }
}

impl GateStatus {
    /// `id` is the job's `--id`. Nothing is written yet.
    pub fn new(id: &str, commit: &str, run_url: Option<String>) -> Self {
        let name = if id == "default" { "plangate/gate".into() } else { format!("plangate/gate/{id}") };
        Self { name, commit: commit.to_owned(), run_url, pending: PendingEntry::NotWanted }
    }

    pub fn set_pending(&mut self, forge: &dyn Forge) {
        self.pending = match self.write(forge, StatusState::Pending, "The review is running.") {
            Ok(id) => PendingEntry::Written(id),
            Err(ForgeError::Refused { status: 403 | 404, .. }) => PendingEntry::Refused,
            Err(error) => {
                self.warn_not_set(&format!("{error:#}"));
                PendingEntry::Failed
            }
        };
    }

    /// Tells a team that needs the status that the token may not write it. On GitHub, the label works without it.
    pub fn warn_if_refused(&self, forge: &dyn Forge, asks_for_reviews: bool) {
        match self.pending {
            PendingEntry::Refused if forge.needs_status() => self.warn_not_set(
                "Without that status, the branch protection cannot see this run's result. Give the token's account write access, and the token the scope `write:repository`.",
            ),
            PendingEntry::Refused if asks_for_reviews => self.warn_not_set(
                "Without that status, the pull request stays red after an approving review. Unless this is a fork, grant `statuses: write`.",
            ),
            _ => {}
        }
    }

    /// Whether a run has ended in an error since `time`, or `None` if the statuses do not tell.
    pub fn has_error_since(&self, forge: &dyn Forge, time: Timestamp) -> Option<bool> {
        let PendingEntry::Written(_) = self.pending else { return None };
        let history = forge.statuses(&self.commit, &self.name).ok()?;
        Some(history.iter().any(|entry| entry.state == StatusState::Error && entry.created_at >= time))
    }

    pub fn conclude(&self, forge: &dyn Forge, conclusion: &Conclusion, same_commit: Option<SameCommitCheck<'_>>) {
        let write = |state, description: &str| Ok(self.write(forge, state, description).map(drop)?);
        let written = match (&self.pending, conclusion) {
            (PendingEntry::Refused | PendingEntry::NotWanted, _) => Ok(()),
            (_, Conclusion::Failed) => write(StatusState::Error, "The review could not finish. See the job's log."),
            (_, Conclusion::Decided { verdict, description }) if !verdict.passes() => {
                let is_blocked = verdict.outcome() == Outcome::Blocked;
                write(if is_blocked { StatusState::Failure } else { StatusState::Error }, description)
            }
            // Without an entry of its own, the run cannot tell whether a later run has started.
            (PendingEntry::Failed, _) => Ok(()),
            (PendingEntry::Written(own), Conclusion::Stale) => self.say_stale(forge, *own),
            (PendingEntry::Written(own), Conclusion::Decided { description, .. }) => {
                self.turn_green(forge, *own, description, same_commit)
            }
        };
        if let Err(error) = written {
            self.warn_not_set(&format!("{error:#}"));
        }
    }

    fn say_stale(&self, forge: &dyn Forge, own: u64) -> Result<()> {
        if self.later_starts(forge, own)?.is_empty() {
            let description = "The pull request changed after this run's event. Re-run its newest run.";
            self.write(forge, StatusState::Pending, description)?;
        }
        Ok(())
    }

    fn turn_green(
        &self,
        forge: &dyn Forge,
        own: u64,
        description: &str,
        same_commit: Option<SameCommitCheck<'_>>,
    ) -> Result<()> {
        let blocked = same_commit.map(|check| check.blocked_pull_request(forge, &self.commit)).transpose()?.flatten();
        if !self.later_starts(forge, own)?.is_empty() {
            log::say(&format!("a later run of this commit has started, so {} is left to that run", self.name));
        } else if let Some(other) = blocked {
            let description = format!(
                "Pull request {} has the same head commit, and its review does not pass. Both share this status, so approve or close it.",
                other.0
            );
            self.write(forge, StatusState::Failure, &description)?;
            warn(&format!("`{}` stays red. {description}", self.name));
        } else {
            let green = self.write(forge, StatusState::Success, description)?;
            // Another run can start between the check and the write.
            if self.later_starts(forge, own)?.iter().any(|start| *start < green) {
                self.write(forge, StatusState::Pending, "Two runs overlapped. If this stays, re-run the newest run.")?;
            }
        }
        Ok(())
    }

    /// The ids of the pending entries that other runs have written after this run's `own`.
    fn later_starts(&self, forge: &dyn Forge, own: u64) -> ForgeResult<Vec<u64>> {
        let history = forge.statuses(&self.commit, &self.name)?.into_iter();
        let is_later_start = |entry: &CommitStatus| entry.state == StatusState::Pending && entry.id > own;
        Ok(history.filter(is_later_start).map(|entry| entry.id).collect())
    }

    fn write(&self, forge: &dyn Forge, state: StatusState, description: &str) -> ForgeResult<u64> {
        let (description, target_url) = (&clip(description, LONGEST_DESCRIPTION), self.run_url.as_deref());
        forge.set_status(&self.commit, &NewStatus { context: &self.name, state, description, target_url })
    }

    fn warn_not_set(&self, why: &str) {
        let message = format!("The commit status `{}` could not be set. {why}", self.name);
        warn(&message);
    }
}

impl SameCommitCheck<'_> {
    /// A status belongs to a commit, so it also lets another pull request merge that has the same head and another base.
    fn blocked_pull_request(&self, forge: &dyn Forge, commit: &str) -> Result<Option<PullRequestNumber>> {
        let is_other = |pull_request: &PullRequestInfo| pull_request.number != self.own;
        for other in forge.open_with_head(commit)?.into_iter().filter(is_other) {
            let comments = JobComments::read(forge, other.thread_id(), self.id)?;
            let state = comments.thread_state(forge, other.thread(), BTreeSet::new(), self.approvers)?;
            let passes = state.final_record().is_some_and(|record| status::is_cleared(record, &state, self.approvers));
            if state.has_comment && !passes {
                return Ok(Some(other.number));
            }
        }
        Ok(None)
    }
}

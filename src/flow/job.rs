//! A run of `ci`: its options, what started it, and its forge.

use anyhow::{Result, bail};

use super::gate_status::{Conclusion, GateStatus, SameCommitCheck};
use crate::approval::RecordedRun;
use crate::cli::CiArgs;
use crate::config::Policy;
use crate::host::ci::{CiEnvironment, PullRequestEvent, WorkflowTrigger};
use crate::host::forge::{self, Forge, QueueEntry, QueuedPullRequests};
use crate::report::Commits;

/// One run of `plangate ci`.
pub struct Job<'a> {
    pub options: &'a CiArgs,
    pub ci: &'a CiEnvironment,
    pub forge: Box<dyn Forge>,
    pub target: ReviewTarget,
    pub run: RecordedRun,
    pub status: GateStatus,
}

/// What the job reviews.
pub enum ReviewTarget {
    PullRequest(PullRequestEvent),
    Queued(QueueEntry, QueuedPullRequests),
}

impl<'a> Job<'a> {
    /// Sets the commit status to pending. Fails before any plan if the forge is out of reach.
    pub fn start(trigger: WorkflowTrigger, options: &'a CiArgs, ci: &'a CiEnvironment) -> Result<Self> {
        if let WorkflowTrigger::NoEvent = trigger {
            bail!("GITHUB_EVENT_PATH is not set. Outside a workflow, use `plangate review`");
        }
        let forge = forge::connect(&ci.connection()?)?;
        let status_of = |commit| GateStatus::new(&options.job.id, commit, ci.run_url());
        let (target, status) = match trigger {
            WorkflowTrigger::PullRequest(event) => {
                let (mut status, head) = (status_of(&event.pull_request.head), &event.pull_request.head);
                // The answer to this call carries the forge's time, which is when this run counts as started.
                let current = forge.pull_request(event.pull_request.number);
                if current.as_ref().ok().is_none_or(|current| current.head == *head && !current.is_merged) {
                    status.set_pending(&*forge);
                }
                current?;
                (ReviewTarget::PullRequest(event), status)
            }
            WorkflowTrigger::MergeQueue(entry) => {
                let mut status = status_of(&entry.head);
                status.set_pending(&*forge);
                let queue = forge.queue(&entry)?;
                (ReviewTarget::Queued(entry, queue), status)
            }
            _ => bail!(
                "this workflow's event is not about a pull request. Run `ci` on pull_request, pull_request_review or merge_group"
            ),
        };
        Ok(Self { options, ci, run: RecordedRun { id: ci.run_id, started: forge.clock() }, forge, target, status })
    }

    /// Writes the commit status. A shard leaves it pending for the job that merges the reports.
    pub fn conclude(&self, conclusion: &Conclusion, policy: &Policy) {
        if self.is_shard() {
            return;
        }
        self.status.warn_if_refused(&*self.forge, policy.asks_for_reviews());
        let same_commit = match &self.target {
            ReviewTarget::PullRequest(event) => {
                Some(SameCommitCheck { own: event.pull_request.number, id: self.id(), approvers: &policy.approvers })
            }
            ReviewTarget::Queued(..) => None,
        };
        self.status.conclude(&*self.forge, conclusion, same_commit);
    }

    pub fn id(&self) -> &str {
        &self.options.job.id
    }

    /// Whether the job saves its report for another job, and so neither comments nor gates.
    pub fn is_shard(&self) -> bool {
        self.options.save.is_some()
    }

    /// The commits that the event names. The base of a pull request's event can be stale.
    pub fn commits_of_event(&self) -> Commits {
        let (base, base_name, head) = match &self.target {
            ReviewTarget::PullRequest(PullRequestEvent { pull_request, .. }) => {
                (&pull_request.last_known_base, &pull_request.target, &pull_request.head)
            }
            ReviewTarget::Queued(entry, queue) => (&queue.base, &entry.target, &entry.head),
        };
        Commits { base: base.clone(), base_name: base_name.clone(), head: head.clone(), ..Commits::default() }
    }
}

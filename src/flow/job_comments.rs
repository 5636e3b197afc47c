//! Reads the comments and labels that an approval depends on. This module writes nothing and decides nothing.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::job::{Job, ReviewTarget};
use super::select::Selection;
use crate::approval::{self, Label, LabelerRights, PullRequestInfo, Record, Thread, ThreadState};
use crate::config::Approvers;
use crate::host::forge::{Comment, Forge, LastEdit};
use crate::host::log;
use crate::names::ThreadId;
use crate::report::Report;

/// How often to read a comment that another run keeps rewriting.
const MAX_READS: usize = 3;

/// A job's comments on a pull request, and the record in them if it can be trusted.
pub struct JobComments {
    pub comments: Vec<Comment>,
    pub record: Option<Record>,
}

/// The state on the forge from which a job's approvals are decided.
pub enum ApprovalInputs {
    /// A shard leaves approvals to the job that merges the reports.
    NotAsked,
    PullRequest(Box<PullRequestInputs>),
    /// The state of each pull request in the merge queue's commit.
    Queued(Vec<ThreadState>),
}

/// One pull request as it is now, with the job's comments on it.
pub struct PullRequestInputs {
    pub pull_request: PullRequestInfo,
    pub own_comments: JobComments,
    pub state: ThreadState,
}

/// Reads what the approvals of `report` depend on, from the job's pull request or from those in its merge queue.
pub fn read(job: &Job<'_>, selection: &Selection, report: &Report) -> Result<ApprovalInputs> {
    let (forge, approvers) = (&*job.forge, &selection.config.policy.approvers);
    let read_one = |number| -> Result<PullRequestInputs> {
        let pull_request = forge.pull_request(number)?;
        let own_comments = JobComments::read(forge, pull_request.thread_id(), job.id())?;
        let state = own_comments.thread_state(forge, pull_request.thread(), report.labels(), approvers)?;
        Ok(PullRequestInputs { pull_request, own_comments, state })
    };
    Ok(match &job.target {
        _ if job.is_shard() => ApprovalInputs::NotAsked,
        ReviewTarget::PullRequest(event) => ApprovalInputs::PullRequest(read_one(event.pull_request.number)?.into()),
        ReviewTarget::Queued(..) if report.labels().is_empty() => ApprovalInputs::Queued(Vec::new()),
        ReviewTarget::Queued(_, queue) => {
            let states = queue.numbers.iter().map(|number| Ok(read_one(*number)?.state));
            ApprovalInputs::Queued(states.collect::<Result<_>>()?)
        }
    })
}

impl JobComments {
    /// Reads the comments of the job whose `--id` is `id`.
    pub fn read(forge: &dyn Forge, thread: ThreadId, id: &str) -> Result<Self> {
        for _ in 0..MAX_READS {
            let comments = forge.own_comments(thread, &approval::marker(id))?;
            let Some(record) = comments.first().and_then(|comment| Record::read(&comment.body, comment.updated_at))
            else {
                return Ok(Self { comments, record: None });
            };
            match forge.last_edit(&comments[0])? {
                LastEdit::Ours => return Ok(Self { comments, record: Some(record) }),
                LastEdit::SomeoneElses => {
                    log::say("someone else edited the review's comment, so its record does not count");
                    return Ok(Self { comments, record: None });
                }
                LastEdit::Newer => {}
            }
        }
        bail!("the review's comment keeps changing while it is read. Run the job again")
    }

    /// Reads who added the labels that are `needed` now, and the labels that the recorded review needed.
    pub fn thread_state(
        &self,
        forge: &dyn Forge,
        thread: Thread,
        needed: BTreeSet<&str>,
        approvers: &Approvers,
    ) -> Result<ThreadState> {
        let mut thread_state = self.without_labels(thread);
        read_labels(forge, &mut thread_state, needed, approvers)?;
        Ok(thread_state)
    }

    /// The state of `thread`, without the history of its labels.
    pub fn without_labels(&self, thread: Thread) -> ThreadState {
        ThreadState {
            thread,
            has_comment: !self.comments.is_empty(),
            record: self.record.clone(),
            labels: Default::default(),
        }
    }
}

/// Looks up who added each needed or recorded label on the pull request, and that user's rights.
pub fn read_labels(
    forge: &dyn Forge,
    thread_state: &mut ThreadState,
    needed: BTreeSet<&str>,
    approvers: &Approvers,
) -> Result<()> {
    let recorded = thread_state.record.iter().flat_map(|record| record.gates.keys()).map(String::as_str);
    for name in BTreeSet::from_iter(recorded.chain(needed)) {
        if thread_state.thread.label(name).is_none() {
            continue;
        }
        let label = match forge.last_addition(thread_state.thread.id, name)? {
            Some(addition) => Label::Added(addition.clone(), rights(forge, &addition.by, approvers)?),
            None => Label::Unattributed,
        };
        thread_state.labels.insert(name.to_owned(), label);
    }
    Ok(())
}

/// Teams are asked about only where the answer matters, since few tokens may see them.
fn rights(forge: &dyn Forge, login: &str, approvers: &Approvers) -> Result<LabelerRights> {
    let mut rights = LabelerRights { can_write: forge.can_write(login)?, is_in_named_team: false };
    if rights.can_write && !approvers.admit_by_name(login) {
        for team in &approvers.teams {
            rights.is_in_named_team = rights.is_in_named_team || forge.is_in_team(login, team)?;
        }
    }
    Ok(rights)
}

//! Reads the comments and labels that an approval depends on. This module writes nothing and decides nothing.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::job::{Job, ReviewTarget};
use super::select::Selection;
use crate::approval::{self, Label, LabelerRights, PullRequestInfo, PullRequestState, Record};
use crate::config::Approvers;
use crate::host::forge::{Comment, Forge, LastEdit};
use crate::host::log;
use crate::report::Report;

const MOST_READS: usize = 3;

/// A job's comments on a pull request, and the record in them if it can be trusted.
pub struct JobComments {
    pub comments: Vec<Comment>,
    pub record: Option<Record>,
}

/// The state on the forge from which a job's approvals are decided.
pub enum ApprovalInputs {
    /// A shard leaves approvals to the job that merges the reports.
    NotAsked,
    PullRequest(Box<JobComments>, Box<PullRequestState>),
    /// The state of each pull request in the merge queue's commit.
    Queued(Vec<PullRequestState>),
}

pub fn read(job: &Job<'_>, selection: &Selection, report: &Report) -> Result<ApprovalInputs> {
    let (forge, approvers) = (&*job.forge, &selection.config.policy.approvers);
    let read_one = |number| -> Result<(JobComments, PullRequestState)> {
        let request = forge.change_request(number)?;
        let thread = JobComments::read(forge, number, job.id())?;
        let pull_request_state = thread.pull_request_state(forge, request, report.labels(), approvers)?;
        Ok((thread, pull_request_state))
    };
    match &job.target {
        _ if job.is_shard() => Ok(ApprovalInputs::NotAsked),
        ReviewTarget::PullRequest(event) => read_one(event.pull_request.number)
            .map(|(thread, pull_request_state)| ApprovalInputs::PullRequest(thread.into(), pull_request_state.into())),
        ReviewTarget::Queued(..) if report.labels().is_empty() => Ok(ApprovalInputs::Queued(Vec::new())),
        ReviewTarget::Queued(_, queue) => queue
            .numbers
            .iter()
            .map(|number| Ok(read_one(*number)?.1))
            .collect::<Result<_>>()
            .map(ApprovalInputs::Queued),
    }
}

impl JobComments {
    pub fn read(forge: &dyn Forge, request: u64, id: &str) -> Result<Self> {
        for _ in 0..MOST_READS {
            let comments = forge.own_comments(request, &approval::marker(id))?;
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
    pub fn pull_request_state(
        &self,
        forge: &dyn Forge,
        request: PullRequestInfo,
        needed: BTreeSet<&str>,
        approvers: &Approvers,
    ) -> Result<PullRequestState> {
        let mut pull_request_state = self.without_labels(request);
        read_labels(forge, &mut pull_request_state, needed, approvers)?;
        Ok(pull_request_state)
    }

    pub fn without_labels(&self, request: PullRequestInfo) -> PullRequestState {
        PullRequestState {
            request,
            has_comment: !self.comments.is_empty(),
            record: self.record.clone(),
            ..PullRequestState::default()
        }
    }
}

/// Looks up who added each needed or recorded label on the pull request, and that user's rights.
pub fn read_labels(
    forge: &dyn Forge,
    pull_request_state: &mut PullRequestState,
    needed: BTreeSet<&str>,
    approvers: &Approvers,
) -> Result<()> {
    let recorded = pull_request_state.record.iter().flat_map(|record| record.gates.keys()).map(String::as_str);
    for name in BTreeSet::from_iter(recorded.chain(needed)) {
        if pull_request_state.request.label(name).is_none() {
            continue;
        }
        let label = match forge.last_addition(pull_request_state.request.number, name)? {
            Some(addition) => Label::Added(addition.clone(), rights(forge, &addition.by, approvers)?),
            None => Label::Unattributed,
        };
        pull_request_state.labels.insert(name.to_owned(), label);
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

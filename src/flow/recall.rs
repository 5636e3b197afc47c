//! Skips planning when only a label has changed and the same job has already reviewed these commits.

use std::collections::BTreeSet;

use anyhow::Result;

use super::job::{Job, Target};
use super::plan::saved;
use super::select::{Selection, Work};
use super::threads::Thread;
use crate::approval::{self, Recalled};
use crate::host::ci::Cause;
use crate::output::{Format, comment};

/// The result of reusing a previous review.
pub enum Recall {
    /// This job is a shard. The job that merges the shards' reports will decide from the record.
    NothingToSave,
    Decided {
        recalled: Box<Recalled>,
        thread: Box<Thread>,
        body: String,
    },
}

/// Decides from the record and the current labels. Returns `None` if the job has to plan.
pub fn recall(job: &Job<'_>, selection: &Selection) -> Result<Option<Recall>> {
    let (Target::Request(event), Some(commits), Some(options)) = (&job.target, selection.commits(), &selection.job)
    else {
        return Ok(None);
    };
    if event.cause == Cause::PlanWanted || options.always_plans || !can_do_without_plans(job, selection) {
        return Ok(None);
    }
    let (forge, number) = (&*job.forge, event.request.number);
    let thread = Thread::read(forge, number, job.id())?;
    let (Some(record), Some(comment)) = (&thread.record, thread.comments.first()) else { return Ok(None) };
    let Some(body) = comment::body_of(&comment.body).map(str::to_owned) else { return Ok(None) };
    if !approval::is_reusable(record, &selection.account, commits, &options.identity()) {
        return Ok(None);
    }
    if job.is_shard() {
        return Ok(Some(Recall::NothingToSave));
    }

    let approvers = &selection.config.policy.approvers;
    let facts = thread.facts(forge, forge.change_request(number)?, BTreeSet::new(), approvers)?;
    // A review that finished while the labels were being read has the last word.
    if forge.own_comments(number, &approval::marker(job.id()))?.first().is_none_or(|now| now.body != comment.body) {
        return Ok(None);
    }
    let recalled = approval::recall(record, &selection.account, &facts, approvers).into();
    Ok(Some(Recall::Decided { recalled, thread: thread.into(), body }))
}

fn can_do_without_plans(job: &Job<'_>, selection: &Selection) -> bool {
    match &selection.work {
        _ if job.options.display.format.is_some_and(Format::needs_plans) => false,
        Work::Roots(_) => true,
        // A shard that saved a report did not recognise the record, so the record cannot be reused.
        Work::Saved(paths) => saved::merge(selection, paths).shards.is_empty(),
        // Ready plans may differ from run to run.
        Work::Files { .. } | Work::Nothing => false,
    }
}

//! Carries out the writes on a pull request: its labels, its comment, and the record in it.

use std::time::Duration;

use anyhow::Result;

use super::suggestions;
use crate::approval::{self, Record, RecordDraft, ReusedReview};
use crate::flow::approve::{Delivery, PendingDecision};
use crate::flow::job::{Job, ReviewTarget};
use crate::flow::job_comments::JobComments;
use crate::flow::warning::warn;
use crate::host::ci::CiEnvironment;
use crate::host::forge::{Forge, ForgeError, ForgeResult};
use crate::names::ThreadId;
use crate::output::{SMALLEST_BUDGET, View, comment};

/// Removes the labels that approve nothing, writes the comment, and updates the result labels and the suggestions.
pub fn on_pull_request(job: &Job<'_>, decision: &PendingDecision, view: &View) -> Result<Delivery> {
    let (Some((writes, own_comments)), ReviewTarget::PullRequest(event)) = (&decision.to_write, &job.target) else {
        return Ok(Delivery::Done);
    };
    let writer = PullRequestWriter::new(job, event.pull_request.thread_id(), own_comments);
    let shown = writer.remove_labels(&writes.void_labels).and_then(|()| match &writes.comment {
        Some(draft) => writer.show(draft, decision, view),
        None => Ok(()),
    });
    if shown.is_err() && !decision.verdict().passes() {
        // The old comment no longer tells the truth, and its record could let a later run pass. The error that matters
        // is the first one, so a failure to delete is not reported.
        own_comments.comments.iter().for_each(|comment| _ = job.forge.delete_comment(comment));
    }
    let delivery = tolerate_refusal(shown)?;
    if let Delivery::Done = delivery {
        let results = &writes.result_labels;
        match writer.remove_labels(&results.remove).and_then(|()| writer.add_labels(&results.add)) {
            Err(error) if error.is_forbidden() => warn(&format!(
                "The token cannot set the labels of `result_labels`. Grant `issues: write`, which it needs to create a label, or create the labels by hand. {error:#}"
            )),
            written => written?,
        }
        suggestions::keep(job, event.pull_request.number, decision.report(), !own_comments.comments.is_empty());
    }
    Ok(delivery)
}

/// Rewrites the comment of a reused review with a new `heading` and the same `body`.
pub fn rewrite_heading(
    job: &Job<'_>,
    reused_review: &ReusedReview,
    own_comments: &JobComments,
    heading: &str,
    body: &str,
) -> Result<()> {
    let (ReviewTarget::PullRequest(event), true) = (&job.target, reused_review.is_current) else { return Ok(()) };
    let writer = PullRequestWriter::new(job, event.pull_request.thread_id(), own_comments);
    let written = writer
        .remove_labels(&reused_review.void_labels)
        .and_then(|()| writer.write(&reused_review.record, heading, body));
    tolerate_refusal(written).map(drop)
}

/// Writes one job's comment and labels on one pull request.
struct PullRequestWriter<'a> {
    forge: &'a dyn Forge,
    ci: &'a CiEnvironment,
    thread: ThreadId,
    id: &'a str,
    own_comments: &'a JobComments,
}

impl<'a> PullRequestWriter<'a> {
    fn new(job: &'a Job<'_>, thread: ThreadId, own_comments: &'a JobComments) -> Self {
        Self { forge: &*job.forge, ci: job.ci, thread, id: job.id(), own_comments }
    }

    fn remove_labels(&self, labels: &[String]) -> ForgeResult<()> {
        labels.iter().try_for_each(|label| self.forge.remove_label(self.thread, label))
    }

    fn add_labels(&self, labels: &[String]) -> ForgeResult<()> {
        labels.iter().try_for_each(|label| self.forge.add_label(self.thread, label))
    }

    /// Writes the comment, and shortens it for as long as the forge finds it too large.
    fn show(&self, draft: &RecordDraft, decision: &PendingDecision, view: &View) -> ForgeResult<()> {
        let report = decision.report();
        let mut budget = view.budget.unwrap_or(comment::MAX_LENGTH).min(comment::MAX_LENGTH);
        loop {
            let record = draft.record(comment::record_limit(budget));
            let heading = comment::heading(&record, &report.approvals, decision.verdict().outcome());
            let body = comment::body(self.id, &record, report, &View { budget: Some(budget), ..view.clone() });
            match self.write(&record, &heading, &body) {
                // The forge, or a proxy, has a lower limit than GitHub's.
                Err(error) if error.is_too_large() && budget > SMALLEST_BUDGET => {
                    budget = (budget / 2).max(SMALLEST_BUDGET);
                }
                result => return result,
            }
        }
    }

    fn write(&self, record: &Record, heading: &str, body: &str) -> ForgeResult<()> {
        let text = comment::assemble(self.id, record, heading, body);
        if !self.is_there_already(record, &text) {
            self.forge.write_comment(self.thread, &approval::marker(self.id), &self.own_comments.comments, &text)?;
        }
        // The forge's clock counts whole seconds. A label that is added after this run must get a later time than the
        // comment.
        if record.shows_something_new() {
            std::thread::sleep(Duration::from_secs(1));
        }
        Ok(())
    }

    /// Whether the existing comment is the same, apart from the run that wrote it.
    fn is_there_already(&self, record: &Record, text: &str) -> bool {
        let (Some(prior), [old]) = (&self.own_comments.record, &self.own_comments.comments[..]) else { return false };
        let link = |id| format!("<{}>", self.ci.url_of_run(id).unwrap_or_default());
        let old_text = comment::visible_part(&old.body).replace(&link(prior.run.id), &link(record.run.id));
        *prior == (Record { run: prior.run, ..record.clone() }) && old_text == comment::visible_part(text)
    }
}

/// Turns a write that the token may not make into a warning.
pub fn tolerate_refusal(written: ForgeResult<()>) -> Result<Delivery> {
    match written {
        Err(error @ ForgeError::Locked { .. }) => warn(&format!("The review is only in the job summary. {error:#}")),
        Err(error) if error.is_forbidden() => warn(&format!(
            "The token cannot write to the pull request, so the review is only in the job summary. Unless this is a fork, grant `pull-requests: write`. {error:#}"
        )),
        written => return Ok(written.map(|()| Delivery::Done)?),
    }
    Ok(Delivery::Forbidden)
}

//! Puts an apply's results on the merged pull requests, and its refusal where a label can approve it.

use std::time::Duration;

use anyhow::Result;

use super::merges;
use super::refusal::RefusedPlan;
use super::run::ApplyRun;
use super::unapplied_merges::UnappliedMerges;
use crate::approval::{self, Record, Thread};
use crate::flow::approve::DecidedReview;
use crate::flow::job_comments::JobComments;
use crate::flow::publish::tolerate_refusal;
use crate::host::forge::ForgeResult;
use crate::names::ThreadId;
use crate::output::{self, Format, View, comment};
use crate::verdict::ReviewEvidence;

/// Comments on each merged pull request that the apply concerns. `refused` holds the refusal and where to post it.
pub fn on_merged(
    run: &ApplyRun<'_>,
    unapplied_merges: &UnappliedMerges,
    decided: &DecidedReview,
    refused: Option<&RefusedPlan>,
    view: &View,
) -> Result<()> {
    for Thread { id: thread, .. } in merges::comment_threads(run, unapplied_merges) {
        let own_comments = JobComments::read(run.forge, thread, &run.comment_id)?;
        let written = match refused.filter(|refused| refused.thread == thread) {
            Some(refused) => refuse(run, &own_comments, refused, decided, view),
            None if !own_comments.comments.is_empty() || is_concerned(thread, unapplied_merges, decided) => {
                // The record of an earlier refusal is kept, because its approval still counts for whatever is not
                // applied.
                write(run, thread, &own_comments, own_comments.record.as_ref(), decided, view)
            }
            None => Ok(()),
        };
        tolerate_refusal(written)?;
    }
    Ok(())
}

/// Whether the apply has something to say about the pull request `thread`.
fn is_concerned(
    thread: ThreadId,
    unapplied_merges: &UnappliedMerges,
    DecidedReview { report, .. }: &DecidedReview,
) -> bool {
    let mut reviews = unapplied_merges.merges.iter().filter_map(|merge| merge.thread_state.as_ref());
    let Some(thread_state) = reviews.find(|thread_state| thread_state.thread.id == thread) else {
        return false;
    };
    match thread_state.final_record() {
        Some(record) if report.errors.is_empty() => report.roots.iter().any(|root| record.has_root(&root.name)),
        _ => !report.roots.is_empty() || !report.errors.is_empty(),
    }
}

/// Posts a refusal with its record, after removing the labels that do not approve it.
fn refuse(
    run: &ApplyRun<'_>,
    own_comments: &JobComments,
    refused: &RefusedPlan,
    decided: &DecidedReview,
    view: &View,
) -> ForgeResult<()> {
    refused.void_labels.iter().try_for_each(|label| run.forge.remove_label(refused.thread, label))?;
    let record = refused.draft.record(comment::record_limit(comment::MAX_LENGTH));
    write(run, refused.thread, own_comments, Some(&record), decided, view)?;
    // The forge's clock counts whole seconds. A label that is added after this run must get a later time than the
    // comment.
    std::thread::sleep(Duration::from_secs(1));
    Ok(())
}

fn write(
    run: &ApplyRun<'_>,
    thread: ThreadId,
    own_comments: &JobComments,
    record: Option<&Record>,
    decided: &DecidedReview,
    view: &View,
) -> ForgeResult<()> {
    let marker = approval::marker(&run.comment_id);
    let hidden = format!("{marker}\n{}\n\n", record.map(Record::line).unwrap_or_default());
    let budget = view.budget.unwrap_or(comment::MAX_LENGTH).min(comment::MAX_LENGTH - hidden.len());
    let text = output::render(
        &decided.report,
        decided.verdict,
        Format::Markdown,
        &View { budget: Some(budget), ..view.clone() },
    );
    run.forge.write_comment(thread, &marker, &own_comments.comments, &(hidden + &text))
}

//! Puts an apply's results on the merged pull requests, and its refusal where a label can approve it.

use std::time::Duration;

use anyhow::Result;

use super::request::tolerate_refusal;
use crate::approval::{self, Backlog, ChangeRequest, Record, Refused};
use crate::flow::approve::Decided;
use crate::flow::merges;
use crate::flow::run::ApplyRun;
use crate::flow::threads::Thread;
use crate::output::{self, Format, View, comment};
use crate::verdict::Evidence;

/// Comments on each merged pull request that the apply concerns. `refused` holds the refusal and where to post it.
pub fn on_merged(
    run: &ApplyRun<'_>,
    backlog: &Backlog,
    decided: &Decided,
    refused: Option<&Refused>,
    view: &View,
) -> Result<()> {
    for request in merges::places(run, backlog) {
        let thread = Thread::read(run.forge, request.number, &run.comment_id)?;
        let written = match refused.filter(|refused| refused.place == request.number) {
            Some(refused) => refuse(run, &thread, refused, decided, view),
            None if !thread.comments.is_empty() || is_concerned(&request, backlog, decided) => {
                // Its approval still counts for whatever this run has not applied.
                write(run, request.number, &thread, thread.record.as_ref(), decided, view)
            }
            None => Ok(()),
        };
        tolerate_refusal(written)?;
    }
    Ok(())
}

fn is_concerned(request: &ChangeRequest, backlog: &Backlog, Decided { report, .. }: &Decided) -> bool {
    let mut reviews = backlog.merges.iter().filter_map(|merge| merge.facts.as_ref());
    let Some(facts) = reviews.find(|facts| facts.request.number == request.number) else { return false };
    match facts.final_record() {
        Some(record) if report.errors.is_empty() => report.roots.iter().any(|root| record.has_root(&root.name)),
        _ => !report.roots.is_empty() || !report.errors.is_empty(),
    }
}

fn refuse(run: &ApplyRun<'_>, thread: &Thread, refused: &Refused, decided: &Decided, view: &View) -> Result<()> {
    refused.void_labels.iter().try_for_each(|label| run.forge.remove_label(refused.place, label))?;
    let record = refused.draft.record(comment::record_limit(comment::LIMIT));
    write(run, refused.place, thread, Some(&record), decided, view)?;
    // The forge's clock counts seconds, and a label added once this run has ended must not tie.
    std::thread::sleep(Duration::from_secs(1));
    Ok(())
}

fn write(
    run: &ApplyRun<'_>,
    number: u64,
    thread: &Thread,
    record: Option<&Record>,
    decided: &Decided,
    view: &View,
) -> Result<()> {
    let marker = approval::marker(&run.comment_id);
    let hidden = format!("{marker}\n{}\n\n", record.map(Record::line).unwrap_or_default());
    let budget = view.budget.unwrap_or(comment::LIMIT).min(comment::LIMIT - hidden.len());
    let text = output::render(
        &decided.report,
        decided.verdict,
        Format::Markdown,
        &View { budget: Some(budget), ..view.clone() },
    );
    run.forge.write_comment(number, &marker, &thread.comments, &(hidden + &text))
}

//! Step 5: decides the verdict from the report, the record and the labels. This step does no I/O.

use anyhow::Result;

use super::job::{Job, Target};
use super::redact::Reviewed;
use super::select::{Selection, state_options};
use super::threads::{Thread, Threads};
use crate::approval::{self, Course, Occasion, Writes};
use crate::host::ci::{Cause, RequestEvent};
use crate::report::{Approval, Report};
use crate::text::error_prose;
use crate::verdict::{Gate, Verdict};

/// A report with its final verdict.
pub struct Decided {
    pub report: Report,
    pub verdict: Verdict,
}

/// A review whose verdict becomes final once the result of writing to the pull request is known.
pub struct Decision {
    reviewed: Reviewed,
    pub to_write: Option<(Writes, Thread)>,
}

/// The result of writing to a pull request.
pub enum Delivery {
    Done,
    /// The token may not write. That loses the comment, but not the verdict.
    Forbidden,
}

/// Computes the verdict from the approvals that the report already has.
fn verdict(Reviewed { account, report }: &Reviewed) -> Verdict {
    Verdict::new(account, report, Gate::Labels(&report.approvals))
}

/// Decides with the labels given on the command line.
pub fn with_labels(mut reviewed: Reviewed, given: &[String]) -> Decided {
    let approval = |label: &str| Approval::new(label, given.iter().any(|given| given.eq_ignore_ascii_case(label)));
    reviewed.report.approvals = reviewed.report.labels().into_iter().map(approval).collect();
    without_labels(reviewed)
}

/// Decides without looking up any more labels.
pub fn without_labels(reviewed: Reviewed) -> Decided {
    Decided { verdict: verdict(&reviewed), report: reviewed.report }
}

/// `render` gates nothing, so its findings name no label that would approve them.
pub fn for_render(mut reviewed: Reviewed) -> Decided {
    let report = &mut reviewed.report;
    for finding in report.roots.iter_mut().flat_map(|root| &mut root.findings).chain(&mut report.findings) {
        finding.label = None;
    }
    without_labels(reviewed)
}

/// The verdict for a command that fails only if the review is incomplete, as when a plan failed.
pub fn completeness(Reviewed { account, report }: &Reviewed) -> Verdict {
    Verdict::new(account, report, Gate::Open)
}

/// Decides the verdict of `apply`. `is_refused` can be true even if no root was looked at.
pub fn for_apply(Reviewed { account, report }: Reviewed, is_refused: bool) -> Decided {
    Decided { verdict: Verdict::new(&account, &report, Gate::Objections(is_refused.into())), report }
}

/// Decides a `ci` job's approvals, and what to write on the pull request.
pub fn for_job(job: &Job<'_>, selection: &Selection, mut reviewed: Reviewed, threads: Result<Threads>) -> Decision {
    let commits = selection.commits().cloned().unwrap_or_else(|| job.commits_of_event());
    let occasion = Occasion {
        id: job.id(),
        commits: &commits,
        run: job.run,
        is_queued: matches!(job.target, Target::Queued(..)),
        policy: &selection.config.policy,
        label_just_added: match &job.target {
            Target::Request(RequestEvent { cause: Cause::LabelAdded(label), .. }) => Some(label),
            _ => None,
        },
        state_options: Some(state_options(job)),
    };
    let mut to_write = None;
    match threads {
        Err(error) => reviewed.report.errors.push(error_prose(&format!("{error:#}"))),
        Ok(Threads::NotAsked) => {}
        Ok(Threads::Queued(requests)) => {
            reviewed.report.approvals = approval::queue_approvals(&reviewed.report, &occasion, &requests);
        }
        Ok(Threads::Request(thread, facts)) => {
            let settlement = approval::settle(&reviewed.report, &occasion, &facts);
            reviewed.report.approvals = settlement.approvals;
            to_write = follow(settlement.course, &mut reviewed).map(|writes| (writes, *thread));
        }
    }
    Decision { reviewed, to_write }
}

/// Returns the writes to make. If the run must write nothing, adds a note or error that says why.
fn follow(course: Course, reviewed: &mut Reviewed) -> Option<Writes> {
    let passes = verdict(reviewed).passes();
    let Report { notes, errors, .. } = &mut reviewed.report;
    match course {
        Course::Write(writes) => return Some(*writes),
        // A re-run replays the old event, and must not turn the check of this commit green.
        Course::Retargeted if passes => errors.push(
            "This run reviewed a merge into a branch that is no longer the pull request's target. Re-run the newest run.".into(),
        ),
        Course::MovedOn | Course::Retargeted => notes.push(
            "The pull request has a newer commit or base, or is merged, so this run leaves its comment and labels alone.".into(),
        ),
        // Both runs report on one commit, and the last to finish must not turn its check green.
        Course::Superseded { newer_passes: false } if passes => {
            errors.push("A newer review of this commit has the comment, and it does not pass.".into());
        }
        Course::Superseded { .. } => notes.push("A newer review of this commit has the comment.".into()),
    }
    None
}

impl Decision {
    pub fn report(&self) -> &Report {
        &self.reviewed.report
    }

    /// The verdict that the comment shows.
    pub fn verdict(&self) -> Verdict {
        verdict(&self.reviewed)
    }

    /// Makes the verdict final, given whether the writes succeeded.
    pub fn after(self, delivery: Result<Delivery>) -> Decided {
        let Self { mut reviewed, to_write } = self;
        match (delivery, to_write.and_then(|(writes, _)| writes.if_read_only)) {
            (Err(error), _) => reviewed.report.errors.push(error_prose(&format!("{error:#}"))),
            (Ok(Delivery::Forbidden), Some(approvals)) => reviewed.report.approvals = approvals,
            (Ok(_), _) => {}
        }
        without_labels(reviewed)
    }
}

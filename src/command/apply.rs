//! `plangate apply`: after a push, applies what was reviewed.

use anyhow::{Result, anyhow};

use crate::apply::applier::{Applied, apply};
use crate::apply::progress::ApplyProgress;
use crate::apply::push::{ApplyError, Push};
use crate::apply::run::ApplyRun;
use crate::apply::unapplied_merges::UnappliedMerges;
use crate::apply::{merges, refusal};
use crate::cli::ApplyArgs;
use crate::flow::approve::{self, DecidedReview};
use crate::flow::select::{self, Checkout, Selection};
use crate::flow::{Reviewed, publish};
use crate::host::ci::{BranchEvent, CiEnvironment, WorkflowTrigger};
use crate::host::{forge, log};
use crate::names::ThreadId;
use crate::output::{ReportKind, ThreadLink, View};

pub fn run(options: &ApplyArgs, ci: &CiEnvironment) -> Result<u8> {
    let mut view = View { report_kind: ReportKind::Apply, full_report_url: ci.run_url(), ..View::default() };
    let decided = match apply_push(options, ci, &mut view) {
        Ok(decided) => decided,
        Err(ApplyError::UnfitCommit(why)) => approve::for_apply(Reviewed::with_note(why), true),
        Err(ApplyError::Failed(error)) => approve::for_apply(Reviewed::failed(&error), false),
    };
    publish::report(&decided, &options.display, &view, ci)?;
    publish::summary(&decided, &view, ci)?;
    publish::outputs(&decided.report.summary(), decided.verdict, ci)?;
    Ok(decided.verdict.exit_code())
}

/// The whole of `apply`.
fn apply_push(options: &ApplyArgs, ci: &CiEnvironment, view: &mut View) -> Result<DecidedReview, ApplyError> {
    let planning = &options.planning;
    if planning.head.is_some() {
        return Err(anyhow!("`apply` takes no `--head`: it applies the commit that it runs for").into());
    }
    let event = match WorkflowTrigger::read(ci)? {
        WorkflowTrigger::Branch(event) => event,
        WorkflowTrigger::NoEvent => BranchEvent::default(),
        _ => {
            return Err(ApplyError::UnfitCommit(
                "What is not merged is not applied. Run `apply` on a push to the default branch.".into(),
            ));
        }
    };
    let connection = ci.connection()?;
    let (forge, checkout) = (forge::connect(&connection)?, Checkout::open(ci.token.clone(), ci)?);
    let push = Push::of(&checkout.repo, &event, options.branch.as_deref(), ci)?;

    // Find the unapplied commits. Progress is saved at once, so that the next push does not forget a refusal here.
    let name = select::name_of_apply(planning, &options.job.id, push.other_branch(), &ci.environment);
    let run = ApplyRun::start(&*forge, ci, push, &options.job.id, &name)?;
    let mut progress = run.saved_progress().unwrap_or_else(|| ApplyProgress::since(run.push.before.clone()));
    if let Some(base) = &planning.base {
        progress.start_from(checkout.repo.resolve(base)?);
    }
    let range = run.push.range(&checkout.repo, &progress)?;
    run.save_progress(&progress)?;
    if range.commits.is_empty() {
        let note =
            "This job has applied the commit already. Jobs that differ only in their environment each need an `--id`.";
        return Ok(approve::for_apply(Reviewed::with_note(note.into()), false));
    }

    // Read the reviews of those commits, select the roots that they touch, and apply.
    let mut unapplied_merges = merges::unapplied_merges(&run, &range, progress)?;
    let selection =
        select::for_push(checkout, run.push.commits(&range), planning, &options.job, &ci.environment, &|root| {
            unapplied_merges.requires_apply_of(root)
        });
    let (selection, applied) = match selection {
        Ok(selection) => {
            let applied = apply(&run, &selection, &mut unapplied_merges);
            (selection, applied)
        }
        Err(error) => (Selection::default(), Err(error)),
    };
    let applied = applied.unwrap_or_else(|error| Applied { reviewed: Reviewed::failed(&error), refusal: None });
    view.links = publish::links(&*forge, &selection, ci);
    Ok(report_to_forge(&run, &selection, &unapplied_merges, applied, view))
}

/// Decides the verdict and posts the results. A forge failure is only logged, so what was applied is always reported.
fn report_to_forge(
    run: &ApplyRun<'_>,
    selection: &Selection,
    unapplied_merges: &UnappliedMerges,
    applied: Applied,
    view: &mut View,
) -> DecidedReview {
    let (Applied { mut reviewed, refusal }, policy) = (applied, &selection.config.policy);
    let refuse = |report| -> Result<_> {
        let thread_state = merges::for_refusal(run, unapplied_merges, report, &policy.approvers)?;
        Ok(refusal::refuse(report, &run.run_context(policy), &thread_state))
    };
    let refused = refusal.as_ref().map(refuse).transpose();
    if let Ok(Some(refused)) = &refused {
        reviewed.report.approvals = refused.approvals.clone();
        view.approve_on = Some(thread_link(run, refused.thread));
    }
    let decided = approve::for_apply(reviewed, refusal.is_some());
    if let Err(error) = refused
        .and_then(|refused| crate::apply::publish::on_merged(run, unapplied_merges, &decided, refused.as_ref(), view))
    {
        log::say(&format!("the result is not on the pull requests: {error:#}"));
    }
    decided
}

/// The link to the issue or pull request on which a refusal can be approved.
fn thread_link(run: &ApplyRun<'_>, thread: ThreadId) -> ThreadLink {
    // If the number is a pull request's, each forge redirects this address to the pull request.
    let url = run.ci.repository_url().map(|repository| format!("{repository}/issues/{}", thread.number()));
    ThreadLink { name: thread.to_string(), url }
}

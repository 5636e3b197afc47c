//! `plangate roots`: lists the roots that a change affects.

mod matrix;

use anyhow::{Result, bail, ensure};

use crate::apply::history::CommitRange;
use crate::apply::progress::{ApplyProgress, ProgressIssue};
use crate::apply::push::{ApplyError, Push};
use crate::cli::RootsArgs;
use crate::flow::publish;
use crate::flow::select::{self, Checkout, Downstream, RequiredRoots, RootFilter, Selection, shards};
use crate::host::ci::{BranchEvent, CiEnvironment, WorkflowTrigger};
use crate::host::{forge, log};
use crate::output::{Format, json};
use crate::source::{ChangedRoot, WorkspaceChoice, path};
use crate::text::{code, count, escape_unprintable, without_backticks};

pub fn run(options: &RootsArgs, ci: &CiEnvironment) -> Result<u8> {
    let max_shards = options.max_shards.into();
    let compares_by_event = !options.all && options.planning.base.is_none() && options.planning.head.is_none();
    let trigger = if compares_by_event { WorkflowTrigger::read(ci)? } else { WorkflowTrigger::NoEvent };
    if trigger.is_after_the_merge() {
        log::say("this pull request is already merged, so it affects no root");
        return print(options, &[], &[], &Downstream::default(), ci);
    }
    let (selection, changed_roots, shards);
    if let Some(pushed) = select_pushed(trigger, options, ci)? {
        selection = pushed;
        changed_roots = selection.downstream.with_readers(selection.changed_roots())?;
        ensure!(
            changed_roots.len() <= max_shards || options.format != Some(Format::Json),
            "this push affects {}, and a matrix can have only {max_shards} jobs. An apply needs one job for each root, so replace the matrix with a single job that runs `plangate apply`",
            count(changed_roots.len(), "root")
        );
        shards = changed_roots.iter().map(|changed_root| vec![changed_root.clone()]).collect();
    } else {
        selection = select::for_matrix(
            &options.planning,
            if options.all { RootFilter::All } else { RootFilter::Affected },
            ci,
        )?;
        changed_roots = selection.changed_roots().to_vec();
        shards = shards::split(&changed_roots, &selection.downstream, max_shards);
    }
    log_warnings(&selection);
    print(options, &changed_roots, &shards, &selection.downstream, ci)
}

/// Prints the roots as lines, or the shards as a matrix.
fn print(
    options: &RootsArgs,
    changed_roots: &[ChangedRoot],
    shards: &[Vec<ChangedRoot>],
    downstream: &Downstream,
    ci: &CiEnvironment,
) -> Result<u8> {
    if options.format == Some(Format::Json) {
        let matrix = json::escape_for_log(matrix::of(shards, downstream).to_string());
        ci.write_outputs(&[("matrix", matrix.clone()), ("root-count", changed_roots.len().to_string())])?;
        publish::out(&(matrix + "\n"))?;
    } else {
        publish::out(&changed_roots.iter().map(line).collect::<String>())?;
    }
    Ok(0)
}

/// Selects the roots that `apply` would look at. Returns `None` unless this is a push to the default branch.
fn select_pushed(trigger: WorkflowTrigger, options: &RootsArgs, ci: &CiEnvironment) -> Result<Option<Selection>> {
    let WorkflowTrigger::Branch(event @ BranchEvent { after: Some(_), .. }) = trigger else {
        return Ok(None);
    };
    let checkout = Checkout::open(ci.workflow_token(), ci)?;
    let push = match Push::of(&checkout.repo, &event, None, ci) {
        Ok(push) => push,
        Err(ApplyError::UnfitCommit(_)) => return Ok(None),
        Err(ApplyError::Failed(error)) => return Err(error),
    };
    let saved = saved_progress(options, &push, ci).inspect_err(|error| {
        log::say(&format!(
            "cannot read the progress of `apply`, so only the roots that this push changes are listed: {error:#}"
        ))
    });
    let progress = saved.ok().flatten().unwrap_or_else(|| ApplyProgress::since(push.before.clone()));
    let range = match CommitRange::of(&push, &progress, &checkout.repo) {
        Ok(range) => range,
        Err(ApplyError::UnfitCommit(why)) => bail!("{}", without_backticks(&why)),
        Err(ApplyError::Failed(error)) => return Err(error),
    };
    let required = RequiredRoots { is_named: &|root| progress.needs_look_at(root), not_current: Vec::new() };
    select::for_push(checkout, range.for_selection(&push), &options.planning, &options.job, ci, required).map(Some)
}

/// The progress that the apply job with the same options has saved, if any.
fn saved_progress(options: &RootsArgs, push: &Push, ci: &CiEnvironment) -> Result<Option<ApplyProgress>> {
    let forge = forge::connect(&ci.connection()?)?;
    let dirs = select::dirs_of_apply(&options.planning);
    let name = select::name_of_apply(&options.planning, &dirs, &options.job.id, push.other_branch(), &ci.environment);
    ProgressIssue::find(&*forge)?.map_or(Ok(None), |issue| issue.progress_of(&name))
}

/// Logs what a review of this selection would note or block on.
fn log_warnings(selection: &Selection) {
    for note in &selection.coverage.all_notes() {
        log::say(note);
    }
    // A file in a root's directory may turn out to be the variable file of one of its workspaces.
    let may_be_of_a_workspace = |file: &str| {
        selection.changed_roots().iter().any(|changed_root| {
            changed_root.root().is_some_and(|root| root.workspace_choice == WorkspaceChoice::ToFind)
                && path::is_within(file, changed_root.dir())
        })
    };
    for found in selection.coverage.unreviewed.iter().filter(|found| !may_be_of_a_workspace(&found.file)) {
        log::say(&format!(
            "{} changed, and no root is known to load it. The review will block unless a plan turns out to load the file. To avoid that, add it to a root's `var_files`, or to `exclude`, in .plangate.hcl",
            code(&found.file)
        ));
    }
    for (file, error) in selection.comparison.iter().flat_map(|comparison| comparison.trees.head.unparsable_files()) {
        log::say(&format!(
            "cannot parse {file}:{}, so the roots that use this file are planned for every change",
            error.line
        ));
    }
}

/// One line of the text format: the name, a tab and the reason. A `::` is escaped, so that it cannot start a workflow
/// command.
fn line(changed_root: &ChangedRoot) -> String {
    let name = escape_unprintable(&changed_root.name).replace("::", ":\\u003a");
    format!("{name}\t{}\n", changed_root.reason.as_deref().unwrap_or("not affected"))
}

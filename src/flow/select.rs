//! Step 1: selects the roots to plan, and records the changes that no plan will cover. This step must drop nothing
//! without a reason.

mod checkout;
mod code_owners;
mod committed_plans;
mod comparison;
mod config;
mod downstream;
mod files;
mod gaps;
mod job_options;
mod plan_files;
mod policy_files;
mod pushed;
mod revisions;
mod roots;
mod selection;
pub mod shards;
mod states;

use anyhow::{Result, ensure};

pub use self::checkout::{Checkout, find_repo_root, path_in_repository};
use self::code_owners::OwnersSource;
pub use self::comparison::Comparison;
use self::config::{ConfigSource, LoadedConfig};
pub use self::downstream::Downstream;
use self::downstream::DownstreamMode;
use self::files::{CoverageChecker, ReviewScope};
pub use self::job_options::{dirs_of_apply, name_of_apply, state_options};
pub use self::plan_files::PlanFile;
use self::pushed::PushRequest;
pub use self::pushed::{PushedCommits, RequiredRoots};
use self::revisions::Revisions;
pub use self::roots::RootFilter;
use self::roots::SelectedRoots;
pub use self::selection::{Mode, PlanSource, Selection};
use self::states::StateChoices;
use super::job::{Job, ReviewTarget};
use crate::cli::{self, PlanFileArgs, PlanningArgs, SetupArgs};
use crate::coverage::{CoverageGap, UnreviewedChange};
use crate::host::ci::{CiEnvironment, PullRequestEvent, WorkflowTrigger};
use crate::host::environment::Environment;
use crate::host::forge::{self, Forge};
use crate::host::git::NotOnRemote;
use crate::names::RootName;
use crate::report::Commits;
use crate::source::generating_stack;

/// Selects roots by comparing the working tree or `--head` with `--base`.
pub fn local(options: &PlanningArgs, filter: RootFilter, ci: &CiEnvironment) -> Result<Selection> {
    let checkout = Checkout::open(ci.workflow_token(), ci)?;
    let revisions = Revisions::local(&checkout.repo, options)?;
    let (selection, _) = in_checkout(checkout, revisions, &SelectionRequest::new(options, &ci.environment, filter))?;
    let selection = code_owners::load(selection, &OwnersSource::WorkingTree, ci)?;
    Ok(Selection { job: Some(job_options::of_review(&selection, &ci.environment)), ..selection })
}

/// Selects every root of one branch, for `drift`.
pub fn branch(
    options: &PlanningArgs,
    has_id: bool,
    forge_token: Option<String>,
    ci: &CiEnvironment,
) -> Result<Selection> {
    ensure!(options.head.is_none(), "`drift` plans one branch: name it with `--base`");
    let checkout = Checkout::open(forge_token, ci)?;
    let revisions = Revisions::of_branch(&checkout.repo, options)?;
    let request = SelectionRequest {
        choices: StateChoices { options, environment: &ci.environment, has_id },
        ..SelectionRequest::new(options, &ci.environment, RootFilter::All)
    };
    let (selection, _) = in_checkout(checkout, revisions, &request)?;
    ensure!(!selection.changed_roots().is_empty(), "the branch has no root to plan");
    Ok(Selection { mode: Mode::Drift, ..selection }.without_scanners())
}

/// Selects roots for `plangate roots`. In a workflow, compares the same two commits as the `ci` jobs.
pub fn for_matrix(options: &PlanningArgs, filter: RootFilter, ci: &CiEnvironment) -> Result<Selection> {
    let trigger = if options.base.is_none() { WorkflowTrigger::read(ci)? } else { WorkflowTrigger::NoEvent };
    let target = match trigger {
        WorkflowTrigger::PullRequest(event) => ReviewTarget::PullRequest(event),
        WorkflowTrigger::MergeQueue(entry) => {
            let queue = forge::connect(&ci.connection()?)?.queue(&entry)?;
            ReviewTarget::Queued(entry, queue)
        }
        WorkflowTrigger::Branch(_) | WorkflowTrigger::NoEvent => return local(options, filter, ci),
    };
    let checkout = Checkout::open(ci.workflow_token(), ci)?;
    let revisions = Revisions::of_target(&checkout.repo, &target, options, ci)?;
    Ok(in_checkout(
        checkout,
        revisions,
        &SelectionRequest { source: ConfigSource::Commits, ..SelectionRequest::new(options, &ci.environment, filter) },
    )?
    .0)
}

/// Selects the roots to apply after a push.
pub fn for_push(
    checkout: Checkout,
    commits: PushedCommits<'_>,
    options: &PlanningArgs,
    job: &cli::JobArgs,
    ci: &CiEnvironment,
    required: RequiredRoots<'_>,
) -> Result<Selection> {
    let environment = &ci.environment;
    let choices = StateChoices { options, environment, has_id: job.has_own_id() };
    let selection = pushed::select(checkout, PushRequest { commits, choices, required })?;
    let selection = code_owners::load(selection, &OwnersSource::WorkingTree, ci)?;
    Ok(Selection { job: Some(job_options::of_review(&selection, environment)), ..selection })
}

/// Selects plan files that the user made. There is no git change whose coverage could be checked.
pub fn files(options: &PlanFileArgs, ci: &CiEnvironment) -> Result<Selection> {
    let work = PlanSource::Files { heads: PlanFile::as_given(&options.plans), base: options.base_plan.clone() };
    Ok(on_disk(&options.setup, ci)?.with_work(work))
}

/// An empty selection with the config file on disk.
pub fn on_disk(setup: &SetupArgs, ci: &CiEnvironment) -> Result<Selection> {
    let options = PlanningArgs { setup: setup.clone(), ..PlanningArgs::default() };
    let selection = Selection::new(LoadedConfig::on_disk(setup)?, &options);
    code_owners::load(Selection { workflow_token: ci.workflow_token(), ..selection }, &OwnersSource::WorkingTree, ci)
}

/// Adds the masking rules that the review of `commits` had, so that both give an object with a hidden key the same
/// name.
pub fn hide_as_reviewed(selection: &mut Selection, forge: &dyn Forge, commits: &Commits) {
    // Without the review's config, a hidden object does not match its review and is refused, which is safe.
    let Ok(reviewed) = LoadedConfig::from_forge(forge, commits, &selection.options.setup) else { return };
    if reviewed.is_edited {
        let on_disk = std::mem::replace(&mut selection.config.masking, reviewed.config.masking);
        selection.config.masking.tighten(on_disk);
    }
}

/// Selects for a `ci` job. A failure is stored in the coverage, so that the job can report it on the pull request.
pub fn for_job(job: &Job<'_>) -> Selection {
    let base = job.commits_of_event().base;
    let owners = OwnersSource::Forge { forge: &*job.forge, commit: &base };
    let selection = try_for_job(job).and_then(|selection| code_owners::load(selection, &owners, job.ci));
    let selection = selection.unwrap_or_else(Selection::failed);
    let mode = if job.is_shard() { Mode::Shard } else { Mode::Review };
    Selection { job: Some(job_options::of_job(job, &selection)), mode, ..selection }
}

/// Selects what a `ci` job works on: ready plans, saved reports, one shard's roots, or all affected roots.
fn try_for_job(job: &Job<'_>) -> Result<Selection> {
    let options = job.options;
    if !options.plans.is_empty() {
        return with_ready_plans(job);
    }
    if let ReviewTarget::PullRequest(PullRequestEvent { pull_request: request, is_privileged: true, .. }) = &job.target
    {
        ensure!(
            !request.is_from_fork || !options.reports.is_empty() || options.allow_fork_plan,
            "planning runs the fork's code, and under pull_request_target that code can read this job's secrets. Use pull_request, or opt in with --allow-fork-plan"
        );
    }
    let (selection, _) = in_checkout_of(job)?;
    let work = match options.shard {
        Some(shard) => PlanSource::Roots(shards::roots_of(selection.changed_roots(), &selection.downstream, shard)),
        None if !options.reports.is_empty() => PlanSource::Saved(options.reports.clone()),
        None => return Ok(selection),
    };
    Ok(selection.with_work(work))
}

/// Selects the plan files that the job was given. With a checkout, it also checks that every affected root has one.
fn with_ready_plans(job: &Job<'_>) -> Result<Selection> {
    let files = PlanFile::in_roots(&job.options.plans);
    let selection = match checkout::find_repo_root().map(|_| in_checkout_of(job)) {
        None => without_checkout(job)?,
        // The remote lacks the pull request's commits, so this is a checkout of another repository.
        Some(Err(error)) if error.is::<NotOnRemote>() => without_checkout(job)?,
        Some(found) => {
            let (mut selection, selected) = found?;
            if let Some(comparison) = &selection.comparison {
                gaps::of_ready_plans(
                    &mut selection.coverage,
                    comparison.trees.as_ref(),
                    &selected,
                    &files,
                    job.options,
                );
            }
            selection
        }
    };
    let work = PlanSource::Files { heads: files, base: None };
    Ok(Selection { workflow_token: job.ci.workflow_token(), ..selection.with_work(work) })
}

/// An empty selection with the config from the forge, for a job that has no checkout of the pull request.
fn without_checkout(job: &Job<'_>) -> Result<Selection> {
    let options = &job.options.planning;
    let mut selection =
        Selection::new(LoadedConfig::from_forge(&*job.forge, &job.commits_of_event(), &options.setup)?, options);
    let note = "The job has no checkout of the pull request, so plangate cannot check that it was given a plan of every root that changed. Add a checkout step to get that check.";
    selection.coverage.notes.push(note.into());
    Ok(selection)
}

/// Selects the roots that the job's pull request or queued commit affects.
fn in_checkout_of(job: &Job<'_>) -> Result<(Selection, SelectedRoots)> {
    let checkout = Checkout::open(job.ci.token.clone(), job.ci)?;
    let options = &job.options.planning;
    let revisions = Revisions::of_target(&checkout.repo, &job.target, options, job.ci)?;
    let request = SelectionRequest {
        choices: StateChoices { options, environment: &job.ci.environment, has_id: job.options.job.has_own_id() },
        has_ready_plans: !job.options.plans.is_empty(),
        gates_a_merge: true,
        source: ConfigSource::Commits,
        filter: RootFilter::Affected,
    };
    let (mut selection, selected) = in_checkout(checkout, revisions, &request)?;
    // The verdict is posted for the pull request's commit, so nothing that is only on disk may hide what that commit does.
    if let Some(comparison) = &selection.comparison {
        comparison.ensure_committed_or_ci(&job.ci.environment)?;
        let undone = |file| UnreviewedChange { root: RootName::new(""), file, gap: CoverageGap::UndoneInCheckout };
        selection.coverage.unreviewed.extend(comparison.changes_undone_on_disk()?.into_iter().map(undone));
    }
    Ok((selection, selected))
}

/// The options by which a command selects roots.
struct SelectionRequest<'a> {
    choices: StateChoices<'a>,
    filter: RootFilter,
    source: ConfigSource,
    has_ready_plans: bool,
    gates_a_merge: bool,
}

impl<'a> SelectionRequest<'a> {
    fn new(options: &'a PlanningArgs, environment: &'a Environment, filter: RootFilter) -> Self {
        Self {
            choices: StateChoices { options, environment, has_id: false },
            filter,
            source: ConfigSource::AsGiven,
            has_ready_plans: false,
            gates_a_merge: false,
        }
    }
}

/// Makes the selection for a review or a drift check from a checkout.
fn in_checkout(
    checkout: Checkout,
    revisions: Revisions,
    request: &SelectionRequest<'_>,
) -> Result<(Selection, SelectedRoots)> {
    let SelectionRequest { choices, filter, source, has_ready_plans, .. } = *request;
    let options = choices.options;
    let dirs = dirs_in(&checkout, options)?;
    let mut comparison = Comparison::load(checkout, revisions, &dirs)?;
    let loaded = LoadedConfig::from_trees(&comparison, &options.setup, source)?;
    comparison.exclude_settings_files(&loaded.config.roots);
    let selected = roots::choose(&mut comparison, &loaded, choices, &dirs, filter)?;

    let mut selection = Selection::new(loaded, options);
    let coverage = &mut selection.coverage;
    coverage.notes.extend_from_slice(&selected.notes);
    coverage.note_roots_left_out(
        selected
            .others
            .iter()
            .filter(|changed_root| changed_root.reason.is_some())
            .map(|changed_root| &changed_root.name),
    );
    if !has_ready_plans {
        coverage.unreviewed = gaps::of_settings(comparison.trees.as_ref(), &selected);
    }
    let scope = ReviewScope { choices, dirs: &dirs, has_ready_plans };
    CoverageChecker::new(&comparison, &selection.config.roots, &selected, &scope).add_to(coverage);
    if comparison.compares() {
        selection.policy_files = policy_files::find(&comparison, &selection.config.policy);
        coverage.committed_plans = committed_plans::added_by_change(&comparison)?;
        coverage.notes.extend(policy_files::edit_note(&comparison, &selection.policy_files));
        coverage.notes.extend(policy_files::unmatched_notes(&comparison, &selection.config.policy));
        let previews = selection.config.policy.downstream && !has_ready_plans;
        let downstream_mode = if previews { DownstreamMode::PlanReaders } else { DownstreamMode::OnlyName };
        selection.downstream =
            Downstream::find(&comparison, &selected, &[], &dirs, downstream_mode, choices.environment)?;
        // A person who names directories on their own machine sees the note. A workflow's jobs would each leave the
        // readers to another.
        selection.downstream.is_limited_by_choice = !selection.config.policy.downstream || !request.gates_a_merge;
    }
    selection.all_roots = [&selected.changed_roots[..], &selected.others].concat();
    selection.comparison = Some(comparison);
    Ok((selection.with_work(PlanSource::Roots(selected.changed_roots.clone())), selected))
}

/// The `DIR` arguments, relative to the repository root.
fn dirs_in(checkout: &Checkout, options: &PlanningArgs) -> Result<Vec<String>> {
    let dirs: Vec<String> = options.dirs.iter().map(|dir| checkout.path_of(dir)).collect::<Result<_>>()?;
    // A generated unit in the checkout can be out of date, so the stack that generates it is selected instead.
    Ok(dirs.iter().map(|dir| generating_stack(dir).unwrap_or(dir).to_owned()).collect())
}

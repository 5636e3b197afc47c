//! The engines' part of an apply: a preview of every root, and then for each a plan with the lock and its apply.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::unapplied_merges::UnappliedMerges;
use crate::flow::plan::{Planned, Planner, RootRun, new_collector};
use crate::flow::select::Selection;
use crate::host::engine::{Failure, PlanAttempt, failure_from};
use crate::host::environment::Environment;
use crate::host::log;
use crate::judge::{OutputLinks, PlannedRoot};
use crate::names::RootName;
use crate::plan::{ApplyEvent, ApplyTally, Plan};
use crate::report::Diagnostic;
use crate::sides::Side;

/// The previewed roots of an apply, with the working directories in which they are applied.
pub struct Rollout<'a> {
    planner: Planner<'a>,
    /// The steps, in an order in which they can be applied.
    pub steps: Vec<RolloutStep>,
    /// The roots that an earlier run has applied, and that need nothing more.
    pub done: Vec<RootName>,
    /// The operations of the plan that `plan_with_lock` made last.
    tally: ApplyTally,
}

/// What to report about an apply that failed, with every secret hidden.
pub struct FailedApply {
    pub errors: Vec<Diagnostic>,
    /// The sentences that say which operations were completed and which were not.
    pub progress: String,
}

/// One root to apply, with the roots that must be applied first.
#[derive(Clone)]
pub struct RolloutStep {
    pub root: RootName,
    pub waits_for: Vec<RootName>,
    /// The roots in `waits_for` whose changing outputs this root reads.
    pub fed_by: Vec<RootName>,
}

impl<'a> Rollout<'a> {
    /// Plans every root and orders the steps, without writing anything or taking a lock.
    pub fn preview(
        selection: &'a Selection,
        environment: &'a Environment,
        unapplied_merges: &UnappliedMerges,
    ) -> Result<(Self, Planned<'a>)> {
        let mut planner = Planner::new(selection, environment, new_collector(selection, environment))?;
        planner.add(selection.changed_roots())?;
        planner.add_candidate_readers(&selection.downstream.named)?;
        planner.runs.retain(|_, run| run.changed_root.head.is_some());
        let mut done = Vec::new();
        for (name, run) in &mut planner.runs {
            run.is_candidate_reader = unapplied_merges.is_done(name)
                || (run.is_candidate_reader && !unapplied_merges.requires_apply_of(name));
            done.extend(unapplied_merges.is_done(name).then(|| name.clone()));
        }
        planner.follow_outputs()?;
        planner.runs.values_mut().for_each(check_can_apply);

        let steps = steps(&planner)?;
        done.retain(|name| steps.iter().all(|step| step.root != *name));
        planner.scan(|_| true)?;
        let roots = planner.take_roots();
        let rollout = Self { planner, steps, done, tally: ApplyTally::default() };
        let planned = rollout.planned(roots);
        Ok((rollout, planned))
    }

    /// Plans one root again, with the state lock and on the real outputs of its upstream roots.
    pub fn plan_with_lock(&mut self, step: &RolloutStep) -> Result<Planned<'a>> {
        self.planner.context.comparison.checkout.scratch.keep_if_killed();
        let attempt = match (self.link_local_states(), self.planner.runs[&step.root].head_workdir()) {
            (Ok(()), Some(workdir)) => workdir.plan_with_lock(),
            (linked, _) => PlanAttempt::failed(linked.err().unwrap_or_default()),
        };
        let run = self.planner.runs.get_mut(&step.root).context("the root has no preview")?;
        run.links = OutputLinks::default();
        if let Some(head) = &mut run.sides.head {
            head.attempt = attempt;
        }
        self.tally = run.plan(Side::Head).map(ApplyTally::of).unwrap_or_default();
        self.planner.scan(|name| *name == step.root)?;
        let root = self.planner.take_root(&step.root);
        Ok(self.planned(Vec::from_iter(root)))
    }

    /// Applies the file that `plan_with_lock` has saved, and logs its operations and their progress. Returns `None` if
    /// the apply succeeds.
    pub fn apply(&mut self, step: &RolloutStep) -> Result<Option<FailedApply>> {
        let mut tally = std::mem::take(&mut self.tally);
        let run = &self.planner.runs[&step.root];
        let Some(workdir) = run.head_workdir() else { anyhow::bail!("{} has no engine", step.root) };
        let scrubber = self.planner.context.collector.scrubber();
        let planned = String::from_iter(scrubber.planned_operations(&tally).iter().map(|line| format!("\n  {line}")));
        log::say(&format!("{}: applying{planned}", step.root));
        let on_event = |event: ApplyEvent| {
            log::say(&format!("{}: {}", step.root, scrubber.apply_event(&event)));
            tally.record(&event);
        };
        let mut errors = self.link_local_states().and_then(|()| workdir.apply(on_event)).err().unwrap_or_default();
        if let Some(Err(error)) = local_state(run).map(|file| workdir.copy.write_back(&file)) {
            errors.extend(failure_from(&error.context("its new state could not be saved")));
        }
        // The apply has taught the collector the secrets of the new state.
        let scrubber = self.planner.context.collector.scrubber();
        Ok((!errors.is_empty()).then(|| FailedApply {
            errors: errors.iter().map(|error| scrubber.diagnostic(error)).collect(),
            progress: scrubber.partial_apply(&tally),
        }))
    }

    /// Links each local state file in the private copies to the real file.
    /// A state that is a file has to outlive the copy, and the readers in other copies have to see it change.
    fn link_local_states(&self) -> Result<(), Failure> {
        let runs = &self.planner.runs;
        let mut linked = BTreeSet::new();
        for copy in runs.values().filter_map(RootRun::head_workdir).map(|workdir| &workdir.copy) {
            if linked.insert(&copy.repo_root) {
                let mut files = runs.values().filter_map(local_state);
                files.try_for_each(|file| copy.link_to_real_file(&file)).map_err(|error| failure_from(&error))?;
            }
        }
        Ok(())
    }

    /// Wraps `roots` as the result of a plan step that was to cover just these roots.
    fn planned(&self, roots: Vec<PlannedRoot<'a>>) -> Planned<'a> {
        let mut planned = Planned::new(self.planner.context.selection, Arc::clone(&self.planner.context.collector));
        planned.coverage.roots = roots.iter().map(|root| root.name.clone()).collect();
        Planned { roots, ..planned }
    }
}

/// The file that holds the root's state, if its backend is local.
fn local_state(run: &RootRun<'_>) -> Option<PathBuf> {
    run.sides.head.as_ref()?.location.as_ref()?.file().map(Path::new).map(Path::to_owned)
}

/// Fails a root that has changes and is known to be impossible to apply from here.
fn check_can_apply(run: &mut RootRun<'_>) {
    let has_work = run.plan(Side::Head).is_some_and(Plan::has_work);
    if let Some(head) = run.sides.head.as_mut().filter(|_| has_work)
        && let Some(Err(errors)) = head.workdir.as_ref().map(|workdir| workdir.check_can_apply())
    {
        head.attempt.fail(errors);
    }
}

/// One step for each planned root, with upstream roots first.
fn steps(planner: &Planner<'_>) -> Result<Vec<RolloutStep>> {
    let levels = planner.levels()?;
    let mut steps = Vec::new();
    for (name, run) in &planner.runs {
        steps.push(RolloutStep {
            root: name.clone(),
            waits_for: planner.waits_for(run).into_iter().cloned().collect(),
            fed_by: run.links.upstream.iter().map(|upstream| upstream.root.clone()).collect(),
        });
    }
    steps.sort_by_key(|step| (levels.get(&step.root).copied().unwrap_or(1), step.root.clone()));
    Ok(steps)
}

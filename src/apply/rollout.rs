//! The engines' part of an apply: a preview of every root, and then for each a plan with the lock and its apply.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::unapplied_merges::UnappliedMerges;
use crate::flow::plan::{Planned, Planner, RootRun, new_collector};
use crate::flow::select::Selection;
use crate::host::engine::{CheckoutSetup, Failure, FinishedApply, PlanAttempt, StateAfterApply};
use crate::host::environment::Environment;
use crate::host::log;
use crate::judge::{OutputLinks, PlannedRoot};
use crate::names::RootName;
use crate::plan::{ApplyTally, Plan};
use crate::redact::can_make_secrets;
use crate::report::{Diagnostic, SuggestedFix};
use crate::sides::Side;

/// The previewed roots of an apply, with the working directories in which they are applied.
pub struct Rollout<'a> {
    planner: Planner<'a>,
    /// The steps, in an order in which they can be applied.
    pub steps: Vec<RolloutStep>,
    /// The roots that an earlier run has applied, and that need nothing more.
    pub done: Vec<RootName>,
    /// The stacks whose units have been generated in the checkout.
    generated_stacks: BTreeSet<RootName>,
    locked: Option<LockedPlan>,
}

/// The plan that was last made in the checkout, until it is applied or another plan is made.
struct LockedPlan {
    tally: ApplyTally,
    can_make_secrets: bool,
    _setup: CheckoutSetup,
}

/// What to report about an apply that failed, with every secret hidden.
pub struct FailedApply {
    pub errors: Vec<Diagnostic>,
    /// The sentences that say which operations were completed and which were not.
    pub progress: String,
    /// The blocks that import what was created, if the state may lack that.
    pub imports: Option<SuggestedFix>,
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
        let rollout = Self { planner, steps, done, generated_stacks: BTreeSet::new(), locked: None };
        let planned = rollout.planned(roots);
        Ok((rollout, planned))
    }

    /// Plans one root again in the checkout, with the state lock and on the real outputs of its upstream roots.
    pub fn plan_with_lock(&mut self, step: &RolloutStep) -> Result<Planned<'a>> {
        self.leave_checkout();
        self.planner.context.comparison.checkout.scratch.keep_if_killed();
        let attempt = match self.enter_checkout(&step.root) {
            Ok(attempt) => attempt,
            Err(errors) => PlanAttempt::failed(errors),
        };
        let run = self.planner.runs.get_mut(&step.root).context("the root has no preview")?;
        run.links = OutputLinks::default();
        if let Some(head) = &mut run.sides.head {
            head.attempt = attempt;
        }
        self.planner.scan(|name| *name == step.root)?;
        let root = self.planner.take_root(&step.root);
        Ok(self.planned(Vec::from_iter(root)))
    }

    /// Gives the root a working directory in the checkout, in place of its preview's, and plans it there.
    fn enter_checkout(&mut self, root: &RootName) -> Result<PlanAttempt, Failure> {
        let tracked = &self.planner.context.comparison.listings.head;
        let run = self.planner.runs.get_mut(root).ok_or_else(Failure::new)?;
        let current = run.sides.head.as_mut().and_then(|head| head.workdir.as_mut()).ok_or_else(Failure::new)?;
        if let Some(stack) = run.stack.as_ref().filter(|stack| !self.generated_stacks.contains(stack.root.name())) {
            current.in_checkout(stack)?.generate(tracked)?;
            self.generated_stacks.insert(stack.root.name().clone());
        }
        *current = current.in_checkout(&current.source)?;
        let setup = current.set_up_in_checkout(tracked)?;
        let attempt = current.plan_with_lock(&self.planner.providers);
        self.locked = attempt.plan().map(|plan| LockedPlan {
            tally: ApplyTally::of(plan),
            can_make_secrets: can_make_secrets(plan),
            _setup: setup,
        });
        Ok(attempt)
    }

    /// Restores the checkout after the last plan that was made there.
    fn leave_checkout(&mut self) {
        self.locked = None;
    }

    /// Applies the file that `plan_with_lock` has saved, and logs the progress of each object. Returns `None` if the
    /// apply succeeds.
    pub fn apply(&mut self, step: &RolloutStep) -> Result<Option<FailedApply>> {
        let workdir = self.planner.runs.get(&step.root).and_then(RootRun::head_workdir);
        let (Some(workdir), Some(mut locked)) = (workdir, self.locked.take()) else {
            anyhow::bail!("{} has no plan to apply", step.root)
        };
        let collector = &self.planner.context.collector;
        let scrubber = collector.scrubber();
        let FinishedApply { errors, state, are_secrets_known } = workdir.apply(|event| {
            log::say(&format!("{}: {}", step.root, scrubber.apply_event(&event)));
            locked.tally.record(&event);
        });
        // The apply has taught the collector the secrets of the new state.
        let (scrubber, tally) = (collector.scrubber(), &locked.tally);
        let printable = |error| match are_secrets_known || !locked.can_make_secrets {
            true => scrubber.diagnostic(error),
            false => scrubber.diagnostic_in_plain_words(error),
        };
        Ok((!errors.is_empty()).then(|| FailedApply {
            errors: errors.iter().map(printable).collect(),
            progress: scrubber.partial_apply(tally),
            imports: match &state {
                StateAfterApply::Saved => None,
                StateAfterApply::InDoubt => scrubber.imports_of_created(tally, &[]),
                StateAfterApply::Lost(objects) => scrubber.imports_of_created(tally, objects),
            },
        }))
    }

    /// Wraps `roots` as the result of a plan step that was to cover just these roots.
    fn planned(&self, roots: Vec<PlannedRoot<'a>>) -> Planned<'a> {
        let mut planned = Planned::new(self.planner.context.selection, Arc::clone(&self.planner.context.collector));
        planned.coverage.roots = roots.iter().map(|root| root.name.clone()).collect();
        Planned { roots, ..planned }
    }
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

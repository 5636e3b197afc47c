//! Sets each changed root up in a private copy, runs the engines, and keeps their working directories.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::collect::collect;
use super::copies::{self, Copying};
use super::engines::{self, RootRun};
use super::stacks;
use super::task::{self, Copies, PlanTask, SideSetup};
use super::workspaces::{Division, DivisionOutcome};
use crate::flow::select::{Comparison, Selection};
use crate::host::engine::{EngineContext, ProviderInstaller};
use crate::host::environment::Environment;
use crate::host::log;
use crate::host::process::in_parallel;
use crate::judge::{PlannedRoot, UnmatchedFiles};
use crate::names::RootName;
use crate::redact::SecretCollector;
use crate::sides::{Side, Sides};
use crate::source::ChangedRoot;

/// The state of all engine runs. Roots are added as they turn out to need a plan, and each borrows its set-up.
/// Like the commits' trees, those set-ups are kept until the program ends.
pub struct Planner<'a> {
    pub selection: &'a Selection,
    pub comparison: &'a Comparison,
    pub collector: &'a SecretCollector<'a>,
    shared: &'a EngineContext<'a>,
    providers: ProviderInstaller,
    pub runs: Vec<RootRun<'a>>,
    /// The roots that get no engine run.
    pub unplanned: Vec<PlannedRoot<'a>>,
    /// The roots that are planned without a variable or backend file, each with the files that it may need.
    pub ambiguous_files: Vec<(RootName, UnmatchedFiles)>,
}

impl<'a> Planner<'a> {
    pub fn new(
        selection: &'a Selection,
        environment: &'a Environment,
        collector: &'a SecretCollector<'a>,
    ) -> Result<Self> {
        let comparison = selection.comparison.as_ref().context("there is no checkout to plan in")?;
        let shared = Box::leak(Box::new(EngineContext {
            secrets: collector,
            environment,
            token: comparison.checkout.token.as_deref(),
            timeout: selection.timeout(),
            keeps_json: selection.config.policy.needs_plan_json(),
            scratch: &comparison.checkout.scratch,
        }));
        let providers = ProviderInstaller::new(shared.scratch.dir("plugins")?, environment);
        let (runs, unplanned, ambiguous_files) = Default::default();
        Ok(Self { selection, comparison, collector, shared, providers, runs, unplanned, ambiguous_files })
    }

    /// Plans each root, or the workspaces that it turns out to have, on the current outputs of other roots.
    pub fn add(&mut self, changed_roots: &[ChangedRoot]) -> Result<()> {
        let copying = Copying::of(self.selection);
        let mut workspaces = self.round(changed_roots, copying)?;
        workspaces.retain(|changed_root| !self.has(&changed_root.name));
        self.round(&workspaces, copying).map(drop)
    }

    fn has(&self, name: &RootName) -> bool {
        self.runs.iter().any(|run| run.changed_root.name == *name)
    }

    /// Initialises and plans `changed_roots`. Returns the workspaces into which some were divided, which still need a plan.
    fn round(&mut self, changed_roots: &[ChangedRoot], copying: Copying) -> Result<Vec<ChangedRoot>> {
        if changed_roots.is_empty() {
            return Ok(Vec::new());
        }
        let jobs = self.selection.jobs();
        let mut tasks =
            task::tasks(self.comparison.trees.as_ref(), changed_roots, self.selection, self.shared.environment);
        let copies: &'a Copies =
            Box::leak(Box::new(copies::make(self.comparison, &tasks, copying, self.shared.environment)?));
        let mut division = Division::default();
        self.generate(&mut tasks, copies);
        let tasks: &'a [PlanTask<'a>] = self.divide_stacks(tasks, &mut division).leak();

        let mut started: Vec<RootRun<'a>> = tasks.iter().map(|task| task.start(copies, self.shared)).collect();
        engines::init_all(&mut started, &self.providers, jobs, self.shared.environment);
        let surveys = in_parallel(jobs, started.iter_mut().collect(), RootRun::list_workspaces);
        let mut runs = Vec::new();
        for (run, found) in started.into_iter().zip(surveys) {
            if matches!(division.add(&run, &found), DivisionOutcome::PlanAsPicked) && !self.has(&run.changed_root.name)
            {
                runs.push(run);
            }
        }
        let trees = &self.comparison.trees;
        engines::plan_all(
            &mut runs,
            &trees.base.changed_files(&trees.head),
            self.collector,
            jobs,
            self.shared.environment,
        );
        let again: Vec<ChangedRoot> =
            runs.extract_if(.., |run| run.may_miss_a_file()).map(|run| run.changed_root.clone()).collect();
        division.ambiguous_files.retain(|(name, _)| again.iter().all(|changed_root| changed_root.name != *name));

        let known: BTreeSet<RootName> = self.unplanned.iter().map(|root| root.name.clone()).collect();
        self.unplanned.extend(division.unplanned.into_iter().filter(|root| !known.contains(&root.name)));
        self.runs.append(&mut runs);
        self.ambiguous_files.append(&mut division.ambiguous_files);
        for changed_root in &again {
            log::say(&format!(
                "{}: planning again with the whole checkout, in case a file was missing",
                changed_root.name
            ));
        }
        for changed_root in self.round(&again, Copying::Everything)? {
            if division.changed_roots.iter().all(|known| known.name != changed_root.name) {
                division.changed_roots.push(changed_root);
            }
        }
        Ok(division.changed_roots)
    }

    /// Proves moves and, where needed, reads each state's lineage. Call this once the plans are final.
    pub fn prove_moves_and_read_lineages(&mut self) {
        let jobs = self.selection.jobs();
        in_parallel(jobs, self.runs.iter_mut().collect(), RootRun::prove_moves);
        if let Some(job) = &self.selection.job
            && job.hides_backend(&self.collector.scrubber())
        {
            in_parallel(jobs, self.runs.iter_mut().collect(), RootRun::read_lineage);
        }
    }

    /// Takes every plan that has been made.
    pub fn take_roots(&mut self) -> Vec<PlannedRoot<'a>> {
        let mut roots: Vec<PlannedRoot<'a>> = (0..self.runs.len()).map(|at| self.take_root(at)).collect();
        let unplanned = std::mem::take(&mut self.unplanned);
        roots.extend(unplanned.into_iter().filter(|root| !self.has(&root.name)));
        roots.sort_by(|one, other| one.name.cmp(&other.name));
        roots
    }

    pub fn take_root(&mut self, at: usize) -> PlannedRoot<'a> {
        let mut root =
            collect(&mut self.runs[at], self.selection.plans_base(), self.shared.environment, self.collector);
        let doubt = self.ambiguous_files.iter().position(|(name, _)| *name == root.name);
        root.conditions.unmatched_files = doubt.map(|at| self.ambiguous_files.swap_remove(at).1);
        root
    }

    /// Runs `prepare` and `stack generate` for the tasks that have them.
    fn generate(&self, tasks: &mut [PlanTask<'a>], copies: &Copies) {
        let Self { selection, comparison, shared, collector, .. } = *self;
        in_parallel(self.selection.jobs(), tasks.iter_mut().collect(), |task| {
            let generate = |side| task.generate(side, comparison, copies, shared, collector);
            let generated = Sides { head: generate(Side::Head), base: generate(Side::Base) };
            task.take_generated(generated, selection.options.setup.engine.as_deref(), shared.environment);
        });
    }

    /// Replaces each stack's task with the tasks of its units.
    fn divide_stacks(&self, tasks: Vec<PlanTask<'a>>, division: &mut Division<'a>) -> Vec<PlanTask<'a>> {
        let is_stack = |task: &PlanTask<'_>| task.sides.base.iter().chain(&task.sides.head).any(SideSetup::is_stack);
        let (stacks, mut tasks): (Vec<_>, Vec<_>) = tasks.into_iter().partition(is_stack);
        for stack in stacks {
            let units = stacks::divide(&stack, self.comparison.trees.as_ref(), self.selection, self.shared.environment);
            // Generated files can be committed too, and out of date.
            tasks.retain(|task| units.tasks.iter().all(|unit| unit.changed_root.name != task.changed_root.name));
            tasks.extend(units.tasks);
            division.unplanned.extend(units.stack);
        }
        tasks
    }
}

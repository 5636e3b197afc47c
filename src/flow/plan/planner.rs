//! Sets each changed root up in a private copy, runs the engines, and keeps their working directories.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::collect::collect;
use super::copies::{self, Copying};
use super::engines::{self, RootRun};
use super::stacks;
use super::task::{self, Copies, Setup, Task};
use super::workspaces::{Division, DivisionOutcome};
use crate::flow::select::{Comparison, Selection};
use crate::host::engine::{Providers, Shared};
use crate::host::log;
use crate::host::process::in_parallel;
use crate::judge::{PlannedRoot, Unpaired};
use crate::names::RootName;
use crate::redact::Learner;
use crate::sides::{Side, Sides};
use crate::source::Pick;

/// The state of all engine runs. Roots are added as they turn out to need a plan, and each borrows its set-up.
/// Like the commits' trees, those set-ups are kept until the program ends.
pub struct Planner<'a> {
    pub selection: &'a Selection,
    pub comparison: &'a Comparison,
    pub learner: &'a Learner<'a>,
    shared: &'a Shared<'a>,
    providers: Providers,
    pub runs: Vec<RootRun<'a>>,
    /// The roots that get no engine run.
    pub unplanned: Vec<PlannedRoot<'a>>,
    /// The roots that are planned without a variable or backend file, each with the files that it may need.
    pub doubts: Vec<(RootName, Unpaired)>,
}

impl<'a> Planner<'a> {
    pub fn new(selection: &'a Selection, learner: &'a Learner<'a>) -> Result<Self> {
        let comparison = selection.comparison.as_ref().context("there is no checkout to plan in")?;
        let shared = Box::leak(Box::new(Shared {
            secrets: learner,
            token: comparison.checkout.token.as_deref(),
            timeout: selection.timeout(),
            keeps_json: selection.config.policy.takes_plans(),
            scratch: &comparison.checkout.scratch,
        }));
        let providers = Providers::new(shared.scratch.dir("plugins")?);
        let (runs, unplanned, doubts) = Default::default();
        Ok(Self { selection, comparison, learner, shared, providers, runs, unplanned, doubts })
    }

    /// Plans each root, or the workspaces that it turns out to have, on the current outputs of other roots.
    pub fn add(&mut self, picks: &[Pick]) -> Result<()> {
        let copying = Copying::of(self.selection);
        let mut workspaces = self.round(picks, copying)?;
        workspaces.retain(|pick| !self.has(&pick.name));
        self.round(&workspaces, copying).map(drop)
    }

    fn has(&self, name: &RootName) -> bool {
        self.runs.iter().any(|run| run.pick.name == *name)
    }

    /// Initialises and plans `picks`. Returns the workspaces into which some were divided, which still need a plan.
    fn round(&mut self, picks: &[Pick], copying: Copying) -> Result<Vec<Pick>> {
        if picks.is_empty() {
            return Ok(Vec::new());
        }
        let jobs = self.selection.jobs();
        let mut tasks = task::tasks(self.comparison.trees.as_ref(), picks, self.selection);
        let copies: &'a Copies = Box::leak(Box::new(copies::make(self.comparison, &tasks, copying)?));
        let mut division = Division::default();
        self.generate(&mut tasks, copies);
        let tasks: &'a [Task<'a>] = self.divide_stacks(tasks, &mut division).leak();

        let mut started: Vec<RootRun<'a>> = tasks.iter().map(|task| task.start(copies, self.shared)).collect();
        engines::init_all(&mut started, &self.providers, jobs);
        let surveys = in_parallel(jobs, started.iter_mut().collect(), RootRun::survey);
        let mut runs = Vec::new();
        for (run, found) in started.into_iter().zip(surveys) {
            if matches!(division.add(&run, &found), DivisionOutcome::PlanAsPicked) && !self.has(&run.pick.name) {
                runs.push(run);
            }
        }
        let trees = &self.comparison.trees;
        engines::plan_all(&mut runs, &trees.base.changes(&trees.head), self.learner, jobs);
        let again: Vec<Pick> = runs.extract_if(.., |run| run.may_miss_a_file()).map(|run| run.pick.clone()).collect();
        division.doubts.retain(|(name, _)| again.iter().all(|pick| pick.name != *name));

        let known: BTreeSet<RootName> = self.unplanned.iter().map(|root| root.name.clone()).collect();
        self.unplanned.extend(division.unplanned.into_iter().filter(|root| !known.contains(&root.name)));
        self.runs.append(&mut runs);
        self.doubts.append(&mut division.doubts);
        for pick in &again {
            log::say(&format!("{}: planning again with the whole checkout, in case a file was missing", pick.name));
        }
        for pick in self.round(&again, Copying::Everything)? {
            if division.picks.iter().all(|known| known.name != pick.name) {
                division.picks.push(pick);
            }
        }
        Ok(division.picks)
    }

    /// Proves moves and, where needed, reads each state's lineage. Call this once the plans are final.
    pub fn examine(&mut self) {
        let jobs = self.selection.jobs();
        in_parallel(jobs, self.runs.iter_mut().collect(), RootRun::prove_moves);
        if let Some(job) = &self.selection.job
            && job.hides_backend(&self.learner.scrubber())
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
        let mut root = collect(&mut self.runs[at], self.selection.plans_base(), self.learner);
        let doubt = self.doubts.iter().position(|(name, _)| *name == root.name);
        root.conditions.unpaired = doubt.map(|at| self.doubts.swap_remove(at).1);
        root
    }

    /// Runs `prepare` and `stack generate` for the tasks that have them.
    fn generate(&self, tasks: &mut [Task<'a>], copies: &Copies) {
        let Self { selection, comparison, shared, learner, .. } = *self;
        in_parallel(self.selection.jobs(), tasks.iter_mut().collect(), |task| {
            let generate = |side| task.generate(side, comparison, copies, shared, learner);
            let generated = Sides { head: generate(Side::Head), base: generate(Side::Base) };
            task.take_generated(generated, selection.options.setup.engine.as_deref());
        });
    }

    /// Replaces each stack's task with the tasks of its units.
    fn divide_stacks(&self, tasks: Vec<Task<'a>>, division: &mut Division<'a>) -> Vec<Task<'a>> {
        let is_stack = |task: &Task<'_>| task.sides.base.iter().chain(&task.sides.head).any(Setup::is_stack);
        let (stacks, mut tasks): (Vec<_>, Vec<_>) = tasks.into_iter().partition(is_stack);
        for stack in stacks {
            let units = stacks::divide(&stack, self.comparison.trees.as_ref(), self.selection);
            // Generated files can be committed too, and out of date.
            tasks.retain(|task| units.tasks.iter().all(|unit| unit.pick.name != task.pick.name));
            tasks.extend(units.tasks);
            division.unplanned.extend(units.stack);
        }
        tasks
    }
}

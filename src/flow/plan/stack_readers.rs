//! Plans the units of a stack that the change does not reach itself, once it turns out that they may read an output
//! which changes. A stack's units are known only after generating them, so the select step cannot list these readers.

use std::collections::HashMap;

use super::planner::Planner;
use super::runs::{self, RootRun, Runs};
use crate::plan::{Digest, Plan};
use crate::sides::Side;
use crate::source::dependencies::{may_fetch_a_state_reader, state_reader_blocks};
use crate::source::is_or_is_generated_by;

impl<'a> Planner<'a> {
    /// Plans the unaffected units that may read a changed output. Returns false if there are none.
    pub(super) fn plan_reading_units(&mut self) -> bool {
        let changes_an_output = |plan: &Plan| plan.outputs.iter().any(|output| output.may_differ_for_readers());
        let changed = self.runs.values().filter(|run| run.plan(Side::Head).is_some_and(changes_an_output));
        let changed_dirs = Vec::from_iter(changed.map(|run| run.changed_root.dir().to_owned()));
        let reads_a_changed_unit = |unit: &mut RootRun<'a>| {
            let is_changed = |upstream: &&str| changed_dirs.iter().any(|dir| is_or_is_generated_by(dir, upstream));
            unit.upstream_dirs().iter().any(is_changed)
        };
        let mut readers = Vec::from_iter(self.unaffected_units.extract_if(.., reads_a_changed_unit));
        if readers.is_empty() {
            readers = self.take_units_that_read_states();
        }
        readers.retain(|unit| !self.runs.contains_key(unit.name()));
        runs::init_all(&mut readers, &self.providers, &self.context);
        readers.iter_mut().for_each(|unit| unit.is_candidate_reader = true);
        let mut readers = Runs::from_iter(readers.into_iter().map(|unit| (unit.name().clone(), unit)));
        runs::plan_all(&mut readers, &self.context);
        let has_planned = !readers.is_empty();
        self.runs.append(&mut readers);
        has_planned
    }

    /// Takes the units whose code has a data source that reads a state, once any state's outputs change.
    fn take_units_that_read_states(&mut self) -> Vec<RootRun<'a>> {
        let changes_an_output = |run: &RootRun<'_>| run.plan(Side::Head).is_some_and(Plan::changes_an_existing_output);
        if !self.runs.values().any(changes_an_output) {
            return Vec::new();
        }
        let providers = &self.providers;
        // Units with the same remote modules share one download.
        let mut answers = std::mem::take(&mut self.searched_modules);
        let mut reads_a_state = |unit: &mut RootRun<'a>| {
            let Some(workdir) = unit.head_workdir() else { return false };
            let source = &workdir.source;
            let search = |answers: &mut HashMap<Digest, bool>| {
                let modules = source.remote_modules_digest().unwrap_or_else(|| Digest::of(unit.name()));
                // If the modules cannot be fetched, the unit's plan fails too, and that is reported.
                *answers.entry(modules).or_insert_with(|| workdir.fetches_a_state_reader(providers).unwrap_or(true))
            };
            source.modules.iter().any(|module| state_reader_blocks(module).next().is_some())
                || (may_fetch_a_state_reader(source.tree, source.root.dir(), &source.inputs) && search(&mut answers))
        };
        let readers = Vec::from_iter(self.unaffected_units.extract_if(.., &mut reads_a_state));
        self.searched_modules = answers;
        let stacks = readers.iter().map(|unit| unit.selected_name().clone());
        self.remote_search.get_or_insert_default().readers.extend(stacks);
        readers
    }
}

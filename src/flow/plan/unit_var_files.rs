//! Finds out which Terragrunt unit loads a changed variable file, where only Terragrunt can work out the file's path.

use super::planner::Planner;
use super::runs::RootRun;
use crate::coverage::{Coverage, CoverageGap};
use crate::host::engine::Workdir;
use crate::sides::Side;

impl Planner<'_> {
    /// Asks the units that may read a changed variable file, which no plan is known to load, whether they do.
    pub fn find_var_files_of_units(&mut self, coverage: &Coverage) {
        let not_loaded =
            coverage.unreviewed.iter().filter(|change| matches!(change.gap, CoverageGap::NotLoaded { .. }));
        for file in not_loaded.map(|change| &change.file) {
            let side = if self.context.comparison.trees.head.entry(file).is_some() { Side::Head } else { Side::Base };
            let reads_it = |run: &&mut RootRun<'_>| {
                let workdir = run.sides.get(side).as_ref().and_then(|run| run.workdir.as_ref());
                let candidate =
                    workdir.filter(|workdir| workdir.source.inputs.may_read(file) && run.plan(Side::Head).is_some());
                candidate.and_then(Workdir::terragrunt).is_some_and(|terragrunt| terragrunt.reads_values_from(file))
            };
            if let Some(run) = self.runs.values_mut().find(reads_it) {
                run.var_files_of_unit.push(file.clone());
            }
        }
    }
}

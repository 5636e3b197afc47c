//! Makes the private copies that plans run in. A copy holds what its roots need, or the whole checkout.

use std::collections::BTreeMap;

use anyhow::Result;

use super::task::{Copies, PlanTask, SideSetup};
use crate::flow::select::{Comparison, Mode, Selection};
use crate::host::copy::{CopyExtent, NeededFiles, PrivateCopy};
use crate::host::environment::Environment;
use crate::host::process::in_parallel;
use crate::sides::Side;
use crate::source::Source;

/// How much of the checkout goes into a private copy.
#[derive(Clone, Copy, PartialEq)]
pub enum Copying {
    AsNeeded,
    Everything,
}

impl Copying {
    /// Copies everything if a scanner or a provisioner may run, since those can open any file.
    pub fn of(selection: &Selection) -> Self {
        if selection.config.policy.has_scanners_or_cost() || selection.mode == Mode::AfterMerge {
            Self::Everything
        } else {
            Self::AsNeeded
        }
    }
}

pub fn make(
    comparison: &Comparison,
    tasks: &[PlanTask<'_>],
    copying: Copying,
    environment: &Environment,
) -> Result<Copies> {
    let mut inputs: BTreeMap<(Side, usize), Vec<_>> = BTreeMap::new();
    // The sources of both sides count, since a plan also opens the files of the objects that it destroys.
    let mut sources: BTreeMap<usize, Vec<&Source<'_>>> = BTreeMap::new();
    for task in tasks {
        let setups = task.sides.base.iter().chain(&task.sides.head);
        sources.entry(task.layer).or_default().extend(setups.map(|setup| &*setup.source));
        for side in [Side::Head, Side::Base] {
            if let Some(SideSetup { source, engine: Ok(_), .. }) = task.to_run(side) {
                inputs.entry((side, task.layer)).or_default().push(&source.inputs);
            }
        }
    }
    if inputs.is_empty() {
        return Ok(Copies::new());
    }
    let (repo, commits) = (&comparison.checkout.repo, comparison.commits_of_sides()?);
    sources.retain(|_, sources| {
        copying == Copying::AsNeeded
            && sources.iter().all(|source| names_its_files(source))
            && !NeededFiles::are_unknown(sources, &repo.repo_root)
    });
    let needs = BTreeMap::from_iter(
        sources.iter().map(|(layer, sources)| (layer, NeededFiles::of(sources, &repo.repo_root, environment))),
    );

    let make = |((side, layer), inputs): ((Side, usize), Vec<_>)| {
        let extent = needs.get(&layer).map_or(CopyExtent::Whole, CopyExtent::Only);
        let place = comparison.checkout.scratch.fresh_dir()?;
        let copy =
            PrivateCopy::make(repo, &comparison.on_disk, comparison.listings.get(side), &inputs, extent, &place)?;
        repo.mark_as_checkout(&copy.repo_root, commits.get(side))?;
        Ok(((side, layer), copy))
    };
    in_parallel(4, inputs.into_iter().collect(), make).into_iter().collect()
}

/// Whether the source names every file that its plan needs. Terragrunt reads other units, and HCP Terraform can be told
/// to plan in any directory of what it is sent.
fn names_its_files(source: &Source<'_>) -> bool {
    let Source { root, kind, inputs, .. } = source;
    let is_hosted = source.backend().is_some_and(|(_, block)| block.kind == "cloud" || block.label() == "remote");
    let runs_programs = inputs.runs_a_program || !root.settings.prepare.is_empty();
    inputs.unresolved_reads().next().is_none() && !runs_programs && !kind.uses_terragrunt() && !is_hosted
}

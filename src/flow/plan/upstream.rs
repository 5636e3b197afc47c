//! Works out, from the plans so far, which states a root reads and which of their outputs change.

use std::collections::BTreeSet;

use super::runs::{RootRun, Runs, SideRun};
use crate::host::engine::{EMPTY_UPSTREAM_STATE_FILE, OutputOverride, OverrideTarget, Workdir};
use crate::names::RootName;
use crate::plan::{Action, Output, Plan, PlannedOutput, StateRead};
use crate::sides::Side;
use crate::source::dependencies::{DependencyUses, StateDataSource, StateLocation, UsedOutputs};
use crate::source::{Root, is_or_is_generated_by, name_in_stack};

/// One way in which a root reads another's state.
pub struct UpstreamLink {
    pub upstream: RootName,
    /// Where to override the outputs, or `None` if no edit can stand in for them.
    pub via: Option<OverrideTarget>,
    pub used: UsedOutputs,
}

/// The states that any plan of this side has read.
pub fn reads_of(run: &SideRun<'_>) -> Vec<StateRead> {
    let mut reads = run.preview.as_ref().map(|preview| preview.reads.clone()).unwrap_or_default();
    for read in run.attempt.even_partial_plan().into_iter().flat_map(|plan| &plan.state_reads) {
        if !reads.contains(read) && !read.identity().contains(EMPTY_UPSTREAM_STATE_FILE) {
            reads.push(read.clone());
        }
    }
    reads
}

/// Finds the roots among `runs` that one side of `reader` reads.
pub fn links(reader: &RootRun<'_>, runs: &Runs<'_>, side: Side) -> Vec<UpstreamLink> {
    let Some(run @ SideRun { workdir: Some(workdir), .. }) = reader.sides.get(side) else { return Vec::new() };
    // A failed `init` leaves nothing to preview, except in a unit, whose `init` can fail for want of an output.
    if run.is_left_alone() || (run.location.is_none() && !workdir.source.kind.uses_terragrunt()) {
        return Vec::new();
    }
    let others = Vec::from_iter(runs.values().filter(|other| other.name() != reader.name()));
    let mut links = to_states_that_were_read(run, workdir, &others, side);
    let reads_a_missing_state =
        |plan: &Plan| plan.state_reads.iter().any(|read| read.identity().contains(EMPTY_UPSTREAM_STATE_FILE));
    if run.preview.is_some() || run.attempt.plan().is_none_or(reads_a_missing_state) {
        let is_unread = |other: &&RootRun<'_>| links.iter().all(|link| link.upstream != *other.name());
        let new_states = Vec::from_iter(others.iter().copied().filter(is_unread).filter(|other| is_new(other, side)));
        links.extend(to_new_states(workdir, &new_states, side));
    }
    links.extend(to_unit_dependencies(workdir, &others));
    links
}

/// The links to the states that the side's plans have read through data sources.
fn to_states_that_were_read(
    run: &SideRun<'_>,
    workdir: &Workdir<'_>,
    others: &[&RootRun<'_>],
    side: Side,
) -> Vec<UpstreamLink> {
    let mut links = Vec::new();
    for read in reads_of(run) {
        let target = workdir.location_of(&read);
        let declared = workdir.source.declaration_of(&read.address).filter(|declared| !declared.is_remote);
        let used = declared
            .map_or(UsedOutputs::All, |block| UsedOutputs::of_data_source(block.module, read.reader, &read.name()));
        for upstream in others.iter().filter(|other| location(other, side).is_some_and(|state| target.may_be(state))) {
            let via = Some(OverrideTarget::DataSourceInstance(read.clone()));
            links.push(UpstreamLink { upstream: upstream.name().clone(), via, used: used.clone() });
        }
    }
    links
}

/// The links that a Terragrunt unit's `dependency` blocks make. If the upstream directory has several environments, the
/// one that is named like the reader's own is preferred.
fn to_unit_dependencies(workdir: &Workdir<'_>, others: &[&RootRun<'_>]) -> Vec<UpstreamLink> {
    let reader = &workdir.source.root;
    let is_in_another_environment =
        |other: &&&RootRun<'_>| other.changed_root.root().and_then(Root::environment) != reader.environment();
    let uses = DependencyUses::of(workdir.source.tree, reader.dir());
    let blocks = match workdir.rendered_unit() {
        Some(unit) => {
            let reading = unit.dependencies.iter().filter(|dependency| dependency.reads_outputs);
            // Terragrunt does not list the blocks of a file that the unit takes in with `read_terragrunt_config`.
            let is_unlisted = |(name, _): &&(String, String)| unit.dependencies.iter().all(|own| own.name != *name);
            let of_read_files = uses.blocks.iter().filter(is_unlisted).filter(|_| !uses.are_all_direct).cloned();
            let by_command = unit.upstream_dirs.iter().filter(|_| uses.runs_output_command);
            let listed = reading.map(|dependency| (dependency.name.clone(), dependency.dir.clone()));
            listed.chain(of_read_files).chain(by_command.map(|dir| (String::new(), dir.clone()))).collect()
        }
        None => uses.blocks.clone(),
    };
    let mut links = Vec::new();
    for (name, dir) in blocks {
        let dirs =
            others.iter().map(|other| other.changed_root.dir()).filter(|other| is_or_is_generated_by(other, &dir));
        for upstream_dir in BTreeSet::from_iter(dirs) {
            let in_dir = others.iter().filter(|other| other.changed_root.dir() == upstream_dir);
            let Some(upstream) = in_dir.min_by_key(is_in_another_environment) else { continue };
            let (target, used) = match upstream_dir == dir {
                true => (Some(OverrideTarget::Dependency(name.clone())), uses.outputs_of(&name)),
                // The outputs of a stack are those of its units, each under the unit's name.
                false => {
                    match upstream.sources.head.as_ref().and_then(|head| name_in_stack(head.tree, &dir, upstream_dir)) {
                        Some(unit) if !uses.outputs_of(&name).has(&unit) => continue,
                        unit => (
                            unit.map(|unit| OverrideTarget::UnitOfStack { dependency: name.clone(), unit }),
                            UsedOutputs::All,
                        ),
                    }
                }
            };
            links.push(UpstreamLink {
                upstream: upstream.name().clone(),
                via: target.filter(|_| uses.are_all_direct),
                used,
            });
        }
    }
    links
}

/// Where one side of `run` stores its state, if its `init` has succeeded.
fn location<'r>(run: &'r RootRun<'_>, side: Side) -> Option<&'r StateLocation> {
    run.sides.get(side).as_ref()?.location.as_ref()
}

/// Whether nothing has been applied to the root yet.
fn is_new(run: &RootRun<'_>, side: Side) -> bool {
    let is_added = |output: &Output| output.action == Action::Create;
    run.plan(side).is_some_and(|plan| plan.inventory.is_empty() && plan.outputs.iter().all(is_added))
}

/// Finds links to states that do not exist yet. A data source fails on such a state, so only the source can tell.
fn to_new_states(workdir: &Workdir<'_>, new_states: &[&RootRun<'_>], side: Side) -> Vec<UpstreamLink> {
    if new_states.is_empty() {
        return Vec::new();
    }
    let data_sources = workdir.state_data_sources();

    // An override replaces the whole block, so a block in a module that is called twice cannot be overridden.
    let is_read_once = |block: &&StateDataSource| {
        data_sources.iter().filter(|other| (&other.dir, &other.name) == (&block.dir, &block.name)).count() == 1
    };
    let mut links = Vec::new();
    for block in data_sources.iter().filter(is_read_once) {
        for upstream in new_states {
            if location(upstream, side).is_some_and(|state| block.target.is_surely_among(state)) {
                let via = Some(OverrideTarget::RemoteStateBlock { dir: block.dir.clone(), name: block.name.clone() });
                links.push(UpstreamLink { upstream: upstream.name().clone(), via, used: block.used.clone() });
            }
        }
    }
    links
}

impl UpstreamLink {
    /// The upstream outputs that change and that the downstream root may use.
    pub fn outputs(&self, runs: &Runs<'_>, side: Side) -> Vec<PlannedOutput> {
        let outputs = runs[&self.upstream].plan(side).into_iter().flat_map(|plan| &plan.outputs);
        outputs
            .filter(|output| output.may_differ_for_readers() && self.used.has(&output.name))
            .map(PlannedOutput::of)
            .collect()
    }
}

/// The overrides for a preview, or `None` if a changed output reaches the root in a way that cannot be overridden.
pub fn overrides(links: &[UpstreamLink], runs: &Runs<'_>, side: Side) -> Option<Vec<OutputOverride>> {
    let mut overrides = Vec::new();
    for link in links {
        let outputs = link.outputs(runs, side);
        if !outputs.is_empty() {
            overrides.push(OutputOverride { target: link.via.clone()?, outputs });
        }
    }
    Some(overrides)
}

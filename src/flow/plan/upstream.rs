//! Works out, from the plans so far, which states a root reads and which of their outputs change.

use super::engines::{RootRun, SideRun};
use crate::host::engine::{EMPTY_UPSTREAM_STATE_FILE, OutputOverride, OverrideTarget, Workdir};
use crate::plan::{Action, Output, PlannedOutput, StateRead};
use crate::sides::Side;
use crate::source::dependencies::{EvalContext, UsedOutputs, state_data_sources, unit_dependencies};

/// One way in which a root reads another's state.
pub struct UpstreamLink {
    /// The upstream root's index among the runs.
    pub upstream: usize,
    /// Where to override the outputs, or `None` if no edit can stand in for them.
    pub via: Option<OverrideTarget>,
    pub used: UsedOutputs,
}

/// The states that any plan of this side has read.
pub fn reads_of(run: &SideRun<'_>) -> Vec<StateRead> {
    let mut reads = run.previewed.as_ref().map(|previewed| previewed.reads.clone()).unwrap_or_default();
    for read in run.attempt.plan.iter().flat_map(|plan| &plan.state_reads) {
        if !reads.contains(read) && !read.identity().contains(EMPTY_UPSTREAM_STATE_FILE) {
            reads.push(read.clone());
        }
    }
    reads
}

/// Finds the upstream roots that one side of the run at index `at` reads.
pub fn links(runs: &[RootRun<'_>], at: usize, side: Side) -> Vec<UpstreamLink> {
    let Some(run @ SideRun { workdir: Some(workdir), .. }) = runs[at].sides.get(side) else { return Vec::new() };
    // Only a unit's `init` can fail for want of an output.
    if run.location.is_none() && workdir.engine.terragrunt.is_none() {
        return Vec::new();
    }
    let others = || runs.iter().enumerate().filter(|(other, _)| *other != at);
    let mut links = Vec::new();
    for read in reads_of(run) {
        let target = workdir.location_of(&read);
        let declared = workdir.source.declaration_of(&read.address).filter(|declared| !declared.is_remote);
        let used = declared
            .map_or(UsedOutputs::All, |block| UsedOutputs::of_data_source(block.module, read.reader, &read.name()));
        for (upstream, other) in others() {
            if other.sides.get(side).iter().flat_map(|other| &other.location).any(|state| target.may_be(state)) {
                links.push(UpstreamLink {
                    upstream,
                    via: Some(OverrideTarget::DataSourceInstance(read.clone())),
                    used: used.clone(),
                });
            }
        }
    }
    if run.previewed.is_some() || run.attempt.has_failed() {
        let unread = |(other, run): &(usize, &RootRun<'_>)| {
            is_new(run, side) && links.iter().all(|link| link.upstream != *other)
        };
        let new_states: Vec<_> = others().filter(unread).collect();
        links.extend(to_new_states(workdir, &new_states, side));
    }
    for unit in unit_dependencies(workdir.source.tree, workdir.source.root.dir()) {
        let environment =
            |run: &RootRun<'_>| run.changed_root.root().and_then(|root| root.environment().map(str::to_owned));
        let in_dir = others().filter(|(_, other)| other.changed_root.dir() == unit.dir);
        if let Some((upstream, _)) = in_dir.min_by_key(|(_, other)| environment(other) != environment(&runs[at])) {
            links.push(UpstreamLink {
                upstream,
                via: unit.has_only_direct_uses.then_some(OverrideTarget::Dependency(unit.name)),
                used: unit.used,
            });
        }
    }
    links
}

/// Whether nothing has been applied to the root yet.
fn is_new(run: &RootRun<'_>, side: Side) -> bool {
    let is_added = |output: &Output| output.action == Action::Create;
    run.plan(side).is_some_and(|plan| plan.inventory.is_empty() && plan.outputs.iter().all(is_added))
}

/// Finds links to states that do not exist yet. A data source fails on such a state, so only the source can tell.
fn to_new_states(workdir: &Workdir<'_>, new_states: &[(usize, &RootRun<'_>)], side: Side) -> Vec<UpstreamLink> {
    if new_states.is_empty() {
        return Vec::new();
    }
    let (source, top) = (workdir.source, workdir.copy.checkout.to_string_lossy());
    let is_set_by_job = |name: &str| workdir.environment().sets_input_variable(name);
    let around = EvalContext { tree: source.tree, repo_root: &top, is_set_by_job: &is_set_by_job };
    let mut root = source.root.clone();
    root.settings.workspace = workdir.workspace().or(Some(crate::source::DEFAULT_WORKSPACE.into()));
    root.workspace_choice = crate::source::WorkspaceChoice::Chosen;
    let readings = state_data_sources(around, &root, &source.inputs);

    let mut links = Vec::new();
    for reading in &readings {
        let is_alone =
            readings.iter().filter(|other| (&other.dir, &other.name) == (&reading.dir, &reading.name)).count() == 1;
        for (upstream, run) in new_states.iter().filter(|_| is_alone) {
            let location = run.sides.get(side).as_ref().and_then(|run| run.location.as_ref());
            if location.is_some_and(|state| reading.target.is_surely_among(state)) {
                let via = OverrideTarget::RemoteStateBlock { dir: reading.dir.clone(), name: reading.name.clone() };
                links.push(UpstreamLink { upstream: *upstream, via: Some(via), used: reading.used.clone() });
            }
        }
    }
    links
}

impl UpstreamLink {
    /// The upstream outputs that change and that the downstream root may use.
    pub fn outputs(&self, runs: &[RootRun<'_>], side: Side) -> Vec<PlannedOutput> {
        let outputs = runs[self.upstream].plan(side).into_iter().flat_map(|plan| &plan.outputs);
        outputs
            .filter(|output| output.may_differ_for_readers() && self.used.has(&output.name))
            .map(PlannedOutput::of)
            .collect()
    }
}

/// The overrides for a preview, or `None` if a changed output reaches the root in a way that cannot be overridden.
pub fn overrides(links: &[UpstreamLink], runs: &[RootRun<'_>], side: Side) -> Option<Vec<OutputOverride>> {
    let mut overrides = Vec::new();
    for link in links {
        let outputs = link.outputs(runs, side);
        if !outputs.is_empty() {
            overrides.push(OutputOverride { target: link.via.clone()?, outputs });
        }
    }
    Some(overrides)
}

//! Finds the states that the planned roots read, so that the sensitive outputs of those states can be learnt.

use std::collections::{BTreeMap, BTreeSet};

use super::runs::{Runs, SideRun};
use super::setup::PlanContext;
use crate::host::process::in_parallel;

/// Learns the sensitive outputs of the states that the roots read. The engines drop those marks on the way.
pub fn learn(runs: &Runs<'_>, context: &PlanContext<'_>) {
    let checkout = context.comparison.checkout.repo.repo_root.to_string_lossy();
    let sides = || runs.values().flat_map(|run| run.each_side());
    // The plan of a root has shown the collector its state already.
    let planned = sides().filter(|side| side.attempt.plan().is_some()).filter_map(|side| side.location.as_ref());
    let planned = BTreeSet::from_iter(planned.map(|location| location.identity(&checkout)));
    let mut to_read = BTreeMap::new();
    for SideRun { workdir, attempt, preview, .. } in sides() {
        let Some(workdir) = workdir else { continue };
        let of_plan = attempt.even_partial_plan().into_iter().flat_map(|plan| &plan.state_reads);
        let reads = of_plan.chain(preview.iter().flat_map(|preview| &preview.reads));
        for state in workdir.remote_states(reads, attempt.has_errors()) {
            to_read.entry(state.location.identity(&checkout)).or_insert((workdir, state));
        }
    }
    to_read.retain(|identity, _| !planned.contains(identity));
    in_parallel(context.selection.jobs(), to_read.into_values().collect(), |(workdir, state)| {
        workdir.collect_secrets_of(&state);
    });
}

//! Finds the states that the planned roots read, so that the sensitive outputs of those states can be learnt.

use std::collections::{BTreeMap, BTreeSet};

use super::runs::Runs;
use super::setup::PlanContext;
use super::upstream::reads_of;
use crate::host::process::in_parallel;

/// Learns the sensitive outputs of the states that the roots read. A plan has those outputs without their marks.
pub fn learn(runs: &Runs<'_>, context: &PlanContext<'_>) {
    let checkout = context.comparison.checkout.repo.repo_root.to_string_lossy();
    let sides = || runs.values().flat_map(|run| run.each_side());
    // The plan of a root has shown the collector its state already.
    let planned = sides().filter(|side| side.attempt.plan().is_some()).filter_map(|side| side.location.as_ref());
    let planned = BTreeSet::from_iter(planned.map(|location| location.identity(&checkout)));
    let mut to_read = BTreeMap::new();
    for side in sides() {
        let Some(workdir) = &side.workdir else { continue };
        for state in workdir.remote_states(reads_of(side).iter(), side.attempt.has_errors()) {
            to_read.entry(state.location.identity(&checkout)).or_insert((workdir, state));
        }
    }
    to_read.retain(|identity, _| !planned.contains(identity));
    in_parallel(context.selection.jobs(), to_read.into_values().collect(), |(workdir, state)| {
        workdir.collect_secrets_of(&state);
    });
}

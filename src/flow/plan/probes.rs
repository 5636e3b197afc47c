//! Runs the trial imports that show whether a plan's creates would overwrite something.

use std::collections::BTreeMap;

use super::runs::{RootRun, Runs};
use super::setup::PlanContext;
use crate::config::Severity;
use crate::host::engine::{PlanAttempt, Workdir};
use crate::host::process::in_parallel;
use crate::judge::NewObjects;
use crate::judge::overwrites::{self, TrialImports};
use crate::names::{RootName, RuleId};
use crate::plan::RawDiagnostic;
use crate::sides::Side;

/// Probes the creates in head's plan of each root. Call this once the plans are final.
pub fn probe_all(runs: &mut Runs<'_>, context: &PlanContext<'_>) {
    let new_upstream_of = |run: &RootRun<'_>| {
        let plans = run.links.upstream.iter().filter_map(|upstream| runs.get(&upstream.root)?.plan(Side::Head));
        plans.fold(NewObjects::default(), NewObjects::with)
    };
    let mut new_upstream: BTreeMap<RootName, NewObjects> =
        runs.iter().map(|(name, run)| (name.clone(), new_upstream_of(run))).collect();
    runs.iter_mut().for_each(|(name, run)| run.new_upstream_objects = new_upstream.remove(name).unwrap_or_default());

    in_parallel(context.selection.jobs(), runs.values_mut().collect(), |run| {
        let Some(head) = &mut run.sides.head else { return };
        if let Some(workdir) = &head.workdir {
            probe(&mut head.attempt, workdir, &run.new_upstream_objects, context);
        }
    });
}

/// Probes the creates of the plan in `attempt`, and adds the answers to that plan. `workdir` has to be in a private copy.
pub fn probe(attempt: &mut PlanAttempt, workdir: &Workdir<'_>, new_upstream: &NewObjects, context: &PlanContext<'_>) {
    let is_off = context.selection.config.policy.severities.get(&RuleId::OVERWRITE) == Some(&Severity::Off);
    let Some(plan) = attempt.plan_mut().filter(|_| !is_off) else { return };
    let (probes, error) = overwrites::probe(plan, &new_upstream.clone().with(plan), |blocks| {
        let (PlanAttempt { outcome, mut diagnostics, .. }, generated_config) = workdir.plan_with_imports(blocks);
        diagnostics.retain(|diagnostic| diagnostic.is_error);
        TrialImports { plan: outcome.into_plan(), errors: diagnostics, generated_config }
    });
    plan.probes = probes;
    attempt.diagnostics.extend(error.map(|error| RawDiagnostic {
        is_error: false,
        summary: format!("plangate could not check whether the resources to be created exist already. That check only plans an import, and changes nothing. It failed with: {}", error.summary),
        ..error
    }));
}

//! Previews one downstream root: plans it against planned outputs, as closely as its engine allows.

use super::runs::{Preview, SideRun};
use crate::host::engine::{OutputOverride, OverrideError, PlanAttempt, PlanOutcome, Workdir};
use crate::judge::{PreviewAccuracy, PreviewLimit};
use crate::plan::{Digest, PlannedOutput, RawDiagnostic, StateRead};

/// The phrases with which the engines say that a value has to be known during a plan.
const NEEDS_A_VALUE: [&str; 7] = [
    "until apply",
    "only after apply",
    "known after apply",
    "during apply",
    "not yet known",
    "must be known",
    "Invalid dynamic for_each",
];

/// What a preview is given: the outputs to override, and the states that the root reads.
pub struct PreviewInput {
    /// The output overrides, or `None` if the outputs cannot be overridden.
    pub overrides: Option<Vec<OutputOverride>>,
    pub reads: Vec<StateRead>,
}

impl PreviewInput {
    pub fn digest(&self) -> Digest {
        Digest::of(&(&self.overrides, &self.reads))
    }
}

/// Replaces the side's attempt with a preview. If no preview is possible, the plan on current outputs stays.
pub fn preview(run: &mut SideRun<'_>, input: PreviewInput) {
    let Some(workdir) = &run.workdir else { return };
    let last = std::mem::take(&mut run.attempt);
    let on_current_outputs = run.preview.take().and_then(|earlier| earlier.on_current_outputs).unwrap_or(last);
    let (attempt, on_current_outputs, accuracy) = match attempt_with(workdir, &input) {
        Ok((attempt, accuracy)) => (attempt, Some(on_current_outputs), accuracy),
        Err(limit) => (on_current_outputs, None, PreviewAccuracy::CurrentValues(limit)),
    };
    if run.location.is_none() && attempt.plan().is_some() {
        run.location = Some(workdir.state_location());
    }
    run.attempt = attempt;
    run.preview = Some(Preview { on_current_outputs, input: input.digest(), reads: input.reads, accuracy });
}

/// Plans with the overrides, and falls back on stand-in values where unknown values cannot be planned.
fn attempt_with(workdir: &Workdir<'_>, input: &PreviewInput) -> Result<(PlanAttempt, PreviewAccuracy), PreviewLimit> {
    let mut overrides = input.overrides.clone().ok_or(PreviewLimit::CannotOverride)?;
    if workdir.runs_remotely() {
        overrides = converted(&overrides, |output| output.clone().without_secrets());
    }
    let plan = |overrides: &[OutputOverride]| match workdir.override_outputs(overrides, &input.reads) {
        Ok(()) => Ok(workdir.init_after_edits().map_or_else(PlanAttempt::failed, |()| workdir.plan())),
        Err(error @ OverrideError::Unparsable(_)) => {
            Ok(PlanAttempt::failed(vec![RawDiagnostic::from_plangate(error.to_string())]))
        }
        Err(OverrideError::Unsupported | OverrideError::CannotEdit(_)) => Err(PreviewLimit::CannotOverride),
    };
    let has_unknown = overrides.iter().flat_map(|each| &each.outputs).any(PlannedOutput::has_unknown);

    let limit = if workdir.source.kind.uses_terragrunt() && has_unknown {
        PreviewLimit::TerragruntInputs
    } else {
        let attempt = plan(&overrides)?;
        let needs_a_value = |diagnostic: &RawDiagnostic| {
            diagnostic.is_error && NEEDS_A_VALUE.iter().any(|words| diagnostic.mentions(words))
        };
        if !has_unknown || !attempt.diagnostics.iter().any(needs_a_value) {
            return Ok((attempt, PreviewAccuracy::Exact));
        }
        PreviewLimit::NeedsValue
    };
    let mut attempt = plan(&converted(&overrides, PlannedOutput::with_stand_ins))?;
    let PlanOutcome::Planned(shown) = &mut attempt.outcome else {
        // The report will show the plan on the current outputs. A proof of moves plans again, so it must see them too.
        let _ = workdir.override_outputs(&without_outputs(&overrides), &input.reads);
        return Err(limit);
    };
    shown.plan.forget_stand_ins();
    Ok((attempt, PreviewAccuracy::StandIns(limit)))
}

/// The same overrides, with `convert` applied to each output.
fn converted(overrides: &[OutputOverride], convert: impl Fn(&PlannedOutput) -> PlannedOutput) -> Vec<OutputOverride> {
    overrides
        .iter()
        .map(|each| OutputOverride {
            target: each.target.clone(),
            outputs: each.outputs.iter().map(&convert).collect(),
        })
        .collect()
}

/// Overrides of the same targets that change no output, which undo the effect of `overrides`.
fn without_outputs(overrides: &[OutputOverride]) -> Vec<OutputOverride> {
    overrides.iter().map(|each| OutputOverride { target: each.target.clone(), outputs: Vec::new() }).collect()
}

//! Previews one downstream root: plans it against planned outputs, as closely as its engine allows.

use super::engines::{Previewed, SideRun};
use crate::host::engine::{OutputOverride, OverrideError, PlanAttempt, Workdir};
use crate::judge::{PreviewAccuracy, PreviewLimit};
use crate::plan::{Digest, PlannedOutput, RawDiagnostic, StateRead};

/// What the engines say of a value that has to be known in a plan.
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
    let today = run.previewed.take().and_then(|previewed| previewed.today).unwrap_or(last);
    let (attempt, today, basis) = match attempt_with(workdir, &input) {
        Ok((attempt, basis)) => (attempt, Some(today), basis),
        Err(obstacle) => (today, None, PreviewAccuracy::CurrentValues(obstacle)),
    };
    if run.location.is_none() && !attempt.has_failed() {
        run.location = Some(workdir.state_location());
    }
    run.attempt = attempt;
    run.previewed = Some(Previewed { today, input: input.digest(), reads: input.reads, basis });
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
    let has_unknown = overrides.iter().flat_map(|feed| &feed.outputs).any(PlannedOutput::has_unknown);

    let obstacle = if workdir.engine.terragrunt.is_some() && has_unknown {
        PreviewLimit::TerragruntInputs
    } else {
        let attempt = plan(&overrides)?;
        let needs_a_value =
            |said: &RawDiagnostic| said.is_error && NEEDS_A_VALUE.iter().any(|words| said.mentions(words));
        if !has_unknown || !attempt.diagnostics.iter().any(needs_a_value) {
            return Ok((attempt, PreviewAccuracy::Exact));
        }
        PreviewLimit::NeedsValue
    };
    let mut attempt = plan(&converted(&overrides, PlannedOutput::with_stand_ins))?;
    if attempt.has_failed() {
        // A proof of moves plans again, and has to see what the report shows.
        let _ = workdir.override_outputs(&converted_to_nothing(&overrides), &input.reads);
        return Err(obstacle);
    }
    attempt.plan.iter_mut().for_each(|plan| plan.forget_stand_ins());
    Ok((attempt, PreviewAccuracy::StandIns(obstacle)))
}

fn converted(overrides: &[OutputOverride], convert: impl Fn(&PlannedOutput) -> PlannedOutput) -> Vec<OutputOverride> {
    overrides
        .iter()
        .map(|feed| OutputOverride {
            target: feed.target.clone(),
            outputs: feed.outputs.iter().map(&convert).collect(),
        })
        .collect()
}

fn converted_to_nothing(overrides: &[OutputOverride]) -> Vec<OutputOverride> {
    overrides.iter().map(|feed| OutputOverride { target: feed.target.clone(), outputs: Vec::new() }).collect()
}

//! Previews one downstream root: plans it against planned outputs, as closely as its engine allows.

use super::engines::{Previewed, SideRun};
use crate::host::engine::{Attempt, Feed, Workdir};
use crate::judge::{Basis, Obstacle};
use crate::plan::{Digest, Foreseen, RawDiagnostic, StateRead};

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
    pub feeds: Option<Vec<Feed>>,
    pub reads: Vec<StateRead>,
}

impl PreviewInput {
    pub fn digest(&self) -> Digest {
        Digest::of(&(&self.feeds, &self.reads))
    }
}

/// Replaces the side's attempt with a preview. If no preview is possible, the plan on current outputs stays.
pub fn preview(run: &mut SideRun<'_>, input: PreviewInput) {
    let Some(workdir) = &run.workdir else { return };
    let last = std::mem::take(&mut run.attempt);
    let today = run.previewed.take().and_then(|previewed| previewed.today).unwrap_or(last);
    let (attempt, today, basis) = match attempt_with(workdir, &input) {
        Ok((attempt, basis)) => (attempt, Some(today), basis),
        Err(obstacle) => (today, None, Basis::Today(obstacle)),
    };
    if run.location.is_none() && !attempt.has_failed() {
        run.location = Some(workdir.state_location());
    }
    run.attempt = attempt;
    run.previewed = Some(Previewed { today, input: input.digest(), reads: input.reads, basis });
}

/// Plans with the overrides, and falls back on stand-in values where unknown values cannot be planned.
fn attempt_with(workdir: &Workdir<'_>, input: &PreviewInput) -> Result<(Attempt, Basis), Obstacle> {
    let mut feeds = input.feeds.clone().ok_or(Obstacle::Unwritable)?;
    if workdir.runs_remotely() {
        feeds = converted(&feeds, |output| output.clone().without_secrets());
    }
    let plan = |feeds: &[Feed]| {
        workdir.feed(feeds, &input.reads).map_err(|_| Obstacle::Unwritable)?;
        Ok(workdir.init_after_edits().map_or_else(Attempt::failed, |()| workdir.plan()))
    };
    let has_unknown = feeds.iter().flat_map(|feed| &feed.outputs).any(Foreseen::has_unknown);

    let obstacle = if workdir.engine.wrapper.is_some() && has_unknown {
        Obstacle::Inputs
    } else {
        let attempt = plan(&feeds)?;
        let needs_a_value =
            |said: &RawDiagnostic| said.is_error && NEEDS_A_VALUE.iter().any(|words| said.mentions(words));
        if !has_unknown || !attempt.diagnostics.iter().any(needs_a_value) {
            return Ok((attempt, Basis::Planned));
        }
        Obstacle::NeedsValue
    };
    let mut attempt = plan(&converted(&feeds, Foreseen::with_stand_ins))?;
    if attempt.has_failed() {
        // A proof of moves plans again, and has to see what the report shows.
        let _ = workdir.feed(&converted_to_nothing(&feeds), &input.reads);
        return Err(obstacle);
    }
    attempt.plan.iter_mut().for_each(|plan| plan.forget_stand_ins());
    Ok((attempt, Basis::StandIns(obstacle)))
}

fn converted(feeds: &[Feed], convert: impl Fn(&Foreseen) -> Foreseen) -> Vec<Feed> {
    feeds
        .iter()
        .map(|feed| Feed { via: feed.via.clone(), outputs: feed.outputs.iter().map(&convert).collect() })
        .collect()
}

fn converted_to_nothing(feeds: &[Feed]) -> Vec<Feed> {
    feeds.iter().map(|feed| Feed { via: feed.via.clone(), outputs: Vec::new() }).collect()
}

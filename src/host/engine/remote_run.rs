//! A plan that HCP Terraform runs. With `-out`, its run could be applied, so it has none and is speculative.

use std::sync::LazyLock;

use regex::Regex;

use super::plan::Attempt;
use super::workdir::{Failure, Workdir, fail, own_error};
use crate::host::hosted::{Hosted, Remote};
use crate::plan::{RawDiagnostic, without_colour};

static RUN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"https://\S+/runs/(run-[A-Za-z0-9]+)").expect("a valid pattern"));
static FIRST_ERROR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^(?:│ )?Error: ").expect("a valid pattern"));
static WARNING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^(?:│ )?Warning: (.+)").expect("a valid pattern"));

impl Workdir<'_> {
    /// `None` where the plan runs on this machine.
    pub(super) fn plan_remotely(&self) -> Option<Attempt> {
        let hosted = self.connection().hosted?;
        let attempt = match hosted.remote(self.workspace().as_deref()) {
            Ok(_) if !self.runs_remotely() => return None,
            Ok(remote) => self.speculate(&hosted, remote),
            Err(error) => Err(own_error(&error)),
        };
        Some(attempt.unwrap_or_else(Attempt::failed))
    }

    pub fn runs_remotely(&self) -> bool {
        let Some(hosted) = self.connection().hosted else { return false };
        let is_remote = hosted.remote(self.workspace().as_deref()).is_ok_and(|remote| remote.runs_remotely);
        is_remote && self.variable("TF_FORCE_LOCAL_BACKEND").is_none()
    }

    fn speculate(&self, hosted: &Hosted, remote: &Remote) -> Result<Attempt, Failure> {
        // The empty `-out` takes back one in `TF_CLI_ARGS`.
        let mut command = self.command(&["plan", "-input=false", "-lock=false", "-no-color", "-out="]);
        command.envs(self.workspace().map(|name| ("TF_WORKSPACE", name)));
        let output = self.run("plan", &mut command)?;
        // The host colours its log whatever the flags say.
        let log = without_colour(&output.stdout);
        let run = RUN.captures(&log).map(|link| link[1].to_owned());
        // `-detailed-exitcode` may come from the environment.
        if !matches!(output.status.code(), Some(0 | 2)) {
            let mut errors = self.localise(errors_in(&log));
            self.withhold_ephemeral_values(&mut errors);
            if errors.is_empty() {
                errors = self.errors("plan", &output);
            }
            if let Some(run) = run {
                if !self.knows_secrets_of(&run, hosted, remote) {
                    errors.iter_mut().for_each(|error| error.detail.clear());
                }
                errors.push(RawDiagnostic::error(format!("The run {run} has the whole log.")));
            }
            return Err(errors);
        }
        let Some(run) = run else { return fail("The engine did not say which run it started.") };
        let json = hosted.plan_of_run(&run, remote, self.shared.secrets).map_err(|error| own_error(&error))?;
        let (plan, json) = self.read_plan(&json)?;
        Ok(Attempt { plan: Some(plan), json, is_remote: true, ..Attempt::of(&output, warnings_in(&log)) })
    }

    /// An error can quote a sensitive variable of the workspace, whose value only the plan has.
    fn knows_secrets_of(&self, failed_run: &str, hosted: &Hosted, remote: &Remote) -> bool {
        let learn = |json: Vec<u8>| self.read_plan(&json).is_ok();
        hosted.sensitive_variables(remote).is_ok_and(|names| names.is_empty())
            || hosted.plan_of_run(failed_run, remote, self.shared.secrets).is_ok_and(learn)
    }
}

/// A run's log comes on standard output. What stands before its errors is the plan's text, with unmarked secrets.
fn errors_in(log: &str) -> Vec<RawDiagnostic> {
    let mut errors = RawDiagnostic::from_events(log);
    errors.retain(|said| said.is_error);
    match FIRST_ERROR.find(log) {
        Some(first) if errors.is_empty() => {
            // A rule across the page sets off the engine's advice to use `-out`.
            let said = &log[first.start()..];
            RawDiagnostic::from_text(said.split_once("\n──────").map_or(said, |(before, _)| before))
        }
        _ => errors,
    }
}

/// Their summaries. In a log, a warning's details cannot be told from the plan's text after them.
fn warnings_in(log: &str) -> Vec<RawDiagnostic> {
    let mut warnings = RawDiagnostic::from_events(log);
    for found in WARNING.captures_iter(log) {
        let detail = "The run's log has the details.".to_owned();
        warnings.push(RawDiagnostic { is_error: false, detail, ..RawDiagnostic::error(found[1].trim()) });
    }
    warnings
}

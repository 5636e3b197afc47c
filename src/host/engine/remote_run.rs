//! Plans a root whose runs happen on HCP Terraform. The plan is speculative: it is started without `-out`, because a
//! saved plan's run could be applied.

use std::sync::LazyLock;

use regex::Regex;

use super::attempt::PlanAttempt;
use super::workdir::{Failure, Workdir, fail, failure_from};
use crate::host::hosted::{HostedWorkspace, HostedWorkspaces};
use crate::plan::{RawDiagnostic, without_colour};

/// Matches the link to a run in the engine's output, and captures the run's id.
static RUN_LINK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"https://\S+/runs/(run-[A-Za-z0-9]+)").expect("a valid pattern"));
static FIRST_ERROR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^(?:│ )?Error: ").expect("a valid pattern"));
static WARNING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^(?:│ )?Warning: (.+)").expect("a valid pattern"));

impl Workdir<'_> {
    /// Plans on HCP Terraform, or returns `None` if this root's plans run on this machine.
    pub(super) fn plan_remotely(&self) -> Option<PlanAttempt> {
        let hosted = self.connection().hosted?;
        let attempt = match hosted.workspace_to_plan(self.workspace().as_deref()) {
            Ok(_) if !self.runs_remotely() => return None,
            Ok(remote) => self.run_speculative_plan(&hosted, remote),
            Err(error) => Err(failure_from(&error)),
        };
        Some(attempt.unwrap_or_else(PlanAttempt::failed))
    }

    pub fn runs_remotely(&self) -> bool {
        let Some(hosted) = self.connection().hosted else { return false };
        let is_remote = hosted.workspace_to_plan(self.workspace().as_deref()).is_ok_and(|remote| remote.runs_remotely);
        is_remote && self.env_var("TF_FORCE_LOCAL_BACKEND").is_none()
    }

    /// Starts a speculative run, waits for it, and downloads its plan.
    fn run_speculative_plan(
        &self,
        hosted: &HostedWorkspaces,
        remote: &HostedWorkspace,
    ) -> Result<PlanAttempt, Failure> {
        // The empty `-out` cancels any `-out` in `TF_CLI_ARGS`.
        let mut command = self.engine_command(&["plan", "-input=false", "-lock=false", "-no-color", "-out="]);
        command.envs(self.workspace().map(|name| ("TF_WORKSPACE", name)));
        let output = self.run("plan", &mut command)?;
        // HCP Terraform colours its log despite `-no-color`.
        let log = without_colour(&output.stdout);
        let run = RUN_LINK.captures(&log).map(|link| link[1].to_owned());
        // Exit code 2 means success with changes, if `TF_CLI_ARGS` adds `-detailed-exitcode`.
        let has_failed = !matches!(output.status.code(), Some(0 | 2));
        let awaits_override = has_failed && run.as_ref().is_some_and(|run| hosted.awaits_policy_override(run));
        if has_failed && !awaits_override {
            let mut errors = self.with_checkout_paths(errors_in(&log));
            self.withhold_ephemeral_values(&mut errors);
            if errors.is_empty() {
                errors = self.errors_of("plan", &output);
            }
            if let Some(run) = run {
                if !self.collect_secrets_of_failed_run(&run, hosted, remote) {
                    errors.iter_mut().for_each(|error| error.detail.clear());
                }
                errors.push(RawDiagnostic::error(format!("The whole log is in the HCP Terraform run {run}.")));
            }
            return Err(errors);
        }
        let Some(run) = run else {
            return fail(
                "Terraform did not print which HCP Terraform run it started, so plangate cannot fetch the plan. Check that no wrapper script hides Terraform's output, and run the review again.",
            );
        };
        let json = hosted.plan_of_run(&run, remote, &*self.context.secrets).map_err(|error| failure_from(&error))?;
        let mut warnings = warnings_in(&log);
        if awaits_override {
            warnings.push(RawDiagnostic {
                is_error: false,
                detail: format!(
                    "Someone has to override the policy before this can be applied. The HCP Terraform run {run} shows which policy failed."
                ),
                ..RawDiagnostic::error("A policy of HCP Terraform failed")
            });
        }
        let mut attempt = PlanAttempt::of(warnings);
        attempt.mocks = self.mocks_in_plan(&output.stderr);
        attempt.set_plan(self.read_plan(&json)?);
        Ok(attempt)
    }

    /// Tries to collect the secrets of a failed run, and returns whether all are known. An error can quote a sensitive
    /// variable of the workspace, and only the run's plan has that variable's value.
    fn collect_secrets_of_failed_run(
        &self,
        failed_run: &str,
        hosted: &HostedWorkspaces,
        remote: &HostedWorkspace,
    ) -> bool {
        let collect_secrets = |json: Vec<u8>| self.read_plan(&json).is_ok();
        hosted.sensitive_variables(remote).is_ok_and(|names| names.is_empty())
            || hosted.plan_of_run(failed_run, remote, &*self.context.secrets).is_ok_and(collect_secrets)
    }
}

/// The errors in a run's log, which comes on standard output. The text before the first error is dropped, because it is
/// the plan, and can hold secrets that have no sensitivity marks.
fn errors_in(log: &str) -> Vec<RawDiagnostic> {
    let mut errors = RawDiagnostic::from_events(log);
    errors.retain(|diagnostic| diagnostic.is_error);
    match FIRST_ERROR.find(log) {
        Some(first) if errors.is_empty() => {
            // A horizontal rule separates the errors from the engine's advice to use `-out`.
            let error_text = &log[first.start()..];
            RawDiagnostic::from_text(error_text.split_once("\n──────").map_or(error_text, |(before, _)| before))
        }
        _ => errors,
    }
}

/// The warnings in a run's log. A warning in plain text keeps only its summary, because its details cannot be told
/// apart from the plan's text after them.
fn warnings_in(log: &str) -> Vec<RawDiagnostic> {
    let mut warnings = RawDiagnostic::from_events(log);
    for found in WARNING.captures_iter(log) {
        let detail = "The run's log has the details.".to_owned();
        warnings.push(RawDiagnostic { is_error: false, detail, ..RawDiagnostic::error(found[1].trim()) });
    }
    warnings
}

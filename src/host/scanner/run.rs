//! Starts a program that the policy names. The program gets the job's environment but not a root's `env`, because the
//! pull request can edit that.

use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

use super::unit::ScannedUnit;
use crate::config::{DIR, ExternalProgram, PLAN, VAR_FILE};
use crate::host::scratch::{PlanJsonFile, ScratchDir};
use crate::host::{engine_wrappers, process, token};
use crate::plan::{RawDiagnostic, last_lines};
use crate::scan::MAX_OUTPUT_BYTES;
use crate::source::Source;

/// A shell's exit codes from this one upwards mean that a program could not be run or was killed.
const FIRST_SHELL_ERROR_CODE: i32 = 126;

/// Runs scanners and cost estimators.
pub struct ScannerRunner<'a> {
    pub scratch: &'a ScratchDir,
    /// The forge's token, which is withheld from the programs.
    pub token: Option<&'a str>,
    /// The time limit for each run of a program.
    pub timeout: Duration,
}

/// What a program is run on: one side of a root.
#[derive(Clone, Copy)]
pub struct ScanTarget<'a> {
    /// The top of the repository, which is the program's working directory.
    pub repo_root: &'a Path,
    /// The root's directory, relative to the top of the repository.
    pub dir: &'a str,
    pub plan: Option<&'a PlanJsonFile>,
    /// The root's source, or `None` if the plan was made outside plangate.
    pub source: Option<&'a Source<'a>>,
    /// For a Terragrunt unit, the code that it plans.
    pub unit: Option<&'a ScannedUnit>,
}

impl ScannerRunner<'_> {
    /// Runs `program`, and returns its output unless it crashed or exceeded a limit. An error's summary is worded to
    /// follow the program's name, as in "timed out after 60 s".
    pub(super) fn run(&self, program: &ExternalProgram, target: ScanTarget<'_>) -> Result<Output, RawDiagnostic> {
        let words: Vec<String> = program.command.iter().flat_map(|word| target.expand_word(word)).collect();
        let name = &words[0];
        let mut command = Command::new(if name.contains('/') { target.repo_root.join(name) } else { name.into() });
        token::withhold(self.token, &mut command);
        engine_wrappers::bypass(&mut command, self.scratch);
        let temporary = tempfile::tempdir_in(self.scratch.path()).map_err(|error| cannot_run(name, &error))?;
        command
            .args(&words[1..])
            .current_dir(target.repo_root)
            .env("PWD", target.repo_root)
            .env("TMPDIR", temporary.path());

        let output =
            process::run_with_output_limit(&mut command, self.timeout, MAX_OUTPUT_BYTES + 1).map_err(|error| {
                match error.kind() {
                    ErrorKind::TimedOut => RawDiagnostic::from_plangate(format!(
                        "timed out after {} s. Raise plangate's --timeout if it needs longer",
                        self.timeout.as_secs()
                    )),
                    _ => cannot_run(name, &error),
                }
            })?;
        if output.stdout.len() as u64 > MAX_OUTPUT_BYTES {
            return Err(RawDiagnostic::from_plangate(format!(
                "printed more than the limit of {} MiB",
                MAX_OUTPUT_BYTES >> 20
            )));
        }
        if output.status.signal().is_some() || output.status.code() >= Some(FIRST_SHELL_ERROR_CODE) {
            return Err(target.failure("crashed", &output));
        }
        Ok(output)
    }
}

fn cannot_run(name: &str, error: &std::io::Error) -> RawDiagnostic {
    RawDiagnostic::error(match error.kind() {
        ErrorKind::NotFound => format!("is missing: the program {name} was not found. Install it in this job"),
        _ => format!("cannot run {name}: {error}"),
    })
}

impl ScanTarget<'_> {
    /// Fills in the placeholders in one word of a command. A word with the placeholder for variable files is repeated
    /// for each of the root's variable files.
    fn expand_word(&self, word: &str) -> Vec<String> {
        let parts: Vec<String> = word.split(VAR_FILE).map(|part| self.fill_in(part)).collect();
        if parts.len() == 1 {
            return parts;
        }
        let files = self.source.into_iter().flat_map(|source| source.root.loaded_var_files(source.tree));
        let mut files = Vec::from_iter(files.map(|file| self.repo_root.join(file)));
        if let Some(unit) = self.unit {
            files = unit.var_files(files);
        }
        files.iter().filter(|file| file.is_file()).map(|file| parts.join(&file.to_string_lossy())).collect()
    }

    /// The directory of the code that the root plans, from the top of the repository.
    pub(super) fn code_dir(&self) -> &str {
        self.unit.map_or(self.dir, |unit| &unit.code_dir)
    }

    /// Fills in the placeholders for the root's directory and the plan file.
    fn fill_in(&self, word: &str) -> String {
        // The directory's name must not look like an option.
        let dir = self.code_dir();
        let dir = if dir.starts_with('-') { format!("./{dir}") } else { dir.to_owned() };
        let plan = self.plan.map(PlanJsonFile::path).unwrap_or_default();
        let parts: Vec<String> = word.split(PLAN).map(|part| part.replace(DIR, &dir)).collect();
        parts.join(&plan.to_string_lossy())
    }

    /// An error that says `what` went wrong. Only standard error is quoted, because a tool's report on standard output
    /// can contain source code.
    pub(super) fn failure(&self, what: &str, output: &Output) -> RawDiagnostic {
        let detail = self.without_temporary_paths(&last_lines(&output.stderr));
        RawDiagnostic { detail, ..RawDiagnostic::error(format!("{what} ({})", output.status)) }
    }

    /// Removes the temporary paths from `text`, because they differ between sides and between runs.
    pub(super) fn without_temporary_paths(&self, text: &str) -> String {
        let mut text = self.unit.map_or(text.to_owned(), |unit| unit.without_hashes(text));
        if let Some(plan) = self.plan {
            text = text.replace(plan.path().to_string_lossy().as_ref(), PlanJsonFile::NAME);
        }
        let top = self.repo_root.to_string_lossy();
        text.replace(&format!("{top}/"), "").replace(top.as_ref(), ".")
    }
}

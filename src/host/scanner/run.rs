//! Starts a program of the policy. It gets the job's environment and none of a root's, which is head's to edit.

use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

use crate::config::{DIR, PLAN, Program, VAR_FILE};
use crate::host::scratch::{PlanJson, Scratch};
use crate::host::{process, token};
use crate::plan::{RawDiagnostic, last_lines};
use crate::scan::MOST_BYTES;
use crate::source::Source;

/// From here on, a shell's exit code says that a program is missing or was killed.
const FIRST_CODE_OF_A_SHELL: i32 = 126;

pub struct Runner<'a> {
    pub scratch: &'a Scratch,
    pub token: Option<&'a str>,
    /// For each run.
    pub timeout: Duration,
}

/// One side of a root.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    /// Where the program runs.
    pub top: &'a Path,
    /// The root, from there.
    pub dir: &'a str,
    pub plan: Option<&'a PlanJson>,
    /// `None` where the plan was made elsewhere.
    pub source: Option<&'a Source<'a>>,
}

impl Runner<'_> {
    /// The output of a program that has ended by itself. An error's summary goes on from the program's name.
    pub(super) fn run(&self, program: &Program, target: Target<'_>) -> Result<Output, RawDiagnostic> {
        let words: Vec<String> = program.command.iter().flat_map(|word| target.words_for(word)).collect();
        let name = &words[0];
        let mut command = Command::new(if name.contains('/') { target.top.join(name) } else { name.into() });
        token::withhold(self.token, &mut command);
        let temporary = tempfile::tempdir_in(self.scratch.path()).map_err(|error| cannot_run(name, &error))?;
        command.args(&words[1..]).current_dir(target.top).env("PWD", target.top).env("TMPDIR", temporary.path());

        let output =
            process::run_within(&mut command, self.timeout, MOST_BYTES + 1).map_err(|error| match error.kind() {
                ErrorKind::TimedOut => RawDiagnostic::own(format!(
                    "timed out after {} s. Raise --timeout if it needs longer",
                    self.timeout.as_secs()
                )),
                _ => cannot_run(name, &error),
            })?;
        if output.stdout.len() as u64 > MOST_BYTES {
            return Err(RawDiagnostic::own(format!("printed more than the limit of {} MiB", MOST_BYTES >> 20)));
        }
        if output.status.signal().is_some() || output.status.code() >= Some(FIRST_CODE_OF_A_SHELL) {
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

impl Target<'_> {
    fn words_for(&self, word: &str) -> Vec<String> {
        let parts: Vec<String> = word.split(VAR_FILE).map(|part| self.fill_in(part)).collect();
        if parts.len() == 1 {
            return parts;
        }
        let files = self.source.into_iter().flat_map(|source| source.root.value_files(source.tree));
        files
            .map(|file| self.top.join(file))
            .filter(|file| file.is_file())
            .map(|file| parts.join(&file.to_string_lossy()))
            .collect()
    }

    fn fill_in(&self, word: &str) -> String {
        // It must not read as an option.
        let dir = if self.dir.starts_with('-') { format!("./{}", self.dir) } else { self.dir.to_owned() };
        let plan = self.plan.map(PlanJson::path).unwrap_or_default();
        let parts: Vec<String> = word.split(PLAN).map(|part| part.replace(DIR, &dir)).collect();
        parts.join(&plan.to_string_lossy())
    }

    /// Only standard error is quoted. On standard output, a tool's report for people has source in it.
    pub(super) fn failure(&self, what: &str, output: &Output) -> RawDiagnostic {
        let detail = self.without_own_paths(&last_lines(&output.stderr));
        RawDiagnostic { detail, ..RawDiagnostic::error(format!("{what} ({})", output.status)) }
    }

    /// They differ from side to side and from run to run.
    pub(super) fn without_own_paths(&self, text: &str) -> String {
        let mut text = text.to_owned();
        if let Some(plan) = self.plan {
            text = text.replace(plan.path().to_string_lossy().as_ref(), PlanJson::NAME);
        }
        let top = self.top.to_string_lossy();
        text.replace(&format!("{top}/"), "").replace(top.as_ref(), ".")
    }
}

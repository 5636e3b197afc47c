//! What is different when Terragrunt runs the engine. This file has its command line and its environment.

mod cache;
mod dependency_init;
mod exclusion;
mod launcher;
mod mocks;
mod render;
mod stacks;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::PoisonError;

pub(super) use self::cache::{CACHE, CacheCleanup};
pub use self::dependency_init::guard_init;
use self::launcher::Launcher;
pub(super) use self::mocks::{MockPermission, mock_edits};
use super::workdir::{Failure, Workdir, fail, failure_from};
use crate::plan::read_outputs;

/// The oldest release that is tested. Releases before 0.77 cannot be kept from creating a bucket for the state.
const OLDEST_VERSION: &str = "0.79";
/// Settings that are removed, with the prefix of either old or new releases. Each would make Terragrunt write to the
/// backend, run other units, discard what `init` has made, or print something else than plangate reads.
const REMOVED_SETTINGS: [&str; 13] = [
    "ALL",
    "BACKEND_BOOTSTRAP",
    "DOWNLOAD",
    "FILTER",
    "GRAPH",
    "LOG_CUSTOM_FORMAT",
    "LOG_DISABLE",
    "LOG_FORMAT",
    "LOG_LEVEL",
    "OUT_DIR",
    "SOURCE_UPDATE",
    "TFPATH",
    "WORKING_DIR",
];
const STRICT_CONTROLS: &str = "TG_STRICT_CONTROL";
/// The control that keeps releases before 0.87 from creating the state's bucket and lock table. Later ones never do.
const NO_BOOTSTRAP: &str = "require-explicit-bootstrap";

/// Terragrunt, as it runs in the working directory of one unit or stack.
pub struct Terragrunt<'w> {
    workdir: &'w Workdir<'w>,
    program: &'w Path,
}

impl Workdir<'_> {
    /// Terragrunt, if this root is a unit or a stack.
    pub fn terragrunt(&self) -> Option<Terragrunt<'_>> {
        Some(Terragrunt { workdir: self, program: self.engine.terragrunt.as_ref()? })
    }

    /// The directory in which the engine runs. For a unit, that is known only after `init`.
    pub fn engine_dir(&self) -> PathBuf {
        self.unit.engine_dir.lock().unwrap_or_else(PoisonError::into_inner).clone().unwrap_or_else(|| self.dir())
    }
}

impl Terragrunt<'_> {
    pub(super) fn launcher(&self) -> Launcher {
        Launcher::in_dir(self.workdir.temp_dir.join("launcher"))
    }

    /// Checks that this Terragrunt can be used, and makes what it needs. This has to precede any other command.
    pub(super) fn set_up(&self) -> Result<(), Failure> {
        if self.workdir.unit.is_set_up.get().is_some() {
            return Ok(());
        }
        let files = self.launcher().install(&self.workdir.engine.program).and_then(|()| self.create_cache());
        files.map_err(|error| failure_from(&error.into()))?;
        // Some builds report no version, so the list of commands decides. An old release would hand any command that
        // it does not know to the engine, after an `init` that can write.
        let help = self.workdir.run_checked("--help", self.workdir.program_command(self.program).arg("--help"))?;
        let help = String::from_utf8_lossy(&help);
        if help.lines().any(|line| line.split_whitespace().next() == Some("render")) {
            let _ = self.workdir.unit.is_set_up.set(());
            return Ok(());
        }
        fail(format!(
            "This version of Terragrunt is too old: it has no `render` command, and a plan with it can write to the state backend. Install Terragrunt {OLDEST_VERSION} or later."
        ))
    }

    /// Adds the variables that tell Terragrunt which engine to run, and where.
    pub(super) fn add_variables(&self, command: &mut Command) {
        for setting in REMOVED_SETTINGS {
            command.env_remove(format!("TG_{setting}")).env_remove(format!("TERRAGRUNT_{setting}"));
        }
        let controls = self.workdir.env_var(STRICT_CONTROLS).filter(|controls| !controls.is_empty());
        command
            .env(STRICT_CONTROLS, controls.map_or(NO_BOOTSTRAP.into(), |controls| format!("{controls},{NO_BOOTSTRAP}")))
            .env("TG_DOWNLOAD_DIR", self.download_dir())
            .env("TG_TF_FORWARD_STDOUT", "true")
            // Outputs that the engine reads pass through the launcher, with the marks that say which are sensitive.
            .env("TG_NO_DEPENDENCY_FETCH_OUTPUT_FROM_STATE", "true");
        command.envs(
            std::env::current_exe().ok().filter(|_| !self.workdir.may_write()).map(|own| ("PLANGATE_GUARD", own)),
        );
        self.launcher().add_variables(command, &self.workdir.engine.program, &self.workdir.plan_file());
    }

    /// One of Terragrunt's own commands. It gets the write guards too, because it can open a dependency's state.
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.workdir.program_command(self.program);
        command.args(arguments).args(["--non-interactive", "--no-color"]);
        command.envs(self.workdir.connection().guards.variables);
        command
    }

    /// A command that passes the arguments which are added to it on to the engine. The first will be `subcommand`.
    pub(super) fn engine_command(&self, subcommand: &str) -> Command {
        let mut command = self.command(&["run"]);
        command.args((subcommand != "init").then_some("--no-auto-init")).arg("--");
        command
    }

    /// Takes over what the launcher has recorded while the command `step` ran.
    pub(super) fn after_command(&self, step: &str) {
        if let Some(dir) = self.launcher().take_engine_dir().filter(|_| step == "init") {
            *self.workdir.unit.engine_dir.lock().unwrap_or_else(PoisonError::into_inner) = Some(dir);
        }
        // Terragrunt hands a sensitive output on as a plain value.
        for json in self.launcher().take_dependency_outputs() {
            read_outputs(&json, &*self.workdir.context.secrets);
        }
    }

    /// The JSON that `show -json` printed, without what hooks printed around it. Returns `None` unless `output` holds
    /// exactly one JSON document.
    pub(super) fn without_hook_output<'o>(&self, output: &'o [u8]) -> Option<&'o [u8]> {
        let document_in = |line: &'o [u8]| Some(&line[memchr::memmem::find(line, b"{\"format_version\":")?..]);
        match Vec::from_iter(output.split(|byte| *byte == b'\n').filter_map(document_in))[..] {
            [only] => Some(only),
            _ => None,
        }
    }
}

/// The JSON at the end of Terragrunt's `output`, which starts with `opening`. A `run_cmd` can print before it, even on
/// the same line.
fn json_at_end<'o>(output: &'o [u8], opening: &[u8]) -> &'o [u8] {
    let mut ends = memchr::memmem::find_iter(output, opening).map(|at| &output[at..]);
    ends.find(|end| serde_json::from_slice::<serde::de::IgnoredAny>(end).is_ok()).unwrap_or(output)
}

/// The events of the engine's last attempt. Terragrunt runs the engine again if an `errors` block says so, and each
/// attempt starts with an event that gives the engine's version.
pub(super) fn last_attempt(events: &str) -> &str {
    let start = events.rfind(r#""type":"version""#).and_then(|at| events[..at].rfind('\n'));
    &events[start.unwrap_or(0)..]
}

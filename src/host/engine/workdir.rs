//! One root of one side in its private copy, and how an engine is started there.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::choose::Engine;
use crate::host::copy::Copy;
use crate::host::{process, token};
use crate::plan::{Masking, RawDiagnostic};
use crate::source::{Source, path};

/// Each would make the engine write outside the copy, or print more than its answer.
const UNSET: [&str; 9] = [
    "TF_DATA_DIR",
    "TF_WORKSPACE",
    "TF_LOG",
    "TF_LOG_CORE",
    "TF_LOG_PROVIDER",
    "TG_BACKEND_BOOTSTRAP",
    "TG_WORKING_DIR",
    "TG_ALL",
    "TG_LOG_FORMAT",
];
/// Providers listen on a socket in TMPDIR, and a socket's path has about 100 bytes.
const LONGEST_TMPDIR: usize = 80;

pub type Failure = Vec<RawDiagnostic>;

/// What is the same for every root of a run.
pub struct Settings<'a> {
    pub masking: &'a Masking,
    pub token: Option<&'a str>,
    /// For all of one root's engine runs on one side.
    pub timeout: Duration,
}

pub struct Workdir<'a> {
    pub engine: Engine,
    pub source: &'a Source<'a>,
    pub(super) copy: &'a Copy,
    pub(super) settings: &'a Settings<'a>,
    /// For its plan files.
    pub(super) private: PathBuf,
    /// Each command that ran, and how long it took.
    steps: Mutex<Vec<(String, Duration)>>,
}

pub fn fail<T>(summary: impl Into<String>) -> Result<T, Failure> {
    Err(vec![RawDiagnostic::error(summary)])
}

impl<'a> Workdir<'a> {
    pub fn new(
        engine: Engine,
        source: &'a Source<'a>,
        copy: &'a Copy,
        settings: &'a Settings<'a>,
        private: PathBuf,
    ) -> Self {
        Self { engine, source, copy, settings, private, steps: Mutex::default() }
    }

    pub fn dir(&self) -> PathBuf {
        self.copy.top.join(&self.source.root.dir)
    }

    /// The same directory in the user's checkout, and the data directory that they use there.
    pub(super) fn own_data_dir(&self) -> PathBuf {
        self.copy
            .checkout
            .join(&self.source.root.dir)
            .join(std::env::var_os("TF_DATA_DIR").unwrap_or(".terraform".into()))
    }

    /// The one that a plan by hand would use; `None` for the default.
    pub fn workspace(&self) -> Option<String> {
        let selected = || std::fs::read_to_string(self.own_data_dir().join("environment")).ok();
        let name = self
            .source
            .root
            .workspace
            .clone()
            .or_else(|| crate::host::actions::variable("TF_WORKSPACE"))
            .or_else(selected)?;
        Some(name.trim().to_owned()).filter(|name| !matches!(name.as_str(), "" | "default"))
    }

    pub fn steps(&self) -> Vec<(String, Duration)> {
        self.steps.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.engine.wrapper.as_ref().unwrap_or(&self.engine.program));
        token::withhold(self.settings.token, &mut command);
        UNSET.iter().for_each(|name| _ = command.env_remove(name));
        command.current_dir(self.dir()).env("PWD", self.dir()).envs([
            ("TF_IN_AUTOMATION", "1"),
            ("TF_INPUT", "0"),
            ("CHECKPOINT_DISABLE", "1"),
        ]);
        command.envs(Some(("TMPDIR", &self.private)).filter(|_| self.private.as_os_str().len() <= LONGEST_TMPDIR));
        if self.engine.wrapper.is_some() {
            command
                .env("TG_TF_PATH", &self.engine.program)
                .env("TG_DOWNLOAD_DIR", self.private.join("units"))
                .env("TG_TF_FORWARD_STDOUT", "true");
            command
                .args(["run", "--non-interactive", "--no-color"])
                .args((arguments[0] != "init").then_some("--no-auto-init"))
                .arg("--");
        }
        command.args(arguments);
        command
    }

    /// The output of a command that ended by itself, in whatever way.
    pub(super) fn run(&self, step: &str, command: &mut Command) -> Result<Output, Failure> {
        super::flags::refusal().map_or(Ok(()), fail)?;
        let spent: Duration = self.steps().iter().map(|(_, took)| *took).sum();
        let start = Instant::now();
        let output = process::run(command, Vec::new(), self.settings.timeout.saturating_sub(spent));
        self.steps.lock().unwrap_or_else(PoisonError::into_inner).push((step.to_owned(), start.elapsed()));
        output.or_else(|error| match error.kind() {
            ErrorKind::TimedOut => fail(format!(
                "{step} timed out: the root took more than {} s. Raise --timeout if it needs longer.",
                self.settings.timeout.as_secs()
            )),
            _ => fail(format!("cannot run {}: {error}", Path::new(command.get_program()).display())),
        })
    }

    /// The standard output of a command that succeeded.
    pub(super) fn succeed(&self, step: &str, command: &mut Command) -> Result<Vec<u8>, Failure> {
        let output = self.run(step, command)?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.errors(step, &output)) }
    }

    pub(super) fn errors(&self, step: &str, output: &Output) -> Failure {
        let errors = RawDiagnostic::from_text(&String::from_utf8_lossy(&output.stderr));
        if errors.is_empty() {
            vec![RawDiagnostic::error(format!("{step} failed ({}) and gave no reason", output.status))]
        } else {
            self.localise(errors)
        }
    }

    /// Turns the copy's paths into the user's, and a file's name into its path from the top.
    pub(super) fn localise(&self, mut diagnostics: Vec<RawDiagnostic>) -> Vec<RawDiagnostic> {
        let from_top = |file: &str| {
            let file = match Path::new(file).strip_prefix(&self.copy.checkout) {
                Ok(inside) => path::join(".", &inside.to_string_lossy()),
                Err(_) => {
                    path::join(self.source.root_module().map_or(&self.source.root.dir, |module| &module.dir), file)
                }
            };
            self.source.tree.exists(&file).then_some(file)
        };
        diagnostics
            .iter_mut()
            .for_each(|diagnostic| diagnostic.localise(|text| self.copy.restore_paths(text), from_top));
        diagnostics
    }
}

pub fn own_error(error: &anyhow::Error) -> Failure {
    vec![RawDiagnostic::error(format!("{error:#}"))]
}

//! One root of one side in its private copy, and how an engine is started there.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::choose::{Engine, ask_version};
use super::connection::Connection;
use super::data_dir::DataDir;
use super::flags::{self, ADDED_FLAGS};
use super::root_env;
use crate::host::copy::Copy;
use crate::host::scratch::Scratch;
use crate::host::{environment, process, token};
use crate::plan::{RawDiagnostic, SecretSink};
use crate::sides::Side;
use crate::source::{Source, path};

/// Each would make the engine write outside the copy, or print more than its answer.
const UNSET: [&str; 10] = [
    "TF_DATA_DIR",
    "TF_WORKSPACE",
    "TF_LOG",
    "TF_LOG_CORE",
    "TF_LOG_PATH",
    "TF_LOG_PROVIDER",
    "TG_BACKEND_BOOTSTRAP",
    "TG_WORKING_DIR",
    "TG_ALL",
    "TG_LOG_FORMAT",
];
const APPLY_FLAGS: &str = "TF_CLI_ARGS_apply";
const JOB_DIR: &str = "GITHUB_WORKSPACE";
const MISE_TRUSTED: &str = "MISE_TRUSTED_CONFIG_PATHS";
/// Providers listen on a socket in TMPDIR, and a socket's path has about 100 bytes.
const LONGEST_TMPDIR: usize = 80;

pub(super) const TIMED_OUT: &str = "timed out: the root took more than";

pub type Failure = Vec<RawDiagnostic>;

/// What is the same for every root of a run.
pub struct Shared<'a> {
    pub secrets: &'a dyn SecretSink,
    pub scratch: &'a Scratch,
    pub token: Option<&'a str>,
    /// For all of one root's engine runs on one side.
    pub timeout: Duration,
    /// A scanner takes each plan's JSON.
    pub keeps_json: bool,
}

pub struct Workdir<'a> {
    pub engine: Engine,
    pub side: Side,
    pub source: &'a Source<'a>,
    pub copy: &'a Copy,
    pub(super) shared: &'a Shared<'a>,
    /// For its plan files.
    pub(super) private: PathBuf,
    /// What the config adds to the environment.
    pub added_variables: BTreeMap<String, String>,
    /// A variable file that is not known to be the root's, relative to its directory.
    pub borrowed_values: OnceLock<String>,
    /// Each command that ran, and how long it took.
    steps: Mutex<Vec<(String, Duration)>>,
    version: OnceLock<Option<String>>,
    connection: Mutex<Connection>,
    /// It is being applied, so its engine takes the lock and nothing guards its backend.
    pub(super) may_write: AtomicBool,
}

pub fn fail<T>(summary: impl Into<String>) -> Result<T, Failure> {
    Err(vec![RawDiagnostic::error(summary)])
}

impl<'a> Workdir<'a> {
    pub fn new(
        engine: Engine,
        side: Side,
        source: &'a Source<'a>,
        copy: &'a Copy,
        shared: &'a Shared<'a>,
    ) -> Result<Self, Failure> {
        let private = shared.scratch.fresh_dir().map_err(|error| own_error(&error))?;
        let added_variables =
            root_env::resolve(&source.root, shared.token, shared.secrets).map_err(|error| own_error(&error))?;
        Ok(Self {
            engine,
            side,
            source,
            copy,
            shared,
            private,
            added_variables,
            borrowed_values: OnceLock::new(),
            steps: Mutex::default(),
            version: OnceLock::new(),
            connection: Mutex::default(),
            may_write: AtomicBool::new(false),
        })
    }

    pub(super) fn may_write(&self) -> bool {
        self.may_write.load(Ordering::Relaxed)
    }

    pub fn keeps_json(&self) -> bool {
        self.shared.keeps_json
    }

    pub(super) fn plan_file(&self) -> PathBuf {
        self.private.join("plan")
    }

    pub fn dir(&self) -> PathBuf {
        self.copy.top.join(&self.source.root.dir)
    }

    /// Where Terragrunt runs the engine: below the unit, so that a version manager finds the same files as by hand.
    /// With the usual directory, a dependency would be initialised in its own cache, while it is being planned there.
    /// Outside it, what the engine writes would count as an edit of the unit's source.
    pub(super) fn unit_cache(&self) -> PathBuf {
        self.dir().join(".terragrunt-cache/review")
    }

    /// An environment variable, as its programs see it.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.added_variables.get(name).cloned().or_else(|| environment::variable(name))
    }

    pub(super) fn all_variables(&self) -> BTreeMap<String, String> {
        environment::variables().chain(self.added_variables.clone()).filter(|(_, value)| !value.is_empty()).collect()
    }

    /// That of the same directory in the user's checkout.
    pub(super) fn own_data_dir(&self) -> DataDir {
        DataDir::of(&self.copy.checkout.join(&self.source.root.dir))
    }

    /// The one that a plan by hand would use; `None` for the default.
    pub fn workspace(&self) -> Option<String> {
        let name = self.asked_workspace().or_else(|| self.selected_workspace())?;
        Some(name).filter(|name| !matches!(name.as_str(), "" | "default"))
    }

    /// On HCP Terraform it may have been deleted since, and the engine would create it again.
    fn selected_workspace(&self) -> Option<String> {
        let name = self.own_data_dir().selected_workspace()?;
        let is_gone = self.connection().hosted.is_some_and(|hosted| !hosted.several().contains(&name));
        if is_gone { None } else { Some(name) }
    }

    /// By the config or the job.
    pub(super) fn asked_workspace(&self) -> Option<String> {
        let name = self.source.root.workspace.clone().or_else(|| environment::variable("TF_WORKSPACE"))?;
        Some(name.trim().to_owned())
    }

    pub(super) fn connection(&self) -> Connection {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn set_connection(&self, connection: Connection) {
        *self.connection.lock().unwrap_or_else(PoisonError::into_inner) = connection;
    }

    /// A line for each command that ran.
    pub fn steps(&self) -> Vec<String> {
        let line =
            |(step, took): &(String, Duration)| format!("{} {step}, {:.1} s", self.engine.name(), took.as_secs_f64());
        self.timed_steps().iter().map(line).collect()
    }

    fn timed_steps(&self) -> MutexGuard<'_, Vec<(String, Duration)>> {
        self.steps.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Asked in the root, since a version manager goes by the directory.
    pub(super) fn version(&self) -> Option<&str> {
        self.version.get_or_init(|| ask_version(&mut self.program(&self.engine.program))).as_deref()
    }

    /// Any program, in the root's directory and environment.
    pub(super) fn program(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        token::withhold(self.shared.token, &mut command);
        command.envs(&self.added_variables);
        UNSET.iter().for_each(|name| _ = command.env_remove(name));
        command.current_dir(self.dir()).env("PWD", self.dir()).envs([
            ("TF_IN_AUTOMATION", "1"),
            ("TF_INPUT", "0"),
            ("CHECKPOINT_DISABLE", "1"),
        ]);
        command.envs(ADDED_FLAGS.moved_into(self.copy));
        if let Some(dir) = self.variable(JOB_DIR).and_then(|dir| self.copy.in_place_of(Path::new(&dir))) {
            command.env(JOB_DIR, dir);
        }
        if self.private.as_os_str().len() <= LONGEST_TMPDIR {
            command.env("TMPDIR", &self.private);
        }
        // mise reads a `mise.toml` only under a path that it trusts, and each copy has a new one.
        let trusted = self.variable(MISE_TRUSTED).map_or(String::new(), |paths| format!(":{paths}"));
        command.env(MISE_TRUSTED, format!("{}{trusted}", self.copy.top.display()));
        if self.engine.wrapper.is_some() {
            command
                .env("TG_TF_PATH", &self.engine.program)
                .env("TG_DOWNLOAD_DIR", self.unit_cache())
                .env("TG_TF_FORWARD_STDOUT", "true");
        }
        command
    }

    pub(super) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(self.engine.wrapper.as_ref().unwrap_or(&self.engine.program));
        command.envs(self.connection().guards.variables);
        if !matches!(arguments[0], "init" | "plan") {
            flags::withhold_from(&mut command);
        }
        if arguments[0] == "apply" {
            command.envs(environment::variable(APPLY_FLAGS).map(|flags| (APPLY_FLAGS, flags)));
        }
        if self.engine.wrapper.is_some() {
            command
                .args(["run", "--non-interactive", "--no-color"])
                .args((arguments[0] != "init").then_some("--no-auto-init"))
                .arg("--");
        }
        command.args(arguments).args(self.value_flags(arguments));
        command
    }

    /// The output of a command that ended by itself, in whatever way.
    pub(super) fn run(&self, step: &str, command: &mut Command) -> Result<Output, Failure> {
        if let Some(refusal) = ADDED_FLAGS.refusal() {
            return fail(refusal);
        }
        let spent: Duration = self.timed_steps().iter().map(|(_, took)| *took).sum();
        let start = Instant::now();
        let output = match step {
            "apply" => process::run_to_the_end(command, &self.private, Duration::MAX),
            _ if self.may_write() => process::run_to_the_end(command, &self.private, self.shared.timeout),
            _ => process::run(command, Vec::new(), self.shared.timeout.saturating_sub(spent)),
        };
        self.timed_steps().push((step.to_owned(), start.elapsed()));
        output.or_else(|error| match error.kind() {
            ErrorKind::TimedOut => fail(format!(
                "{step} {TIMED_OUT} {} s. Raise --timeout if it needs longer.",
                self.shared.timeout.as_secs()
            )),
            ErrorKind::Interrupted => fail(format!("{step} was not started, since the job was interrupted.")),
            _ => fail(format!("cannot run {}: {error}", Path::new(command.get_program()).display())),
        })
    }

    /// The standard output of a command that succeeded.
    pub(super) fn succeed(&self, step: &str, command: &mut Command) -> Result<Vec<u8>, Failure> {
        let output = self.run(step, command)?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.errors(step, &output)) }
    }

    /// What `show -json` printed, without what a Terragrunt hook printed around it. All of it where that is unclear.
    pub(super) fn without_hooks<'o>(&self, output: &'o [u8]) -> &'o [u8] {
        let lines = output.split(|byte| *byte == b'\n');
        let documents: Vec<&[u8]> =
            lines.filter_map(|line| Some(&line[memchr::memmem::find(line, b"{\"format_version\":")?..])).collect();
        match documents[..] {
            [only] if self.engine.wrapper.is_some() => only,
            _ => output,
        }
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

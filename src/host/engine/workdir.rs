//! Defines [`Workdir`], and how a program is started in it: the environment, the time limit and the errors.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{Signal, kill_process};

use super::choose::{Engine, ask_version};
use super::cli_args;
use super::connection::BackendConnection;
use super::data_dir::DataDir;
use super::root_env;
use super::set_aside::KEPT_DATA_DIR;
use super::unit_state::{UnitListings, UnitState};
use crate::host::copy::WorkingCopy;
use crate::host::environment::Environment;
use crate::host::scratch::ScratchDir;
use crate::host::{engine_wrappers, git, process, token};
use crate::plan::{RawDiagnostic, SecretSink};
use crate::sides::Side;
use crate::source::scripts::ScriptValues;
use crate::source::{Source, path};

/// Variables that are removed, because each would make the engine write outside the copy or print more than its answer.
const REMOVED_VARIABLES: [&str; 6] =
    ["TF_DATA_DIR", "TF_WORKSPACE", "TF_LOG", "TF_LOG_CORE", "TF_LOG_PATH", "TF_LOG_PROVIDER"];
const APPLY_FLAGS_VARIABLE: &str = "TF_CLI_ARGS_apply";
const JOB_DIR_VARIABLE: &str = "GITHUB_WORKSPACE";
const MISE_TRUSTED: &str = "MISE_TRUSTED_CONFIG_PATHS";
/// The longest path that is used as `TMPDIR`. Providers listen on a socket there, and a socket's path is limited to
/// about 100 bytes.
const MAX_TMPDIR_LENGTH: usize = 80;

/// The part of a timeout's message by which other code recognises it.
pub(super) const TIMED_OUT: &str = "timed out: the root took more than";

/// The diagnostics that explain why a step failed. They are not redacted yet.
pub type Failure = Vec<RawDiagnostic>;

/// The settings and services that every root of a run shares.
#[derive(Clone)]
pub struct EngineContext<'a> {
    /// Collects the secrets that are found in plans, states and settings.
    pub secrets: Arc<dyn SecretSink + 'a>,
    pub scratch: &'a ScratchDir,
    pub environment: &'a Environment,
    /// The forge's token, which is withheld from every program that is started.
    pub token: Option<&'a str>,
    /// The time limit for all the engine commands of one root on one side, taken together.
    pub timeout: Duration,
    /// Whether each plan's JSON is kept as a file for a scanner.
    pub keeps_json: bool,
    pub unit_listings: UnitListings,
}

/// One root on one side, in its working copy. All engine commands for the root run through this type.
pub struct Workdir<'a> {
    pub engine: Engine,
    pub side: Side,
    pub source: Arc<Source<'a>>,
    pub copy: Arc<WorkingCopy>,
    pub(super) context: EngineContext<'a>,
    /// A directory outside the copy for this root's plan file and temporary files.
    pub(super) temp_dir: PathBuf,
    /// The environment variables that the config adds for this root.
    pub added_env: BTreeMap<String, String>,
    /// A variable file that was lent to `init` and may belong to another workspace, relative to the root's directory.
    pub borrowed_var_file: OnceLock<String>,
    /// Each command that ran, and how long it took.
    steps: Mutex<Vec<(String, Duration)>>,
    pub(super) version: OnceLock<Option<String>>,
    connection: Mutex<BackendConnection>,
    /// The values that the team's own scripts give the engine.
    pub script_values: ScriptValues,
    pub(super) unit: UnitState,
}

/// Fails with one error.
pub fn fail<T>(summary: impl Into<String>) -> Result<T, Failure> {
    Err(vec![RawDiagnostic::error(summary)])
}

impl<'a> Workdir<'a> {
    pub fn new(
        engine: Engine,
        side: Side,
        source: Arc<Source<'a>>,
        copy: Arc<WorkingCopy>,
        context: EngineContext<'a>,
    ) -> Result<Self, Failure> {
        let temp_dir = context.scratch.fresh_dir().map_err(|error| failure_from(&error))?;
        let added_env = root_env::resolve(&source.root, context.environment, context.token, &*context.secrets)
            .map_err(|error| failure_from(&error))?;
        Ok(Self {
            engine,
            side,
            source,
            copy,
            context,
            temp_dir,
            added_env,
            borrowed_var_file: OnceLock::new(),
            steps: Mutex::default(),
            version: OnceLock::new(),
            connection: Mutex::default(),
            script_values: ScriptValues::default(),
            unit: UnitState::default(),
        })
    }

    /// Whether the root is being applied. If so, the engine takes the lock and the backend has no write guards.
    pub(super) fn may_write(&self) -> bool {
        self.copy.is_checkout()
    }

    pub fn environment(&self) -> &'a Environment {
        self.context.environment
    }

    pub fn keeps_json(&self) -> bool {
        self.context.keeps_json
    }

    pub(super) fn plan_file(&self) -> PathBuf {
        self.temp_dir.join("plan")
    }

    /// The root's directory in the working copy.
    pub fn dir(&self) -> PathBuf {
        self.copy.repo_root.join(self.source.root.dir())
    }

    /// The value of an environment variable as the root's programs see it.
    pub fn env_var(&self, name: &str) -> Option<String> {
        self.added_env.get(name).cloned().or_else(|| self.context.environment.variable(name))
    }

    /// The job's and the config's environment variables, without those that are empty.
    pub(super) fn env_vars(&self) -> BTreeMap<String, String> {
        self.context
            .environment
            .variables()
            .chain(self.added_env.clone())
            .filter(|(_, value)| !value.is_empty())
            .collect()
    }

    /// The `.terraform` directory of the same root in the user's checkout.
    pub(super) fn users_data_dir(&self) -> DataDir {
        let default = if self.may_write() { KEPT_DATA_DIR } else { ".terraform" };
        DataDir::or_at(&self.copy.checkout.join(self.source.root.dir()), default, self.context.environment)
    }

    /// The workspace that a plan by hand would use, or `None` for the default workspace.
    pub fn workspace(&self) -> Option<String> {
        let name = self.requested_workspace().or_else(|| self.selected_workspace())?;
        Some(name).filter(|name| !matches!(name.as_str(), "" | "default"))
    }

    /// The workspace that the user selected in the checkout. An HCP Terraform workspace that has since been deleted is
    /// ignored, because the engine would create it again.
    fn selected_workspace(&self) -> Option<String> {
        let name = self.users_data_dir().selected_workspace()?;
        let is_gone = self.connection().hosted.is_some_and(|hosted| !hosted.selectable_names().contains(&name));
        if is_gone { None } else { Some(name) }
    }

    /// The workspace that the config or the job names.
    pub(super) fn requested_workspace(&self) -> Option<String> {
        let name = self
            .source
            .root
            .settings
            .workspace
            .clone()
            .or_else(|| self.context.environment.variable("TF_WORKSPACE"))?;
        Some(name.trim().to_owned())
    }

    pub(super) fn connection(&self) -> BackendConnection {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn set_connection(&self, connection: BackendConnection) {
        *self.connection.lock().unwrap_or_else(PoisonError::into_inner) = connection;
    }

    /// A log line for each command that ran, with its duration.
    pub fn steps(&self) -> Vec<String> {
        let line =
            |(step, took): &(String, Duration)| format!("{} {step}, {:.1} s", self.engine.name(), took.as_secs_f64());
        self.timed_steps().iter().map(line).collect()
    }

    fn timed_steps(&self) -> MutexGuard<'_, Vec<(String, Duration)>> {
        self.steps.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The engine's version. It is asked in the root's directory, because a version manager chooses by directory.
    pub(super) fn version(&self) -> Option<&str> {
        self.version
            .get_or_init(|| ask_version(&mut self.program_command(&self.engine.program), self.context.environment))
            .as_deref()
    }

    /// A command for any program, with the root's directory and environment.
    pub(super) fn program_command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        token::withhold(self.context.token, &mut command);
        engine_wrappers::bypass(&mut command, self.context.scratch);
        if self.may_write() && self.context.environment.is_ci() {
            git::trust_any_owner(&mut command);
        }
        command.envs(&self.added_env);
        for (name, value) in &self.script_values.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        REMOVED_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        command.current_dir(self.dir()).env("PWD", self.dir()).envs([
            ("TF_IN_AUTOMATION", "1"),
            ("TF_INPUT", "0"),
            ("CHECKPOINT_DISABLE", "1"),
        ]);
        command.envs(cli_args::rewritten_for_copy(self.context.environment, &self.copy));
        if let Some(dir) = self.env_var(JOB_DIR_VARIABLE).and_then(|dir| self.copy.counterpart_of(Path::new(&dir))) {
            command.env(JOB_DIR_VARIABLE, dir);
        }
        if self.temp_dir.as_os_str().len() <= MAX_TMPDIR_LENGTH && !self.may_write() {
            command.env("TMPDIR", &self.temp_dir);
        }
        // mise reads a `mise.toml` only under a path that it trusts, and each copy has a new path. If the checkout is in
        // the user's home, mise also finds the user's own config above the copy.
        let home = self
            .env_var("HOME")
            .filter(|_| !self.may_write())
            .and_then(|home| self.copy.counterpart_of(Path::new(&home)));
        let trusted = self.env_var(MISE_TRUSTED).map_or(String::new(), |paths| format!(":{paths}"));
        command.env(MISE_TRUSTED, format!("{}{trusted}", home.as_ref().unwrap_or(&self.copy.repo_root).display()));
        self.redirect_own_modules(&mut command);
        if let Some(terragrunt) = self.terragrunt() {
            terragrunt.add_variables(&mut command);
        }
        command
    }

    /// An engine command with the write guards and variable flags. For a unit, the command goes through Terragrunt.
    pub(super) fn engine_command(&self, arguments: &[&str]) -> Command {
        let mut command = match self.terragrunt() {
            Some(terragrunt) => terragrunt.engine_command(arguments[0]),
            None => self.program_command(&self.engine.program),
        };
        command.envs(self.connection().guards.variables);
        if !matches!(arguments[0], "init" | "plan") {
            cli_args::withhold_from(&mut command, self.context.environment);
        }
        if arguments[0] == "apply" {
            command.envs(
                self.context.environment.variable(APPLY_FLAGS_VARIABLE).map(|flags| (APPLY_FLAGS_VARIABLE, flags)),
            );
        }
        command.args(arguments).args(self.variable_flags(arguments));
        command
    }

    /// Runs `command` within the time limit, and returns its output whatever its exit code. `step` names the command in
    /// logs and errors. The step `apply` has no time limit.
    pub(super) fn run(&self, step: &str, command: &mut Command) -> Result<Output, Failure> {
        self.run_watched(step, command, &mut |_| {})
    }

    /// Like [`Self::run`]. If the command may write state, `on_line` gets each line of its output while it runs.
    pub(super) fn run_watched(
        &self,
        step: &str,
        command: &mut Command,
        on_line: &mut dyn FnMut(&str),
    ) -> Result<Output, Failure> {
        if let Some(refusal) = self.context.environment.added_flags.refusal() {
            return fail(refusal);
        }
        let spent: Duration = self.timed_steps().iter().map(|(_, took)| *took).sum();
        let start = Instant::now();
        let output = if self.may_write() {
            let limit = if step == "apply" { Duration::MAX } else { self.context.timeout };
            let launcher = self.terragrunt().map(|terragrunt| terragrunt.launcher());
            let stop = move |started| match launcher {
                Some(launcher) => launcher.stop(started),
                None => _ = kill_process(started, Signal::INT),
            };
            process::run_without_killing(command, &self.temp_dir, limit, stop, on_line)
        } else {
            process::run(command, Vec::new(), self.context.timeout.saturating_sub(spent))
        };
        self.terragrunt().inspect(|terragrunt| terragrunt.after_command(step));
        self.timed_steps().push((step.to_owned(), start.elapsed()));
        output.or_else(|error| match error.kind() {
            ErrorKind::TimedOut => fail(format!(
                "{step} {TIMED_OUT} {} s. Raise --timeout if it needs longer.",
                self.context.timeout.as_secs()
            )),
            ErrorKind::Interrupted => fail(format!("{step} was not started, since the job was interrupted.")),
            _ => fail(format!("cannot run {}: {error}", Path::new(command.get_program()).display())),
        })
    }

    /// Runs `command` and returns its standard output, or its errors if it did not succeed.
    pub(super) fn run_checked(&self, step: &str, command: &mut Command) -> Result<Vec<u8>, Failure> {
        let output = self.run(step, command)?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.errors_of(step, &output)) }
    }

    /// The JSON in the output of `show -json`, around which a unit's hooks can print.
    pub(super) fn json_in<'o>(&self, output: &'o [u8]) -> &'o [u8] {
        self.terragrunt().and_then(|terragrunt| terragrunt.without_hook_output(output)).unwrap_or(output)
    }

    /// The errors that a failed command printed on standard error, or a general error if it printed none.
    pub(super) fn errors_of(&self, step: &str, output: &Output) -> Failure {
        let errors = RawDiagnostic::from_text(&String::from_utf8_lossy(&output.stderr));
        if errors.is_empty() {
            vec![RawDiagnostic::error(format!(
                "{step} failed ({}) and gave no reason. Run that Terraform command yourself to see why",
                output.status
            ))]
        } else {
            self.with_checkout_paths(errors)
        }
    }

    /// Turns the copy's paths into the checkout's, and makes each file name relative to the top of the repository.
    pub(super) fn with_checkout_paths(&self, mut diagnostics: Vec<RawDiagnostic>) -> Vec<RawDiagnostic> {
        let from_top = |file: &str| {
            let file = match Path::new(file).strip_prefix(&self.copy.checkout) {
                Ok(inside) => path::join(".", &inside.to_string_lossy()),
                Err(_) => {
                    let module_dir = self.source.root_module().map_or(self.source.root.dir(), |module| &module.dir);
                    path::join(module_dir, file)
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

/// Turns an error of plangate's own into a [`Failure`].
pub fn failure_from(error: &anyhow::Error) -> Failure {
    vec![RawDiagnostic::error(format!("{error:#}"))]
}

//! The script that Terragrunt starts in place of the engine, and the files through which plangate talks to that script.
//!
//! Terragrunt does not say where it runs the engine or which outputs it has read, and it holds a signal back for
//! 15 seconds. The launcher runs between the two programs, so it can answer those questions and stop the engine at once.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Pid, Signal, getpgid, kill_process, kill_process_group};

const SCRIPT: &str = include_str!("launcher.sh");
/// The file with the process id of the engine that was started last.
const PID: &str = "pid";
/// While this file exists, the launcher starts no engine.
const STOP: &str = "stop";
/// The file with the directory in which `init` ran last.
const ENGINE_DIR: &str = "engine-dir";
/// The directory with a file for each time that Terragrunt has read the outputs of a dependency.
const OUTPUTS: &str = "outputs";

/// The directory with a copy of each file that a preview has edited, and beside each copy a link to its place.
const EDITS: &str = "edits";

/// The directory of one unit's launcher.
#[derive(Clone)]
pub struct Launcher {
    dir: PathBuf,
}

impl Launcher {
    pub fn in_dir(dir: PathBuf) -> Self {
        Self { dir }
    }

    /// Writes the script that starts `engine`.
    pub fn install(&self, engine: &Path) -> io::Result<()> {
        fs::create_dir_all(self.dir.join(OUTPUTS))?;
        let mut script =
            OpenOptions::new().write(true).create(true).truncate(true).mode(0o700).open(self.script(engine))?;
        script.write_all(SCRIPT.as_bytes())
    }

    /// The script has the engine's name, because Terragrunt puts that name before the engine's messages.
    fn script(&self, engine: &Path) -> PathBuf {
        self.dir.join(engine.file_name().unwrap_or_default())
    }

    /// Makes Terragrunt start `engine` through the launcher.
    pub fn add_variables(&self, command: &mut Command, engine: &Path, plan_file: &Path) {
        command
            .env("TG_TF_PATH", self.script(engine))
            .env("PLANGATE_ENGINE", engine)
            .env("PLANGATE_PLAN_FILE", plan_file);
    }

    /// The directory in which `init` ran last. Terragrunt initialises a unit after the unit's dependencies, so right
    /// after `terragrunt run init` this is the unit's own. The record is removed, so that it is never read late.
    pub fn take_engine_dir(&self) -> Option<PathBuf> {
        let text = fs::read_to_string(self.dir.join(ENGINE_DIR)).ok()?;
        fs::remove_file(self.dir.join(ENGINE_DIR)).ok()?;
        Some(text.strip_suffix('\n')?.into())
    }

    /// What `output -json` has printed for the unit's dependencies since the last call.
    pub fn take_dependency_outputs(&self) -> Vec<String> {
        let files = fs::read_dir(self.dir.join(OUTPUTS)).into_iter().flatten().flatten().map(|entry| entry.path());
        files.filter_map(|file| fs::read_to_string(&file).ok().inspect(|_| drop(fs::remove_file(&file)))).collect()
    }

    /// Has the launcher give `files` their present contents again before each plan.
    pub fn keep_for_plans(&self, files: &[PathBuf]) -> io::Result<()> {
        let dir = self.dir.join(EDITS);
        let _ = fs::remove_dir_all(&dir);
        fs::create_dir(&dir)?;
        for (number, file) in files.iter().enumerate() {
            fs::copy(file, dir.join(number.to_string()))?;
            symlink(file, dir.join(format!("{number}.place")))?;
        }
        Ok(())
    }

    /// Asks the engine that `terragrunt` runs to stop, and keeps Terragrunt from starting another.
    ///
    /// While an engine runs, Terragrunt itself gets no signal. It would pass that on later, and a second signal makes
    /// the engine exit without writing its state.
    pub fn stop(&self, terragrunt: Pid) {
        let _ = fs::write(self.dir.join(STOP), "");
        let recorded = fs::read_to_string(self.dir.join(PID)).ok().and_then(|text| text.trim().parse().ok());
        let is_running = |engine: &Pid| getpgid(Some(*engine)) == Ok(terragrunt);
        let _ = match recorded.and_then(Pid::from_raw).filter(is_running) {
            Some(engine) => kill_process(engine, Signal::INT),
            None => kill_process_group(terragrunt, Signal::INT),
        };
    }
}

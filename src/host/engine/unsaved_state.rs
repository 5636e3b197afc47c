//! Deals with a state that the engine could not write to its backend. The engine leaves that state in a file, which is
//! then the only record of the objects that were just created.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::workdir::{Failure, Workdir, failure_from};
use crate::host::{interrupt, log};
use crate::plan::{RawDiagnostic, StateObject, read_state};
use crate::source::path;

const FILE_NAME: &str = "errored.tfstate";
/// The pause, in seconds, before each attempt to write the state again.
const PUSH_WAITS: [u64; 4] = [0, 2, 5, 10];
/// The engines' words for a state that was not written.
const NOT_SAVED_PHRASES: [&str; 2] = ["Failed to save state", "Failed to persist state"];
const LOCK_KEPT_PHRASE: &str = "Error releasing the state lock";

/// Watches for the file in which the engine leaves a state that it could not save.
pub(super) struct UnsavedState<'w> {
    workdir: &'w Workdir<'w>,
    file: PathBuf,
    /// What the file held before the apply. Such an old state must never be written to the backend.
    earlier_contents: Option<Vec<u8>>,
}

impl<'w> UnsavedState<'w> {
    /// Call this before the apply.
    pub fn watch(workdir: &'w Workdir<'w>) -> Self {
        let file = workdir.engine_dir().join(FILE_NAME);
        Self { workdir, earlier_contents: fs::read(&file).ok(), file }
    }

    /// Writes the state to the backend, if the apply could not, and corrects the apply's `errors` accordingly. Returns
    /// `None` if the backend has the state now, and otherwise the objects in the state that it lacks.
    pub fn save_again(self, errors: &mut Failure) -> Option<Result<Vec<StateObject>, Failure>> {
        let is_about_saving = |error: &RawDiagnostic| NOT_SAVED_PHRASES.iter().any(|phrase| error.mentions(phrase));
        let is_new = fs::read(&self.file).is_ok_and(|now| Some(now) != self.earlier_contents);
        if !is_new {
            return errors.iter().any(is_about_saving).then(|| Err(Vec::new()));
        }
        // If the engine could not release its lock either, that lock is still this apply's own.
        let holds_lock = errors.iter().any(|error| error.mentions(LOCK_KEPT_PHRASE));
        if self.push_with_retries(holds_lock) {
            let _ = fs::remove_file(&self.file);
            errors.retain(|error| !is_about_saving(error));
            return None;
        }
        let objects = self.objects();
        // The engine's advice names the file before it was moved.
        errors.retain(|error| !error.mentions(FILE_NAME));
        errors.insert(0, RawDiagnostic::from_plangate(self.keep()));
        Some(objects)
    }

    /// Whether the backend took the state. The engine refuses to push a state over a newer one.
    fn push_with_retries(&self, holds_lock: bool) -> bool {
        let (workdir, name) = (self.workdir, self.workdir.source.root.name());
        for wait in PUSH_WAITS {
            if interrupt::registry().is_asked_to_stop() {
                return false;
            }
            log::say(&format!("{name}: the backend did not take the new state; trying again in {wait} s"));
            std::thread::sleep(Duration::from_secs(wait));
            let mut command = workdir.engine_command(&["state", "push", &format!("-lock={}", !holds_lock)]);
            command.arg(&self.file).envs(workdir.workspace().map(|name| ("TF_WORKSPACE", name)));
            if workdir.run_checked("state push", &mut command).is_ok() {
                log::say(&format!("{name}: the state is saved"));
                return true;
            }
        }
        false
    }

    /// The objects in the unsaved state. The secrets in them are collected too.
    fn objects(&self) -> Result<Vec<StateObject>, Failure> {
        let workdir = self.workdir;
        let json = workdir.run_checked("show", workdir.engine_command(&["show", "-json"]).arg(&self.file))?;
        let state = read_state(workdir.json_in(&json), &*workdir.context.secrets);
        Ok(state.map_err(|error| failure_from(&error))?.objects)
    }

    /// Moves the file into the root's directory, under a name that no later apply overwrites. Returns the sentences that
    /// say where the file is.
    fn keep(&self) -> String {
        let dir = self.workdir.dir();
        let name = (1..).map(|number| format!("errored-{number}.tfstate")).find(|name| !dir.join(name).exists());
        let kept = name.map(|name| dir.join(name)).filter(|kept| fs::rename(&self.file, kept).is_ok());
        let file: &Path = kept.as_ref().unwrap_or(&self.file);
        let in_checkout = file.strip_prefix(&self.workdir.copy.checkout).unwrap_or(file);
        format!(
            "The backend did not take the new state, although plangate tried several times. The state is in {} in the checkout. If you can still reach that file, run `terraform state push` with it. Otherwise import what was created.",
            path::join(".", &in_checkout.to_string_lossy())
        )
    }
}

//! The only engine runs that may write: a plan with the lock, and the apply of that very file.

use std::fs;
use std::path::Path;

use super::plan::Attempt;
use super::state::Workspaces;
use super::workdir::{Failure, Workdir, fail, own_error};
use crate::host::interrupt;
use crate::plan::RawDiagnostic;
use crate::source::{Expr, path};

/// Where the engine puts a state that the backend would not take.
const UNSAVED_STATE: &str = "errored.tfstate";
const UNREAD: &str = "It was applied, but its new state could not be read, so the secrets in it are not known.";
const UNMASKABLE: &str = "This resource was not applied in full. Its error is left out: the new state was not read, so the secrets in it are not known.";

impl Workdir<'_> {
    /// What stands in the way, and can be told before anything is written.
    pub fn check_can_apply(&self) -> Result<(), Failure> {
        if self.runs_remotely() {
            return fail(
                "HCP Terraform runs this root's plans, so it has to apply them too. Leave the root out of `apply`.",
            );
        }
        if self.state_location().file().is_some_and(|file| file.contains("/.terragrunt-cache/")) {
            return fail("Its state is a file in Terragrunt's cache, which would be lost. Give the unit a backend.");
        }
        Ok(())
    }

    /// Sets the root up again as it is written, without a review's edits and guards, and plans it.
    pub fn plan_with_lock(&self) -> Attempt {
        match self.copy.undo_edits().map_err(|error| own_error(&error)).and_then(|()| self.init_for_writing()) {
            Ok(()) => self.plan(),
            Err(errors) => Attempt::failed(errors),
        }
    }

    /// The file that `plan_with_lock` has saved.
    pub fn apply(&self) -> Result<(), Failure> {
        let mut command = self.command(&["apply", "-input=false", "-lock=true", "-json"]);
        command.arg(self.plan_file()).envs(self.workspace().map(|name| ("TF_WORKSPACE", name)));
        let output = self.run("apply", &mut command);
        let rescued = self.rescue_state();
        let output = output?;
        // No plan has the secrets that a provider made during this run. Its errors can quote them, and readers get them unmarked.
        let learnt = self.list_state(Workspaces::Selected);
        if output.status.success() {
            return match learnt {
                Err(errors) if !interrupt::owned().is_asked_to_stop() => {
                    Err([vec![RawDiagnostic::own(UNREAD)], errors].concat())
                }
                _ => Ok(()),
            };
        }
        let mut errors = self.localise(RawDiagnostic::from_events(&String::from_utf8_lossy(&output.stdout)));
        errors.retain(|said| said.is_error);
        self.withhold_ephemeral_values(&mut errors);
        if errors.is_empty() {
            errors = self.errors("apply", &output);
        }
        if learnt.is_err() {
            for error in errors.iter_mut().filter(|error| error.file.is_some()) {
                *error = RawDiagnostic { file: error.file.take(), line: error.line, ..RawDiagnostic::own(UNMASKABLE) };
            }
        }
        Err(rescued.into_iter().chain(errors).collect())
    }

    /// A saved plan does not hold their values.
    pub(super) fn has_ephemeral_variables(&self) -> bool {
        let mut variables = self.source.root_module().into_iter().flat_map(|module| module.blocks("variable"));
        variables.any(|(_, block)| block.value("ephemeral") == Some(&Expr::Bool(true)))
    }

    /// The copy is about to be removed, and that file is all that knows of what was just made.
    fn rescue_state(&self) -> Option<RawDiagnostic> {
        let files = walkdir::WalkDir::new(self.dir()).into_iter().flatten();
        let is_new = |file: &Path| {
            let in_checkout = file.strip_prefix(&self.copy.top).map(|file| self.copy.checkout.join(file));
            in_checkout.is_ok_and(|old| fs::read(old).ok() != fs::read(file).ok())
        };
        let unsaved = files.filter(|file| file.file_name() == UNSAVED_STATE).find(|file| is_new(file.path()))?;
        let place = self.copy.checkout.join(&self.source.root.dir);
        let name = (1..).map(|number| format!("errored-{number}.tfstate")).find(|name| !place.join(name).exists())?;
        let kept = fs::create_dir_all(&place).and_then(|()| fs::copy(unsaved.path(), place.join(&name)));
        let file = path::join(&self.source.root.dir, &name);
        Some(RawDiagnostic::own(match kept {
            Ok(_) => format!(
                "The backend did not take the new state. It is in {file} in the checkout: save that file, and `state push` it before any other apply."
            ),
            Err(error) => {
                format!("The backend did not take the new state, and it could not be kept as {file}: {error}")
            }
        }))
    }
}

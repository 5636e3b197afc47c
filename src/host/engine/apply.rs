//! The only engine runs that may write state: a plan that takes the lock, and the apply of that same plan file.

use std::fs;
use std::path::Path;

use super::attempt::PlanAttempt;
use super::state::WorkspaceScope;
use super::terragrunt::USUAL_CACHE;
use super::workdir::{Failure, Workdir, fail, failure_from};
use crate::hcl::Expr;
use crate::host::interrupt;
use crate::plan::{ApplyEvent, RawDiagnostic};
use crate::source::path;

/// The file in which the engine leaves a state that it could not write to the backend.
const UNSAVED_STATE: &str = "errored.tfstate";
const STATE_UNREAD_MESSAGE: &str =
    "It was applied, but its new state could not be read, so the secrets in it are not known.";
const ERROR_WITHHELD_MESSAGE: &str = "This resource was not applied in full. Its error is left out: the new state was not read, so the secrets in it are not known.";

impl Workdir<'_> {
    /// Fails if the root is known to be impossible to apply from here, before anything is written.
    pub fn check_can_apply(&self) -> Result<(), Failure> {
        if self.runs_remotely() {
            return fail(
                "HCP Terraform runs this root's plans, so it has to apply them too. Leave the root out of `apply`.",
            );
        }
        if self.state_location().file().is_some_and(|file| file.split('/').any(|name| name == USUAL_CACHE)) {
            return fail("Its state is a file in Terragrunt's cache, which would be lost. Give the unit a backend.");
        }
        Ok(())
    }

    /// Undoes the review's edits, initialises the root again without write guards, and plans it with the state lock.
    pub fn plan_with_lock(&self) -> PlanAttempt {
        match self.copy.undo_edits().map_err(|error| failure_from(&error)).and_then(|()| self.init_for_writing()) {
            Ok(()) => self.plan(),
            Err(errors) => PlanAttempt::failed(errors),
        }
    }

    /// Applies the plan file that `plan_with_lock` saved. `on_event` hears of each object's progress meanwhile.
    pub fn apply(&self, mut on_event: impl FnMut(ApplyEvent)) -> Result<(), Failure> {
        let mut command = self.engine_command(&["apply", "-input=false", "-lock=true", "-json"]);
        command.arg(self.plan_file()).envs(self.workspace().map(|name| ("TF_WORKSPACE", name)));
        let output = self.run_watched("apply", &mut command, &mut |line| {
            ApplyEvent::parse(line).into_iter().for_each(&mut on_event)
        });
        let rescue_notice = self.rescue_state();
        let output = output?;
        // Reading the new state collects the secrets that providers made during this apply, which no plan holds. The
        // apply's errors can quote those secrets, and downstream roots receive them without sensitivity marks.
        let new_state = self.list_state(WorkspaceScope::Selected);
        if output.status.success() {
            return match new_state {
                Err(errors) if !interrupt::registry().is_asked_to_stop() => {
                    Err([vec![RawDiagnostic::from_plangate(STATE_UNREAD_MESSAGE)], errors].concat())
                }
                _ => Ok(()),
            };
        }
        let mut errors = self.with_checkout_paths(RawDiagnostic::from_events(&String::from_utf8_lossy(&output.stdout)));
        errors.retain(|diagnostic| diagnostic.is_error);
        self.withhold_ephemeral_values(&mut errors);
        if errors.is_empty() {
            errors = self.errors_of("apply", &output);
        }
        if new_state.is_err() {
            for error in errors.iter_mut().filter(|error| error.file.is_some()) {
                *error = RawDiagnostic {
                    file: error.file.take(),
                    line: error.line,
                    ..RawDiagnostic::from_plangate(ERROR_WITHHELD_MESSAGE)
                };
            }
        }
        Err(rescue_notice.into_iter().chain(errors).collect())
    }

    /// Whether the root declares an ephemeral variable. A saved plan omits such values, so `apply` needs them again.
    pub(super) fn has_ephemeral_variables(&self) -> bool {
        let mut variables = self.source.root_module().into_iter().flat_map(|module| module.blocks("variable"));
        variables.any(|(_, block)| block.value("ephemeral") == Some(&Expr::Bool(true)))
    }

    /// Copies a new `errored.tfstate` into the checkout, and returns an error that says where it is. The private copy
    /// is about to be removed, and that file is the only record of the objects that were just created.
    fn rescue_state(&self) -> Option<RawDiagnostic> {
        let files = walkdir::WalkDir::new(self.dir()).into_iter().flatten();
        let is_new = |file: &Path| {
            let in_checkout = file.strip_prefix(&self.copy.repo_root).map(|file| self.copy.checkout.join(file));
            in_checkout.is_ok_and(|old| fs::read(old).ok() != fs::read(file).ok())
        };
        let unsaved = files.filter(|file| file.file_name() == UNSAVED_STATE).find(|file| is_new(file.path()))?;
        let root_in_checkout = self.copy.checkout.join(self.source.root.dir());
        let name = (1..)
            .map(|number| format!("errored-{number}.tfstate"))
            .find(|name| !root_in_checkout.join(name).exists())?;
        let kept =
            fs::create_dir_all(&root_in_checkout).and_then(|()| fs::copy(unsaved.path(), root_in_checkout.join(&name)));
        let file = path::join(self.source.root.dir(), &name);
        Some(RawDiagnostic::from_plangate(match kept {
            Ok(_) => format!(
                "The backend did not take the new state. It is in {file} in the checkout: save that file, and `state push` it before any other apply."
            ),
            Err(error) => {
                format!("The backend did not take the new state, and it could not be kept as {file}: {error}")
            }
        }))
    }
}

//! The only engine runs that may write state: a plan that takes the lock, and the apply of that same plan file. Both
//! run in the job's checkout, so that they see the paths of a run by hand, and so that the files they write stay.

use std::process::Output;
use std::sync::Arc;

use super::attempt::PlanAttempt;
use super::providers::ProviderInstaller;
use super::set_aside::SetAside;
use super::state::WorkspaceScope;
use super::terragrunt::{CACHE, CacheCleanup, last_attempt};
use super::unsaved_state::UnsavedState;
use super::workdir::{Failure, Workdir, fail, failure_from};
use crate::hcl::Expr;
use crate::host::copy::WorkingCopy;
use crate::host::git::{TreeListing, is_lfs_pointer};
use crate::host::interrupt;
use crate::plan::{ApplyEvent, RawDiagnostic, StateObject};
use crate::sides::Side;
use crate::source::Source;

const STATE_UNREAD_MESSAGE: &str = "This root was applied, but plangate could not read its new state, which it needs in order to hide new secrets. Run the job again. That does not repeat the changes.";
/// The engines' words for a provider that has crashed. What it was creating may exist without being in the state.
const PROVIDER_CRASHED: &str = "Plugin did not respond";

/// The room that was made for `init` in the checkout. Dropping this value removes what `init` has left there.
pub struct CheckoutSetup {
    _set_aside: SetAside,
    _cache: Option<CacheCleanup>,
}

/// How the engine's `apply` ended.
pub struct FinishedApply {
    /// The list is empty if everything was applied and saved.
    pub errors: Failure,
    pub state: StateAfterApply,
    /// Whether the new state was read. If it was not, the errors can quote a secret that nothing has marked.
    pub are_secrets_known: bool,
}

/// Whether the backend has all that an apply did.
pub enum StateAfterApply {
    Saved,
    /// The engine or a provider ended abruptly.
    InDoubt,
    /// The backend did not take the state. These are the objects in that state, as far as it could be read.
    Lost(Vec<StateObject>),
}

impl<'a> Workdir<'a> {
    /// Fails if the root is known to be impossible to apply from here, before anything is written.
    pub fn check_can_apply(&self) -> Result<(), Failure> {
        if self.runs_remotely() {
            return fail(
                "plangate cannot apply this root, because its plans run in HCP Terraform. Apply it there, and list only the other roots under the job's `dirs`.",
            );
        }
        if self.state_location().file().is_some_and(|file| file.split('/').any(|name| name == CACHE)) {
            return fail(
                "This unit's state is a file in Terragrunt's cache, which would be lost. Give the unit a backend.",
            );
        }
        Ok(())
    }

    /// The working directory of `source` in the job's checkout, with this root's engine.
    pub fn in_checkout(&self, source: &Arc<Source<'a>>) -> Result<Workdir<'a>, Failure> {
        let checkout = Arc::new(WorkingCopy::of_checkout(&self.copy.checkout));
        let mut workdir =
            Workdir::new(self.engine.clone(), Side::Head, Arc::clone(source), checkout, self.context.clone())?;
        if Arc::ptr_eq(source, &self.source) {
            workdir.unit = self.unit.for_same_unit();
        }
        Ok(workdir)
    }

    /// Runs the root's `prepare` commands in the checkout, and makes room for `init`. `tracked` lists git's files.
    pub fn set_up_in_checkout(&self, tracked: &TreeListing) -> Result<CheckoutSetup, Failure> {
        self.check_checkout_has_inputs(tracked)?;
        if !self.source.root.settings.prepare.is_empty() {
            self.generate(tracked)?;
        }
        let set_aside = SetAside::new(&self.dir());
        Ok(CheckoutSetup {
            _set_aside: set_aside
                .map_err(|error| failure_from(&anyhow::Error::new(error).context("cannot write in the checkout")))?,
            _cache: self.terragrunt().map(|terragrunt| terragrunt.cache_cleanup()),
        })
    }

    /// Fails if the checkout lacks a file that a plan or a provisioner may read. The engine would take a missing file for
    /// a deleted one, and a pointer of Git LFS for the file's contents.
    fn check_checkout_has_inputs(&self, tracked: &TreeListing) -> Result<(), Failure> {
        for file in tracked.entries.keys().filter(|file| self.source.inputs.may_need(file)) {
            let on_disk = self.copy.repo_root.join(file);
            if on_disk.symlink_metadata().is_err() {
                return fail(format!(
                    "The checkout lacks {file}, which this root may read. Take `sparse-checkout` off actions/checkout, or add that path to it."
                ));
            }
            if is_lfs_pointer(&on_disk) {
                return fail(format!(
                    "The checkout has only the Git LFS pointer of {file}, which this root may read. Set `lfs: true` on actions/checkout."
                ));
            }
        }
        Ok(())
    }

    /// Initialises the root in the checkout, and plans it with the state lock.
    pub fn plan_with_lock(&self, providers: &ProviderInstaller) -> PlanAttempt {
        self.init(providers).map_or_else(PlanAttempt::failed, |()| self.plan())
    }

    /// Applies the plan file that `plan_with_lock` saved. `on_event` hears of each object's progress meanwhile.
    pub fn apply(&self, mut on_event: impl FnMut(ApplyEvent)) -> FinishedApply {
        let unsaved = UnsavedState::watch(self);
        let mut command = self.engine_command(&["apply", "-input=false", "-lock=true", "-json"]);
        command.arg(self.plan_file()).envs(self.workspace().map(|name| ("TF_WORKSPACE", name)));
        let output = self.run_watched("apply", &mut command, &mut |line| {
            ApplyEvent::parse(line).into_iter().for_each(&mut on_event)
        });
        let (mut errors, ended_in_order) = match &output {
            Ok(output) => self.errors_of_apply(output),
            Err(errors) => (errors.clone(), false),
        };
        if let Some(lost) = unsaved.save_again(&mut errors) {
            let are_secrets_known = lost.is_ok();
            return FinishedApply { errors, state: StateAfterApply::Lost(lost.unwrap_or_default()), are_secrets_known };
        }

        // Reading the new state collects the secrets that providers made during this apply, which no plan holds. The
        // apply's errors can quote those secrets, and downstream roots receive them without sensitivity marks.
        let new_state = self.list_state(WorkspaceScope::Selected);
        let are_secrets_known = new_state.is_ok();
        if let Err(unread) = new_state
            && errors.is_empty()
            && !interrupt::registry().is_asked_to_stop()
        {
            errors = [vec![RawDiagnostic::from_plangate(STATE_UNREAD_MESSAGE)], unread].concat();
        }
        let state = if ended_in_order { StateAfterApply::Saved } else { StateAfterApply::InDoubt };
        FinishedApply { errors, state, are_secrets_known }
    }

    /// The errors of an apply, and whether it ended in order. An engine that fails in order says why in its events.
    fn errors_of_apply(&self, output: &Output) -> (Failure, bool) {
        let events = String::from_utf8_lossy(&output.stdout);
        // Terragrunt's exit code is not the engine's, if an `errors` block tells it to ignore the error.
        let last_errors = RawDiagnostic::from_events(last_attempt(&events));
        if output.status.success() && last_errors.iter().all(|diagnostic| !diagnostic.is_error) {
            return (Vec::new(), true);
        }
        let mut errors = self.with_checkout_paths(RawDiagnostic::from_events(&events));
        errors.retain(|diagnostic| diagnostic.is_error);
        self.withhold_ephemeral_values(&mut errors);
        if errors.is_empty() {
            let has_summary = memchr::memmem::find(&output.stdout, br#""operation":"apply""#).is_some();
            // Only a hook that runs after the engine can fail once the engine has summed up its work.
            return (self.errors_of("apply", output), has_summary && output.status.code().is_some());
        }
        let has_crashed = output.status.code().is_none() || errors.iter().any(|error| error.mentions(PROVIDER_CRASHED));
        (errors, !has_crashed)
    }

    /// Whether the root declares an ephemeral variable. A saved plan omits such values, so `apply` needs them again.
    pub(super) fn has_ephemeral_variables(&self) -> bool {
        let mut variables = self.source.root_module().into_iter().flat_map(|module| module.blocks("variable"));
        variables.any(|(_, block)| block.value("ephemeral") == Some(&Expr::Bool(true)))
    }
}

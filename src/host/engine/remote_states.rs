//! Opens the states that a root reads with `terraform_remote_state`, to see which of their outputs are sensitive. The
//! plan has the values without that mark, and the state can belong to another repository.

use std::fs;

use serde_json::json;

use super::backend::Backend;
use super::cli_args;
use super::workdir::Workdir;
use crate::plan::{StateRead, StateReaderKind, read_stored_state};
use crate::source::DEFAULT_WORKSPACE;
use crate::source::dependencies::StateLocation;

/// The backends on which opening a state that does not exist writes nothing, or is guarded.
const SAFE_TO_TRY: [&str; 6] = ["local", "s3", "http", "gcs", "azurerm", "consul"];

/// A state that a root reads.
pub struct RemoteState {
    pub location: StateLocation,
    backend: Backend,
    /// `None` is the default workspace.
    workspace: Option<String>,
}

impl Workdir<'_> {
    /// The states that a plan has read. A plan that `has_failed` may have quoted a state without listing it, so the
    /// states that the source names are added then.
    pub fn remote_states<'r>(&self, reads: impl Iterator<Item = &'r StateRead>, has_failed: bool) -> Vec<RemoteState> {
        let state = |kind: &str, settings, workspace: Option<&str>| RemoteState {
            location: self.locate(kind, &settings, workspace),
            backend: Backend { kind: kind.to_owned(), settings, is_computed: false },
            workspace: workspace.filter(|name| *name != DEFAULT_WORKSPACE).map(str::to_owned),
        };
        // `tfe_outputs` keeps its marks.
        let targets = reads.filter(|read| read.reader == StateReaderKind::RemoteState).map(StateRead::target);
        let mut states = Vec::from_iter(targets.map(|(kind, settings, workspace)| state(kind, settings, workspace)));
        if has_failed {
            let named = self.state_data_sources().into_iter().filter_map(|read| read.known_backend);
            let named = named.filter(|known| SAFE_TO_TRY.contains(&known.kind.as_str()));
            states.extend(named.map(|known| state(&known.kind, known.settings, known.workspace.as_deref())));
        }
        states
    }

    /// Shows `state` to the secret collector. If it cannot be read, the collector judges its outputs by their looks.
    pub fn collect_secrets_of(&self, state: &RemoteState) {
        let stored = if state.backend.kind == "local" { self.read_local(state) } else { self.pull(state) };
        stored.inspect(|json| read_stored_state(json, &*self.context.secrets));
    }

    fn read_local(&self, RemoteState { backend, workspace, .. }: &RemoteState) -> Option<Vec<u8>> {
        let file = match workspace {
            Some(name) => {
                format!("{}/{name}/terraform.tfstate", backend.text("workspace_dir").unwrap_or("terraform.tfstate.d"))
            }
            None => backend.text("path").unwrap_or("terraform.tfstate").to_owned(),
        };
        fs::read(self.engine_dir().join(file)).ok()
    }

    /// Has the engine fetch the state, in an empty configuration that has only the backend.
    fn pull(&self, RemoteState { backend, workspace, .. }: &RemoteState) -> Option<Vec<u8>> {
        if self.may_write() || self.would_create_state(backend, workspace.as_deref()) {
            return None;
        }
        let guards = self.guards_for(Some(backend)).ok()?;
        let mut settings = backend.settings.as_object().cloned().unwrap_or_default();
        settings.retain(|_, value| !value.is_null());
        settings.extend(guards.settings.into_iter().map(|(key, value)| (key.to_owned(), value)));
        let dir = self.context.scratch.fresh_dir().ok()?;
        let configuration = json!({ "terraform": { "backend": { &backend.kind: settings } } });
        fs::write(dir.join("backend.tf.json"), configuration.to_string()).ok()?;
        let run = |step: &str, arguments: &[&str]| {
            // The command starts in the root's directory, because a version manager chooses the engine by directory.
            let mut command = self.program_command(&self.engine.program);
            cli_args::withhold_from(&mut command, self.context.environment);
            command.envs(guards.variables.clone()).envs(workspace.as_ref().map(|name| ("TF_WORKSPACE", name)));
            self.run_checked(step, command.arg(format!("-chdir={}", dir.display())).args(arguments)).ok()
        };
        run("init for a remote state", &["init", "-input=false"])?;
        run("state pull of a remote state", &["state", "pull"])
    }
}

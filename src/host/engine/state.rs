//! Reads a root's workspaces and their states without a plan, which would need variables and provider credentials.

use std::collections::BTreeSet;
use std::process::Command;

use super::workdir::{Failure, Workdir, fail, failure_from};
use crate::plan::{ShownState, StateObject, read_state};
use crate::source::DEFAULT_WORKSPACE;

/// Which of a root's workspaces to read.
#[derive(Clone, Copy)]
pub enum WorkspaceScope {
    Selected,
    All,
}

/// A workspace that the root's backend lists.
#[derive(Clone)]
pub struct Workspace {
    pub name: String,
    /// Whether its state has objects or outputs. This is always true on HCP Terraform.
    pub has_state: bool,
    /// The root module's blocks that have objects in its state, such as `aws_vpc.main` and `module.db`.
    pub blocks: BTreeSet<String>,
}

impl Workdir<'_> {
    /// Lists the root's workspaces. The list is empty if the root has only its default workspace.
    pub fn list_workspaces(&self) -> Result<Vec<Workspace>, Failure> {
        // Every HCP Terraform workspace gets applied, so each counts as having state even if it has none yet.
        if let Some(hosted) = self.connection().hosted {
            let workspace = |name| Workspace { name, has_state: true, blocks: BTreeSet::new() };
            return Ok(hosted.selectable_names().into_iter().map(workspace).collect());
        }
        let has_only_default = self.source.backend().is_none()
            && self.source.unparsable_files().next().is_none()
            && !self.dir().join("terraform.tfstate.d").exists();
        if has_only_default {
            return Ok(Vec::new());
        }
        let names = self.workspace_names()?;
        if names == [DEFAULT_WORKSPACE] {
            return Ok(Vec::new());
        }
        names.into_iter().map(|name| self.look_into(name)).collect()
    }

    /// The names that `workspace list` prints, or only `default` if the backend does not support workspaces.
    pub(super) fn workspace_names(&self) -> Result<Vec<String>, Failure> {
        let listed = match self.run_checked("workspace list", &mut self.engine_command(&["workspace", "list"])) {
            Err(errors) if errors.iter().any(|error| error.mentions("workspaces not supported")) => {
                return Ok(vec![DEFAULT_WORKSPACE.into()]);
            }
            listed => listed?,
        };
        let listed = String::from_utf8_lossy(&listed);
        // The engines put a star before the selected workspace, and end the list with an empty line.
        let is_complete = listed.contains("\n\n") && listed.lines().any(|line| line.starts_with("* "));
        if !is_complete {
            return fail("The output of `terraform workspace list` is empty or cut short. Run the review again.");
        }
        let lines = listed.lines().filter_map(|line| line.strip_prefix("* ").or(line.strip_prefix("  ")));
        Ok(lines.map(str::to_owned).collect())
    }

    /// Finds out what a workspace holds. `state list` is tried first because it starts no provider, but its empty output
    /// proves nothing. `show` then decides, and is quick on an empty state.
    fn look_into(&self, name: String) -> Result<Workspace, Failure> {
        if self.connection().lacks_default_state && name == DEFAULT_WORKSPACE {
            return Ok(Workspace { name, has_state: false, blocks: BTreeSet::new() });
        }
        let listed = self.run("state list", &mut self.command_in_workspace(&["state", "list"], Some(&name)))?;
        if listed.status.success() && !listed.stdout.trim_ascii().is_empty() {
            let addresses = String::from_utf8_lossy(&listed.stdout);
            let block_of = |address: &str| Vec::from_iter(address.split(['.', '[']).take(2)).join(".");
            let blocks = addresses.lines().filter(|address| !address.starts_with("data.")).map(block_of).collect();
            return Ok(Workspace { name, has_state: true, blocks });
        }
        // A state with only outputs counts, because other roots can read it.
        let state = self.show_state(Some(&name))?;
        Ok(Workspace { name, has_state: state.has_outputs || !state.objects.is_empty(), blocks: BTreeSet::new() })
    }

    /// The objects in the state of the selected workspace, or of all workspaces. The secrets in them are collected too.
    pub fn list_state(&self, scope: WorkspaceScope) -> Result<Vec<StateObject>, Failure> {
        let several = self.connection().hosted.map(|hosted| hosted.selectable_names()).unwrap_or_default();
        if matches!(scope, WorkspaceScope::All) && !several.is_empty() {
            let states: Result<Vec<_>, _> = several.iter().map(|name| self.show_state(Some(name))).collect();
            return Ok(states?.into_iter().flat_map(|state| state.objects).collect());
        }
        let selected = self.workspace();
        let mut objects = self.show_state(selected.as_deref())?.objects;
        if matches!(scope, WorkspaceScope::All) && !self.is_hosted() {
            let selected = selected.as_deref().unwrap_or(DEFAULT_WORKSPACE);
            for other in self.workspace_names()?.iter().filter(|name| *name != selected) {
                objects.extend(self.show_state(Some(other))?.objects);
            }
        }
        Ok(objects)
    }

    /// The random id that a state gets when it is first written, or `None` if there is no state yet.
    pub fn lineage(&self) -> Result<Option<String>, Failure> {
        let json = self.run_checked(
            "state pull",
            &mut self.command_in_workspace(&["state", "pull"], self.workspace().as_deref()),
        )?;
        let state: serde_json::Value = serde_json::from_slice(&json).unwrap_or_default();
        let is_written = state["serial"].as_u64().is_some_and(|serial| serial > 0);
        Ok(if is_written { state["lineage"].as_str().map(str::to_owned) } else { None })
    }

    fn show_state(&self, workspace: Option<&str>) -> Result<ShownState, Failure> {
        if self.connection().lacks_default_state && workspace.is_none_or(|name| name == DEFAULT_WORKSPACE) {
            return Ok(ShownState::default());
        }
        let json = self.run_checked("show", &mut self.command_in_workspace(&["show", "-json"], workspace))?;
        read_state(self.json_in(&json), &*self.context.secrets).map_err(|error| failure_from(&error))
    }

    fn command_in_workspace(&self, arguments: &[&str], workspace: Option<&str>) -> Command {
        let mut command = self.engine_command(arguments);
        command.envs(workspace.map(|name| ("TF_WORKSPACE", name)));
        command
    }
}

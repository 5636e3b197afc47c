//! Reads a root's workspaces and what is in them, without a plan, which would need variables and credentials.

use std::process::Command;

use super::workdir::{Failure, Workdir, fail, own_error};
use crate::plan::{ShownState, StateObject, read_state};
use crate::source::DEFAULT_WORKSPACE;

#[derive(Clone, Copy)]
pub enum Workspaces {
    Selected,
    All,
}

#[derive(Clone)]
pub struct Workspace {
    pub name: String,
    pub has_state: bool,
}

impl Workdir<'_> {
    /// Empty where the root has no workspace but its default one.
    pub fn survey(&self) -> Result<Vec<Workspace>, Failure> {
        // Each of these is applied, with or without state so far.
        if let Some(hosted) = self.connection().hosted {
            return Ok(hosted.several().into_iter().map(|name| Workspace { name, has_state: true }).collect());
        }
        let has_no_other = self.source.backend().is_none()
            && self.source.unreadable().next().is_none()
            && !self.dir().join("terraform.tfstate.d").exists();
        if has_no_other {
            return Ok(Vec::new());
        }
        let names = self.workspaces()?;
        if names == [DEFAULT_WORKSPACE] {
            return Ok(Vec::new());
        }
        names.into_iter().map(|name| Ok(Workspace { has_state: self.has_state(&name)?, name })).collect()
    }

    /// Only `default`, for a backend that has no others.
    pub(super) fn workspaces(&self) -> Result<Vec<String>, Failure> {
        let listed = match self.succeed("workspace list", &mut self.command(&["workspace", "list"])) {
            Err(errors) if errors.iter().any(|error| error.mentions("workspaces not supported")) => {
                return Ok(vec![DEFAULT_WORKSPACE.into()]);
            }
            listed => listed?,
        };
        let listed = String::from_utf8_lossy(&listed);
        // The engines mark the selected one, and end the list with an empty line.
        let is_whole = listed.contains("\n\n") && listed.lines().any(|line| line.starts_with("* "));
        if !is_whole {
            return fail("The output of `workspace list` is empty or cut short.");
        }
        let lines = listed.lines().filter_map(|line| line.strip_prefix("* ").or(line.strip_prefix("  ")));
        Ok(lines.map(str::to_owned).collect())
    }

    /// `state list` starts no provider, but its silence proves nothing. `show` is quick where there is nothing to show.
    fn has_state(&self, workspace: &str) -> Result<bool, Failure> {
        let listed = self.run("state list", &mut self.in_workspace(&["state", "list"], Some(workspace)))?;
        if listed.status.success() && !listed.stdout.trim_ascii().is_empty() {
            return Ok(true);
        }
        // Other roots can read a state that has nothing but outputs.
        let state = self.show_state(Some(workspace))?;
        Ok(state.has_outputs || !state.objects.is_empty())
    }

    pub fn list_state(&self, which: Workspaces) -> Result<Vec<StateObject>, Failure> {
        let several = self.connection().hosted.map(|hosted| hosted.several()).unwrap_or_default();
        if matches!(which, Workspaces::All) && !several.is_empty() {
            let states: Result<Vec<_>, _> = several.iter().map(|name| self.show_state(Some(name))).collect();
            return Ok(states?.into_iter().flat_map(|state| state.objects).collect());
        }
        let selected = self.workspace();
        let mut objects = self.show_state(selected.as_deref())?.objects;
        if matches!(which, Workspaces::All) && !self.is_hosted() {
            let selected = selected.as_deref().unwrap_or(DEFAULT_WORKSPACE);
            for other in self.workspaces()?.iter().filter(|name| *name != selected) {
                objects.extend(self.show_state(Some(other))?.objects);
            }
        }
        Ok(objects)
    }

    /// The random id that a state gets when it is first written. `None` where there is no state yet.
    pub fn lineage(&self) -> Result<Option<String>, Failure> {
        let json =
            self.succeed("state pull", &mut self.in_workspace(&["state", "pull"], self.workspace().as_deref()))?;
        let state: serde_json::Value = serde_json::from_slice(&json).unwrap_or_default();
        let is_written = state["serial"].as_u64().is_some_and(|serial| serial > 0);
        Ok(if is_written { state["lineage"].as_str().map(str::to_owned) } else { None })
    }

    fn show_state(&self, workspace: Option<&str>) -> Result<ShownState, Failure> {
        if self.connection().lacks_default && workspace.is_none_or(|name| name == DEFAULT_WORKSPACE) {
            return Ok(ShownState::default());
        }
        let json = self.succeed("show", &mut self.in_workspace(&["show", "-json"], workspace))?;
        read_state(self.without_hooks(&json), self.shared.secrets).map_err(|error| own_error(&error))
    }

    fn in_workspace(&self, arguments: &[&str], workspace: Option<&str>) -> Command {
        let mut command = self.command(arguments);
        command.envs(workspace.map(|name| ("TF_WORKSPACE", name)));
        command
    }
}

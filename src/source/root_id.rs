//! Says which root is meant, and what kind of root it is.

use crate::names::RootName;

pub const DEFAULT_WORKSPACE: &str = "default";

/// What tells one root from all others: its directory, and which of that directory's states it has.
///
/// The root's name is made from these parts. Code that needs a part reads it here, and does not parse the name.
///
/// | Environment | Workspace | Name |
/// |---|---|---|
/// | | | `app` |
/// | `prod` | | `app:prod` |
/// | | `blue` | `app:blue` |
/// | `prod` | `blue` | `app:prod/blue` |
#[derive(Clone, PartialEq, Hash)]
pub struct RootId {
    dir: String,
    /// An environment that the config declares, or that a backend file stands for.
    environment: Option<String>,
    /// A workspace that was found by asking the backend. The default workspace is left out.
    found_workspace: Option<String>,
    name: RootName,
}

impl RootId {
    pub fn of_dir(dir: &str) -> Self {
        Self { dir: dir.to_owned(), environment: None, found_workspace: None, name: RootName::new(dir) }
    }

    /// The id of one environment of this root's directory.
    pub fn in_environment(&self, environment: &str) -> Self {
        let name = RootName::new(format!("{}:{environment}", self.dir));
        Self { environment: Some(environment.to_owned()), name, ..Self::of_dir(&self.dir) }
    }

    /// The id of one workspace that was found in this root's backend.
    pub fn in_workspace(&self, workspace: &str) -> Self {
        if workspace == DEFAULT_WORKSPACE {
            return self.clone();
        }
        let name = RootName::new(self.workspace_prefix() + workspace);
        Self { found_workspace: Some(workspace.to_owned()), name, ..self.clone() }
    }

    /// The workspace in a root name that a user has typed. For the root `app`, the name `app:blue` gives `blue`.
    pub fn workspace_named<'n>(&self, name: &'n str) -> Option<&'n str> {
        name.strip_prefix(&self.workspace_prefix())
    }

    /// The text that comes before a workspace in the name of that workspace's root.
    fn workspace_prefix(&self) -> String {
        format!("{}{}", self.name, if self.environment.is_some() { '/' } else { ':' })
    }

    pub fn name(&self) -> &RootName {
        &self.name
    }

    pub fn dir(&self) -> &str {
        &self.dir
    }

    pub fn environment(&self) -> Option<&str> {
        self.environment.as_deref()
    }

    /// Whether the id names neither an environment nor a workspace.
    pub fn is_only_a_dir(&self) -> bool {
        self.environment.is_none() && self.found_workspace.is_none()
    }
}

/// How a root is planned. The files in its directory decide that, so base and head can differ in it.
#[derive(Clone, Copy, PartialEq, Hash)]
pub enum RootKind {
    /// The engine plans the directory by itself.
    Plain,
    /// A Terragrunt unit. Terragrunt prepares the unit's module and runs the engine.
    Unit,
    /// A Terragrunt stack. It has no plan of its own, and generates units that have.
    Stack,
}

impl RootKind {
    pub fn uses_terragrunt(self) -> bool {
        self != Self::Plain
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_of_a_workspace_leads_back_to_that_workspace() {
        let dir = RootId::of_dir("eu:west/app");
        for (id, name) in [(dir.clone(), "eu:west/app:blue"), (dir.in_environment("prod"), "eu:west/app:prod/blue")] {
            assert_eq!(**id.in_workspace("blue").name(), *name);
            assert_eq!(id.workspace_named(name), Some("blue"));
            assert_eq!(id.in_workspace("blue").environment(), id.environment());
            assert_eq!(id.in_workspace(DEFAULT_WORKSPACE).name(), id.name());
        }
    }
}

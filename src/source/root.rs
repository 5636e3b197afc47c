//! Defines a root, which is the thing that gets planned: a directory, with the settings of one of its states.

use std::collections::BTreeMap;

use super::kinds::is_auto_var_file;
use super::path;
use super::root_id::RootId;
use super::scripts::ScriptRun;
use super::tree::Tree;
use crate::names::RootName;

/// A directory to plan, with the settings that select one state and its variables.
#[derive(Clone, PartialEq, Hash)]
pub struct Root {
    pub id: RootId,
    pub settings: RootSettings,
    pub workspace_choice: WorkspaceChoice,
    /// Whether the config or the job has given the root's backend settings.
    pub is_backend_chosen: bool,
}

/// What the config and the job's options say about how to plan a root.
#[derive(Clone, Default, PartialEq, Hash)]
pub struct RootSettings {
    pub workspace: Option<String>,
    /// The variable files to pass to the engine, relative to the root's directory.
    pub var_files: Vec<String>,
    /// The `-backend-config` arguments. Each is `key=value`, or a file relative to the root's directory.
    pub backend_config: Vec<String>,
    pub engine: Option<String>,
    /// The variable and backend files that `TF_CLI_ARGS` passes to the engine, relative to the root's directory.
    pub implied_files: Vec<String>,
    /// The config's `reads` patterns, relative to the root's directory. They replace every read that plangate could not work out.
    pub reads: Option<Vec<String>>,
    /// Shell commands that run before `init`.
    pub prepare: Vec<String>,
    /// The variables that the config adds to the environment of the programs that run for this root.
    pub env: BTreeMap<String, EnvValue>,
    /// The names of the roots that are applied before this root.
    pub depends_on: Vec<String>,
    pub chooser: EnvironmentChooser,
    /// How the team's own scripts run the engine in the root's directory.
    pub scripts: Vec<ScriptRun>,
}

/// Who has given a root the variable file of one environment, where nobody has named a workspace.
#[derive(Clone, Copy, Default, PartialEq, Hash)]
pub enum EnvironmentChooser {
    /// The config has, if anybody has.
    #[default]
    Config,
    /// A job without an `--id` has, so no other job reviews the root's other workspaces.
    OnlyJob,
    OneOfSeveralJobs,
}

/// The value of an environment variable that the config sets for a root.
#[derive(Clone, PartialEq, Hash)]
pub enum EnvValue {
    Text(String),
    /// The value of the job's environment variable with this name.
    FromJob(String),
}

/// How a root's workspace and variable files are chosen.
#[derive(Clone, PartialEq, Hash)]
pub enum WorkspaceChoice {
    /// The config or the job's options choose them.
    Chosen,
    /// No workspace was named, so the backend is asked which workspaces exist.
    ToFind,
    /// The root is one of the workspaces, or of the stack's units, that were found for the root with this name.
    FoundIn(RootName),
}

impl RootSettings {
    /// Adds the settings of `more`. Lists are extended, and single values are replaced.
    pub fn extend(&mut self, more: &Self) {
        self.workspace = more.workspace.clone().or(self.workspace.take());
        self.engine = more.engine.clone().or(self.engine.take());
        self.var_files.extend_from_slice(&more.var_files);
        self.backend_config.extend_from_slice(&more.backend_config);
        self.prepare.extend_from_slice(&more.prepare);
        self.env.extend(more.env.clone());
        self.depends_on.extend_from_slice(&more.depends_on);
        if let Some(reads) = &more.reads {
            self.reads.get_or_insert_default().extend_from_slice(reads);
        }
    }
}

impl Root {
    /// A root without any settings, named after its directory.
    pub fn plain(dir: &str) -> Self {
        Self {
            id: RootId::of_dir(dir),
            settings: RootSettings::default(),
            workspace_choice: WorkspaceChoice::Chosen,
            is_backend_chosen: false,
        }
    }

    pub fn name(&self) -> &RootName {
        self.id.name()
    }

    pub fn dir(&self) -> &str {
        self.id.dir()
    }

    pub fn environment(&self) -> Option<&str> {
        self.id.environment()
    }

    /// The same settings, for the environment `name` of the root's directory.
    pub fn in_environment(self, name: &str) -> Self {
        Self { id: self.id.in_environment(name), ..self }
    }

    /// The root that the select step listed, if this root is one of its workspaces and has a different name.
    pub fn found_in(&self) -> Option<&RootName> {
        match &self.workspace_choice {
            WorkspaceChoice::FoundIn(root) if root != self.name() => Some(root),
            _ => None,
        }
    }

    /// The root for one workspace that was found in this root's backend. The default workspace keeps the root's name.
    pub fn in_workspace(&self, workspace: &str) -> Self {
        Self {
            id: self.id.in_workspace(workspace),
            settings: RootSettings { workspace: Some(workspace.to_owned()), ..self.settings.clone() },
            workspace_choice: WorkspaceChoice::FoundIn(self.name().clone()),
            is_backend_chosen: self.is_backend_chosen,
        }
    }

    /// Adds a variable file, unless the settings already name it. `file` is relative to the top of the repository.
    pub fn add_var_file(&mut self, file: &str) {
        if self.named_files().all(|named| named != file) {
            self.settings.var_files.push(path::relative(self.dir(), file));
        }
    }

    /// The backend files that the settings name, relative to the top of the repository.
    pub fn backend_files(&self) -> impl Iterator<Item = String> {
        self.settings
            .backend_config
            .iter()
            .filter(|setting| !setting.contains('='))
            .chain(self.settings.implied_files.iter().filter(|file| !file.contains(".tfvars")))
            .map(|file| path::join(self.dir(), file))
    }

    /// The variable files that the plan loads, in the engine's order, in which a later file wins.
    pub fn loaded_var_files(&self, tree: &Tree) -> Vec<String> {
        let automatic =
            tree.files_under(self.dir()).filter(|file| is_auto_var_file(file) && path::parent(file) == self.dir());
        let mut files: Vec<String> = automatic.map(str::to_owned).collect();
        files.sort_by_key(|file| file.contains(".auto.tfvars"));
        let implied = self.settings.implied_files.iter().filter(|file| file.contains(".tfvars"));
        files.extend(implied.chain(&self.settings.var_files).map(|file| path::join(self.dir(), file)));
        files
    }

    /// The variable and backend files that the settings name, relative to the top of the repository.
    pub fn named_files(&self) -> impl Iterator<Item = String> {
        self.settings
            .var_files
            .iter()
            .chain(&self.settings.implied_files)
            .map(|file| path::join(self.dir(), file))
            .chain(self.backend_files())
    }

    /// The variable files that the team's scripts pass, relative to the top of the repository.
    pub fn files_of_scripts(&self) -> impl Iterator<Item = &str> {
        self.settings.scripts.iter().flat_map(|run| &run.var_files).filter_map(|file| file.known())
    }

    /// This root as the config and the job describe it.
    pub fn without_scripts(&self) -> Self {
        Self { settings: RootSettings { scripts: Vec::new(), ..self.settings.clone() }, ..self.clone() }
    }

    /// The variable and backend files that the engine loads, with every path on the way through symbolic links.
    pub fn loaded_files(&self, tree: &Tree) -> Vec<String> {
        self.loaded_var_files(tree)
            .into_iter()
            .chain(self.backend_files())
            .flat_map(|file| tree.aliases(&file))
            .collect()
    }
}

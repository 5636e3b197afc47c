//! One thing to plan: a directory, with the settings of one of its states.

use std::collections::BTreeMap;

use super::kinds::is_automatic;
use super::path;
use super::tree::Tree;
use crate::names::RootName;

pub const DEFAULT_WORKSPACE: &str = "default";

#[derive(Clone, Default, PartialEq, Hash)]
pub struct Root {
    pub name: RootName,
    pub dir: String,
    pub workspace: Option<String>,
    /// Relative to `dir`.
    pub var_files: Vec<String>,
    /// Each is `key=value`, or a file relative to `dir`.
    pub backend_config: Vec<String>,
    pub engine: Option<String>,
    /// Files that the engine is told of by `TF_CLI_ARGS`, relative to `dir`.
    pub implied_files: Vec<String>,
    /// Patterns relative to `dir`, which stand for all that could not be worked out of what it reads.
    pub reads: Option<Vec<String>>,
    /// Shell commands that run before `init`.
    pub prepare: Vec<String>,
    /// What the config adds to the environment of its programs.
    pub env: BTreeMap<String, EnvValue>,
    /// The names of roots that are applied before it.
    pub depends_on: Vec<String>,
    pub states: States,
    /// The config or the job has given its backend settings.
    pub is_backend_chosen: bool,
}

#[derive(Clone, PartialEq, Hash)]
pub enum EnvValue {
    Text(String),
    /// That of the job's variable of this name.
    From(String),
}

/// Who says which workspace and variable files it has.
#[derive(Clone, Default, PartialEq, Hash)]
pub enum States {
    /// The config, or the job's options.
    #[default]
    Chosen,
    /// Nobody has named a workspace, so its backend is asked.
    ToFind,
    /// It is one workspace of the root with this name.
    FoundIn(RootName),
}

impl Root {
    pub fn plain(dir: &str) -> Self {
        Self { name: RootName::new(dir), dir: dir.to_owned(), ..Self::default() }
    }

    pub fn in_environment(self, name: &str) -> Self {
        Self { name: RootName::new(format!("{}:{name}", self.dir)), ..self }
    }

    /// The one that is configured, or that a backend file stands for.
    pub fn environment(&self) -> Option<&str> {
        let name = if let States::FoundIn(root) = &self.states { root } else { &self.name };
        name.strip_prefix(&self.dir)?.strip_prefix(':')
    }

    /// The root that select listed, where this is one of its workspaces under another name.
    pub fn found_in(&self) -> Option<&RootName> {
        match &self.states {
            States::FoundIn(root) if *root != self.name => Some(root),
            _ => None,
        }
    }

    pub fn in_workspace(&self, workspace: &str) -> Self {
        let name = match self.environment() {
            _ if workspace == DEFAULT_WORKSPACE => self.name.clone(),
            Some(_) => RootName::new(format!("{}/{workspace}", self.name)),
            None => RootName::new(format!("{}:{workspace}", self.name)),
        };
        Self { name, workspace: Some(workspace.to_owned()), states: States::FoundIn(self.name.clone()), ..self.clone() }
    }

    /// `file` is from the top of the repository.
    pub fn load(&mut self, file: &str) {
        if self.files().all(|named| named != file) {
            self.var_files.push(path::relative(&self.dir, file));
        }
    }

    /// Lists grow, and the rest is replaced.
    pub fn add(&mut self, more: &Self) {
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

    pub fn backend_files(&self) -> impl Iterator<Item = String> {
        self.backend_config
            .iter()
            .filter(|setting| !setting.contains('='))
            .chain(self.implied_files.iter().filter(|file| !file.contains(".tfvars")))
            .map(|file| path::join(&self.dir, file))
    }

    /// The variable files that its plan loads, in the engine's order: a later one wins.
    pub fn value_files(&self, tree: &Tree) -> Vec<String> {
        let beside = tree.files_under(&self.dir).filter(|file| is_automatic(file) && path::parent(file) == self.dir);
        let mut files: Vec<String> = beside.map(str::to_owned).collect();
        files.sort_by_key(|file| file.contains(".auto.tfvars"));
        let implied = self.implied_files.iter().filter(|file| file.contains(".tfvars"));
        files.extend(implied.chain(&self.var_files).map(|file| path::join(&self.dir, file)));
        files
    }

    /// The files that its settings name.
    pub fn files(&self) -> impl Iterator<Item = String> {
        self.var_files
            .iter()
            .chain(&self.implied_files)
            .map(|file| path::join(&self.dir, file))
            .chain(self.backend_files())
    }

    /// Its variable and backend files, by every path that they go by.
    pub fn loaded_files(&self, tree: &Tree) -> Vec<String> {
        self.value_files(tree).into_iter().chain(self.backend_files()).flat_map(|file| tree.aliases(&file)).collect()
    }
}

//! Works out a root's backend and its settings: from the source before `init`, and from what `init` saved afterwards.
//! The settings can be secrets. To support another backend, start with the list at the top of `mod.rs`.

use std::fs;
use std::path::Path;

use serde_json::{Map, Value};

use super::terragrunt::CACHE;
use super::workdir::Workdir;
use crate::hcl::{self, Block, Expr};
use crate::plan::StateRead;
use crate::source::dependencies::StateLocation;
use crate::source::{FileContents, path};

/// The path of the empty local state that stands in for a backend that has no state yet.
const EMPTY_STATE: &str = ".terraform/none.tfstate";
/// The override file that replaces the root's backend with that state. Terragrunt's launcher knows this name too.
pub const BACKEND_OVERRIDE_FILE: &str = "zz_plangate_override.tf";
/// The file in which `init` records the backend. Despite its name, it holds no resources.
pub const SAVED_BACKEND: &str = ".terraform/terraform.tfstate";

/// A state backend with its settings, such as `backend "s3" { bucket = "state" }`.
#[derive(Clone)]
pub struct Backend {
    /// The label of the `backend` block, such as `s3`, or `cloud` for a `cloud` block.
    pub kind: String,
    /// A JSON object of the backend's arguments and nested blocks.
    pub settings: Value,
    /// Whether some setting is an expression that only the engine can evaluate. Such a setting is null in `settings`.
    pub is_computed: bool,
}

impl Backend {
    fn of(block: &Block) -> Self {
        let mut backend = Self::empty(if block.kind == "cloud" { "cloud" } else { block.label() });
        backend.add_settings(block);
        backend
    }

    /// The backend that a `terraform_remote_state` block reads.
    pub fn read_by(data: &Block) -> Option<Self> {
        let mut backend = Self::empty(data.text("backend")?);
        backend.settings = backend.literal_to_json(data.value("config")?);
        Some(backend)
    }

    fn empty(kind: &str) -> Self {
        Self { kind: kind.to_owned(), settings: Value::Object(Map::new()), is_computed: false }
    }

    /// The backend that an `init` recorded in `file`.
    pub fn saved_in(file: &Path) -> Option<Self> {
        let mut saved: Value = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
        let kind = saved["backend"]["type"].as_str()?.to_owned();
        Some(Self { kind, settings: saved["backend"]["config"].take(), is_computed: false })
    }

    /// The setting `key`, if it is a string that is not empty.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.settings[key].as_str().filter(|text| !text.is_empty())
    }

    /// Whether the state is on HCP Terraform or Terraform Enterprise.
    pub fn is_hosted(&self) -> bool {
        matches!(self.kind.as_str(), "cloud" | "remote")
    }

    /// Adds the settings in `block`, which replace earlier settings of the same name.
    fn add_settings(&mut self, block: &Block) {
        if let Value::Object(settings) = self.block_to_json(block) {
            settings.into_iter().for_each(|(key, value)| self.settings[key] = value);
        }
    }

    fn block_to_json(&mut self, block: &Block) -> Value {
        let mut members = Map::new();
        for attribute in &block.attributes {
            members.insert(attribute.name.to_string(), self.literal_to_json(&attribute.value));
        }
        for nested in &block.blocks {
            members.insert(nested.kind.to_string(), self.block_to_json(nested));
        }
        Value::Object(members)
    }

    /// Converts a literal to JSON. Any other expression becomes null and sets `is_computed`.
    fn literal_to_json(&mut self, expr: &Expr) -> Value {
        match expr {
            Expr::Null => Value::Null,
            Expr::Bool(flag) => Value::Bool(*flag),
            Expr::Number(digits) => digits.as_str().into(),
            Expr::Text(text) => text.as_str().into(),
            Expr::List(items) => items.iter().map(|item| self.literal_to_json(item)).collect(),
            Expr::Object(members) => members
                .iter()
                .map(|(key, value)| (key.as_text().unwrap_or_default(), self.literal_to_json(value)))
                .collect(),
            _ => {
                self.is_computed = true;
                Value::Null
            }
        }
    }
}

impl Workdir<'_> {
    /// The backend as known before `init`: its block, plus the `-backend-config` settings of the job and the config.
    pub(super) fn backend_as_written(&self) -> Option<Backend> {
        let in_module = || self.source.backend().map(|(_, block)| Backend::of(block));
        let mut backend = self.backend_of_unit().or_else(in_module)?;
        let of_config = self.source.root.settings.backend_config.iter().map(String::as_str);
        for setting in self.environment().added_flags.values("backend-config").chain(of_config) {
            match setting.split_once('=') {
                Some((key, value)) => backend.settings[key] = value.into(),
                None => {
                    let bytes = fs::read(self.dir().join(setting)).unwrap_or_default();
                    backend.add_settings(&FileContents::read(setting, &bytes).syntax.unwrap_or_default());
                }
            }
        }
        Some(backend)
    }

    /// The backend of a Terragrunt unit, as Terragrunt has rendered it.
    fn backend_of_unit(&self) -> Option<Backend> {
        let unit = &self.rendered_unit()?.json;
        let mut generated = unit["generate"].as_object().into_iter().flat_map(Map::values);
        let in_generated = generated.find_map(|file| {
            if file["disable"] == true { None } else { backend_declared_in(file["contents"].as_str()?) }
        });
        let in_module = || self.source.backend().map(|(_, block)| Backend::of(block));
        let state = &unit["remote_state"];
        let mut backend = in_generated.or_else(in_module).or_else(|| state["backend"].as_str().map(Backend::empty))?;
        for (key, value) in state["config"].as_object().into_iter().flatten() {
            backend.settings[key] = value.clone();
        }
        Some(backend)
    }

    /// Where this root's state is stored. Call this after `init`.
    pub fn state_location(&self) -> StateLocation {
        // A root with no state yet may have been initialised on an empty local state, which is not its real location.
        let is_stand_in = |backend: &Backend| backend.text("path") == Some(EMPTY_STATE);
        let backend = match self.backend_in_use() {
            Some(backend) if is_stand_in(&backend) => self.backend_as_written(),
            backend => backend,
        };
        let Backend { kind, mut settings, .. } = backend.unwrap_or_else(|| Backend::empty("local"));
        if let Some(file) = settings["path"].as_str() {
            settings["path"] = self.copy.restore_paths(file).into();
        }
        let hosted = self.connection().hosted;
        let only_workspace = || Some(hosted.as_ref()?.workspace_to_plan(None).ok()?.name.clone());
        let workspace = self.workspace().or_else(only_workspace);
        self.locate(&kind, &settings, workspace.as_deref())
    }

    /// Where the state is stored that one of this root's data sources reads.
    pub fn location_of(&self, read: &StateRead) -> StateLocation {
        let (kind, settings, workspace) = read.target();
        self.locate(kind, &settings, workspace)
    }

    pub(super) fn locate(&self, kind: &str, settings: &Value, workspace: Option<&str>) -> StateLocation {
        let engine_dir = self.engine_dir();
        let dir = engine_dir.strip_prefix(&self.copy.repo_root).ok().and_then(Path::to_str);
        let mut dir = path::join(".", dir.unwrap_or(self.source.root.dir()));
        // The first two names in a unit's cache are hashes of paths, which differ between copies.
        if let Some((unit, in_cache)) = dir.split_once(&format!("{CACHE}/")) {
            dir = path::join(&format!("{unit}{CACHE}/unit/source"), in_cache.splitn(3, '/').nth(2).unwrap_or("."));
        }
        StateLocation::resolved(kind, settings, workspace, &self.copy.checkout.to_string_lossy(), &dir)
    }

    /// The backend that `init` recorded.
    pub(super) fn backend_in_use(&self) -> Option<Backend> {
        Backend::saved_in(&self.engine_dir().join(SAVED_BACKEND))
    }
}

/// Makes the configuration in `dir` use an empty local state in place of its backend.
pub(super) fn write_empty_state_override(dir: &Path) -> std::io::Result<()> {
    let block = format!("terraform {{\n  backend \"local\" {{\n    path = \"{EMPTY_STATE}\"\n  }}\n}}\n");
    fs::write(dir.join(BACKEND_OVERRIDE_FILE), block)
}

/// The backend that the Terraform source `text` declares.
pub(super) fn backend_declared_in(text: &str) -> Option<Backend> {
    let file = hcl::parse(text).ok()?;
    let mut settings = file.blocks("terraform").flat_map(|block| &block.blocks);
    settings.find(|block| matches!(block.kind.as_str(), "backend" | "cloud")).map(Backend::of)
}

//! A root's backend and its settings, from wherever they are given. They can be secrets.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};
use walkdir::WalkDir;

use super::flags::ADDED_FLAGS;
use super::workdir::Workdir;
use crate::plan::StateRead;
use crate::source::dependencies::StateLocation;
use crate::source::{self, Block, Contents, Expr};

pub const EMPTY_STATE: &str = ".terraform/none.tfstate";
pub const SAVED_BACKEND: &str = ".terraform/terraform.tfstate";

#[derive(Clone)]
pub struct Backend {
    /// `cloud` for that block.
    pub kind: String,
    pub settings: Value,
    /// Only the engine can work out some of the settings.
    pub is_computed: bool,
}

impl Backend {
    fn of(block: &Block) -> Self {
        let mut backend = Self::empty(if block.kind == "cloud" { "cloud" } else { block.label() });
        backend.add(block);
        backend
    }

    /// The one that a `terraform_remote_state` block reads.
    pub fn read_by(data: &Block) -> Option<Self> {
        let mut backend = Self::empty(data.text("backend")?);
        backend.settings = backend.literal(data.value("config")?);
        Some(backend)
    }

    fn empty(kind: &str) -> Self {
        Self { kind: kind.to_owned(), settings: Value::Object(Map::new()), is_computed: false }
    }

    /// As an `init` has left it in `file`.
    pub fn saved_in(file: &Path) -> Option<Self> {
        let mut saved: Value = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
        let kind = saved["backend"]["type"].as_str()?.to_owned();
        Some(Self { kind, settings: saved["backend"]["config"].take(), is_computed: false })
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.settings[key].as_str().filter(|text| !text.is_empty())
    }

    /// On HCP Terraform or Terraform Enterprise.
    pub fn is_hosted(&self) -> bool {
        matches!(self.kind.as_str(), "cloud" | "remote")
    }

    fn add(&mut self, block: &Block) {
        if let Value::Object(settings) = self.literal_block(block) {
            settings.into_iter().for_each(|(key, value)| self.settings[key] = value);
        }
    }

    fn literal_block(&mut self, block: &Block) -> Value {
        let mut members = Map::new();
        for attribute in &block.attributes {
            members.insert(attribute.name.to_string(), self.literal(&attribute.value));
        }
        for nested in &block.blocks {
            members.insert(nested.kind.to_string(), self.literal_block(nested));
        }
        Value::Object(members)
    }

    fn literal(&mut self, expr: &Expr) -> Value {
        match expr {
            Expr::Null => Value::Null,
            Expr::Bool(flag) => Value::Bool(*flag),
            Expr::Number(digits) => digits.as_str().into(),
            Expr::Text(text) => text.as_str().into(),
            Expr::List(items) => items.iter().map(|item| self.literal(item)).collect(),
            Expr::Object(members) => {
                members.iter().map(|(key, value)| (key.as_text().unwrap_or_default(), self.literal(value))).collect()
            }
            _ => {
                self.is_computed = true;
                Value::Null
            }
        }
    }
}

impl Workdir<'_> {
    /// Before `init`: the block, with the settings that the config and the job add to it.
    pub(super) fn backend_as_written(&self) -> Option<Backend> {
        let own = || self.source.backend().map(|(_, block)| Backend::of(block));
        let mut backend = self.backend_of_unit().or_else(own)?;
        for setting in
            ADDED_FLAGS.values("backend-config").chain(self.source.root.backend_config.iter().map(String::as_str))
        {
            match setting.split_once('=') {
                Some((key, value)) => backend.settings[key] = value.into(),
                None => {
                    let bytes = fs::read(self.dir().join(setting)).unwrap_or_default();
                    backend.add(&Contents::read(setting, &bytes).syntax.unwrap_or_default());
                }
            }
        }
        Some(backend)
    }

    /// Rendering a unit takes time, so that is done only for a backend that has to be known before `init`.
    fn backend_of_unit(&self) -> Option<Backend> {
        static WRITES: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"cloud\s*\{|"(remote|consul|pg)\\?"|storage_custom_endpoint"#).expect("a valid pattern")
        });
        let mut texts = self.source.unit_files.iter().filter_map(|(file, _)| self.source.tree.contents(file));
        if !texts.any(|contents| WRITES.is_match(&contents.text)) {
            return None;
        }
        let mut render = self.program(self.engine.wrapper.as_ref()?);
        let json = self.succeed("render", render.args(["render", "--json", "--non-interactive"])).ok()?;
        let unit: Value = serde_json::from_slice(&json).ok()?;
        let mut generated = unit["generate"].as_object().into_iter().flat_map(Map::values);
        let in_generated = generated
            .find_map(|file| if file["disable"] == true { None } else { backend_in(file["contents"].as_str()?) });
        let own = || self.source.backend().map(|(_, block)| Backend::of(block));
        let state = &unit["remote_state"];
        let mut backend = in_generated.or_else(own).or_else(|| state["backend"].as_str().map(Backend::empty))?;
        for (key, value) in state["config"].as_object().into_iter().flatten() {
            backend.settings[key] = value.clone();
        }
        Some(backend)
    }

    /// After `init`.
    pub fn state_location(&self) -> StateLocation {
        // One that has no state yet can be planned on an empty local one.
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
        let only = || Some(hosted.as_ref()?.remote(None).ok()?.name.clone());
        let workspace = self.workspace().or_else(only);
        self.locate(&kind, &settings, workspace.as_deref())
    }

    pub fn location_of(&self, read: &StateRead) -> StateLocation {
        let (kind, settings, workspace) = read.target();
        self.locate(kind, &settings, workspace)
    }

    fn locate(&self, kind: &str, settings: &Value, workspace: Option<&str>) -> StateLocation {
        let dir = &self.source.root.dir;
        // Terragrunt runs the engine some way below that.
        let dir = if self.engine.wrapper.is_some() {
            format!("{dir}/.terragrunt-cache/review/unit/source")
        } else {
            dir.clone()
        };
        StateLocation::resolved(kind, settings, workspace, &self.copy.checkout.to_string_lossy(), &dir)
    }

    /// After `init`. Terragrunt runs that in a directory of its own.
    pub(super) fn backend_in_use(&self) -> Option<Backend> {
        if self.engine.wrapper.is_none() {
            return Backend::saved_in(&self.dir().join(SAVED_BACKEND));
        }
        // Its dependencies are initialised there too, and before it.
        let dirs = WalkDir::new(self.unit_cache()).into_iter().filter_entry(|dir| dir.file_name() != ".terraform");
        let saved = dirs.flatten().map(|dir| dir.path().join(SAVED_BACKEND)).chain([self.dir().join(SAVED_BACKEND)]);
        let newest = saved.filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file))).max()?;
        Backend::saved_in(&newest.1)
    }
}

fn backend_in(text: &str) -> Option<Backend> {
    let file = source::parse(text).ok()?;
    let mut settings = file.blocks("terraform").flat_map(|block| &block.blocks);
    settings.find(|block| matches!(block.kind.as_str(), "backend" | "cloud")).map(Backend::of)
}

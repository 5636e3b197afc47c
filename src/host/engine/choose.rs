//! Which engine plans a root.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};

use super::flags;
use crate::host::{environment, process, token};
use crate::source::{Dialect, Pin, Source, allows};
use crate::text::code;

/// Only OpenTofu reads it.
const ENCRYPTION: &str = "TF_ENCRYPTION";

#[derive(Clone, Debug)]
pub struct Engine {
    /// Terraform or OpenTofu.
    pub program: PathBuf,
    /// Terragrunt, which then runs `program`.
    pub wrapper: Option<PathBuf>,
    /// By the job or the config, not by what the root's files suggest.
    pub is_named: bool,
}

fn locate(name: &str) -> Option<PathBuf> {
    let found = std::path::absolute(which::which(name).ok()?).ok()?;
    // setup-terraform and setup-opentofu wrap the engine in a script that copies its output, secrets
    // and all, into step outputs.
    let wrapped = PathBuf::from(format!("{}-bin", found.display()));
    Some(if wrapped.is_file() { wrapped } else { found })
}

fn require(name: &str, why: &str) -> Result<PathBuf> {
    locate(name).with_context(|| {
        format!("cannot find the engine {}{why}. Install it, or name another with `--engine`", code(name))
    })
}

fn is_called(program: &Path, name: &str) -> bool {
    program.file_name().is_some_and(|file| file.to_string_lossy().contains(name))
}

/// `engine` has no arguments yet.
pub(super) fn ask_version(engine: &mut Command) -> Option<String> {
    flags::withhold_from(engine);
    let output = process::run(engine.args(["version", "-json"]), Vec::new(), Duration::from_secs(60)).ok()?;
    let answer: serde_json::Value = serde_json::from_slice(&output.stdout).ok()?;
    Some(answer["terraform_version"].as_str()?.to_owned())
}

impl Engine {
    /// Those that could be meant where there is no configuration to go by, the likelier first.
    pub fn candidates(requested: Option<&str>) -> Result<Vec<Self>> {
        let programs: Vec<PathBuf> = match requested {
            Some(name) => vec![require(name, "")?],
            None => ["terraform", "tofu"].into_iter().filter_map(locate).collect(),
        };
        anyhow::ensure!(
            !programs.is_empty(),
            "cannot find `terraform` or `tofu` on PATH. Install one, or name an engine with `--engine`"
        );
        Ok(programs.into_iter().map(|program| Self { program, wrapper: None, is_named: requested.is_some() }).collect())
    }

    pub fn choose(requested: Option<&str>, source: &Source<'_>) -> Result<Self> {
        let requested = requested.or(source.root.engine.as_deref());
        let (wrapper, requested) = match requested {
            Some(name) if is_called(Path::new(name), "terragrunt") => (name, None),
            other => ("terragrunt", other),
        };
        let is_terragrunts = source.tree.is_unit(&source.root.dir) || source.tree.is_stack(&source.root.dir);
        let wrapper = is_terragrunts.then(|| require(wrapper, "")).transpose()?;
        let inner = if wrapper.is_some() { environment::variable("TG_TF_PATH") } else { None };
        let configured = source
            .unit_files
            .iter()
            .find_map(|(_, file)| file.text("terraform_binary"))
            .filter(|name| !name.contains('/'));
        let pin = Pin::all(source.tree, &source.root.dir).into_iter().next();
        let named = requested.or(inner.as_deref()).or(configured);
        let program = match (named, pin, source.deciding_tofu_file()) {
            (Some(name), ..) => require(name, "")?,
            (None, _, Some(file)) => require("tofu", &format!(", which {} needs", code(file)))?,
            (None, Some(pin), None) => require(
                if pin.is_tofu { "tofu" } else { "terraform" },
                &format!(", which {} asks for", code(&pin.file)),
            )?,
            (None, None, None) => Self::likeliest(source, wrapper.is_some())?,
        };
        Ok(Self { program, wrapper, is_named: named.is_some() })
    }

    /// The one whose syntax it has. Else the one that wrote the lock file, unless only the other meets `required_version`.
    fn likeliest(source: &Source<'_>, is_unit: bool) -> Result<PathBuf> {
        let mut engines = Self::candidates(None)?;
        let is_encrypted = environment::variable(ENCRYPTION).is_some() || source.root.env.contains_key(ENCRYPTION);
        let dialect = match source.dialect_by_syntax() {
            Dialect::Either if is_encrypted => Dialect::OpenTofu,
            dialect => dialect,
        };
        if let Some(engine) = engines.iter().find(|engine| engine.dialect() == dialect) {
            return Ok(engine.program.clone());
        }
        let prefers_tofu = source.locked().values().next().map_or(is_unit, |entry| entry.label().contains("opentofu"));
        engines.sort_by_key(|engine| engine.is_tofu() != prefers_tofu);
        let constraints = source.required_versions();
        let fits = |engine: &&Self| {
            engine.version().is_some_and(|version| constraints.iter().all(|constraint| allows(constraint, &version)))
        };
        let is_contested = engines.len() > 1 && !constraints.is_empty();
        let fitting = if is_contested { engines.iter().find(fits) } else { None };
        Ok(fitting.unwrap_or(&engines[0]).program.clone())
    }

    pub fn is_tofu(&self) -> bool {
        is_called(&self.program, "tofu")
    }

    pub fn dialect(&self) -> Dialect {
        if self.is_tofu() { Dialect::OpenTofu } else { Dialect::Terraform }
    }

    pub fn name(&self) -> &'static str {
        if self.is_tofu() { "OpenTofu" } else { "Terraform" }
    }

    /// Outside any root, where a version manager gives its default.
    fn version(&self) -> Option<String> {
        static KNOWN: Mutex<BTreeMap<PathBuf, Option<String>>> = Mutex::new(BTreeMap::new());
        let ask = || {
            let mut command = Command::new(&self.program);
            token::withhold(token::find().as_deref(), &mut command);
            ask_version(command.current_dir("/").env("CHECKPOINT_DISABLE", "1"))
        };
        KNOWN.lock().unwrap_or_else(PoisonError::into_inner).entry(self.program.clone()).or_insert_with(ask).clone()
    }

    /// Why this engine, at `version`, is not the one that the root asks for.
    pub fn mismatch(&self, version: &str, source: &Source<'_>) -> Option<String> {
        let pin = Pin::all(source.tree, &source.root.dir).into_iter().find(|pin| pin.is_tofu == self.is_tofu());
        let by_file =
            pin.filter(|pin| !pin.is_met_by(version)).map(|pin| format!("{} asks for {}", pin.file, pin.version));
        let by_constraint = || {
            source
                .required_versions()
                .into_iter()
                .find(|constraint| !allows(constraint, version))
                .map(|constraint| format!("required_version is \"{constraint}\""))
        };
        Some(format!(
            "{} is {version}, but {}. Install that version, or name it with --engine.",
            self.name(),
            by_file.or_else(by_constraint)?
        ))
    }
}

//! Which engine plans a root.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::host::{process, token};
use crate::source::{Dialect, Pin, Source, allows};
use crate::text::code;

#[derive(Clone, Debug, Hash)]
pub struct Engine {
    /// Terraform or OpenTofu.
    pub program: PathBuf,
    /// Terragrunt, which then runs `program`.
    pub wrapper: Option<PathBuf>,
}

fn locate(name: &str) -> Option<PathBuf> {
    let found = process::find(name)?;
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
        Ok(programs.into_iter().map(|program| Self { program, wrapper: None }).collect())
    }

    pub fn choose(requested: Option<&str>, source: &Source<'_>) -> Result<Self> {
        let requested = requested.or(source.root.engine.as_deref());
        let (wrapper, requested) = match requested {
            Some(name) if is_called(Path::new(name), "terragrunt") => (name, None),
            other => ("terragrunt", other),
        };
        let wrapper = source.tree.is_unit(&source.root.dir).then(|| require(wrapper, "")).transpose()?;
        let inner = std::env::var("TG_TF_PATH").ok().filter(|_| wrapper.is_some());
        let configured = source
            .unit_files
            .iter()
            .find_map(|(_, file)| file.text("terraform_binary"))
            .filter(|name| !name.contains('/'));
        let tofu_file = source
            .modules
            .iter()
            .flat_map(|module| source.tree.module_files(&module.dir))
            .find(|file| file.contains(".tofu"));
        let pin = Pin::all(source.tree, &source.root.dir).into_iter().next();
        let program = match (requested.or(inner.as_deref()).or(configured), pin, tofu_file) {
            (Some(name), ..) => require(name, "")?,
            (None, _, Some(file)) => require("tofu", &format!(", which {} needs", code(file)))?,
            (None, Some(pin), None) => require(
                if pin.is_tofu { "tofu" } else { "terraform" },
                &format!(", which {} asks for", code(&pin.file)),
            )?,
            (None, None, None) => Self::likeliest(source, wrapper.is_some())?,
        };
        Ok(Self { program, wrapper })
    }

    /// The one that wrote the lock file, unless only the other meets `required_version`.
    fn likeliest(source: &Source<'_>, is_unit: bool) -> Result<PathBuf> {
        let mut engines = Self::candidates(None)?;
        let prefers_tofu = source.locked().values().next().map_or(is_unit, |entry| entry.label().contains("opentofu"));
        engines.sort_by_key(|engine| engine.is_tofu() != prefers_tofu);
        let constraints = source.required_versions();
        let fits = |engine: &&Self| {
            engine.version().is_some_and(|version| constraints.iter().all(|constraint| allows(constraint, &version)))
        };
        let fitting = (engines.len() > 1 && !constraints.is_empty()).then(|| engines.iter().find(fits)).flatten();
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

    pub fn version(&self) -> Option<String> {
        static KNOWN: Mutex<BTreeMap<PathBuf, Option<String>>> = Mutex::new(BTreeMap::new());
        let ask = || {
            let mut command = Command::new(&self.program);
            token::withhold(token::find().as_deref(), &mut command);
            command.args(["version", "-json"]).current_dir("/").env("CHECKPOINT_DISABLE", "1");
            let answer: serde_json::Value =
                serde_json::from_slice(&process::run(&mut command, Vec::new(), Duration::from_secs(60)).ok()?.stdout)
                    .ok()?;
            Some(answer["terraform_version"].as_str()?.to_owned())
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

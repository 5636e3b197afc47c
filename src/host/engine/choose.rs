//! Chooses the engine that plans a root, and finds its executable.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};

use super::cli_args;
use crate::host::environment::Environment;
use crate::host::{engine_wrappers, process, token};
use crate::source::{Dialect, Source, Tool, VersionPin, allows};
use crate::text::code;

/// The environment variable that configures state encryption. Only OpenTofu reads it.
const ENCRYPTION: &str = "TF_ENCRYPTION";

/// The executables that plan a root.
#[derive(Clone, Debug)]
pub struct Engine {
    /// The path of Terraform or OpenTofu.
    pub program: PathBuf,
    /// The path of Terragrunt, for a unit or a stack. Terragrunt then runs `program`.
    pub terragrunt: Option<PathBuf>,
    /// Whether the job or the config named the engine, rather than plangate inferring it from the root's files.
    pub is_named: bool,
}

fn find_executable(name: &str) -> Option<PathBuf> {
    let found = std::path::absolute(which::which(name).ok()?).ok()?;
    Some(engine_wrappers::engine_behind(&found).unwrap_or(found))
}

/// Finds the executable `name`, or fails. `why` is a clause for the error, such as ", which `main.tofu` needs".
fn require_executable(name: &str, why: &str) -> Result<PathBuf> {
    find_executable(name).with_context(|| {
        format!("cannot find the engine {}{why}. Install it, or name another with `--engine`", code(name))
    })
}

fn file_name_contains(program: &Path, name: &str) -> bool {
    program.file_name().is_some_and(|file| file.to_string_lossy().contains(name))
}

/// Runs `version -json`. The command `engine` must have no arguments yet.
pub(super) fn ask_version(engine: &mut Command, environment: &Environment) -> Option<String> {
    cli_args::withhold_from(engine, environment);
    let output = process::run(engine.args(["version", "-json"]), Vec::new(), Duration::from_secs(60)).ok()?;
    let answer: serde_json::Value = serde_json::from_slice(&output.stdout).ok()?;
    Some(answer["terraform_version"].as_str()?.to_owned())
}

impl Engine {
    /// The requested engine, or else every installed engine with the likelier first. No root's files are consulted.
    pub fn candidates(requested: Option<&str>) -> Result<Vec<Self>> {
        let programs: Vec<PathBuf> = match requested {
            Some(name) => vec![require_executable(name, "")?],
            None => ["terraform", "tofu"].into_iter().filter_map(find_executable).collect(),
        };
        anyhow::ensure!(
            !programs.is_empty(),
            "cannot find `terraform` or `tofu` on PATH. Install one, or name an engine with `--engine`"
        );
        Ok(programs
            .into_iter()
            .map(|program| Self { program, terragrunt: None, is_named: requested.is_some() })
            .collect())
    }

    /// Chooses the engine of a root. An engine that is named wins, then a `.tofu` file, then a version manager's file.
    pub fn choose(requested: Option<&str>, source: &Source<'_>, environment: &Environment) -> Result<Self> {
        let requested = requested.or(source.root.settings.engine.as_deref());
        let (wrapper, requested) = match requested {
            Some(name) if file_name_contains(Path::new(name), "terragrunt") => (name, None),
            other => ("terragrunt", other),
        };
        let needs_terragrunt = source.kind.uses_terragrunt();
        let wrapper = needs_terragrunt.then(|| require_executable(wrapper, "")).transpose()?;
        let from_tg_tf_path = if wrapper.is_some() {
            environment.variable("TG_TF_PATH").or(environment.variable("TERRAGRUNT_TFPATH"))
        } else {
            None
        };
        let from_unit = source
            .unit_files
            .iter()
            .find_map(|(_, file)| file.text("terraform_binary"))
            .filter(|name| !name.contains('/'));
        let pin = source.deciding_pin();
        let named = requested.or(from_tg_tf_path.as_deref()).or(from_unit);
        let program = match (named, pin, source.deciding_tofu_file()) {
            (Some(name), ..) => require_executable(name, "")?,
            (None, _, Some(file)) => require_executable("tofu", &format!(", which {} needs", code(file)))?,
            (None, Some(pin), None) => require_executable(
                if pin.tool == Tool::OpenTofu { "tofu" } else { "terraform" },
                &format!(", which {} asks for", code(&pin.file)),
            )?,
            (None, None, None) => Self::likeliest_program(source, wrapper.is_some(), environment)?,
        };
        Ok(Self { program, terragrunt: wrapper, is_named: named.is_some() })
    }

    /// The engine `name` in place of this one. A unit in `dir` has named it, by its name or by a path.
    pub fn replaced_by(&self, name: &str, dir: &Path) -> Result<Self> {
        let name = if name.contains('/') { dir.join(name).to_string_lossy().into_owned() } else { name.to_owned() };
        let program = require_executable(&name, ", which `terraform_binary` names")?;
        Ok(Self { program, is_named: true, ..self.clone() })
    }

    /// Guesses the engine. Syntax or encryption that only one engine supports decides. Otherwise the engine that wrote
    /// the lock file is chosen, unless only the other engine meets `required_version`.
    fn likeliest_program(source: &Source<'_>, is_unit: bool, environment: &Environment) -> Result<PathBuf> {
        let mut engines = Self::candidates(None)?;
        let is_encrypted =
            environment.variable(ENCRYPTION).is_some() || source.root.settings.env.contains_key(ENCRYPTION);
        let dialect = match source.dialect_by_syntax() {
            Dialect::Either if is_encrypted => Dialect::OpenTofu,
            dialect => dialect,
        };
        if let Some(engine) = engines.iter().find(|engine| engine.dialect() == dialect) {
            return Ok(engine.program.clone());
        }
        let prefers_tofu =
            source.locked_providers().values().next().map_or(is_unit, |entry| entry.label().contains("opentofu"));
        engines.sort_by_key(|engine| engine.is_tofu() != prefers_tofu);
        let constraints = source.required_versions();
        let meets_constraints = |engine: &&Self| {
            engine.version(environment).is_some_and(|version| {
                // A constraint that OpenTofu ignores does not make it the engine of a root that prefers Terraform.
                let heeded = if prefers_tofu {
                    source.constraints_heeded_by(engine.dialect(), &version)
                } else {
                    constraints.clone()
                };
                heeded.iter().all(|constraint| allows(constraint, &version))
            })
        };
        let constraints_can_decide = engines.len() > 1 && !constraints.is_empty();
        let fitting = if constraints_can_decide { engines.iter().find(meets_constraints) } else { None };
        Ok(fitting.unwrap_or(&engines[0]).program.clone())
    }

    pub fn is_tofu(&self) -> bool {
        file_name_contains(&self.program, "tofu")
    }

    pub fn dialect(&self) -> Dialect {
        if self.is_tofu() { Dialect::OpenTofu } else { Dialect::Terraform }
    }

    pub fn name(&self) -> &'static str {
        if self.is_tofu() { "OpenTofu" } else { "Terraform" }
    }

    /// The engine's version outside any root, where a version manager gives its default.
    fn version(&self, environment: &Environment) -> Option<String> {
        static VERSIONS: Mutex<BTreeMap<PathBuf, Option<String>>> = Mutex::new(BTreeMap::new());
        let ask = || {
            let mut command = Command::new(&self.program);
            token::withhold(token::find(environment).as_deref(), &mut command);
            ask_version(command.current_dir("/").env("CHECKPOINT_DISABLE", "1"), environment)
        };
        VERSIONS.lock().unwrap_or_else(PoisonError::into_inner).entry(self.program.clone()).or_insert_with(ask).clone()
    }

    /// A message, if `version` of this engine does not meet the root's version file or `required_version`.
    pub fn version_mismatch(&self, version: &str, source: &Source<'_>) -> Option<String> {
        let pin = VersionPin::of(
            if self.is_tofu() { Tool::OpenTofu } else { Tool::Terraform },
            source.tree,
            source.root.dir(),
        );
        let by_file =
            pin.filter(|pin| !pin.is_met_by(version)).map(|pin| format!("{} asks for {}", pin.file, pin.version));
        let by_constraint = || {
            source
                .constraints_heeded_by(self.dialect(), version)
                .into_iter()
                .find(|constraint| !allows(constraint, version))
                .map(|constraint| format!("required_version is \"{constraint}\""))
        };
        Some(format!(
            "{} is {version}, but {}. Install a version that matches, or pass the path of one to --engine.",
            self.name(),
            by_file.or_else(by_constraint)?
        ))
    }
}

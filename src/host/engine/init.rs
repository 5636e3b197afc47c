//! `init`, with nothing in reach that it could migrate or create.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::Ordering;

use serde_json::Value;
use walkdir::WalkDir;

use super::backend::{Backend, EMPTY_STATE, SAVED_BACKEND};
use super::connection::{Connection, Guards};
use super::providers::{self, Environment, Providers};
use super::read_only;
use super::workdir::{Failure, Workdir, fail, own_error};
use crate::host::copy::copy_tree;
use crate::plan::RawDiagnostic;
use crate::source::DEFAULT_WORKSPACE;

const LOCAL_STATE: [&str; 2] = ["terraform.tfstate", "terraform.tfstate.d"];
const SELECTED_WORKSPACE: &str = ".terraform/environment";
const EMPTY_STATE_FILE: &str = "zz_plangate_override.tf";

impl Workdir<'_> {
    pub fn init(&self, providers: &Providers) -> Result<(), Failure> {
        self.recover_unit_state();
        let install = || {
            providers.install(self, |environment| match self.init_backend(environment) {
                Err(errors) if errors.iter().any(RawDiagnostic::may_lack_a_variable) && self.borrow_values() => {
                    self.init_backend(environment)
                }
                done => done,
            })
        };
        self.without_local_state(install).map_err(|errors| self.explain_version(errors))?;
        self.finish_init()
    }

    /// Terragrunt takes an edit of a unit for a new source.
    pub fn init_after_edits(&self) -> Result<(), Failure> {
        if self.engine.wrapper.is_none() {
            return Ok(());
        }
        self.without_local_state(|| self.init_backend(&[]))?;
        self.finish_init()
    }

    /// The first `init` has saved the guards' settings with the backend's, and with those a write can go nowhere.
    pub(super) fn init_for_writing(&self) -> Result<(), Failure> {
        self.may_write.store(true, Ordering::Relaxed);
        let in_cache = WalkDir::new(self.unit_cache()).into_iter().flatten().map(walkdir::DirEntry::into_path);
        let own = [SAVED_BACKEND, SELECTED_WORKSPACE, EMPTY_STATE_FILE].map(|file| self.dir().join(file));
        for file in in_cache.filter(|file| file.ends_with(SAVED_BACKEND)).chain(own).filter(|file| file.exists()) {
            fs::remove_file(file).map_err(|error| own_error(&error.into()))?;
        }
        self.without_local_state(|| self.init_backend(&[]))?;
        self.finish_init()
    }

    fn without_local_state(&self, init: impl FnOnce() -> Result<(), Failure>) -> Result<(), Failure> {
        // Beside another backend, local state makes `init` offer to migrate it.
        let put_aside = |from: &Path, to: &Path| {
            LOCAL_STATE.iter().for_each(|name| drop(fs::rename(from.join(name), to.join(name))))
        };
        if self.source.backend().is_some() {
            put_aside(&self.dir(), &self.private);
        }
        let done = init();
        put_aside(&self.private, &self.dir());
        done
    }

    fn finish_init(&self) -> Result<(), Failure> {
        if !self.is_hosted()
            && let Some(backend) = self.backend_in_use().filter(Backend::is_hosted)
        {
            self.connect(Some(&backend), self.connection().guards)?;
        }
        self.check_state_is_copied()?;
        self.check_workspace()
    }

    /// Takes over what `init` made for a side with the same backend, modules and providers.
    pub fn adopt(&self, other: &Workdir<'_>) -> Result<(), Failure> {
        let (from, to) = (other.dir(), self.dir());
        self.set_connection(other.connection());
        let adopt = || {
            providers::link(&from, &to)?;
            // Copied, not linked: a plan can write inside a module.
            if from.join(".terraform/modules").exists() {
                copy_tree(&from.join(".terraform/modules"), &to.join(".terraform/modules"))?;
            }
            for file in [SAVED_BACKEND, SELECTED_WORKSPACE, EMPTY_STATE_FILE] {
                if from.join(file).exists() {
                    fs::copy(from.join(file), to.join(file))?;
                }
            }
            Ok(())
        };
        adopt().map_err(|error| own_error(&error))?;
        self.check_state_is_copied()
    }

    fn init_backend(&self, environment: Environment<'_>) -> Result<(), Failure> {
        if self.init_as_by_hand(environment).is_some() {
            return Ok(());
        }
        let backend = self.backend_as_written();
        let guards = self.guards_for(backend.as_ref())?;
        let mut settings = self.source.root.backend_config.clone();
        for (key, value) in &guards.settings {
            settings.push(format!("{key}={}", value.as_str().map_or(value.to_string(), str::to_owned)));
        }
        self.connect(backend.as_ref(), guards)?;
        match (self.run_init(&settings, environment), backend) {
            (Err(errors), Some(backend))
                if !self.may_write() && self.workspace().is_none() && read_only::shows_no_state(&backend, &errors) =>
            {
                self.init_without_default(&backend, &settings, environment)
            }
            (done, _) => done,
        }
    }

    /// The user may have given `init` backend settings by hand. They hold while the block is unchanged.
    fn init_as_by_hand(&self, environment: Environment<'_>) -> Option<()> {
        let (root, own) = (&self.source.root, self.own_data_dir().backend_file());
        let (_, block) = self.source.backend()?;
        if !root.backend_config.is_empty() || root.environment().is_some() {
            return None;
        }
        // A `cloud` block has no label, and takes no such settings.
        let backend = Backend::saved_in(&own).filter(|saved| saved.kind == block.label())?;
        let guards = self.guards_for(Some(&backend)).ok()?;
        let saved = self.dir().join(SAVED_BACKEND);
        save_guarded(&own, &saved, &guards)?;
        // Where the block has changed, the engine refuses these settings before it reaches any workspace.
        let done = self.connect(Some(&backend), guards).and_then(|()| self.run_init(&[], environment));
        if done.is_err() {
            let _ = fs::remove_file(&saved);
        }
        done.ok()
    }

    fn init_command(&self, settings: &[String], environment: Environment<'_>) -> Command {
        let mut command = self.command(&["init", "-input=false", "-no-color"]);
        command.args(settings.iter().map(|setting| format!("-backend-config={setting}")));
        command.envs(environment.iter().copied());
        command
    }

    fn run_init(&self, settings: &[String], environment: Environment<'_>) -> Result<(), Failure> {
        let mut command = self.init_command(settings, environment);
        let backend = self.source.backend().map(|(_, block)| block);
        if self.is_hosted() || backend.is_some_and(|block| block.kind == "cloud" || block.label() == "remote") {
            // There is no default workspace to start from.
            let any = || self.connection().hosted?.several().into_iter().next();
            command.envs(self.workspace().or_else(any).map(|name| ("TF_WORKSPACE", name)));
        } else if let Some(workspace) = self.workspace()
            && backend.is_some_and(|block| !matches!(block.label(), "local" | "s3"))
            && self.engine.wrapper.is_none()
        {
            return self.init_in_workspace(&workspace, command.env("TF_WORKSPACE", &workspace));
        }
        self.succeed("init", &mut command).map(drop)
    }

    /// Some backends give the default workspace a state when `init` opens it, so that one is not opened. For a workspace
    /// that is missing, the engine would select another and then create this one. A directory in the way of that stops it.
    fn init_in_workspace(&self, workspace: &str, init: &mut Command) -> Result<(), Failure> {
        let obstacle = self.dir().join(SELECTED_WORKSPACE);
        fs::create_dir_all(&obstacle).map_err(|error| own_error(&error.into()))?;
        let done = self.succeed("init", init);
        let _ = fs::remove_dir(obstacle);
        let is_missing = |error: &RawDiagnostic| {
            ["Currently selected workspace", SELECTED_WORKSPACE, "workspaces not supported"]
                .iter()
                .any(|phrase| error.mentions(phrase))
        };
        match done {
            Err(errors) if errors.iter().any(is_missing) => no_such_workspace(workspace),
            done => done.map(drop),
        }
    }

    /// The default workspace has no state, and cannot be opened. Others may have one all the same.
    fn init_without_default(
        &self,
        backend: &Backend,
        settings: &[String],
        environment: Environment<'_>,
    ) -> Result<(), Failure> {
        // Without its table, pg has no workspace at all.
        let names = if backend.kind == "pg" { Vec::new() } else { self.workspaces()? };
        let Some(other) = names.iter().find(|name| *name != DEFAULT_WORKSPACE) else {
            return self.init_on_empty_state(environment);
        };
        self.set_connection(Connection { lacks_default: true, ..self.connection() });
        self.init_in_workspace(other, self.init_command(settings, environment).env("TF_WORKSPACE", other))
    }

    /// A local state that is empty gives the same plan as the one that the backend was kept from creating.
    fn init_on_empty_state(&self, environment: Environment<'_>) -> Result<(), Failure> {
        let block = format!("terraform {{\n  backend \"local\" {{\n    path = \"{EMPTY_STATE}\"\n  }}\n}}\n");
        fs::write(self.dir().join(EMPTY_STATE_FILE), block).map_err(|error| own_error(&error.into()))?;
        let mut command = self.init_command(&[], environment);
        self.succeed("init", command.arg("-reconfigure").env_remove("TF_CLI_ARGS_init")).map(drop)
    }

    /// Planning in a workspace that does not exist would create it.
    fn check_workspace(&self) -> Result<(), Failure> {
        let Some(workspace) = self.workspace() else { return Ok(()) };
        if self.is_hosted() || self.workspaces()?.contains(&workspace) { Ok(()) } else { no_such_workspace(&workspace) }
    }

    /// A Terragrunt unit with no backend keeps its state in its cache, which is not copied.
    fn recover_unit_state(&self) {
        let cache = self.copy.checkout.join(&self.source.root.dir).join(".terragrunt-cache");
        let files = WalkDir::new(cache)
            .max_depth(8)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".terraform")
            .flatten();
        let newest = files
            .filter(|entry| entry.file_name() == LOCAL_STATE[0])
            .max_by_key(|entry| entry.metadata().ok().and_then(|about| about.modified().ok()));
        let has_backend = self.source.unit_files.iter().any(|(_, file)| file.blocks("remote_state").next().is_some());
        let has_state = has_backend || self.source.backend().is_some() || self.dir().join(LOCAL_STATE[0]).exists();
        if !has_state && let Some(state) = newest {
            let _ = fs::copy(state.path(), self.dir().join(LOCAL_STATE[0]));
        }
    }

    /// The engine's own message quotes the constraint only in a snippet, which is not shown.
    fn explain_version(&self, errors: Failure) -> Failure {
        if !errors.iter().any(|error| error.mentions("Core version")) {
            return errors;
        }
        let why = self.version().and_then(|version| self.engine.mismatch(version, self.source));
        why.map(RawDiagnostic::error).into_iter().chain(errors).collect()
    }
}

fn no_such_workspace(workspace: &str) -> Result<(), Failure> {
    fail(format!(
        "The workspace \"{workspace}\" does not exist, and a plan in it would write state. Create it with `workspace new` first."
    ))
}

/// Copies what an `init` saved of its backend, with the guards' settings in it.
fn save_guarded(from: &Path, to: &Path, guards: &Guards) -> Option<()> {
    let mut saved: Value = serde_json::from_slice(&fs::read(from).ok()?).ok()?;
    for (key, value) in &guards.settings {
        saved["backend"]["config"].as_object_mut()?.insert((*key).to_owned(), value.clone());
    }
    fs::create_dir_all(to.parent()?).ok()?;
    fs::write(to, saved.to_string()).ok()
}

//! `init`, with nothing in reach that it could migrate or create.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use super::providers::{self, Providers};
use super::workdir::{Failure, Workdir, fail, own_error};
use crate::host::copy::copy_tree;

const LOCAL_STATE: [&str; 2] = ["terraform.tfstate", "terraform.tfstate.d"];
const SAVED_BACKEND: &str = ".terraform/terraform.tfstate";

impl Workdir<'_> {
    pub fn init(&self, providers: &Providers) -> Result<(), Failure> {
        // Beside another backend, local state makes `init` offer to migrate it.
        let put_aside = |from: &Path, to: &Path| {
            LOCAL_STATE.iter().for_each(|name| drop(fs::rename(from.join(name), to.join(name))))
        };
        if self.source.backend().is_some() {
            put_aside(&self.dir(), &self.private);
        }
        self.recover_unit_state();
        let done = providers.install(self, |environment| self.init_backend(environment));
        put_aside(&self.private, &self.dir());
        done.map_err(|errors| self.explain_version(errors))?;
        self.check_workspace()
    }

    /// Takes over what `init` made for a side with the same backend, modules and providers.
    pub fn adopt(&self, other: &Workdir<'_>) -> Result<(), Failure> {
        let (from, to) = (other.dir(), self.dir());
        let adopt = || {
            providers::link(&from, &to)?;
            // Copied, not linked: a plan can write inside a module.
            if from.join(".terraform/modules").exists() {
                copy_tree(&from.join(".terraform/modules"), &to.join(".terraform/modules"))?;
            }
            if from.join(SAVED_BACKEND).exists() {
                fs::copy(from.join(SAVED_BACKEND), to.join(SAVED_BACKEND))?;
            }
            Ok(())
        };
        adopt().map_err(|error| own_error(&error))
    }

    fn init_backend(&self, environment: &[(&str, &Path)]) -> Result<(), Failure> {
        let init = || {
            let mut command = self.command(&["init", "-input=false", "-no-color"]);
            command.args(self.source.root.backend_config.iter().map(|setting| format!("-backend-config={setting}")));
            command
                .envs(environment.iter().copied())
                .envs(self.workspace().filter(|_| self.is_hosted()).map(|name| ("TF_WORKSPACE", name)));
            self.succeed("init", &mut command).map(drop)
        };
        // The user may have given `init` backend settings by hand. They hold while the block is unchanged.
        let saved = self.dir().join(SAVED_BACKEND);
        let by_hand = self.source.root.backend_config.is_empty()
            && self.source.backend().is_some()
            && self.source.root.name == self.source.root.dir;
        if by_hand
            && fs::create_dir_all(self.dir().join(".terraform")).is_ok()
            && fs::copy(self.own_data_dir().join("terraform.tfstate"), &saved).is_ok()
        {
            if init().is_ok() {
                return Ok(());
            }
            let _ = fs::remove_file(&saved);
        }
        init()
    }

    /// HCP Terraform has no default workspace to start from.
    pub(super) fn is_hosted(&self) -> bool {
        self.source.backend().is_some_and(|(_, backend)| backend.kind == "cloud" || backend.label() == "remote")
    }

    pub(super) fn workspaces(&self) -> Result<Vec<String>, Failure> {
        let listed = self.succeed("workspace list", &mut self.command(&["workspace", "list"]))?;
        Ok(String::from_utf8_lossy(&listed)
            .lines()
            .map(|line| line.trim_start_matches('*').trim().to_owned())
            .filter(|name| !name.is_empty())
            .collect())
    }

    /// Planning in a workspace that does not exist would create it.
    fn check_workspace(&self) -> Result<(), Failure> {
        let Some(workspace) = self.workspace().filter(|_| !self.is_hosted()) else { return Ok(()) };
        if self.workspaces()?.contains(&workspace) {
            return Ok(());
        }
        fail(format!(
            "The workspace \"{workspace}\" does not exist, and a plan in it would write state. Create it with `workspace new` first."
        ))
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
        if let Some(state) = newest
            .filter(|_| !has_backend && self.source.backend().is_none() && !self.dir().join(LOCAL_STATE[0]).exists())
        {
            let _ = fs::copy(state.path(), self.dir().join(LOCAL_STATE[0]));
        }
    }

    /// The engine's own message quotes the constraint only in a snippet, which is not shown.
    fn explain_version(&self, errors: Failure) -> Failure {
        let about_version = errors.iter().any(|error| error.mentions("Core version"));
        let why = about_version.then(|| self.engine.mismatch(&self.engine.version()?, self.source)).flatten();
        why.map(crate::plan::RawDiagnostic::error).into_iter().chain(errors).collect()
    }
}

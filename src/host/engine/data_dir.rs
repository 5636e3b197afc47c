//! Reads what the user's own `init` and `workspace select` left in the checkout. Nothing here writes.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::host::environment::Environment;

/// A root's `.terraform` directory in the checkout, or the directory that `TF_DATA_DIR` names instead.
pub struct DataDir(PathBuf);

impl DataDir {
    pub fn of(root: &Path, environment: &Environment) -> Self {
        Self::or_at(root, ".terraform", environment)
    }

    /// Like `of`, where the root's `.terraform` directory has been moved to `default`.
    pub(super) fn or_at(root: &Path, default: &str, environment: &Environment) -> Self {
        let named = environment.variable("TF_DATA_DIR").filter(|named| root.join(named) != root.join(".terraform"));
        Self(root.join(named.unwrap_or(default.into())))
    }

    /// The workspace that `workspace select` chose, or `None` for the default workspace.
    pub fn selected_workspace(&self) -> Option<String> {
        let name = fs::read_to_string(self.0.join("environment")).ok()?;
        Some(name.trim().to_owned()).filter(|name| !matches!(name.as_str(), "" | "default"))
    }

    pub(super) fn providers(&self) -> PathBuf {
        self.0.join("providers")
    }

    /// The file in which `init` recorded the backend.
    pub(super) fn backend_file(&self) -> PathBuf {
        self.0.join("terraform.tfstate")
    }

    /// The backend's string settings as `init` recorded them, each as `key=value`. They can be secrets.
    pub fn backend_settings(&self) -> Vec<String> {
        let saved: Value =
            serde_json::from_slice(&fs::read(self.backend_file()).unwrap_or_default()).unwrap_or_default();
        let settings = saved["backend"]["config"].as_object().into_iter().flatten();
        settings.filter_map(|(key, value)| Some(format!("{key}={}", value.as_str()?))).collect()
    }
}

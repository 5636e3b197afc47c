//! Keeps each kind of backend from writing during `init` and `plan`. `-lock=false` is not enough for every backend.
//!
//! To guard another backend, add its case to `Workdir::guards_for`.

use super::backend::Backend;
use super::connection::WriteGuards;
use super::gcs_endpoint;
use super::workdir::{Failure, Workdir, failure_from};
use crate::plan::RawDiagnostic;

const GCS_ENDPOINT: &str = "storage_custom_endpoint";
const GCS_VARIABLES: [&str; 2] = ["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"];
/// The settings that keep the `pg` backend from creating its schema, table and index.
const PG_SKIPS: [&str; 3] = ["skip_schema_creation", "skip_table_creation", "skip_index_creation"];

impl Workdir<'_> {
    /// The write guards for `backend`, which is `None` if the root has no backend or it is not known before `init`. A
    /// root that is being applied gets no guards.
    pub(super) fn guards_for(&self, backend: Option<&Backend>) -> Result<WriteGuards, Failure> {
        let mut guards = WriteGuards::default();
        if self.may_write() {
            return Ok(guards);
        }
        let is_set = |key: &str| backend.is_some_and(|backend| !backend.settings[key].is_null());
        for key in PG_SKIPS {
            guards.variables.push((format!("PG_{}", key.to_uppercase()), "true".into()));
            if is_set(key) {
                guards.settings.push((key, true.into()));
            }
        }
        let kind = backend.map_or("", |backend| &backend.kind);
        // Consul locks every workspace except the default one, just to see whether the workspace has state.
        if kind == "consul" {
            guards.settings.push(("lock", false.into()));
        }
        if kind == "gcs" || self.may_use_gcs_indirectly() {
            let guard = |real: &str| gcs_endpoint::read_only_endpoint(real).map_err(|error| failure_from(&error));
            guards.variables.push((GCS_VARIABLES[0].into(), guard(&self.default_gcs_endpoint(backend))?));
            if let Some(real) = backend.and_then(|backend| backend.text(GCS_ENDPOINT)) {
                guards.settings.push((GCS_ENDPOINT, guard(real)?.into()));
            }
        }
        Ok(guards)
    }

    /// Whether a data source or a Terragrunt file may use a `gcs` backend.
    fn may_use_gcs_indirectly(&self) -> bool {
        let mut data = self.source.modules.iter().flat_map(|module| module.blocks("data"));
        let mut unit_files = self.source.unit_files.iter().filter_map(|(file, _)| self.source.tree.contents(file));
        data.any(|(_, block)| block.text("backend") == Some("gcs")) || unit_files.any(|file| file.text.contains("gcs"))
    }

    /// The Cloud Storage endpoint that the engine would use if the backend's settings name no endpoint.
    fn default_gcs_endpoint(&self, backend: Option<&Backend>) -> String {
        let emulated = self.env_var("STORAGE_EMULATOR_HOST").map(|host| {
            let scheme = if host.contains("://") { "" } else { "http://" };
            format!("{scheme}{}/storage/v1/", host.trim_end_matches('/'))
        });
        let domain = backend.and_then(|backend| backend.text("universe_domain")).map(str::to_owned);
        let domain = domain.or(self.env_var("GOOGLE_BACKEND_UNIVERSE_DOMAIN")).unwrap_or("googleapis.com".into());
        let named = GCS_VARIABLES.iter().find_map(|name| self.env_var(name));
        named.or(emulated).unwrap_or(format!("https://storage.{domain}/storage/v1/"))
    }
}

/// Whether `init` failed only because the backend has no state yet and could not create one.
pub fn means_no_state_yet(backend: &Backend, errors: &[RawDiagnostic]) -> bool {
    // The engines wrap their messages, so whitespace is normalised before matching.
    let words: Vec<&str> = errors
        .iter()
        .flat_map(|error| [&error.summary, &error.detail])
        .flat_map(|text| text.split_whitespace())
        .collect();
    let message = words.join(" ");
    match backend.kind.as_str() {
        "pg" => message.contains("pq: relation") && message.contains(".states\" does not exist"),
        // The backend takes this lock only after it has found no state.
        "azurerm" => message.contains("failed to lock azure state"),
        _ => false,
    }
}

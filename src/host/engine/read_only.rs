//! What each backend has to be told so that `init` and `plan` write nothing. `-lock=false` is not enough for them all.

use super::backend::Backend;
use super::connection::Guards;
use super::gcs;
use super::workdir::{Failure, Workdir, own_error};
use crate::plan::RawDiagnostic;

const GCS_ENDPOINT: &str = "storage_custom_endpoint";
const GCS_VARIABLES: [&str; 2] = ["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"];
const PG_SKIPS: [&str; 3] = ["skip_schema_creation", "skip_table_creation", "skip_index_creation"];

impl Workdir<'_> {
    pub(super) fn guards_for(&self, backend: Option<&Backend>) -> Result<Guards, Failure> {
        let mut guards = Guards::default();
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
        // It locks any workspace but the default one, to see whether that has state.
        if kind == "consul" {
            guards.settings.push(("lock", false.into()));
        }
        if kind == "gcs" || self.may_reach_gcs_otherwise() {
            let guard = |real: &str| gcs::read_only_endpoint(real).map_err(|error| own_error(&error));
            guards.variables.push((GCS_VARIABLES[0].into(), guard(&self.gcs_endpoint(backend))?));
            if let Some(real) = backend.and_then(|backend| backend.text(GCS_ENDPOINT)) {
                guards.settings.push((GCS_ENDPOINT, guard(real)?.into()));
            }
        }
        Ok(guards)
    }

    fn may_reach_gcs_otherwise(&self) -> bool {
        let mut data = self.source.modules.iter().flat_map(|module| module.blocks("data"));
        let mut unit_files = self.source.unit_files.iter().filter_map(|(file, _)| self.source.tree.contents(file));
        data.any(|(_, block)| block.text("backend") == Some("gcs")) || unit_files.any(|file| file.text.contains("gcs"))
    }

    /// Where the backend's settings have none.
    fn gcs_endpoint(&self, backend: Option<&Backend>) -> String {
        let emulated = self.variable("STORAGE_EMULATOR_HOST").map(|host| {
            let scheme = if host.contains("://") { "" } else { "http://" };
            format!("{scheme}{}/storage/v1/", host.trim_end_matches('/'))
        });
        let domain = backend.and_then(|backend| backend.text("universe_domain")).map(str::to_owned);
        let domain = domain.or(self.variable("GOOGLE_BACKEND_UNIVERSE_DOMAIN")).unwrap_or("googleapis.com".into());
        let named = GCS_VARIABLES.iter().find_map(|name| self.variable(name));
        named.or(emulated).unwrap_or(format!("https://storage.{domain}/storage/v1/"))
    }
}

/// Whether `init` failed only because there is no state yet, and it could not make one.
pub fn shows_no_state(backend: &Backend, errors: &[RawDiagnostic]) -> bool {
    // The engines wrap their messages.
    let said: Vec<&str> = errors
        .iter()
        .flat_map(|error| [&error.summary, &error.detail])
        .flat_map(|text| text.split_whitespace())
        .collect();
    let said = said.join(" ");
    match backend.kind.as_str() {
        "pg" => said.contains("pq: relation") && said.contains(".states\" does not exist"),
        // It takes this lock only after it has found no state.
        "azurerm" => said.contains("failed to lock azure state"),
        _ => false,
    }
}

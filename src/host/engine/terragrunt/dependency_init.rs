//! Keeps Terragrunt from creating the state of a dependency that has none yet.
//!
//! Terragrunt runs `init` on a dependency's backend in order to read its outputs, and `azurerm` then writes an empty
//! state. So the launcher starts plangate before such an `init`, in the same directory and with the same credentials.

use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::host::engine::backend::{backend_declared_in, write_empty_state_override};
use crate::host::environment::Environment;
use crate::host::state_stores::StateQuery;
use crate::source::is_configuration;

/// Points the configuration in the current directory at an empty local state, if an `init` with `arguments` would
/// create its real one.
pub fn guard_init(arguments: &[String], environment: &Environment) -> Result<()> {
    let files = fs::read_dir(".")?.flatten().filter(|entry| is_configuration(&entry.file_name().to_string_lossy()));
    let mut texts = files.filter_map(|entry| fs::read_to_string(entry.path()).ok());
    let Some(mut backend) = texts.find_map(|text| backend_declared_in(&text)) else { return Ok(()) };
    for (key, value) in arguments.iter().filter_map(|flag| flag.strip_prefix("-backend-config=")?.split_once('=')) {
        backend.settings[key] = value.into();
    }
    let query = StateQuery {
        kind: &backend.kind,
        settings: &backend.settings,
        workspace: None,
        variable: &|name| environment.variable(name),
        command: &|program| Command::new(program),
    };
    if !backend.is_computed && query.would_be_created() {
        write_empty_state_override(".".as_ref())?;
    }
    Ok(())
}

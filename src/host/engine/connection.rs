//! What a `Workdir` remembers about its backend. `connect.rs` and `write_guards.rs` work it out.

use std::sync::Arc;

use serde_json::Value;

use crate::host::hosted::HostedWorkspaces;

/// What has been worked out about a root's backend for `init` and the commands after it.
#[derive(Clone, Default)]
pub struct BackendConnection {
    pub guards: WriteGuards,
    /// The root's workspaces, if its backend is HCP Terraform.
    pub hosted: Option<Arc<HostedWorkspaces>>,
    /// Whether the default workspace has no state, and the engine fails when it tries to create that state.
    pub lacks_default_state: bool,
}

/// The environment variables and settings that keep a backend from writing.
#[derive(Clone, Default)]
pub struct WriteGuards {
    /// Environment variables. They also reach `terraform_remote_state`, and a backend that Terragrunt generates.
    pub variables: Vec<(String, String)>,
    /// Backend settings, which replace the root's own settings of the same name.
    pub settings: Vec<(&'static str, Value)>,
}

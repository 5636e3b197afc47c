//! What `init` has worked out of a root's backend.

use std::sync::Arc;

use serde_json::Value;

use crate::host::hosted::Hosted;

#[derive(Clone, Default)]
pub struct Connection {
    pub guards: Guards,
    pub hosted: Option<Arc<Hosted>>,
    /// The default workspace has no state, and the engine fails when it tries to make one.
    pub lacks_default: bool,
}

/// What keeps the backend from writing.
#[derive(Clone, Default)]
pub struct Guards {
    /// They also reach `terraform_remote_state`, and a backend that Terragrunt generates.
    pub variables: Vec<(String, String)>,
    /// In place of the backend's own.
    pub settings: Vec<(&'static str, Value)>,
}

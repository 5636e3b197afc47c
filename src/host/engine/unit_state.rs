//! What a working directory, and a whole run, remember of Terragrunt's answers.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use crate::plan::{Digest, FoundUnit, RenderedUnit};

/// What has been found out about a unit by running Terragrunt.
#[derive(Default)]
pub struct UnitState {
    /// The directory in which the engine runs, once `init` has run there.
    pub(super) engine_dir: Mutex<Option<PathBuf>>,
    pub(super) is_set_up: OnceLock<()>,
    pub(super) rendered: OnceLock<Arc<RenderedUnit>>,
    /// The outputs that the unit's dependencies have in their states.
    pub(super) real_outputs: OnceLock<serde_json::Value>,
}

impl UnitState {
    /// The state of a new working directory for the same unit and commit. Terragrunt need not render that again.
    pub(super) fn for_same_unit(&self) -> Self {
        Self { rendered: self.rendered.clone(), ..Self::default() }
    }
}

pub type Listing = Arc<[FoundUnit]>;

/// The answers of `terragrunt find` so far. Listing a whole repository is slow, and every unit in a copy can need it.
#[derive(Clone, Default)]
pub struct UnitListings(pub(super) Arc<Mutex<HashMap<Digest, Arc<OnceLock<Listing>>>>>);

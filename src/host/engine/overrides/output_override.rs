//! Describes the outputs that a preview gives a downstream root, and what can go wrong in giving them.

use std::io;

use crate::plan::{PlannedOutput, StateRead, literal};

/// Why a root could not be edited to read the planned outputs.
#[derive(Debug, thiserror::Error)]
pub enum OverrideError {
    /// The root reads the outputs in a way that no edit can change.
    #[error("the outputs cannot be overridden")]
    Unsupported,
    /// This file may use the outputs. A use that was missed would be planned with today's value, and could hide a
    /// destroy.
    #[error(
        "plangate cannot parse {0}, so it cannot preview how that file uses the outputs of other roots. Check the file's syntax."
    )]
    Unparsable(String),
    #[error(transparent)]
    CannotEdit(#[from] io::Error),
}

pub(super) type Result<T> = std::result::Result<T, OverrideError>;

/// The planned outputs that change in one upstream state, and where the downstream root reads them.
#[derive(Clone, Hash)]
pub struct OutputOverride {
    pub target: OverrideTarget,
    pub outputs: Vec<PlannedOutput>,
}

/// The place in a downstream root that reads an upstream root's outputs.
#[derive(Clone, Hash)]
pub enum OverrideTarget {
    /// One instance of a data source, as a plan recorded it.
    DataSourceInstance(StateRead),
    /// The `terraform_remote_state` block `name` of the module in `dir`. The state that it reads does not exist yet.
    RemoteStateBlock { dir: String, name: String },
    /// Terragrunt's `dependency` block with this name.
    Dependency(String),
    /// The outputs of one `unit` in a `dependency` block that names a whole stack.
    UnitOfStack { dependency: String, unit: String },
}

impl OutputOverride {
    /// The instance of a data source that this overrides, if the target is one.
    pub(super) fn data_source_instance(&self) -> Option<&StateRead> {
        if let OverrideTarget::DataSourceInstance(read) = &self.target { Some(read) } else { None }
    }
}

/// An object expression that maps each output's name to its planned value.
pub(super) fn outputs_object<'a>(outputs: impl Iterator<Item = &'a PlannedOutput>) -> String {
    let members: Vec<String> =
        outputs.map(|output| format!("{} = {}", literal(&output.name), output.expression())).collect();
    format!("{{ {} }}", members.join(", "))
}

//! What Terragrunt has said about a unit, as far as the judge step and the report need it.

use super::links::{OutputLinks, PreviewAccuracy};
use crate::plan::{Exclusion, MockedOutput};
use crate::source::path;

#[derive(Default)]
pub struct UnitConditions {
    /// Why head's unit is left alone, if it is.
    pub exclusion: Option<Exclusion>,
    /// Whether base's unit is left alone and head's is not.
    pub was_excluded: bool,
    pub gap: Option<TerragruntGap>,
    /// The directories that head's unit depends on, or `None` if Terragrunt has not said.
    pub upstream_dirs: Option<Vec<String>>,
    pub mocks: UsedMocks,
    /// Whether base's unit has `prevent_destroy`, and head's does not.
    pub loses_prevent_destroy: bool,
    /// The variable files that the unit loads by a path that only Terragrunt can work out.
    pub var_files: Vec<String>,
}

/// Why no plan shows some of what the merge does to a Terragrunt unit or stack.
#[derive(Clone, Copy, PartialEq)]
pub enum TerragruntGap {
    /// The unit's `exclude` block stops Terragrunt from planning it, but not from applying it.
    ExcludedFromPlans,
    /// The stack's units could not be generated on base, so a removed unit goes unnoticed.
    BaseUnitsNotGenerated,
    /// `extra_arguments` gives a plan a value or a target that an apply does not get.
    ArgumentsForPlansAlone,
    /// An input calls `get_terraform_command()`.
    InputDependsOnCommand,
    /// A hook of `apply` taints or destroys.
    DestroyingHook,
}

/// The mocks in a plan, by what becomes of them.
#[derive(Default)]
pub struct UsedMocks {
    /// The same merge gives the upstream unit these outputs.
    pub until_upstream_is_applied: Vec<MockedOutput>,
    /// An apply uses these too.
    pub applied: Vec<MockedOutput>,
    /// Terragrunt does not allow these in an apply, and nothing gives the upstream unit such outputs.
    pub refused: Vec<MockedOutput>,
}

impl UsedMocks {
    /// Sorts the mocks of a plan. A mock that a preview has replaced by the exact new output is left out.
    pub fn new(mocks: &[MockedOutput], links: &OutputLinks) -> Self {
        let mut used = Self::default();
        for mock in mocks {
            let is_coming = links.upstream.iter().any(|upstream| match upstream.root.dir() {
                dir if dir == mock.upstream_dir => upstream.outputs.contains(&mock.path[0]),
                // The outputs of a stack are named after its units.
                dir => path::is_within(dir, &mock.upstream_dir),
            });
            match (is_coming, mock.is_allowed_in_apply) {
                (true, _) if links.accuracy == PreviewAccuracy::Exact => {}
                (true, _) => used.until_upstream_is_applied.push(mock.clone()),
                (false, true) => used.applied.push(mock.clone()),
                (false, false) => used.refused.push(mock.clone()),
            }
        }
        used
    }
}

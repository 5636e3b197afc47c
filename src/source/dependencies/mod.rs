//! Works out from the source which roots read which other roots' outputs. Where the source does not tell, a dependency
//! is assumed, so an answer may hold too many dependencies but should not hold too few.

mod data_sources;
mod graph;
mod location;
mod order;
mod remote_modules;
mod root_variables;
mod sensitive_outputs;
mod usage;

pub use data_sources::{StateDataSource, state_data_sources};
pub use graph::{Dependencies, Dependency, DependencyKind};
pub use location::StateLocation;
pub use order::{DependencyEdge, dependency_levels, ordering_edges};
pub use remote_modules::{may_fetch_a_state_reader, roots_with_remote_state_readers};
pub use root_variables::EvalContext;
pub use sensitive_outputs::{SecretParts, SensitiveOutputs};
pub use usage::{DependencyUses, UsedOutputs, state_reader_blocks};

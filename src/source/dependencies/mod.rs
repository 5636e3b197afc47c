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

pub use data_sources::state_readings;
pub use graph::{Dependencies, Dependency, Tie};
pub use location::StateLocation;
pub use order::{Edge, levels};
pub use remote_modules::possible_readers;
pub use root_variables::Surroundings;
pub use sensitive_outputs::SensitiveOutputs;
pub use usage::{Used, reader_blocks, unit_dependencies};

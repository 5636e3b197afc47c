//! Which roots read which others' outputs, as far as the source tells. An answer is too wide before it is too narrow.

mod givens;
mod graph;
mod location;
mod order;
mod readings;
mod secrets;
mod unseen;
mod usage;

pub use givens::Surroundings;
pub use graph::{Dependencies, Dependency, Tie};
pub use location::StateLocation;
pub use order::{Edge, levels};
pub use readings::state_readings;
pub use secrets::SensitiveOutputs;
pub use unseen::possible_readers;
pub use usage::{Used, reader_blocks, unit_dependencies};

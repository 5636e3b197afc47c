//! What counts as a secret beyond the engine's marks, and how its copies are found.

mod known;
mod masking;
mod names;
mod scrubber;
mod shapes;

pub use known::Secrets;
pub use masking::Masking;
pub use names::is_secret_name;
pub use scrubber::{Scrubber, is_schema_name};

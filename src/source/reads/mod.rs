//! Which files a configuration can read, worked out without an engine. What cannot be worked out is a doubt,
//! never a gap: every answer here is too wide before it is too narrow.

mod arguments;
mod finder;
mod functions;
mod mention;
mod outline;
mod pattern;
mod scope;
mod value;

pub use finder::Finder;
pub use mention::{Mention, Read, Use};
pub use pattern::Pattern;
pub use scope::{Frame, Place};
pub use value::{ANY, INSIDE, ROOT, TOP, Value, is_exact};

//! What differs between two values, as data. Every text in it is safe to print.

mod edit;
mod lines;
mod pairing;
mod show;
mod values;

pub use edit::{Edit, EditKind, attribute_of};
pub use show::{UNKNOWN, brief, path_text};
pub use values::{between, of_change};

//! What differs between two values, as data. An `Edit` is as secret as the values that it is made from.

mod documents;
mod edit;
mod lines;
mod mask;
mod noise;
mod order;
mod pairing;
mod real;
mod show;
mod transition;
mod values;

pub use edit::{Edit, EditKind, Noise, attribute_of};
pub use mask::Mask;
pub use real::{RealEdit, RealPath};
pub use show::{UNKNOWN, brief, on_one_line, path_text};
pub use transition::{ReviewedValues, Transition};
pub use values::{between, of_change};

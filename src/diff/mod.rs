//! Compares two values from a plan. The result is a list of `Edit`s for a reader, or fingerprints that a later plan is
//! checked against. An `Edit` is as secret as the values that it is made from.

mod canonical;
mod edit;
mod lines;
mod mask;
mod noise;
pub mod object_identity;
mod pairing;
mod show;
mod transition;
mod unredacted;
mod values;
mod yaml;

pub use edit::{Edit, EditKind, Noise, attribute_of};
pub use mask::PathMask;
pub use show::{UNKNOWN, brief, on_one_line, path_text};
pub use transition::{ReviewedValues, SetValue, ValueTransition};
pub use unredacted::{UnredactedEdit, UnredactedPath};
pub use values::{between, of_change};

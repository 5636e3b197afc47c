//! Deletes and creates that are one object, and the blocks that say so.

mod blocks;
mod fixes;
mod identity;
mod matching;
mod proof;
mod shift;

pub use fixes::fixes;
pub use proof::Moves;
pub use shift::{Shift, shifts};

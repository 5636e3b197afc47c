//! Finds deletes and creates that are really one renamed object, and writes the `moved` blocks that would keep the
//! object.

mod between_roots;
mod blocks;
mod identity;
mod matching;
mod proof;
mod shift;

pub use between_roots::{Half, Transfer, transfers};
pub use blocks::moved_block;
pub use matching::Pair;
pub use proof::{Moves, Proof};
pub use shift::{Shift, shifts};

//! Deletes and creates that are one object, and the blocks that say so.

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

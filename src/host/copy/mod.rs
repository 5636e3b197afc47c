//! A private copy of the checkout with one side's files in it, so that a plan can write what it likes.
//! No link in it leads into the checkout.

mod edits;
mod files;
mod generated;
mod links;
mod needs;
mod side;

pub use files::copy_tree;
pub use needs::Needs;
pub use side::{Copy, Extent};

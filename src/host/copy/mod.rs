//! The private copy: a copy of the checkout with one side's files in it, in which a plan can write whatever it likes.
//! During a review, no link in the copy leads into the checkout.

mod edits;
mod files;
mod generated;
mod mirror;
mod needed_files;
mod working_copy;

pub use files::copy_tree;
pub use needed_files::NeededFiles;
pub use working_copy::{CopyExtent, WorkingCopy};

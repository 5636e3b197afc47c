//! Compares a plan that was made after the merge with what reviews showed and labels approved. Nothing here does I/O.

mod objection;
mod post_merge_check;
mod review;

pub use objection::{Objection, ObjectionReason};
pub use post_merge_check::PostMergeCheck;
pub use review::EarlierReview;

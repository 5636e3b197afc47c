//! The steps of a review: select, plan, judge, redact, approve, publish. Each step takes the previous step's result,
//! and each command runs some of the steps.

pub mod approval_inputs;
pub mod approve;
mod gate_status;
pub mod grants;
mod job;
pub mod job_comments;
mod judge;
pub mod overlaps;
pub mod plan;
mod previous_review;
pub mod proven_moves;
pub mod publish;
mod redact;
pub mod select;
mod warning;

pub use gate_status::Conclusion;
pub use job::Job;
pub use judge::judge;
pub use plan::plan;
pub use previous_review::reuse_previous_review;
pub use redact::{Reviewed, redact};

//! The steps of a review: select, plan, judge, redact, approve, publish. Each step takes the previous step's result,
//! and each command runs some of the steps.

mod apply;
pub mod approve;
mod job;
pub mod job_comments;
mod judge;
pub mod merges;
mod plan;
mod previous_review;
mod progress_issue;
pub mod publish;
mod redact;
mod run;
pub mod select;

pub use apply::{Applied, apply};
pub use job::Job;
pub use judge::judge;
pub use plan::plan;
pub use previous_review::reuse_previous_review;
pub use progress_issue::ProgressIssue;
pub use redact::{Reviewed, redact};
pub use run::ApplyRun;

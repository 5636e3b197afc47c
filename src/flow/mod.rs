//! The steps of a review: select, plan, judge, redact, approve, publish. Each step takes the previous step's result,
//! and each command runs some of the steps.

mod apply;
pub mod approve;
mod job;
mod judge;
mod logbook;
pub mod merges;
mod plan;
pub mod publish;
mod recall;
mod redact;
mod run;
pub mod select;
pub mod threads;

pub use apply::{Applied, apply};
pub use job::Job;
pub use judge::judge;
pub use logbook::Logbook;
pub use plan::plan;
#[cfg(test)]
pub use plan::plan_with_environment;
pub use recall::recall;
pub use redact::{Reviewed, redact};
pub use run::ApplyRun;

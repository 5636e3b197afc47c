//! The one flow: select, plan, judge, redact, approve, publish. Each step takes the last one's type, and
//! each command is a slice of them.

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

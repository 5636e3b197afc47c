//! Runs plangate's own steps in process, on plans and repositories that a test makes up.

mod commands;
mod pull_request;
mod recording;
mod repository;

pub use commands::{check, check_with, feed, render, run_with, selection_with};
pub use pull_request::{LABEL, PullRequest};
pub use repository::Repository;

pub use super::common::files::TemporaryFile;
pub use super::common::hcl::{data, module_call};
pub use super::common::plans::{FORMATS, change, deleting, fixture, plan};
pub use super::common::programs::top;
pub use super::common::ran::Ran;
pub use super::common::tier::BOTH_ENGINES;

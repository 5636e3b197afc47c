//! Everything that only `apply` and `verify` need.

pub mod applier;
pub mod check;
pub mod merges;
pub mod progress;
pub mod progress_issue;
pub mod publish;
pub mod push;
pub mod refusal;
pub mod rollout;
pub mod run;
pub mod unapplied_merges;
pub mod verify;

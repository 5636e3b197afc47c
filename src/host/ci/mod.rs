//! The CI job that plangate runs in: on GitHub's Actions runner, or on Gitea's, which behaves like it.
//! Nothing here calls the forge.

mod environment;
mod event;
mod results;

pub use environment::CiEnvironment;
pub use event::{BranchEvent, PullRequestAction, PullRequestEvent, WorkflowTrigger};

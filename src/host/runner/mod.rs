//! The machine that runs the job: GitHub's Actions runner, or Gitea's, which behaves like it.
//! It never calls the forge.

mod context;
mod event;
mod results;

pub use context::{actor, commit, connection, git_access, is_running, job_name, repository_url, run_id, run_url};
pub use event::{BranchEvent, Cause, RequestEvent, Trigger};
pub use results::{log_group, write_outputs, write_summary};

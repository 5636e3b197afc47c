//! A client for HCP Terraform and Terraform Enterprise, which looks up a root's workspaces and the plan of a run.
//! Nothing here writes.

mod api;
mod credentials;
mod runs;
mod workspaces;

pub use workspaces::{HostedWorkspace, HostedWorkspaces, LookupError, WorkspaceQuery};

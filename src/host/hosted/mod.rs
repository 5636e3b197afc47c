//! HCP Terraform and Terraform Enterprise: a root's workspaces, and the plan of a run. Nothing here writes.

mod api;
mod credentials;
mod runs;
mod workspaces;

pub use workspaces::{Hosted, MissingWorkspace, Remote, Wish};

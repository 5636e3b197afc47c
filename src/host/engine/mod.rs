//! Terraform, OpenTofu and Terragrunt, run so that they take no lock and write no state.

mod choose;
mod flags;
mod init;
mod plan;
mod providers;
mod workdir;

pub use choose::Engine;
pub use flags::{implied_files, refresh_is_disabled};
pub use plan::{Attempt, show_saved};
pub use providers::Providers;
pub use workdir::{Settings, Workdir};

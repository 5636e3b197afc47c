//! Terraform, OpenTofu and Terragrunt, run so that they take no lock and write no state. Only `apply` lifts that.

mod apply;
mod backend;
mod choose;
mod connect;
mod connection;
mod data_dir;
mod feed;
mod fetched;
mod flags;
mod gcs;
mod generate;
mod init;
mod left_out;
mod own_path;
mod plan;
mod providers;
mod read_only;
mod remote_run;
mod root_env;
mod saved;
mod state;
mod steering;
mod values;
mod workdir;

pub use choose::Engine;
pub use data_dir::DataDir;
pub use feed::{Feed, NO_STATE_YET, Via};
pub use flags::ADDED_FLAGS;
pub use generate::Generated;
pub use plan::{Attempt, OwnPath, Showing};
pub use providers::Providers;
pub use saved::show_saved;
pub use state::{Workspace, Workspaces};
pub use steering::{steering_variables, steers};
pub use workdir::{Failure, Shared, Workdir, own_error};

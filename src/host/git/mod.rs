//! The `git` program. It reads the user's repository and writes only to a scratch one.
//!
//! Silence from git never means "nothing there": each question is put so that a whole answer can be
//! told from an empty or cut one.

mod commits;
mod objects;
mod remote;
mod repo;
mod run;
mod submodules;
mod trees;
mod worktree;

pub use remote::NotOnRemote;
pub use repo::{Access, Repo};
pub use trees::Listing;
pub use worktree::NewFiles;

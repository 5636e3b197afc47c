//! The `git` program. It reads the user's repository and writes only to a scratch one.

mod commits;
mod repo;
mod trees;

pub use commits::Head;
pub use repo::Repo;
pub use trees::Listing;

//! What a plan's counts do not show. One file for each kind of check; docs/rules.md has them all.

mod access;
mod all;
mod arguments;
mod drift;
mod protection;
mod providers;
mod state;

pub use all::{of_changes, of_root};
pub use state::backend_may_differ;

//! The configuration as written: modules, roots, what each reads, and where a resource is declared.
//! Literals in it may be secrets, so nothing here is printed but names and paths.

mod affected;
mod declared;
mod digests;
mod hcl;
mod inputs;
mod json;
mod locate;
mod module;
pub mod path;
mod pattern;
mod providers;
mod roots;
mod sensitive;
mod syntax;
mod terragrunt;
mod tree;
pub mod unplanned;
mod version;

pub use affected::{Pick, Side, pick};
pub use declared::Declared;
pub use hcl::parse;
pub use inputs::Inputs;
pub use locate::Source;
pub use module::{Dialect, Module, is_override};
pub use providers::LOCK_FILE;
pub use roots::{Root, Selection, discover};
pub use syntax::{Attribute, Block, Expr};
pub use tree::{Contents, Entry, Tree, is_configuration, is_read, is_state};
pub use version::{Pin, allows, lowest_major};

//! Reads the configuration as it is written: modules, roots, the files that each root reads, and where a resource is
//! declared. Literals in the configuration may be secrets, so no literal is printed unless `redact` has seen it.

mod affected;
mod calls;
mod compare;
pub mod dependencies;
mod dialects;
pub mod differences;
mod discover;
mod environments;
mod fetched;
mod graph;
mod hcl;
mod inputs;
mod json;
mod kinds;
mod module;
pub mod path;
mod proposal;
mod providers;
mod reads;
mod root;
mod root_source;
mod settings;
mod settings_files;
pub mod spelling;
mod stack;
mod syntax;
mod terragrunt;
mod tree;
mod version;

pub use affected::{Pick, Roots, Wanted, add_dependents, pick, with_inputs};
pub use discover::{discover, stack_modules};
pub use environments::{Environments, Pairing};
pub use fetched::Fetched;
pub use hcl::parse;
pub use inputs::Inputs;
pub use kinds::{
    CONFIG_FILE, LOCK_FILE, STACK_DIR, STACK_FILE, UNIT_FILE, VERSION_FILES, generating_stack, is_automatic, is_cache,
    is_configuration, is_inert, is_read, is_stack, is_state, is_values, may_be_backend,
};
pub use module::{Dialect, Module, is_override};
pub use proposal::{Proposal, setting};
pub use root::{DEFAULT_WORKSPACE, EnvValue, Root, States};
pub use root_source::{Declared, Source};
pub use settings::{RootBlock, RootSettings};
pub use settings_files::{is_backend_file, is_sample};
pub use syntax::{Attribute, Block, Expr};
pub use tree::{Contents, Entry, Tree, differing, under};
pub use version::{Pin, allows, lowest_major};

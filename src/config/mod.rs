//! `.plangate.hcl`: what it can say, and how it is read.

mod fields;
mod policy;
mod read;

pub use policy::{Approvers, Effect, Policy, Rule};
pub use read::{Config, FILE_NAME};

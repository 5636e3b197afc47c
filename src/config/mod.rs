//! `.plangate.hcl`: what it can say, and how it is read.

mod attribute;
mod cost;
mod env;
mod fields;
mod masking;
mod policy;
mod read;
mod scanner;
mod severity;

pub use cost::CostSource;
pub use masking::Masking;
pub use policy::{Approvers, Effect, Policy};
pub use read::Config;
pub use scanner::{DIR, PLAN, Program, Scanner, VAR_FILE};
pub use severity::Severity;

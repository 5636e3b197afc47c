//! Runs the scanners and the cost estimator that the policy names on one side of a root, and reads what they print.

mod cost;
mod findings;
mod run;
mod sites;
mod unit;

pub use cost::{check_estimate, read_estimate};
pub use run::{ScanTarget, ScannerRunner};
pub use unit::ScannedUnit;

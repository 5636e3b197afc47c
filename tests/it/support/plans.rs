//! Feeds a plan to the built program.

use serde_json::Value;

use super::run::{Ran, Run, plangate};
pub use crate::common::plans::*;

pub fn check(plan: &Value, arguments: &[&str]) -> Ran {
    plangate(&["check"]).args(arguments).feed(plan.to_string().as_bytes())
}

pub fn check_with(config: &str, plan: &Value, arguments: &[&str]) -> Ran {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join(".plangate.hcl"), config).unwrap();
    plangate(&["check"]).args(arguments).current_dir(&dir).feed(plan.to_string().as_bytes())
}

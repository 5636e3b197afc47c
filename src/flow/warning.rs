//! Reports a problem that does not change the verdict.

use crate::host::log;
use crate::output;

/// Adds a warning to the workflow run.
pub fn warn(message: &str) {
    log::raw(&output::annotation("warning", "plangate", None, message));
}

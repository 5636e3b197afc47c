//! Gets a root's cost estimate in Infracost's format, from a command or a file.

use std::io::Read;
use std::path::Path;

use super::run::{ScanTarget, ScannerRunner};
use crate::config::ExternalProgram;
use crate::plan::RawDiagnostic;
use crate::scan::MAX_OUTPUT_BYTES;
use crate::scan::infracost::{self, CostEstimate};

impl ScannerRunner<'_> {
    /// Runs the cost estimator `program`, and reads the estimate that it prints.
    pub fn estimate(&self, program: &ExternalProgram, target: ScanTarget<'_>) -> Result<CostEstimate, RawDiagnostic> {
        let output = self.run(program, target)?;
        if !output.status.success() {
            return Err(target.failure("failed", &output));
        }
        let estimate = infracost::read(&output.stdout)
            .map_err(|error| target.failure(&format!("printed no estimate: {error}"), &output))?;
        check_estimate(estimate)
            .map_err(|error| RawDiagnostic { detail: target.without_temporary_paths(&error.detail), ..error })
    }
}

/// Reads an estimate from the file `name`, which is relative to the directory `top`.
pub fn read_estimate(top: &Path, name: &str) -> Result<CostEstimate, RawDiagnostic> {
    let mut bytes = Vec::new();
    std::fs::File::open(top.join(name))
        .and_then(|file| file.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| RawDiagnostic::error(format!("cannot read {name}: {error}")))?;
    infracost::read(&bytes).map_err(|error| RawDiagnostic::error(format!("cannot use the estimate in {name}: {error}")))
}

/// Rejects an estimate that has no project or has errors. Infracost prices a project that it could not read at 0.
pub fn check_estimate(estimate: CostEstimate) -> Result<CostEstimate, RawDiagnostic> {
    if estimate.projects.is_empty() {
        return Err(RawDiagnostic::from_plangate("has no Infracost project whose path matches this root"));
    }
    let errors: Vec<&str> = estimate.projects.iter().flat_map(|project| &project.errors).map(String::as_str).collect();
    if errors.is_empty() {
        return Ok(estimate);
    }
    Err(RawDiagnostic { detail: errors.join("\n"), ..RawDiagnostic::error("reports an error from Infracost") })
}

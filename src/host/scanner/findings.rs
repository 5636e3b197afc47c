//! Runs a scanner, and turns its SARIF output into results or a failure.

use super::run::{ScanTarget, ScannerRunner};
use super::sites::SiteResolver;
use crate::config::ExternalProgram;
use crate::plan::RawDiagnostic;
use crate::scan::sarif::{self, SarifOutcome};
use crate::scan::{ScannerResults, unparsed};

impl ScannerRunner<'_> {
    pub fn scan(&self, program: &ExternalProgram, target: ScanTarget<'_>) -> Result<ScannerResults, RawDiagnostic> {
        let output = self.run(program, target)?;
        let mut sites = SiteResolver::new(target);
        let mut results = match sarif::read(&output.stdout, &mut |path, line| sites.find(path, line)) {
            Ok(SarifOutcome::Results(results)) => results,
            Ok(SarifOutcome::Failed(message)) => {
                let failure = target.failure("reported that its own run failed", &output);
                return Err(RawDiagnostic {
                    detail: target.without_temporary_paths(&message) + "\n" + &failure.detail,
                    ..failure
                });
            }
            Err(error) => return Err(target.failure(&format!("printed no SARIF: {error}"), &output)),
        };
        // Scanners exit with 1 or 2 when they find something, so a code above 1 is a failure only without findings.
        if results.hits.is_empty() && output.status.code() > Some(1) {
            return Err(target.failure("exited with an error, and reported no finding", &output));
        }
        results.hits.extend(unparsed::find(&output.stderr, &mut |path, line| sites.find(path, line)));
        for hit in &mut results.hits {
            hit.message = target.without_temporary_paths(&hit.message);
        }
        Ok(results)
    }
}

//! A scanner's run, as findings or a failure.

use super::run::{Runner, Target};
use super::sites::Sites;
use crate::config::Program;
use crate::plan::RawDiagnostic;
use crate::scan::sarif::{self, Reading};
use crate::scan::{Results, unparsed};

impl Runner<'_> {
    pub fn scan(&self, program: &Program, target: Target<'_>) -> Result<Results, RawDiagnostic> {
        let output = self.run(program, target)?;
        let mut sites = Sites::new(target);
        let mut results = match sarif::read(&output.stdout, &mut |path, line| sites.find(path, line)) {
            Ok(Reading::Results(results)) => results,
            Ok(Reading::Failed(said)) => {
                let failure = target.failure("says that it has failed", &output);
                return Err(RawDiagnostic {
                    detail: target.without_own_paths(&said) + "\n" + &failure.detail,
                    ..failure
                });
            }
            Err(error) => return Err(target.failure(&format!("printed no SARIF: {error}"), &output)),
        };
        // The tools exit with 1 or 2 for what they have found.
        if results.hits.is_empty() && output.status.code() > Some(1) {
            return Err(target.failure("failed, though it names no finding", &output));
        }
        results.hits.extend(unparsed::find(&output.stderr, &mut |path, line| sites.find(path, line)));
        for hit in &mut results.hits {
            hit.message = target.without_own_paths(&hit.message);
        }
        Ok(results)
    }
}

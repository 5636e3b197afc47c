//! `plangate render`: formats plans.

use anyhow::Result;

use crate::cli::Files;
use crate::flow::{approve, judge, plan, publish, redact, select};
use crate::output::View;

pub fn run(options: &Files) -> Result<u8> {
    let mut reviewed = redact(judge(plan(&select::files(options)?.without_scanners())));
    let code = approve::completeness(&reviewed).exit_code();
    let report = &mut reviewed.report;
    for finding in report.roots.iter_mut().flat_map(|root| &mut root.findings).chain(&mut report.findings) {
        finding.label = None;
    }
    let decided = approve::without_labels(reviewed);
    publish::report(&decided, &options.display, &View::default())?;
    // The process is about to end, which frees it faster.
    std::mem::forget(decided);
    Ok(code)
}

//! `plangate render`: formats plans.

use anyhow::Result;

use crate::cli::Files;
use crate::output::View;
use crate::pipeline::files::{self, PlanFile};
use crate::pipeline::{print, settings};
use crate::report::{Report, Verdict};
use crate::review;

pub fn run(options: &Files) -> Result<u8> {
    let mut report = read(options)?;
    report.approvals.clear();
    report
        .roots
        .iter_mut()
        .flat_map(|root| &mut root.findings)
        .chain(&mut report.findings)
        .for_each(|finding| finding.label = None);
    print::report(&report, &options.display, &View::default())?;
    let code = u8::from(report.verdict() == Verdict::Incomplete);
    // The process is about to end, which frees it faster.
    std::mem::forget(report);
    Ok(code)
}

pub fn read(options: &Files) -> Result<Report> {
    let config = settings::on_disk(&options.setup)?;
    let roots = files::review(
        &PlanFile::all(&options.plans),
        options.base_plan.as_deref(),
        options.setup.engine.as_deref(),
        &config,
        None,
    )?;
    let mut report = Report { roots, ..Report::default() };
    review::finish(&mut report, &config.policy);
    Ok(report)
}

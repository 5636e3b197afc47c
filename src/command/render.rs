//! `plangate render`: formats plans.

use anyhow::Result;

use crate::cli::Files;
use crate::flow::{approve, judge, plan, publish, redact, select};
use crate::output::View;

pub fn run(options: &Files) -> Result<u8> {
    let reviewed = redact(judge(plan(&select::files(options)?.without_scanners())));
    let code = approve::completeness(&reviewed).exit_code();
    let decided = approve::for_render(reviewed);
    publish::report(&decided, &options.display, &View::default())?;
    // The process is about to end, which frees it faster.
    std::mem::forget(decided);
    Ok(code)
}

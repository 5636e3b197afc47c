//! `plangate check`: formats plans, and applies the gate.

use anyhow::Result;

use crate::cli::CheckArgs;
use crate::flow::{approve, judge, plan, publish, redact, select};
use crate::host::ci::CiEnvironment;

pub fn run(options: &CheckArgs, ci: &CiEnvironment) -> Result<u8> {
    let selection = select::files(&options.files, ci)?;
    let reviewed = redact(judge(plan(&selection, &ci.environment)));
    publish::locally(&approve::with_labels(reviewed, &options.labels.labels), &options.files.display, ci)
}

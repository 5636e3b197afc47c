//! `plangate check`: formats plans, and applies the gate.

use anyhow::Result;

use crate::cli::Check;
use crate::flow::{approve, judge, plan, publish, redact, select};

pub fn run(options: &Check) -> Result<u8> {
    let reviewed = redact(judge(plan(&select::files(&options.files)?)));
    publish::locally(&approve::with_labels(reviewed, &options.labels.labels), &options.files.display)
}

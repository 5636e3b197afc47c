//! `plangate check`: formats plans, and applies the gate.

use crate::cli::Check;
use crate::pipeline::print;

pub fn run(options: &Check) -> anyhow::Result<u8> {
    print::gated(super::render::read(&options.files)?, &options.labels, &options.files.display)
}

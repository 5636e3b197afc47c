//! One file for each subcommand. Each returns its exit code.

mod check;
mod ci;
mod demo;
mod drift;
mod fix;

mod render;
mod review;
mod roots;
mod verify;

use crate::cli::Command;

pub fn run(command: &Command) -> anyhow::Result<u8> {
    match command {
        Command::Render(options) => render::run(options),
        Command::Check(options) => check::run(options),
        Command::Review(options) => review::run(options),
        Command::Ci(options) => ci::run(options),
        Command::Roots(options) => roots::run(options),
        Command::Fix(options) => fix::run(options),
        Command::Verify(options) => verify::run(options),
        Command::Drift(options) => drift::run(options),
        Command::Demo(options) => demo::run(options),
    }
}

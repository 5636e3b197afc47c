//! One file for each subcommand. Each returns its exit code.

mod apply;
mod check;
mod ci;
mod demo;
mod drift;
mod fix;
mod init;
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
        Command::Apply(options) => apply::run(options),
        Command::Verify(options) => verify::run(options),
        Command::Drift(options) => drift::run(options),
        Command::Init => init::run(),
        Command::Demo(options) => demo::run(options),
    }
}

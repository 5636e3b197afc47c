//! Runs the built program.

use std::process::Command;

pub use crate::common::programs::{Run, path, program, program_on_path, tools, top};
pub use crate::common::ran::Ran;

pub fn plangate(arguments: &[&str]) -> Command {
    let mut command = program(env!("CARGO_BIN_EXE_plangate"));
    command.args(arguments).current_dir(top());
    command
}

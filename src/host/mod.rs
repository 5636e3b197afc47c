//! Everything with a side effect: processes, files, git, the engines, the forge and the runner.

pub mod actions;
pub mod copy;
pub mod engine;
pub mod forge;
pub mod git;
pub mod interrupt;
pub mod log;
pub mod process;
pub mod scratch;
pub mod token;

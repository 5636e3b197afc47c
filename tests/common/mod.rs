//! Helpers that the tests in process (`src/tests`) share with the tests of the built program (`tests/it`).
#![allow(dead_code, reason = "each of the two suites uses only some of the helpers")]

pub mod comment;
pub mod files;
pub mod hcl;
pub mod histories;
pub mod plans;
pub mod programs;
pub mod ran;
pub mod tier;

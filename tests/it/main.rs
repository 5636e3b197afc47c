//! Tests of the built program, grouped by behaviour. `scripts/test.sh` installs the tools they need.
#![allow(clippy::unwrap_used)]

mod action;
mod after_merge;
mod approval;
mod base_and_head;
mod comment;
mod diffs;
mod explain;
mod failing_closed;
mod faults;
mod gitea;
mod install;
mod monorepo;
mod moves;
mod plan_files;
mod policy;
mod properties;
mod released;
mod roots;
mod rules;
mod secrets;
mod size;
mod support;
mod terragrunt;

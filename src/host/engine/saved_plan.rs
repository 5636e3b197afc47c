//! Turns a binary plan file that was made outside plangate into JSON.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use super::choose::Engine;
use super::workdir::{Failure, failure_from};
use crate::host::{process, token};
use crate::plan::RawDiagnostic;

const TIME_LIMIT: Duration = Duration::from_secs(1_800);

/// Runs `show -json` on `file` until an engine succeeds. The engine needs the initialised directory in which the plan
/// was made, so several directories are tried.
pub fn show_saved(file: &Path, requested: Option<&str>, forge_token: Option<&str>) -> Result<Vec<u8>, Failure> {
    let mut errors = Vec::new();
    for mut command in show_commands(file, requested).map_err(|error| failure_from(&error))? {
        token::withhold(forge_token, &mut command);
        let output = process::run(&mut command, Vec::new(), TIME_LIMIT).map_err(|error| failure_from(&error.into()))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        errors.extend(RawDiagnostic::from_text(&String::from_utf8_lossy(&output.stderr)));
    }
    let mut first = errors.into_iter().next().unwrap_or_else(|| RawDiagnostic::error(""));
    first.summary = format!(
        "Terraform could not read this saved plan: {}\nRun `terraform show -json` on it in the directory where it was made, and pass that output instead",
        first.summary
    );
    Err(vec![first])
}

/// A `show` command for each engine in each likely directory, the likeliest first.
fn show_commands(file: &Path, requested: Option<&str>) -> Result<Vec<Command>> {
    let file = std::path::absolute(file)?;
    let mut dirs = vec![file.parent().unwrap_or(&file).to_owned(), std::env::current_dir()?];
    dirs.dedup();
    dirs.sort_by_key(|dir| !dir.join(".terraform").exists());
    let mut commands = Vec::new();
    for engine in
        Engine::candidates(requested).context("this is a saved plan, which only Terraform or OpenTofu can read")?
    {
        for dir in &dirs {
            let mut command = Command::new(&engine.program);
            command.args(["show", "-json", "-no-color"]).arg(&file).current_dir(dir);
            commands.push(command);
        }
    }
    Ok(commands)
}

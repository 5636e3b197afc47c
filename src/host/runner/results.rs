//! What the runner takes from a step: its summary, its outputs, and groups in its log.

use std::hash::{BuildHasher, RandomState};
use std::io::Write;

use anyhow::{Context, Result};

use super::context::is_running;
use crate::host::environment::variable;
use crate::host::log;
use crate::text::visible;

pub fn write_summary(markdown: &str) -> Result<()> {
    append("GITHUB_STEP_SUMMARY", markdown)
}

pub fn write_outputs(outputs: &[(&str, String)]) -> Result<()> {
    let lines = outputs.iter().map(|(name, value)| format!("{name}={}\n", value.replace(['\r', '\n'], " ")));
    append("GITHUB_OUTPUT", &lines.collect::<String>())
}

fn append(variable_name: &str, text: &str) -> Result<()> {
    let Some(file) = variable(variable_name) else { return Ok(()) };
    let opened = std::fs::OpenOptions::new().create(true).append(true).open(&file);
    let written = opened.and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {variable_name} ({file})"))
}

/// It folds, and the runner takes none of it for a command. Outside a workflow nothing is written.
pub fn log_group(title: &str, lines: &[String]) {
    if !is_running() {
        return;
    }
    let body: String =
        lines.iter().flat_map(|line| line.lines()).map(|line| format!("│ {}\n", visible(line))).collect();
    let token = format!("{:x}", RandomState::new().hash_one(title));
    let title = visible(title).replace('%', "%25");
    log::raw(&format!("::group::{title}\n::stop-commands::{token}\n{body}::{token}::\n::endgroup::\n"));
}

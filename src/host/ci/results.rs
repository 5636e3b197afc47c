//! Hands a step's results to the runner: the job summary, the step's outputs, and folded groups in the log.

use std::hash::{BuildHasher, RandomState};
use std::io::Write;

use anyhow::{Context, Result};

use super::environment::CiEnvironment;
use crate::host::log;
use crate::text::escape_unprintable;

impl CiEnvironment {
    pub fn write_summary(&self, markdown: &str) -> Result<()> {
        append(self.summary_file.as_deref(), "GITHUB_STEP_SUMMARY", markdown)
    }

    pub fn write_outputs(&self, outputs: &[(&str, String)]) -> Result<()> {
        let lines = outputs.iter().map(|(name, value)| format!("{name}={}\n", value.replace(['\r', '\n'], " ")));
        append(self.outputs_file.as_deref(), "GITHUB_OUTPUT", &lines.collect::<String>())
    }

    /// Logs `lines` as a folded group, in which the runner takes nothing for a workflow command.
    /// Outside a workflow, nothing is logged.
    pub fn log_group(&self, title: &str, lines: &[String]) {
        if !self.is_workflow {
            return;
        }
        let body: String = lines
            .iter()
            .flat_map(|line| line.lines())
            .map(|line| format!("│ {}\n", escape_unprintable(line)))
            .collect();
        // The token that switches commands on again is random, so that the logged text cannot contain it.
        let token = format!("{:x}", RandomState::new().hash_one(title));
        let title = escape_unprintable(title).replace('%', "%25");
        log::raw(&format!("::group::{title}\n::stop-commands::{token}\n{body}::{token}::\n::endgroup::\n"));
    }
}

/// Appends `text` to `file`, if the runner gave a file. `variable_name` is the variable that named the file, and is
/// used in the error.
fn append(file: Option<&str>, variable_name: &str, text: &str) -> Result<()> {
    let Some(file) = file else { return Ok(()) };
    let opened = std::fs::OpenOptions::new().create(true).append(true).open(file);
    let written = opened.and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {variable_name} ({file})"))
}

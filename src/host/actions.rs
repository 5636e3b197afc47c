//! The Actions runner: its variables and event file, and the files that it reads after a step.

use std::io::Write;

use anyhow::{Context, Result};
use serde::Deserialize;

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn is_running() -> bool {
    variable("GITHUB_ACTIONS").as_deref() == Some("true")
}

#[derive(Debug, Default, Deserialize)]
pub struct Event {
    pub action: Option<String>,
    pub pull_request: Option<Pull>,
    pub merge_group: Option<MergeGroup>,
    /// The one that was added or removed.
    pub label: Option<Label>,
    /// What an `edited` event changed.
    #[serde(default)]
    changes: serde_json::Value,
}

/// As the event file and the API both give it.
#[derive(Clone, Debug, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub head: Branch,
    pub base: Branch,
    pub user: Option<User>,
    pub labels: Option<Vec<Label>>,
    pub merged_at: Option<String>,
    pub merge_commit_sha: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Branch {
    #[serde(default)]
    pub sha: String,
    #[serde(default, rename = "ref")]
    pub name: String,
    pub repo: Option<Repository>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Repository {
    pub full_name: Option<String>,
    #[serde(default)]
    pub fork: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct User {
    pub login: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Label {
    pub id: Option<u64>,
    pub name: String,
}

#[derive(Debug, Deserialize)]
pub struct MergeGroup {
    pub head_sha: String,
    pub head_ref: String,
    pub base_sha: String,
    pub base_ref: String,
}

impl Event {
    /// `None` outside a workflow.
    pub fn read() -> Result<Option<Self>> {
        let Some(file) = variable("GITHUB_EVENT_PATH") else { return Ok(None) };
        let bytes = std::fs::read(&file).with_context(|| format!("cannot read the event file {file}"))?;
        serde_json::from_slice(&bytes).with_context(|| format!("{file} is not a workflow's event"))
    }

    /// Whether it can come with no new commit. Whoever re-runs a job wants a new plan.
    pub fn may_leave_code_alone(&self) -> bool {
        // The last two are Gitea's.
        matches!(self.action.as_deref(), Some("labeled" | "unlabeled" | "edited" | "label_updated" | "label_cleared"))
            && is_first_attempt()
    }

    pub fn changed_base_branch(&self) -> bool {
        !self.changes["base"].is_null()
    }

    /// Whether adding `label` started this very run, and no replay of it.
    pub fn added(&self, label: &str) -> bool {
        self.action.as_deref() == Some("labeled")
            && self.label.as_ref().is_some_and(|added| added.name.eq_ignore_ascii_case(label))
            && is_first_attempt()
    }
}

fn is_first_attempt() -> bool {
    variable("GITHUB_RUN_ATTEMPT").is_none_or(|attempt| attempt == "1")
}

impl Pull {
    pub fn label(&self, name: &str) -> Option<&Label> {
        self.labels.iter().flatten().find(|label| label.name.eq_ignore_ascii_case(name))
    }

    pub fn author(&self) -> &str {
        self.user.as_ref().map_or("", |user| &user.login)
    }

    /// A deleted fork has no repository.
    pub fn is_from_fork(&self) -> bool {
        let own =
            self.base.repo.as_ref().and_then(|repo| repo.full_name.clone()).or_else(|| variable("GITHUB_REPOSITORY"));
        self.head.repo.as_ref().is_none_or(|repo| {
            repo.full_name.as_ref().zip(own).map_or(repo.fork, |(name, own)| !name.eq_ignore_ascii_case(&own))
        })
    }
}

/// The repository's address in a browser.
pub fn repository_url() -> Option<String> {
    let server = variable("GITHUB_SERVER_URL").unwrap_or_else(|| "https://github.com".into());
    Some(format!("{}/{}", server.trim_end_matches('/'), variable("GITHUB_REPOSITORY")?))
}

pub fn run_id() -> Option<u64> {
    variable("GITHUB_RUN_ID")?.parse().ok()
}

pub fn run_url(id: Option<u64>) -> Option<String> {
    Some(format!("{}/actions/runs/{}", repository_url()?, id?))
}

fn append(variable_name: &str, text: &str) -> Result<()> {
    let Some(file) = variable(variable_name) else { return Ok(()) };
    let written = std::fs::OpenOptions::new()
        .create(true)
        .append(true)
        .open(&file)
        .and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {variable_name} ({file})"))
}

pub fn write_summary(markdown: &str) -> Result<()> {
    append("GITHUB_STEP_SUMMARY", markdown)
}

pub fn write_outputs(outputs: &[(&str, String)]) -> Result<()> {
    append(
        "GITHUB_OUTPUT",
        &outputs
            .iter()
            .map(|(name, value)| format!("{name}={}\n", value.replace(['\r', '\n'], " ")))
            .collect::<String>(),
    )
}

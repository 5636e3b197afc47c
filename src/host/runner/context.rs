//! What the runner's variables say of the job.

use anyhow::{Context, Result};

use crate::host::environment::variable;
use crate::host::forge::Connection;
use crate::host::git::Access;
use crate::host::token;

pub fn is_running() -> bool {
    variable("GITHUB_ACTIONS").as_deref() == Some("true")
}

/// `OWNER/NAME`.
pub fn repository() -> Option<String> {
    variable("GITHUB_REPOSITORY")
}

/// The one that the workflow runs for.
pub fn commit() -> Option<String> {
    variable("GITHUB_SHA")
}

/// Who started the workflow.
pub fn actor() -> Option<String> {
    variable("GITHUB_ACTOR")
}

/// The workflow, job and step. The jobs of one matrix share it.
pub fn job_name() -> String {
    ["GITHUB_WORKFLOW", "GITHUB_JOB", "GITHUB_ACTION"].map(|name| variable(name).unwrap_or_default()).join("\n")
}

pub fn connection() -> Result<Connection> {
    Ok(Connection {
        token: token::find().context("there is no token: set GITHUB_TOKEN")?,
        repository: repository().context("GITHUB_REPOSITORY is not set: it takes OWNER/NAME")?,
        api_url: variable("GITHUB_API_URL").unwrap_or_else(|| "https://api.github.com".into()),
    })
}

pub fn git_access(token: Option<&str>) -> Option<Access> {
    Some(Access { server: server_url()?, token: token?.to_owned() })
}

fn server_url() -> Option<String> {
    Some(variable("GITHUB_SERVER_URL")?.trim_end_matches('/').to_owned())
}

/// The repository's address in a browser.
pub fn repository_url() -> Option<String> {
    Some(format!("{}/{}", server_url().unwrap_or_else(|| "https://github.com".into()), repository()?))
}

pub fn run_id() -> Option<u64> {
    variable("GITHUB_RUN_ID")?.parse().ok()
}

pub fn run_url(id: Option<u64>) -> Option<String> {
    Some(format!("{}/actions/runs/{}", repository_url()?, id?))
}

//! The environment variables with which a runner describes its job.

use anyhow::{Context, Result};

use crate::host::environment::Environment;
use crate::host::forge::ForgeConnection;
use crate::host::git::{GitAccess, GitCredentials};
use crate::host::token;

/// What the runner says about the job. Outside a workflow, most of these are unset.
#[derive(Default)]
pub struct CiEnvironment {
    /// All of the job's variables, including those that are meant for the engine.
    pub environment: Environment,
    /// Whether plangate runs in a GitHub or Gitea Actions workflow.
    pub is_workflow: bool,
    /// The token for the forge's API.
    pub token: Option<String>,
    /// The commit that the workflow runs for.
    pub commit: Option<String>,
    /// The login of the person who started the workflow.
    pub actor: Option<String>,
    /// The names of the workflow, the job and the step, one to a line. All jobs of one matrix share these names.
    pub job_name: String,
    pub run_id: Option<u64>,
    /// The repository's name, as `OWNER/NAME`.
    pub(super) repository: Option<String>,
    pub api_url: Option<String>,
    /// The forge's address in a browser.
    server_url: Option<String>,
    /// The name of the event that started the workflow, such as `pull_request`.
    pub(super) event_name: Option<String>,
    /// The path of the JSON file that describes that event.
    pub(super) event_file: Option<String>,
    /// The branch or tag that the workflow runs for, such as `refs/heads/main`.
    pub(super) git_ref: Option<String>,
    /// Whether this is not the first attempt of the run.
    pub is_rerun: bool,
    named_docs_url: Option<String>,
    pub(super) summary_file: Option<String>,
    pub(super) outputs_file: Option<String>,
}

impl CiEnvironment {
    pub fn new(environment: Environment) -> Self {
        let variable = |name| environment.variable(name);
        let job_name =
            ["GITHUB_WORKFLOW", "GITHUB_JOB", "GITHUB_ACTION"].map(|name| variable(name).unwrap_or_default());
        Self {
            is_workflow: variable("GITHUB_ACTIONS").as_deref() == Some("true"),
            token: token::find(&environment),
            commit: variable("GITHUB_SHA"),
            actor: variable("GITHUB_ACTOR"),
            job_name: job_name.join("\n"),
            run_id: variable("GITHUB_RUN_ID").and_then(|id| id.parse().ok()),
            repository: variable("GITHUB_REPOSITORY"),
            api_url: variable("GITHUB_API_URL"),
            server_url: variable("GITHUB_SERVER_URL").map(|url| url.trim_end_matches('/').to_owned()),
            event_name: variable("GITHUB_EVENT_NAME"),
            event_file: variable("GITHUB_EVENT_PATH"),
            git_ref: variable("GITHUB_REF"),
            is_rerun: variable("GITHUB_RUN_ATTEMPT").is_some_and(|attempt| attempt != "1"),
            named_docs_url: variable("PLANGATE_DOCS_URL").filter(|url| !url.is_empty()),
            summary_file: variable("GITHUB_STEP_SUMMARY"),
            outputs_file: variable("GITHUB_OUTPUT"),
            environment,
        }
    }

    /// The token, but only inside a workflow. Elsewhere a token in the environment is the user's own and may be meant
    /// for the GitHub provider, so plangate neither uses it for git nor keeps it from the engine.
    pub fn workflow_token(&self) -> Option<String> {
        self.token.clone().filter(|_| self.is_workflow)
    }

    /// All that is needed to call the forge's API. The error names the variable that is missing.
    pub fn connection(&self) -> Result<ForgeConnection> {
        Ok(ForgeConnection {
            token: self
                .token
                .clone()
                .context("there is no token for GitHub or Gitea. Set PLANGATE_TOKEN or GITHUB_TOKEN")?,
            repository: self
                .repository
                .clone()
                .context("GITHUB_REPOSITORY is not set. Set it to the repository, as OWNER/NAME")?,
            api_url: self.api_url.clone().unwrap_or_else(|| "https://api.github.com".into()),
            timeout_seconds: self.environment.variable("PLANGATE_HTTP_TIMEOUT"),
        })
    }

    /// How git may reach the checkout, and fetch from the forge with `token`.
    pub fn git_access(&self, token: Option<&str>) -> GitAccess {
        let credentials = self.server_url.clone().zip(token.map(str::to_owned));
        GitAccess {
            credentials: credentials.map(|(server, token)| GitCredentials { server, token }),
            trusts_any_owner: self.environment.is_ci(),
        }
    }

    /// The repository's address in a browser.
    pub fn repository_url(&self) -> Option<String> {
        let server_url = self.server_url.as_deref().unwrap_or("https://github.com");
        Some(format!("{server_url}/{}", self.repository.as_ref()?))
    }

    /// The address of the manual's directory: the one that the job names, or else that of the release.
    pub fn docs_url(&self) -> Option<String> {
        let of_release =
            |repository| format!("https://github.com/{repository}/blob/v{}/docs", env!("CARGO_PKG_VERSION"));
        self.named_docs_url.clone().or(option_env!("PLANGATE_ACTION_REPOSITORY").map(of_release))
    }

    /// The address of this run's page, which has the job summary.
    pub fn run_url(&self) -> Option<String> {
        self.url_of_run(self.run_id)
    }

    pub fn url_of_run(&self, run_id: Option<u64>) -> Option<String> {
        Some(format!("{}/actions/runs/{}", self.repository_url()?, run_id?))
    }
}

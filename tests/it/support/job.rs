//! The variables and files that a runner gives a step.

use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::run::{Ran, Run};

pub struct Job {
    pub variables: Vec<(&'static str, String)>,
    dir: TempDir,
}

impl Job {
    pub fn new(api: &str, server: &str, repository: &str, token: &str, event: &Value) -> Self {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("event"), event.to_string()).unwrap();
        let file = |name: &str| dir.path().join(name).display().to_string();
        let name = if event["merge_group"].is_null() { "pull_request" } else { "merge_group" };
        let words = [
            ("GITHUB_ACTIONS", "true"),
            ("GITHUB_API_URL", api),
            ("GITHUB_SERVER_URL", server),
            ("GITHUB_REPOSITORY", repository),
            ("GITHUB_TOKEN", token),
            ("GITHUB_EVENT_NAME", name),
            ("GITHUB_RUN_ID", "100"),
        ];
        let files = [
            ("GITHUB_EVENT_PATH", file("event")),
            ("GITHUB_OUTPUT", file("output")),
            ("GITHUB_STEP_SUMMARY", file("summary")),
        ];
        Self { variables: words.map(|(name, value)| (name, value.to_owned())).into_iter().chain(files).collect(), dir }
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.to_owned()));
        self
    }

    pub fn run(&self, command: &mut Command) -> Ran {
        command.envs(self.variables.clone()).run()
    }

    /// `ci --plan`, with no checkout.
    pub fn review(&self, plan: &Value, arguments: &[&str]) -> Ran {
        self.with_plan(plan, &[&["ci", "--plan", "plan.json"], arguments].concat())
    }

    pub fn with_plan(&self, plan: &Value, arguments: &[&str]) -> Ran {
        std::fs::write(self.dir.path().join("plan.json"), plan.to_string()).unwrap();
        self.run(super::run::plangate(arguments).current_dir(&self.dir))
    }

    /// `event`, `output` or `summary`.
    pub fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.dir.path().join(name)).unwrap()
    }
}

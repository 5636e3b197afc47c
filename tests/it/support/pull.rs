//! A project with a pull request on the GitHub mock.

use super::github::{GitHub, LABEL};
use super::project::Project;
use super::run::Ran;

pub struct PullRequest {
    pub project: Project,
    pub github: GitHub,
}

impl PullRequest {
    /// The project has the pull request's branch checked out.
    pub fn open(project: Project) -> Self {
        let pull = Self { project, github: GitHub::start() };
        pull.push();
        pull
    }

    pub fn push(&self) -> &Self {
        self.github.edit_pull(|pull| pull.head = self.project.commit());
        self
    }

    pub fn approve(&self) -> &Self {
        self.github.label(LABEL, "writer");
        self
    }

    pub fn ci(&self, action: &str, arguments: &[&str]) -> Ran {
        self.ci_with(action, &[], arguments)
    }

    pub fn ci_with(&self, action: &str, environment: &[(&str, &str)], arguments: &[&str]) -> Ran {
        let mut command = self.project.plangate(&["ci", "--engine", self.project.engine]);
        self.github.job(action).run(command.args(arguments).envs(environment.iter().copied()))
    }
}

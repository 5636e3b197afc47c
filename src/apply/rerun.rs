//! Keeps a re-run from dropping a newer merge. A forge keeps one waiting run for each concurrency group, so a re-run
//! cancels the run that was waiting for a newer commit. The re-run then has to apply that commit, or report it.

use anyhow::Result;

use super::history::BranchHistory;
use super::progress::ApplyProgress;
use super::push::Push;
use crate::host::environment::Environment;
use crate::host::forge::Forge;
use crate::host::git::Repo;
use crate::source::path;
use crate::text::code;

/// The directories that hold workflows, and the actions that belong to them.
const WORKFLOW_DIRS: [&str; 3] = [".github", ".gitea", ".forgejo"];
/// How the names start of the files that an engine or a sign-in step writes. These do not depend on the commit.
const HARMLESS_PREFIXES: [&str; 3] = [".terraform", ".terragrunt-", "gha-creds-"];

/// The workflow job that a run is a step of.
pub trait WorkflowJob {
    /// Why this job, whose earlier steps ran for `own`, cannot apply the commit `newer`. Returns `None` if it can.
    fn obstacle_to(&self, newer: &str, own: &str) -> Result<Option<String>>;
}

/// What a run has to do about commits that are newer than its own.
pub enum NewerMerges {
    /// There are none, or their own runs are still to come.
    NotThisRuns,
    /// The run applies this commit instead of its own.
    TakenOver(String),
    /// The run cannot apply them. The sentence says why, and what to do.
    LeftOver(String),
}

impl NewerMerges {
    pub fn find(
        push: &Push,
        progress: &ApplyProgress,
        history: &dyn BranchHistory,
        forge: &dyn Forge,
        job: &dyn WorkflowJob,
    ) -> Result<Self> {
        let reached = progress.newest.as_deref().map(|newest| history.find(newest)).transpose()?.flatten();
        // Not every runner counts attempts, but a push has only one first run.
        let was_reached = reached.as_ref().map_or(Ok(false), |reached| history.descends_from(reached, &push.commit))?;
        if !push.is_rerun && (push.is_by_hand || !was_reached) {
            return Ok(Self::NotThisRuns);
        }
        // git may have no credentials for the remote.
        let tip = history.tip(push).or_else(|error| forge.tip(&push.branch).map_err(|_| error))?;
        if tip == push.commit || Some(&tip) == reached.as_ref() || !history.descends_from(&tip, &push.commit)? {
            return Ok(Self::NotThisRuns);
        }
        Ok(match job.obstacle_to(&tip, &push.commit)? {
            None => Self::TakenOver(tip),
            Some(obstacle) => Self::LeftOver(format!(
                "The newer commit {} is not applied. Re-running this old run may have cancelled the queued run for that commit. This run cannot apply the newer commit, because {obstacle}. Re-run the run of the newer commit, or start the workflow by hand.",
                code(tip.get(..7).unwrap_or(&tip))
            )),
        })
    }
}

/// The job that plangate really runs in.
pub struct RunnerJob<'a> {
    pub repo: &'a Repo,
    pub environment: &'a Environment,
}

impl WorkflowJob for RunnerJob<'_> {
    fn obstacle_to(&self, newer: &str, own: &str) -> Result<Option<String>> {
        let is_harmless =
            |file: &str| file.split('/').any(|name| HARMLESS_PREFIXES.iter().any(|prefix| name.starts_with(prefix)));
        if let Some(file) = self.repo.files_written_since_checkout()?.iter().find(|file| !is_harmless(file)) {
            return Ok(Some(format!(
                "an earlier step wrote {} for the older commit, and the apply would use that file",
                code(file)
            )));
        }
        let is_workflow = |file: &&String| WORKFLOW_DIRS.iter().any(|dir| path::is_within(file, dir));
        if let Some(file) = self.repo.files_changed_by(newer)?.iter().find(is_workflow) {
            return Ok(Some(format!("it changes {}", code(file))));
        }
        if self.repo.moves_a_submodule(newer)? {
            return Ok(Some("it moves a submodule".into()));
        }
        let short_id = own.get(..7).unwrap_or(own);
        let mut variables = self.environment.variables().filter(|(name, _)| !name.starts_with("GITHUB_"));
        let with_commit = variables.find(|(_, value)| value.contains(short_id));
        Ok(with_commit.map(|(name, _)| format!("the variable {} holds the id of the older commit", code(&name))))
    }
}

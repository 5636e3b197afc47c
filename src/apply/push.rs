//! Works out which commit of which branch a run of `apply` is for.

use anyhow::{Result, ensure};

use crate::host::ci::{BranchEvent, CiEnvironment};
use crate::host::git::Repo;
use crate::text::code;

/// The name of the default branch if git knows its commit but not its name.
const UNNAMED_BRANCH: &str = "HEAD";

/// The commit that a run is for, on the branch that is applied.
pub struct Push {
    pub branch: String,
    pub is_on_default_branch: bool,
    pub commit: String,
    /// The branch's commit before the push, or `None` for a new branch.
    pub before: Option<String>,
    /// Whether the run was started by hand or on a schedule, and not by a push.
    pub is_by_hand: bool,
    /// Whether a person has started the run again.
    pub is_rerun: bool,
}

/// Why `apply` stopped before it planned anything.
#[derive(Debug, thiserror::Error)]
pub enum ApplyError {
    /// The commit must not be applied, for this reason. That is a refusal, and not a failure.
    #[error("{0}")]
    UnfitCommit(String),
    #[error(transparent)]
    Failed(#[from] anyhow::Error),
}

impl Push {
    /// The push that `event` describes. A commit is unfit unless it is on `wanted_branch`, or on the default branch if no
    /// branch is wanted.
    pub fn of(
        repo: &Repo,
        event: &BranchEvent,
        wanted_branch: Option<&str>,
        ci: &CiEnvironment,
    ) -> Result<Self, ApplyError> {
        let commit = repo.resolve(&ci.commit.clone().or(event.after.clone()).unwrap_or(repo.checked_out.clone()))?;
        let other_branch = match wanted_branch.map(short_name) {
            Some(wanted) if !is_default_branch(wanted, repo, event)? => Some(wanted),
            _ => None,
        };
        let branch = branch_to_apply(repo, event, other_branch, &commit)?;
        if let Some(event_branch) =
            event.reference.as_deref().map(short_name).filter(|event_branch| *event_branch != branch)
        {
            return Err(ApplyError::UnfitCommit(format!(
                "Only {} is applied, and this run is for {}. To apply another branch, name it with `--branch`.",
                code(&branch),
                code(event_branch)
            )));
        }
        if !ci.is_workflow && event.reference.is_some() {
            check_against_remote(repo, &commit, ci.commit.is_some() || event.after.is_some(), &branch)?;
        }
        let before = match &event.before {
            Some(before) if before.bytes().all(|digit| digit == b'0') => None,
            Some(before) => Some(before.clone()),
            None => repo.parents(&commit)?.into_iter().next(),
        };
        Ok(Self {
            branch,
            is_on_default_branch: other_branch.is_none(),
            commit,
            before,
            is_by_hand: event.after.is_none(),
            is_rerun: ci.is_rerun,
        })
    }

    /// The branch that is applied, unless that is the default branch.
    pub fn other_branch(&self) -> Option<&str> {
        (!self.is_on_default_branch).then_some(&self.branch)
    }

    /// The name of the branch, or `None` if git knows only its commit.
    pub fn branch_name(&self) -> Option<&str> {
        Some(self.branch.as_str()).filter(|name| *name != UNNAMED_BRANCH)
    }
}

/// The name of `other_branch`, or else of the default branch. Where the event names no branch, git has to show that
/// `commit` is on that branch.
fn branch_to_apply(
    repo: &Repo,
    event: &BranchEvent,
    other_branch: Option<&str>,
    commit: &str,
) -> Result<String, ApplyError> {
    let event_branch = event.reference.as_deref().map(short_name);
    Ok(match (other_branch, &event.default_branch, event_branch) {
        (Some(branch), _, Some(_)) => branch.to_owned(),
        (Some(branch), _, None) => {
            let tip = match repo.last_known_tip(branch, &format!("refs/heads/{branch}"))? {
                Some(tip) => tip,
                None => repo.fetch_tip(branch)?,
            };
            ensure_on_branch(repo, commit, &tip, &code(branch))?;
            branch.to_owned()
        }
        (None, Some(default), Some(_)) => default.clone(),
        (None, ..) => {
            let (name, tip) = default_branch(repo)?;
            if event_branch.is_none() || name == UNNAMED_BRANCH {
                ensure_on_branch(repo, commit, &tip, "the default branch")?;
            }
            event_branch.filter(|_| name == UNNAMED_BRANCH).unwrap_or(&name).to_owned()
        }
    })
}

/// Checks that `commit` belongs to `branch` on the remote. A hand-written event names the branch, but the checkout may be
/// at any commit. Unless the user has named the commit, it must be the branch's newest: a merged pull request's own
/// commits are in the branch's history too, and `apply` would find no review for them.
fn check_against_remote(repo: &Repo, commit: &str, is_named: bool, branch: &str) -> Result<(), ApplyError> {
    // git may have no credentials for the remote.
    let tip = repo.fetch_tip(branch).or_else(|error| repo.last_known_tip(branch, branch)?.ok_or(error))?;
    ensure_on_branch(repo, commit, &tip, &code(branch))?;
    if tip != commit && !is_named {
        let [commit, tip, branch] = [commit, &tip, branch].map(code);
        return Err(ApplyError::UnfitCommit(format!(
            "The checkout is at {commit}, but {branch} has the newer commit {tip}. Check out {branch}, and pull."
        )));
    }
    Ok(())
}

/// The name of a branch without its `refs/heads/`. The name of a tag keeps its prefix, and so is never a branch's.
fn short_name(reference: &str) -> &str {
    reference.strip_prefix("refs/heads/").unwrap_or(reference)
}

/// The default branch's name, without the remote's prefix, and its commit.
fn default_branch(repo: &Repo) -> Result<(String, String)> {
    let (name, tip) = repo.default_branch()?;
    Ok((name.strip_prefix("origin/").unwrap_or(&name).to_owned(), tip))
}

/// Whether `branch` is the default branch. Fails if the default branch's name is not known, because a guess could give
/// one job two records of its progress.
fn is_default_branch(branch: &str, repo: &Repo, event: &BranchEvent) -> Result<bool> {
    if let Some(default) = &event.default_branch {
        return Ok(default == branch);
    }
    let (name, _) = default_branch(repo)?;
    ensure!(
        name != UNNAMED_BRANCH,
        "cannot tell whether {branch} is the default branch. Run `git remote set-head origin --auto` in an earlier step"
    );
    Ok(name == branch)
}

/// Fails unless `commit` is in the history of `tip`. `branch` names the branch of `tip` in the message.
fn ensure_on_branch(repo: &Repo, commit: &str, tip: &str, branch: &str) -> Result<(), ApplyError> {
    if repo.descends_from(tip, commit)? {
        return Ok(());
    }
    Err(ApplyError::UnfitCommit(format!(
        "The commit {} is not on {branch}. `apply` applies only what is merged, so check out {branch} as the remote has it.",
        code(commit)
    )))
}

//! Works out which commits an apply covers.

use anyhow::{Result, ensure};

use super::progress::ApplyProgress;
use crate::flow::select::PushedCommits;
use crate::host::ci::{BranchEvent, CiEnvironment};
use crate::host::git::{NotOnRemote, Repo};
use crate::text::code;

/// The limit on commits to read, as each costs calls to the forge. Changes of older commits count as not reviewed.
const MAX_COMMITS: usize = 500;
/// The name of the default branch if git knows its commit but not its name.
const UNNAMED_BRANCH: &str = "HEAD";

/// The commit that a run is for, on the branch that is applied.
pub struct Push {
    pub branch: String,
    pub is_on_default_branch: bool,
    pub commit: String,
    /// The branch's commit before the push, or `None` for a new branch.
    pub before: Option<String>,
}

/// The commits that are not applied yet.
pub struct CommitRange {
    /// The last applied commit, or `None` if nothing shows which roots differ from what is applied.
    pub since: Option<String>,
    /// The commits, oldest first.
    pub commits: Vec<String>,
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
        let event_branch = event.reference.as_deref().map(short_name);
        let other_branch = match wanted_branch.map(short_name) {
            Some(wanted) if !is_default_branch(wanted, repo, event)? => Some(wanted),
            _ => None,
        };
        let branch = match (other_branch, &event.default_branch, event_branch) {
            (Some(branch), _, Some(_)) => branch.to_owned(),
            (Some(branch), _, None) => {
                let tip = match repo.last_known_tip(branch, &format!("refs/heads/{branch}"))? {
                    Some(tip) => tip,
                    None => repo.fetch_tip(branch)?,
                };
                ensure_on_branch(repo, &commit, &tip, &code(branch))?;
                branch.to_owned()
            }
            (None, Some(default), Some(_)) => default.clone(),
            (None, ..) => {
                let (name, tip) = default_branch(repo)?;
                if event_branch.is_none() || name == UNNAMED_BRANCH {
                    ensure_on_branch(repo, &commit, &tip, "the default branch")?;
                }
                event_branch.filter(|_| name == UNNAMED_BRANCH).unwrap_or(&name).to_owned()
            }
        };
        if let Some(event_branch) = event_branch.filter(|event_branch| *event_branch != branch) {
            return Err(ApplyError::UnfitCommit(format!(
                "Only {} is applied, and this run is for {}. To apply another branch, name it with `--branch`.",
                code(&branch),
                code(event_branch)
            )));
        }
        let before = match &event.before {
            Some(before) if before.bytes().all(|digit| digit == b'0') => None,
            Some(before) => Some(before.clone()),
            None => repo.parents(&commit)?.into_iter().next(),
        };
        Ok(Self { branch, is_on_default_branch: other_branch.is_none(), commit, before })
    }

    /// The branch that is applied, unless that is the default branch.
    pub fn other_branch(&self) -> Option<&str> {
        (!self.is_on_default_branch).then_some(&self.branch)
    }

    /// The commits to select roots by.
    pub fn commits<'a>(&'a self, range: &'a CommitRange) -> PushedCommits<'a> {
        PushedCommits { branch: &self.branch, since: range.since.as_deref(), head: &self.commit }
    }

    /// Whether the push is to `branch`. A pull request merged into another branch was reviewed against another base.
    pub fn is_on(&self, branch: &str) -> bool {
        self.branch == branch || self.branch == UNNAMED_BRANCH
    }

    /// The commits from the last applied one up to this push. A push that is older than an earlier apply is unfit.
    pub fn range(&self, repo: &Repo, progress: &ApplyProgress) -> Result<CommitRange, ApplyError> {
        if let Some(newest) = find(repo, progress.newest.as_deref())?
            && !repo.descends_from(&self.commit, &newest)?
        {
            // This commit does not contain the newest one that an apply has reached. That is allowed only if the branch
            // was rewritten, and this commit is part of its new history.
            if repo.descends_from(&newest, &self.commit)? || !repo.descends_from(&self.tip(repo)?, &self.commit)? {
                let [own, newest] = [&self.commit, &newest].map(|commit| code(commit));
                return Err(ApplyError::UnfitCommit(format!(
                    "{own} is older than {newest}, which an apply has reached. Run the newest run. If that is the first apply, give it a `--base` from before this commit."
                )));
            }
        }
        let Some(since) = find(repo, progress.since.as_deref())? else {
            return Ok(CommitRange { since: None, commits: vec![self.commit.clone()] });
        };
        let is_rewritten = !repo.descends_from(&self.commit, &since)?;
        let mut commits = repo.first_parents(&self.commit, Some(&since), MAX_COMMITS)?;
        if is_rewritten && commits.is_empty() {
            commits.push(self.commit.clone());
        }
        commits.reverse();
        Ok(CommitRange { since: (!is_rewritten).then_some(since), commits })
    }

    /// The commit that the branch is at now.
    fn tip(&self, repo: &Repo) -> Result<String> {
        if self.branch == UNNAMED_BRANCH { Ok(repo.default_branch()?.1) } else { repo.fetch_tip(&self.branch) }
    }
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
    Err(ApplyError::UnfitCommit(format!("The commit {} is not on {branch}.", code(commit))))
}

/// Resolves a commit. Returns `None` if none is given, or if a force push has removed the commit.
fn find(repo: &Repo, commit: Option<&str>) -> Result<Option<String>> {
    match commit.map(|commit| repo.resolve(commit)).transpose() {
        Err(error) if error.is::<NotOnRemote>() => Ok(None),
        found => found,
    }
}

//! Finds the two commits that a review compares.

use anyhow::{Context, Result};

use crate::approval::PullRequestInfo;
use crate::cli::PlanningArgs;
use crate::flow::job::ReviewTarget;
use crate::host::ci::{CiEnvironment, PullRequestEvent};
use crate::host::git::{NewFiles, NotOnRemote, Repo};
use crate::host::{forge, log};
use crate::report::Commits;
use crate::text::code;

/// The base and the proposed change that a review compares.
pub struct Revisions {
    pub commits: Commits,
    pub change: ProposedChange,
    /// The commit that the report's links to head's files point at: the one on the forge whose lines match head's best.
    pub linked_commit: String,
}

/// The change that is to be merged into base.
pub enum ProposedChange {
    /// The files on disk, which are the commit `parent` with any edits.
    WorkingTree {
        parent: String,
        new_files: NewFiles,
    },
    Commit(String),
    /// There is no change: base is planned alone, as for `drift`.
    Nothing,
}

impl Revisions {
    /// Compares `--head`, or else the working tree, with `--base` or the default branch.
    pub fn local(repo: &Repo, options: &PlanningArgs) -> Result<Self> {
        let (base_name, base) = local_base(repo, options)?;
        let (head, change) = match &options.head {
            Some(name) => {
                let commit = repo.resolve(name)?;
                (commit.clone(), ProposedChange::Commit(commit))
            }
            None => (repo.checked_out.clone(), on_disk(&repo.checked_out, NewFiles::Count)),
        };
        Ok(Self {
            linked_commit: head.clone(),
            commits: Commits { base, base_name, head, ..Commits::default() },
            change,
        })
    }

    /// Base alone, with no proposed change, as `drift` needs it.
    pub fn of_branch(repo: &Repo, options: &PlanningArgs) -> Result<Self> {
        let (base_name, base) = local_base(repo, options)?;
        Ok(Self {
            linked_commit: base.clone(),
            commits: Commits { head: base.clone(), base, base_name, ..Commits::default() },
            change: ProposedChange::Nothing,
        })
    }

    /// Compares the pushed commit with the last applied commit.
    pub fn of_push(repo: &Repo, branch: &str, since: Option<&str>, pushed: &str) -> Self {
        let (base, head) = (since.unwrap_or(pushed).to_owned(), pushed.to_owned());
        let change = of_commit(repo, &head);
        Self {
            linked_commit: head.clone(),
            commits: Commits { base, base_name: branch.to_owned(), head, ..Commits::default() },
            change,
        }
    }

    /// Compares what a `ci` job reviews: a pull request, or a commit in the merge queue.
    pub fn of_target(repo: &Repo, target: &ReviewTarget, options: &PlanningArgs, ci: &CiEnvironment) -> Result<Self> {
        match target {
            ReviewTarget::PullRequest(event) => Self::of_pull_request(repo, event, options, ci),
            ReviewTarget::Queued(entry, queue) => {
                let (base, head) = (repo.resolve(&queue.base)?, repo.resolve(&entry.head)?);
                let change = of_commit(repo, &head);
                Ok(Self {
                    linked_commit: head.clone(),
                    commits: Commits { base, base_name: entry.target.clone(), head, ..Commits::default() },
                    change,
                })
            }
        }
    }

    /// Compares a pull request with `--base`, or with the tip of its target branch. The change is `--head` if that is
    /// given, else the files on disk if the checkout is the pull request's code, and else its head commit.
    fn of_pull_request(
        repo: &Repo,
        event: &PullRequestEvent,
        options: &PlanningArgs,
        ci: &CiEnvironment,
    ) -> Result<Self> {
        let pull_request = &event.pull_request;
        // The checkout may be the forge's trial merge of the pull request. On a re-run, that merge is into the commit
        // that was the base when the workflow first ran.
        let merged_into = match &repo.parents(&repo.checked_out)?[..] {
            [base, head] if *head == pull_request.head && !event.is_retargeted => Some(repo.resolve(base)?),
            _ => None,
        };
        let base = match &options.base {
            Some(name) => repo.resolve(name)?,
            None => tip(repo, pull_request, merged_into.as_deref(), ci)?,
        };
        // A job's earlier steps may generate configuration. On a person's machine, a new file is unfinished work.
        let new_files = if ci.environment.is_ci() { NewFiles::Ignore } else { NewFiles::Count };
        let change = match (&options.head, merged_into) {
            (Some(name), _) => ProposedChange::Commit(repo.resolve(name)?),
            (None, Some(parent)) if repo.descends_from(&base, &parent)? => on_disk(&parent, new_files),
            (None, _) if repo.checked_out == pull_request.head => on_disk(&pull_request.head, new_files),
            (None, _) => ProposedChange::Commit(repo.resolve(&pull_request.head)?),
        };
        let linked_commit =
            if let ProposedChange::Commit(commit) = &change { commit } else { &repo.checked_out }.clone();
        Ok(Self {
            commits: Commits {
                base,
                base_name: pull_request.target.clone(),
                head: pull_request.head.clone(),
                ..Commits::default()
            },
            change,
            linked_commit,
        })
    }
}

/// Proposes `commit`. If it is checked out, the edits of earlier workflow steps are included.
fn of_commit(repo: &Repo, commit: &str) -> ProposedChange {
    if commit == repo.checked_out {
        on_disk(commit, NewFiles::Ignore)
    } else {
        ProposedChange::Commit(commit.to_owned())
    }
}

fn on_disk(parent: &str, new_files: NewFiles) -> ProposedChange {
    ProposedChange::WorkingTree { parent: parent.to_owned(), new_files }
}

/// The name and the commit of `--base`, or else of the default branch.
fn local_base(repo: &Repo, options: &PlanningArgs) -> Result<(String, String)> {
    match &options.base {
        Some(name) => Ok((name.clone(), repo.resolve(name)?)),
        None => repo.default_branch(),
    }
}

/// The current tip of the target branch. Against an older commit, resources merged and applied since would seem
/// destroyed.
fn tip(repo: &Repo, pull_request: &PullRequestInfo, merged_into: Option<&str>, ci: &CiEnvironment) -> Result<String> {
    let branch = &pull_request.target;
    let error = match repo.fetch_tip(branch) {
        Ok(tip) => return Ok(tip),
        Err(error) => error,
    };
    let known = if error.is::<NotOnRemote>() {
        log::say(&format!("cannot fetch {branch}, so its last known commit is the base: {error:#}"));
        last_known_tip(repo, pull_request, merged_into)?
    } else {
        // git may have no credentials for the remote, and yet have the commit.
        match ci.connection().and_then(|connection| Ok(forge::connect(&connection)?.tip(branch)?)) {
            Ok(tip) => repo.commit(&tip)?,
            Err(_) => None,
        }
    };
    known.ok_or(error).with_context(|| format!("cannot fetch the base branch {}", code(branch)))
}

/// The base to use when the remote lacks the target branch: the tip that the clone knows, or `merged_into`, the trial
/// merge's first parent, if that is newer or is all there is.
fn last_known_tip(repo: &Repo, pull_request: &PullRequestInfo, merged_into: Option<&str>) -> Result<Option<String>> {
    match (repo.last_known_tip(&pull_request.target, &pull_request.last_known_base)?, merged_into) {
        (Some(known), Some(merged_into)) if repo.is_known_to_descend(merged_into, &known)? => {
            Ok(Some(merged_into.to_owned()))
        }
        (known, merged_into) => Ok(known.or(merged_into.map(str::to_owned))),
    }
}

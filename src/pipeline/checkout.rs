//! The user's repository, and which two commits of it a review is about.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use crate::cli::Planning;
use crate::host::actions::{Event, Pull};
use crate::host::git::{Head, Repo};
use crate::host::scratch::Scratch;
use crate::report::Commits;
use crate::source::path;

pub struct Checkout {
    pub repo: Repo,
    pub scratch: Scratch,
    /// The forge token, where it has to be kept from the engine.
    pub token: Option<String>,
}

pub struct Revisions {
    pub commits: Commits,
    pub head: Head,
    /// The commit on the forge whose lines match head's best.
    pub shown: String,
    /// False where one commit is planned for its own sake.
    pub compares: bool,
}

impl Checkout {
    pub fn open(token: Option<String>) -> Result<Self> {
        let scratch = Scratch::new()?;
        Ok(Self { repo: Repo::open(&scratch, token.clone())?, scratch, token })
    }

    pub fn local(&self, options: &Planning) -> Result<Revisions> {
        let (base_name, base) = match &options.base {
            Some(name) => (name.clone(), self.repo.resolve(name)?),
            None => self.repo.default_branch()?,
        };
        let named = options.head.as_deref().map(|name| self.repo.resolve(name)).transpose()?;
        let head = named.clone().unwrap_or_else(|| self.repo.checked_out.clone());
        Ok(Revisions {
            compares: true,
            shown: head.clone(),
            commits: Commits { base, base_name, head },
            head: named.map_or(Head::WorkingTree { new_files: true }, Head::Commit),
        })
    }

    pub fn of_pull(&self, event: &Event, pull: &Pull, options: &Planning) -> Result<Revisions> {
        let repo = &self.repo;
        let merged_into = match &repo.parents(&repo.checked_out)?[..] {
            // After a change of target branch, GitHub still checks out the merge into the old one.
            [base, head] if *head == pull.head.sha && !event.changed_base_branch() => Some(base.clone()),
            _ => None,
        };
        let (head, shown) = match &options.head {
            None if merged_into.is_some() || repo.checked_out == pull.head.sha => {
                (Head::WorkingTree { new_files: false }, repo.checked_out.clone())
            }
            named => {
                let commit = repo.resolve(named.as_ref().unwrap_or(&pull.head.sha))?;
                (Head::Commit(commit.clone()), commit)
            }
        };
        let base = match options.base.as_ref().or(merged_into.as_ref()) {
            Some(base) => repo.resolve(base)?,
            None => repo.tip(&pull.base.name, &pull.base.sha)?,
        };
        Ok(Revisions {
            commits: Commits { base, base_name: pull.base.name.clone(), head: pull.head.sha.clone() },
            head,
            shown,
            compares: true,
        })
    }

    /// `head` has `base` in it already, or is `base`.
    pub fn of_commits(&self, (base_name, base): (&str, &str), head: &str) -> Result<Revisions> {
        let (base, head) = (self.repo.resolve(base)?, self.repo.resolve(head)?);
        let how = if head == self.repo.checked_out && base != head {
            Head::WorkingTree { new_files: false }
        } else {
            Head::Commit(head.clone())
        };
        Ok(Revisions {
            compares: base != head,
            commits: Commits { base, base_name: base_name.to_owned(), head: head.clone() },
            head: how,
            shown: head,
        })
    }

    pub fn path_of(&self, given: &Path) -> Result<String> {
        within(&self.repo.top, given).with_context(|| format!("{} is outside the repository", given.display()))
    }
}

/// The top of the repository around the current directory, without asking git.
pub fn top() -> Option<PathBuf> {
    std::env::current_dir().ok()?.ancestors().find(|dir| dir.join(".git").exists()).map(Path::to_owned)
}

/// A path as the user gave it, from `top`. It need not exist: a root may have been deleted.
pub fn within(top: &Path, given: &Path) -> Option<String> {
    let absolute = given.canonicalize().or_else(|_| std::path::absolute(given)).ok()?;
    let names =
        absolute.components().filter(|part| *part != Component::RootDir).map(|part| part.as_os_str().to_string_lossy());
    let tidy = PathBuf::from("/").join(path::join(".", &names.collect::<Vec<_>>().join("/")));
    Some(path::join(".", &tidy.strip_prefix(top).ok()?.to_string_lossy()))
}

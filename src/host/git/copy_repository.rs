//! Gives a private copy a git repository of its own, so that a program which asks git gets the answers of a clean
//! checkout. That repository borrows the objects, and has no credentials.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::Result;

use super::repo::{Repo, make_repository};
use super::run::{git, run_checked, text};

/// What the repository in a copy takes over from the user's.
pub struct CopyReferences {
    /// The id that each branch and tag points to, by its full name.
    ids: BTreeMap<String, String>,
    /// The address of the remote `origin`, without a password.
    origin: Option<String>,
}

impl Repo {
    /// Makes `dir` a checkout of `commit`, as Terragrunt's `get_repo_root()` needs it.
    pub fn mark_as_checkout(&self, dir: &Path, commit: &str) -> Result<()> {
        make_repository(&dir.join(".git"), &self.store.join("objects"), commit, false)?;
        if self.is_shallow() {
            fs::copy(self.store.join("shallow"), dir.join(".git/shallow"))?;
        }
        Ok(())
    }

    /// Lists the user's branches and tags. Each of `pinned`, which a module's source names, is fetched if it is missing.
    pub fn references_for_copies(&self, pinned: &[&str]) -> Result<CopyReferences> {
        let format = "--format=%(refname) %(objectname)";
        let listed = text(&self.run(&["for-each-ref", format, "refs/heads", "refs/remotes", "refs/tags"])?);
        let pairs = listed.lines().filter_map(|line| line.split_once(' '));
        let mut ids = BTreeMap::from_iter(pairs.map(|(name, id)| (name.to_owned(), id.to_owned())));
        for name in pinned {
            let is_known = ["heads", "tags"].iter().any(|kind| ids.contains_key(&format!("refs/{kind}/{name}")));
            // If the name does not exist, the engine says so.
            if !is_known && let Ok(commit) = self.resolve(name) {
                let prefix = if commit.starts_with(name) { "pinned-" } else { "" };
                ids.insert(format!("refs/heads/{prefix}{name}"), commit);
            }
        }
        let origin = self.settings()?.into_iter().find(|(key, _)| key == "remote.origin.url");
        Ok(CopyReferences { ids, origin: origin.map(|(_, url)| without_password(&url)) })
    }

    /// Adds `references` to the checkout of `commit` in `dir`. The target `branches` point at `commit`, and the first is
    /// checked out, as it is after the merge.
    pub fn add_references(dir: &Path, references: &CopyReferences, branches: &[String], commit: &str) -> Result<()> {
        let (repository, mut ids) = (dir.join(".git"), references.ids.clone());
        ids.extend(branches.iter().map(|branch| (format!("refs/heads/{branch}"), commit.to_owned())));
        let lines = ids.iter().map(|(name, id)| format!("{id} {name}\n"));
        fs::write(repository.join("packed-refs"), String::from_iter(lines))?;
        if let Some(branch) = branches.first() {
            fs::write(repository.join("HEAD"), format!("ref: refs/heads/{branch}\n"))?;
        }
        if let Some(url) = &references.origin {
            let mut config = fs::File::options().append(true).open(repository.join("config"))?;
            writeln!(config, "[remote \"origin\"]\nurl = {url:?}")?;
        }
        // Without an index, git takes every file for deleted.
        run_checked(git(dir).args(["read-tree", "HEAD"]), Vec::new()).map(drop)
    }
}

fn without_password(url: &str) -> String {
    match url.split_once("://") {
        Some((scheme, rest)) if scheme.starts_with("http") => {
            format!("{scheme}://{}", rest.rsplit('@').next().unwrap_or(rest))
        }
        _ => url.to_owned(),
    }
}

//! Finds base, and makes head: the pull request merged into base.

use anyhow::{Context, Result, bail};

use super::remote::Depth;
use super::repo::Repo;
use super::run::{attempt, cut_short, id_of, succeed, text};
use crate::text::{code, code_list};

const REMOTE_HEAD: &str = "refs/remotes/origin/HEAD";

impl Repo {
    /// A commit that may be only on the remote.
    pub fn resolve(&self, name: &str) -> Result<String> {
        if let Some(commit) = self.first_commit(&[name, &format!("origin/{name}")])? {
            return Ok(commit);
        }
        let on_remote = name.strip_prefix("origin/").unwrap_or(name);
        self.fetch(on_remote, Depth::One).with_context(|| format!("cannot find the commit {}", code(name)))
    }

    fn first_commit(&self, names: &[&str]) -> Result<Option<String>> {
        for name in names {
            if let Some(commit) = self.commit(name)? {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }

    /// The default branch's name and commit.
    pub fn default_branch(&self) -> Result<(String, String)> {
        let named = self.remote_default()?;
        for name in named.as_deref().into_iter().chain(["main", "master"]) {
            // A local branch that is behind would make merged work look like this branch's.
            if let Some(commit) = self.commit(&format!("refs/remotes/origin/{name}"))? {
                return Ok((format!("origin/{name}"), commit));
            }
            if let Some(commit) = self.commit(&format!("refs/heads/{name}"))? {
                return Ok((name.to_owned(), commit));
            }
        }
        let commit = self.fetch("HEAD", Depth::One);
        Ok(("origin/HEAD".into(), commit.context("cannot tell the default branch: name the base with `--base`")?))
    }

    /// The remote's default branch, where the clone knows it.
    fn remote_default(&self) -> Result<Option<String>> {
        if self.commit(REMOTE_HEAD)?.is_none() {
            return Ok(None);
        }
        // In a clone of one branch, the remote's HEAD is that branch; only the remote knows better.
        let refspec = self.settings()?.into_iter().rfind(|(key, _)| key == "remote.origin.fetch");
        if refspec.is_some_and(|(_, refspec)| !refspec.contains('*')) {
            return Ok(None);
        }
        let answer =
            String::from_utf8_lossy(&self.run(&["rev-parse", "--symbolic-full-name", REMOTE_HEAD])?).into_owned();
        let full_name = answer.strip_suffix('\n').ok_or_else(|| cut_short("the default branch"))?;
        Ok(full_name.strip_prefix("refs/remotes/origin/").map(str::to_owned))
    }

    /// The tip of a branch as it is on the remote now.
    pub fn fetch_tip(&self, branch: &str) -> Result<String> {
        self.fetch(&format!("refs/heads/{branch}"), Depth::One)
    }

    /// The tip of a branch as far as the clone knows, or else `commit`, if it has that.
    pub fn last_known_tip(&self, branch: &str, commit: &str) -> Result<Option<String>> {
        self.first_commit(&[&format!("refs/remotes/origin/{branch}"), &format!("refs/heads/{branch}"), commit])
    }

    /// Whether `later` has `earlier` in its history, which a shallow clone fetches to find out.
    pub fn descends_from(&self, later: &str, earlier: &str) -> Result<bool> {
        if later == earlier || self.parents(later)?.iter().any(|parent| parent == earlier) {
            return Ok(true);
        }
        Ok(self.common_ancestor(later, earlier)?.is_some_and(|common| common == earlier))
    }

    /// The commits that a branch has been at, from `commit` back. It stops before `since`, and after `most`.
    pub fn first_parents(&self, commit: &str, since: Option<&str>, most: usize) -> Result<Vec<String>> {
        if self.is_shallow() && since.is_none() {
            self.fetch(commit, Depth::Whole).context("the clone is shallow, and its history cannot be fetched")?;
        }
        let (limit, stop) = (format!("--max-count={most}"), since.map(|since| format!("^{since}")));
        let arguments = ["rev-list", "--first-parent", &limit, commit].into_iter().chain(stop.as_deref());
        Ok(text(&self.run(&Vec::from_iter(arguments))?).lines().map(str::to_owned).collect())
    }

    /// By the history that is here.
    pub fn is_known_to_descend(&self, later: &str, earlier: &str) -> Result<bool> {
        Ok(self.merge_base(later, earlier)?.is_some_and(|common| common == earlier))
    }

    fn common_ancestor(&self, one: &str, other: &str) -> Result<Option<String>> {
        if self.is_shallow() && self.merge_base(one, other)?.is_none() {
            let deepened = self.fetch(other, Depth::Whole).or_else(|_| self.fetch("HEAD", Depth::Whole));
            deepened.context("the clone is too shallow to merge head into base, and its history cannot be fetched")?;
        }
        self.merge_base(one, other)
    }

    fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        let output = attempt(self.command().args(["merge-base", one, other]), Vec::new())?;
        if !output.status.success() {
            return Ok(None);
        }
        id_of("the merge base", &output.stdout).map(Some)
    }

    /// `parent` where that has `tree`. Else a commit on top of it, which is the same in every run.
    pub fn commit_with(&self, tree: &str, parent: &str) -> Result<String> {
        if self.tree_of(parent)? == tree {
            return Ok(parent.to_owned());
        }
        let mut command = self.command();
        command.envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2000-01-02T00:00:00Z")));
        command.args(["commit-tree", "--no-gpg-sign", "-m", "head", "-p", parent, tree]);
        id_of("head", &succeed(&mut command, Vec::new())?)
    }

    /// The tree that results from merging `tree`, which grew out of `commit`, into `base`.
    pub fn merge(&self, base: &str, commit: &str, tree: &str) -> Result<String> {
        if self.descends_from(commit, base)? {
            return Ok(tree.to_owned());
        }
        let edited = id_of("head", &self.run(&["commit-tree", "--no-gpg-sign", "-m", "head", "-p", commit, tree])?)?;
        let mut command = self.command();
        command.args(["merge-tree", "--write-tree", "--name-only", "--no-messages", base, &edited]);
        let merged = attempt(&mut command, Vec::new())?;
        let answer = text(&merged.stdout);
        let mut lines = answer.lines();
        match (merged.status.code(), lines.next()) {
            (Some(0), Some(tree)) => id_of("the merge", tree.as_bytes()),
            (Some(1), Some(_)) => {
                bail!("head conflicts with base in {}. Resolve that, then review again", code_list(lines, 5))
            }
            _ => bail!("cannot merge head into base (this needs git 2.38 or later): {}", text(&merged.stderr)),
        }
    }
}

//! Finds the base commit, and makes head, which is the pull request merged into base.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};

use super::remote::FetchDepth;
use super::repo::Repo;
use super::run::{parse_id, run_checked, run_unchecked, text, truncated_answer};
use crate::text::{code, code_list};

const REMOTE_HEAD: &str = "refs/remotes/origin/HEAD";

impl Repo {
    /// The id of the commit that `name` refers to. The commit is fetched if only the remote has it.
    pub fn resolve(&self, name: &str) -> Result<String> {
        if let Some(commit) = self.first_commit(&[name, &format!("origin/{name}")])? {
            return Ok(commit);
        }
        let on_remote = name.strip_prefix("origin/").unwrap_or(name);
        self.fetch(on_remote, FetchDepth::One).with_context(|| format!("cannot find the commit {}", code(name)))
    }

    /// The commit of the first name that the repository knows.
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
            // The remote's branch comes first. If the local one is behind, commits that are already merged would look
            // like part of the change under review.
            if let Some(commit) = self.commit(&format!("refs/remotes/origin/{name}"))? {
                return Ok((format!("origin/{name}"), commit));
            }
            if let Some(commit) = self.commit(&format!("refs/heads/{name}"))? {
                return Ok((name.to_owned(), commit));
            }
        }
        let commit = self.fetch("HEAD", FetchDepth::One);
        Ok(("origin/HEAD".into(), commit.context("cannot tell the default branch: name the base with `--base`")?))
    }

    /// The name of the default branch, as far as the clone tells it without a fetch.
    pub fn known_default_branch(&self) -> Option<String> {
        let exists = |name: &&str| self.last_known_tip(name, name).is_ok_and(|tip| tip.is_some());
        let only_branch = || {
            let listed =
                self.run(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/remotes"]).ok()?;
            let listed = text(&listed);
            let mut names = BTreeSet::from_iter(listed.lines().map(|name| name.trim_start_matches("origin/")));
            names.pop_first().filter(|_| names.is_empty()).map(str::to_owned)
        };
        let usual = || ["main", "master"].into_iter().find(exists).map(str::to_owned);
        self.remote_default().ok().flatten().or_else(usual).or_else(only_branch)
    }

    /// The remote's default branch, where the clone knows it.
    fn remote_default(&self) -> Result<Option<String>> {
        if self.commit(REMOTE_HEAD)?.is_none() {
            return Ok(None);
        }
        // In a single-branch clone, `origin/HEAD` names the cloned branch, which need not be the default one.
        let refspec = self.settings()?.into_iter().rfind(|(key, _)| key == "remote.origin.fetch");
        if refspec.is_some_and(|(_, refspec)| !refspec.contains('*')) {
            return Ok(None);
        }
        let answer =
            String::from_utf8_lossy(&self.run(&["rev-parse", "--symbolic-full-name", REMOTE_HEAD])?).into_owned();
        let full_name = answer.strip_suffix('\n').ok_or_else(|| truncated_answer("the default branch"))?;
        Ok(full_name.strip_prefix("refs/remotes/origin/").map(str::to_owned))
    }

    /// Fetches the tip of a branch as it is on the remote now.
    pub fn fetch_tip(&self, branch: &str) -> Result<String> {
        self.fetch(&format!("refs/heads/{branch}"), FetchDepth::One)
    }

    /// The tip of a branch as far as the clone knows, or else `commit`, if the clone has that commit.
    pub fn last_known_tip(&self, branch: &str, commit: &str) -> Result<Option<String>> {
        self.first_commit(&[&format!("refs/remotes/origin/{branch}"), &format!("refs/heads/{branch}"), commit])
    }

    /// Whether `earlier` is `later` or one of its ancestors. A shallow clone fetches more history to find out.
    pub fn descends_from(&self, later: &str, earlier: &str) -> Result<bool> {
        if later == earlier || self.parents(later)?.iter().any(|parent| parent == earlier) {
            return Ok(true);
        }
        Ok(self.common_ancestor(later, earlier)?.is_some_and(|common| common == earlier))
    }

    /// The commits that a branch has been at, from `commit` back. The list stops before `since`, and has at most `most`
    /// commits.
    pub fn first_parents(&self, commit: &str, since: Option<&str>, most: usize) -> Result<Vec<String>> {
        if self.is_shallow() && since.is_none() {
            self.fetch(commit, FetchDepth::Whole).context(
                "the clone is shallow, and its history cannot be fetched. Set `fetch-depth: 0` on the checkout step",
            )?;
        }
        let (limit, stop) = (format!("--max-count={most}"), since.map(|since| format!("^{since}")));
        let arguments = ["rev-list", "--first-parent", &limit, commit].into_iter().chain(stop.as_deref());
        Ok(text(&self.run(&Vec::from_iter(arguments))?).lines().map(str::to_owned).collect())
    }

    /// Like `descends_from`, but uses only the local history and never fetches.
    pub fn is_known_to_descend(&self, later: &str, earlier: &str) -> Result<bool> {
        Ok(self.merge_base(later, earlier)?.is_some_and(|common| common == earlier))
    }

    /// The merge base of two commits. A shallow clone fetches its history if no merge base is found without it.
    fn common_ancestor(&self, one: &str, other: &str) -> Result<Option<String>> {
        if self.is_shallow() && self.merge_base(one, other)?.is_none() {
            let deepened = self.fetch(other, FetchDepth::Whole).or_else(|_| self.fetch("HEAD", FetchDepth::Whole));
            deepened.context(
                "the clone is too shallow to merge this change into the base branch, and its history cannot be fetched. Set `fetch-depth: 0` on the checkout step",
            )?;
        }
        self.merge_base(one, other)
    }

    fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        let output = run_unchecked(self.command().args(["merge-base", one, other]), Vec::new())?;
        if !output.status.success() {
            return Ok(None);
        }
        parse_id("the merge base", &output.stdout).map(Some)
    }

    /// A commit that has `tree`: either `parent` itself, or a new commit on top of `parent` whose id is the same in
    /// every run.
    pub fn commit_with(&self, tree: &str, parent: &str) -> Result<String> {
        if self.tree_of(parent)? == tree {
            return Ok(parent.to_owned());
        }
        let mut command = self.command();
        command.envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2000-01-02T00:00:00Z")));
        command.args(["commit-tree", "--no-gpg-sign", "-m", "head", "-p", parent, tree]);
        parse_id("head", &run_checked(&mut command, Vec::new())?)
    }

    /// Merges `tree` into `base`, and returns the merged tree's id. `tree` has the files of `commit`, with any
    /// uncommitted edits.
    pub fn merge(&self, base: &str, commit: &str, tree: &str) -> Result<String> {
        if self.descends_from(commit, base)? {
            return Ok(tree.to_owned());
        }
        let edited = parse_id("head", &self.run(&["commit-tree", "--no-gpg-sign", "-m", "head", "-p", commit, tree])?)?;
        let mut command = self.command();
        command.args(["merge-tree", "--write-tree", "--name-only", "--no-messages", base, &edited]);
        let merged = run_unchecked(&mut command, Vec::new())?;
        let answer = text(&merged.stdout);
        let mut lines = answer.lines();
        match (merged.status.code(), lines.next()) {
            (Some(0), Some(tree)) => parse_id("the merge", tree.as_bytes()),
            (Some(1), Some(_)) => {
                bail!(
                    "this change conflicts with the base branch in {}. Resolve the conflict, and run the review again",
                    code_list(lines, 5)
                )
            }
            _ => bail!(
                "cannot merge this change into the base branch (this needs git 2.38 or later): {}",
                text(&merged.stderr)
            ),
        }
    }
}

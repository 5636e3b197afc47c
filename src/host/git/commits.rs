//! Finds base, and makes head: the pull request merged into base.

use anyhow::{Context, Result, bail};

use super::repo::{Repo, attempt, succeed, text};
use crate::host::log;
use crate::source::{is_configuration, is_read};
use crate::text::code;

/// What is to be merged into base.
#[derive(Clone, Debug)]
pub enum Head {
    /// With its edits, and where `new_files` is set, the configuration that git does not track yet.
    WorkingTree {
        new_files: bool,
    },
    Commit(String),
}

pub struct WorkingTree {
    pub id: String,
    /// Variable files that git neither tracks nor ignores.
    pub loose_values: Vec<String>,
}

impl Repo {
    /// A commit that may be only on the remote.
    pub fn resolve(&self, name: &str) -> Result<String> {
        let local = self.commit(name).or_else(|| self.commit(&format!("origin/{name}")));
        let fetched = || self.fetch(name.strip_prefix("origin/").unwrap_or(name), false);
        local.map_or_else(fetched, Ok).with_context(|| format!("cannot find the commit {}", code(name)))
    }

    /// The default branch's name and commit.
    pub fn default_branch(&self) -> Result<(String, String)> {
        let names = [
            "refs/remotes/origin/HEAD",
            "refs/remotes/origin/main",
            "refs/heads/main",
            "refs/remotes/origin/master",
            "refs/heads/master",
        ];
        let listed =
            text(&self.run(&[&["for-each-ref", "--format=%(refname) %(objectname) %(symref)"], &names[..]].concat())?);
        let refs: Vec<Vec<&str>> = listed.lines().map(|line| line.split_whitespace().collect()).collect();
        // In a clone of one branch, the remote's HEAD is that branch; only the remote knows better.
        let single = || self.run(&["config", "remote.origin.fetch"]).is_ok_and(|spec| !spec.contains(&b'*'));
        let named = refs
            .iter()
            .find(|fields| fields.len() == 3)
            .filter(|_| !single())
            .and_then(|fields| fields[2].strip_prefix("refs/remotes/origin/"));
        let usual = ["main", "master"]
            .into_iter()
            .find(|name| refs.iter().any(|fields| fields[0].ends_with(&format!("/{name}"))));
        let Some(name) = named.or(usual) else {
            let commit =
                self.fetch("HEAD", false).context("cannot tell the default branch: name the base with `--base`")?;
            return Ok(("origin/HEAD".into(), commit));
        };
        let tip = |prefix: &str| {
            let full = format!("{prefix}/{name}");
            refs.iter()
                .find(|fields| fields[0] == full)
                .map(|fields| fields[1].to_owned())
                .or_else(|| usual.is_none_or(|usual| usual != name).then(|| self.commit(&full))?)
        };
        // A local branch that is behind would make merged work look like this branch's.
        match (tip("refs/remotes/origin"), tip("refs/heads")) {
            (Some(remote), _) => Ok((format!("origin/{name}"), remote)),
            (None, local) => Ok((name.to_owned(), local.context("the default branch has no commit")?)),
        }
    }

    /// The tip of a pull request's target branch as it is now. The event's own can be stale.
    pub fn tip(&self, branch: &str, last_known: &str) -> Result<String> {
        self.fetch(&format!("refs/heads/{branch}"), false).or_else(|error| {
            let known =
                [format!("refs/remotes/origin/{branch}"), format!("refs/heads/{branch}"), last_known.to_owned()];
            let commit = known.iter().find_map(|name| self.commit(name));
            commit.iter().for_each(|_| {
                log::say(&format!("cannot fetch {branch}, so its last known commit is the base: {error:#}"))
            });
            commit.ok_or_else(|| error.context(format!("cannot fetch the base branch {}", code(branch))))
        })
    }

    /// Read from the commit itself, since a shallow clone hides them from every other command.
    pub fn parents(&self, commit: &str) -> Result<Vec<String>> {
        let object = text(&self.run(&["cat-file", "commit", commit])?);
        Ok(object
            .lines()
            .take_while(|line| !line.is_empty())
            .filter_map(|line| line.strip_prefix("parent "))
            .map(str::to_owned)
            .collect())
    }

    /// The tree of the files on disk that git tracks.
    pub fn working_tree(&self, new_files: bool) -> Result<WorkingTree> {
        self.run(&["add", "--update"])?;
        let untracked =
            if new_files { self.run(&["ls-files", "-z", "--others", "--exclude-standard"])? } else { Vec::new() };
        // Any other untracked file is the machine's, not the change's, and both sides get it.
        let is_edit = |file: &str| {
            let name = crate::source::path::name(file);
            is_read(file)
                && (is_configuration(file) && !crate::source::is_override(file)
                    || matches!(name, "terragrunt.hcl" | ".plangate.hcl"))
        };
        let added: Vec<u8> = untracked
            .split_inclusive(|byte| *byte == 0)
            .filter(|file| is_edit(&String::from_utf8_lossy(&file[..file.len() - 1])))
            .flatten()
            .copied()
            .collect();
        if !added.is_empty() {
            succeed(self.command().args(["update-index", "--add", "-z", "--stdin"]), added)?;
        }
        let loose_values = text(&untracked)
            .split('\0')
            .filter(|file| is_read(file) && file.contains(".tfvars"))
            .map(str::to_owned)
            .collect();
        Ok(WorkingTree { id: text(&self.run(&["write-tree"])?), loose_values })
    }

    /// The tree that results from merging `tree`, which grew out of `commit`, into `base`.
    pub fn merge(&self, base: &str, commit: &str, tree: &str) -> Result<String> {
        let succeeds = |arguments: &[&str]| self.run(arguments).is_ok();
        if base == commit
            || succeeds(&["merge-base", "--is-ancestor", base, commit])
            || self.parents(commit)?.iter().any(|parent| parent == base)
        {
            return Ok(tree.to_owned());
        }
        if self.is_shallow() && !succeeds(&["merge-base", base, commit]) {
            let deepened = self.fetch(base, true).or_else(|_| self.fetch("HEAD", true));
            deepened.context("the clone is too shallow to merge head into base, and its history cannot be fetched")?;
        }
        let edited = text(&self.run(&["commit-tree", "--no-gpg-sign", "-m", "head", "-p", commit, tree])?);
        let merged = attempt(
            self.command().args(["merge-tree", "--write-tree", "--name-only", "--no-messages", base, &edited]),
            Vec::new(),
        )?;
        let listing = text(&merged.stdout);
        let mut lines = listing.lines();
        match (merged.status.code(), lines.next()) {
            (Some(0), Some(tree)) => Ok(tree.to_owned()),
            (Some(1), Some(_)) => bail!(
                "head conflicts with base in {}. Resolve that, then review again",
                crate::text::code_list(lines, 5)
            ),
            _ => bail!("cannot merge head into base (this needs git 2.38 or later): {}", text(&merged.stderr)),
        }
    }
}

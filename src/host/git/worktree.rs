//! Lists the files on disk: the tracked files as a git tree, and the untracked files by name.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use super::repo::{Repo, copy_index};
use super::run::{fields, nul_separated, parse_id, run_checked, run_unchecked, text, truncated_answer};
use super::trees::TreeListing;
use crate::source::{
    CONFIG_FILE, STACK_FILE, UNIT_FILE, configures_engine, generating_stack, is_configuration, is_override,
    is_state_file, path,
};

/// Whether configuration that git does not track yet is part of the change.
#[derive(Clone, Copy, PartialEq)]
pub enum NewFiles {
    Count,
    Ignore,
}

/// The number of paths that safely fit on a command line.
const MAX_PATHS: usize = 200;

/// The checkout as it is on disk, with its uncommitted edits.
pub struct WorkingTree {
    pub files: TreeListing,
    /// Variable files that git neither tracks nor ignores.
    pub untracked_var_files: Vec<String>,
    /// The paths that git does not track, ignored or not. A directory stands for everything in it.
    pub others: Vec<String>,
}

/// The output of `ls-files`. git lists tracked files after untracked files, so the list is complete if the expected
/// number of tracked files follows.
struct UntrackedListing {
    names: Vec<String>,
    tracked: usize,
}

impl Repo {
    /// Adds the edits of tracked files to the scratch index. Call this before `working_tree`.
    pub fn stage_edits(&self) -> Result<()> {
        self.run(&["add", "--update"]).map(drop)
    }

    /// Lists the checkout. `similar` is the listing of a similar tree, so that only the differences need to be read.
    pub fn working_tree(&self, new_files: NewFiles, similar: TreeListing) -> Result<WorkingTree> {
        // `diff` and `write-tree` can each lock their index.
        let index_dir = tempfile::tempdir_in(&self.store)?;
        copy_index(&self.store.join("index"), index_dir.path())?;
        let mut diff = self.command();
        diff.env("GIT_INDEX_FILE", index_dir.path().join("index"));
        let check =
            || run_checked(diff.args(["diff", "--quiet", "--no-ext-diff", "--ignore-submodules=dirty"]), Vec::new());
        let (files, (others, checked)) = rayon::join(
            || self.list_from(similar, self.write_tree()?),
            || rayon::join(|| self.list_untracked(&["--directory"]), check),
        );
        checked.context("git could not read all of the checkout's uncommitted changes. If another program is writing to the checkout, wait for it and run the review again")?;
        let mut files = files?;
        let mut others = others?.names_if_complete(files.entries.len())?;
        if new_files == NewFiles::Ignore {
            return Ok(WorkingTree { files, untracked_var_files: Vec::new(), others });
        }

        let may_matter =
            others.iter().map(String::as_str).filter(|name| name.ends_with('/') || configures_engine(name));
        let mut places: Vec<&str> = may_matter.collect();
        if places.len() > MAX_PATHS {
            places = vec!["."];
        }
        let untracked = self.untracked_under(&files, &places, &["--exclude-standard"])?;
        let added: Vec<&String> = untracked.iter().filter(|file| is_part_of_change(file)).collect();
        if !added.is_empty() {
            self.run_with_input(&["update-index", "--add", "-z", "--stdin"], nul_separated(&added))?;
            files = self.list_from(files, self.write_tree()?)?;
            ensure!(
                added.iter().all(|file| files.entries.contains_key(*file)),
                "git could not read every new file. Run the review again"
            );
            others = self.list_untracked(&["--directory"])?.names_if_complete(files.entries.len())?;
        }
        let untracked_var_files =
            untracked.into_iter().filter(|file| configures_engine(file) && file.contains(".tfvars")).collect();
        Ok(WorkingTree { files, untracked_var_files, others })
    }

    fn write_tree(&self) -> Result<String> {
        parse_id("the files on disk", &self.run(&["write-tree"])?)
    }

    /// The untracked configuration, variable files and state beside the tracked files, or anywhere under `dirs`.
    pub fn untracked(&self, on_disk: &WorkingTree, dirs: &[&str]) -> Result<Vec<String>> {
        let mut found = [on_disk.others.clone(), self.untracked_under(&on_disk.files, dirs, &[])?].concat();
        found.retain(|file| configures_engine(file) || is_state_file(file) || file.ends_with("terraform.tfstate.d/"));
        Ok(found.iter().map(|file| file.trim_end_matches('/').to_owned()).collect())
    }

    /// The tracked files that are kept in Git LFS.
    pub fn lfs_files(&self) -> Result<Vec<String>> {
        Ok(fields(&self.run(&["ls-files", "-z", "--", ":(attr:filter=lfs)"])?).map(text).collect())
    }

    /// Those of `paths` that the checkout has, or that git is told to ignore. A build has made or will make them.
    pub fn built_among(&self, paths: BTreeSet<&String>) -> Result<BTreeSet<String>> {
        let (mut built, absent): (BTreeSet<String>, BTreeSet<String>) =
            paths.into_iter().cloned().partition(|file| self.repo_root.join(file).exists());
        if !absent.is_empty() {
            // git fails if nothing is ignored, and also for a path inside a submodule, which no build writes.
            let mut command = self.command();
            let answer = run_unchecked(
                command.args(["check-ignore", "-z", "--stdin"]),
                nul_separated(&Vec::from_iter(&absent)),
            )?;
            built.extend(fields(&answer.stdout).map(|file| String::from_utf8_lossy(file).into_owned()));
        }
        Ok(built)
    }

    /// The untracked files under `places`. One tracked file is asked for too, to show that the answer is complete.
    fn untracked_under(&self, tracked: &TreeListing, places: &[&str], options: &[&str]) -> Result<Vec<String>> {
        if places.is_empty() {
            return Ok(Vec::new());
        }
        let one_tracked: Vec<&str> = tracked.entries.keys().take(1).map(String::as_str).collect();
        self.list_untracked(&[options, &["--"], places, &one_tracked].concat())?.names_if_complete(one_tracked.len())
    }

    fn list_untracked(&self, arguments: &[&str]) -> Result<UntrackedListing> {
        let list = ["--literal-pathspecs", "ls-files", "-z", "-t", "--others", "--cached"];
        let answer = self.run(&[&list, arguments].concat())?;
        let names = fields(&answer).filter_map(|line| str::from_utf8(line.strip_prefix(b"? ")?).ok());
        let tracked = fields(&answer).filter(|line| !line.starts_with(b"?")).count();
        Ok(UntrackedListing { names: names.map(str::to_owned).collect(), tracked })
    }
}

impl UntrackedListing {
    /// The untracked names, provided that at least `tracked` tracked files followed them.
    fn names_if_complete(self, tracked: usize) -> Result<Vec<String>> {
        if self.tracked < tracked { Err(truncated_answer("untracked files")) } else { Ok(self.names) }
    }
}

/// Whether an untracked file is part of the change. Any other untracked file belongs to the machine, and both sides get
/// it.
fn is_part_of_change(file: &str) -> bool {
    let is_code = is_configuration(file) && !is_override(file);
    configures_engine(file)
        && generating_stack(file).is_none()
        && (is_code || [UNIT_FILE, STACK_FILE, CONFIG_FILE].contains(&path::name(file)))
}

//! The files on disk: those that git tracks, as a tree, and those that it does not.

use anyhow::{Context, Result, ensure};

use super::repo::{Repo, copy_index};
use super::run::{as_fields, cut_short, fields, id_of, succeed};
use super::trees::Listing;
use crate::source::{
    CONFIG_FILE, STACK_FILE, UNIT_FILE, generating_stack, is_configuration, is_override, is_read, is_state, path,
};

/// Whether configuration that git does not track yet is part of the change.
#[derive(Clone, Copy, PartialEq)]
pub enum NewFiles {
    Count,
    Ignore,
}

/// A command line has room for these.
const MOST_PATHS: usize = 200;

pub struct WorkingTree {
    pub files: Listing,
    /// Variable files that git neither tracks nor ignores.
    pub loose_values: Vec<String>,
    /// What git does not track, ignored or not. A directory stands for all in it.
    others: Vec<String>,
}

/// git lists tracked files after the untracked, so that the number that is due shows the list to be whole.
struct Others {
    names: Vec<String>,
    tracked: usize,
}

impl Repo {
    /// Takes the edits of tracked files in. It comes before `working_tree`.
    pub fn stage_edits(&self) -> Result<()> {
        self.run(&["add", "--update"]).map(drop)
    }

    /// It is listed from `similar`.
    pub fn working_tree(&self, new_files: NewFiles, similar: Listing) -> Result<WorkingTree> {
        // `diff` and `write-tree` can each lock their index.
        let place = tempfile::tempdir_in(&self.store)?;
        copy_index(&self.store.join("index"), place.path())?;
        let mut diff = self.command();
        diff.env("GIT_INDEX_FILE", place.path().join("index"));
        let check =
            || succeed(diff.args(["diff", "--quiet", "--no-ext-diff", "--ignore-submodules=dirty"]), Vec::new());
        let (files, (others, checked)) = rayon::join(
            || self.list_from(similar, self.write_tree()?),
            || rayon::join(|| self.others(&["--directory"]), check),
        );
        checked.context("git did not take in every edit, or the checkout is being written to")?;
        let mut files = files?;
        let mut others = others?.beside(files.entries.len())?;
        if new_files == NewFiles::Ignore {
            return Ok(WorkingTree { files, loose_values: Vec::new(), others });
        }

        let may_matter = others.iter().map(String::as_str).filter(|name| name.ends_with('/') || is_read(name));
        let mut places: Vec<&str> = may_matter.collect();
        if places.len() > MOST_PATHS {
            places = vec!["."];
        }
        let untracked = self.others_in(&files, &places, &["--exclude-standard"])?;
        let added: Vec<&String> = untracked.iter().filter(|file| is_edit(file)).collect();
        if !added.is_empty() {
            self.feed(&["update-index", "--add", "-z", "--stdin"], as_fields(&added))?;
            files = self.list_from(files, self.write_tree()?)?;
            ensure!(added.iter().all(|file| files.entries.contains_key(*file)), "git did not take in every new file");
            others = self.others(&["--directory"])?.beside(files.entries.len())?;
        }
        let loose_values = untracked.into_iter().filter(|file| is_read(file) && file.contains(".tfvars")).collect();
        Ok(WorkingTree { files, loose_values, others })
    }

    fn write_tree(&self) -> Result<String> {
        id_of("the files on disk", &self.run(&["write-tree"])?)
    }

    /// Untracked configuration, values and state beside the tracked files, or anywhere under `dirs`.
    pub fn untracked(&self, on_disk: &WorkingTree, dirs: &[&str]) -> Result<Vec<String>> {
        let mut found = [on_disk.others.clone(), self.others_in(&on_disk.files, dirs, &[])?].concat();
        found.retain(|file| is_read(file) || is_state(file) || file.ends_with("terraform.tfstate.d/"));
        Ok(found.iter().map(|file| file.trim_end_matches('/').to_owned()).collect())
    }

    fn others_in(&self, tracked: &Listing, places: &[&str], options: &[&str]) -> Result<Vec<String>> {
        if places.is_empty() {
            return Ok(Vec::new());
        }
        let one_tracked: Vec<&str> = tracked.entries.keys().take(1).map(String::as_str).collect();
        self.others(&[options, &["--"], places, &one_tracked].concat())?.beside(one_tracked.len())
    }

    fn others(&self, arguments: &[&str]) -> Result<Others> {
        let list = ["--literal-pathspecs", "ls-files", "-z", "-t", "--others", "--cached"];
        let answer = self.run(&[&list, arguments].concat())?;
        let names = fields(&answer).filter_map(|line| str::from_utf8(line.strip_prefix(b"? ")?).ok());
        let tracked = fields(&answer).filter(|line| !line.starts_with(b"?")).count();
        Ok(Others { names: names.map(str::to_owned).collect(), tracked })
    }
}

impl Others {
    fn beside(self, tracked: usize) -> Result<Vec<String>> {
        if self.tracked < tracked { Err(cut_short("untracked files")) } else { Ok(self.names) }
    }
}

/// Any other untracked file is the machine's, not the change's, and both sides get it.
fn is_edit(file: &str) -> bool {
    let is_code = is_configuration(file) && !is_override(file);
    is_read(file)
        && generating_stack(file).is_none()
        && (is_code || [UNIT_FILE, STACK_FILE, CONFIG_FILE].contains(&path::name(file)))
}

//! The files on disk: those that git tracks, as a tree, and those that it does not.

use anyhow::{Context, Result, ensure};

use super::repo::Repo;
use super::run::{as_fields, cut_short, fields, id_of};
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

pub struct WorkingTree {
    pub files: Listing,
    /// Variable files that git neither tracks nor ignores.
    pub loose_values: Vec<String>,
}

impl Repo {
    pub fn working_tree(&self, new_files: NewFiles) -> Result<WorkingTree> {
        self.run(&["add", "--update"])?;
        self.run(&["diff", "--quiet", "--no-ext-diff", "--ignore-submodules=dirty"])
            .context("git did not take in every edit, or the checkout is being written to")?;
        let mut files = self.list_index()?;
        if new_files == NewFiles::Ignore {
            return Ok(WorkingTree { files, loose_values: Vec::new() });
        }
        let untracked = self.others(&["--exclude-standard"], files.entries.len())?;
        let added: Vec<&String> = untracked.iter().filter(|file| is_edit(file)).collect();
        if !added.is_empty() {
            self.feed(&["update-index", "--add", "-z", "--stdin"], as_fields(&added))?;
            files = self.list_index()?;
            ensure!(added.iter().all(|file| files.entries.contains_key(*file)), "git did not take in every new file");
        }
        let loose_values = untracked.into_iter().filter(|file| is_read(file) && file.contains(".tfvars")).collect();
        Ok(WorkingTree { files, loose_values })
    }

    fn list_index(&self) -> Result<Listing> {
        self.list_tree(id_of("the files on disk", &self.run(&["write-tree"])?)?)
    }

    /// Untracked configuration, values and state beside the `tracked` files, or anywhere under `dirs`.
    pub fn untracked(&self, tracked: &Listing, dirs: &[&str]) -> Result<Vec<String>> {
        let mut found = self.others(&["--directory"], tracked.entries.len())?;
        if !dirs.is_empty() {
            let one_tracked: Vec<&str> = tracked.entries.keys().take(1).map(String::as_str).collect();
            found.extend(self.others(&[&["--"], dirs, &one_tracked].concat(), one_tracked.len())?);
        }
        found.retain(|file| is_read(file) || is_state(file) || file.ends_with("terraform.tfstate.d/"));
        Ok(found.iter().map(|file| file.trim_end_matches('/').to_owned()).collect())
    }

    /// Untracked files. git lists tracked ones after them, so that the `tracked` that are due show the list to be whole.
    fn others(&self, arguments: &[&str], tracked: usize) -> Result<Vec<String>> {
        let list = ["--literal-pathspecs", "ls-files", "-z", "-t", "--others", "--cached"];
        let answer = self.run(&[&list, arguments].concat())?;
        if fields(&answer).filter(|line| !line.starts_with(b"?")).count() < tracked {
            return Err(cut_short("untracked files"));
        }
        let names = fields(&answer).filter_map(|line| str::from_utf8(line.strip_prefix(b"? ")?).ok());
        Ok(names.map(str::to_owned).collect())
    }
}

/// Any other untracked file is the machine's, not the change's, and both sides get it.
fn is_edit(file: &str) -> bool {
    let is_code = is_configuration(file) && !is_override(file);
    is_read(file)
        && generating_stack(file).is_none()
        && (is_code || [UNIT_FILE, STACK_FILE, CONFIG_FILE].contains(&path::name(file)))
}

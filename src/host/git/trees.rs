//! Lists trees, reads their configuration, and writes their files out.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::repo::{Repo, git, succeed};
use crate::source::{Contents, Entry, Tree, is_read, is_state};

#[derive(Clone, Default)]
pub struct Listing {
    /// Of the tree, or of a commit.
    pub id: String,
    pub entries: BTreeMap<String, Entry>,
    pub submodules: Vec<String>,
}

/// The id of an untracked file, whose contents are on disk.
const ON_DISK: &str = "disk:";

fn names(listing: &[u8]) -> impl Iterator<Item = &str> {
    listing.split(|byte| *byte == 0).filter_map(|name| str::from_utf8(name).ok()).filter(|name| !name.is_empty())
}

impl Repo {
    pub fn list(&self, id: &str) -> Result<Listing> {
        let mut listing = Listing { id: id.to_owned(), ..Listing::default() };
        let listed = self.run(&["ls-tree", "-r", "-z", "--full-tree", id])?;
        for (about, file) in names(&listed).filter_map(|line| line.split_once('\t')) {
            let id = about.rsplit(' ').next().unwrap_or_default().to_owned();
            listing.entries.insert(file.to_owned(), Entry { id, is_link: about.starts_with("120000") });
            listing.submodules.extend(about.starts_with("160000").then(|| file.to_owned()));
        }
        Ok(listing)
    }

    /// The file at `path` in a commit, if it has one.
    pub fn read(&self, commit: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let listed = self.run(&["--literal-pathspecs", "ls-tree", "--full-tree", commit, "--", path])?;
        (!listed.is_empty()).then(|| self.run(&["cat-file", "blob", &format!("{commit}:{path}")])).transpose()
    }

    /// Untracked configuration, values and state beside tracked files, or anywhere under `dirs`.
    pub fn untracked(&self, dirs: &[String]) -> Result<Vec<String>> {
        let mut listed = self.run(&["ls-files", "-z", "--others", "--directory"])?;
        for dir in dirs {
            listed.extend(self.run(&["--literal-pathspecs", "ls-files", "-z", "--others", "--", dir])?);
        }
        let wanted = |file: &&str| is_read(file) || is_state(file) || file.ends_with("terraform.tfstate.d/");
        Ok(names(&listed).filter(wanted).map(|file| file.trim_end_matches('/').to_owned()).collect())
    }

    /// Each listing as a tree with the untracked files added. A file that they share is parsed once.
    pub fn load<const N: usize>(&self, listings: [&Listing; N], untracked: &[String]) -> Result<[Tree; N]> {
        let entries =
            listings.iter().flat_map(|listing| &listing.entries).filter(|(file, entry)| entry.is_link || is_read(file));
        let wanted: BTreeMap<&str, &str> = entries.map(|(file, entry)| (entry.id.as_str(), file.as_str())).collect();
        let batch = succeed(
            self.command().args(["cat-file", "--batch", "--buffer"]),
            wanted.keys().flat_map(|id| [id, "\n"]).collect::<String>().into(),
        )?;
        let mut blobs = Vec::new();
        let mut rest = batch.as_slice();
        for (id, file) in &wanted {
            let end = memchr::memchr(b'\n', rest).context("git's listing of files is cut short")?;
            let size: usize = String::from_utf8_lossy(&rest[..end])
                .rsplit(' ')
                .next()
                .and_then(|size| size.parse().ok())
                .with_context(|| format!("git does not have {file}"))?;
            blobs.push((*id, *file, &rest[end + 1..end + 1 + size]));
            rest = &rest[end + size + 2..];
        }
        let mut contents: HashMap<String, Contents> =
            blobs.into_par_iter().map(|(id, file, bytes)| (id.to_owned(), Contents::read(file, bytes))).collect();
        for file in untracked.iter().filter(|file| is_read(file)) {
            contents.extend(
                std::fs::read(self.top.join(file))
                    .ok()
                    .map(|bytes| (format!("{ON_DISK}{file}"), Contents::read(file, &bytes))),
            );
        }
        let contents = Arc::new(contents);
        Ok(listings.map(|listing| {
            let mut entries = listing.entries.clone();
            for file in untracked {
                entries.entry(file.clone()).or_insert_with(|| Entry { id: format!("{ON_DISK}{file}"), is_link: false });
            }
            Tree::new(entries, Arc::clone(&contents))
        }))
    }

    /// Writes some files of a tree under `target`, as a checkout would.
    pub fn write_out(&self, listing: &Listing, files: &[&str], target: &Path) -> Result<()> {
        let index = tempfile::tempdir_in(&self.store)?;
        let export = |command: &dyn Fn() -> std::process::Command, tree: &str, files: Vec<u8>, target: &Path| {
            succeed(command().env("GIT_INDEX_FILE", index.path().join("index")).args(["read-tree", tree]), Vec::new())?;
            let mut checkout = command();
            checkout.env("GIT_INDEX_FILE", index.path().join("index")).args([
                "checkout-index",
                "--force",
                &format!("--prefix={}/", target.display()),
            ]);
            succeed(if files.is_empty() { checkout.arg("--all") } else { checkout.args(["-z", "--stdin"]) }, files)
        };
        if !files.is_empty() {
            export(
                &|| self.command(),
                &listing.id,
                files.iter().flat_map(|file| [file, "\0"]).collect::<String>().into(),
                target,
            )?;
        }
        // Without its commit a submodule stays empty, and a plan that needs it fails.
        for submodule in listing.submodules.iter().filter(|submodule| files.contains(&submodule.as_str())) {
            let _ = export(
                &|| git(&self.top.join(submodule)),
                &listing.entries[submodule].id,
                Vec::new(),
                &target.join(submodule),
            );
        }
        Ok(())
    }
}

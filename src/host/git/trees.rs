//! Lists trees, reads their configuration, and writes their files out.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::repo::Repo;
use super::run::{as_fields, cut_short, fields, succeed, text};
use crate::sides::Sides;
use crate::source::{Contents, Entry, Tree, is_read, may_be_backend};

const EMPTY_TREE_SHA1: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const EMPTY_TREE_SHA256: &str = "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321";
/// The id of an untracked file, whose contents are on disk.
const ON_DISK: &str = "disk:";

#[derive(Clone, Default)]
pub struct Listing {
    /// Of the tree.
    pub id: String,
    pub entries: BTreeMap<String, Entry>,
    pub submodules: Vec<String>,
    /// The files whose names are not UTF-8, as well as those can be spelled, each with its id.
    pub misnamed: BTreeSet<(String, String)>,
}

impl Repo {
    /// The files of a commit or a tree.
    pub fn list(&self, id: &str) -> Result<Listing> {
        self.list_tree(self.tree_of(id)?)
    }

    /// Unlike `ls-tree`, `diff-tree` repeats a line of its input that is no id, which marks the end.
    pub(super) fn list_tree(&self, tree: String) -> Result<Listing> {
        let empty = if tree.len() == 64 { EMPTY_TREE_SHA256 } else { EMPTY_TREE_SHA1 };
        let pair = format!("{empty} {tree}\n");
        let arguments = ["diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none", "--stdin"];
        let answer = self.feed(&arguments, format!("{pair}the end\n").into())?;
        let added = answer.strip_prefix(pair.as_bytes()).and_then(|rest| rest.strip_suffix(b"the end\n"));
        let mut fields = fields(added.ok_or_else(|| cut_short("the files of a commit"))?);

        let mut listing = Listing { id: tree, ..Listing::default() };
        while let (Some(about), Some(file)) = (fields.next(), fields.next()) {
            let about = text(about);
            let [_, mode, _, id, _] = about.split(' ').collect::<Vec<_>>()[..] else {
                return Err(cut_short("the files of a commit"));
            };
            let Ok(file) = str::from_utf8(file) else {
                listing.misnamed.insert((String::from_utf8_lossy(file).into_owned(), id.to_owned()));
                continue;
            };
            let entry = Entry { id: id.to_owned(), is_link: mode == "120000", is_executable: mode == "100755" };
            listing.entries.insert(file.to_owned(), entry);
            if mode == "160000" {
                listing.submodules.push(file.to_owned());
            }
        }
        Ok(listing)
    }

    /// The file at `path`, if the tree has one.
    pub fn read(&self, listing: &Listing, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(entry) = listing.entries.get(path) else { return Ok(None) };
        Ok(self.contents(&[(&entry.id, path)])?.pop())
    }

    /// Those of `files` that the tree has, each with its contents.
    pub fn read_all<'a>(&self, listing: &Listing, files: &[&'a str]) -> Result<Vec<(&'a str, Vec<u8>)>> {
        let is_file = |file: &&&str| !listing.submodules.iter().any(|submodule| submodule == **file);
        let with_id = |file: &&'a str| Some((listing.entries.get(*file)?.id.as_str(), *file));
        let objects: Vec<(&str, &'a str)> = files.iter().filter(is_file).filter_map(with_id).collect();
        if objects.is_empty() {
            return Ok(Vec::new());
        }
        Ok(objects.iter().map(|(_, file)| *file).zip(self.contents(&objects)?).collect())
    }

    /// Each listing as a tree with the untracked files added. A file that they share is parsed once.
    pub fn load(&self, listings: Sides<&Listing>, untracked: &[String]) -> Result<Sides<Tree>> {
        let is_submodule = |file| listings.base.submodules.contains(file) || listings.head.submodules.contains(file);
        let entries =
            listings.base.entries.iter().chain(&listings.head.entries).filter(|(file, _)| !is_submodule(file));
        let wanted = entries.filter(|(file, entry)| entry.is_link || is_read(file) || may_be_backend(file));
        let by_id: BTreeMap<&str, &str> = wanted.map(|(file, entry)| (entry.id.as_str(), file.as_str())).collect();
        let files = Vec::from_iter(by_id);
        let blobs = files.par_iter().zip(self.contents(&files)?);
        let mut contents: HashMap<String, Contents> =
            blobs.map(|((id, file), bytes)| ((*id).to_owned(), Contents::read(file, &bytes))).collect();
        for file in untracked.iter().filter(|file| is_read(file)) {
            if let Ok(bytes) = std::fs::read(self.top.join(file)) {
                contents.insert(format!("{ON_DISK}{file}"), Contents::read(file, &bytes));
            }
        }
        let contents = Arc::new(contents);
        Ok(listings.map(|listing| {
            let mut entries = listing.entries.clone();
            for file in untracked {
                entries.entry(file.clone()).or_insert_with(|| Entry::plain(format!("{ON_DISK}{file}")));
            }
            Tree::new(entries, Arc::clone(&contents))
        }))
    }

    /// Writes some files of a tree under `target`, as a checkout would.
    pub fn write_out(&self, listing: &Listing, files: &[&str], target: &Path) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let place = tempfile::tempdir_in(&self.store)?;
        succeed(self.with_index_in(place.path()).args(["read-tree", &listing.id]), Vec::new())?;
        let mut checkout = self.with_index_in(place.path());
        checkout.args(["checkout-index", "--force", &format!("--prefix={}/", target.display()), "-z", "--stdin"]);
        succeed(&mut checkout, as_fields(files))?;
        for file in files {
            ensure!(target.join(file).symlink_metadata().is_ok(), "git did not write {file} into the copy");
        }
        Ok(())
    }
}

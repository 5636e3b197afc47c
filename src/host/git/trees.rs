//! Lists trees, reads their configuration, and writes their files out.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::repo::Repo;
use super::run::{as_fields, cut_short, fields, id_of, succeed};
use crate::sides::Sides;
use crate::source::{Contents, Entry, Tree, differing, is_read, may_be_backend, path};

const FILES: &str = "the files of a commit";
/// The id of an untracked file, whose contents are on disk.
const ON_DISK: &str = "disk:";

#[derive(Clone, Default)]
pub struct Listing {
    /// Of the tree.
    pub id: String,
    pub entries: Arc<BTreeMap<String, Entry>>,
    pub submodules: Vec<String>,
    /// The files whose names are not UTF-8, as well as those can be spelled, each with its id.
    pub misnamed: BTreeSet<(String, String)>,
}

impl Listing {
    /// Notes a submodule or a name that is not UTF-8, and returns what belongs in `entries`.
    fn take_in(&mut self, file: &[u8], mode: &str, id: &str) -> Option<(String, Entry)> {
        let Ok(file) = str::from_utf8(file) else {
            self.misnamed.insert((String::from_utf8_lossy(file).into_owned(), id.to_owned()));
            return None;
        };
        if mode == "160000" {
            self.submodules.push(file.to_owned());
        }
        Some((file.to_owned(), Entry { id: id.to_owned(), is_link: mode == "120000", is_executable: mode == "100755" }))
    }

    fn remove(&mut self, file: &[u8], id: &str) {
        let Ok(file) = str::from_utf8(file) else {
            self.misnamed.remove(&(String::from_utf8_lossy(file).into_owned(), id.to_owned()));
            return;
        };
        Arc::make_mut(&mut self.entries).remove(file);
        self.submodules.retain(|submodule| submodule != file);
    }

    fn mode(&self, file: &str) -> &'static str {
        match self.entries.get(file) {
            _ if self.submodules.iter().any(|submodule| submodule == file) => "160000",
            Some(Entry { is_link: true, .. }) => "120000",
            Some(Entry { is_executable: true, .. }) => "100755",
            _ => "100644",
        }
    }
}

impl Repo {
    /// The files of a commit or a tree.
    pub fn list(&self, id: &str) -> Result<Listing> {
        self.list_tree(self.tree_of(id)?)
    }

    /// `ls-tree` does not mark its end, so it is given a tree with this one and then an entry that does.
    pub(super) fn list_tree(&self, tree: String) -> Result<Listing> {
        let end = format!("160000 commit {}\tend\0", self.checked_out);
        let wrapped = self.feed(&["mktree", "-z", "--missing"], format!("040000 tree {tree}\ta\0{end}").into())?;
        let answer = self.run(&["ls-tree", "-r", "-z", "--full-tree", &id_of(FILES, &wrapped)?])?;

        let (mut listing, mut entries) = (Listing { id: tree, ..Listing::default() }, Vec::new());
        for line in fields(answer.strip_suffix(end.as_bytes()).ok_or_else(|| cut_short(FILES))?) {
            let (about, file) = line.split_at(memchr::memchr(b'\t', line).ok_or_else(|| cut_short(FILES))?);
            let about = str::from_utf8(about)?;
            let (mode, id) = (&about[..6], &about[about.len() - listing.id.len()..]);
            entries.extend(listing.take_in(&file["\ta/".len()..], mode, id));
        }
        Ok(Listing { entries: Arc::new(BTreeMap::from_iter(entries)), ..listing })
    }

    /// git goes only through what differs from `known`.
    pub fn list_from(&self, known: Listing, tree: String) -> Result<Listing> {
        if known.id == tree {
            return Ok(known);
        }
        // `diff-tree` repeats a line of its input that is no id, which marks the end.
        let pair = format!("{} {tree}\n", known.id);
        let arguments = ["diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none", "--stdin"];
        let answer = self.feed(&arguments, format!("{pair}the end\n").into())?;
        let differences = answer.strip_prefix(pair.as_bytes()).and_then(|rest| rest.strip_suffix(b"the end\n"));
        let mut fields = fields(differences.ok_or_else(|| cut_short(FILES))?);

        let mut listing = Listing { id: tree, ..known };
        while let (Some(about), Some(file)) = (fields.next(), fields.next()) {
            let [_, mode, old, id, status] = str::from_utf8(about)?.split(' ').collect::<Vec<_>>()[..] else {
                return Err(cut_short(FILES));
            };
            listing.remove(file, old);
            if status != "D" {
                let entry = listing.take_in(file, mode, id);
                Arc::make_mut(&mut listing.entries).extend(entry);
            }
        }
        listing.submodules.sort();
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
        let of_head = differing(&listings.base.entries, &listings.head.entries).into_iter();
        let entries =
            listings.base.entries.iter().chain(of_head.filter_map(|file| listings.head.entries.get_key_value(file)));
        let is_wanted = |file: &str, entry: &Entry| entry.is_link || is_read(file) || may_be_backend(file);
        let wanted = entries.filter(|(file, entry)| !is_submodule(file) && is_wanted(file, entry));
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
        let tree = |listing: &Listing| {
            let mut entries = Arc::clone(&listing.entries);
            for file in untracked {
                Arc::make_mut(&mut entries)
                    .entry(file.clone())
                    .or_insert_with(|| Entry::plain(format!("{ON_DISK}{file}")));
            }
            Tree::new(entries, Arc::clone(&contents))
        };
        let (base, head) = rayon::join(|| tree(listings.base), || tree(listings.head));
        Ok(Sides { base, head })
    }

    /// Writes some files of a tree under `target`, as a checkout would.
    pub fn write_out(&self, listing: &Listing, files: &[&str], target: &Path) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let place = tempfile::tempdir_in(&self.store)?;
        // An index of these alone, and of the files that say how git converts them.
        let dirs: BTreeSet<&str> = files.iter().flat_map(|file| path::ancestors(path::parent(file))).collect();
        let attributes = Vec::from_iter(dirs.into_iter().map(|dir| path::join(dir, ".gitattributes")));
        let mut lines = Vec::new();
        for file in files.iter().copied().chain(attributes.iter().map(String::as_str)) {
            lines.extend(listing.entries.get(file).map(|entry| format!("{} {}\t{file}", listing.mode(file), entry.id)));
        }
        succeed(self.with_index_in(place.path()).args(["update-index", "-z", "--index-info"]), as_fields(&lines))?;
        let mut checkout = self.with_index_in(place.path());
        checkout.args(["checkout-index", "--force", &format!("--prefix={}/", target.display()), "-z", "--stdin"]);
        succeed(&mut checkout, as_fields(files))?;
        for file in files {
            ensure!(target.join(file).symlink_metadata().is_ok(), "git did not write {file} into the copy");
        }
        Ok(())
    }
}

//! Lists git trees, reads their configuration files, and writes their files to disk.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::repo::Repo;
use super::run::{fields, nul_separated, parse_id, run_checked, truncated_answer};
use crate::sides::Sides;
use crate::source::scripts::{files_named_by_scripts, is_script};
use crate::source::{
    FileContents, MAX_VAR_FILE_BYTES, ON_DISK, Tree, TreeEntry, configures_engine, differing_files, is_configuration,
    is_where_var_files_are_kept, may_be_backend, may_hold_variables, path, var_files_by_contents,
};

/// The name for a listing in errors.
const FILES: &str = "the files of a commit";

/// Every file of a git tree, without the contents.
#[derive(Clone, Default)]
pub struct TreeListing {
    /// The id of the tree.
    pub id: String,
    pub entries: Arc<BTreeMap<String, TreeEntry>>,
    /// The paths in `entries` that are submodules.
    pub submodules: Vec<String>,
    /// The files whose names are not UTF-8, each as a lossy spelling of its name and its id.
    pub non_utf8_files: BTreeSet<(String, String)>,
}

impl TreeListing {
    /// Notes a submodule or a name that is not UTF-8, and returns what belongs in `entries`.
    fn classify_entry(&mut self, file: &[u8], mode: &str, id: &str) -> Option<(String, TreeEntry)> {
        let Ok(file) = str::from_utf8(file) else {
            self.non_utf8_files.insert((String::from_utf8_lossy(file).into_owned(), id.to_owned()));
            return None;
        };
        if mode == "160000" {
            self.submodules.push(file.to_owned());
        }
        Some((
            file.to_owned(),
            TreeEntry { id: id.to_owned(), is_link: mode == "120000", is_executable: mode == "100755" },
        ))
    }

    fn remove(&mut self, file: &[u8], id: &str) {
        let Ok(file) = str::from_utf8(file) else {
            self.non_utf8_files.remove(&(String::from_utf8_lossy(file).into_owned(), id.to_owned()));
            return;
        };
        Arc::make_mut(&mut self.entries).remove(file);
        self.submodules.retain(|submodule| submodule != file);
    }

    /// The git file mode of `file`.
    fn mode(&self, file: &str) -> &'static str {
        match self.entries.get(file) {
            _ if self.submodules.iter().any(|submodule| submodule == file) => "160000",
            Some(TreeEntry { is_link: true, .. }) => "120000",
            Some(TreeEntry { is_executable: true, .. }) => "100755",
            _ => "100644",
        }
    }
}

impl Repo {
    /// The files of a commit or a tree.
    pub fn list(&self, id: &str) -> Result<TreeListing> {
        self.list_tree(self.tree_of(id)?)
    }

    /// Lists a tree. `ls-tree` does not mark the end of its output, so the tree is wrapped in another tree whose last
    /// entry serves as an end marker.
    pub(super) fn list_tree(&self, tree: String) -> Result<TreeListing> {
        let end = format!("160000 commit {}\tend\0", self.checked_out);
        let wrapped =
            self.run_with_input(&["mktree", "-z", "--missing"], format!("040000 tree {tree}\ta\0{end}").into())?;
        let answer = self.run(&["ls-tree", "-r", "-z", "--full-tree", &parse_id(FILES, &wrapped)?])?;

        let (mut listing, mut entries) = (TreeListing { id: tree, ..TreeListing::default() }, Vec::new());
        for line in fields(answer.strip_suffix(end.as_bytes()).ok_or_else(|| truncated_answer(FILES))?) {
            let (about, file) = line.split_at(memchr::memchr(b'\t', line).ok_or_else(|| truncated_answer(FILES))?);
            let about = str::from_utf8(about)?;
            let (mode, id) = (&about[..6], &about[about.len() - listing.id.len()..]);
            entries.extend(listing.classify_entry(&file["\ta/".len()..], mode, id));
        }
        Ok(TreeListing { entries: Arc::new(BTreeMap::from_iter(entries)), ..listing })
    }

    /// Lists `tree` by updating `known`, so that git goes only through the files that differ.
    pub fn list_from(&self, known: TreeListing, tree: String) -> Result<TreeListing> {
        if known.id == tree {
            return Ok(known);
        }
        // `diff-tree` repeats a line of its input that is no id, which marks the end.
        let pair = format!("{} {tree}\n", known.id);
        let arguments = ["diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none", "--stdin"];
        let answer = self.run_with_input(&arguments, format!("{pair}the end\n").into())?;
        let differences = answer.strip_prefix(pair.as_bytes()).and_then(|rest| rest.strip_suffix(b"the end\n"));
        let mut fields = fields(differences.ok_or_else(|| truncated_answer(FILES))?);

        let mut listing = TreeListing { id: tree, ..known };
        while let (Some(about), Some(file)) = (fields.next(), fields.next()) {
            let [_, mode, old, id, status] = str::from_utf8(about)?.split(' ').collect::<Vec<_>>()[..] else {
                return Err(truncated_answer(FILES));
            };
            listing.remove(file, old);
            if status != "D" {
                let entry = listing.classify_entry(file, mode, id);
                Arc::make_mut(&mut listing.entries).extend(entry);
            }
        }
        listing.submodules.sort();
        Ok(listing)
    }

    /// The contents of the file at `path`, if the tree has such a file.
    pub fn read(&self, listing: &TreeListing, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(entry) = listing.entries.get(path) else { return Ok(None) };
        Ok(self.contents(&[(&entry.id, path)])?.pop())
    }

    /// The name and contents of each of `files` that the tree has. Submodules are skipped.
    pub fn read_all<'a>(&self, listing: &TreeListing, files: &[&'a str]) -> Result<Vec<(&'a str, Vec<u8>)>> {
        let is_file = |file: &&&str| !listing.submodules.iter().any(|submodule| submodule == **file);
        let with_id = |file: &&'a str| Some((listing.entries.get(*file)?.id.as_str(), *file));
        let objects: Vec<(&str, &'a str)> = files.iter().filter(is_file).filter_map(with_id).collect();
        if objects.is_empty() {
            return Ok(Vec::new());
        }
        Ok(objects.iter().map(|(_, file)| *file).zip(self.contents(&objects)?).collect())
    }

    /// Parses the listings of base and head into `Tree`s, and adds the untracked files to both. A file that the sides
    /// share is parsed once.
    pub fn load(&self, listings: Sides<&TreeListing>, untracked: &[String]) -> Result<Sides<Tree>> {
        let is_submodule = |file| listings.base.submodules.contains(file) || listings.head.submodules.contains(file);
        let changed = differing_files(&listings.base.entries, &listings.head.entries);
        let entries = listings
            .base
            .entries
            .iter()
            .chain(changed.iter().filter_map(|file| listings.head.entries.get_key_value(*file)));
        let configuration = entries.clone().map(|(file, _)| file).filter(|file| is_configuration(file));
        let module_dirs = BTreeSet::from_iter(configuration.map(|file| path::parent(file)));
        let may_be_var_file = |file: &str| {
            may_hold_variables(file)
                && (changed.contains(file) || is_where_var_files_are_kept(file, |dir| module_dirs.contains(dir)))
        };
        let is_settings = |file: &str| configures_engine(file) || may_be_backend(file);
        let is_wanted = |file: &str, entry: &TreeEntry| {
            entry.is_link || is_settings(file) || may_be_var_file(file) || is_script(file, entry)
        };
        let wanted = entries.clone().filter(|(file, entry)| !is_submodule(file) && is_wanted(file, entry));
        let by_id: BTreeMap<&str, &str> = wanted.map(|(file, entry)| (entry.id.as_str(), file.as_str())).collect();
        let files = Vec::from_iter(by_id);
        let blobs = files.par_iter().zip(self.contents(&files)?);
        let blobs = blobs.filter(|((_, file), bytes)| is_settings(file) || bytes.len() <= MAX_VAR_FILE_BYTES);
        let mut contents: HashMap<String, FileContents> =
            blobs.map(|((id, file), bytes)| ((*id).to_owned(), FileContents::read(file, &bytes))).collect();
        self.load_files_of_scripts(&Vec::from_iter(entries.filter(|(file, _)| !is_submodule(file))), &mut contents)?;
        for file in untracked.iter().filter(|file| configures_engine(file)) {
            if let Ok(bytes) = std::fs::read(self.repo_root.join(file)) {
                contents.insert(format!("{ON_DISK}{file}"), FileContents::read(file, &bytes));
            }
        }
        let contents = Arc::new(contents);
        let tree = |listing: &TreeListing| {
            let mut entries = Arc::clone(&listing.entries);
            for file in untracked {
                Arc::make_mut(&mut entries)
                    .entry(file.clone())
                    .or_insert_with(|| TreeEntry::plain(format!("{ON_DISK}{file}")));
            }
            Tree::new(entries, Arc::clone(&contents), Some(var_files_by_contents))
        };
        let (base, head) = rayon::join(|| tree(listings.base), || tree(listings.head));
        Ok(Sides { base, head })
    }

    /// Adds the files that the team's scripts name to `contents`, such as the settings that they load and the programs
    /// that they start. Nothing is added unless a script mentions an engine.
    fn load_files_of_scripts(
        &self,
        entries: &[(&String, &TreeEntry)],
        contents: &mut HashMap<String, FileContents>,
    ) -> Result<()> {
        let scripts = entries.iter().filter(|(file, entry)| is_script(file, entry));
        let scripts = Vec::from_iter(scripts.filter_map(|(file, entry)| Some((*file, &contents.get(&entry.id)?.text))));
        let mentions_an_engine = |text: &str| ["terra", "tofu", "TF_VAR_"].iter().any(|word| text.contains(word));
        if !scripts.iter().any(|(_, text)| mentions_an_engine(text)) {
            return Ok(());
        }
        let unread = Vec::from_iter(entries.iter().filter(|(_, entry)| !contents.contains_key(&entry.id)));
        let mut by_name: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        unread.iter().for_each(|(file, _)| by_name.entry(path::name(file)).or_default().push(file));
        let named = scripts.par_iter().flat_map_iter(|(script, text)| files_named_by_scripts(script, text, &by_name));
        let named: BTreeSet<&str> = named.collect();
        let wanted = unread.iter().filter(|(file, _)| named.contains(file.as_str()));
        let files = Vec::from_iter(BTreeMap::from_iter(wanted.map(|(file, entry)| (entry.id.as_str(), file.as_str()))));
        if files.is_empty() {
            return Ok(());
        }
        for ((id, file), bytes) in files.iter().zip(self.contents(&files)?) {
            contents.extend(
                (bytes.len() <= MAX_VAR_FILE_BYTES).then(|| ((*id).to_owned(), FileContents::read(file, &bytes))),
            );
        }
        Ok(())
    }

    /// Writes some files of a tree under `target`, as a checkout would.
    pub fn write_out(&self, listing: &TreeListing, files: &[&str], target: &Path) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let index_dir = tempfile::tempdir_in(&self.store)?;
        // The index holds only these files, and the `.gitattributes` files that say how git converts them.
        let dirs: BTreeSet<&str> = files.iter().flat_map(|file| path::ancestors(path::parent(file))).collect();
        let attributes = Vec::from_iter(dirs.into_iter().map(|dir| path::join(dir, ".gitattributes")));
        let mut lines = Vec::new();
        for file in files.iter().copied().chain(attributes.iter().map(String::as_str)) {
            lines.extend(listing.entries.get(file).map(|entry| format!("{} {}\t{file}", listing.mode(file), entry.id)));
        }
        run_checked(
            self.with_index_in(index_dir.path()).args(["update-index", "-z", "--index-info"]),
            nul_separated(&lines),
        )?;
        let blobs =
            files.iter().filter(|file| listing.mode(file) != "160000").filter_map(|file| listing.entries.get(*file));
        self.fetch_missing_files(blobs.map(|entry| entry.id.as_str()))?;
        let mut checkout = self.with_index_in(index_dir.path());
        checkout.args(["checkout-index", "--force", &format!("--prefix={}/", target.display()), "-z", "--stdin"]);
        run_checked(&mut checkout, nul_separated(files))?;
        for file in files {
            ensure!(
                target.join(file).symlink_metadata().is_ok(),
                "git did not write {file} into plangate's temporary copy. Check that TMPDIR has free space"
            );
        }
        Ok(())
    }
}

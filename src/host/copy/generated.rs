//! Prepares a private copy for generators such as `prepare` commands, and finds out what they wrote.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use walkdir::WalkDir;

use super::working_copy::WorkingCopy;
use crate::host::git::TreeListing;
use crate::source::{configures_engine, generating_stack, is_cache, is_state_file, path};

/// The modification times given to copied files, in seconds since 1970. Any two dates that a zip file can hold would
/// do, as long as tracked files are the newer.
const UNTRACKED_TIME: u64 = 946_684_800;
const TRACKED_TIME: u64 = UNTRACKED_TIME + 86_400;
/// Directories that belong to a package manager or an interpreter, and so are not build outputs.
const TOOL_DIRS: [&str; 3] = ["node_modules", "__pycache__", "site-packages"];

/// The inode, modification time and change time of each file in a copy, by path. Two snapshots show what was written.
pub struct Snapshot(HashMap<String, [i128; 3]>);

impl WorkingCopy {
    /// Gives the copied files fixed modification times. The checkout's build outputs are copied too, and have to look
    /// older than their sources or `make` would keep them. Both sides get the same times, so that an archive that
    /// records times differs only if its files do.
    pub fn backdate(&self, copied: &Snapshot, side: &TreeListing) {
        for file in copied.0.keys() {
            let seconds = if side.entries.contains_key(file) { TRACKED_TIME } else { UNTRACKED_TIME };
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
            let _ = File::open(self.repo_root.join(file)).and_then(|opened| opened.set_modified(time));
        }
    }

    /// Rewrites the checkout's path to the copy's in each Python virtual environment. An environment's scripts hold its
    /// absolute path, so the copy's `pip` would otherwise install into the checkout.
    pub fn relocate_python_environments(&self, copied: &Snapshot) {
        let files = &copied.0;
        let environments = files.keys().filter(|file| path::name(file) == "pyvenv.cfg").map(|file| path::parent(file));
        let (checkout, top) = (format!("{}/", self.checkout.display()), format!("{}/", self.repo_root.display()));
        for environment in environments {
            let scripts = path::join(environment, "bin");
            let holds_paths = |file: &str| {
                path::parent(file) == scripts || file.ends_with(".pth") || path::name(file).starts_with("__editable__")
            };
            for file in files.keys().filter(|file| path::is_within(file, environment) && holds_paths(file)) {
                if let Ok(text) = fs::read_to_string(self.repo_root.join(file)) {
                    let _ = fs::write(self.repo_root.join(file), text.replace(&checkout, &top));
                }
            }
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut files = HashMap::new();
        for entry in
            WalkDir::new(&self.repo_root).into_iter().filter_entry(|entry| entry.file_name() != ".git").flatten()
        {
            let name = entry.path().strip_prefix(&self.repo_root).ok().and_then(|name| name.to_str());
            if let (Some(name), Ok(metadata)) = (name, entry.metadata())
                && metadata.is_file()
            {
                let changed = i128::from(metadata.ctime()) * 1_000_000_000 + i128::from(metadata.ctime_nsec());
                files.insert(name.to_owned(), [metadata.ino().into(), metadata.mtime().into(), changed]);
            }
        }
        Snapshot(files)
    }

    /// The files that changed since `before` and either are under `dir` or configure an engine, with their contents. A
    /// deleted file has `None`.
    pub fn written_since(&self, before: &Snapshot, dir: &str) -> Result<BTreeMap<String, Option<Vec<u8>>>> {
        let now = self.snapshot();
        // Terragrunt's manifests of the files that it copied are ignored, because they differ from copy to copy.
        let is_manifest = |file: &str| path::name(file).starts_with(".terragrunt-") && file.ends_with("-manifest");
        let mut written = BTreeMap::new();
        for file in now.0.keys().chain(before.0.keys().filter(|file| !now.0.contains_key(*file))) {
            let matters =
                configures_engine(file) || (path::is_within(file, dir) && !is_cache(file) && !is_manifest(file));
            if matters && now.0.get(file) != before.0.get(file) {
                let bytes = if now.0.contains_key(file) {
                    Some(self.without_own_path(file, fs::read(self.repo_root.join(file))?))
                } else {
                    None
                };
                written.insert(file.clone(), bytes);
            }
        }
        Ok(written)
    }

    /// The files that seem to remain from an earlier build: unchanged files in an untracked directory to which this
    /// build wrote other files.
    pub fn left_over(&self, before: &Snapshot, side: &TreeListing) -> Vec<String> {
        let now = self.snapshot();
        let is_output = |file: &&String| {
            let belongs_to_a_tool = file.split('/').any(|name| name.starts_with('.') || TOOL_DIRS.contains(&name));
            !belongs_to_a_tool && !is_state_file(file)
        };
        let (written, kept): (Vec<&String>, Vec<&String>) =
            now.0.keys().filter(is_output).partition(|file| now.0.get(*file) != before.0.get(*file));
        let tracked_dirs: HashSet<&str> = side.entries.keys().flat_map(|file| path::ancestors(file)).collect();
        let written_dirs: HashSet<&str> = written.iter().map(|file| path::parent(file)).collect();
        let is_built = |dir: &str| written_dirs.contains(dir) && !tracked_dirs.contains(dir);
        let mut files: Vec<String> =
            kept.into_iter().filter(|file| path::ancestors(file).any(is_built)).cloned().collect();
        files.sort();
        files
    }

    /// Takes the copy's path out of a text file, so that both sides read alike. A binary file is returned unchanged.
    fn without_own_path(&self, file: &str, bytes: Vec<u8>) -> Vec<u8> {
        let rewrite = |mut text: String| {
            // A stack writes its `values` with the functions worked out. This keeps such a path inside the repository.
            if generating_stack(file).is_some() && file.ends_with(".hcl") {
                text = text.replace(&format!("\"{}", self.repo_root.display()), "\"${get_repo_root()}");
            }
            self.restore_paths(&text).into_bytes()
        };
        String::from_utf8(bytes).map_or_else(|binary| binary.into_bytes(), rewrite)
    }
}

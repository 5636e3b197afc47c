//! What a program writes into a copy.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use walkdir::WalkDir;

use super::side::Copy;
use crate::host::git::Listing;
use crate::source::{is_cache, is_read, is_state, path};

/// In seconds since 1970. Any two dates would do that a zip file can hold.
const UNTRACKED_TIME: u64 = 946_684_800;
const TRACKED_TIME: u64 = UNTRACKED_TIME + 86_400;
const TOOL_DIRS: [&str; 3] = ["node_modules", "__pycache__", "site-packages"];

/// Each file's inode, and when it was last written and changed.
pub struct Snapshot(HashMap<String, [i128; 3]>);

impl Copy {
    /// The checkout's build outputs are copied too. They have to look older than their sources, or `make` would keep
    /// them. Both sides get the same dates, so that an archive which holds those differs only by its files.
    pub fn backdate(&self, copied: &Snapshot, side: &Listing) {
        for file in copied.0.keys() {
            let seconds = if side.entries.contains_key(file) { TRACKED_TIME } else { UNTRACKED_TIME };
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
            let _ = File::open(self.top.join(file)).and_then(|opened| opened.set_modified(time));
        }
    }

    /// A Python environment has its own absolute path in its scripts, so the copy's `pip` would install into the checkout.
    pub fn relocate_python_environments(&self, copied: &Snapshot) {
        let files = &copied.0;
        let environments = files.keys().filter(|file| path::name(file) == "pyvenv.cfg").map(|file| path::parent(file));
        let (checkout, top) = (format!("{}/", self.checkout.display()), format!("{}/", self.top.display()));
        for environment in environments {
            let scripts = path::join(environment, "bin");
            let holds_paths = |file: &str| {
                path::parent(file) == scripts || file.ends_with(".pth") || path::name(file).starts_with("__editable__")
            };
            for file in files.keys().filter(|file| path::is_within(file, environment) && holds_paths(file)) {
                if let Ok(text) = fs::read_to_string(self.top.join(file)) {
                    let _ = fs::write(self.top.join(file), text.replace(&checkout, &top));
                }
            }
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut files = HashMap::new();
        for entry in WalkDir::new(&self.top).into_iter().filter_entry(|entry| entry.file_name() != ".git").flatten() {
            let name = entry.path().strip_prefix(&self.top).ok().and_then(|name| name.to_str());
            if let (Some(name), Ok(about)) = (name, entry.metadata())
                && about.is_file()
            {
                let changed = i128::from(about.ctime()) * 1_000_000_000 + i128::from(about.ctime_nsec());
                files.insert(name.to_owned(), [about.ino().into(), about.mtime().into(), changed]);
            }
        }
        Snapshot(files)
    }

    /// The files that are not as they were, under `dir` or configuring an engine. One that is gone has no bytes.
    pub fn written_since(&self, before: &Snapshot, dir: &str) -> Result<BTreeMap<String, Option<Vec<u8>>>> {
        let now = self.snapshot();
        // Terragrunt's lists of what it has copied differ from one copy to the next.
        let is_manifest = |file: &str| path::name(file).starts_with(".terragrunt-") && file.ends_with("-manifest");
        let mut written = BTreeMap::new();
        for file in now.0.keys().chain(before.0.keys().filter(|file| !now.0.contains_key(*file))) {
            let matters = is_read(file) || (path::is_within(file, dir) && !is_cache(file) && !is_manifest(file));
            if matters && now.0.get(file) != before.0.get(file) {
                let bytes = if now.0.contains_key(file) {
                    Some(self.as_in_checkout(fs::read(self.top.join(file))?))
                } else {
                    None
                };
                written.insert(file.clone(), bytes);
            }
        }
        Ok(written)
    }

    /// Files from an earlier build: those left as they were in an untracked directory into which others were written.
    pub fn left_over(&self, before: &Snapshot, side: &Listing) -> Vec<String> {
        let now = self.snapshot();
        let is_output = |file: &&String| {
            let is_tools = file.split('/').any(|name| name.starts_with('.') || TOOL_DIRS.contains(&name));
            !is_tools && !is_state(file)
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

    fn as_in_checkout(&self, bytes: Vec<u8>) -> Vec<u8> {
        String::from_utf8(bytes)
            .map_or_else(|binary| binary.into_bytes(), |text| self.restore_paths(&text).into_bytes())
    }
}

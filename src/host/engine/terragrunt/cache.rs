//! Terragrunt's cache: the directory below a unit into which it downloads the unit's source, and where the engine runs.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::Terragrunt;
use crate::host::engine::workdir::Workdir;

pub const CACHE: &str = ".terragrunt-cache";
/// The name by which a review gives Terragrunt the cache. It is a link to the cache itself.
///
/// If Terragrunt is given the usual name, it initialises each dependency in the dependency's own cache, while that
/// dependency may be planned there. Through the link, the engine still runs as deep below the unit as it does by hand.
const CACHE_IN_REVIEW: &str = ".terragrunt-cache/review";
const LOCAL_STATE: &str = "terraform.tfstate";

/// Removes the engine's data directories from a unit's cache when it is dropped. They link to providers in plangate's
/// temporary directory, and Terragrunt makes them again when it needs them.
pub struct CacheCleanup(PathBuf);

impl Drop for CacheCleanup {
    fn drop(&mut self) {
        let dirs = entries_of_cache(WalkDir::new(&self.0)).filter(|entry| entry.file_type().is_dir());
        for dir in Vec::from_iter(dirs) {
            let _ = fs::remove_dir_all(dir.path().join(".terraform"));
        }
    }
}

impl Workdir<'_> {
    /// Copies the states of units without a backend into the private copy: this root's, and its dependencies'. Such a unit
    /// keeps its state in Terragrunt's cache, which is otherwise not copied. The root need not be a unit any more.
    pub fn recover_unit_states(&self) {
        let has_backend = self.source.unit_files.iter().any(|(_, file)| file.blocks("remote_state").next().is_some());
        if has_backend || self.source.backend().is_some() {
            return;
        }
        for dir in self.source.inputs.upstream.iter().map(String::as_str).chain([self.source.root.dir()]) {
            let (cache, copied) =
                (self.copy.checkout.join(dir).join(CACHE), self.copy.repo_root.join(dir).join(LOCAL_STATE));
            let states =
                entries_of_cache(WalkDir::new(cache).max_depth(8)).filter(|entry| entry.file_name() == LOCAL_STATE);
            if let Some(state) = newest(states.map(DirEntry::into_path)).filter(|_| !copied.exists()) {
                let _ = fs::copy(state, copied);
            }
        }
    }
}

impl Terragrunt<'_> {
    /// The path by which Terragrunt is told of the cache. An apply runs one unit at a time, so it needs no link.
    pub(super) fn download_dir(&self) -> PathBuf {
        self.workdir.dir().join(if self.workdir.copy.is_checkout() { CACHE } else { CACHE_IN_REVIEW })
    }

    pub(super) fn create_cache(&self) -> io::Result<()> {
        let link = self.workdir.dir().join(CACHE_IN_REVIEW);
        if self.workdir.copy.is_checkout() || link.exists() {
            return Ok(());
        }
        fs::create_dir_all(self.workdir.dir().join(CACHE))?;
        symlink(Path::new("."), link)
    }

    pub fn cache_cleanup(&self) -> CacheCleanup {
        CacheCleanup(self.workdir.dir().join(CACHE))
    }
}

/// The files and directories of a cache, without what the engine has installed there.
fn entries_of_cache(walk: WalkDir) -> impl Iterator<Item = DirEntry> {
    walk.into_iter().filter_entry(|entry| entry.file_name() != ".terraform").flatten()
}

/// The most recently written of the `files` that exist.
fn newest(files: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    let (_, newest) = files.filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file))).max()?;
    Some(newest)
}

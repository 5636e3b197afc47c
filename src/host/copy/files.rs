//! Copies files from the checkout. A link is copied as a link, and `fs::copy` clones a file where the file system can.

use std::collections::BTreeSet;
use std::fs::{self, DirEntry, FileType};
use std::io::ErrorKind;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::needed_files::{NEVER_COPIED, NeededFiles};
use crate::host::interrupt;
use crate::source::path;

/// The file that build tools put in a directory that they can make again, such as Cargo's `target`.
const CACHE_TAG: &str = "CACHEDIR.TAG";

/// One copying of the checkout's files into a private copy, with the rules for what to leave out.
pub struct CheckoutCopier<'a> {
    pub from: &'a Path,
    pub to: &'a Path,
    /// The run's temporary directory, which `TMPDIR` can put inside the checkout.
    pub scratch: &'a Path,
    /// The files to skip because they come from git instead.
    pub replaced: &'a BTreeSet<String>,
    /// The directories that contain, at any depth, a path that a root names.
    pub entered: BTreeSet<&'a str>,
    /// The directories that a root reads in full or by a pattern.
    pub searched: BTreeSet<&'a str>,
    /// The files to copy, or `None` to copy every file.
    pub needs: Option<&'a NeededFiles<'a>>,
    /// Set when a file is left out because `needs` does not include it.
    pub has_skipped: AtomicBool,
}

impl CheckoutCopier<'_> {
    pub fn copy(&self) -> Result<()> {
        self.copy_dir(Path::new(""))
    }

    fn copy_dir(&self, dir: &Path) -> Result<()> {
        let entries: Vec<DirEntry> = fs::read_dir(self.from.join(dir))?.collect::<Result<_, _>>()?;
        entries.par_iter().try_for_each(|entry| {
            let file = dir.join(entry.file_name());
            self.copy_entry(entry, &file).with_context(|| file.display().to_string())
        })
    }

    fn copy_entry(&self, entry: &DirEntry, file: &Path) -> Result<()> {
        interrupt::halt_if_interrupted();
        let (from, to, kind) = (entry.path(), self.to.join(file), entry.file_type()?);
        let name = file.to_string_lossy();
        let is_left_out = NEVER_COPIED.iter().any(|never| entry.file_name() == *never)
            || self.replaced.contains(name.as_ref())
            || from == self.scratch
            || (kind.is_dir() && from.join(CACHE_TAG).exists() && !self.is_read_by_a_root(&name));
        if is_left_out {
            return Ok(());
        }
        if self.needs.is_some_and(|needs| !is_needed(needs, &name, kind)) {
            self.has_skipped.store(true, Ordering::Relaxed);
            return Ok(());
        }
        if kind.is_symlink() {
            return Ok(symlink(fs::read_link(from)?, to)?);
        }
        if rustix::fs::access(&from, rustix::fs::Access::READ_OK).is_err() {
            // An unreadable file gets an unreadable stand-in, so a plan that opens it fails as in the checkout.
            fs::File::options().write(true).create_new(true).mode(0o000).open(to)?;
        } else if kind.is_dir() {
            fs::create_dir(to)?;
            self.copy_dir(file)?;
        } else if kind.is_file() {
            match fs::copy(from, to) {
                // The file has vanished, so it was another program's temporary file.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                copied => drop(copied?),
            }
        }
        Ok(())
    }

    /// Whether a root may read something in `dir`.
    fn is_read_by_a_root(&self, dir: &str) -> bool {
        self.entered.contains(dir) || path::ancestors(dir).any(|above| self.searched.contains(above))
    }
}

fn is_needed(needs: &NeededFiles<'_>, path: &str, kind: FileType) -> bool {
    let may_be_dir = kind.is_dir() || kind.is_symlink();
    (may_be_dir && needs.includes_some_of(path)) || (!kind.is_dir() && needs.includes_file(path))
}

/// Copies the directory `from` to `to`, with everything in it.
pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from)?);
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir_all(target)?,
            kind if kind.is_symlink() => symlink(fs::read_link(entry.path())?, target)?,
            _ => drop(fs::copy(entry.path(), target)?),
        }
    }
    Ok(())
}

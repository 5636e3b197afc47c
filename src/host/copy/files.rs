//! Copies files. A link is copied as a link. `fs::copy` clones a file where the file system can.

use std::collections::BTreeSet;
use std::fs::{self, DirEntry, FileType};
use std::io::ErrorKind;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::needs::{NEVER_COPIED, Needs};
use crate::host::interrupt;
use crate::source::path;

/// Build tools put it in a directory that they can make again, such as Cargo's `target`.
const CACHE_TAG: &str = "CACHEDIR.TAG";

pub struct CheckoutFiles<'a> {
    pub from: &'a Path,
    pub to: &'a Path,
    /// The run's own directory, which TMPDIR can put inside the checkout.
    pub scratch: &'a Path,
    /// Files that come from git instead.
    pub replaced: &'a BTreeSet<String>,
    /// Directories in which a root names something.
    pub entered: BTreeSet<&'a str>,
    /// Directories that a root reads to the last file, or by a pattern.
    pub searched: BTreeSet<&'a str>,
    /// `None` for every file.
    pub needs: Option<&'a Needs<'a>>,
    pub has_skipped: AtomicBool,
}

impl CheckoutFiles<'_> {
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
        interrupt::checkpoint();
        let (from, to, kind) = (entry.path(), self.to.join(file), entry.file_type()?);
        let name = file.to_string_lossy();
        let is_left_out = NEVER_COPIED.iter().any(|never| entry.file_name() == *never)
            || self.replaced.contains(name.as_ref())
            || from == self.scratch
            || (kind.is_dir() && from.join(CACHE_TAG).exists() && !self.is_named(&name));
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
            // A plan that opens it fails, as it would in the checkout.
            fs::File::options().write(true).create_new(true).mode(0o000).open(to)?;
        } else if kind.is_dir() {
            fs::create_dir(to)?;
            self.copy_dir(file)?;
        } else if kind.is_file() {
            match fs::copy(from, to) {
                // Another program's temporary file.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                copied => drop(copied?),
            }
        }
        Ok(())
    }

    fn is_named(&self, dir: &str) -> bool {
        self.entered.contains(dir) || path::ancestors(dir).any(|above| self.searched.contains(above))
    }
}

fn is_needed(needs: &Needs<'_>, path: &str, kind: FileType) -> bool {
    let may_be_dir = kind.is_dir() || kind.is_symlink();
    (may_be_dir && needs.has_some_of(path)) || (!kind.is_dir() && needs.has_file(path))
}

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

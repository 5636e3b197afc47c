//! Edits of a copy's files that can be taken back, and links that let an apply's local state outlive the copy.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::PoisonError;

use anyhow::{Context, Result, ensure};

use super::side::Copy;
use crate::host::git::{Listing, Repo};

impl Copy {
    /// `edit` is given the file as it was before any edit. A link is replaced, and what it leads to stays.
    pub fn edit(&self, file: &Path, edit: impl FnOnce(&[u8]) -> Vec<u8>) -> Result<()> {
        let dir = file.parent().context("it is no file")?.canonicalize()?;
        ensure!(dir.starts_with(&self.top), "it lies outside the repository");
        let file = dir.join(file.file_name().unwrap_or_default());
        let mut originals = self.originals.lock().unwrap_or_else(PoisonError::into_inner);
        let original = originals.get(&file).cloned().unwrap_or_else(|| fs::read(&file).ok());
        let edited = edit(original.as_deref().unwrap_or_default());
        if fs::read(&file).is_ok_and(|now| now == edited) {
            return Ok(());
        }
        originals.insert(file.clone(), original);
        replace(&file, &edited)
    }

    pub fn undo_edits(&self) -> Result<()> {
        let originals = std::mem::take(&mut *self.originals.lock().unwrap_or_else(PoisonError::into_inner));
        for (file, original) in originals {
            match original {
                Some(bytes) => replace(&file, &bytes)?,
                None => fs::remove_file(file)?,
            }
        }
        Ok(())
    }

    /// Gives `files` the contents that they have in `listing`, and removes those that it lacks.
    pub fn take_over(&self, repo: &Repo, listing: &Listing, files: &[String]) -> Result<()> {
        let (kept, gone): (Vec<&str>, Vec<&str>) =
            files.iter().map(String::as_str).partition(|file| listing.entries.contains_key(*file));
        for file in gone.into_iter().map(|file| self.top.join(file)) {
            let is_inside =
                file.parent().and_then(|dir| dir.canonicalize().ok()).is_some_and(|dir| dir.starts_with(&self.top));
            if is_inside && file.symlink_metadata().is_ok_and(|about| !about.is_dir()) {
                fs::remove_file(file)?;
            }
        }
        repo.write_out(listing, &kept, &self.top)?;
        let mut links = kept.iter().filter(|file| listing.entries[**file].is_link);
        links.try_for_each(|link| self.redirect_links(self.top.join(link).parent().unwrap_or(&self.top)))
    }

    /// Has a write to what stands for the absolute path `real` land there. No review may call it.
    pub fn link_out(&self, real: &Path) -> Result<()> {
        let (link, dir) = (self.mirror.of(real), real.parent().context("it is no file")?);
        fs::create_dir_all(dir)?;
        fs::create_dir_all(self.mirror.of(dir))?;
        if self.mirror.of(dir).canonicalize()? == dir.canonicalize()? {
            return Ok(());
        }
        let _ = fs::remove_file(&link);
        Ok(symlink(real, link)?)
    }

    /// For an engine that has put a file in place of that link.
    pub fn write_back(&self, real: &Path) -> Result<()> {
        let written = self.mirror.of(real);
        if written.exists() && written.canonicalize()? != real.canonicalize().unwrap_or_default() {
            replace(real, &fs::read(written)?)?;
        }
        Ok(())
    }
}

/// In one step, since another root's engine may be reading it.
fn replace(file: &Path, bytes: &[u8]) -> Result<()> {
    let mut new = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    new.write_all(bytes)?;
    new.persist(file)?;
    Ok(())
}

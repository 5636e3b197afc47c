//! Edits a private copy after it is made, in a way that can be undone.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use anyhow::Result;

use super::working_copy::WorkingCopy;
use crate::host::git::{Repo, TreeListing};

impl WorkingCopy {
    /// Replaces the contents of `file` with what `edit` returns. `edit` always gets the original contents, so edits do
    /// not accumulate. If `file` is a link, the link is replaced and its target is untouched.
    pub fn edit<E: From<io::Error>>(
        &self,
        file: &Path,
        edit: impl FnOnce(&[u8]) -> Result<Vec<u8>, E>,
    ) -> Result<(), E> {
        let dir = file.parent().unwrap_or(file).canonicalize()?;
        if !dir.starts_with(&self.repo_root) {
            return Err(io::Error::other("it lies outside the repository").into());
        }
        let file = dir.join(file.file_name().unwrap_or_default());
        let mut originals = self.originals.lock().unwrap_or_else(PoisonError::into_inner);
        let original = originals.get(&file).cloned().unwrap_or_else(|| fs::read(&file).ok());
        let edited = edit(original.as_deref().unwrap_or_default())?;
        if fs::read(&file).is_ok_and(|now| now == edited) {
            return Ok(());
        }
        originals.insert(file.clone(), original);
        Ok(replace_atomically(&file, &edited)?)
    }

    /// Runs `work` while each file has the given text, on top of any other edit. Fails if a file lies outside the copy.
    pub fn with_texts<T>(&self, texts: &[(PathBuf, String)], work: impl FnOnce() -> T) -> io::Result<T> {
        let mut earlier = Vec::new();
        for (file, _) in texts {
            if !file.parent().unwrap_or(file).canonicalize()?.starts_with(&self.repo_root) {
                return Err(io::Error::other("it lies outside the repository"));
            }
            earlier.push((file, fs::read(file)?));
        }
        let result =
            texts.iter().try_for_each(|(file, text)| replace_atomically(file, text.as_bytes())).map(|()| work());
        earlier.iter().try_for_each(|(file, bytes)| replace_atomically(file, bytes))?;
        result
    }

    /// Writes a file that [`Self::undo_edits`] will remove again.
    pub fn add_file(&self, file: &Path, text: &str) -> io::Result<()> {
        self.edit(file, |_| Ok(text.into()))
    }

    /// The files directly in `dir` that [`Self::edit`] has changed or added.
    pub fn edited_files_in(&self, dir: &Path) -> Vec<PathBuf> {
        let originals = self.originals.lock().unwrap_or_else(PoisonError::into_inner);
        originals.keys().filter(|file| file.parent() == Some(dir)).cloned().collect()
    }

    /// Restores every file that [`Self::edit`] changed, and removes every file that it added.
    pub fn undo_edits(&self) -> Result<()> {
        let originals = std::mem::take(&mut *self.originals.lock().unwrap_or_else(PoisonError::into_inner));
        for (file, original) in originals {
            match original {
                Some(bytes) => replace_atomically(&file, &bytes)?,
                None => fs::remove_file(file)?,
            }
        }
        Ok(())
    }

    /// Gives `files` the contents that they have in `listing`, and removes the files that `listing` lacks.
    pub fn restore_files_from(&self, repo: &Repo, listing: &TreeListing, files: &[String]) -> Result<()> {
        let (kept, gone): (Vec<&str>, Vec<&str>) =
            files.iter().map(String::as_str).partition(|file| listing.entries.contains_key(*file));
        for file in gone.into_iter().map(|file| self.repo_root.join(file)) {
            let is_inside = file
                .parent()
                .and_then(|dir| dir.canonicalize().ok())
                .is_some_and(|dir| dir.starts_with(&self.repo_root));
            if is_inside && file.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir()) {
                fs::remove_file(file)?;
            }
        }
        repo.write_out(listing, &kept, &self.repo_root)?;
        let mut links = kept.iter().filter(|file| listing.entries[**file].is_link);
        links.try_for_each(|link| self.redirect_links(self.repo_root.join(link).parent().unwrap_or(&self.repo_root)))
    }
}

/// Replaces `file` atomically, because another root's engine may be reading it.
fn replace_atomically(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut new = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    new.write_all(bytes)?;
    new.persist(file)?;
    Ok(())
}

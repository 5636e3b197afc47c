//! Temporary input files.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// A file that is removed when this value is dropped.
///
/// Only the directory has a random name. plangate masks the word after `NAME: ` in an error if the name looks like a
/// password's, and a random name that ends in `Pw` does.
pub struct TemporaryFile {
    path: PathBuf,
    _dir: TempDir,
}

impl TemporaryFile {
    pub fn with(contents: impl AsRef<[u8]>) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("input");
        std::fs::write(&path, contents).unwrap();
        Self { path, _dir: dir }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

//! A temporary directory that only this user can enter. Plans and state in it hold secrets.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::interrupt;

pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> Result<Self> {
        let mut owned = interrupt::proceed();
        let dir =
            tempfile::Builder::new().prefix("plangate-").permissions(std::fs::Permissions::from_mode(0o700)).tempdir();
        let dir = dir.context("cannot make a temporary directory; check TMPDIR")?.keep().canonicalize()?;
        owned.dirs.push(dir.clone());
        Ok(Self(dir))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn dir(&self, name: &str) -> Result<PathBuf> {
        let dir = self.0.join(name);
        std::fs::create_dir_all(&dir)?;
        Ok(dir)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        interrupt::remove(&self.0);
    }
}

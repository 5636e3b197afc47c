//! A temporary directory that only this user can enter. Plans and state in it hold secrets.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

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

    /// With a short name, since a socket's path in it has little room.
    pub fn fresh_dir(&self) -> Result<PathBuf> {
        Ok(tempfile::Builder::new().prefix("").rand_bytes(3).tempdir_in(&self.0)?.keep())
    }

    pub fn dir(&self, name: &str) -> Result<PathBuf> {
        let dir = self.0.join(name);
        std::fs::create_dir_all(&dir)?;
        Ok(dir)
    }

    /// A plan's JSON as a file, which is removed with the value.
    pub fn plan_file(&self, json: &str) -> Result<PlanJson> {
        let dir = tempfile::tempdir_in(&self.0)?;
        let mut file =
            File::options().write(true).create_new(true).mode(0o600).open(dir.path().join(PlanJson::NAME))?;
        file.write_all(json.as_bytes()).context("cannot write the plan for the scanners")?;
        Ok(PlanJson(dir))
    }
}

pub struct PlanJson(TempDir);

impl PlanJson {
    /// The tools go by the ending.
    pub const NAME: &str = "tfplan.json";

    pub fn path(&self) -> PathBuf {
        self.0.path().join(Self::NAME)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        interrupt::remove(&self.0);
    }
}

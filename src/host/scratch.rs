//! A temporary directory that only this user can enter. Plans and state in it hold secrets.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::interrupt;

const PREFIX: &str = "plangate-";
/// It is locked while the run lives, and the kernel ends that however the run ends.
const LOCK: &str = "in-use";

pub struct Scratch {
    dir: PathBuf,
    _lock: File,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        remove_abandoned();
        let mut owned = interrupt::proceed();
        let dir = tempfile::Builder::new().prefix(PREFIX).permissions(fs::Permissions::from_mode(0o700)).tempdir();
        let dir = dir.context("cannot make a temporary directory; check TMPDIR")?.keep().canonicalize()?;
        owned.dirs.push(dir.clone());
        // It gets its name once it is locked. On a file system without locks it gets none, and nobody removes it.
        let (lock, unnamed) = tempfile::NamedTempFile::new_in(&dir)?.into_parts();
        if lock.try_lock().is_ok() {
            unnamed.persist(dir.join(LOCK))?;
        }
        Ok(Self { dir, _lock: lock })
    }

    /// After `kill -9` an engine goes on applying, and can leave the only copy of a state here.
    pub fn keep_if_killed(&self) {
        let _ = fs::remove_file(self.dir.join(LOCK));
    }

    pub fn path(&self) -> &Path {
        &self.dir
    }

    /// With a short name, since a socket's path in it has little room.
    pub fn fresh_dir(&self) -> Result<PathBuf> {
        Ok(tempfile::Builder::new().prefix("").rand_bytes(3).tempdir_in(&self.dir)?.keep())
    }

    pub fn dir(&self, name: &str) -> Result<PathBuf> {
        let dir = self.dir.join(name);
        fs::create_dir_all(&dir)?;
        Ok(dir)
    }

    /// A plan's JSON as a file, which is removed with the value.
    pub fn plan_file(&self, json: &str) -> Result<PlanJson> {
        let dir = tempfile::tempdir_in(&self.dir)?;
        let mut file =
            File::options().write(true).create_new(true).mode(0o600).open(dir.path().join(PlanJson::NAME))?;
        file.write_all(json.as_bytes()).context("cannot write the plan for the scanners")?;
        Ok(PlanJson(dir))
    }
}

/// Those of this user's runs that were killed.
fn remove_abandoned() {
    let is_own = |about: fs::Metadata| about.is_dir() && about.uid() == rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(is_own)
            && let Ok(lock) = File::options().write(true).open(entry.path().join(LOCK))
            && lock.try_lock().is_ok()
        {
            interrupt::remove(&entry.path());
        }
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
        interrupt::remove(&self.dir);
    }
}

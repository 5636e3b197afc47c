//! The run's temporary directory. Only this user can enter it, because the plans and states in it hold secrets.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::interrupt;

const PREFIX: &str = "plangate-";
/// A file that stays locked while the run lives. The kernel releases the lock however the run ends, so an unlocked file
/// shows that its directory was abandoned.
const LOCK_FILE_NAME: &str = "in-use";

/// A temporary directory that is removed when this value is dropped, or on a signal.
pub struct ScratchDir {
    dir: PathBuf,
    _lock: File,
}

impl ScratchDir {
    pub fn new() -> Result<Self> {
        remove_abandoned();
        let mut registry = interrupt::registry_or_halt();
        let dir = tempfile::Builder::new().prefix(PREFIX).permissions(fs::Permissions::from_mode(0o700)).tempdir();
        let dir = dir.context("cannot make a temporary directory; check TMPDIR")?.keep().canonicalize()?;
        registry.dirs.push(dir.clone());
        // The lock file gets its name only once it is locked. On a file system without locks it never gets that name,
        // so no other run takes this directory for abandoned.
        let (lock, unnamed) = tempfile::NamedTempFile::new_in(&dir)?.into_parts();
        if lock.try_lock().is_ok() {
            unnamed.persist(dir.join(LOCK_FILE_NAME))?;
        }
        Ok(Self { dir, _lock: lock })
    }

    /// Keeps later runs from removing this directory if plangate is killed. After `kill -9` an engine goes on applying,
    /// and needs the providers and the plan that are here.
    pub fn keep_if_killed(&self) {
        let _ = fs::remove_file(self.dir.join(LOCK_FILE_NAME));
    }

    pub fn path(&self) -> &Path {
        &self.dir
    }

    /// Creates a subdirectory with a random name. The name is short because a socket's path in it has a length limit.
    pub fn fresh_dir(&self) -> Result<PathBuf> {
        Ok(tempfile::Builder::new().prefix("").rand_bytes(3).tempdir_in(&self.dir)?.keep())
    }

    /// Returns the subdirectory `name`, creating it if needed.
    pub fn dir(&self, name: &str) -> Result<PathBuf> {
        let dir = self.dir.join(name);
        fs::create_dir_all(&dir)?;
        Ok(dir)
    }

    /// Writes a plan's JSON to a file, which is removed when the returned value is dropped.
    pub fn plan_file(&self, json: &str) -> Result<PlanJsonFile> {
        let dir = tempfile::tempdir_in(&self.dir)?;
        let mut file =
            File::options().write(true).create_new(true).mode(0o600).open(dir.path().join(PlanJsonFile::NAME))?;
        file.write_all(json.as_bytes()).context("cannot write the plan for the scanners")?;
        Ok(PlanJsonFile(dir))
    }
}

/// Removes the temporary directories of this user's earlier runs that were killed.
fn remove_abandoned() {
    let is_own = |metadata: fs::Metadata| metadata.is_dir() && metadata.uid() == rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(is_own)
            && let Ok(lock) = File::options().write(true).open(entry.path().join(LOCK_FILE_NAME))
            && lock.try_lock().is_ok()
        {
            interrupt::force_remove_dir(&entry.path());
        }
    }
}

/// A temporary file that holds a plan's JSON for scanners to read.
pub struct PlanJsonFile(TempDir);

impl PlanJsonFile {
    /// The file's name. Scanners recognise the format by the extension.
    pub const NAME: &str = "tfplan.json";

    pub fn path(&self) -> PathBuf {
        self.0.path().join(Self::NAME)
    }
}

impl Drop for ScratchDir {
    fn drop(&mut self) {
        interrupt::force_remove_dir(&self.dir);
    }
}

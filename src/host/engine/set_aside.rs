//! Moves the files that `init` would overwrite out of the way while a root is applied in the checkout, and puts them
//! back afterwards. What plangate's own `init` leaves links into its temporary directory, so it must not stay.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::source::LOCK_FILE;

const DATA_DIR: &str = ".terraform";
/// Where the root's own data directory and lock file are kept. They stay on the same file system, so a rename moves
/// them, and they stay inside the data directory, which no configuration reads.
pub(super) const KEPT_DATA_DIR: &str = ".terraform/before-apply";
const KEPT_LOCK_FILE: &str = ".terraform/before-apply.lock.hcl";
/// The name that the root's own data directory has between two renames.
const MOVING_DATA_DIR: &str = ".terraform-before-apply";

/// A root's directory with a fresh data directory and a copy of its lock file. Dropping this value restores both.
pub(super) struct SetAside {
    dir: PathBuf,
}

impl SetAside {
    pub fn new(dir: &Path) -> io::Result<Self> {
        let lock = fs::read(dir.join(LOCK_FILE)).ok();
        rename_if_present(&dir.join(DATA_DIR), &dir.join(MOVING_DATA_DIR))?;
        fs::create_dir(dir.join(DATA_DIR))?;
        rename_if_present(&dir.join(MOVING_DATA_DIR), &dir.join(KEPT_DATA_DIR))?;
        rename_if_present(&dir.join(LOCK_FILE), &dir.join(KEPT_LOCK_FILE))?;
        let set_aside = Self { dir: dir.to_owned() };
        lock.map(|lock| fs::write(dir.join(LOCK_FILE), lock)).transpose()?;
        Ok(set_aside)
    }

    fn restore(&self) -> io::Result<()> {
        let path = |name: &str| self.dir.join(name);
        let _ = fs::remove_file(path(LOCK_FILE));
        rename_if_present(&path(KEPT_LOCK_FILE), &path(LOCK_FILE))?;
        rename_if_present(&path(KEPT_DATA_DIR), &path(MOVING_DATA_DIR))?;
        fs::remove_dir_all(path(DATA_DIR))?;
        rename_if_present(&path(MOVING_DATA_DIR), &path(DATA_DIR))
    }
}

impl Drop for SetAside {
    fn drop(&mut self) {
        if let Err(error) = self.restore() {
            crate::host::log::say(&format!("cannot restore {DATA_DIR} in {}: {error}", self.dir.display()));
        }
    }
}

fn rename_if_present(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        renamed => renamed,
    }
}

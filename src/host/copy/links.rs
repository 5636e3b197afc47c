//! The directories above a copy, and links that must not lead from it into the checkout.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

/// As many links as the kernel follows in one path.
const MOST_LINKS: usize = 40;

/// A directory that stands for `/`. The checkout and those above it are real directories in it, and
/// all else is a link, so that a module or state beyond the top of the repository is found.
pub struct Mirror {
    root: PathBuf,
    checkout: PathBuf,
}

impl Mirror {
    pub fn make(checkout: &Path, root: PathBuf) -> Result<Self> {
        let mirror = Self { root, checkout: checkout.to_owned() };
        fs::create_dir_all(mirror.of(checkout))?;
        let listings = checkout.ancestors().skip(1).filter_map(|dir| fs::read_dir(dir).ok());
        for entry in listings.flatten().flatten() {
            let link = mirror.of(&entry.path());
            if symlink(entry.path(), &link).is_ok() && entry.path().is_symlink() {
                mirror.redirect(&link)?;
            }
        }
        Ok(mirror)
    }

    /// What stands for the absolute path `real`.
    pub fn of(&self, real: &Path) -> PathBuf {
        self.root.join(real.strip_prefix("/").unwrap_or(real))
    }

    pub fn redirect_all(&self, dir: &Path) -> Result<()> {
        for entry in WalkDir::new(dir).into_iter().flatten().filter(|entry| entry.path_is_symlink()) {
            self.redirect(entry.path())?;
        }
        Ok(())
    }

    /// A link to a directory above the checkout leads into it too.
    fn redirect(&self, link: &Path) -> Result<()> {
        let target = destination(link);
        let reaches_checkout = target.starts_with(&self.checkout) || self.checkout.starts_with(&target);
        if reaches_checkout && !target.starts_with(&self.root) {
            fs::remove_file(link)?;
            symlink(self.of(&target), link)?;
        }
        Ok(())
    }
}

/// Where a write to `path` would land. `canonicalize` alone gives up on a file that does not exist yet.
pub fn destination(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    let resolved = |start: &Path| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?));
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.clone())
}

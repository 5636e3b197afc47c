//! Recreates the directories above the checkout around a private copy, and redirects links that would lead from the
//! copy into the checkout.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

/// The number of links that the kernel follows in one path.
const MAX_LINKS: usize = 40;

/// A directory that stands for `/`. The checkout and its ancestors are real directories in the mirror. Everything else
/// is a link to the real file, so that a module or state outside the repository is still found.
pub struct Mirror {
    root: PathBuf,
    checkout: PathBuf,
}

impl Mirror {
    pub fn make(checkout: &Path, root: PathBuf) -> Result<Self> {
        let mirror = Self { root, checkout: checkout.to_owned() };
        fs::create_dir_all(mirror.counterpart(checkout))?;
        let listings = checkout.ancestors().skip(1).filter_map(|dir| fs::read_dir(dir).ok());
        for entry in listings.flatten().flatten() {
            let link = mirror.counterpart(&entry.path());
            if symlink(entry.path(), &link).is_ok() && entry.path().is_symlink() {
                mirror.redirect(&link)?;
            }
        }
        Ok(mirror)
    }

    /// The mirror in which every path is its own counterpart.
    pub fn of_real_files(checkout: &Path) -> Self {
        Self { root: "/".into(), checkout: checkout.to_owned() }
    }

    /// The mirror's counterpart of the absolute path `real`.
    pub fn counterpart(&self, real: &Path) -> PathBuf {
        self.root.join(real.strip_prefix("/").unwrap_or(real))
    }

    /// Redirects every link under `dir` that leads into the checkout.
    pub fn redirect_all(&self, dir: &Path) -> Result<()> {
        for entry in WalkDir::new(dir).into_iter().flatten().filter(|entry| entry.path_is_symlink()) {
            self.redirect(entry.path())?;
        }
        Ok(())
    }

    /// Points `link` at its target's counterpart, if the target is in the checkout. A directory above the checkout
    /// counts too, because the checkout can be reached through it.
    fn redirect(&self, link: &Path) -> Result<()> {
        let target = write_destination(link);
        let reaches_checkout = target.starts_with(&self.checkout) || self.checkout.starts_with(&target);
        if reaches_checkout && !target.starts_with(&self.root) {
            fs::remove_file(link)?;
            symlink(self.counterpart(&target), link)?;
        }
        Ok(())
    }
}

/// The path at which a write to `path` would land. Unlike `canonicalize`, this works for a file that does not exist
/// yet.
pub fn write_destination(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    let resolved = |start: &Path| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?));
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.clone())
}

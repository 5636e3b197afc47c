//! Lays one side out: the checkout's files, with that side's in place of those that differ.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};

use super::files::CheckoutFiles;
use super::links::Mirror;
use crate::host::git::{Listing, Repo};
use crate::source::{Inputs, path};

pub struct Copy {
    /// Stands for the top of the checkout.
    pub top: PathBuf,
    pub checkout: PathBuf,
    /// The tracked files in which this side differs from the checkout.
    pub differing: BTreeSet<String>,
    pub(super) mirror: Mirror,
    /// What each edited file held. `None` for one that was added.
    pub(super) originals: Mutex<BTreeMap<PathBuf, Option<Vec<u8>>>>,
    /// A path that the kernel resolves to `top`, and that reads as `checkout` once its `..` are folded.
    disguise: PathBuf,
}

impl Copy {
    /// Makes one in the new directory `place`. `on_disk` lists the checkout's own tracked files.
    pub fn make(repo: &Repo, on_disk: &Listing, side: &Listing, inputs: &[&Inputs], place: &Path) -> Result<Self> {
        let mirror = Mirror::make(&repo.top, place.join("at"))?;
        let copy = Self {
            top: mirror.of(&repo.top),
            checkout: repo.top.clone(),
            differing: differing(side, on_disk),
            disguise: make_disguise(place, &mirror, &repo.top)?,
            mirror,
            originals: Default::default(),
        };
        let named: BTreeSet<&str> = inputs.iter().flat_map(|inputs| inputs.paths()).collect();
        let files = CheckoutFiles {
            from: &copy.checkout,
            to: &copy.top,
            scratch: place.parent().unwrap_or(place),
            replaced: &copy.differing,
            entered: named.iter().copied().flat_map(path::ancestors).collect(),
            read_whole: inputs.iter().flat_map(|inputs| inputs.read_whole()).collect(),
        };
        files.copy().context("cannot copy the checkout")?;

        // A sparse checkout lacks files that the commit has.
        let is_lacking = |file: &str| {
            copy.top.join(file).symlink_metadata().is_err() && inputs.iter().any(|inputs| inputs.reach(file))
        };
        let mut from_git: Vec<&str> = side.entries.keys().map(String::as_str).collect();
        from_git.retain(|file| copy.differing.contains(*file) || is_lacking(file));
        repo.write_out(side, &from_git, &copy.top)?;
        copy.redirect_links(&copy.top)?;
        Ok(copy)
    }

    /// Points each link under `dir` that leads into the checkout at the same place in the copy.
    pub fn redirect_links(&self, dir: &Path) -> Result<()> {
        self.mirror.redirect_all(dir).context("cannot copy the checkout's links")
    }

    /// What stands for `dir`, where that is the checkout or holds it.
    pub fn in_place_of(&self, dir: &Path) -> Option<PathBuf> {
        let dir = dir.canonicalize().ok()?;
        self.checkout.starts_with(&dir).then(|| self.mirror.of(&dir))
    }

    /// For `PWD`. The engines trust that variable where it leads to their directory, and tidy it as
    /// text, so `abspath()` and `path.cwd` then give the checkout's path.
    pub fn disguised(&self, dir: &str) -> PathBuf {
        self.disguise.join(dir)
    }

    /// `text`, with this copy's path turned into the checkout's.
    pub fn restore_paths(&self, text: &str) -> String {
        text.replace(self.top.to_string_lossy().as_ref(), &self.checkout.to_string_lossy())
    }
}

fn differing(one: &Listing, other: &Listing) -> BTreeSet<String> {
    let files = one.entries.keys().chain(other.entries.keys());
    files.filter(|file| one.entries.get(*file) != other.entries.get(*file)).cloned().collect()
}

/// `via` leads as deep into the mirror as the `..` after it climb, and those climb to `/` as text.
fn make_disguise(place: &Path, mirror: &Mirror, checkout: &Path) -> Result<PathBuf> {
    let depth = place.components().count();
    let deep = mirror.of(Path::new(&"/.in".repeat(depth)));
    fs::create_dir_all(&deep)?;
    symlink(deep, place.join("via"))?;
    Ok(place.join("via").join("../".repeat(depth)).join(checkout.strip_prefix("/")?))
}

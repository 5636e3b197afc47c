//! Lays one side out: the checkout's files, with that side's in place of those that differ.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::files::CheckoutFiles;
use super::links::{Mirror, destination};
use super::needs::Needs;
use crate::host::git::{Listing, Repo};
use crate::source::{Entry, Inputs, differing, path, under};

pub struct Copy {
    /// Stands for the top of the checkout.
    pub top: PathBuf,
    pub checkout: PathBuf,
    /// The tracked files in which this side differs from the checkout.
    pub differing: BTreeSet<String>,
    /// It leaves out files that its roots are not known to need.
    pub is_partial: bool,
    pub(super) mirror: Mirror,
    /// What each edited file held. `None` for one that was added.
    pub(super) originals: Mutex<BTreeMap<PathBuf, Option<Vec<u8>>>>,
    /// A path that the kernel resolves to `top`, and that reads as `checkout` once its `..` are folded.
    disguise: PathBuf,
}

#[derive(Clone, Copy)]
pub enum Extent<'a> {
    Whole,
    Only(&'a Needs<'a>),
}

impl Copy {
    /// Makes one in the new directory `place`. `on_disk` lists the checkout's own tracked files.
    pub fn make(
        repo: &Repo,
        on_disk: &Listing,
        side: &Listing,
        inputs: &[&Inputs],
        extent: Extent<'_>,
        place: &Path,
    ) -> Result<Self> {
        let mirror = Mirror::make(&repo.top, place.join("at"))?;
        let mut copy = Self {
            top: mirror.of(&repo.top),
            checkout: repo.top.clone(),
            differing: differing(&side.entries, &on_disk.entries).into_iter().map(str::to_owned).collect(),
            is_partial: false,
            disguise: make_disguise(place, &mirror, &repo.top)?,
            mirror,
            originals: Default::default(),
        };
        let scratch = place.parent().unwrap_or(place);
        if let Extent::Only(needs) = extent {
            copy.fill(repo, side, inputs, Some(needs), scratch)?;
            if !copy.is_partial || !copy.has_link_beyond(needs) {
                return Ok(copy);
            }
            fs::remove_dir_all(&copy.top)?;
            fs::create_dir(&copy.top)?;
        }
        copy.fill(repo, side, inputs, None, scratch)?;
        Ok(copy)
    }

    fn fill(
        &mut self,
        repo: &Repo,
        side: &Listing,
        inputs: &[&Inputs],
        needs: Option<&Needs<'_>>,
        scratch: &Path,
    ) -> Result<()> {
        let named: BTreeSet<&str> = inputs.iter().flat_map(|inputs| inputs.paths()).collect();
        let files = CheckoutFiles {
            from: &self.checkout,
            to: &self.top,
            scratch,
            replaced: &self.differing,
            entered: named.iter().copied().flat_map(path::ancestors).collect(),
            searched: inputs.iter().flat_map(|inputs| inputs.read_whole().chain(inputs.searched())).collect(),
            needs,
            has_skipped: false.into(),
        };
        files.copy().context("cannot copy the checkout")?;
        self.is_partial = files.has_skipped.into_inner();
        self.remove_emptied_dirs(side);

        let is_needed = |file: &str, entry: &Entry| {
            needs.is_none_or(|needs| needs.has_file(file) || (entry.is_link && needs.has_some_of(file)))
        };
        let mut from_git = Vec::new();
        for (file, entry) in self.differing.iter().filter_map(|file| side.entries.get_key_value(file)) {
            if is_needed(file, entry) {
                from_git.push(file.as_str());
            } else {
                self.is_partial = true;
            }
        }
        // A sparse checkout lacks files that the commit has.
        let all = Vec::from_iter(side.entries.iter());
        for beside in all.chunk_by(|(one, _), (next, _)| path::parent(one) == path::parent(next)) {
            if needs.is_some_and(|needs| !needs.has_some_of(path::parent(beside[0].0))) {
                continue;
            }
            for (file, entry) in beside.iter().filter(|(file, _)| !self.differing.contains(*file)) {
                let is_read = is_needed(file, entry) && inputs.iter().any(|inputs| inputs.reach(file));
                if is_read && self.top.join(file).symlink_metadata().is_err() {
                    from_git.push(file.as_str());
                }
            }
        }
        repo.write_out(side, &from_git, &self.top)?;
        self.redirect_links(&self.top)
    }

    /// As git would, where only the checkout's commit has files in them.
    fn remove_emptied_dirs(&self, side: &Listing) {
        let has_files = |dir: &str| under(&side.entries, dir).next().is_some();
        for file in self.differing.iter().filter(|file| !side.entries.contains_key(*file)) {
            for dir in path::ancestors(path::parent(file)).take_while(|dir| *dir != "." && !has_files(dir)) {
                let copied = self.top.join(dir);
                // Through a link, the path could lead out of the copy.
                if copied.canonicalize().is_ok_and(|real| real == copied) {
                    // It fails where untracked files are left.
                    let _ = fs::remove_dir(copied);
                }
            }
        }
    }

    /// The source shows only the links that git tracks.
    fn has_link_beyond(&self, needs: &Needs<'_>) -> bool {
        let mut links = WalkDir::new(&self.top).into_iter().flatten().filter(|entry| entry.path_is_symlink());
        links.any(|link| {
            let target = destination(link.path());
            let Ok(inside) = target.strip_prefix(&self.top) else { return self.top.starts_with(&target) };
            !target.is_file() && !needs.has_all_of(&path::join(".", &inside.to_string_lossy()))
        })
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

/// `via` leads as deep into the mirror as the `..` after it climb, and those climb to `/` as text.
fn make_disguise(place: &Path, mirror: &Mirror, checkout: &Path) -> Result<PathBuf> {
    let depth = place.components().count();
    let deep = mirror.of(Path::new(&"/.in".repeat(depth)));
    fs::create_dir_all(&deep)?;
    symlink(deep, place.join("via"))?;
    Ok(place.join("via").join("../".repeat(depth)).join(checkout.strip_prefix("/")?))
}

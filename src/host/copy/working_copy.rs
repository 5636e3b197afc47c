//! Makes the private copy of one side: the checkout's files, with that side's version of each tracked file that
//! differs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail};
use walkdir::WalkDir;

use super::files::CheckoutCopier;
use super::mirror::{Mirror, write_destination};
use super::needed_files::NeededFiles;
use crate::host::git::{Repo, TreeListing, is_lfs_installed, is_lfs_pointer};
use crate::source::{Inputs, TreeEntry, differing_files, entries_under, path};
use crate::text::code;

/// The files that an engine runs in. For a review, this is a private copy of the checkout that holds the files of base or
/// head, and several roots can be planned in one copy. For an apply, it is the checkout itself.
pub struct WorkingCopy {
    /// The top of the repository in the copy.
    pub repo_root: PathBuf,
    /// The top of the user's checkout.
    pub checkout: PathBuf,
    /// The tracked files in which this side differs from the checkout.
    pub differing: BTreeSet<String>,
    /// Whether the copy leaves out files that its roots are not known to need.
    pub is_partial: bool,
    pub(super) mirror: Mirror,
    /// The original contents of each edited file, or `None` for a file that an edit added.
    pub(super) originals: Mutex<BTreeMap<PathBuf, Option<Vec<u8>>>>,
    /// A path that the kernel resolves to the top of the copy, but that reads as `checkout` once its `..` components
    /// are removed as text.
    disguise: PathBuf,
}

/// How much of the checkout to copy.
#[derive(Clone, Copy)]
pub enum CopyExtent<'a> {
    Whole,
    Only(&'a NeededFiles<'a>),
}

impl WorkingCopy {
    /// The checkout itself, whose top is `checkout`. A review must never use this.
    pub fn of_checkout(checkout: &Path) -> Self {
        Self {
            repo_root: checkout.to_owned(),
            checkout: checkout.to_owned(),
            differing: BTreeSet::new(),
            is_partial: false,
            mirror: Mirror::of_real_files(checkout),
            originals: Default::default(),
            disguise: checkout.to_owned(),
        }
    }

    /// Whether a write to the absolute path `file` would land in the checkout.
    pub fn is_in_checkout(&self, file: &Path) -> bool {
        write_destination(file).starts_with(&self.checkout)
    }

    pub fn is_checkout(&self) -> bool {
        self.repo_root == self.checkout
    }

    /// Makes a private copy in the new directory `place`. `on_disk` lists the checkout's tracked files, `side` lists those of
    /// the side to copy, and `inputs` says what each of the copy's roots reads.
    pub fn make(
        repo: &Repo,
        on_disk: &TreeListing,
        side: &TreeListing,
        inputs: &[&Inputs],
        extent: CopyExtent<'_>,
        place: &Path,
    ) -> Result<Self> {
        let mirror = Mirror::make(&repo.repo_root, place.join("at"))?;
        let mut copy = Self {
            repo_root: mirror.counterpart(&repo.repo_root),
            checkout: repo.repo_root.clone(),
            differing: differing_files(&side.entries, &on_disk.entries).into_iter().map(str::to_owned).collect(),
            is_partial: false,
            disguise: make_disguise(place, &mirror, &repo.repo_root)?,
            mirror,
            originals: Default::default(),
        };
        let scratch = place.parent().unwrap_or(place);
        if let CopyExtent::Only(needs) = extent {
            copy.fill(repo, side, inputs, Some(needs), scratch)?;
            if !copy.is_partial || !copy.has_link_to_uncopied_files(needs) {
                return Ok(copy);
            }
            fs::remove_dir_all(&copy.repo_root)?;
            fs::create_dir(&copy.repo_root)?;
        }
        copy.fill(repo, side, inputs, None, scratch)?;
        Ok(copy)
    }

    /// Copies files from the checkout, and writes from git the files that differ on this side or that the checkout
    /// lacks.
    fn fill(
        &mut self,
        repo: &Repo,
        side: &TreeListing,
        inputs: &[&Inputs],
        needs: Option<&NeededFiles<'_>>,
        scratch: &Path,
    ) -> Result<()> {
        let named: BTreeSet<&str> = inputs.iter().flat_map(|inputs| inputs.paths()).collect();
        let files = CheckoutCopier {
            from: &self.checkout,
            to: &self.repo_root,
            scratch,
            replaced: &self.differing,
            entered: named.iter().copied().flat_map(path::ancestors).collect(),
            searched: inputs.iter().flat_map(|inputs| inputs.exact_paths().chain(inputs.searched_dirs())).collect(),
            needs,
            has_skipped: false.into(),
        };
        files.copy().context("cannot copy the checkout")?;
        self.is_partial = files.has_skipped.into_inner();
        self.remove_emptied_dirs(side);

        let is_needed = |file: &str, entry: &TreeEntry| {
            needs.is_none_or(|needs| needs.includes_file(file) || (entry.is_link && needs.includes_some_of(file)))
        };
        let mut from_git = Vec::new();
        for (file, entry) in self.differing.iter().filter_map(|file| side.entries.get_key_value(file)) {
            if is_needed(file, entry) {
                from_git.push(file.as_str());
            } else {
                self.is_partial = true;
            }
        }
        // A sparse checkout lacks files that the commit has, and a checkout without Git LFS lacks their contents.
        let all = Vec::from_iter(side.entries.iter());
        for same_dir in all.chunk_by(|(one, _), (next, _)| path::parent(one) == path::parent(next)) {
            if needs.is_some_and(|needs| !needs.includes_some_of(path::parent(same_dir[0].0))) {
                continue;
            }
            for (file, entry) in same_dir.iter().filter(|(file, _)| !self.differing.contains(*file)) {
                if !is_needed(file, entry) || !inputs.iter().any(|inputs| inputs.may_read(file)) {
                    continue;
                }
                let copied = self.repo_root.join(file);
                let may_be_opened = || inputs.iter().any(|inputs| inputs.has_read_matching(file));
                if copied.symlink_metadata().is_err() || (may_be_opened() && is_lfs_pointer(&copied)) {
                    from_git.push(file.as_str());
                }
            }
        }
        repo.write_out(side, &from_git, &self.repo_root)?;
        if let Some(file) = self.lfs_pointer_read_by(inputs, from_git).filter(|_| !is_lfs_installed()) {
            bail!(
                "a plan reads {}, which is kept in Git LFS. Install git-lfs, so that plangate can download it",
                code(file)
            );
        }
        self.redirect_links(&self.repo_root)
    }

    /// The first of `files` that a root is known to read, and that holds a pointer of Git LFS in place of its contents.
    fn lfs_pointer_read_by<'f>(&self, inputs: &[&Inputs], files: impl IntoIterator<Item = &'f str>) -> Option<&'f str> {
        let is_read = |file| inputs.iter().any(|inputs| inputs.opens(file) || inputs.reads_by_dir_or_pattern(file));
        files.into_iter().find(|file| is_read(file) && is_lfs_pointer(&self.repo_root.join(file)))
    }

    /// Removes the directories that have tracked files in the checkout but none on this side, as git would.
    fn remove_emptied_dirs(&self, side: &TreeListing) {
        let has_files = |dir: &str| entries_under(&side.entries, dir).next().is_some();
        for file in self.differing.iter().filter(|file| !side.entries.contains_key(*file)) {
            for dir in path::ancestors(path::parent(file)).take_while(|dir| *dir != "." && !has_files(dir)) {
                let copied = self.repo_root.join(dir);
                // Through a link, the path could lead out of the copy.
                if copied.canonicalize().is_ok_and(|real| real == copied) {
                    // Removal fails, as it should, if untracked files are left in the directory.
                    let _ = fs::remove_dir(copied);
                }
            }
        }
    }

    /// Whether a link in the copy leads to something that `needs` may have left out. This is checked on disk, because
    /// the source shows only the links that git tracks.
    fn has_link_to_uncopied_files(&self, needs: &NeededFiles<'_>) -> bool {
        let mut links = WalkDir::new(&self.repo_root).into_iter().flatten().filter(|entry| entry.path_is_symlink());
        links.any(|link| {
            let target = write_destination(link.path());
            let Ok(inside) = target.strip_prefix(&self.repo_root) else { return self.repo_root.starts_with(&target) };
            !target.is_file() && !needs.includes_all_of(&path::join(".", &inside.to_string_lossy()))
        })
    }

    /// Points each link under `dir` that leads into the checkout at the same place in the copy.
    pub fn redirect_links(&self, dir: &Path) -> Result<()> {
        self.mirror.redirect_all(dir).context("cannot copy the checkout's symbolic links to a temporary directory")
    }

    /// The copy's counterpart of `dir`, if `dir` is the checkout or one of its ancestors.
    pub fn counterpart_of(&self, dir: &Path) -> Option<PathBuf> {
        let dir = dir.canonicalize().ok()?;
        self.checkout.starts_with(&dir).then(|| self.mirror.counterpart(&dir))
    }

    /// A value for `PWD` that makes `abspath()` and `path.cwd` give the checkout's path for `dir`. The engines trust
    /// `PWD` if it leads to their working directory, and then simplify it as text.
    pub fn pwd_as_in_checkout(&self, dir: &str) -> PathBuf {
        self.disguise.join(dir)
    }

    /// Returns `text` with this copy's path turned into the checkout's.
    pub fn restore_paths(&self, text: &str) -> String {
        text.replace(self.repo_root.to_string_lossy().as_ref(), &self.checkout.to_string_lossy())
    }
}

/// Builds the path `<place>/via/../../<checkout>`. As text, the `..` components climb to `/`. On disk, `via` is a link
/// that leads equally deep into the mirror, so they climb to the mirror's root.
fn make_disguise(place: &Path, mirror: &Mirror, checkout: &Path) -> Result<PathBuf> {
    let depth = place.components().count();
    let deep = mirror.counterpart(Path::new(&"/.in".repeat(depth)));
    fs::create_dir_all(&deep)?;
    symlink(deep, place.join("via"))?;
    Ok(place.join("via").join("../".repeat(depth)).join(checkout.strip_prefix("/")?))
}

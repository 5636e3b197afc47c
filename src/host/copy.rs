//! A private copy of the checkout with one side's files in it, so that a plan can write what it likes.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::git::{Listing, Repo};
use super::interrupt;
use crate::source::{Inputs, path};

/// A directory past either size is linked, not copied, unless a root names something in it.
const MOST_ENTRIES: usize = 2_000;
const MOST_BYTES: u64 = 64 << 20;
const NEVER_COPIED: [&str; 3] = [".git", ".terraform", ".terragrunt-cache"];

pub struct Copy {
    /// Stands for the top of the checkout.
    pub top: PathBuf,
    pub checkout: PathBuf,
    /// The tracked files in which this side differs from the checkout.
    pub differing: BTreeSet<String>,
    /// A path that the kernel resolves to `top`, and that reads as `checkout` once its `..` are folded.
    disguise: PathBuf,
}

impl Copy {
    /// Makes one in the new directory `place`. `on_disk` lists the checkout's own tracked files.
    pub fn make(repo: &Repo, on_disk: &Listing, side: &Listing, inputs: &[&Inputs], place: &Path) -> Result<Self> {
        let mirror = place.join("at");
        let top = mirror.join(repo.top.strip_prefix("/")?);
        fs::create_dir_all(&top)?;
        link_surroundings(&repo.top, &mirror);
        let climb = "../".repeat(place.components().count());
        fs::create_dir_all(mirror.join(climb.replace("..", ".in")))?;
        symlink(mirror.join(climb.replace("..", ".in")), place.join("via"))?;
        let disguise = place.join("via").join(climb).join(repo.top.strip_prefix("/")?);

        let unlike = |a: &Listing, b: &Listing| {
            a.entries
                .iter()
                .filter(|(file, entry)| b.entries.get(*file) != Some(entry))
                .map(|(file, _)| file.clone())
                .collect::<Vec<_>>()
        };
        let differing = unlike(side, on_disk).into_iter().chain(unlike(on_disk, side)).collect();
        let copy = Self { top, checkout: repo.top.clone(), differing, disguise };
        let named = || inputs.iter().flat_map(|inputs| inputs.paths());
        let overlay = Overlay {
            copy: &copy,
            scratch: place.parent().unwrap_or(place),
            entered: named().chain(copy.differing.iter().map(String::as_str)).flat_map(path::ancestors).collect(),
            whole: inputs.iter().flat_map(|inputs| inputs.read_whole()).collect(),
        };
        overlay.dir(".", false).context("cannot copy the checkout")?;

        // A sparse checkout lacks files that the commit has.
        let wanted: BTreeSet<&str> = named().collect();
        let absent = |file: &str| {
            path::ancestors(file).take(2).any(|dir| wanted.contains(dir))
                && copy.top.join(file).symlink_metadata().is_err()
        };
        let from_git: Vec<&str> = side
            .entries
            .keys()
            .map(String::as_str)
            .filter(|file| copy.differing.contains(*file) || absent(file))
            .collect();
        repo.write_out(side, &from_git, &copy.top)?;
        repo.mark_as_checkout(&copy.top)?;
        Ok(copy)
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

/// A module or state file beyond the top of the repository is found from the copy too.
fn link_surroundings(checkout: &Path, mirror: &Path) {
    for entry in checkout.ancestors().skip(1).filter_map(|dir| fs::read_dir(dir).ok()).flatten().flatten() {
        let _ = entry.path().strip_prefix("/").map(|relative| symlink(entry.path(), mirror.join(relative)));
    }
}

struct Overlay<'a> {
    copy: &'a Copy,
    scratch: &'a Path,
    entered: BTreeSet<&'a str>,
    whole: BTreeSet<&'a str>,
}

impl Overlay<'_> {
    fn dir(&self, dir: &str, whole: bool) -> Result<()> {
        let whole = whole || self.whole.contains(dir);
        for entry in fs::read_dir(self.copy.checkout.join(dir))? {
            interrupt::checkpoint();
            let entry = entry?;
            let (name, from, kind) = (entry.file_name(), entry.path(), entry.file_type()?);
            let file = path::join(dir, &name.to_string_lossy());
            let to = self.copy.top.join(dir).join(&name);
            if self.copy.differing.contains(&file)
                || NEVER_COPIED.iter().any(|never| name == *never)
                || from == self.scratch
            {
                continue;
            }
            let needed = whole || self.entered.contains(file.as_str());
            if kind.is_symlink() {
                let target = fs::read_link(&from)?;
                symlink(
                    target
                        .strip_prefix(&self.copy.checkout)
                        .map_or(target.clone(), |inside| self.copy.top.join(inside)),
                    to,
                )?;
            } else if !needed && is_bulky(&from) {
                symlink(from, to)?;
            } else if kind.is_dir() {
                fs::create_dir(to)?;
                self.dir(&file, whole)?;
            } else if kind.is_file() {
                fs::copy(&from, to).with_context(|| file.clone())?;
            }
        }
        Ok(())
    }
}

/// What cannot be read counts as bulky: a link to it fails only if a plan follows it.
fn is_bulky(start: &Path) -> bool {
    let mut bytes = 0;
    let entries = WalkDir::new(start)
        .into_iter()
        .filter_entry(|entry| !NEVER_COPIED.iter().any(|never| entry.file_name() == *never));
    for (count, entry) in entries.enumerate() {
        let readable = entry.ok().filter(|entry| {
            entry.path_is_symlink() || rustix::fs::access(entry.path(), rustix::fs::Access::READ_OK).is_ok()
        });
        bytes += readable.and_then(|entry| entry.metadata().ok()).map_or(MOST_BYTES + 1, |about| about.len());
        if count > MOST_ENTRIES || bytes > MOST_BYTES {
            return true;
        }
    }
    false
}

/// Copies a directory, keeping its symbolic links as links.
pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from)?);
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir_all(target)?,
            kind if kind.is_symlink() => symlink(fs::read_link(entry.path())?, target)?,
            _ => drop(fs::copy(entry.path(), target)?),
        }
    }
    Ok(())
}

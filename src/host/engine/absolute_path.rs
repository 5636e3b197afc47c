//! Detects a root that reads its own absolute path, as with `abspath(path.module)`, and decides whether it is safe to
//! give that root the checkout's path. The private copy's path would show up as a change in the plan.

use std::fs;
use std::time::SystemTime;

use walkdir::{DirEntry, WalkDir};

use super::workdir::Workdir;
use crate::hcl::{Block, Expr};
use crate::sides::Side;
use crate::source::{configures_engine, is_configuration, is_docs_or_tooling, path};

impl Workdir<'_> {
    /// Whether the root, one of its modules or a unit's `inputs` may use the absolute path of a directory.
    pub(super) fn reads_own_path(&self) -> bool {
        let (source, tree) = (&self.source, self.source.tree);
        let mut local = source.modules.iter().flat_map(|module| tree.module_files(&module.dir));
        let downloaded = WalkDir::new(self.dir().join(".terraform/modules")).into_iter().flatten();
        let mut downloaded = downloaded.filter(|entry| is_configuration(&entry.file_name().to_string_lossy()));
        local.any(|file| tree.contents(file).is_some_and(|contents| mentions_own_path(&contents.text)))
            || downloaded.any(|entry| fs::read_to_string(entry.path()).is_ok_and(|text| mentions_own_path(&text)))
            || source.unit_files.iter().any(|(_, file)| passes_own_path(file))
    }

    /// Whether any file in the copy was written after `start`. Unrelated roots are skipped, because their plans run at
    /// the same time.
    pub(super) fn wrote_since(&self, start: SystemTime) -> bool {
        let is_another_root = |entry: &DirEntry| {
            let dir = entry.path().strip_prefix(&self.copy.repo_root).unwrap_or(entry.path()).to_string_lossy();
            let is_related = |named: &str| path::is_within(named, &dir) || self.reads_whole(&dir);
            entry.depth() > 0 && self.source.tree.is_plannable(&dir) && !self.source.inputs.paths().any(is_related)
        };
        let entries = WalkDir::new(&self.copy.repo_root).into_iter().filter_entry(|entry| !is_another_root(entry));
        let mut files = entries.flatten().filter(|entry| entry.file_type().is_file());
        let modified = |file: DirEntry| file.path().metadata().and_then(|metadata| metadata.modified());
        files.any(|file| modified(file).is_ok_and(|written| written > start))
    }

    /// Whether a data file that the root could open by an absolute path differs between this side and the checkout.
    /// Base is stricter: if it read head's file, it would report the pull request's own change as already pending.
    pub(super) fn data_differs_from_checkout(&self) -> bool {
        let mut data = self.copy.differing.iter().filter(|file| !configures_engine(file));
        data.any(|file| match self.side {
            Side::Head => self.reads_whole(file) && !file.ends_with(".md"),
            Side::Base => self.reads_whole(file) || !is_docs_or_tooling(file),
        })
    }

    /// Whether `file` is, or is inside, a path that the root may read in full.
    fn reads_whole(&self, file: &str) -> bool {
        self.source.inputs.exact_paths().any(|read| path::is_within(file, read))
    }
}

fn mentions_own_path(text: &str) -> bool {
    text.contains("abspath(") || text.contains("path.cwd")
}

/// Whether a unit's `inputs` call a Terragrunt function that returns a directory, such as `get_terragrunt_dir()`.
fn passes_own_path(unit_file: &Block) -> bool {
    let is_path =
        |part: &Expr| matches!(part, Expr::Call(name, _) if name.ends_with("_dir") || name == "get_repo_root");
    unit_file.value("inputs").is_some_and(|inputs| inputs.any(is_path))
}

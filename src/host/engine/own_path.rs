//! Whether a root reads its own absolute path, and whether it is safe to give it the checkout's.

use std::fs;
use std::time::SystemTime;

use walkdir::{DirEntry, WalkDir};

use super::workdir::Workdir;
use crate::sides::Side;
use crate::source::{Block, Expr, is_configuration, is_inert, is_read, path};

impl Workdir<'_> {
    pub(super) fn reads_own_path(&self) -> bool {
        let (source, tree) = (self.source, self.source.tree);
        let mut local = source.modules.iter().flat_map(|module| tree.module_files(&module.dir));
        let downloaded = WalkDir::new(self.dir().join(".terraform/modules")).into_iter().flatten();
        let mut downloaded = downloaded.filter(|entry| is_configuration(&entry.file_name().to_string_lossy()));
        local.any(|file| tree.contents(file).is_some_and(|contents| mentions_own_path(&contents.text)))
            || downloaded.any(|entry| fs::read_to_string(entry.path()).is_ok_and(|text| mentions_own_path(&text)))
            || source.unit_files.iter().any(|(_, file)| passes_own_path(file))
    }

    /// Anywhere in the copy but in other roots, whose plans run at the same time.
    pub(super) fn wrote_since(&self, start: SystemTime) -> bool {
        let is_another_root = |entry: &DirEntry| {
            let dir = entry.path().strip_prefix(&self.copy.top).unwrap_or(entry.path()).to_string_lossy();
            let is_related = |named: &str| path::is_within(named, &dir) || self.reads_whole(&dir);
            entry.depth() > 0 && self.source.tree.is_plannable(&dir) && !self.source.inputs.paths().any(is_related)
        };
        let entries = WalkDir::new(&self.copy.top).into_iter().filter_entry(|entry| !is_another_root(entry));
        let mut files = entries.flatten().filter(|entry| entry.file_type().is_file());
        files.any(|file| file.path().metadata().and_then(|about| about.modified()).is_ok_and(|written| written > start))
    }

    /// Whether a file that the root could open by an absolute path is another in the checkout. Base takes no
    /// chance: with head's file, it would call the pull request's own change pending.
    pub(super) fn data_differs(&self) -> bool {
        let mut data = self.copy.differing.iter().filter(|file| !is_read(file));
        data.any(|file| match self.side {
            Side::Head => self.reads_whole(file) && !file.ends_with(".md"),
            Side::Base => self.reads_whole(file) || !is_inert(file),
        })
    }

    fn reads_whole(&self, file: &str) -> bool {
        self.source.inputs.read_whole().any(|read| path::is_within(file, read))
    }
}

fn mentions_own_path(text: &str) -> bool {
    text.contains("abspath(") || text.contains("path.cwd")
}

fn passes_own_path(unit_file: &Block) -> bool {
    let is_path =
        |part: &Expr| matches!(part, Expr::Call(name, _) if name.ends_with("_dir") || name == "get_repo_root");
    unit_file.value("inputs").is_some_and(|inputs| inputs.any(is_path))
}

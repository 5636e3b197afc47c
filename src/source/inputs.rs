//! Everything in the repository that a root's plan can depend on. A root is closed if all of that is known, else open.

use std::collections::BTreeSet;

use super::path;
use super::reads::{Pattern, Read};

#[derive(Default)]
pub struct Inputs {
    /// The root's directory and its local modules, at any depth.
    pub dirs: BTreeSet<String>,
    pub(super) reads: BTreeSet<Read>,
    /// Terragrunt units whose outputs it reads.
    pub upstream: BTreeSet<String>,
    /// What it renders, whether git has it or not.
    pub(super) templates: BTreeSet<Pattern>,
    /// Until the tree has these, the root is open.
    pub missing_templates: BTreeSet<String>,
    /// What its words would name, if git tracked such a file.
    pub unmatched: BTreeSet<String>,
    /// `reads` closes such a root to changes, but does not list all that the program needs.
    pub runs_a_program: bool,
}

impl Inputs {
    /// What makes the root open, as prose.
    pub fn doubts(&self) -> impl Iterator<Item = &str> {
        self.reads.iter().filter_map(|read| read.doubt.as_deref())
    }

    /// The paths that it may read to the last file.
    pub fn read_whole(&self) -> impl Iterator<Item = &str> {
        self.reads
            .iter()
            .filter_map(|read| if let Pattern::Exact(path) = &read.pattern { Some(path.as_str()) } else { None })
    }

    /// The directories in which it reads by a pattern.
    pub fn searched(&self) -> impl Iterator<Item = &str> {
        let patterns = self.reads.iter().map(|read| &read.pattern);
        patterns.filter(|pattern| matches!(pattern, Pattern::Between(..))).filter_map(Pattern::place)
    }

    /// The directories and files that it names.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let reads = self.reads.iter().filter_map(|read| read.pattern.place());
        self.dirs.iter().chain(&self.upstream).map(String::as_str).chain(reads)
    }

    /// The files that it renders, and the directories in which it does so by a pattern.
    pub fn template_places(&self) -> impl Iterator<Item = &str> {
        self.templates.iter().filter_map(Pattern::place)
    }

    pub fn renders(&self, file: &str) -> bool {
        self.templates.iter().any(|pattern| match pattern {
            Pattern::Exact(path) => path == file,
            _ => pattern.matches(file),
        })
    }

    /// Whether its plan is known to open `file` as a file of its own, not as one of many in a directory.
    pub fn opens(&self, file: &str) -> bool {
        self.reads.iter().filter(|read| read.is_certain).any(|read| match &read.pattern {
            Pattern::Exact(path) => path == file,
            Pattern::Between(_, end) => !end.is_empty() && read.pattern.matches(file),
            _ => false,
        })
    }

    /// Whether its configuration names a directory or a pattern that has `file` in it.
    pub fn lists(&self, file: &str) -> bool {
        let is_by_itself = |pattern: &Pattern| matches!(pattern, Pattern::Exact(path) if path == file);
        let certain = self.reads.iter().filter(|read| read.is_certain && read.doubt.is_none());
        certain.map(|read| &read.pattern).any(|pattern| pattern.matches(file) && !is_by_itself(pattern))
    }

    /// Whether its plan could open `file`.
    pub fn reach(&self, file: &str) -> bool {
        path::ancestors(path::parent(file)).any(|dir| self.dirs.contains(dir)) || self.names(file)
    }

    /// The same, without what only lies beside its modules.
    pub fn names(&self, file: &str) -> bool {
        self.reads.iter().any(|read| read.pattern.matches(file))
    }
}

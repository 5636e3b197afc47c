//! Sets of paths in the repository, which describe the files that a partly known path may name.

use std::collections::BTreeSet;
use std::ops::Bound;

use super::value::{ANY_SUBPATH, ANY_TEXT, REPO_DIR, ROOT_DIR};
use crate::source::kinds::{LOCK_FILE, configures_engine, is_application_code, is_configuration, is_docs_or_tooling};
use crate::source::path;
use crate::source::tree::Tree;

/// A set of paths, given from the top of the repository.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum PathPattern {
    /// One file, or one directory with everything in it.
    Exact(String),
    /// Every path with this prefix and this suffix, and everything below such a path. An example is `policies/*.json`.
    Between(String, String),
    /// Every path with this suffix, in any directory.
    Ending(String),
    /// The files that code which plangate cannot see, such as a remote module, may read. These are all files except
    /// documents, application code and the engines' own files.
    DataFiles,
    /// The files that a wholly unknown path may lead to. These are all files except the configuration and lock files,
    /// which the engines read.
    AllButConfiguration,
    /// The files that an external program may read. The forge's own files in `.github/` are not among them either.
    ProgramInputs,
}

impl PathPattern {
    pub const EVERYTHING: Self = Self::Ending(String::new());

    /// The paths that `text`, an evaluated string with placeholders, can name when it is opened from `dir`. Returns
    /// `None` for an absolute path outside the repository.
    pub fn of(text: &str, dir: &str) -> Option<Self> {
        let (dir, text) = match text.rfind([REPO_DIR, ROOT_DIR]) {
            Some(at) if text[at..].starts_with(REPO_DIR) => (".", &text[at + 1..]),
            Some(at) => (dir, &text[at + 1..]),
            None if text.starts_with(['/', '~']) && !text.contains(ANY_TEXT) => return None,
            None => (dir, text),
        };
        let Some((start, rest)) = text.split_once([ANY_TEXT, ANY_SUBPATH]) else {
            return Some(Self::Exact(path::join(dir, text)));
        };
        let tail = rest.rsplit([ANY_TEXT, ANY_SUBPATH]).next().unwrap_or_default();
        let end = tail.rsplit('/').next().filter(|name| !matches!(*name, "." | "..")).unwrap_or_default().to_owned();
        if text.contains(ANY_TEXT) || rest.split('/').any(|name| name == "..") {
            return Some(Self::Ending(end));
        }
        let (folder, partial) = start.rsplit_once('/').unwrap_or(("", start));
        let folder = path::join(dir, folder);
        Some(Self::Between(if folder == "." { partial.to_owned() } else { format!("{folder}/{partial}") }, end))
    }

    /// Like [`Self::of`], but assumes that no unknown part climbs out of its directory.
    pub fn of_name(text: &str, dir: &str) -> Option<Self> {
        Self::of(&text.replace(ANY_TEXT, &ANY_SUBPATH.to_string()), dir)
    }

    /// The pattern for a glob, as `fileset` and the config's `reads` take it. It may match more than the glob does.
    pub fn of_glob(glob: &str, dir: &str) -> Option<Self> {
        Self::of(&glob_as_text(glob), dir)
    }

    /// The file or directory that holds every match, if one is known.
    pub fn containing_path(&self) -> Option<&str> {
        match self {
            Self::Exact(path) => Some(path),
            Self::Between(start, _) => Some(path::parent(start)),
            Self::Ending(_) | Self::DataFiles | Self::AllButConfiguration | Self::ProgramInputs => None,
        }
    }

    /// The paths that this pattern names if it leaves the repository only to come back in. For example,
    /// `../infra/a.txt` names `a.txt` in a checkout that is called `infra`.
    pub fn reentered(&self) -> Option<Self> {
        let inside = |path: &str| {
            let steps_out = path.split('/').take_while(|name| *name == "..").count();
            let rest = path.splitn(2 * steps_out + 1, '/').nth(2 * steps_out)?;
            (steps_out > 0).then(|| rest.to_owned())
        };
        match self {
            Self::Exact(path) => Some(Self::Exact(inside(path)?)),
            Self::Between(start, end) => Some(Self::Between(inside(start)?, end.clone())),
            Self::Ending(_) | Self::DataFiles | Self::AllButConfiguration | Self::ProgramInputs => None,
        }
    }

    pub fn matches(&self, file: &str) -> bool {
        let ends = |end: &str| file.split('/').any(|name| name.ends_with(end));
        match self {
            Self::Exact(path) => path::is_within(file, path),
            Self::Between(start, end) => file.starts_with(start) && ends(end),
            Self::Ending(end) => ends(end),
            Self::DataFiles => !is_docs_or_tooling(file) && !configures_engine(file) && !is_application_code(file),
            Self::AllButConfiguration => !is_configuration(file) && path::name(file) != LOCK_FILE,
            Self::ProgramInputs => Self::AllButConfiguration.matches(file) && !file.starts_with(".github/"),
        }
    }

    /// The real paths of the matching files in `tree`. A pattern that matches nearly everything gives no files, because
    /// what those files lead to cannot widen the pattern.
    pub fn files(&self, tree: &Tree) -> Vec<String> {
        let candidates: Vec<&str> = match self {
            Self::Exact(file) => vec![file],
            Self::Between(start, end) => {
                tree.files_under(&tree.real_path(path::parent(start))).filter(|file| file.ends_with(end)).collect()
            }
            Self::Ending(end) if !end.is_empty() => tree.files().filter(|file| file.ends_with(end)).collect(),
            _ => Vec::new(),
        };
        candidates.into_iter().map(|file| tree.real_path(file)).filter(|file| tree.entry(file).is_some()).collect()
    }

    /// The first of `files` that matches, or else one that is a symbolic link or a submodule on the way to the matches.
    pub fn first_match<'a>(&self, files: &BTreeSet<&'a str>) -> Option<&'a str> {
        let start = match self {
            Self::Exact(top) if top == "." => "",
            Self::Exact(start) | Self::Between(start, _) => start,
            Self::Ending(_) | Self::DataFiles | Self::AllButConfiguration | Self::ProgramInputs => "",
        };
        let from_start = files.range::<str, _>((Bound::Included(start), Bound::Unbounded)).copied();
        let found = from_start.take_while(|file| file.starts_with(start)).find(|file| self.matches(file));
        found.or_else(|| path::ancestors(self.containing_path()?).find_map(|above| files.get(above).copied()))
    }
}

/// Replaces the wildcards, classes and alternatives of a glob with the placeholders for unknown text.
pub fn glob_as_text(glob: &str) -> String {
    let mut text = String::new();
    let mut rest = glob;
    while let Some(at) = rest.find(['*', '?', '[', '{', '\\']) {
        let closing = match rest.as_bytes()[at] {
            b'[' => rest.rfind(']'),
            b'{' => rest.rfind('}'),
            _ => None,
        };
        let end = closing.unwrap_or(at).max(at);
        text.push_str(&rest[..at]);
        text.push(if rest[at..=end].contains("..") || rest[at..=end].contains(ANY_TEXT) {
            ANY_TEXT
        } else {
            ANY_SUBPATH
        });
        rest = &rest[end + 1..];
    }
    text + rest
}

//! How far a job's applies have got. It is stored in a comment, and its format is released: see docs/formats.md.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::marks::of_root;
use crate::names::{Fingerprint, RootName};

const VERSION: u32 = 1;
const OPENING: &str = "<!-- plangate-progress ";
const CLOSING: &str = " -->";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    version: u32,
    /// All up to this commit is applied. `None` where no such commit is known.
    pub since: Option<String>,
    /// The last commit that an apply was begun for.
    pub newest: Option<String>,
    /// The roots that such an apply has set out to change, since `since`.
    pending: BTreeSet<Fingerprint>,
    /// Those whose engine was started, and has not ended well.
    unfinished: BTreeSet<Fingerprint>,
    /// By commit, those that were last applied at it.
    done: BTreeMap<String, BTreeSet<Fingerprint>>,
}

impl Progress {
    pub fn since(commit: Option<String>) -> Self {
        let (pending, unfinished, done) = Default::default();
        Self { version: VERSION, since: commit, newest: None, pending, unfinished, done }
    }

    /// From a comment's second line. `None` for one that is damaged or of a later release.
    pub fn read(body: &str) -> Option<Self> {
        let json = body.lines().nth(1)?.strip_prefix(OPENING)?.strip_suffix(CLOSING)?;
        serde_json::from_str::<Self>(json).ok().filter(|progress| progress.version == VERSION)
    }

    pub fn line(&self) -> String {
        format!("{OPENING}{}{CLOSING}", serde_json::to_string(self).unwrap_or_default())
    }

    pub fn is_pending(&self, root: &RootName) -> bool {
        self.pending.contains(&of_root(root))
    }

    pub fn is_unfinished(&self, root: &RootName) -> bool {
        self.unfinished.contains(&of_root(root))
    }

    pub fn done_at(&self, root: &RootName) -> Option<&str> {
        let mark = of_root(root);
        self.done.iter().find(|(_, roots)| roots.contains(&mark)).map(|(commit, _)| commit.as_str())
    }

    pub fn set_out<'a>(&mut self, commit: &str, roots: impl IntoIterator<Item = &'a RootName>) {
        self.newest = Some(commit.to_owned());
        self.pending.extend(roots.into_iter().map(of_root));
    }

    pub fn begin(&mut self, root: &RootName) {
        self.unfinished.insert(of_root(root));
    }

    pub fn finish(&mut self, root: &RootName, commit: &str) {
        let mark = of_root(root);
        self.unfinished.remove(&mark);
        self.done.retain(|_, roots| {
            roots.remove(&mark);
            !roots.is_empty()
        });
        self.done.entry(commit.to_owned()).or_default().insert(mark);
    }

    pub fn complete(&mut self, commit: &str) {
        *self = Self { newest: Some(commit.to_owned()), ..Self::since(Some(commit.to_owned())) };
    }
}

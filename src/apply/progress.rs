//! How far the applies of a job have got. This is stored in a comment, in a released format: see docs/formats.md.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::approval::fingerprints::of_root;
use crate::names::{Fingerprint, RootName};

const VERSION: u32 = 1;
const OPENING: &str = "<!-- plangate-progress ";
const CLOSING: &str = " -->";

/// Which commits and roots are applied. Roots are stored as fingerprints of their names.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ApplyProgress {
    version: u32,
    /// The commit up to which everything is applied, if one is known.
    pub since: Option<String>,
    /// The commit that `--base` named last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    base: Option<String>,
    /// The last commit that an apply was begun for.
    pub newest: Option<String>,
    /// The roots that such an apply has set out to change, since `since`.
    pending: BTreeSet<Fingerprint>,
    /// The roots whose apply was started and has not succeeded.
    unfinished: BTreeSet<Fingerprint>,
    /// For each commit, the roots that were last applied at that commit.
    done: BTreeMap<String, BTreeSet<Fingerprint>>,
}

impl ApplyProgress {
    pub fn since(commit: Option<String>) -> Self {
        let (pending, unfinished, done) = Default::default();
        Self { version: VERSION, since: commit, base: None, newest: None, pending, unfinished, done }
    }

    /// Parses a comment's second line. Returns `None` if the line is damaged or from a later release.
    pub fn read(body: &str) -> Option<Self> {
        let json = body.lines().nth(1)?.strip_prefix(OPENING)?.strip_suffix(CLOSING)?;
        serde_json::from_str::<Self>(json).ok().filter(|progress| progress.version == VERSION)
    }

    pub fn line(&self) -> String {
        format!("{OPENING}{}{CLOSING}", serde_json::to_string(self).unwrap_or_default())
    }

    /// Starts from the commit that `--base` names, unless an earlier run has done so. The option can stay in a workflow,
    /// and going back on every run would let the approvals of the merges since then be used again.
    pub fn start_from(&mut self, base: String) {
        if self.base.as_ref() != Some(&base) {
            (self.since, self.base) = (Some(base.clone()), Some(base));
        }
    }

    pub fn is_pending(&self, root: &RootName) -> bool {
        self.pending.contains(&of_root(root))
    }

    pub fn is_unfinished(&self, root: &RootName) -> bool {
        self.unfinished.contains(&of_root(root))
    }

    pub fn done_at(&self, root: &RootName) -> Option<&str> {
        let fingerprint = of_root(root);
        self.done.iter().find(|(_, roots)| roots.contains(&fingerprint)).map(|(commit, _)| commit.as_str())
    }

    /// Notes that an apply of `commit` is about to change `roots`.
    pub fn start_commit<'a>(&mut self, commit: &str, roots: impl IntoIterator<Item = &'a RootName>) {
        self.newest = Some(commit.to_owned());
        self.pending.extend(roots.into_iter().map(of_root));
    }

    pub fn begin(&mut self, root: &RootName) {
        self.unfinished.insert(of_root(root));
    }

    pub fn finish(&mut self, root: &RootName, commit: &str) {
        let fingerprint = of_root(root);
        self.unfinished.remove(&fingerprint);
        self.done.retain(|_, roots| {
            roots.remove(&fingerprint);
            !roots.is_empty()
        });
        self.done.entry(commit.to_owned()).or_default().insert(fingerprint);
    }

    /// Notes that everything up to `commit` is applied.
    pub fn complete(&mut self, commit: &str) {
        *self =
            Self { newest: Some(commit.to_owned()), base: self.base.take(), ..Self::since(Some(commit.to_owned())) };
    }
}

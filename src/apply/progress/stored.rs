//! Writes a job's progress as a line of its comment, and reads the line that this release or release 0.2 wrote.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{ApplyProgress, JobScope, ReaderNotice, RootProgress, is_default};
use crate::approval::hidden_json;
use crate::names::{Fingerprint, RootName};
use crate::report::RootState;

const OPENING: &str = "<!-- plangate-progress ";
const CLOSING: &str = " -->";
/// A longer line leaves no room in a comment, and is written without the roots' explanations.
const LONGEST_LINE: usize = 55_000;

/// Version 2 of the format. Roots that have got equally far share an entry, so that a thousand roots fit in a comment.
#[derive(Serialize, Deserialize)]
struct StoredProgress {
    version: u32,
    since: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    base: Option<String>,
    newest: Option<String>,
    scope: JobScope,
    #[serde(default, skip_serializing_if = "is_default")]
    is_only_by_hand: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    backlog: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    notices: BTreeMap<RootName, ReaderNotice>,
    #[serde(default, skip_serializing_if = "is_default")]
    taken_notices: BTreeSet<Fingerprint>,
    entries: Vec<StoredEntry>,
    /// For each root that has any, its workspaces or units: their positions among all the entries' roots, sorted by name.
    #[serde(default, skip_serializing_if = "is_default")]
    found: BTreeMap<RootName, Vec<usize>>,
}

#[derive(Serialize, Deserialize)]
struct StoredEntry {
    #[serde(flatten)]
    progress: RootProgress,
    roots: Vec<RootName>,
    #[serde(default, skip_serializing_if = "is_default")]
    unnamed: Vec<Fingerprint>,
}

/// Version 1 of the format, which knew roots only by the fingerprints of their names.
#[derive(Deserialize)]
struct FirstFormat {
    /// The commit up to which everything was applied.
    since: Option<String>,
    base: Option<String>,
    /// The last commit that an apply was begun for.
    newest: Option<String>,
    /// The roots that applies have set out to change after `since`.
    pending: BTreeSet<Fingerprint>,
    /// The roots whose engine was started and did not succeed.
    unfinished: BTreeSet<Fingerprint>,
    /// For each commit, the roots that were last applied at that commit.
    done: BTreeMap<String, BTreeSet<Fingerprint>>,
}

impl ApplyProgress {
    /// Parses a comment's second line. Returns `None` if the line is damaged or from a later release.
    pub fn read(body: &str) -> Option<Self> {
        let json = body.lines().nth(1)?.strip_prefix(OPENING)?.strip_suffix(CLOSING)?;
        let json: serde_json::Value = serde_json::from_str(json).ok()?;
        match json["version"].as_u64()? {
            1 => serde_json::from_value::<FirstFormat>(json).ok().map(Self::from),
            2 => serde_json::from_value::<StoredProgress>(json).ok().map(Self::from),
            _ => None,
        }
    }

    pub fn line(&self) -> String {
        let line = |progress: &Self| format!("{OPENING}{}{CLOSING}", hidden_json(&StoredProgress::from(progress)));
        let whole = line(self);
        if whole.len() <= LONGEST_LINE {
            return whole;
        }
        let mut shortened = self.clone();
        for why in shortened.roots.values_mut().filter_map(|root| root.why.as_mut()) {
            *why = "The run's summary says why.".into();
        }
        line(&shortened)
    }
}

impl From<&ApplyProgress> for StoredProgress {
    fn from(progress: &ApplyProgress) -> Self {
        let mut entries: Vec<StoredEntry> = Vec::new();
        let named = progress.roots.iter().map(|(name, root)| (Some(name), None, root));
        for (name, fingerprint, root) in named.chain(progress.unnamed.iter().map(|(key, root)| (None, Some(key), root)))
        {
            let shared = RootProgress { found_in: None, ..root.clone() };
            let index = entries.iter().position(|entry| entry.progress == shared).unwrap_or_else(|| {
                entries.push(StoredEntry { progress: shared, roots: Vec::new(), unnamed: Vec::new() });
                entries.len() - 1
            });
            entries[index].roots.extend(name.cloned());
            entries[index].unnamed.extend(fingerprint.cloned());
        }
        let mut found: BTreeMap<RootName, Vec<usize>> = BTreeMap::new();
        for (position, root) in progress.roots.values().enumerate() {
            if let Some(parent) = &root.found_in {
                found.entry(parent.clone()).or_default().push(position);
            }
        }
        let ApplyProgress { since, base, newest, scope, is_only_by_hand, backlog, notices, taken_notices, .. } =
            progress.clone();
        Self {
            version: 2,
            since,
            base,
            newest,
            scope,
            is_only_by_hand,
            backlog,
            notices,
            taken_notices,
            entries,
            found,
        }
    }
}

impl From<StoredProgress> for ApplyProgress {
    fn from(stored: StoredProgress) -> Self {
        let StoredProgress {
            since,
            base,
            newest,
            scope,
            is_only_by_hand,
            backlog,
            notices,
            taken_notices,
            entries,
            found,
            ..
        } = stored;
        let mut progress =
            Self { since, base, newest, scope, is_only_by_hand, backlog, notices, taken_notices, ..Self::default() };
        for entry in entries {
            progress.roots.extend(entry.roots.into_iter().map(|name| (name, entry.progress.clone())));
            progress.unnamed.extend(entry.unnamed.into_iter().map(|key| (key, entry.progress.clone())));
        }
        let parents: BTreeMap<usize, &RootName> = found
            .iter()
            .flat_map(|(parent, positions)| positions.iter().map(move |position| (*position, parent)))
            .collect();
        for (position, root) in progress.roots.values_mut().enumerate() {
            root.found_in = parents.get(&position).copied().cloned();
        }
        progress
    }
}

impl From<FirstFormat> for ApplyProgress {
    /// Every root that had changes at `newest` is pending, so all other roots are current there. That release did not
    /// tell a failure from a kill, and carried on after either.
    fn from(old: FirstFormat) -> Self {
        let mut unnamed = BTreeMap::new();
        for root in old.pending.iter().chain(&old.unfinished) {
            let done_at = old.done.iter().find(|(_, roots)| roots.contains(root)).map(|(commit, _)| commit.clone());
            let has_failed = old.unfinished.contains(root);
            let state = match has_failed {
                true => RootState::Failed,
                false if done_at.is_some() && done_at == old.newest => RootState::Current,
                false => RootState::Waiting,
            };
            let progress = RootProgress {
                state,
                attempts: has_failed.into(),
                why: has_failed.then(|| "An earlier apply did not succeed.".into()),
                is_undivided: state == RootState::Waiting,
                applied: done_at.or(old.since.clone()),
                ..RootProgress::default()
            };
            unnamed.insert(root.clone(), progress);
        }
        let since = if unnamed.is_empty() { old.since } else { old.newest.clone() };
        Self { since, base: old.base, newest: old.newest, unnamed, ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thousand_roots_that_each_failed_differently_fit_in_a_comment_and_are_read_back() {
        let mut progress = ApplyProgress::since(Some("a".repeat(40)));
        for number in 0..1_000 {
            let parent = RootName::new(format!("services/app-{}", number / 2));
            let root = RootName::new(format!("{parent}:env-{}", number % 2));
            let why = format!("--> @someone: error number {number}, {}", "with a long text ".repeat(5));
            progress.set(&root, progress.of(&root, Some(&parent)).in_state(RootState::Failed, Some(why)));
            if number == 3 {
                assert!(ApplyProgress::read(&format!("\n{}", progress.line())) == Some(progress.clone()));
                assert_eq!(progress.line().matches(['>', '@']).count(), 1);
            }
        }
        assert!(progress.line().len() < 60_000, "{}", progress.line().len());
        let read = ApplyProgress::read(&format!("\n{}", progress.line())).unwrap();
        assert!(read.not_current().count() == 1_000 && read.needs_look_at(&RootName::new("services/app-499")));
    }
}

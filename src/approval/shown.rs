//! A bounded set of fingerprints, each with the time when it was first shown.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::names::Fingerprint;

const MAX_BATCHES: usize = 6;

/// The fingerprints that a comment showed. A large group may be stored as one digest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ShownFingerprints(Vec<Batch>);

/// The fingerprints that were first shown at the same time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Batch {
    at: Option<Timestamp>,
    /// Fingerprints, end to end.
    marks: String,
}

/// A fingerprint, and when it was first shown.
#[derive(Clone)]
pub struct DatedFingerprint {
    pub fingerprint: Fingerprint,
    /// `None` is "not yet". Once stored, that is the time of the write, which the forge tells only afterwards.
    pub shown_at: Option<Timestamp>,
}

/// One fingerprint that stands for exactly this set, when its members are too many to store.
fn digest<'a>(marks: impl IntoIterator<Item = &'a Fingerprint>) -> Fingerprint {
    Fingerprint::of(BTreeSet::from_iter(marks))
}

/// One digest of all `entries`, with the latest of their times.
fn as_one<'a>(entries: impl Iterator<Item = &'a DatedFingerprint> + Clone) -> DatedFingerprint {
    let times: Option<Vec<Timestamp>> = entries.clone().map(|entry| entry.shown_at).collect();
    DatedFingerprint {
        fingerprint: digest(entries.map(|entry| &entry.fingerprint)),
        shown_at: times.and_then(|times| times.into_iter().max()),
    }
}

impl ShownFingerprints {
    /// `groups` has one group per root. Past `limit` fingerprints, the largest groups become one digest each.
    pub fn new(groups: &[Vec<DatedFingerprint>], limit: usize) -> Self {
        let mut by_size: Vec<&Vec<DatedFingerprint>> = groups.iter().filter(|group| !group.is_empty()).collect();
        if by_size.len() > limit {
            return Self::of(vec![as_one(groups.iter().flatten())]);
        }
        by_size.sort_by_key(|group| std::cmp::Reverse(group.len()));
        let mut total: usize = groups.iter().map(Vec::len).sum();
        let mut entries = Vec::new();
        for group in by_size {
            if total > limit {
                total -= group.len() - 1;
                entries.push(as_one(group.iter()));
            } else {
                entries.extend(group.iter().cloned());
            }
        }
        Self::of(entries)
    }

    /// Builds a set that is only asked whether something was shown, not when.
    pub fn undated(groups: &[Vec<Fingerprint>], limit: usize) -> Self {
        let shown = |fingerprint: &Fingerprint| DatedFingerprint {
            fingerprint: fingerprint.clone(),
            shown_at: Some(Timestamp::UNIX_EPOCH),
        };
        Self::new(&Vec::from_iter(groups.iter().map(|group| group.iter().map(shown).collect())), limit)
    }

    /// The stored fingerprints, and the members of `groups` that a stored digest stands for.
    pub fn known(&self, groups: Vec<Vec<Fingerprint>>) -> HashSet<Fingerprint> {
        let dated = self.date(groups).into_iter().flatten().filter(|entry| entry.shown_at.is_some());
        dated.chain(self.entries()).map(|entry| entry.fingerprint).collect()
    }

    fn of(entries: Vec<DatedFingerprint>) -> Self {
        // The oldest batch comes first, and the findings without a date come last.
        let mut by_time: BTreeMap<_, Vec<Fingerprint>> = BTreeMap::new();
        for DatedFingerprint { fingerprint, shown_at } in entries {
            by_time.entry((shown_at.is_none(), shown_at)).or_default().push(fingerprint);
        }
        // Calling a finding younger than it is can only ask for an approval again.
        while by_time.len() > MAX_BATCHES {
            if let (Some((_, oldest)), Some(mut next)) = (by_time.pop_first(), by_time.first_entry()) {
                next.get_mut().extend(oldest);
            }
        }
        let mut batches = Vec::new();
        for ((_, at), mut marks) in by_time {
            marks.sort();
            batches.push(Batch { at, marks: marks.iter().map(AsRef::<str>::as_ref).collect() });
        }
        Self(batches)
    }

    /// Gives the time `written` to the entries that were stored without a time.
    pub fn date_undated(&mut self, written: Timestamp) {
        *self = Self::of(
            self.entries()
                .map(|entry| DatedFingerprint { shown_at: entry.shown_at.or(Some(written)), ..entry })
                .collect(),
        );
    }

    pub fn has_undated(&self) -> bool {
        self.0.iter().any(|batch| batch.at.is_none())
    }

    pub fn has(&self, fingerprint: &Fingerprint) -> bool {
        let alone = digest([fingerprint]);
        self.entries().any(|entry| entry.fingerprint == *fingerprint || entry.fingerprint == alone)
    }

    /// Each fingerprint, with when it was first shown.
    pub fn date(&self, groups: Vec<Vec<Fingerprint>>) -> Vec<Vec<DatedFingerprint>> {
        let known: HashMap<Fingerprint, Timestamp> =
            self.entries().filter_map(|entry| Some((entry.fingerprint, entry.shown_at?))).collect();
        let of_all = known.get(&digest(groups.iter().flatten()));
        let date_group = |marks: Vec<Fingerprint>| {
            let of_group = of_all.or_else(|| known.get(&digest(&marks)));
            marks
                .into_iter()
                .map(|fingerprint| DatedFingerprint {
                    shown_at: known.get(&fingerprint).or(of_group).copied(),
                    fingerprint,
                })
                .collect()
        };
        groups.into_iter().map(date_group).collect()
    }

    /// What is stored, each digest as one fingerprint.
    pub fn entries(&self) -> impl Iterator<Item = DatedFingerprint> {
        self.0.iter().flat_map(|batch| {
            Fingerprint::split(&batch.marks).map(|fingerprint| DatedFingerprint { fingerprint, shown_at: batch.at })
        })
    }
}

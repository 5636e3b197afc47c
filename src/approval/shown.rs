//! A bounded set of fingerprints, each with the time when it was first shown.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::names::Fingerprint;

const MOST_BATCHES: usize = 6;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shown(Vec<Batch>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Batch {
    at: Option<Timestamp>,
    /// Fingerprints, end to end.
    marks: String,
}

#[derive(Clone)]
pub struct Dated {
    pub mark: Fingerprint,
    /// `None` is "not yet". Once stored, that is the time of the write, which the forge tells only afterwards.
    pub shown_at: Option<Timestamp>,
}

/// Stands for exactly this set, where its members are too many to store.
fn digest<'a>(marks: impl IntoIterator<Item = &'a Fingerprint>) -> Fingerprint {
    Fingerprint::of(BTreeSet::from_iter(marks))
}

/// One entry for them all, as young as the youngest.
fn as_one<'a>(entries: impl Iterator<Item = &'a Dated> + Clone) -> Dated {
    let times: Option<Vec<Timestamp>> = entries.clone().map(|entry| entry.shown_at).collect();
    Dated { mark: digest(entries.map(|entry| &entry.mark)), shown_at: times.and_then(|times| times.into_iter().max()) }
}

impl Shown {
    /// `groups` has one for each root. Past `limit` fingerprints, the largest are stored as one digest each.
    pub fn new(groups: &[Vec<Dated>], limit: usize) -> Self {
        let mut by_size: Vec<&Vec<Dated>> = groups.iter().filter(|group| !group.is_empty()).collect();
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

    /// For what is only asked whether it was shown, not when.
    pub fn undated(groups: &[Vec<Fingerprint>], limit: usize) -> Self {
        let shown = |mark: &Fingerprint| Dated { mark: mark.clone(), shown_at: Some(Timestamp::UNIX_EPOCH) };
        Self::new(&Vec::from_iter(groups.iter().map(|group| group.iter().map(shown).collect())), limit)
    }

    /// What is stored, and those of `groups` that a stored digest stands for.
    pub fn known(&self, groups: Vec<Vec<Fingerprint>>) -> HashSet<Fingerprint> {
        let dated = self.date(groups).into_iter().flatten().filter(|entry| entry.shown_at.is_some());
        dated.chain(self.entries()).map(|entry| entry.mark).collect()
    }

    fn of(entries: Vec<Dated>) -> Self {
        // Oldest first, and the undated last.
        let mut by_time: BTreeMap<_, Vec<Fingerprint>> = BTreeMap::new();
        for Dated { mark, shown_at } in entries {
            by_time.entry((shown_at.is_none(), shown_at)).or_default().push(mark);
        }
        // Calling a finding younger than it is can only ask for an approval again.
        while by_time.len() > MOST_BATCHES {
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

    /// Dates what was stored without a time.
    pub fn settle(&mut self, written: Timestamp) {
        *self = Self::of(
            self.entries().map(|entry| Dated { shown_at: entry.shown_at.or(Some(written)), ..entry }).collect(),
        );
    }

    pub fn has_undated(&self) -> bool {
        self.0.iter().any(|batch| batch.at.is_none())
    }

    pub fn has(&self, mark: &Fingerprint) -> bool {
        let alone = digest([mark]);
        self.entries().any(|entry| entry.mark == *mark || entry.mark == alone)
    }

    /// Each fingerprint, with when it was first shown.
    pub fn date(&self, groups: Vec<Vec<Fingerprint>>) -> Vec<Vec<Dated>> {
        let known: HashMap<Fingerprint, Timestamp> =
            self.entries().filter_map(|entry| Some((entry.mark, entry.shown_at?))).collect();
        let of_all = known.get(&digest(groups.iter().flatten()));
        let date_group = |marks: Vec<Fingerprint>| {
            let of_group = of_all.or_else(|| known.get(&digest(&marks)));
            marks.into_iter().map(|mark| Dated { shown_at: known.get(&mark).or(of_group).copied(), mark }).collect()
        };
        groups.into_iter().map(date_group).collect()
    }

    /// What is stored, each digest as one fingerprint.
    pub fn entries(&self) -> impl Iterator<Item = Dated> {
        self.0.iter().flat_map(|batch| Fingerprint::split(&batch.marks).map(|mark| Dated { mark, shown_at: batch.at }))
    }
}

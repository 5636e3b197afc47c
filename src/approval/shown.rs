//! A bounded set of fingerprints, each with the time when it was first shown.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::report::{FINGERPRINT_LENGTH, fingerprint};

/// Fingerprints, by root.
pub type Groups = Vec<Vec<String>>;

/// `None` is "with the write that stores it", whose time the forge tells only afterwards.
pub type When = Option<Timestamp>;

const MOST_BATCHES: usize = 6;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shown(Vec<Batch>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Batch {
    at: When,
    /// Fingerprints, end to end.
    marks: String,
}

/// Stands for exactly this set, where its members are too many to store.
fn digest<'a>(marks: impl IntoIterator<Item = &'a String>) -> String {
    let mut marks: Vec<&String> = marks.into_iter().collect();
    marks.sort();
    marks.dedup();
    fingerprint(marks)
}

fn latest(times: impl IntoIterator<Item = When>) -> When {
    times.into_iter().collect::<Option<Vec<_>>>()?.into_iter().max()
}

impl Shown {
    /// Past `limit` fingerprints, the largest groups are stored as one digest each.
    pub fn new(groups: &Groups, times: &[Vec<When>], limit: usize) -> Self {
        let mut batches: BTreeMap<(bool, When), Vec<String>> = BTreeMap::new();
        let mut add = |at: When, mark: String| batches.entry((at.is_none(), at)).or_default().push(mark);
        let mut order: Vec<_> = groups.iter().zip(times).filter(|(marks, _)| !marks.is_empty()).collect();
        order.sort_by_key(|(marks, _)| std::cmp::Reverse(marks.len()));
        let mut total: usize = groups.iter().map(Vec::len).sum();
        if order.len() > limit {
            add(latest(times.concat()), digest(groups.iter().flatten()));
            order.clear();
        }
        for (marks, times) in order {
            if total > limit {
                total -= marks.len() - 1;
                add(latest(times.iter().copied()), digest(marks));
            } else {
                marks.iter().zip(times).for_each(|(mark, at)| add(*at, mark.clone()));
            }
        }
        let mut batches: Vec<_> = batches.into_iter().map(|((_, at), marks)| (at, marks)).collect();
        // Calling a finding younger than it is can only ask for an approval again.
        while batches.len() > MOST_BATCHES {
            let (_, oldest) = batches.remove(0);
            batches[0].1.extend(oldest);
        }
        let batch = |(at, mut marks): (When, Vec<String>)| {
            marks.sort();
            Batch { at, marks: marks.concat() }
        };
        Self(batches.into_iter().map(batch).collect())
    }

    /// Dates what was stored without a time.
    pub fn settle(&mut self, written: Timestamp) {
        let marks = self.marks().map(|(mark, at)| (mark.to_owned(), at.or(Some(written))));
        let (marks, times): (Vec<_>, Vec<_>) = marks.unzip();
        *self = Self::new(&vec![marks], &[times], usize::MAX);
    }

    pub fn has_undated(&self) -> bool {
        self.0.iter().any(|batch| batch.at.is_none())
    }

    /// When each fingerprint was first shown; `None` for one that never was.
    pub fn times(&self, groups: &Groups) -> Vec<Vec<When>> {
        let known: HashMap<&str, Timestamp> = self.marks().filter_map(|(mark, at)| Some((mark, at?))).collect();
        let all = known.get(digest(groups.iter().flatten()).as_str());
        let of_group = |marks: &Vec<String>| {
            let whole = all.or_else(|| known.get(digest(marks).as_str()));
            marks.iter().map(|mark| known.get(mark.as_str()).or(whole).copied()).collect()
        };
        groups.iter().map(of_group).collect()
    }

    /// What is stored, each digest as one fingerprint.
    pub fn groups(&self) -> Groups {
        vec![self.marks().map(|(mark, _)| mark.to_owned()).collect()]
    }

    fn marks(&self) -> impl Iterator<Item = (&str, When)> {
        self.0.iter().flat_map(|batch| {
            let marks = batch.marks.as_bytes().chunks(FINGERPRINT_LENGTH).filter_map(|mark| str::from_utf8(mark).ok());
            marks.map(|mark| (mark, batch.at))
        })
    }
}

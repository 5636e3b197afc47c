//! Finds every copy of many texts, in memory that does not grow with their length.
//! A text is kept as an anchor, made of its first bytes, and a fingerprint of the whole.

use std::cell::LazyCell;
use std::hash::BuildHasher;
use std::ops::{Range, RangeInclusive};

use rayon::prelude::*;

use super::fingerprint::{self, Fingerprints};
use super::spellings::Encoding;

const SHORT_ANCHOR: usize = 4;
/// Far fewer needles and texts share a start of this length by chance.
const LONG_ANCHOR: usize = 16;
/// A small filter stays in the nearest cache, and a large one lets less through.
const FILTER_WORDS: RangeInclusive<usize> = 1 << 10..=1 << 16;
const NEEDLES_PER_BUCKET: usize = 4;

/// The order of its fields is that of the search.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Needle {
    anchor: u64,
    length: usize,
    fingerprint: u64,
    encoding: Encoding,
    opening: [u8; SHORT_ANCHOR],
}

impl Needle {
    /// `None` for a text that is too short.
    pub fn new(text: &str, encoding: Encoding) -> Option<Self> {
        let bytes = text.as_bytes();
        let opening = *bytes.first_chunk()?;
        let anchor = anchor(bytes.get(..LONG_ANCHOR).unwrap_or(&opening));
        Some(Self { anchor, length: bytes.len(), fingerprint: fingerprint::of(bytes), encoding, opening })
    }
}

pub struct Hit {
    pub range: Range<usize>,
    pub encoding: Encoding,
}

pub struct Matcher {
    /// Sorted.
    needles: Vec<Needle>,
    /// Where each equal share of all possible anchors starts among the needles, and where the last ends.
    buckets: Vec<usize>,
    /// By the hash of a needle's opening. It rules out most places in a text.
    may_open: Vec<u64>,
}

impl Matcher {
    pub fn new(mut needles: Vec<Needle>) -> Self {
        needles.par_sort_unstable();
        needles.dedup();
        let count = needles.len() / NEEDLES_PER_BUCKET + 1;
        let words = count.next_power_of_two().clamp(*FILTER_WORDS.start(), *FILTER_WORDS.end());
        let (mut buckets, mut may_open) = (Vec::with_capacity(count + 1), vec![0; words]);
        for (at, needle) in needles.iter().enumerate() {
            buckets.resize(bucket(needle.anchor, count) + 1, at);
            let (word, bit) = place_in_filter(needle.opening, words);
            may_open[word] |= bit;
        }
        buckets.resize(count + 1, needles.len());
        Self { needles, buckets, may_open }
    }

    pub fn has(&self, encoding: Encoding) -> bool {
        self.needles.iter().any(|needle| needle.encoding == encoding)
    }

    /// Calls `found` with each copy, also where they overlap, in order of their starts.
    pub fn find(&self, text: &str, mut found: impl FnMut(Hit)) {
        let bytes = text.as_bytes();
        let fingerprints = LazyCell::new(|| Fingerprints::of(bytes));
        for (start, opening) in bytes.windows(SHORT_ANCHOR).enumerate() {
            let (word, bit) = place_in_filter([opening[0], opening[1], opening[2], opening[3]], self.may_open.len());
            if self.may_open[word] & bit == 0 {
                continue;
            }
            for opening in [Some(opening), bytes.get(start..start + LONG_ANCHOR)].into_iter().flatten() {
                let mut candidates = self.with_anchor(anchor(opening));
                while let Some(&Needle { length, .. }) = candidates.first()
                    && start + length <= bytes.len()
                {
                    let of_length = equal_range(candidates, |needle| needle.length, length);
                    let range = start..start + length;
                    for needle in equal_range(of_length, |needle| needle.fingerprint, fingerprints.at(range.clone())) {
                        found(Hit { range: range.clone(), encoding: needle.encoding });
                    }
                    candidates = &candidates[of_length.len()..];
                }
            }
        }
    }

    fn with_anchor(&self, anchor: u64) -> &[Needle] {
        let at = bucket(anchor, self.buckets.len() - 1);
        equal_range(&self.needles[self.buckets[at]..self.buckets[at + 1]], |needle| needle.anchor, anchor)
    }
}

fn anchor(opening: &[u8]) -> u64 {
    foldhash::quality::FixedState::default().hash_one(opening)
}

fn bucket(anchor: u64, count: usize) -> usize {
    ((u128::from(anchor) * count as u128) >> 64) as usize
}

/// The word and the bit.
fn place_in_filter(opening: [u8; SHORT_ANCHOR], words: usize) -> (usize, u64) {
    let hash = u64::from(u32::from_le_bytes(opening)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((hash >> 40) as usize & (words - 1), 1 << (hash >> 58))
}

fn equal_range<K: Ord>(needles: &[Needle], key: impl Fn(&Needle) -> K, wanted: K) -> &[Needle] {
    let from_first = &needles[needles.partition_point(|needle| key(needle) < wanted)..];
    &from_first[..from_first.partition_point(|needle| key(needle) == wanted)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_comparison_at_each_place_finds() {
        let mut hits = 0;
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            // Few letters, so that needles share their starts and overlap.
            let text: String = (0..rng.usize(50..300)).map(|_| if rng.u8(..8) == 0 { 'b' } else { 'a' }).collect();
            let mut needles = Vec::new();
            for _ in 0..20 {
                let start = rng.usize(..text.len() - SHORT_ANCHOR);
                let part = &text[start..rng.usize(start + SHORT_ANCHOR..=text.len().min(start + 70))];
                needles.push(format!("{part}{}", ["", "a", "b"][rng.usize(..3)]));
            }
            let mut expected = Vec::new();
            for start in 0..text.len() {
                let here = needles.iter().filter(|needle| text[start..].starts_with(*needle));
                expected.extend(here.map(|needle| (start, start + needle.len())));
            }
            expected.sort();
            expected.dedup();

            let mut found = Vec::new();
            let matcher = Matcher::new(needles.iter().filter_map(|text| Needle::new(text, Encoding::Plain)).collect());
            matcher.find(&text, |hit| found.push((hit.range.start, hit.range.end)));
            assert_eq!(found, expected, "seed {seed}");
            hits += found.len();
        }
        assert!(hits > 3_000);
    }
}

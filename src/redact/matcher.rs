//! Finds every copy of many texts at once, in memory that does not grow with the length of those texts. Each text to
//! find is kept only as its length, a hash of its first bytes (the "anchor") and a hash of the whole.

use std::cell::LazyCell;
use std::hash::BuildHasher;
use std::ops::{Range, RangeInclusive};

use rayon::prelude::*;

use super::rolling_hash::{self, SliceHashes};
use super::spellings::Encoding;

/// The number of bytes that the anchor of a short needle covers, and so the minimum length of a needle.
const SHORT_ANCHOR: usize = 4;
/// The number of bytes that the anchor covers if the needle is long enough. Far fewer texts share a start of this
/// length by chance.
const LONG_ANCHOR: usize = 16;
/// The size limits of `Matcher::opening_filter`. A small filter stays in the fastest CPU cache, and a large filter lets
/// fewer false candidates through.
const FILTER_WORDS: RangeInclusive<usize> = 1 << 10..=1 << 16;
const NEEDLES_PER_BUCKET: usize = 4;

/// A text to search for. The order of the fields matters: needles are sorted by it, and the search narrows down by it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Needle {
    anchor: u64,
    length: usize,
    hash: u64,
    encoding: Encoding,
    /// The first bytes of the text.
    opening: [u8; SHORT_ANCHOR],
}

impl Needle {
    /// Returns `None` if `text` is too short to search for.
    pub fn new(text: &str, encoding: Encoding) -> Option<Self> {
        let bytes = text.as_bytes();
        let opening = *bytes.first_chunk()?;
        let anchor = anchor(bytes.get(..LONG_ANCHOR).unwrap_or(&opening));
        Some(Self { anchor, length: bytes.len(), hash: rolling_hash::of(bytes), encoding, opening })
    }
}

/// A place where a needle was found.
pub struct NeedleMatch {
    pub range: Range<usize>,
    pub encoding: Encoding,
}

/// A set of needles, indexed for searching.
pub struct SecretMatcher {
    /// The needles, sorted and without duplicates.
    needles: Vec<Needle>,
    /// An index into `needles`. The possible anchors are divided into equal ranges, and entry `i` is where the needles
    /// of range `i` start. An extra entry says where the last range ends.
    buckets: Vec<usize>,
    /// A bit set with a bit for the hash of each needle's opening. It rules out most positions in a text at once.
    opening_filter: Vec<u64>,
}

impl SecretMatcher {
    pub fn new(mut needles: Vec<Needle>) -> Self {
        needles.par_sort_unstable();
        needles.dedup();
        let count = needles.len() / NEEDLES_PER_BUCKET + 1;
        let words = count.next_power_of_two().clamp(*FILTER_WORDS.start(), *FILTER_WORDS.end());
        let (mut buckets, mut opening_filter) = (Vec::with_capacity(count + 1), vec![0; words]);
        for (index, needle) in needles.iter().enumerate() {
            buckets.resize(bucket(needle.anchor, count) + 1, index);
            let (word, bit) = place_in_filter(needle.opening, words);
            opening_filter[word] |= bit;
        }
        buckets.resize(count + 1, needles.len());
        Self { needles, buckets, opening_filter }
    }

    /// Whether any needle has this encoding.
    pub fn has_encoding(&self, encoding: Encoding) -> bool {
        self.needles.iter().any(|needle| needle.encoding == encoding)
    }

    /// Calls `found` for each copy of a needle in `text`, including overlapping copies, in the order of their starts.
    pub fn find(&self, text: &str, mut found: impl FnMut(NeedleMatch)) {
        let bytes = text.as_bytes();
        let hashes = LazyCell::new(|| SliceHashes::of(bytes));
        for (start, opening) in bytes.windows(SHORT_ANCHOR).enumerate() {
            let (word, bit) =
                place_in_filter([opening[0], opening[1], opening[2], opening[3]], self.opening_filter.len());
            if self.opening_filter[word] & bit == 0 {
                continue;
            }
            for opening in [Some(opening), bytes.get(start..start + LONG_ANCHOR)].into_iter().flatten() {
                let mut candidates = self.with_anchor(anchor(opening));
                while let Some(&Needle { length, .. }) = candidates.first()
                    && start + length <= bytes.len()
                {
                    let same_length = equal_range(candidates, |needle| needle.length, length);
                    let range = start..start + length;
                    for needle in equal_range(same_length, |needle| needle.hash, hashes.of_range(range.clone())) {
                        found(NeedleMatch { range: range.clone(), encoding: needle.encoding });
                    }
                    candidates = &candidates[same_length.len()..];
                }
            }
        }
    }

    fn with_anchor(&self, anchor: u64) -> &[Needle] {
        let index = bucket(anchor, self.buckets.len() - 1);
        equal_range(&self.needles[self.buckets[index]..self.buckets[index + 1]], |needle| needle.anchor, anchor)
    }
}

fn anchor(opening: &[u8]) -> u64 {
    foldhash::quality::FixedState::default().hash_one(opening)
}

/// Which of `count` equal ranges `anchor` falls into.
fn bucket(anchor: u64, count: usize) -> usize {
    ((u128::from(anchor) * count as u128) >> 64) as usize
}

/// The index of the word and the mask of the bit that stand for `opening` in a filter of `words` words.
fn place_in_filter(opening: [u8; SHORT_ANCHOR], words: usize) -> (usize, u64) {
    let hash = u64::from(u32::from_le_bytes(opening)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((hash >> 40) as usize & (words - 1), 1 << (hash >> 58))
}

/// The needles whose `key` equals `wanted`. `needles` must be sorted by that key.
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
            let matcher =
                SecretMatcher::new(needles.iter().filter_map(|text| Needle::new(text, Encoding::Plain)).collect());
            matcher.find(&text, |hit| found.push((hit.range.start, hit.range.end)));
            assert_eq!(found, expected, "seed {seed}");
            hits += found.len();
        }
        assert!(hits > 3_000);
    }
}

//! Finds every copy of many texts, in memory that does not grow with their length.
//! A text is kept as an anchor, made of its first bytes, and a fingerprint of the whole.

use std::cell::LazyCell;
use std::ops::Range;

use rayon::prelude::*;

use super::fingerprint::{self, Fingerprints};
use super::spellings::Encoding;

/// No needle is shorter.
pub const SHORT_ANCHOR: usize = 4;
/// Far fewer needles and texts share a start of this length by chance.
const LONG_ANCHOR: usize = 16;
const BITS_PER_NEEDLE: usize = 32;

/// The order of its fields is that of the search.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Needle {
    anchor: u64,
    length: usize,
    fingerprint: u64,
    encoding: Encoding,
}

impl Needle {
    pub fn new(text: &str, encoding: Encoding) -> Self {
        let bytes = text.as_bytes();
        let width = if bytes.len() < LONG_ANCHOR { SHORT_ANCHOR } else { LONG_ANCHOR };
        Self { anchor: anchor(&bytes[..width]), length: bytes.len(), fingerprint: fingerprint::of(bytes), encoding }
    }
}

pub struct Hit {
    pub range: Range<usize>,
    pub encoding: Encoding,
}

pub struct Matcher {
    /// Sorted.
    needles: Vec<Needle>,
    /// A bit for each needle's anchor, which rules out most places in a text.
    filter: Vec<u64>,
}

impl Matcher {
    pub fn new(mut needles: Vec<Needle>) -> Self {
        needles.par_sort_unstable();
        needles.dedup();
        let mut filter = vec![0; (needles.len() * BITS_PER_NEEDLE / 64).next_power_of_two().max(1024)];
        for needle in &needles {
            let (word, bit) = place_in(&filter, needle.anchor);
            filter[word] |= bit;
        }
        Self { needles, filter }
    }

    pub fn has(&self, encoding: Encoding) -> bool {
        self.needles.iter().any(|needle| needle.encoding == encoding)
    }

    /// Calls `found` with each copy, also where they overlap, in order of their starts.
    pub fn find(&self, text: &str, mut found: impl FnMut(Hit)) {
        let bytes = text.as_bytes();
        let fingerprints = LazyCell::new(|| Fingerprints::of(bytes));
        for (start, opening) in bytes.windows(SHORT_ANCHOR).enumerate() {
            let (word, bit) = place_in(&self.filter, anchor(opening));
            if self.filter[word] & bit == 0 {
                continue;
            }
            for opening in [Some(opening), bytes.get(start..start + LONG_ANCHOR)].into_iter().flatten() {
                let mut candidates = equal_range(&self.needles, |needle| needle.anchor, anchor(opening));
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
}

/// The upper half is of the first bytes alone, so that one look at the filter serves both widths.
#[inline]
fn anchor(opening: &[u8]) -> u64 {
    let (first, rest) = opening.split_first_chunk::<SHORT_ANCHOR>().unwrap_or((&[0; SHORT_ANCHOR], &[]));
    let rest = rest.iter().fold(0, |hash: u32, byte| hash.wrapping_mul(257).wrapping_add(u32::from(*byte) + 1));
    u64::from(u32::from_le_bytes(*first)) << 32 | u64::from(rest)
}

/// The word and the bit.
#[inline]
fn place_in(filter: &[u64], anchor: u64) -> (usize, u64) {
    let mixed = (anchor >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    ((mixed / 64) as usize & (filter.len() - 1), 1 << (mixed % 64))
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
            let matcher = Matcher::new(needles.iter().map(|text| Needle::new(text, Encoding::Plain)).collect());
            matcher.find(&text, |hit| found.push((hit.range.start, hit.range.end)));
            assert_eq!(found, expected, "seed {seed}");
            hits += found.len();
        }
        assert!(hits > 3_000);
    }
}

//! Karp and Rabin's fingerprints, by which any stretch of a text is compared in a few steps, however long it is.
//! Equal bytes always match. Others do once in 2^61 / length tries, and then too much is hidden.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::LazyLock;

const PRIME: u64 = (1 << 61) - 1;
/// The fingerprint of each start of a text would take eight times its memory.
const STRIDE: usize = 16;

/// Random, so that no text can be made to collide.
static BASE: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()) % PRIME);

pub fn of(bytes: &[u8]) -> u64 {
    extend(0, bytes)
}

pub struct Fingerprints<'a> {
    bytes: &'a [u8],
    /// Of the first 0, `STRIDE`, 2 × `STRIDE`, … bytes.
    starts: Vec<u64>,
}

impl<'a> Fingerprints<'a> {
    pub fn of(bytes: &'a [u8]) -> Self {
        let mut starts = vec![0];
        for chunk in bytes.chunks_exact(STRIDE) {
            starts.push(extend(starts[starts.len() - 1], chunk));
        }
        Self { bytes, starts }
    }

    pub fn at(&self, range: Range<usize>) -> u64 {
        let before = multiply(self.up_to(range.start), power(range.len()));
        reduce(self.up_to(range.end) + PRIME - before)
    }

    fn up_to(&self, end: usize) -> u64 {
        extend(self.starts[end / STRIDE], &self.bytes[end - end % STRIDE..end])
    }
}

fn extend(mut fingerprint: u64, bytes: &[u8]) -> u64 {
    let base = *BASE;
    for byte in bytes {
        fingerprint = reduce(multiply(fingerprint, base) + u64::from(*byte));
    }
    fingerprint
}

fn power(mut exponent: usize) -> u64 {
    let (mut result, mut square) = (1, *BASE);
    while exponent > 0 {
        if exponent % 2 == 1 {
            result = multiply(result, square);
        }
        (square, exponent) = (multiply(square, square), exponent / 2);
    }
    result
}

fn multiply(one: u64, other: u64) -> u64 {
    let product = u128::from(one) * u128::from(other);
    reduce((product >> 61) as u64 + (product as u64 & PRIME))
}

/// Of a number below twice the prime.
fn reduce(number: u64) -> u64 {
    if number >= PRIME { number - PRIME } else { number }
}

//! The Rabin-Karp polynomial hash, with which any slice of a text can be compared in a few steps, however long the
//! slice is.
//!
//! Equal bytes always have equal hashes. Different bytes collide once in 2^61 / length tries, and a collision only
//! hides too much.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::LazyLock;

const PRIME: u64 = (1 << 61) - 1;
/// The distance between the prefixes whose hashes are stored. Storing every prefix would take eight times the memory of
/// the text.
const STRIDE: usize = 16;

/// The powers of the hash's base, from 0 to `STRIDE`. The base is random, so that no text can be crafted to collide.
static POWERS: LazyLock<[u64; STRIDE + 1]> = LazyLock::new(|| {
    let base = RandomState::new().hash_one(()) % PRIME;
    let mut powers = [1; STRIDE + 1];
    for at in 1..=STRIDE {
        powers[at] = multiply(powers[at - 1], base);
    }
    powers
});

/// The hash of `bytes`.
pub fn of(bytes: &[u8]) -> u64 {
    extend(0, bytes)
}

/// A text that is prepared so that the hash of any slice of it is quick to compute.
pub struct SliceHashes<'a> {
    bytes: &'a [u8],
    /// The hashes of the first 0, `STRIDE`, 2 × `STRIDE`, … bytes.
    prefix_hashes: Vec<u64>,
}

impl<'a> SliceHashes<'a> {
    pub fn of(bytes: &'a [u8]) -> Self {
        let mut prefix_hashes = vec![0];
        for chunk in bytes.chunks_exact(STRIDE) {
            prefix_hashes.push(extend(prefix_hashes[prefix_hashes.len() - 1], chunk));
        }
        Self { bytes, prefix_hashes }
    }

    /// The hash of the bytes in `range`.
    pub fn of_range(&self, range: Range<usize>) -> u64 {
        let before = multiply(self.of_prefix(range.start), power(range.len()));
        modulo(u128::from(self.of_prefix(range.end) + PRIME - before))
    }

    /// The hash of the first `end` bytes.
    fn of_prefix(&self, end: usize) -> u64 {
        extend(self.prefix_hashes[end / STRIDE], &self.bytes[end - end % STRIDE..end])
    }
}

/// The hash of a text followed by `bytes`, given the `hash` of that text. The function takes a stride at a time, so
/// that the multiplications need not wait for one another.
fn extend(mut hash: u64, bytes: &[u8]) -> u64 {
    let powers = &*POWERS;
    for chunk in bytes.chunks(STRIDE) {
        let mut sum = u128::from(hash) * u128::from(powers[chunk.len()]);
        for (byte, power) in chunk.iter().rev().zip(powers) {
            sum += u128::from(*byte) * u128::from(*power);
        }
        hash = modulo(sum);
    }
    hash
}

/// The hash's base to the power of `exponent`, modulo `PRIME`.
fn power(mut exponent: usize) -> u64 {
    let (mut result, mut square) = (1, POWERS[1]);
    while exponent > 0 {
        if exponent % 2 == 1 {
            result = multiply(result, square);
        }
        (square, exponent) = (multiply(square, square), exponent / 2);
    }
    result
}

fn multiply(one: u64, other: u64) -> u64 {
    modulo(u128::from(one) * u128::from(other))
}

/// `number` modulo `PRIME`, for a number below 2^124. Since 2^61 is 1 modulo `PRIME`, the high bits can be added to the
/// low bits.
fn modulo(number: u128) -> u64 {
    let folded = (number >> 61) as u64 + (number as u64 & PRIME);
    let folded = (folded >> 61) + (folded & PRIME);
    if folded >= PRIME { folded - PRIME } else { folded }
}

//! Karp and Rabin's fingerprints, by which any stretch of a text is compared in a few steps, however long it is.
//! Equal bytes always match. Others do once in 2^61 / length tries, and then too much is hidden.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::LazyLock;

const PRIME: u64 = (1 << 61) - 1;
/// The fingerprint of each start of a text would take eight times its memory.
const STRIDE: usize = 16;

/// Those of the base, from 0 to `STRIDE`. It is random, so that no text can be made to collide.
static POWERS: LazyLock<[u64; STRIDE + 1]> = LazyLock::new(|| {
    let base = RandomState::new().hash_one(()) % PRIME;
    let mut powers = [1; STRIDE + 1];
    for at in 1..=STRIDE {
        powers[at] = multiply(powers[at - 1], base);
    }
    powers
});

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
        modulo(u128::from(self.up_to(range.end) + PRIME - before))
    }

    fn up_to(&self, end: usize) -> u64 {
        extend(self.starts[end / STRIDE], &self.bytes[end - end % STRIDE..end])
    }
}

/// A stride at a time, so that its products need not wait for one another.
fn extend(mut fingerprint: u64, bytes: &[u8]) -> u64 {
    let powers = &*POWERS;
    for chunk in bytes.chunks(STRIDE) {
        let mut sum = u128::from(fingerprint) * u128::from(powers[chunk.len()]);
        for (byte, power) in chunk.iter().rev().zip(powers) {
            sum += u128::from(*byte) * u128::from(*power);
        }
        fingerprint = modulo(sum);
    }
    fingerprint
}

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

/// Of a number below 2^124. 2^61 leaves 1, so the higher bits can be added to the lower.
fn modulo(number: u128) -> u64 {
    let folded = (number >> 61) as u64 + (number as u64 & PRIME);
    let folded = (folded >> 61) + (folded & PRIME);
    if folded >= PRIME { folded - PRIME } else { folded }
}

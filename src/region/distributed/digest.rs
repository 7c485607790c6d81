//! A fast 64-bit hash of a stream of bytes, which does not depend on how the stream is cut up.
//!
//! Each of many lanes takes its share of the words, with the round of XXH64. A round is a bijection of the
//! lane and of the word. It guards against mistakes, and not against someone who seeks a collision.

use std::hash::{DefaultHasher, Hash, Hasher};

const PRIMES: [u64; 2] = [0x9E37_79B1_85EB_CA87, 0xC2B2_AE3D_27D4_EB4F];
/// Four of the widest vectors, which hides the latency of a round.
const LANES: usize = 32;
/// Short writes, such as those of single fields, are collected up to this many bytes.
const BLOCK: usize = 8 * LANES;

pub(super) struct Digest {
    lanes: [u64; LANES],
    blocks: u64,
    pending: [u8; BLOCK],
    /// Less than a block.
    filled: usize,
}

impl Digest {
    pub(super) fn of(write: impl FnOnce(&mut Self)) -> u64 {
        let mut digest = Self {
            lanes: std::array::from_fn(|lane| lane as u64),
            blocks: 0,
            pending: [0; BLOCK],
            filled: 0,
        };
        write(&mut digest);
        let mut hasher = DefaultHasher::new();
        (digest.lanes, digest.blocks, &digest.pending[..digest.filled]).hash(&mut hasher);
        hasher.finish()
    }

    #[inline]
    pub(super) fn write(&mut self, bytes: &[u8]) {
        if bytes.len() >= BLOCK - self.filled {
            return self.write_blocks(bytes);
        }
        self.pending[self.filled..][..bytes.len()].copy_from_slice(bytes);
        self.filled += bytes.len();
    }

    /// `bytes` complete the pending block.
    fn write_blocks(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(BLOCK - self.filled);
        self.pending[self.filled..].copy_from_slice(head);
        let (blocks, tail) = rest.as_chunks::<BLOCK>();
        let (lanes, pending) = (self.lanes, &self.pending);
        self.lanes = crate::simd::kernel::<true, _>(
            #[inline(always)]
            move || {
                let mut lanes = absorb(lanes, pending);
                for block in blocks {
                    lanes = absorb(lanes, block);
                }
                lanes
            },
        );
        self.blocks += 1 + blocks.len() as u64;
        self.pending[..tail.len()].copy_from_slice(tail);
        self.filled = tail.len();
    }
}

#[inline(always)]
fn absorb(mut lanes: [u64; LANES], block: &[u8; BLOCK]) -> [u64; LANES] {
    for (lane, word) in lanes.iter_mut().zip(block.as_chunks().0) {
        let sum = lane.wrapping_add(u64::from_le_bytes(*word).wrapping_mul(PRIMES[1]));
        *lane = sum.rotate_left(31).wrapping_mul(PRIMES[0]);
    }
    lanes
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn whole(bytes: &[u8]) -> u64 {
        Digest::of(|digest| digest.write(bytes))
    }

    #[test]
    fn cuts_make_no_difference() {
        let bytes = Vec::from_iter((0..1500_u32).map(|i| (i * i / 7) as u8));
        for size in [1, 7, 32, 255, 256, 257, 700] {
            let cut = Digest::of(|digest| bytes.chunks(size).for_each(|part| digest.write(part)));
            assert_eq!(cut, whole(&bytes), "{size}");
        }
    }

    #[test]
    fn lengths_bits_and_pairs_of_signs_all_count() {
        let zeroes = [0; 600];
        let flipped = |bits: &[usize]| {
            let mut bytes = zeroes;
            bits.iter().for_each(|bit| bytes[bit / 8] ^= 1 << (bit % 8));
            whole(&bytes)
        };
        let mut digests = Vec::from_iter((0..=600).map(|length| whole(&zeroes[..length])));
        digests.extend((0..4800).map(|bit| flipped(&[bit])));
        for word in 0..75 {
            digests.extend((0..word).map(|other| flipped(&[64 * word + 63, 64 * other + 63])));
        }
        assert_eq!(BTreeSet::from_iter(&digests).len(), digests.len());
    }
}

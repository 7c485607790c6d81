//! Floating-point sums and products under `reassociate`.
//!
//! The range is cut into a power of two of chunks, whose results are the leaves of a balanced tree.
//! Both depend on the range alone, so any number of PEs gives the same bits.

use std::ops::Range;

use crate::error::Stopped;
use crate::region::Int;
use crate::region::probe::Bits;
use crate::region::team::Collective;
use crate::value::{Packer, Unpacker, Value};

/// Enough for the threads of one machine.
const USUAL_LEVELS: u32 = 8;
/// A loop has more, for the ranks of a cluster, if its chunks are then still this long.
const LONG_CHUNK: u64 = 1 << 16;
const MOST_LEVELS: usize = 12;
/// The most partial sums that a loop keeps in lanes.
const STRIP: u64 = 32;

#[derive(Clone, Copy, PartialEq)]
pub struct Chunks {
    start: Int,
    trips: u64,
    levels: u32,
}

impl Chunks {
    /// A chunk has about `least` iterations or more.
    #[inline]
    pub fn of(start: Int, end: Int, least: u64) -> Self {
        let trips = end.0.saturating_sub(start.0).max(0) as u64;
        let most = (trips / LONG_CHUNK).max(1).ilog2().clamp(USUAL_LEVELS, MOST_LEVELS as u32);
        Self { start, trips, levels: (trips / least).next_power_of_two().ilog2().min(most) }
    }

    #[inline]
    pub fn owned_by(self, team: impl Collective) -> Range<usize> {
        let (rank, size) = team.rank_and_size();
        self.first_of(rank, size)..self.first_of(rank + 1, size)
    }

    #[inline]
    pub(crate) fn first_of(self, rank: usize, size: usize) -> usize {
        (rank << self.levels) / size
    }

    #[inline]
    pub fn iterations(self, chunk: usize) -> (Int, Int) {
        // Long chunks are made of whole strips of lanes.
        let unit = if self.trips >> self.levels >= 4 * STRIP { STRIP } else { 1 };
        let at = |chunk: usize| {
            let offset = ((u128::from(self.trips) * chunk as u128) >> self.levels) as u64;
            self.start + if offset == self.trips { offset } else { offset & !(unit - 1) } as i64
        };
        (at(chunk), at(chunk + 1))
    }
}

/// The largest whole subtrees over a run of chunks, in order.
#[derive(Clone, Copy)]
pub struct Subtrees {
    /// The chunk after the run.
    end: usize,
    count: usize,
    /// The level and the value of each.
    trees: [(u32, u128); 2 * MOST_LEVELS + 1],
}

impl Subtrees {
    #[inline]
    pub fn from_chunk(first: usize) -> Self {
        Self { end: first, count: 0, trees: [(0, 0); _] }
    }

    /// Adds the next chunk's result.
    #[inline]
    pub fn add_leaf(this: &mut Self, leaf: Bits, join: impl Fn(Bits, Bits) -> Bits) {
        this.push(0, leaf.0, join);
    }

    /// The result for all PEs' chunks. It is also a barrier.
    #[inline]
    pub fn settle(
        self,
        team: impl Collective,
        join: impl Fn(Bits, Bits) -> Bits,
    ) -> Result<Bits, Stopped> {
        let whole = team.all_reduce(self, |mut earlier, later| {
            for &(level, value) in &later.trees[..later.count] {
                earlier.push(level, value, &join);
            }
            earlier
        })?;
        Ok(Bits(whole.trees[0].1))
    }

    #[inline]
    fn push(&mut self, mut level: u32, mut value: u128, join: impl Fn(Bits, Bits) -> Bits) {
        self.end += 1 << level;
        while self.end.is_multiple_of(2 << level)
            && let Some(&(_, sibling)) =
                self.trees[..self.count].last().filter(|tree| tree.0 == level)
        {
            (level, value) = (level + 1, join(Bits(sibling), Bits(value)).0);
            self.count -= 1;
        }
        self.trees[self.count] = (level, value);
        self.count += 1;
    }
}

impl Value for Subtrees {
    fn pack(&self, packer: &mut Packer<'_>) {
        (self.end, self.count).pack(packer);
        self.trees[..self.count].iter().for_each(|tree| tree.pack(packer));
    }

    fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
        let (end, count) = Value::unpack(unpacker);
        let mut subtrees = Self { count, ..Self::from_chunk(end) };
        subtrees.trees[..count].fill_with(|| Value::unpack(unpacker));
        subtrees
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_very_long_loop_has_chunks_for_a_cluster() {
        let count = |trips| Chunks::of(Int(0), Int(trips), 16).first_of(1, 1);
        assert_eq!(
            [100, 1 << 20, (1 << 25) - 1, 1 << 25, 1 << 40].map(count),
            [8, 256, 256, 512, 4096]
        );
    }
}

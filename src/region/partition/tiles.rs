//! Splits a loop's range into tiles, each of which is a start and an end.

use super::blocks::{Blocks, GridAxis};
use super::split::{Split, in_whole};
use crate::region::settings::SETTINGS;
use crate::region::team::{Collective, Worker};
use crate::region::{Int, Iterations};

/// The iterations of an innermost loop that fill a vector, or a cache line.
pub(super) const LANES: u64 = 8;
/// The iterations of an outer loop that are unrolled together.
pub(super) const UNROLLED: u64 = 4;

impl Iterations {
    /// Tiles of exactly `size`, but for the last.
    #[inline]
    pub fn tiles(self, size: i64) -> impl Iterator<Item = (Int, Int)> {
        let Self { mut start, end } = self;
        std::iter::from_fn(move || {
            let first = start;
            start = first + size;
            (first < end).then(|| (first, end.min(start)))
        })
    }

    /// The fewest tiles of at most `size`, as scaled to the cache. They are about equal.
    #[inline(never)]
    pub fn cache_tiles(self, size: i64) -> impl Iterator<Item = (Int, Int)> {
        let (length, size) = (self.count(), in_whole(LANES, SETTINGS.cache.scaled(size)));
        let count = if length <= size { 1 } else { length.div_ceil(size) };
        let cuts = Split::new(self.start, length, count, if size < LANES { 1 } else { LANES });
        (0..).map_while(move |index| cuts.piece(index))
    }
}

impl<'a> Worker<'a> {
    /// This PE's part of `start..end`, cut into equal blocks. It may be empty.
    #[inline]
    pub fn block(self, start: Int, end: Int) -> (Int, Int) {
        Blocks::new(self, GridAxis::All, start, end).own().clip(start, end, Int(0))
    }

    /// Chunks dealt to the PEs as 0, 1, 1, 0, which balances a load that changes linearly.
    pub fn cyclic(
        self,
        start: Int,
        end: Int,
        is_reversed: bool,
    ) -> impl Iterator<Item = (Int, Int)> {
        const CHUNKS_PER_PE: u64 = 4;
        let ((rank, pes), chunk) =
            (self.rank_and_size(), self.chunks(start, end, CHUNKS_PER_PE, is_reversed));
        (0..CHUNKS_PER_PE).map_while(move |round| {
            let place = if round % 2 == 0 { rank } else { pes - 1 - rank };
            chunk(round * pes as u64 + place as u64)
        })
    }

    /// Each PE begins on its own block, a chunk at a time, and then takes what is left of the others'.
    /// Every PE must run the iterator to its end.
    pub fn self_scheduled(
        self,
        start: Int,
        end: Int,
        is_reversed: bool,
    ) -> impl Iterator<Item = (Int, Int)> {
        const CHUNKS_PER_PE: u64 = 32;
        /// A shorter chunk of a long loop does not pay for its ticket.
        const TRIPS: u64 = 8;
        let block = start.to(end).count().div_ceil(self.rank_and_size().1 as u64);
        let per_pe = (block / TRIPS).clamp(block.clamp(1, TRIPS), CHUNKS_PER_PE);
        let chunk = self.chunks(start, end, per_pe, is_reversed);
        let (mut shares, mut only) = (self.0.map(|member| member.shares(per_pe)), Some(0));
        std::iter::from_fn(move || match &mut shares {
            Some(shares) => shares.find_map(|(rank, ticket)| chunk(rank as u64 * per_pe + ticket)),
            None => chunk(only.take()?),
        })
    }

    /// Gives each chunk by its place in the loop's order.
    fn chunks(
        self,
        start: Int,
        end: Int,
        per_pe: u64,
        is_reversed: bool,
    ) -> impl Fn(u64) -> Option<(Int, Int)> + use<'a> {
        let (length, count) =
            (start.to(end).count(), self.0.map_or(1, |own| per_pe * own.size() as u64));
        // Chunks differ by a unit, which is too much where they have only one.
        let cuts = Split::new(
            start,
            length,
            count,
            if length < 2 * UNROLLED * count { 1 } else { UNROLLED },
        );
        let mirrored = move |(first, limit)| (start + (end - limit), start + (end - first));
        move |index| cuts.piece(index).map(|own| if is_reversed { mirrored(own) } else { own })
    }

    /// Whether `steps` sweeps over arrays of these sizes are worth tiling in time.
    pub fn outgrows_cache(self, bytes: &[usize], steps: Int) -> bool {
        let bytes = bytes.iter().copied().fold(0, usize::saturating_add);
        SETTINGS.cache.is_outgrown(self.rank_and_size().1, bytes, steps)
    }
}

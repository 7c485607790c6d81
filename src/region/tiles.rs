//! Cuts a loop's range into tiles. None is empty, and a PE gets its own in rising order.

use super::company::Company;
use super::cuts::{Cuts, in_whole, length};
use super::settings::SETTINGS;
use super::{Int, Share};

/// The iterations of an innermost loop that fill a vector, or a cache line.
pub(super) const LANES: u64 = 8;
/// The iterations of an outer loop that are unrolled together.
pub(super) const UNROLLED: u64 = 4;

/// Tiles of exactly `size`, but for the last.
#[inline(always)]
pub fn tiles_of(start: Int, end: Int, size: i64) -> impl Iterator<Item = (Int, Int)> {
    (0..length(start, end).div_ceil(size.cast_unsigned())).map(move |index| {
        let first = start + index.cast_signed() * size;
        (first, end.min(first + size))
    })
}

/// The fewest tiles of at most `size`, as scaled to the cache. They are about equal.
#[inline(always)]
pub fn cache_tiles(start: Int, end: Int, size: i64) -> impl Iterator<Item = (Int, Int)> {
    let (length, size) = (length(start, end), in_whole(LANES, SETTINGS.cache.scaled(size)));
    let count = if length <= size { 1 } else { length.div_ceil(size) };
    let cuts = Cuts::new(start, length, count, if size < LANES { 1 } else { LANES });
    (0..).map_while(move |index| cuts.piece(index))
}

impl Share<'_> {
    /// What [`Self::block`] owns of the range, if anything.
    #[inline(always)]
    pub fn own_block(self, start: Int, end: Int) -> impl Iterator<Item = (Int, Int)> {
        let (start, end) = self.block(start, end).clip(start, end, Int(0));
        (start < end).then_some((start, end)).into_iter()
    }

    /// Chunks dealt to the PEs forth and back, which balances a load that changes linearly.
    #[inline(always)]
    pub fn cyclic(self, start: Int, end: Int) -> impl Iterator<Item = (Int, Int)> {
        const CHUNKS_PER_PE: u64 = 4;
        let (rank, pes) = self.rank_and_size();
        let cuts = self.chunks(start, end, CHUNKS_PER_PE);
        (0..CHUNKS_PER_PE).map_while(move |round| {
            let place = if round % 2 == 0 { rank } else { pes - 1 - rank };
            cuts.piece(round * pes as u64 + place as u64)
        })
    }

    /// Chunks dealt to whichever PE asks next. Every PE must run the iterator to its end.
    #[inline(always)]
    pub fn self_scheduled(self, start: Int, end: Int) -> impl Iterator<Item = (Int, Int)> {
        const CHUNKS_PER_PE: u64 = 8;
        let cuts = self.chunks(start, end, CHUNKS_PER_PE);
        let (mut tickets, mut only) = (self.0.map(|member| member.tickets(cuts.count())), Some(0));
        std::iter::from_fn(move || {
            cuts.piece(tickets.as_mut().map_or_else(|| only.take(), Iterator::next)?)
        })
    }

    #[inline(always)]
    fn chunks(self, start: Int, end: Int, per_pe: u64) -> Cuts {
        let length = length(start, end);
        let Some(member) = self.0 else { return Cuts::new(start, length, 1, 1) };
        let count = per_pe * member.size() as u64;
        // Chunks differ by a unit, which is too much where they have only one.
        Cuts::new(start, length, count, if length < 2 * UNROLLED * count { 1 } else { UNROLLED })
    }
}

//! Deals positions to the ranks, and a rank's block of them to its threads.

use std::ops::Range;

use crate::region::Int;
use crate::region::partition::{Block, Blocks, GridAxis};
use crate::region::settings::SETTINGS;

#[derive(Clone, Copy)]
pub struct Space {
    pub(super) blocks: Blocks,
    /// Position `p` is `p - shift` to the blocks.
    pub(super) shift: i64,
    /// On a grid, the threads share only the rows.
    is_for_threads: bool,
}

impl Space {
    pub(super) fn new([rank, ranks]: [usize; 2], line: GridAxis, start: Int, end: Int) -> Self {
        let is_for_threads = matches!(line, GridAxis::All | GridAxis::Rows);
        Self { blocks: Blocks::among(rank, ranks, line, start, end), shift: 0, is_for_threads }
    }

    /// See [`Blocks::in_chunks`].
    #[inline]
    pub fn in_chunks(self, least: u64) -> Self {
        Self { blocks: self.blocks.in_chunks(least), ..self }
    }

    /// See [`Blocks::for_triangle`].
    pub fn for_triangle(self, is_rising: bool) -> Self {
        Self { blocks: self.blocks.for_triangle(is_rising), ..self }
    }

    /// Cuts a block into strips that fit in the cache, if each position uses these `bytes`. A loop that
    /// `may_panic` keeps its order.
    #[inline]
    pub fn strips(
        self,
        block: Block,
        bytes: &[usize],
        may_panic: bool,
    ) -> impl Iterator<Item = Block> + use<> {
        /// A narrower strip would load its neighbours' rows too often.
        const NARROWEST: usize = 8;
        let Range { start, end } = self.range();
        let start = start.max(block.start.into());
        let length = (end.min(block.end.into()) - start).max(1) as u128;
        // The other arrays stream through the rest of the cache.
        let width = SETTINGS.cache.bytes()
            / 2
            / bytes.iter().fold(1, |all: usize, &own| all.saturating_add(own));
        let count = if may_panic { 1 } else { length.div_ceil(width.max(NARROWEST) as u128) };
        let boundary = move |strip: u128| match strip {
            0 => block.start,
            _ if strip == count => block.end,
            _ => (start + (length * strip / count) as i128) as i64,
        };
        (0..count).map(move |strip| Block { start: boundary(strip), end: boundary(strip + 1) })
    }

    /// The positions for which the blocks are balanced.
    #[inline]
    pub(super) fn range(self) -> Range<i128> {
        let [start, end] = self.blocks.ends().map(|own| i128::from(own.0) + i128::from(self.shift));
        start..end
    }

    /// The positions of one of the threads of this rank.
    #[inline]
    pub(super) fn block(self, thread: usize, threads: usize) -> Block {
        let block = match self.is_for_threads {
            true => self.blocks.part_of_own(thread, threads),
            false => self.blocks.own(),
        };
        block.shifted(self.shift)
    }
}

//! Deals positions to the ranks, and a rank's block of them to its threads.

use std::ops::Range;

use crate::region::Int;
use crate::region::partition::{Block, Blocks, GridAxis};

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
    pub fn in_chunks(self, least: u64) -> Self {
        Self { blocks: self.blocks.in_chunks(least), ..self }
    }

    /// See [`Blocks::for_triangle`].
    pub fn for_triangle(self, is_rising: bool) -> Self {
        Self { blocks: self.blocks.for_triangle(is_rising), ..self }
    }

    /// The positions for which the blocks are balanced.
    pub(super) fn range(self) -> Range<i128> {
        let [start, end] = self.blocks.ends().map(|own| i128::from(own.0) + i128::from(self.shift));
        start..end
    }

    /// The positions of one of the threads of this rank.
    pub(super) fn block(self, thread: usize, threads: usize) -> Block {
        let block = match self.is_for_threads {
            true => self.blocks.part_of_own(thread, threads),
            false => self.blocks.own(),
        };
        block.shifted(self.shift)
    }
}

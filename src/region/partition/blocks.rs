//! Deals the positions of a space to the PEs, or to the rows or the columns of a grid of them.

use std::hash::{Hash, Hasher};

use crate::region::Int;
use crate::region::reduce::Chunks;
use crate::region::settings::SETTINGS;
use crate::region::team::{Collective, Worker};

#[derive(Clone, Copy)]
pub enum GridAxis {
    All,
    Rows,
    Columns,
    /// Every PE has every position.
    None,
}

/// The first block reaches down, and the last reaches up, without end. Every position thus has
/// exactly one block, and the range affects nothing but the balance.
#[derive(Clone, Copy, PartialEq)]
pub struct Blocks {
    start: Int,
    end: Int,
    /// PE `p` has block `p / run % count`.
    count: usize,
    run: usize,
    own: usize,
    chunks: Option<Chunks>,
    /// Set if the work at a position rises with it, or falls.
    is_rising: Option<bool>,
}

impl Blocks {
    #[inline(always)]
    pub fn new(team: impl Collective, line: GridAxis, start: Int, end: Int) -> Self {
        let (rank, pes) = team.rank_and_size();
        Self::among(rank, pes, line, start, end)
    }

    #[inline(always)]
    pub(crate) fn among(rank: usize, pes: usize, line: GridAxis, start: Int, end: Int) -> Self {
        let (count, run, own) = match line {
            GridAxis::All => (pes, 1, rank),
            GridAxis::None => (1, 1, 0),
            GridAxis::Rows => (pes / columns(pes), columns(pes), rank / columns(pes)),
            GridAxis::Columns => (columns(pes), 1, rank % columns(pes)),
        };
        Self { start, end, count, run, own, chunks: None, is_rising: None }
    }

    /// Ends each block where a chunk of a regrouped sum over the range does.
    #[inline]
    pub fn in_chunks(self, least: u64) -> Self {
        Self { chunks: Some(Chunks::of(self.start, self.end, least)), ..self }
    }

    /// Gives each block an equal share of a triangle.
    #[inline]
    pub fn for_triangle(self, is_rising: bool) -> Self {
        Self { is_rising: Some(is_rising), ..self }
    }

    #[inline]
    pub fn own(self) -> Block {
        if self.count == 1 { Block::ALL } else { self.block(self.own) }
    }

    /// One of `parts` equal shares of this PE's block.
    pub(crate) fn part_of_own(self, part: usize, parts: usize) -> Block {
        let whole = self.own();
        let finer = Self { count: self.count * parts, ..self }.block(self.own * parts + part);
        let inside = |boundary: i64| boundary.clamp(whole.start, whole.end);
        Block {
            start: if part == 0 { whole.start } else { inside(finer.start) },
            end: if part + 1 == parts { whole.end } else { inside(finer.end) },
        }
    }

    pub(crate) fn ends(self) -> [Int; 2] {
        [self.start, self.end]
    }

    /// How many blocks there are, and how many neighbouring PEs have the same.
    pub(crate) fn arrangement(self) -> [usize; 2] {
        [self.count, self.run]
    }

    pub(crate) fn of(self, pe: usize) -> Block {
        self.block(pe / self.run % self.count)
    }

    fn block(self, index: usize) -> Block {
        let (length, count) = (self.end.0.saturating_sub(self.start.0).max(0), self.count as i64);
        // The side of a triangle with so many blocks' share of the area. Integers agree on every rank.
        let side = |blocks: usize| {
            let length = u128::from(length.cast_unsigned());
            (length * length / self.count as u128 * blocks as u128).isqrt() as i64
        };
        let boundary = |index: usize| match (self.chunks, self.is_rising) {
            (Some(chunks), _) => chunks.iterations(chunks.first_of(index, self.count)).0.0,
            (_, Some(true)) => self.start.0 + side(index),
            (_, Some(false)) => self.start.0 + (length - side(self.count - index)),
            _ => self.start.0 + length / count * index as i64 + (index as i64).min(length % count),
        };
        Block {
            start: if index == 0 { i64::MIN } else { boundary(index) },
            end: if index + 1 == self.count { i64::MAX } else { boundary(index + 1) },
        }
    }
}

/// Of what is the same on all PEs.
impl Hash for Blocks {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.start.0, self.end.0, self.arrangement(), self.block(0).end).hash(hasher);
    }
}

/// Of the grid that is nearest to a square, and no wider than it is tall. A few PEs gain less from
/// smaller halos than they lose by shorter runs.
#[inline]
fn columns(pes: usize) -> usize {
    const FEWEST_FOR_A_GRID: usize = 9;
    let most = if pes < FEWEST_FOR_A_GRID { 1 } else { pes.isqrt() };
    (1..=most).rfind(|&columns| pes.is_multiple_of(columns)).unwrap_or(1)
}

/// The positions that one PE owns.
#[derive(Clone, Copy)]
pub struct Block {
    pub(crate) start: i64,
    pub(crate) end: i64,
}

impl Block {
    pub(crate) const ALL: Self = Self { start: i64::MIN, end: i64::MAX };

    pub(crate) fn shifted(self, shift: i64) -> Self {
        let (start, end) = self.clip(Int(i64::MIN), Int(i64::MAX), Int(shift.saturating_neg()));
        Self { start: start.0, end: end.0 }
    }

    #[inline(always)]
    pub fn owns(self, position: Int) -> bool {
        (self.start..self.end).contains(&position.0)
    }

    /// Those iterations `i` of `start..end` for which the block has position `i + offset`.
    #[inline(always)]
    pub fn clip(self, start: Int, end: Int, offset: Int) -> (Int, Int) {
        let shifted = |bound: i64| match bound {
            i64::MIN | i64::MAX => Int(bound),
            _ => Int(bound.saturating_sub(offset.0)),
        };
        (start.max(shifted(self.start)), end.min(shifted(self.end)))
    }

    /// Splits the block after every `size` of its positions in `start..end`, as scaled to the cache.
    /// The outer strips reach as far as the block does, and there is always at least one. If
    /// `is_whole`, there is just one.
    #[inline(always)]
    pub fn strips(
        self,
        start: Int,
        end: Int,
        size: i64,
        is_whole: bool,
    ) -> impl Iterator<Item = Self> {
        let size = SETTINGS.cache.scaled(size).cast_signed();
        let (mut cut, end) =
            (self.start.max(start.0), if is_whole { i64::MIN } else { self.end.min(end.0) });
        let mut next = Some(self.start);
        std::iter::from_fn(move || {
            let start = next?;
            cut = cut.saturating_add(size);
            next = (cut < end).then_some(cut);
            Some(Self { start, end: next.unwrap_or(self.end) })
        })
    }
}

impl Worker<'_> {
    /// `block`, unless this PE is alone and so owns every position.
    #[inline(always)]
    pub fn or_all(self, block: Block) -> Block {
        if self.0.is_some() { block } else { Block::ALL }
    }
}

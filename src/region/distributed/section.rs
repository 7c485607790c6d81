//! A box of coordinates for each PE.

use std::ops::Range;

use crate::region::partition::Blocks;
use crate::region::{Checked, Int};

/// Far beyond any coordinate, with room to multiply by a stride.
pub(super) const EVERYTHING: Range<i128> = i64::MIN as i128..i64::MAX as i128;

/// By axis.
pub(super) type Bounds = [Range<i128>];

/// The elements that meet every limit. A limit that overflows is left out, so that more is sent.
#[derive(Clone, PartialEq)]
pub struct Section(Vec<Limit>);

#[derive(Clone, PartialEq)]
enum Limit {
    Range { axis: usize, range: Range<i128> },
    NearBlock { axis: usize, blocks: Blocks, scale: i128, reach: Range<i128> },
    OnOwner { blocks: Blocks, position: Int },
}

impl Section {
    pub const ALL: Self = Self(Vec::new());

    /// `None` on overflow.
    pub fn range(start: impl Into<Checked>, end: impl Into<Checked>) -> Option<Range<i128>> {
        Some(start.into().exact()?.into()..end.into().exact()?.into())
    }

    pub fn within(self, axis: usize, start: impl Into<Checked>, end: impl Into<Checked>) -> Self {
        self.spanning(axis, [Self::range(start, end)])
    }

    /// From the least start to the greatest end.
    pub fn spanning<const N: usize>(
        mut self,
        axis: usize,
        ranges: [Option<Range<i128>>; N],
    ) -> Self {
        let join = |all: Option<Range<i128>>, own: Option<Range<i128>>| {
            all.zip(own).map(|(all, own)| all.start.min(own.start)..all.end.max(own.end))
        };
        let range = ranges.into_iter().reduce(join).flatten();
        self.0.extend(range.map(|range| Limit::Range { axis, range }));
        self
    }

    /// `scale * p + start..scale * p + end`, for each position `p` of the PE's block.
    pub fn around(
        mut self,
        axis: usize,
        blocks: Blocks,
        scale: i8,
        start: impl Into<Checked>,
        end: impl Into<Checked>,
    ) -> Self {
        let limit = |reach| Limit::NearBlock { axis, blocks, scale: scale.into(), reach };
        self.0.extend(Self::range(start, end).map(limit));
        self
    }

    pub fn for_the_owner_of(mut self, blocks: Blocks, position: Int) -> Self {
        self.0.push(Limit::OnOwner { blocks, position });
        self
    }

    pub(super) fn is_all(&self) -> bool {
        self.0.is_empty()
    }

    /// Leaves in `bounds` only what `pe` has, and says whether that is anything.
    pub(super) fn narrow(&self, pe: usize, bounds: &mut Bounds) -> bool {
        self.0.iter().all(|limit| {
            let (axis, range) = match limit {
                Limit::OnOwner { blocks, position } => return blocks.of(pe).owns(*position),
                Limit::Range { axis, range } => (*axis, range.clone()),
                Limit::NearBlock { axis, blocks, scale, reach } => {
                    let block = blocks.of(pe);
                    let (first, last) = (i128::from(block.start), i128::from(block.end) - 1);
                    if last < first {
                        return false;
                    }
                    (*axis, scale * first + reach.start..scale * last + reach.end)
                }
            };
            bounds[axis] = overlap(&bounds[axis], &range);
            !bounds[axis].is_empty()
        })
    }
}

pub(super) fn overlap(one: &Range<i128>, other: &Range<i128>) -> Range<i128> {
    one.start.max(other.start)..one.end.min(other.end)
}

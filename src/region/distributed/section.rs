//! A box of coordinates for each PE.

use std::ops::Range;

use super::space::Space;
use crate::region::partition::Blocks;
use crate::region::{Checked, Int};

/// Far beyond any coordinate, with room to multiply by a stride.
pub(super) const EVERYTHING: Range<i128> = i64::MIN as i128..i64::MAX as i128;

/// By axis.
pub(super) type Bounds = [Range<i128>];

/// The elements that meet every limit. A limit that overflows is left out, so that more is sent.
#[derive(Clone, PartialEq, Hash)]
pub struct Section(Vec<Limit>);

#[derive(Clone, PartialEq, Hash)]
enum Limit {
    Range { axis: usize, range: Range<i128> },
    NearBlock { axis: usize, blocks: Blocks, scale: i128, reach: Range<i128> },
    OnOwner { blocks: Blocks, position: i64 },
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
    #[inline]
    pub fn around(
        mut self,
        axis: usize,
        Space { blocks, shift, .. }: Space,
        scale: i8,
        start: impl Into<Checked>,
        end: impl Into<Checked>,
    ) -> Self {
        let shift = i128::from(scale) * i128::from(shift);
        let limit = |reach: Range<i128>| Limit::NearBlock {
            axis,
            blocks,
            scale: scale.into(),
            reach: reach.start + shift..reach.end + shift,
        };
        // A lone block has every position.
        self.0.extend(Self::range(start, end).filter(|_| blocks.arrangement()[0] > 1).map(limit));
        self
    }

    #[inline]
    pub fn for_the_owner_of(mut self, Space { blocks, shift, .. }: Space, position: Int) -> Self {
        let limit = Limit::OnOwner { blocks, position: position.0.saturating_sub(shift) };
        self.0.extend((blocks.arrangement()[0] > 1).then_some(limit));
        self
    }

    /// For a layout: each axis that it divides, with its blocks and the coordinate of position 0 if
    /// each position has one coordinate.
    pub(super) fn divisions(&self) -> impl Iterator<Item = (usize, Option<(Blocks, i128)>)> {
        self.0.iter().filter_map(|limit| match limit {
            Limit::NearBlock { axis, blocks, scale, reach } => {
                Some((*axis, (*scale == 1).then_some((*blocks, reach.start))))
            }
            _ => None,
        })
    }

    /// Whether two layouts differ by no more than a halo.
    #[inline]
    pub(super) fn is_near(&self, other: &Self) -> bool {
        const WIDEST_HALO: i128 = 16;
        self.divisions().count() == other.divisions().count()
            && self.divisions().zip(other.divisions()).all(|pair| match pair {
                ((axis, Some((blocks, offset))), (other_axis, Some((others, other_offset)))) => {
                    (axis, blocks) == (other_axis, others)
                        && (offset - other_offset).abs() <= WIDEST_HALO
                }
                _ => false,
            })
    }

    /// The positions of `space` that have any of some coordinates, which are asked for by axis. `None` if
    /// the section does not follow the space.
    pub(super) fn positions_near(
        &self,
        space: Space,
        coordinates: impl Fn(usize) -> Option<Range<i128>>,
    ) -> Option<Range<i128>> {
        self.0.iter().find_map(|limit| match limit {
            Limit::NearBlock { axis, blocks, scale, reach } if *blocks == space.blocks => {
                let Range { start, end } = coordinates(*axis)?;
                let position =
                    |offset: i128| offset.div_euclid(*scale) + 1 + i128::from(space.shift);
                Some(position(start - reach.end)..position(end - 1 - reach.start))
            }
            _ => None,
        })
    }

    pub(super) fn is_all(&self) -> bool {
        self.0.is_empty()
    }

    /// Leaves in `bounds` only what `pe` has, and says whether that is anything.
    #[inline]
    pub(super) fn narrow(&self, pe: usize, bounds: &mut Bounds) -> bool {
        self.0.iter().all(|limit| {
            let (axis, range) = match limit {
                Limit::OnOwner { blocks, position } => return blocks.of(pe).owns(Int(*position)),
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

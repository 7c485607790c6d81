//! One PE's part in a region.

use super::Int;
use super::cuts::length;
use super::settings::SETTINGS;
use crate::barrier::{Member, Offer};
use crate::call::{Call, Operation};
use crate::error::Stopped;
use crate::value::Value;

#[derive(Clone, Copy)]
pub struct Share<'a>(pub(super) Option<&'a Member<'a>>);

impl Share<'_> {
    /// This PE's part of `start..end`, cut into equal blocks.
    ///
    /// The first block reaches down, and the last reaches up, without end. Every position thus has
    /// exactly one owner, and the range affects nothing but the balance.
    #[inline]
    pub fn block(self, start: Int, end: Int) -> Block {
        let Some(member) = self.0 else { return Block { start: i64::MIN, end: i64::MAX } };
        let (rank, count) = (member.rank as i64, member.size() as i64);
        let length = end.0.saturating_sub(start.0).max(0);
        let boundary = |rank: i64| start.0 + length / count * rank + rank.min(length % count);
        Block {
            start: if rank == 0 { i64::MIN } else { boundary(rank) },
            end: if rank + 1 == count { i64::MAX } else { boundary(rank + 1) },
        }
    }

    #[inline(always)]
    pub fn is_first(self) -> bool {
        self.0.is_none_or(|member| member.rank == 0)
    }

    #[inline(always)]
    pub fn barrier(self) -> Result<(), Stopped> {
        self.0.map_or(Ok(()), barrier)
    }

    /// A barrier among the PEs whose blocks of `start..end` lie within `halo` of each other.
    #[inline(always)]
    pub fn meet_neighbours(self, start: Int, end: Int, halo: i64) -> Result<(), Stopped> {
        self.0.map_or(Ok(()), |member| meet_neighbours(member, length(start, end), halo))
    }

    #[inline(always)]
    pub(super) fn rank_and_size(self) -> (usize, usize) {
        self.0.map_or((0, 1), |member| (member.rank, member.size()))
    }

    /// Joins every PE's value, in the order of their iterations. It is also a barrier.
    #[inline]
    pub(super) fn reduce<T: Value>(
        self,
        own: T,
        is_reversed: bool,
        mut join: impl FnMut(T, T) -> T,
    ) -> Result<T, Stopped> {
        let Some(member) = self.0 else { return Ok(own) };
        let offer = Offer { value: &own, takers: member.size() - 1 };
        let offers = member.exchange(
            Some(offer),
            Call::here(&const { Operation::plain("reduction") }),
            &[],
        )?;
        let in_order = |low, high| if is_reversed { join(high, low) } else { join(low, high) };
        Ok(offers.all(Some(own)).reduce(in_order).expect("a team has a member"))
    }

    /// Lets a loop that has no barrier notice another PE's panic.
    #[inline(always)]
    pub fn go_on(self) -> Result<(), Stopped> {
        self.0.map_or(Ok(()), |member| member.waiter.hall().check())
    }
}

#[inline(never)]
fn barrier(member: &Member<'_>) -> Result<(), Stopped> {
    member.barrier(Call::here(&const { Operation::plain("barrier") }), &[])
}

#[inline(never)]
fn meet_neighbours(member: &Member<'_>, length: u64, halo: i64) -> Result<(), Stopped> {
    // The length is capped as `block` caps it. A halo reaches across a block that is too short.
    let needed = halo.max(1).cast_unsigned().saturating_mul(member.size() as u64);
    if length.min(i64::MAX.cast_unsigned()) < needed {
        return barrier(member);
    }
    member.meet_neighbours(Call::here(&const { Operation::plain("meet_neighbours") }))
}

/// The positions that one PE owns.
#[derive(Clone, Copy)]
pub struct Block {
    start: i64,
    end: i64,
}

impl Block {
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

    /// Cuts the block after every `size` of its positions in `start..end`, as scaled to the cache.
    /// The outer strips reach as far as the block does, and there is always at least one.
    #[inline(always)]
    pub fn strips(self, start: Int, end: Int, size: i64) -> impl Iterator<Item = Self> {
        let size = SETTINGS.cache.scaled(size).cast_signed();
        let (mut cut, end) = (self.start.max(start.0), self.end.min(end.0));
        let mut next = Some(self.start);
        std::iter::from_fn(move || {
            let start = next?;
            cut = cut.saturating_add(size);
            next = (cut < end).then_some(cut);
            Some(Self { start, end: next.unwrap_or(self.end) })
        })
    }
}

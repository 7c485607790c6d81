//! Point-to-point synchronisation: each member publishes its progress in one word, which others await.

mod doacross;
mod frontier;
mod signals;

pub(crate) use doacross::Doacross;
pub(crate) use frontier::Frontier;
pub(crate) use signals::SignalCounter;

use super::member::Member;
use super::team::FIRST_MARK;
use crate::call::{Call, Operation};
use crate::error::Result;
use crate::sync::{Acquire, Relaxed, Release};
use crate::wait::{Awaited, Blocked};

/// A sequence number for a point of the program. It wraps, and is compared by the sign of a difference.
type Mark = u64;

/// No two marks that are compared lie more than two eras apart, so their difference keeps its sign.
const ERA: u64 = 1 << 61;

/// A section that the members run one after another, like OpenMP's `ordered`.
pub(crate) struct OrderedSection<'a> {
    member: Member<'a>,
    mark: Mark,
    next: Option<usize>,
}

impl OrderedSection<'_> {
    #[inline]
    pub(crate) fn leave(self) {
        let Self { member, mark, next } = self;
        member.publish(mark);
        member.waiter.monitor().wake(next.map(|rank| member.team.members[rank]));
    }
}

impl<'a> Member<'a> {
    /// Returns once the members of the next lower and the next higher rank have arrived.
    #[inline]
    pub(crate) fn meet_neighbours(self, call: Call) -> Result {
        let mark = self.reserve_marks(1)?.wrapping_add(1);
        let mut neighbours = [self.rank.wrapping_sub(1), self.rank + 1]
            .into_iter()
            .filter(|&rank| rank < self.size());
        self.publish(mark);
        self.waiter.monitor().wake(neighbours.clone().map(|rank| self.team.members[rank]));
        neighbours.try_for_each(|rank| self.await_mark(rank, mark, call))
    }

    /// Returns once every member of lower rank, or of higher if `is_reversed`, has left this same
    /// section. The member must leave it before it uses a mark again.
    #[inline]
    pub(crate) fn enter_ordered(self, is_reversed: bool, call: Call) -> Result<OrderedSection<'a>> {
        let mark = self.reserve_marks(1)?.wrapping_add(1);
        let mut ranks = [self.rank.wrapping_sub(1), self.rank + 1]
            .map(|rank| Some(rank).filter(|&rank| rank < self.size()));
        ranks.rotate_left(usize::from(is_reversed));
        let [previous, next] = ranks;
        previous.map_or(Ok(()), |rank| self.await_mark(rank, mark, call))?;
        Ok(OrderedSection { member: self, mark, next })
    }

    /// Sets aside the `count` marks that follow the result, which is where the member's word stands.
    /// Every member must ask for the same number, at most an [`ERA`], and then publish the last.
    #[inline]
    fn reserve_marks(self, count: u64) -> Result<Mark> {
        self.waiter.monitor().check()?;
        let reserved = &self.team.states[self.rank].last.mark;
        let base = reserved.load(Relaxed);
        if base.wrapping_sub(FIRST_MARK) % ERA + count >= ERA {
            self.begin_era()?;
        }
        reserved.store(base.wrapping_add(count), Relaxed);
        Ok(base)
    }

    /// Nothing else bounds the lead of a member that has had no need to wait.
    #[cold]
    fn begin_era(self) -> Result {
        self.barrier(Call::here(&const { Operation::plain("barrier") }), &[])
    }

    /// The caller must then wake whoever may await `mark`.
    #[inline]
    fn publish(self, mark: Mark) {
        self.team.states[self.rank].progress.store(mark, Release);
    }

    /// Returns once the member of `rank` has published `mark`, or a later one.
    #[inline]
    fn await_mark(self, rank: usize, mark: Mark, call: Call) -> Result {
        let blocked = || Blocked { call, awaited: Awaited::Pe(self.team.members[rank]) };
        self.waiter.wait(self.background, || self.has_reached(rank, mark), blocked)
    }

    #[inline]
    fn has_reached(self, rank: usize, mark: Mark) -> bool {
        self.team.states[rank].progress.load(Acquire).wrapping_sub(mark).cast_signed() >= 0
    }
}

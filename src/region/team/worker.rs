//! One PE's part in a region.

use super::collective::Collective;
use super::panics;
use crate::barrier::{Member, Offer, OrderedSection};
use crate::call::{Call, Operation};
use crate::error::Stopped;
use crate::region::Int;
use crate::value::Value;

#[derive(Clone, Copy)]
pub struct Worker<'a>(pub(crate) Option<&'a Member<'a>>);

/// `None` if there is only one PE.
pub struct Ordered<'a>(Option<OrderedSection<'a>>);

impl Ordered<'_> {
    #[inline(always)]
    pub fn leave(self) {
        self.0.into_iter().for_each(OrderedSection::leave);
    }
}

impl<'a> Worker<'a> {
    pub const ALONE: Self = Self(None);

    #[inline(always)]
    pub fn is_alone(self) -> bool {
        self.0.is_none()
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
        self.0.map_or(Ok(()), |member| meet_neighbours(member, start.to(end).count(), halo))
    }

    /// Returns once the PEs with the earlier iterations of a loop have passed on their turns.
    #[inline(always)]
    pub fn enter_ordered(self, is_reversed: bool) -> Result<Ordered<'a>, Stopped> {
        let call = Call::here(&const { Operation::plain("relay") });
        self.0.map(|member| member.enter_ordered(is_reversed, call)).transpose().map(Ordered)
    }

    /// Lets a loop that has no barrier notice an earlier panic on another PE.
    #[inline(always)]
    pub fn go_on(self) -> Result<(), Stopped> {
        match self.0.is_some_and(|member| member.waiter.monitor().is_stopping()) {
            true => panics::go_on(),
            false => Ok(()),
        }
    }

    /// See [`panics::reach`].
    #[inline(always)]
    pub fn reach(self, step: u32, Int(piece): Int) -> Result<(), Stopped> {
        self.0.map_or(Ok(()), |_| panics::reach(step, piece))
    }

    /// See [`panics::advance`].
    #[inline(always)]
    pub fn advance(self, Int(piece): Int) {
        if self.0.is_some() {
            panics::advance(piece);
        }
    }
}

impl Collective for Worker<'_> {
    #[inline(always)]
    fn rank_and_size(self) -> (usize, usize) {
        self.0.map_or((0, 1), |member| (member.rank, member.size()))
    }

    #[inline]
    fn all_reduce<T: Value>(self, own: T, join: impl FnMut(T, T) -> T) -> Result<T, Stopped> {
        let Some(member) = self.0 else { return Ok(own) };
        let offer = Offer { value: &own, takers: member.size() - 1 };
        let call = Call::here(&const { Operation::plain("reduction") });
        let offers = member.exchange(Some(offer), call, &[])?;
        Ok(offers.all(Some(own)).reduce(join).expect("a team has a member"))
    }
}

#[inline(never)]
fn barrier(member: &Member<'_>) -> Result<(), Stopped> {
    member.barrier(Call::here(&const { Operation::plain("barrier") }), &[])
}

#[inline(never)]
fn meet_neighbours(member: &Member<'_>, length: u64, halo: i64) -> Result<(), Stopped> {
    // The length is capped as `Blocks` caps it. A halo reaches across a block that is too short.
    let needed = halo.max(1).cast_unsigned().saturating_mul(member.size() as u64);
    if length.min(i64::MAX.cast_unsigned()) < needed {
        return barrier(member);
    }
    member.meet_neighbours(Call::here(&const { Operation::plain("meet_neighbours") }))
}

//! A turn that goes through the chunks of a loop in order, whichever members have them, and carries
//! some numbers along.

use super::member::Member;
use super::tickets::reserve;
use crate::call::{Call, Operation};
use crate::error::Result;
use crate::sync::{Acquire, Relaxed, Release};
use crate::wait::{Awaited, Blocked};

/// One member's view of the turn, during one loop.
#[derive(Clone, Copy)]
pub(crate) struct Turns<'a> {
    member: &'a Member<'a>,
    base: u64,
    count: u64,
    /// Successive loops use the team's two batons by turns.
    baton: usize,
}

impl<'a> Turns<'a> {
    /// For the positions `0..count`, of which there must be some. Every member must ask for the same
    /// number, and then call [`Self::finish`].
    #[inline]
    pub(crate) fn new(member: &'a Member<'a>, count: u64) -> Self {
        let last = &member.team.states[member.rank].last;
        let baton = (last.loops_in_turn.fetch_add(1, Relaxed) % 2) as usize;
        Self { member, base: reserve(&last.turn, count), count, baton }
    }

    /// Whether all positions before this one have passed the turn on.
    #[inline]
    pub(crate) fn has_reached(self, position: u64) -> bool {
        self.member.team.turn.load(Acquire) == self.base.wrapping_add(position)
    }

    /// Waits for that, and then replaces `values` with what the last of them has left.
    pub(crate) fn receive(self, position: u64, values: &mut [u128]) -> Result {
        let Member { waiter, background, .. } = *self.member;
        let call = Call::here(&const { Operation::plain("ordered updates") });
        let blocked = || Blocked { call, awaited: Awaited::AnyPe };
        waiter.wait(background, || self.has_reached(position), blocked)?;
        if position > 0 {
            self.read(values);
        }
        Ok(())
    }

    /// For the member that has the turn. `end` is the position after its chunk.
    pub(crate) fn pass(self, end: u64, values: &[u128]) {
        let Member { team, waiter, .. } = *self.member;
        if !values.is_empty() {
            values.clone_into(&mut team.batons[self.baton].lock());
        }
        team.turn.store(self.base.wrapping_add(end), Release);
        if end < self.count {
            waiter.monitor().wake(team.members.iter().copied());
        }
    }

    /// A barrier, after which `values` are what the last position has left.
    pub(crate) fn finish(self, values: &mut [u128]) -> Result {
        self.member.barrier(Call::here(&const { Operation::plain("barrier") }), &[])?;
        self.read(values);
        Ok(())
    }

    fn read(self, values: &mut [u128]) {
        if !values.is_empty() {
            values.copy_from_slice(&self.member.team.batons[self.baton].lock());
        }
    }
}

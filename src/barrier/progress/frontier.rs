//! How far each member has come through its own iterations of one loop. Any other may wait for that.

use super::{ERA, Mark};
use crate::barrier::member::Member;
use crate::call::{Call, Operation};
use crate::error::Result;
use crate::sync::Acquire;

#[derive(Clone, Copy)]
pub(crate) struct Frontier<'a> {
    member: &'a Member<'a>,
    base: Mark,
}

impl<'a> Frontier<'a> {
    pub(crate) const MOST_ITERATIONS: u64 = ERA;

    /// Every member must ask for the same number of iterations, and in the end publish that number.
    pub(crate) fn new(member: &'a Member<'a>, count: u64) -> Result<Self> {
        Ok(Self { member, base: member.reserve_marks(count)? })
    }

    /// Says that this member has finished all of its iterations before `position`.
    pub(crate) fn publish(self, position: u64) {
        self.member.publish(self.base.wrapping_add(position));
        self.member.waiter.monitor().wake(self.member.team.members.iter().copied());
    }

    /// Waits until the member of `rank` has published `position`. Returns the latest that it has.
    pub(crate) fn wait(self, rank: usize, position: u64) -> Result<u64> {
        let call = Call::here(&const { Operation::plain("doacross") });
        self.member.await_mark(rank, self.base.wrapping_add(position), call)?;
        Ok(self.member.team.states[rank].progress.load(Acquire).wrapping_sub(self.base))
    }
}

//! One-way signals between the members of a team, numbered in advance.
//!
//! The mark `base + k` says that the member has given `k` signals. A signal has no fence, so a
//! listener that is just falling asleep may miss it. The member therefore wakes its listeners
//! before it waits or leaves.

use super::Mark;
use crate::barrier::member::Member;
use crate::call::{Call, Operation};
use crate::error::Result;

/// One member's count of the signals that it has given, over rounds that each have the same signals.
pub(crate) struct SignalCounter<'a> {
    member: Member<'a>,
    /// The ranks that await any of this member's signals.
    listeners: &'a [u32],
    marks: u32,
    base: Mark,
    given: u32,
    is_wake_pending: bool,
}

impl<'a> SignalCounter<'a> {
    /// Begins the first round. Every member passes the same `marks`, which is at least the number
    /// of signals that any gives in a round, and goes through as many rounds.
    #[inline]
    pub(crate) fn new(member: Member<'a>, marks: u32, listeners: &'a [u32]) -> Result<Self> {
        let base = member.reserve_marks(marks.into())?;
        Ok(Self { member, listeners, marks, base, given: 0, is_wake_pending: false })
    }

    #[inline]
    pub(crate) fn signal(&mut self) {
        self.given += 1;
        self.member.publish(self.base.wrapping_add(self.given.into()));
        self.is_wake_pending = true;
        if self.listening_pes().any(|pe| self.member.waiter.monitor().is_sleepy(pe)) {
            self.wake();
        }
    }

    /// Returns once the member of `rank` has given so many `signals` in this round.
    #[inline]
    pub(crate) fn wait(&mut self, rank: u32, signals: u32) -> Result {
        self.await_mark(rank, self.base.wrapping_add(signals.into()))
    }

    /// As [`wait`](Self::wait), for the round before this one. There must have been one.
    #[inline]
    pub(crate) fn wait_behind(&mut self, rank: u32, signals: u32) -> Result {
        self.await_mark(rank, self.base.wrapping_sub((self.marks - signals).into()))
    }

    #[inline]
    pub(crate) fn next_round(&mut self) -> Result {
        // Reserving marks can take a barrier.
        self.end_round();
        (self.base, self.given) = (self.member.reserve_marks(self.marks.into())?, 0);
        Ok(())
    }

    /// Ends the last round. Unless the run has failed, every member must call this.
    #[inline]
    pub(crate) fn finish(mut self) {
        self.end_round();
    }

    #[inline]
    fn end_round(&mut self) {
        self.member.publish(self.base.wrapping_add(self.marks.into()));
        self.wake();
    }

    #[inline]
    fn await_mark(&mut self, rank: u32, mark: Mark) -> Result {
        if self.member.has_reached(rank as usize, mark) {
            return Ok(());
        }
        self.wake();
        let call = Call::here(&const { Operation::plain("schedule") });
        self.member.await_mark(rank as usize, mark, call)
    }

    #[inline]
    fn wake(&mut self) {
        if std::mem::take(&mut self.is_wake_pending) {
            self.member.waiter.monitor().wake(self.listening_pes());
        }
    }

    fn listening_pes(&self) -> impl Iterator<Item = usize> {
        self.listeners.iter().map(|&rank| self.member.team.members[rank as usize])
    }
}

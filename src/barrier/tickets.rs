//! Dynamic scheduling: hands out the chunks of successive loops from counters that only rise, with no
//! barrier between the loops.

use std::ops::Range;

use super::member::Member;
use crate::sync::{AtomicU64, Relaxed};

/// One loop's numbers on one counter.
#[derive(Clone, Copy)]
pub(crate) struct Tickets<'a> {
    counter: &'a AtomicU64,
    base: u64,
    count: u64,
}

impl<'a> Member<'a> {
    /// The team's one counter. Every member must ask for the same `count`, and all tickets must be
    /// taken before any member asks again.
    #[inline]
    pub(crate) fn tickets(self, count: u64) -> Tickets<'a> {
        let base = reserve(&self.team.states[self.rank].last.ticket, count);
        Tickets { counter: &self.team.next_ticket, base, count }
    }

    /// Affinity scheduling: each member has `count` tickets of its own, and goes on to those that the
    /// others have left. Each item is a rank, and the number of one of its tickets.
    ///
    /// Every member must ask for the same `count`, and take at least all that are left of its own.
    #[inline]
    pub(crate) fn shares(self, count: u64) -> impl Iterator<Item = (usize, u64)> + use<'a> {
        let (states, size) = (&self.team.states, self.size());
        let base = reserve(&states[self.rank].last.share, count);
        (self.rank..size).chain(0..self.rank).flat_map(move |rank| {
            let tickets = Tickets { counter: &states[rank].next_share, base, count };
            std::iter::from_fn(move || Some((rank, tickets.take(1)?.start)))
        })
    }
}

/// Moves a member's own count on, and returns what it was.
#[inline]
pub(super) fn reserve(reserved: &AtomicU64, count: u64) -> u64 {
    let base = reserved.load(Relaxed);
    reserved.store(base.wrapping_add(count), Relaxed);
    base
}

impl Tickets<'_> {
    /// Up to `most` numbers that this member is the first to ask for.
    #[inline]
    pub(crate) fn take(self, most: u64) -> Option<Range<u64>> {
        let numbers = |ticket: u64| {
            let start = ticket.wrapping_sub(self.base);
            (start < self.count).then(|| start..start.saturating_add(most).min(self.count))
        };
        // An unconditional addition could take a ticket of the next loop, which would then be lost.
        let next = |ticket| Some(self.base.wrapping_add(numbers(ticket)?.end));
        numbers(self.counter.fetch_update(Relaxed, Relaxed, next).ok()?)
    }
}

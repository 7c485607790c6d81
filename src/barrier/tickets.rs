//! Dynamic scheduling: hands out the chunks of successive loops from one counter, with no barrier
//! between the loops.

use super::member::Member;
use crate::sync::{AtomicU64, Relaxed};

/// The numbers below `count` that this member is the first to ask for.
pub(crate) struct Tickets<'a> {
    counter: &'a AtomicU64,
    base: u64,
    count: u64,
}

impl<'a> Member<'a> {
    /// Every member must ask for the same `count`, and run the iterator to its end.
    #[inline]
    pub(crate) fn tickets(self, count: u64) -> Tickets<'a> {
        let reserved = &self.team.states[self.rank].last.ticket;
        let base = reserved.load(Relaxed);
        reserved.store(base.wrapping_add(count), Relaxed);
        Tickets { counter: &self.team.next_ticket, base, count }
    }
}

impl Iterator for Tickets<'_> {
    type Item = u64;

    #[inline]
    fn next(&mut self) -> Option<u64> {
        // An unconditional addition could take a ticket of the next loop, which would then be lost.
        let take = |ticket: u64| {
            (ticket.wrapping_sub(self.base) < self.count).then(|| ticket.wrapping_add(1))
        };
        Some(self.counter.fetch_update(Relaxed, Relaxed, take).ok()?.wrapping_sub(self.base))
    }
}

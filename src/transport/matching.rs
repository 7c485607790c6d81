//! Matches messages with receives, on either transport, by MPI's method: a message goes to the
//! oldest *posted receive* that accepts it, and otherwise waits among the *unexpected messages*.
//!
//! A message stays in its transport's queue until a receive wants it or one behind it. So a program
//! that receives in the order of sending never uses these tables.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use bytemuck::Pod;

use super::backend::{PointToPoint, Ticket};
use super::header::{Filter, Header, Tag};
use crate::call::Call;
use crate::error::{ErrorKind, Result};
use crate::strided::{NoMemory, Target};

/// A message that has left its transport's queue.
pub(crate) struct Arrived<M> {
    header: Header,
    /// Its place in the order of arrival.
    serial: u64,
    message: M,
}

pub(crate) struct Mailbox<M> {
    tables: RefCell<Tables<M>>,
    /// Messages sent less messages received. It wraps.
    balance: Cell<u64>,
    /// Numbers the arrivals and the tickets.
    serial: Cell<u64>,
    /// Rotates the senders of a receive from any PE, so that none starves.
    first_sender: Cell<usize>,
}

/// No sender and tag are in both `unexpected` and `posted`.
struct Tables<M> {
    /// By sender, tag and serial number. They still count against the buffer limit.
    unexpected: BTreeMap<(usize, Tag, u64), Arrived<M>>,
    posted: BTreeSet<(usize, Tag, Ticket)>,
    filled: BTreeMap<Ticket, Arrived<M>>,
}

impl<M> Default for Tables<M> {
    fn default() -> Self {
        Self { unexpected: BTreeMap::new(), posted: BTreeSet::new(), filled: BTreeMap::new() }
    }
}

impl<M> Mailbox<M> {
    pub(super) fn new() -> Self {
        let (balance, serial, first_sender) = Default::default();
        Self { tables: RefCell::default(), balance, serial, first_sender }
    }

    #[inline]
    pub(super) fn count_sent(&self) {
        self.balance.set(self.balance.get().wrapping_add(1));
    }

    pub(crate) fn is_filled(&self, ticket: Ticket) -> bool {
        self.tables.borrow().filled.contains_key(&ticket)
    }

    /// Cancels the posted receives of a job that is over, and gives its balance of messages.
    #[inline]
    pub(super) fn close(&self) -> u64 {
        let posted = &mut self.tables.borrow_mut().posted;
        if !posted.is_empty() {
            posted.clear();
        }
        self.balance.take()
    }

    pub(super) fn clear(&self) {
        self.balance.set(0);
        self.tables.take();
    }

    #[inline]
    fn next_serial(&self) -> u64 {
        self.serial.replace(self.serial.get() + 1)
    }

    fn set_aside(&self, arrived: Arrived<M>) {
        let Header { from, tag, .. } = arrived.header;
        self.tables.borrow_mut().unexpected.insert((from, tag, arrived.serial), arrived);
    }

    /// The key of the oldest unexpected message from `from` that has one of the filter's tags.
    #[inline]
    fn find_unexpected(&self, from: usize, filter: Filter) -> Option<(usize, Tag, u64)> {
        let unexpected = &self.tables.borrow().unexpected;
        if unexpected.is_empty() {
            return None;
        }
        let (least, most) = filter.tags().into_inner();
        let mut keys = unexpected.range((from, least, 0)..=(from, most, u64::MAX)).map(|x| *x.0);
        if least == most { keys.next() } else { keys.min_by_key(|&(.., serial)| serial) }
    }

    #[inline]
    fn take_unexpected(&self, from: usize, filter: Filter) -> Option<Arrived<M>> {
        let key = self.find_unexpected(from, filter)?;
        self.tables.borrow_mut().unexpected.remove(&key)
    }

    /// The oldest posted receive for that sender and tag.
    #[inline]
    pub(super) fn find_posted(&self, from: usize, tag: Tag) -> Option<Ticket> {
        let posted = &self.tables.borrow().posted;
        if posted.is_empty() {
            return None;
        }
        posted.range((from, tag, 0)..=(from, tag, Ticket::MAX)).next().map(|&(.., ticket)| ticket)
    }

    /// The PEs from `least` up for which a receive is posted. Receives may be filled meanwhile.
    #[inline]
    fn awaited_senders(&self, mut least: usize) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let &(from, ..) = self.tables.borrow().posted.range((least, Tag(0), 0)..).next()?;
            least = from + 1;
            Some(from)
        })
    }
}

/// Every kind of receive. None of these serves requests once it has found its message.
pub(crate) trait Matching: PointToPoint + Sized {
    /// Whether [`take`](Self::take) has anything to look at.
    #[inline]
    fn may_match(&self, filter: Filter) -> bool {
        match filter.from {
            Some(from) => {
                self.has_arrival(from) || self.mailbox().find_unexpected(from, filter).is_some()
            }
            None => may_match_any(self, filter),
        }
    }

    /// The oldest message that the filter accepts and no ticket has a right to, if it is here.
    #[inline]
    fn take(&self, filter: Filter) -> Result<Option<Arrived<Self::Message>>> {
        if let Some(from) = filter.from {
            return take_from(self, from, filter);
        }
        let first = &self.mailbox().first_sender;
        for (passed, from) in self.senders(first.get()).enumerate() {
            if let Some(arrived) = take_from(self, from, filter)? {
                first.set(first.get().wrapping_add(passed + 1));
                return Ok(Some(arrived));
            }
        }
        Ok(None)
    }

    #[inline]
    fn await_match(&self, filter: Filter, call: Call) -> Result<Arrived<Self::Message>> {
        loop {
            self.wait(call, filter.awaited(), || self.may_match(filter))?;
            if let Some(arrived) = self.take(filter)? {
                return Ok(arrived);
            }
        }
    }

    /// Waits for a message, and leaves it to be received.
    fn probe(&self, filter: Filter, call: Call) -> Result<Header> {
        let arrived = self.await_match(filter, call)?;
        let header = arrived.header;
        self.mailbox().set_aside(arrived);
        Ok(header)
    }

    /// Completes the receive of a message that has been taken, and returns its sender.
    #[inline]
    fn deliver(
        &self,
        mut arrived: Arrived<Self::Message>,
        target: Target<'_>,
        call: Call,
    ) -> Result<usize> {
        copy_out(self, &mut arrived, target, call)?;
        self.acknowledge(arrived.header.from, &arrived.message);
        Ok(arrived.header.from)
    }

    /// As [`deliver`](Self::deliver), into a vector of the message's length.
    fn deliver_vec<T: Pod>(
        &self,
        arrived: Arrived<Self::Message>,
        call: Call,
    ) -> Result<(usize, Vec<T>)> {
        let count = arrived.header.count;
        let mut data = bytemuck::try_zeroed_vec(count).map_err(|()| {
            let cause = NoMemory(count.saturating_mul(size_of::<T>()));
            self.context().refuse(ErrorKind::Limit, call, cause)
        })?;
        Ok((self.deliver(arrived, Target::whole_mut(&mut data), call)?, data))
    }

    /// Posts a receive, which reserves the next such message that no ticket has yet.
    fn issue_ticket(&self, from: usize, tag: Tag) -> Result<Ticket> {
        let (mailbox, ticket) = (self.mailbox(), self.mailbox().next_serial());
        self.note_posted_receive();
        mailbox.tables.borrow_mut().posted.insert((from, tag, ticket));
        if let Some(arrived) = mailbox.take_unexpected(from, Filter::exactly(from, tag)) {
            fill(self, ticket, arrived)?;
        }
        Ok(ticket)
    }

    /// Delivers the message of a ticket that is filled.
    fn redeem(&self, ticket: Ticket, target: Target<'_>, call: Call) -> Result {
        let filled = self.mailbox().tables.borrow_mut().filled.remove(&ticket);
        copy_out(self, &mut filled.expect("the ticket is filled"), target, call)
    }

    #[inline]
    fn may_fill_a_ticket(&self) -> bool {
        self.mailbox().awaited_senders(0).any(|from| self.has_arrival(from))
    }

    /// Whether a ticket or a reduction awaits a message.
    #[inline]
    fn has_posted_receives(&self) -> bool {
        !self.mailbox().tables.borrow().posted.is_empty()
            || !self.context().reductions.borrow().is_empty()
    }

    fn fill_tickets(&self) -> Result {
        let mailbox = self.mailbox();
        for from in mailbox.awaited_senders(0) {
            while mailbox.awaited_senders(from).next() == Some(from)
                && let Some(arrived) = next_arrival(self, from)
            {
                match mailbox.find_posted(from, arrived.header.tag) {
                    Some(ticket) => fill(self, ticket, arrived)?,
                    None => mailbox.set_aside(arrived),
                }
            }
        }
        Ok(())
    }

    /// Fails the run if a message for this PE is left, now that every PE has returned.
    fn report_unreceived(&self) {
        let Tables { unexpected, filled, .. } = self.mailbox().tables.take();
        let queued =
            || next_arrival(self, self.senders(0).filter(|&pe| self.has_arrival(pe)).min()?);
        let first = filled.into_values().chain(unexpected.into_values()).next().or_else(queued);
        if let Some(Arrived { header, message, .. }) = first {
            self.context().left_unreceived(header.from, Self::sent_by(&message));
        }
    }
}

impl<B: PointToPoint> Matching for B {}

/// Kept apart so that `may_match` is small enough to be inlined.
fn may_match_any<B: PointToPoint>(backend: &B, filter: Filter) -> bool {
    backend.senders(0).any(|from| backend.may_match(Filter { from: Some(from), ..filter }))
}

#[inline]
fn next_arrival<B: PointToPoint>(backend: &B, from: usize) -> Option<Arrived<B::Message>> {
    let (header, message) = backend.next_arrival(from)?;
    Some(Arrived { header, serial: backend.mailbox().next_serial(), message })
}

#[inline]
fn take_from<B: PointToPoint>(
    backend: &B,
    from: usize,
    filter: Filter,
) -> Result<Option<Arrived<B::Message>>> {
    let mailbox = backend.mailbox();
    if let Some(arrived) = mailbox.take_unexpected(from, filter) {
        return Ok(Some(arrived));
    }
    while let Some(arrived) = next_arrival(backend, from) {
        match mailbox.find_posted(from, arrived.header.tag) {
            Some(ticket) => fill(backend, ticket, arrived)?,
            None if filter.tags().contains(&arrived.header.tag) => return Ok(Some(arrived)),
            None => mailbox.set_aside(arrived),
        }
    }
    Ok(None)
}

fn fill<B: PointToPoint>(backend: &B, ticket: Ticket, mut arrived: Arrived<B::Message>) -> Result {
    let Header { from, tag, .. } = arrived.header;
    backend.claim(from, &mut arrived.message)?;
    let mut tables = backend.mailbox().tables.borrow_mut();
    tables.posted.remove(&(from, tag, ticket));
    tables.filled.insert(ticket, arrived);
    Ok(())
}

#[inline]
fn copy_out<B: PointToPoint>(
    backend: &B,
    Arrived { header, message, .. }: &mut Arrived<B::Message>,
    mut target: Target<'_>,
    call: Call,
) -> Result {
    let (Header { from, tag, count }, wanted) = (*header, target.shape.count);
    let is_collective = tag.to_user().is_none();
    if count != wanted || !B::suits(message, call, is_collective) {
        let sent_by = B::sent_by(message);
        return Err(backend.context().message_mismatch(from, sent_by, count, wanted, call));
    }
    backend.read(from, message, &mut target)?;
    let balance = &backend.mailbox().balance;
    balance.set(balance.get().wrapping_sub(1));
    Ok(())
}

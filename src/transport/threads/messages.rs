//! Send and receive. An asynchronous send queues a copy, and a blocking one is a rendezvous.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};

use super::Threads;
use crate::call::Call;
use crate::error::{Error, ErrorKind, Result, Stopped};
use crate::strided::{Packed, Source, Target};
use crate::sync::Relaxed;
use crate::transport::backend::{PointToPoint, Progress, Ticket};
use crate::transport::queue::{Port, QueueItem};
use crate::wait::Awaited;

pub(super) struct Message {
    sent_by: Call,
    count: usize,
    /// `None` if the data is still with the sender, in its `Rendezvous`.
    copy: Option<Packed>,
}

impl QueueItem for Message {
    #[inline]
    fn heap_bytes(&self) -> usize {
        self.copy.as_ref().map_or(0, Packed::heap_bytes)
    }
}

pub(super) struct Mailbox {
    port: Port<Message>,
    /// Messages sent less messages received. It wraps.
    balance: Cell<u64>,
    /// Rotates the sources of `recv_any`, so that none starves.
    first_source: Cell<usize>,
    tickets: RefCell<Tickets>,
}

/// The posted receives.
#[derive(Default)]
struct Tickets {
    issued: u64,
    /// By source. They have the right to its next messages, oldest first. No list is empty.
    open: BTreeMap<usize, VecDeque<u64>>,
    /// By number, with the source. Each of these messages has a copy.
    filled: BTreeMap<u64, (usize, Message)>,
}

impl Mailbox {
    pub(super) fn new(port: Port<Message>) -> Self {
        Self {
            port,
            balance: Cell::new(0),
            first_source: Cell::new(0),
            tickets: RefCell::default(),
        }
    }

    #[inline]
    pub(super) fn has_open_tickets(&self) -> bool {
        !self.tickets.borrow().open.is_empty()
    }

    pub(super) fn clear(&self) {
        self.balance.set(0);
        drop((self.port.clear(), self.tickets.take()));
    }
}

impl PointToPoint for Threads {
    fn send(&self, to: usize, source: Source<'_>, call: Call) -> Result {
        let rendezvous = &self.rendezvous[self.context.id()];
        rendezvous.offer(source, || {
            self.enqueue(to, Message { sent_by: call, count: source.shape.count, copy: None });
            self.wait(call, Awaited::Pe(to), || rendezvous.is_complete())
        })?;
        self.serve_pending()
    }

    #[inline]
    fn send_async(&self, to: usize, source: Source<'_>, call: Call) -> Result {
        self.await_room(&self.mailbox.port, to, call)?;
        let copy = Packed::of(source)
            .map_err(|cause| self.context.refuse(ErrorKind::Limit, call, cause))?;
        self.enqueue(to, Message { sent_by: call, count: source.shape.count, copy: Some(copy) });
        Ok(())
    }

    #[inline]
    fn recv(&self, from: usize, mut target: Target<'_>, call: Call) -> Result {
        loop {
            self.wait(call, Awaited::Pe(from), || self.mailbox.port.is_ready(from))?;
            if let Some(message) = self.next_message(from)? {
                return self.deliver(from, message, &mut target, call);
            }
        }
    }

    fn try_recv(&self, from: usize, mut target: Target<'_>, call: Call) -> Result<bool> {
        let Some(message) = self.next_message(from)? else {
            self.context.waiter.yield_if_oversubscribed();
            return Ok(false);
        };
        self.deliver(from, message, &mut target, call).map(|()| true)
    }

    fn recv_any(&self, mut target: Target<'_>, call: Call) -> Result<usize> {
        let first_source =
            self.mailbox.first_source.replace(self.mailbox.first_source.get().wrapping_add(1));
        let ready_source = || self.mailbox.port.ready_sources(first_source).next();
        loop {
            self.wait(call, Awaited::AnyPe, || ready_source().is_some())?;
            if let Some(from) = ready_source()
                && let Some(message) = self.next_message(from)?
            {
                return self.deliver(from, message, &mut target, call).map(|()| from);
            }
        }
    }

    fn issue_ticket(&self, from: usize) -> Ticket {
        self.context.has_background_work.set(true);
        let mut tickets = self.mailbox.tickets.borrow_mut();
        tickets.issued += 1;
        let number = tickets.issued;
        tickets.open.entry(from).or_default().push_back(number);
        number
    }

    fn is_filled(&self, ticket: Ticket) -> bool {
        self.mailbox.tickets.borrow().filled.contains_key(&ticket)
    }

    fn recv_ticket(&self, ticket: Ticket, mut target: Target<'_>, call: Call) -> Result {
        let filled = self.mailbox.tickets.borrow_mut().filled.remove(&ticket);
        let (from, message) = filled.expect("the ticket is filled");
        self.deliver(from, message, &mut target, call)
    }
}

impl Threads {
    pub(super) fn can_fill_a_ticket(&self) -> bool {
        self.mailbox.tickets.borrow().open.keys().any(|&from| self.mailbox.port.is_ready(from))
    }

    /// Copies a blocking send's buffer too: a ticket must release a blocking sender even while its
    /// holder waits for something else.
    pub(super) fn fill_tickets(&self) -> Result {
        let Tickets { open, filled, .. } = &mut *self.mailbox.tickets.borrow_mut();
        for (&from, numbers) in open.iter_mut() {
            while let Some(&number) = numbers.front()
                && let Some(mut message) = self.mailbox.port.pop(from, self.context.monitor())
            {
                if message.copy.is_none() {
                    message.copy = Some(self.read_offered(from, Packed::of)?.map_err(|cause| {
                        let text = format!(
                            "PE {} has a ticket for PE {from}, but {cause}",
                            self.context.id()
                        );
                        self.context.waiter.fail(Error::new(ErrorKind::Limit, text))
                    })?);
                }
                numbers.pop_front();
                filled.insert(number, (from, message));
            }
        }
        open.retain(|_, numbers| !numbers.is_empty());
        Ok(())
    }

    /// Adds this PE's count of messages to the machine's.
    #[inline]
    pub(super) fn close_mailbox(&self) {
        let balance = self.mailbox.balance.take();
        if balance != 0 {
            self.unreceived.fetch_add(balance, Relaxed);
        }
        let open = &mut self.mailbox.tickets.borrow_mut().open;
        if !open.is_empty() {
            open.clear();
        }
    }

    /// Fails if a message for this PE is left, now that every PE has returned.
    pub(super) fn report_first_message(&self) {
        let port = &self.mailbox.port;
        let filled = self.mailbox.tickets.borrow_mut().filled.pop_first().map(|(_, left)| left);
        let queued = || {
            port.ready_sources(0)
                .min()
                .and_then(|from| Some((from, port.pop(from, self.context.monitor())?)))
        };
        if let Some((from, Message { sent_by, .. })) = filled.or_else(queued) {
            self.context.left_unreceived(from, sent_by);
        }
    }

    #[inline]
    fn enqueue(&self, to: usize, message: Message) {
        self.mailbox.balance.set(self.mailbox.balance.get().wrapping_add(1));
        self.mailbox.port.push(to, message, self.context.monitor());
    }

    /// The next message from `from` that no ticket has a right to.
    #[inline]
    fn next_message(&self, from: usize) -> Result<Option<Message>> {
        if self.context.has_background_work.get() && self.mailbox.has_open_tickets() {
            self.fill_tickets()?;
            if self.mailbox.tickets.borrow().open.contains_key(&from) {
                return Ok(None);
            }
        }
        Ok(self.mailbox.port.pop(from, self.context.monitor()))
    }

    #[inline]
    fn deliver(
        &self,
        from: usize,
        message: Message,
        target: &mut Target<'_>,
        call: Call,
    ) -> Result {
        if message.count != target.shape.count || !call.carries_the_same_as(&message.sent_by) {
            return Err(self.context.message_mismatch(
                from,
                message.sent_by,
                message.count,
                target.shape.count,
                call,
            ));
        }
        match &message.copy {
            Some(packed) => target.unpack(packed),
            None => self.read_offered(from, |source| target.fill(source))?,
        }
        self.mailbox.balance.set(self.mailbox.balance.get().wrapping_sub(1));
        self.serve_pending()
    }

    /// Reads a blocking send's buffer, and wakes the sender. That withdraws it only if the run has
    /// failed.
    fn read_offered<R>(&self, sender: usize, read: impl FnOnce(Source<'_>) -> R) -> Result<R> {
        let outcome = self.rendezvous[sender].read_offered(read).ok_or(Stopped)?;
        self.context.monitor().wake([sender]);
        Ok(outcome)
    }
}

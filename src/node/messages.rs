//! Send and receive.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::fmt::Display;

use super::Node;
use crate::call::Call;
use crate::error::{Error, ErrorKind, Stopped};
use crate::queue::{Port, QueueItem};
use crate::strided::{Packed, Source, Target};
use crate::sync::Relaxed;
use crate::wait::Awaited;

pub(super) struct Message {
    sent_by: Call,
    count: usize,
    /// `None` if the sender has lent its own buffer.
    copy: Option<Packed>,
}

impl QueueItem for Message {
    #[inline]
    fn heap_bytes(&self) -> usize {
        self.copy.as_ref().map_or(0, Packed::heap_bytes)
    }
}

pub(super) struct Mail {
    port: Port<Message>,
    /// Messages sent less messages received. It wraps.
    balance: Cell<u64>,
    /// Rotates the sources of `recv_any`, so that none starves.
    turn: Cell<usize>,
    tickets: RefCell<Tickets>,
}

#[derive(Default)]
struct Tickets {
    issued: u64,
    /// By source. They have the right to its next messages, oldest first. No list is empty.
    open: BTreeMap<usize, VecDeque<u64>>,
    /// By number, with the source. None of these messages is a loan.
    filled: BTreeMap<u64, (usize, Message)>,
}

impl Mail {
    pub(super) fn new(port: Port<Message>) -> Self {
        Self { port, balance: Cell::new(0), turn: Cell::new(0), tickets: RefCell::default() }
    }
}

impl Node {
    #[inline]
    pub(crate) fn send_async(
        &self,
        to: usize,
        source: Source<'_>,
        call: Call,
    ) -> Result<(), Stopped> {
        if let Some(remote) = self.remote() {
            return remote.send_async(to, source, call);
        }
        self.make_room(&self.mail.port, to, call)?;
        let copy =
            Packed::of(source).map_err(|cause| self.refuse(ErrorKind::Limit, call, cause))?;
        self.dispatch(to, Message { sent_by: call, count: source.shape.count, copy: Some(copy) });
        Ok(())
    }

    pub(crate) fn send(&self, to: usize, source: Source<'_>, call: Call) -> Result<(), Stopped> {
        self.may_block(call)?;
        self.check_pe(to, call)?;
        if let Some(remote) = self.remote() {
            return remote.send_and_wait(to, source, call);
        }
        let rendezvous = &self.registry.rendezvous[self.id()];
        rendezvous.offer(source, || {
            self.dispatch(to, Message { sent_by: call, count: source.shape.count, copy: None });
            self.wait(call, Awaited::Pe(to), || rendezvous.is_complete())
        })?;
        self.serve_pending()
    }

    #[inline]
    pub(crate) fn recv(
        &self,
        from: usize,
        mut target: Target<'_>,
        call: Call,
    ) -> Result<(), Stopped> {
        self.may_block(call)?;
        self.check_pe(from, call)?;
        if let Some(remote) = self.remote() {
            return remote.recv(from, target, call);
        }
        loop {
            self.wait(call, Awaited::Pe(from), || self.mail.port.is_ready(from))?;
            if let Some(message) = self.next_message(from)? {
                return self.deliver(from, message, &mut target, call);
            }
        }
    }

    pub(crate) fn try_recv(
        &self,
        from: usize,
        mut target: Target<'_>,
        call: Call,
    ) -> Result<bool, Stopped> {
        self.poll()?;
        self.check_pe(from, call)?;
        if let Some(remote) = self.remote() {
            return remote.try_recv(from, target, call);
        }
        let Some(message) = self.next_message(from)? else {
            self.waiter.yield_if_oversubscribed();
            return Ok(false);
        };
        self.deliver(from, message, &mut target, call).map(|()| true)
    }

    pub(crate) fn recv_any(&self, mut target: Target<'_>, call: Call) -> Result<usize, Stopped> {
        self.may_block(call)?;
        if let Some(remote) = self.remote() {
            return remote.recv_any(target, call);
        }
        let turn = self.mail.turn.replace(self.mail.turn.get().wrapping_add(1));
        let ready_source = || self.mail.port.ready_sources(turn).next();
        loop {
            self.wait(call, Awaited::AnyPe, || ready_source().is_some())?;
            if let Some(from) = ready_source()
                && let Some(message) = self.next_message(from)?
            {
                return self.deliver(from, message, &mut target, call).map(|()| from);
            }
        }
    }

    /// Reserves the next message from `from` that no ticket has yet.
    pub(crate) fn issue_ticket(&self, from: usize, call: Call) -> Result<u64, Stopped> {
        self.monitor().check()?;
        self.check_pe(from, call)?;
        if let Some(remote) = self.remote() {
            return Ok(remote.issue_ticket(from));
        }
        self.has_background_work.set(true);
        let mut tickets = self.mail.tickets.borrow_mut();
        tickets.issued += 1;
        let number = tickets.issued;
        tickets.open.entry(from).or_default().push_back(number);
        Ok(number)
    }

    pub(crate) fn is_filled(&self, ticket: u64) -> bool {
        if let Some(remote) = self.remote() {
            return remote.is_filled(ticket);
        }
        self.mail.tickets.borrow().filled.contains_key(&ticket)
    }

    pub(crate) fn wait_ticket(
        &self,
        from: usize,
        ticket: u64,
        mut target: Target<'_>,
        call: Call,
    ) -> Result<(), Stopped> {
        self.may_block(call)?;
        if let Some(remote) = self.remote() {
            return remote.wait_ticket(from, ticket, target, call);
        }
        self.wait(call, Awaited::Pe(from), || self.is_filled(ticket))?;
        let filled = self.mail.tickets.borrow_mut().filled.remove(&ticket);
        let (_, message) = filled.expect("the wait ended with the ticket filled");
        self.deliver(from, message, &mut target, call)
    }

    pub(super) fn can_fill_a_ticket(&self) -> bool {
        self.mail.tickets.borrow().open.keys().any(|&from| self.mail.port.is_ready(from))
    }

    /// Copies lent buffers too: a ticket must release a blocking sender even while its holder waits
    /// for something else.
    pub(super) fn fill_tickets(&self) -> Result<(), Stopped> {
        let Tickets { open, filled, .. } = &mut *self.mail.tickets.borrow_mut();
        if open.is_empty() {
            return Ok(());
        }
        for (&from, numbers) in open.iter_mut() {
            while let Some(&number) = numbers.front()
                && let Some(mut message) = self.mail.port.pop(from, self.monitor())
            {
                if message.copy.is_none() {
                    message.copy = Some(self.read_offered(from, Packed::of)?.map_err(|cause| {
                        let text =
                            format!("PE {} has a ticket for PE {from}, but {cause}", self.id());
                        self.waiter.fail(Error::new(ErrorKind::Limit, text))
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
    pub(super) fn close_mail(&self) {
        let balance = self.mail.balance.take();
        if balance != 0 {
            self.registry.unreceived.fetch_add(balance, Relaxed);
        }
        let open = &mut self.mail.tickets.borrow_mut().open;
        if !open.is_empty() {
            open.clear();
        }
    }

    /// Fails if a message for this PE is left, now that every PE has returned.
    pub(crate) fn report_unreceived(&self) {
        let port = &self.mail.port;
        let filled = self.mail.tickets.borrow_mut().filled.pop_first().map(|(_, left)| left);
        let queued = || {
            port.ready_sources(0)
                .min()
                .and_then(|from| Some((from, port.pop(from, self.monitor())?)))
        };
        if let Some((from, Message { sent_by, .. })) = filled.or_else(queued) {
            self.left_unreceived(from, sent_by);
        }
    }

    pub(super) fn left_unreceived(&self, from: usize, sent_by: impl Display) {
        let text = format!(
            "PE {} returned without receiving the message that PE {from} sent with {sent_by}",
            self.id()
        );
        self.waiter.fail(Error::new(ErrorKind::Unreceived, text));
    }

    pub(super) fn clear_mail(&self) -> impl Sized {
        self.mail.balance.set(0);
        (self.mail.port.clear(), self.mail.tickets.take())
    }

    #[inline]
    fn dispatch(&self, to: usize, message: Message) {
        self.mail.balance.set(self.mail.balance.get().wrapping_add(1));
        self.mail.port.push(to, message, self.monitor());
    }

    /// The next message from `from` that no ticket has a right to.
    #[inline]
    fn next_message(&self, from: usize) -> Result<Option<Message>, Stopped> {
        if self.has_background_work.get() {
            self.fill_tickets()?;
            if self.mail.tickets.borrow().open.contains_key(&from) {
                return Ok(None);
            }
        }
        Ok(self.mail.port.pop(from, self.monitor()))
    }

    #[inline]
    fn deliver(
        &self,
        from: usize,
        message: Message,
        target: &mut Target<'_>,
        call: Call,
    ) -> Result<(), Stopped> {
        if message.count != target.shape.count || !call.carries_the_same_as(&message.sent_by) {
            return Err(self.message_mismatch(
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
        self.mail.balance.set(self.mail.balance.get().wrapping_sub(1));
        self.serve_pending()
    }

    /// A loan is taken back only when the run has failed.
    fn read_offered<R>(
        &self,
        scope: usize,
        read: impl FnOnce(Source<'_>) -> R,
    ) -> Result<R, Stopped> {
        let outcome = self.registry.rendezvous[scope].read_offered(read).ok_or(Stopped)?;
        self.monitor().wake([scope]);
        Ok(outcome)
    }

    #[cold]
    pub(super) fn message_mismatch(
        &self,
        from: usize,
        sent_by: impl Display,
        count: usize,
        wanted: usize,
        call: Call,
    ) -> Stopped {
        let text = format!(
            "mismatched message: PE {} called {call} with length {wanted}, but PE {from} called {sent_by} with length {count}",
            self.id()
        );
        self.waiter.fail(Error::new(ErrorKind::Mismatch, text))
    }
}

//! Send and receive.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::Remote;
use super::flow_control::Queue;
use super::session::Unconfirmed;
use crate::call::Call;
use crate::error::Stopped;
use crate::frame::{Frame, FrameBuilder, Kind};
use crate::strided::{Source, Target};
use crate::wait::Awaited;
use crate::wire::SendScope;

/// From here up, a copy costs much more than learning that none is needed.
const LEAST_ZERO_COPY: usize = 256 << 10;
/// A sender waits to learn that for a nanosecond for each so many bytes: a small part of a copy.
const BYTES_PER_NANOSECOND: usize = 128;

#[derive(Default)]
pub(super) struct Mail {
    /// Messages sent less messages received. It wraps.
    pub(super) balance: u64,
    /// Whether the receiver has the data of this PE's blocking send.
    is_taken: bool,
    /// Where `recv_any` looks first, so that no sender starves.
    turn: usize,
    issued_tickets: u64,
    filled_tickets: BTreeMap<u64, Frame>,
}

/// Until the run is over, at most one of the two lists has anything in it.
#[derive(Default)]
pub(super) struct Mailbox {
    messages: VecDeque<Frame>,
    tickets: VecDeque<u64>,
    /// How many messages have come from the peer, and gone to it.
    arrived: u64,
    sent: u64,
    /// The value of `sent` at which the peer has said that it is waiting in `recv`.
    awaited: Option<u64>,
}

impl Remote<'_> {
    pub(crate) fn send_async(
        self,
        to: usize,
        source: Source<'_>,
        call: Call,
    ) -> Result<(), Stopped> {
        self.make_room(to, Queue::Messages, call)?;
        if source.shape.bytes() >= LEAST_ZERO_COPY && self.is_awaited(to, source) {
            self.scope(|scope| self.dispatch(to, Kind::SendAsync, source, Some(scope), call));
        } else {
            self.dispatch(to, Kind::SendAsync, source, None, call);
        }
        Ok(())
    }

    pub(crate) fn send_and_wait(
        self,
        to: usize,
        source: Source<'_>,
        call: Call,
    ) -> Result<(), Stopped> {
        self.run().mail.is_taken = false;
        self.scope(|scope| {
            self.dispatch(to, Kind::Send, source, Some(scope), call);
            self.wait(call, Awaited::Pe(to), &|| self.run().mail.is_taken)
        })?;
        self.node.serve_pending()
    }

    pub(crate) fn recv(self, from: usize, target: Target<'_>, call: Call) -> Result<(), Stopped> {
        if target.shape.bytes() >= LEAST_ZERO_COPY {
            self.clear_to_send(from);
        }
        self.wait(call, Awaited::Pe(from), &|| self.has_message(from))?;
        self.try_recv(from, target, call).map(drop)
    }

    pub(crate) fn try_recv(
        self,
        from: usize,
        target: Target<'_>,
        call: Call,
    ) -> Result<bool, Stopped> {
        let Some(mut message) = self.peer(from).mailbox.messages.pop_front() else {
            self.node.waiter.yield_if_oversubscribed();
            return Ok(false);
        };
        self.deliver(&mut message, target, call)?;
        self.acknowledge(&message);
        self.node.serve_pending().map(|()| true)
    }

    pub(crate) fn recv_any(self, target: Target<'_>, call: Call) -> Result<usize, Stopped> {
        self.poll_if_due();
        let (turn, count) = (self.run().mail.turn, self.node.count());
        let sender = || (turn..count).chain(0..turn).find(|&from| self.has_message(from));
        self.wait(call, Awaited::AnyPe, &|| sender().is_some())?;
        let from = sender().expect("the wait ended with a message");
        self.run().mail.turn = from + 1;
        self.try_recv(from, target, call).map(|_| from)
    }

    pub(crate) fn issue_ticket(self, from: usize) -> u64 {
        self.run().mail.issued_tickets += 1;
        let number = self.run().mail.issued_tickets;
        self.peer(from).mailbox.tickets.push_back(number);
        self.fill_ticket(from);
        number
    }

    pub(crate) fn is_filled(self, ticket: u64) -> bool {
        self.run().mail.filled_tickets.contains_key(&ticket)
    }

    pub(crate) fn wait_ticket(
        self,
        from: usize,
        ticket: u64,
        target: Target<'_>,
        call: Call,
    ) -> Result<(), Stopped> {
        self.wait(call, Awaited::Pe(from), &|| self.is_filled(ticket))?;
        let message = self.run().mail.filled_tickets.remove(&ticket);
        self.deliver(&mut message.expect("the wait ended with the ticket filled"), target, call)?;
        self.node.serve_pending()
    }

    pub(super) fn accept_message(self, message: Frame) {
        let from = message.from;
        self.peer(from).mailbox.arrived += 1;
        self.peer(from).mailbox.messages.push_back(message);
        self.fill_ticket(from);
    }

    pub(super) fn accept_ack(self) {
        self.run().mail.is_taken = true;
    }

    pub(super) fn accept_clear_to_send(self, frame: &Frame) {
        self.peer(frame.from).mailbox.awaited = Some(frame.fields().word());
    }

    /// Fails if a message for this PE is left, now that every PE has ended.
    pub(super) fn report_unreceived(self) {
        let run = self.run();
        let queued = run.peers.iter().flat_map(|peer| &peer.mailbox.messages);
        if let Some(message) = run.mail.filled_tickets.values().chain(queued).next() {
            self.node.left_unreceived(message.from, message.fields().call());
        }
    }

    fn has_message(self, from: usize) -> bool {
        !self.peer(from).mailbox.messages.is_empty()
    }

    /// Tells `from` if its next message will be taken as soon as it comes.
    fn clear_to_send(self, from: usize) {
        let peer = self.peer(from);
        let Mailbox { messages, tickets, arrived, .. } = &peer.mailbox;
        if messages.is_empty() && tickets.is_empty() {
            let ready = FrameBuilder::new(Kind::ClearToSend).word(*arrived);
            drop(peer);
            self.send(from, ready);
        }
    }

    /// Whether it is quicker to let `to` take `source` than to copy it.
    fn is_awaited(self, to: usize, source: Source<'_>) -> bool {
        let timeout = Duration::from_nanos((source.shape.bytes() / BYTES_PER_NANOSECOND) as u64);
        let start = Instant::now();
        loop {
            self.drain();
            // With a body of its own to fetch, the PE would make two transfers take turns.
            if self.has_pending_bodies() {
                return false;
            }
            let mailbox = &self.peer(to).mailbox;
            let is_awaited = mailbox.awaited == Some(mailbox.sent);
            if is_awaited || start.elapsed() > timeout {
                return is_awaited;
            }
        }
    }

    fn dispatch<'a>(
        self,
        to: usize,
        kind: Kind,
        source: Source<'a>,
        scope: Option<&SendScope<'_, 'a>>,
        call: Call,
    ) {
        let effect = if kind == Kind::Send { Unconfirmed::Nothing } else { Unconfirmed::ForTarget };
        self.peer(to).mailbox.sent += 1;
        let fields = |builder: FrameBuilder| {
            builder.call(call).number(source.shape.count).number(source.shape.size)
        };
        self.enqueue(to, Queue::Messages, self.encode(to, kind, fields, source, scope), effect);
        let mail = &mut self.run().mail;
        mail.balance = mail.balance.wrapping_add(1);
    }

    fn fill_ticket(self, from: usize) {
        if self.peer(from).mailbox.tickets.is_empty() || self.is_over() {
            return;
        }
        let Some(mut message) = self.peer(from).mailbox.messages.pop_front() else { return };
        // A ticket must release a blocking sender even while its holder waits for something else.
        if message.kind == Kind::Send {
            self.absorb(&mut message);
        }
        self.acknowledge(&message);
        let ticket = self.peer(from).mailbox.tickets.pop_front();
        self.run().mail.filled_tickets.extend(ticket.map(|ticket| (ticket, message)));
    }

    fn acknowledge(self, message: &Frame) {
        self.release(Queue::Messages, message);
        if message.kind == Kind::Send {
            self.send(message.from, FrameBuilder::new(Kind::Ack));
        }
    }

    fn deliver(
        self,
        message: &mut Frame,
        mut target: Target<'_>,
        call: Call,
    ) -> Result<(), Stopped> {
        let mut fields = message.fields();
        let (sent_by, count, size) = (fields.call(), fields.number(), fields.number());
        let wanted = target.shape;
        if (count, size) != (wanted.count, wanted.size) || !sent_by.carries_the_same_as(call) {
            return Err(self.node.message_mismatch(
                message.from,
                sent_by,
                count,
                wanted.count,
                call,
            ));
        }
        self.decode(message, &mut target)?;
        let mail = &mut self.run().mail;
        mail.balance = mail.balance.wrapping_sub(1);
        Ok(())
    }
}

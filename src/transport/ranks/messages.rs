//! Send and receive.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::Ranks;
use super::flow_control::Queue;
use super::frame::{Frame, FrameBuilder, Kind};
use super::session::Unconfirmed;
use crate::call::Call;
use crate::error::Result;
use crate::strided::{Source, Target};
use crate::transport::backend::{PointToPoint, Progress, Ticket};
use crate::transport::wire::SendScope;
use crate::wait::Awaited;

/// From here up, a copy costs much more than learning that none is needed.
const LEAST_ZERO_COPY: usize = 256 << 10;
/// A sender waits to learn that for a nanosecond for each so many bytes: a small part of a copy.
const BYTES_PER_NANOSECOND: usize = 128;

#[derive(Default)]
pub(super) struct Messages {
    /// Messages sent less messages received. It wraps.
    pub(super) balance: u64,
    /// Whether the receiver has the data of this PE's blocking send.
    is_taken: bool,
    /// Where `recv_any` looks first, so that no sender starves.
    first_source: usize,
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

impl PointToPoint for Ranks {
    fn send(&self, to: usize, source: Source<'_>, call: Call) -> Result {
        self.state().messages.is_taken = false;
        self.scope(|scope| {
            self.send_message(to, Kind::Send, source, Some(scope), call);
            self.wait(call, Awaited::Pe(to), || self.state().messages.is_taken)
        })?;
        self.serve_pending()
    }

    fn send_async(&self, to: usize, source: Source<'_>, call: Call) -> Result {
        self.make_room(to, Queue::Messages, call)?;
        if source.shape.bytes() >= LEAST_ZERO_COPY && self.is_awaited(to, source) {
            self.scope(|scope| self.send_message(to, Kind::SendAsync, source, Some(scope), call));
        } else {
            self.send_message(to, Kind::SendAsync, source, None, call);
        }
        Ok(())
    }

    fn recv(&self, from: usize, target: Target<'_>, call: Call) -> Result {
        if target.shape.bytes() >= LEAST_ZERO_COPY {
            self.clear_to_send(from);
        }
        self.wait(call, Awaited::Pe(from), || self.has_message(from))?;
        self.try_recv(from, target, call).map(drop)
    }

    fn try_recv(&self, from: usize, target: Target<'_>, call: Call) -> Result<bool> {
        let Some(mut message) = self.peer(from).mailbox.messages.pop_front() else {
            self.context.waiter.yield_if_oversubscribed();
            return Ok(false);
        };
        self.deliver(&mut message, target, call)?;
        self.acknowledge(&message);
        self.serve_pending().map(|()| true)
    }

    fn recv_any(&self, target: Target<'_>, call: Call) -> Result<usize> {
        self.poll_if_due();
        let (first_source, count) = (self.state().messages.first_source, self.context.count());
        let sender =
            || (first_source..count).chain(0..first_source).find(|&from| self.has_message(from));
        self.wait(call, Awaited::AnyPe, || sender().is_some())?;
        let from = sender().expect("the wait ended with a message");
        self.state().messages.first_source = from + 1;
        self.try_recv(from, target, call).map(|_| from)
    }

    fn issue_ticket(&self, from: usize) -> Ticket {
        self.state().messages.issued_tickets += 1;
        let number = self.state().messages.issued_tickets;
        self.peer(from).mailbox.tickets.push_back(number);
        self.fill_ticket(from);
        number
    }

    fn is_filled(&self, ticket: Ticket) -> bool {
        self.state().messages.filled_tickets.contains_key(&ticket)
    }

    fn recv_ticket(&self, ticket: Ticket, target: Target<'_>, call: Call) -> Result {
        let message = self.state().messages.filled_tickets.remove(&ticket);
        self.deliver(&mut message.expect("the ticket is filled"), target, call)?;
        self.serve_pending()
    }
}

impl Ranks {
    pub(super) fn accept_message(&self, message: Frame) {
        let from = message.from;
        self.peer(from).mailbox.arrived += 1;
        self.peer(from).mailbox.messages.push_back(message);
        self.fill_ticket(from);
    }

    pub(super) fn accept_ack(&self) {
        self.state().messages.is_taken = true;
    }

    pub(super) fn accept_clear_to_send(&self, frame: &Frame) {
        self.peer(frame.from).mailbox.awaited = Some(frame.fields().word());
    }

    /// Fails if a message for this PE is left, now that every PE has ended.
    pub(super) fn report_first_message(&self) {
        let run = self.state();
        let queued = run.peers.iter().flat_map(|peer| &peer.mailbox.messages);
        if let Some(message) = run.messages.filled_tickets.values().chain(queued).next() {
            self.context.left_unreceived(message.from, message.fields().call());
        }
    }

    fn has_message(&self, from: usize) -> bool {
        !self.peer(from).mailbox.messages.is_empty()
    }

    /// Tells `from` if its next message will be taken as soon as it comes.
    fn clear_to_send(&self, from: usize) {
        let peer = self.peer(from);
        let Mailbox { messages, tickets, arrived, .. } = &peer.mailbox;
        if messages.is_empty() && tickets.is_empty() {
            let ready = FrameBuilder::new(Kind::ClearToSend).word(*arrived);
            drop(peer);
            self.send_frame(from, ready);
        }
    }

    /// Whether it is quicker to let `to` take `source` than to copy it.
    fn is_awaited(&self, to: usize, source: Source<'_>) -> bool {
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

    fn send_message<'a>(
        &self,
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
        let messages = &mut self.state().messages;
        messages.balance = messages.balance.wrapping_add(1);
    }

    fn fill_ticket(&self, from: usize) {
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
        self.state().messages.filled_tickets.extend(ticket.map(|ticket| (ticket, message)));
    }

    fn acknowledge(&self, message: &Frame) {
        self.release(Queue::Messages, message);
        if message.kind == Kind::Send {
            self.send_frame(message.from, FrameBuilder::new(Kind::Ack));
        }
    }

    fn deliver(&self, message: &mut Frame, mut target: Target<'_>, call: Call) -> Result {
        let mut fields = message.fields();
        let (sent_by, count, size) = (fields.call(), fields.number(), fields.number());
        let wanted = target.shape;
        if (count, size) != (wanted.count, wanted.size) || !sent_by.carries_the_same_as(call) {
            return Err(self.context.message_mismatch(
                message.from,
                sent_by,
                count,
                wanted.count,
                call,
            ));
        }
        self.decode(message, &mut target)?;
        let messages = &mut self.state().messages;
        messages.balance = messages.balance.wrapping_sub(1);
        Ok(())
    }
}

//! Send and receive.

use std::collections::VecDeque;
use std::fmt::Display;
use std::time::{Duration, Instant};

use super::Ranks;
use super::flow_control::Queue;
use super::frame::{Frame, FrameBuilder, Kind, RemoteCall, malformed};
use super::session::Unconfirmed;
use crate::call::Call;
use crate::error::Result;
use crate::strided::{Source, Target};
use crate::transport::backend::{PointToPoint, Progress};
use crate::transport::header::{Filter, Header, Tag};
use crate::transport::matching::{Mailbox, Matching};
use crate::transport::wire::SendScope;
use crate::wait::Awaited;

/// From here up, a copy costs much more than learning that none is needed.
const LEAST_ZERO_COPY: usize = 256 << 10;
/// A sender waits to learn that for a nanosecond for each so many bytes: a small part of a copy.
const BYTES_PER_NANOSECOND: usize = 128;

/// The messages between this PE and one peer.
#[derive(Default)]
pub(super) struct Stream {
    queue: VecDeque<Frame>,
    /// How many have come from the peer, and gone to it.
    arrived: u64,
    sent: u64,
    /// The value of `sent` at which the peer has said that it is waiting in `recv`, with the tag.
    awaited: Option<(u64, Tag)>,
    /// Whether the peer has the data of this PE's blocking send.
    is_taken: bool,
}

impl PointToPoint for Ranks {
    type Message = Frame;

    fn mailbox(&self) -> &Mailbox<Frame> {
        &self.mailbox
    }

    fn send(&self, to: usize, tag: Tag, source: Source<'_>, call: Call) -> Result {
        self.peer(to).messages.is_taken = false;
        self.scope(|scope| {
            self.send_message(to, Kind::Send, tag, source, Some(scope), call);
            self.wait(call, Awaited::Pe(to), || self.peer(to).messages.is_taken)
        })
    }

    fn make_room_for_message(&self, to: usize, call: Call) -> Result {
        self.make_room(to, Queue::Messages, call)
    }

    fn send_async(&self, to: usize, tag: Tag, source: Source<'_>, call: Call) -> Result {
        let kind = Kind::SendAsync;
        if source.shape.bytes() >= LEAST_ZERO_COPY && self.is_awaited(to, tag, source) {
            self.scope(|scope| self.send_message(to, kind, tag, source, Some(scope), call));
        } else {
            self.send_message(to, kind, tag, source, None, call);
        }
        Ok(())
    }

    fn begin_receive(&self, filter: Filter, bytes: usize) {
        match (filter.from, filter.tag) {
            // A sender whose frames have not been taken in would starve.
            (None, _) => self.poll_if_due(),
            (Some(from), Some(tag)) if bytes >= LEAST_ZERO_COPY => self.clear_to_send(from, tag),
            _ => {}
        }
    }

    fn senders(&self, first: usize) -> impl Iterator<Item = usize> {
        let count = self.context.count();
        (first % count..count).chain(0..first % count)
    }

    fn has_arrival(&self, from: usize) -> bool {
        self.known_peer(from).is_some_and(|peer| !peer.messages.queue.is_empty())
    }

    fn next_arrival(&self, from: usize) -> Option<(Header, Frame)> {
        let message = self.known_peer(from)?.messages.queue.pop_front()?;
        let mut fields = message.fields();
        Some((Header { from, tag: Tag(fields.word()), count: fields.number() }, message))
    }

    fn sent_by(message: &Frame) -> impl Display {
        size_and_call(message).1
    }

    fn suits(message: &Frame, call: Call, is_collective: bool) -> bool {
        let (_, sent_by) = size_and_call(message);
        if is_collective { sent_by.matches(call) } else { sent_by.carries_the_same_as(call) }
    }

    fn read(&self, _: usize, message: &mut Frame, target: &mut Target<'_>) -> Result {
        // Types of one name can differ in size, but only between different programs.
        if size_and_call(message).0 != target.shape.size {
            malformed();
        }
        self.decode(message, target)
    }

    fn acknowledge(&self, from: usize, message: &Frame) {
        self.release(Queue::Messages, message);
        if message.kind == Kind::Send {
            self.send_frame(from, FrameBuilder::new(Kind::Ack));
        }
    }

    fn claim(&self, from: usize, message: &mut Frame) -> Result {
        // After a failure the body may have been discarded.
        self.context.monitor().check()?;
        if message.kind == Kind::Send {
            self.absorb(message);
        }
        self.acknowledge(from, message);
        Ok(())
    }
}

impl Ranks {
    pub(super) fn accept_message(&self, message: Frame) {
        let stream = &mut self.peer(message.from).messages;
        stream.arrived += 1;
        stream.queue.push_back(message);
    }

    pub(super) fn accept_ack(&self, frame: &Frame) {
        self.peer(frame.from).messages.is_taken = true;
    }

    pub(super) fn accept_clear_to_send(&self, frame: &Frame) {
        let mut fields = frame.fields();
        self.peer(frame.from).messages.awaited = Some((fields.word(), Tag(fields.word())));
    }

    /// Tells `from` if its next message, given that tag, will be taken as soon as it comes.
    fn clear_to_send(&self, from: usize, tag: Tag) {
        let is_reserved = self.mailbox.find_posted(from, tag).is_some();
        if !is_reserved && !self.may_match(Filter::exactly(from, tag)) {
            let arrived = self.peer(from).messages.arrived;
            self.send_frame(from, FrameBuilder::new(Kind::ClearToSend).word(arrived).word(tag.0));
        }
    }

    /// Whether it is quicker to let `to` take `source` than to copy it.
    fn is_awaited(&self, to: usize, tag: Tag, source: Source<'_>) -> bool {
        let timeout = Duration::from_nanos((source.shape.bytes() / BYTES_PER_NANOSECOND) as u64);
        let start = Instant::now();
        loop {
            self.drain();
            // With a body of its own to fetch, the PE would make two transfers take turns.
            if self.has_pending_bodies() {
                return false;
            }
            let stream = &self.peer(to).messages;
            let is_awaited = stream.awaited == Some((stream.sent, tag));
            if is_awaited || start.elapsed() > timeout {
                return is_awaited;
            }
        }
    }

    fn send_message<'a>(
        &self,
        to: usize,
        kind: Kind,
        tag: Tag,
        source: Source<'a>,
        scope: Option<&SendScope<'_, 'a>>,
        call: Call,
    ) {
        // No program can tell whether a collective's message has arrived by the next barrier.
        let is_visible = kind == Kind::SendAsync && tag.to_user().is_some();
        let effect = if is_visible { Unconfirmed::ForTarget } else { Unconfirmed::Nothing };
        self.peer(to).messages.sent += 1;
        let fields = |builder: FrameBuilder| {
            builder.word(tag.0).number(source.shape.count).number(source.shape.size).call(call)
        };
        self.enqueue(to, Queue::Messages, self.encode(to, kind, fields, source, scope), effect);
        self.mailbox.count_sent();
    }
}

/// The size of the message's elements, and the call that sent it.
fn size_and_call(message: &Frame) -> (usize, RemoteCall<'_>) {
    let mut fields = message.fields();
    let (_tag, _count) = (fields.word(), fields.number());
    (fields.number(), fields.call())
}

//! Send and receive. An asynchronous send queues a copy, and a blocking one is a rendezvous.

use std::fmt::Display;

use super::{PostedWork, Threads};
use crate::call::Call;
use crate::error::{Error, ErrorKind, Result, Stopped};
use crate::strided::{Packed, Source, Target};
use crate::transport::backend::{PointToPoint, Progress};
use crate::transport::header::{Header, Tag};
use crate::transport::matching::Mailbox;
use crate::transport::queue::QueueItem;
use crate::wait::Awaited;

/// With its slot's header, it fills one cache line.
pub(crate) struct Message {
    sent_by: Call,
    tag: Tag,
    data: Data,
}

const _: () = assert!(size_of::<Message>() <= 56);

enum Data {
    Copied(Packed),
    /// So many elements are still with the sender, in its `Rendezvous`.
    Offered(usize),
}

impl QueueItem for Message {
    #[inline]
    fn heap_bytes(&self) -> usize {
        match &self.data {
            Data::Copied(packed) => packed.heap_bytes(),
            Data::Offered(_) => 0,
        }
    }
}

impl PointToPoint for Threads {
    type Message = Message;

    #[inline]
    fn mailbox(&self) -> &Mailbox<Message> {
        &self.mailbox
    }

    #[inline]
    fn note_posted_receive(&self) {
        self.context.has_background_work.set(true);
        self.posted_work.set(Some(PostedWork::get()));
    }

    fn send(&self, to: usize, tag: Tag, source: Source<'_>, call: Call) -> Result {
        let rendezvous = &self.rendezvous[self.context.id()];
        rendezvous.offer(source, || {
            self.enqueue(
                to,
                Message { sent_by: call, tag, data: Data::Offered(source.shape.count) },
            );
            self.wait(call, Awaited::Pe(to), || rendezvous.is_complete())
        })
    }

    #[inline]
    fn make_room_for_message(&self, to: usize, call: Call) -> Result {
        self.await_room(&self.port, to, call)
    }

    #[inline]
    fn send_async(&self, to: usize, tag: Tag, source: Source<'_>, call: Call) -> Result {
        let copy = Packed::of(source)
            .map_err(|cause| self.context.refuse(ErrorKind::Limit, call, cause))?;
        self.enqueue(to, Message { sent_by: call, tag, data: Data::Copied(copy) });
        Ok(())
    }

    fn senders(&self, first: usize) -> impl Iterator<Item = usize> {
        self.port.sources(first)
    }

    #[inline]
    fn has_arrival(&self, from: usize) -> bool {
        self.port.is_ready(from)
    }

    #[inline]
    fn next_arrival(&self, from: usize) -> Option<(Header, Message)> {
        let message = self.port.take(from)?;
        let count = match &message.data {
            Data::Copied(packed) => packed.count(),
            Data::Offered(count) => *count,
        };
        Some((Header { from, tag: message.tag, count }, message))
    }

    fn sent_by(message: &Message) -> impl Display {
        message.sent_by
    }

    #[inline]
    fn suits(Message { sent_by, .. }: &Message, call: Call, is_collective: bool) -> bool {
        if is_collective { call.matches(sent_by) } else { call.carries_the_same_as(sent_by) }
    }

    #[inline]
    fn read(&self, from: usize, message: &mut Message, target: &mut Target<'_>) -> Result {
        match &message.data {
            Data::Copied(packed) => target.unpack(packed),
            Data::Offered(_) => self.read_offered(from, |source| target.fill(source))?,
        }
        Ok(())
    }

    #[inline]
    fn acknowledge(&self, from: usize, message: &Message) {
        self.port.release(from, message, self.context.monitor());
    }

    fn claim(&self, from: usize, message: &mut Message) -> Result {
        self.acknowledge(from, message);
        if matches!(message.data, Data::Offered(_)) {
            message.data = Data::Copied(self.read_offered(from, Packed::of)?.map_err(|cause| {
                let text =
                    format!("PE {} has a ticket for PE {from}, but {cause}", self.context.id());
                self.context.waiter.fail(Error::new(ErrorKind::Limit, text))
            })?);
        }
        Ok(())
    }
}

impl Threads {
    #[inline]
    fn enqueue(&self, to: usize, message: Message) {
        self.mailbox.count_sent();
        self.port.push(to, message, self.context.monitor());
    }

    /// Reads a blocking send's buffer, and wakes the sender. That withdraws it only if the run has
    /// failed.
    fn read_offered<R>(&self, sender: usize, read: impl FnOnce(Source<'_>) -> R) -> Result<R> {
        let outcome = self.rendezvous[sender].read_offered(read).ok_or(Stopped)?;
        self.context.monitor().wake([sender]);
        Ok(outcome)
    }
}

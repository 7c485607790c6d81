//! Credit-based flow control: keeps what one PE has sent, and another has not yet used, under the
//! buffer limit.

use super::Ranks;
use super::frame::{Frame, FrameBuilder, Kind, malformed};
use super::session::Unconfirmed;
use crate::call::Call;
use crate::error::Result;
use crate::transport::backend::Progress;
use crate::wait::Awaited;

/// Room is given back unasked once this fraction of the limit has been freed.
const CREDIT_DIVISOR: usize = 4;

#[derive(Clone, Copy)]
pub(super) enum Queue {
    Messages,
    /// Posts, puts and additions to signals.
    Requests,
}

const QUEUES: [Queue; 2] = [Queue::Messages, Queue::Requests];

/// By queue.
pub(super) type Accounts = [Account; QUEUES.len()];

/// In bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Account {
    /// What this PE has sent to the peer in this run, and how much of that has been used.
    spent: u64,
    credited: u64,
    /// What this PE has used of the peer's, and not yet told it of.
    freed: usize,
    is_peer_waiting: bool,
}

impl Ranks {
    pub(super) fn make_room(&self, to: usize, queue: Queue, call: Call) -> Result {
        let (context, limit) = (&self.context, self.context.registry.buffer_limit);
        self.poll_if_due();
        let account = || self.peer(to).accounts[queue as usize];
        let has_room = |limit: usize| {
            let Account { spent, credited, .. } = account();
            spent.saturating_sub(credited) < limit.max(1) as u64
        };
        if !has_room(limit) {
            self.drain();
        }
        while !has_room(limit) {
            if let Some(callback) = context.callback.get() {
                return context.use_headroom(has_room, callback, to, call);
            }
            let awaited = match queue {
                Queue::Messages => Awaited::Room { pe: to, limit },
                Queue::Requests => Awaited::Pe(to),
            };
            let before = account().credited;
            self.send_frame(to, FrameBuilder::new(Kind::Full).number(queue as usize));
            self.wait(call, awaited, || account().credited != before || has_room(limit))?;
        }
        context.monitor().check()
    }

    /// Sends a frame that takes up room, and that the next barrier may have to confirm.
    pub(super) fn enqueue(
        &self,
        to: usize,
        queue: Queue,
        builder: FrameBuilder,
        effect: Unconfirmed,
    ) {
        let mut peer = self.peer(to);
        peer.accounts[queue as usize].spent += builder.weight() as u64;
        peer.unconfirmed = peer.unconfirmed.max(effect);
        drop(peer);
        self.send_frame(to, builder);
    }

    /// Frees the room that `frame` took.
    pub(super) fn release(&self, queue: Queue, frame: &Frame) {
        self.peer(frame.from).accounts[queue as usize].freed += frame.weight();
        self.give_credit(frame.from, queue);
    }

    pub(super) fn accept_credit(&self, frame: &Frame) {
        let mut fields = frame.fields();
        let queue = queue_of(fields.number());
        self.peer(frame.from).accounts[queue as usize].credited += fields.word();
    }

    pub(super) fn accept_full(&self, frame: &Frame) {
        let queue = queue_of(frame.fields().number());
        self.peer(frame.from).accounts[queue as usize].is_peer_waiting = true;
        self.give_credit(frame.from, queue);
    }

    fn give_credit(&self, to: usize, queue: Queue) {
        let mut peer = self.peer(to);
        let Account { freed, is_peer_waiting, .. } = &mut peer.accounts[queue as usize];
        let most_kept =
            if *is_peer_waiting { 0 } else { self.context.registry.buffer_limit / CREDIT_DIVISOR };
        if *freed > most_kept {
            let credit = FrameBuilder::new(Kind::Credit).number(queue as usize).number(*freed);
            (*freed, *is_peer_waiting) = (0, false);
            drop(peer);
            self.send_frame(to, credit);
        }
    }
}

fn queue_of(number: usize) -> Queue {
    *QUEUES.get(number).unwrap_or_else(|| malformed())
}

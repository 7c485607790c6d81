//! An ordered stream of frames, of any length, between each pair of ranks.

use std::collections::VecDeque;

use super::calls::{Channel, Incoming, PIECE, Request, Until};
use crate::transport::wire::Buffer;

/// Tags: whether a piece ends its frame.
const LAST: u16 = 0;
const MORE: u16 = 1;

/// The most sends to one rank that MPI is given at once. It slows down under many thousands.
const WINDOW: usize = 64;

/// It lives in a static, and so is never dropped.
pub(super) struct Frames {
    channel: Channel,
    /// By rank.
    streams: Box<[Stream]>,
    /// The ranks whose streams have a transfer under way.
    active: Vec<usize>,
}

#[derive(Default)]
struct Stream {
    /// A buffer leaves only when its request is done.
    sending: VecDeque<(Request, Buffer)>,
    /// Pieces beyond the window, with their tags.
    waiting: VecDeque<(u16, Buffer)>,
    /// How many pieces have ever left `sending`.
    sent: u64,
    receiving: VecDeque<Incoming>,
    /// The pieces so far of a long frame.
    partial: Option<Buffer>,
    is_active: bool,
}

impl Frames {
    pub(super) fn new(channel: Channel, ranks: usize) -> Self {
        let streams = (0..ranks).map(|_| Stream::default()).collect();
        Self { channel, streams, active: Vec::new() }
    }

    /// Gives the number to ask [`has_sent`](Self::has_sent) about, unless that is true already.
    pub(super) fn send(&mut self, to: usize, frame: Buffer) -> Option<u64> {
        let stream = &mut self.streams[to];
        if frame.len() <= PIECE {
            stream.waiting.push_back((LAST, frame));
        } else {
            let last = (frame.len() - 1) / PIECE;
            for (index, bytes) in frame.chunks(PIECE).enumerate() {
                let mut piece = Buffer::with_capacity(bytes.len());
                piece.extend_from_slice(bytes);
                stream.waiting.push_back((if index == last { LAST } else { MORE }, piece));
            }
        }
        stream.advance_sends(&self.channel, to);
        let unsent = (stream.sending.len() + stream.waiting.len()) as u64;
        let serial = (unsent > 0).then_some(stream.sent + unsent)?;
        self.activate(to);
        Some(serial)
    }

    pub(super) fn has_sent(&self, to: usize, serial: u64) -> bool {
        self.streams[to].sent >= serial
    }

    pub(super) fn is_busy(&self) -> bool {
        !self.active.is_empty()
    }

    /// Gives `deliver` each frame that is now whole, with its sender.
    pub(super) fn poll(&mut self, mut deliver: impl FnMut(usize, Buffer)) {
        if let Some(incoming) = self.channel.accept() {
            self.activate(incoming.from);
            self.streams[incoming.from].receiving.push_back(incoming);
        }
        self.active.retain(|&rank| {
            let stream = &mut self.streams[rank];
            while let Some(frame) = stream.next_frame() {
                deliver(rank, frame);
            }
            stream.advance_sends(&self.channel, rank);
            stream.is_active = !stream.sending.is_empty() || !stream.receiving.is_empty();
            stream.is_active
        });
    }

    fn activate(&mut self, rank: usize) {
        if !std::mem::replace(&mut self.streams[rank].is_active, true) {
            self.active.push(rank);
        }
    }
}

impl Stream {
    /// Leaves `sending` empty only if `waiting` is.
    fn advance_sends(&mut self, channel: &Channel, to: usize) {
        loop {
            while self.sending.len() < WINDOW
                && let Some((tag, piece)) = self.waiting.pop_front()
            {
                // SAFETY: rule 2. `sending` keeps the buffer, whose bytes do not move with it.
                let request = unsafe { channel.send(to, tag, &piece, Until::Copied) };
                self.sending.push_back((request, piece));
            }
            if !self.sending.front_mut().is_some_and(|(request, _)| request.is_done()) {
                return;
            }
            self.sending.pop_front();
            self.sent += 1;
        }
    }

    fn next_frame(&mut self) -> Option<Buffer> {
        loop {
            let piece = self.receiving.front_mut()?.take()?;
            match &mut self.partial {
                Some(partial) => partial.extend_from_slice(&piece),
                None => self.partial = Some(piece),
            }
            if self.receiving.pop_front()?.tag == LAST {
                return self.partial.take();
            }
        }
    }
}

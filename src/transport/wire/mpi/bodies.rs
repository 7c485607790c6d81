//! Bulk data that waits with its sender until the receiver has a place for it.

use std::collections::VecDeque;

use super::calls::{Channel, PIECE, Request, Until};
use super::multiplexer::MachineNumber;
use crate::transport::wire::{Body, Buffer};

/// Every MPI has at least this many.
const TAGS: u16 = 32768;

/// It lives in a static, and so is never dropped.
pub(super) struct Bodies {
    channel: Channel,
    /// One leaves only when it has been received, which frees its tag.
    outgoing: VecDeque<Outgoing>,
    next_tag: u16,
}

pub(super) struct Outgoing {
    pub(super) machine: MachineNumber,
    to: usize,
    tag: u16,
    /// One for each piece that is not known to have been received.
    requests: Vec<Request>,
    /// `None` if the bytes are borrowed.
    bytes: Option<Buffer>,
}

impl Outgoing {
    pub(super) fn is_borrowed(&self) -> bool {
        self.bytes.is_none()
    }
}

impl Bodies {
    pub(super) fn new(channel: Channel) -> Self {
        Self { channel, outgoing: VecDeque::new(), next_tag: 0 }
    }

    /// Leaves a margin for threads that ask at the same moment.
    pub(super) fn has_spare_tags(&self) -> bool {
        self.outgoing.len() < usize::from(TAGS / 2)
    }

    pub(super) fn any(&self, test: impl FnMut(&Outgoing) -> bool) -> bool {
        self.outgoing.iter().any(test)
    }

    pub(super) fn send(&mut self, machine: MachineNumber, to: usize, bytes: Buffer) -> Body {
        // SAFETY: the entry is given the buffer at once, and its bytes do not move with it.
        let body = unsafe { self.send_borrowed(machine, to, &bytes) };
        if let Some(outgoing) = self.outgoing.back_mut() {
            outgoing.bytes = Some(bytes);
        }
        body
    }

    /// # Safety
    ///
    /// `bytes` stay as they are for as long as [`any`](Self::any) finds this body.
    pub(super) unsafe fn send_borrowed(
        &mut self,
        machine: MachineNumber,
        to: usize,
        bytes: &[u8],
    ) -> Body {
        self.poll();
        let mut tags = (self.next_tag..TAGS).chain(0..self.next_tag);
        let tag = tags.find(|&tag| !self.any(|body| (body.to, body.tag) == (to, tag)));
        let tag = tag.expect("`has_spare_tags` was asked");
        self.next_tag = tag + 1;
        // SAFETY: rule 2. The entry stays in `outgoing` until its requests are done.
        let send = |piece| unsafe { self.channel.send(to, tag, piece, Until::Received) };
        let requests = bytes.chunks(PIECE).map(send).collect();
        self.outgoing.push_back(Outgoing { machine, to, tag, requests, bytes: None });
        Body { tag, length: bytes.len() }
    }

    /// # Safety
    ///
    /// The caller keeps rule 2 for `piece`.
    pub(super) unsafe fn receive(&self, from: usize, tag: u16, piece: &mut [u8]) -> Request {
        // SAFETY: as the caller has promised.
        unsafe { self.channel.receive(from, tag, piece) }
    }

    /// It takes `self` to show that the multiplexer is locked.
    pub(super) fn has_received(&self, request: &mut Request) -> bool {
        request.is_done()
    }

    /// Stops at the first body that is not done, and starts after it next time.
    pub(super) fn poll(&mut self) {
        while let Some(Outgoing { requests, .. }) = self.outgoing.front_mut() {
            while requests.pop_if(Request::is_done).is_some() {}
            if !requests.is_empty() {
                return self.outgoing.rotate_left(1);
            }
            self.outgoing.pop_front();
        }
    }
}

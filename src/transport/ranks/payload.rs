//! Bulk data: in its frame if it is small, and as a body otherwise.

use std::collections::BTreeMap;

use super::Ranks;
use super::frame::{self, Frame, FrameBuilder, Kind};
use crate::error::Result;
use crate::strided::{Source, Target};
use crate::transport::wire::{Body, Buffer, SendScope};

/// Up to here, one more copy costs less than one more MPI message.
const MOST_INLINE_BYTES: usize = 32 << 10;

/// The bodies that frames have named and nobody has received, by sender and tag.
pub(super) type PendingBodies = BTreeMap<(usize, u16), Body>;

impl Ranks {
    /// Makes a frame of `fields` and `source`. With a `scope`, a body may be sent uncopied.
    pub(super) fn encode<'a>(
        &self,
        to: usize,
        kind: Kind,
        fields: impl FnOnce(FrameBuilder) -> FrameBuilder,
        source: Source<'a>,
        scope: Option<&SendScope<'_, 'a>>,
    ) -> FrameBuilder {
        let (wire, length) = (&self.wire, source.shape.bytes());
        if length <= MOST_INLINE_BYTES || to == self.context.id() || !wire.takes_bodies() {
            return fields(FrameBuilder::with_room(kind, length)).elements(source);
        }
        let body = match scope {
            Some(scope) if source.shape.is_contiguous() => scope.send_body(to, source.bytes),
            _ => {
                let mut copy = Buffer::with_capacity(length);
                frame::append(&mut copy, source);
                wire.send_body(to, copy)
            }
        };
        fields(FrameBuilder::with_body(kind, body))
    }

    /// Returns once all that `body` has sent uncopied has been received, or discarded because the
    /// run failed.
    pub(super) fn scope<'a, R>(&self, body: impl FnOnce(&SendScope<'_, 'a>) -> R) -> R {
        self.wire.scope(&|| _ = self.poll_wire(), body)
    }

    /// Fills `target` with the frame's data, which is as long.
    pub(super) fn decode(&self, frame: &mut Frame, target: &mut Target<'_>) -> Result {
        self.context.monitor().check()?;
        match frame.body {
            Some(body) if body.length != target.shape.bytes() => frame::malformed(),
            Some(body) if target.shape.is_contiguous() => {
                self.receive_body(frame.from, body, target.bytes);
            }
            _ => {
                self.absorb(frame);
                target.fill(frame.elements(target.shape));
            }
        }
        Ok(())
    }

    /// The run is not over.
    pub(super) fn absorb(&self, frame: &mut Frame) {
        let from = frame.from;
        frame.absorb(|body, bytes| self.receive_body(from, body, bytes));
    }

    pub(super) fn has_pending_bodies(&self) -> bool {
        !self.state().pending_bodies.is_empty()
    }

    pub(super) fn expect_body(&self, frame: &Frame) {
        if let Some(body) = frame.body {
            self.state().pending_bodies.insert((frame.from, body.tag), body);
        }
    }

    /// MPI cannot take a send back, so its sender is released only by a receive.
    pub(super) fn discard_bodies(&self) {
        let pending_bodies = std::mem::take(&mut self.state().pending_bodies);
        for ((from, _), body) in pending_bodies {
            let mut scratch = Buffer::with_capacity(body.length);
            self.wire.receive_body(from, body, scratch.grow(body.length));
        }
    }

    fn receive_body(&self, from: usize, body: Body, bytes: &mut [u8]) {
        self.state().pending_bodies.remove(&(from, body.tag));
        self.wire.receive_body(from, body, bytes);
    }
}

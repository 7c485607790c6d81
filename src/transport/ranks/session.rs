//! One collective call: the frames that its members exchange, and the check that they agree.

use std::cell::RefCell;
use std::collections::VecDeque;

use bytemuck::Pod;

use super::Ranks;
use super::frame::{Frame, FrameBuilder, Kind, malformed};
use crate::barrier;
use crate::call::Operation;
use crate::error::Result;
use crate::strided::{Source, Target};
use crate::transport::backend::{Collective, Progress};
use crate::transport::wire::{SendScope, Unsent};
use crate::wait::Awaited;

/// What this PE has sent to a peer that may not have taken effect.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Unconfirmed {
    #[default]
    Nothing,
    /// Messages and additions to signals, which only their target can see.
    ForTarget,
    /// Puts and posts, whose effects any PE can ask the target about.
    ForAll,
}

/// A peer's frames for the collectives to come. Two PEs make them in the same order, since every
/// collective is a barrier.
#[derive(Default)]
pub(super) struct Rounds {
    of_job: VecDeque<Frame>,
    of_exit: VecDeque<Frame>,
}

impl Rounds {
    fn of(&mut self, kind: Kind) -> &mut VecDeque<Frame> {
        if kind == Kind::Round { &mut self.of_job } else { &mut self.of_exit }
    }
}

/// One collective in progress. Each first sends to the next member and first receives from the
/// previous one, so if any two calls differ, some member finds out. Members are named by rank in
/// the team.
pub(super) struct Session<'a> {
    backend: &'a Ranks,
    op: Collective<'a>,
    kind: Kind,
    unsent: RefCell<Vec<Unsent>>,
}

impl Ranks {
    /// Makes all that this PE has sent to members take effect before they can leave. `will_send`
    /// says whether it will send a frame to the member that many places ahead.
    pub(super) fn begin_session<'a>(
        &'a self,
        op: Collective<'a>,
        will_send: fn(usize) -> bool,
    ) -> Result<Session<'a>> {
        let Collective { member, call, .. } = op;
        let (members, size) = (member.team.members(), member.size());
        let mut unflushed = Vec::new();
        for ahead in 1..size {
            let pe = members[(member.rank + ahead) % size];
            let unconfirmed =
                self.known_peer(pe).map(|mut peer| std::mem::take(&mut peer.unconfirmed));
            match unconfirmed.unwrap_or_default() {
                Unconfirmed::Nothing => {}
                Unconfirmed::ForTarget if will_send(ahead) => {}
                _ => unflushed.push(pe),
            }
        }
        self.flush(&unflushed, call)?;
        let is_exit = call.operation.is(&Operation::RETURN);
        let kind = if is_exit { Kind::ExitRound } else { Kind::Round };
        Ok(Session { backend: self, op, kind, unsent: RefCell::default() })
    }

    pub(super) fn accept_round(&self, frame: Frame) {
        self.peer(frame.from).rounds.of(frame.kind).push_back(frame);
    }
}

impl Session<'_> {
    /// Sends `part` inside its frame, so that it leaves whatever its receiver is waiting for.
    pub(super) fn send(&self, rank: usize, part: &[u64]) {
        let builder =
            self.fields(FrameBuilder::with_room(self.kind, size_of_val(part)), part.len());
        self.send_frame(rank, builder.data(bytemuck::cast_slice(part)));
    }

    /// Sends `part` uncopied. No request is served while `scope` waits for the send, so every
    /// member must be known to have begun its session before that scope ends.
    pub(super) fn send_borrowed<'a, T: Pod>(
        &self,
        rank: usize,
        part: &'a [T],
        scope: &SendScope<'_, 'a>,
    ) {
        let (to, fields) = (self.pe(rank), |builder| self.fields(builder, part.len()));
        self.send_frame(
            rank,
            self.backend.encode(to, self.kind, fields, Source::whole(part), Some(scope)),
        );
    }

    pub(super) fn recv<T: Pod>(&self, rank: usize) -> Result<Vec<T>> {
        let (mut frame, length) = self.next_frame(rank)?;
        let mut part = bytemuck::zeroed_vec(length);
        self.backend.decode(&mut frame, &mut Target::whole_mut(&mut part))?;
        Ok(part)
    }

    /// The members have agreed on the length.
    pub(super) fn recv_into<T: Pod>(&self, rank: usize, part: &mut [T]) -> Result {
        let (mut frame, length) = self.next_frame(rank)?;
        if length != part.len() {
            malformed();
        }
        self.backend.decode(&mut frame, &mut Target::whole_mut(part))
    }

    /// Waits until this PE's frames have left, so that no member has to wait for its next primitive.
    pub(super) fn finish(self) -> Result {
        let (wire, unsent) = (&self.backend.wire, self.unsent.into_inner());
        let have_left = || unsent.iter().all(|&frame| wire.has_sent(frame));
        // This wait can end with no frame arriving, so the PE does not count as idle.
        self.backend.poll_until(have_left, |backoff| backoff.pause(|| true))
    }

    fn pe(&self, rank: usize) -> usize {
        self.op.member.team.members()[rank]
    }

    /// The call's own, after the number that tells its group from others.
    fn arguments(&self) -> impl Iterator<Item = (&'static str, usize)> {
        [("group", self.op.member.team.label())]
            .into_iter()
            .chain(self.op.arguments.iter().copied())
    }

    fn fields(&self, builder: FrameBuilder, length: usize) -> FrameBuilder {
        let builder = builder.call(self.op.call).number(length);
        self.arguments().fold(builder, |builder, (_, value)| builder.number(value))
    }

    fn send_frame(&self, rank: usize, builder: FrameBuilder) {
        self.unsent.borrow_mut().extend(self.backend.send_frame(self.pe(rank), builder));
    }

    /// With the number of elements that it brings.
    fn next_frame(&self, rank: usize) -> Result<(Frame, usize)> {
        let (&Self { backend, kind, op: Collective { call, .. }, .. }, from) =
            (self, self.pe(rank));
        let awaited = Awaited::Team(self.op.member.team.shared_members().clone());
        backend.wait(call, awaited, || !backend.peer(from).rounds.of(kind).is_empty())?;
        let frame =
            backend.peer(from).rounds.of(kind).pop_front().expect("the wait ended with one");

        let mut fields = frame.fields();
        let (theirs, length) = (fields.call(), fields.number());
        let is_same_call = theirs.matches(call);
        let differing: Vec<_> = (self.arguments().filter(|_| is_same_call))
            .map(|(name, own)| (name, [own, fields.number()]))
            .filter(|(_, [own, other])| own != other)
            .collect();
        if !is_same_call || !differing.is_empty() {
            let error =
                barrier::mismatch([(backend.context.id(), &call), (from, &theirs)], &differing);
            return Err(backend.context.waiter.fail(error));
        }
        Ok((frame, length))
    }
}

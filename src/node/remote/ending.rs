//! The end of a run: who has returned, and the one outcome that every rank reports.

use super::{Remote, Run};
use crate::call::{Call, Operation};
use crate::error::{Error, ErrorKind, Stopped};
use crate::frame::{Frame, FrameBuilder, Kind};
use crate::wait::Awaited;
use crate::wire::{Backoff, Unsent};

#[derive(Default)]
pub(super) enum PeerStatus {
    #[default]
    Working,
    /// It only serves requests.
    Returned,
    /// With its `End`.
    Ended(Frame),
}

/// What the `End`s of all PEs add up to.
#[derive(Default)]
struct Outcome {
    /// The lowest PE's panic, or else the lowest PE's failure.
    failure: Option<Error>,
    unreceived: u64,
}

impl Remote<'_> {
    /// Follows a job that has returned, and comes before it settles.
    pub(crate) fn step_down(self) -> Result<(), Stopped> {
        let (will_settle, has_dealt) =
            (self.node.service.is_open.get(), self.run().dealers.made > 0);
        if will_settle || has_dealt {
            self.others().for_each(|to| _ = self.send(to, FrameBuilder::new(Kind::Returned)));
        }
        if has_dealt && !will_settle {
            // Any PE that is working may yet ask for a chunk.
            let have_returned = || self.others().all(|pe| !self.is_working(pe));
            self.wait(Call::here(&Operation::RETURN), Awaited::Progress, &have_returned)?;
        }
        Ok(())
    }

    /// Follows every job. It waits for all ranks, and gives each of them the same answer.
    pub(crate) fn conclude(self) -> Option<Error> {
        let mut outcome = self.exchange_ends();
        if outcome.failure.is_none() && outcome.unreceived != 0 {
            self.report_unreceived();
            outcome = self.exchange_ends();
        }
        *self.run() = Run::default();
        outcome.failure
    }

    /// If the wait can never end, the PEs whose return has made it so. All that has arrived has been
    /// dealt with.
    pub(super) fn returned_peers(self, awaited: &Awaited) -> Option<Vec<usize>> {
        match *awaited {
            Awaited::Pe(pe) | Awaited::Room { pe, .. } if pe == self.node.id() => Some(Vec::new()),
            Awaited::Pe(pe) | Awaited::Room { pe, .. } => (!self.is_working(pe)).then(|| vec![pe]),
            Awaited::Reply(pe) => self.has_ended(pe).then(|| vec![pe]),
            Awaited::AnyPe => {
                self.others().all(|pe| !self.is_working(pe)).then(|| self.others().collect())
            }
            Awaited::Progress | Awaited::Team(_) => (self.node.count() == 1).then(Vec::new),
        }
    }

    /// Tells the others of a failure at once, since this PE may need them to discard a body before
    /// it can leave its job.
    pub(super) fn broadcast_failure(self) {
        let monitor = self.node.monitor();
        if monitor.check().is_err() && !std::mem::replace(&mut self.run().is_failure_known, true) {
            for to in self.others() {
                self.send(
                    to,
                    monitor.with_failure(|own| FrameBuilder::new(Kind::Failed).failure(own)),
                );
            }
        }
    }

    pub(super) fn accept_failure(self, frame: &Frame) {
        if let Some(error) = frame.fields().failure() {
            self.run().is_failure_known = true;
            self.node.waiter.fail(error);
        }
    }

    pub(super) fn accept_end(self, frame: Frame) {
        self.accept_failure(&frame);
        let from = frame.from;
        self.peer(from).status = PeerStatus::Ended(frame);
    }

    /// Returns with nothing of this PE's in transit, in either direction.
    fn exchange_ends(self) -> Outcome {
        let (wire, pes, balance) = (&self.link.wire, self.node.count(), self.run().mail.balance);
        let end = |own: Option<&Error>| FrameBuilder::new(Kind::End).failure(own).word(balance);
        let send = |to| self.send(to, self.node.monitor().with_failure(end));
        let mut unsent: Vec<Unsent> = (0..pes).filter_map(send).collect();
        self.run().has_ended = true;

        let (mut backoff, mut awaited) = (Backoff::default(), 0..pes);
        while !awaited.is_empty() || !unsent.is_empty() || wire.has_bodies_out() {
            if !self.poll_wire() {
                backoff.pause(|| wire.is_busy());
            }
            awaited.start = awaited.clone().find(|&pe| !self.has_ended(pe)).unwrap_or(pes);
            unsent.retain(|&frame| !wire.has_sent(frame));
        }

        let (mut run, mut outcome) = (self.run(), Outcome::default());
        for peer in &mut run.peers {
            if let PeerStatus::Ended(end) = std::mem::take(&mut peer.status) {
                outcome.add(&end);
            }
        }
        run.has_ended = false;
        self.link.arrivals.borrow_mut().extend(run.early.drain(..));
        outcome
    }

    fn others(self) -> impl Iterator<Item = usize> {
        let own = self.node.id();
        (0..self.node.count()).filter(move |&pe| pe != own)
    }

    fn is_working(self, pe: usize) -> bool {
        matches!(self.peer(pe).status, PeerStatus::Working)
    }

    pub(super) fn has_ended(self, pe: usize) -> bool {
        matches!(self.peer(pe).status, PeerStatus::Ended(_))
    }
}

impl Outcome {
    fn add(&mut self, end: &Frame) {
        let mut fields = end.fields();
        let failures = self.failure.take().into_iter().chain(fields.failure());
        self.failure = failures.min_by_key(|failure| failure.kind() != ErrorKind::Panic);
        self.unreceived = self.unreceived.wrapping_add(fields.word());
    }
}

//! The start and the end of a run: who has returned, and the one outcome that every rank reports.

use super::frame::{Frame, FrameBuilder, Kind};
use super::{Peer, Ranks, RunState};
use crate::call::{Call, Operation};
use crate::error::{Error, ErrorKind, Result};
use crate::sync::panicking;
use crate::transport::backend::{Backend, Outcome, Progress};
use crate::transport::wire::{Backoff, Unsent};
use crate::wait::Awaited;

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
struct Totals {
    /// The lowest PE's panic, or else the lowest PE's failure.
    failure: Option<Error>,
    unreceived: u64,
}

impl Backend for Ranks {
    fn begin_run(&self) {
        let peers = (0..self.context.count()).map(|_| Peer::default()).collect();
        *self.state() = RunState { peers, began_in_panic: panicking(), ..RunState::default() };
        self.context.has_background_work.set(true);
    }

    fn finish_job(&self, settle: impl FnOnce() -> Result) -> Result {
        let will_settle = self.context.service.is_open.get();
        let hosts_loops = self.state().symmetric.loops.made > 0;
        if will_settle || hosts_loops {
            self.others().for_each(|to| _ = self.send_frame(to, FrameBuilder::new(Kind::Returned)));
        }
        if hosts_loops && !will_settle {
            // Any PE that is working may yet ask for a chunk.
            let have_returned = || self.others().all(|pe| !self.is_working(pe));
            self.wait(Call::here(&Operation::RETURN), Awaited::Progress, have_returned)?;
        }
        settle()
    }

    fn end_run(&self) -> Outcome {
        let Totals { failure, unreceived } = self.exchange_ends();
        if failure.is_none() && unreceived != 0 {
            return Outcome::Unreceived;
        }
        *self.state() = RunState::default();
        failure.map_or(Outcome::Success, |agreed| Outcome::Failed(Some(agreed)))
    }

    fn report_unreceived(&self) {
        self.report_first_message();
    }
}

impl Ranks {
    /// If the wait can never end, the PEs whose return has made it so. All that has arrived has been
    /// dealt with.
    pub(super) fn returned_peers(&self, awaited: &Awaited) -> Option<Vec<usize>> {
        match *awaited {
            Awaited::Pe(pe) | Awaited::Room { pe, .. } if pe == self.context.id() => {
                Some(Vec::new())
            }
            Awaited::Pe(pe) | Awaited::Room { pe, .. } => (!self.is_working(pe)).then(|| vec![pe]),
            Awaited::Reply(pe) => self.has_ended(pe).then(|| vec![pe]),
            Awaited::AnyPe => {
                self.others().all(|pe| !self.is_working(pe)).then(|| self.others().collect())
            }
            Awaited::Progress | Awaited::Team(_) => (self.context.count() == 1).then(Vec::new),
        }
    }

    /// Tells the others of a failure at once, since this PE may need them to discard a body before
    /// it can leave its job.
    pub(super) fn broadcast_failure(&self) {
        let monitor = self.context.monitor();
        if monitor.check().is_err() && !std::mem::replace(&mut self.state().is_failure_known, true)
        {
            for to in self.others() {
                self.send_frame(
                    to,
                    monitor.with_failure(|own| FrameBuilder::new(Kind::Failed).failure(own)),
                );
            }
        }
    }

    pub(super) fn accept_failure(&self, frame: &Frame) {
        if let Some(error) = frame.fields().failure() {
            self.state().is_failure_known = true;
            self.context.waiter.fail(error);
        }
    }

    pub(super) fn accept_end(&self, frame: Frame) {
        self.accept_failure(&frame);
        let from = frame.from;
        self.peer(from).status = PeerStatus::Ended(frame);
    }

    /// Returns with nothing of this PE's in transit, in either direction.
    fn exchange_ends(&self) -> Totals {
        let (wire, pes, balance) =
            (&self.wire, self.context.count(), self.state().messages.balance);
        let end = |own: Option<&Error>| FrameBuilder::new(Kind::End).failure(own).word(balance);
        let send = |to| self.send_frame(to, self.context.monitor().with_failure(end));
        let mut unsent: Vec<Unsent> = (0..pes).filter_map(send).collect();
        self.state().has_ended = true;

        let (mut backoff, mut awaited) = (Backoff::default(), 0..pes);
        while !awaited.is_empty() || !unsent.is_empty() || wire.has_bodies_out() {
            if !self.poll_wire() {
                backoff.pause(|| wire.is_busy());
            }
            awaited.start = awaited.clone().find(|&pe| !self.has_ended(pe)).unwrap_or(pes);
            unsent.retain(|&frame| !wire.has_sent(frame));
        }

        let (mut run, mut totals) = (self.state(), Totals::default());
        for peer in &mut run.peers {
            if let PeerStatus::Ended(end) = std::mem::take(&mut peer.status) {
                totals.add(&end);
            }
        }
        run.has_ended = false;
        self.arrivals.borrow_mut().extend(run.early.drain(..));
        totals
    }

    fn others(&self) -> impl Iterator<Item = usize> {
        let own = self.context.id();
        (0..self.context.count()).filter(move |&pe| pe != own)
    }

    fn is_working(&self, pe: usize) -> bool {
        matches!(self.peer(pe).status, PeerStatus::Working)
    }

    pub(super) fn has_ended(&self, pe: usize) -> bool {
        matches!(self.peer(pe).status, PeerStatus::Ended(_))
    }
}

impl Totals {
    fn add(&mut self, end: &Frame) {
        let mut fields = end.fields();
        let failures = self.failure.take().into_iter().chain(fields.failure());
        self.failure = failures.min_by_key(|failure| failure.kind() != ErrorKind::Panic);
        self.unreceived = self.unreceived.wrapping_add(fields.word());
    }
}

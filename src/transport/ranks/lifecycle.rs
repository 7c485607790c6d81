//! The start and the end of a run, and the one outcome that every rank reports.

use super::frame::{Frame, FrameBuilder, Kind};
use super::{Ranks, RunState};
use crate::error::{Error, ErrorKind, Result};
use crate::transport::backend::{Backend, Outcome};
use crate::transport::doubling::{self, Step};
use crate::transport::wire::{self, Backoff, Unsent};
use crate::wait::BackgroundWork;

impl Backend for Ranks {
    fn begin_run(&self) {
        self.state().peers.resize_with(self.context.count(), || None);
        self.context.has_background_work.set(true);
    }

    fn finish_job(&self, settle: impl FnOnce() -> Result) -> Result {
        settle()
    }

    fn end_run(&self) -> Outcome {
        self.broadcast_failure();
        self.state().has_ended = true;
        let mut unsent = Vec::new();
        let is_clean = self.agree_on_success(&mut unsent);
        let failure = if is_clean { None } else { self.exchange_failures(&mut unsent) };
        let mut backoff = Backoff::default();
        while !unsent.iter().all(|&frame| self.wire.has_sent(frame)) || self.wire.has_bodies_out() {
            if !self.poll_wire() {
                backoff.pause(|| true);
            }
        }

        self.epoch.set(self.epoch.get() + 1);
        let RunState { peers, early, .. } = self.state.take();
        self.arrivals.borrow_mut().extend(early);
        if !is_clean && failure.is_none() {
            // The report needs the messages that are left.
            self.state().peers = peers;
            return Outcome::Unreceived;
        }
        failure.map_or(Outcome::Success, |agreed| Outcome::Failed(Some(agreed)))
    }

    fn clear(&self) {
        self.mailbox.clear();
    }
}

impl Ranks {
    /// Tells the others of a failure at once, since this PE may need them to discard a body before
    /// it can leave its job.
    pub(super) fn broadcast_failure(&self) {
        let monitor = self.context.monitor();
        if monitor.check().is_err() && !std::mem::replace(&mut self.state().is_failure_known, true)
        {
            for to in (0..self.context.count()).filter(|&pe| pe != self.context.id()) {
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

    /// A rank that exits may have finished this run, but only if this PE has ended too.
    pub(super) fn accept_exit(&self, from: usize, status: i32) {
        if !self.state().has_ended {
            self.abort_without(from, status);
        }
        self.peer(from).exit_status = Some(status);
    }

    /// An all-reduce: whether no PE has failed, and every message has been received.
    fn agree_on_success(&self, unsent: &mut Vec<Unsent>) -> bool {
        let failures = u64::from(self.context.monitor().check().is_err());
        let mut sums = [failures, self.mailbox.close()];
        for step in doubling::steps(self.context.registry.world.members(), self.context.id()) {
            match step {
                Step::Send(to) => {
                    let end = FrameBuilder::new(Kind::End).word(sums[0]).word(sums[1]);
                    unsent.extend(self.send_frame(to, end));
                }
                Step::Receive(from, operand) => {
                    let end = self.await_end(from);
                    let mut fields = end.fields();
                    sums = sums.map(|own| operand.apply(own, fields.word(), u64::wrapping_add));
                }
            }
        }
        sums == [0, 0]
    }

    /// Gives the lowest PE's panic, or else the lowest PE's failure. Afterwards all that any job
    /// sent to this PE has arrived.
    fn exchange_failures(&self, unsent: &mut Vec<Unsent>) -> Option<Error> {
        let (pes, monitor) = (0..self.context.count(), self.context.monitor());
        let end = |own: Option<&Error>| FrameBuilder::new(Kind::End).failure(own);
        unsent.extend(pes.clone().filter_map(|to| self.send_frame(to, monitor.with_failure(end))));
        let failures = pes.filter_map(|from| self.await_end(from).fields().failure());
        failures.min_by_key(|failure| failure.kind() != ErrorKind::Panic)
    }

    /// A failure does not end this wait. A PE that is still working may ask for a chunk meanwhile.
    fn await_end(&self, from: usize) -> Frame {
        let mut backoff = Backoff::default();
        loop {
            if let Some(end) = self.peer(from).ends.pop_front() {
                return end;
            }
            if let Some(status) = self.peer(from).exit_status {
                self.abort_without(from, status);
            }
            if self.context.monitor().check().is_ok() && self.is_pending() {
                // If this fails, the failure is on record.
                let _ = self.run();
            } else if self.poll_wire() {
                backoff = Backoff::default();
            } else {
                self.idle(&mut backoff, None);
            }
        }
    }

    fn abort_without(&self, pe: usize, status: i32) -> ! {
        let own = self.context.id();
        let cause = format_args!(
            "PE {pe} exited with status {status}, but PE {own} is in a run that needs it"
        );
        wire::abort(cause, status)
    }
}

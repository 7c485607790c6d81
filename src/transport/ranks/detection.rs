//! Finds a deadlock among ranks, by Mattern's four-counter method of detecting termination.
//! `README.md` in this folder has the proof.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Ranks;
use super::frame::{Frame, FrameBuilder, Kind};
use crate::error::{Error, ErrorKind};
use crate::sync::Arc;
use crate::transport::wire::Backoff;
use crate::value::{Packer, Unpacker};
use crate::wait::{self, Blocked, Wait};

/// A PE takes part in a wave once it has been idle for so long. That only limits the traffic.
const IDLE_TIME: Duration = Duration::from_millis(10);

/// A blocked PE, with the two parts of its [`Wait`]. A team of all the PEs travels as an empty list.
type PackedWait = (usize, Option<Vec<usize>>, String);

/// One PE's part in the waves, which go down and up a binary tree whose root is PE 0.
#[derive(Default)]
pub(super) struct Detector {
    /// This PE's frames so far, those of the waves aside.
    pub(super) sent: u64,
    pub(super) received: u64,
    wave: Wave,
}

/// The first wave of a run needs no `Probe` to start it.
#[derive(Default)]
struct Wave {
    /// The frames received in the wave before, if as many had been sent.
    suspicion: Option<u64>,
    has_reported: bool,
    /// How many children have reported, and the totals of their subtrees.
    children: usize,
    sent: u64,
    received: u64,
    /// Gathered only under suspicion.
    waits: Vec<PackedWait>,
}

impl Ranks {
    /// Follows a poll that found nothing, in a wait that only a frame can end. `blocked` is `None`
    /// if the PE has returned.
    pub(super) fn idle(&self, backoff: &mut Backoff, blocked: Option<&Blocked>) {
        if backoff.waited() > IDLE_TIME && self.context.monitor().check().is_ok() {
            self.report_to_parent(blocked);
        }
        backoff.pause(|| self.wire.is_busy());
    }

    pub(super) fn accept_probe(&self, frame: &Frame) {
        self.start_wave(Unpacker::from_words(&frame.fields().words()));
    }

    pub(super) fn accept_tally(&self, frame: &Frame) {
        let (sent, received, waits): (u64, u64, Vec<PackedWait>) =
            Unpacker::from_words(&frame.fields().words());
        let wave = &mut self.state().detector.wave;
        wave.children += 1;
        wave.sent += sent;
        wave.received += received;
        wave.waits.extend(waits);
    }

    fn children(&self) -> std::ops::Range<usize> {
        let first = 2 * self.context.id() + 1;
        first..self.context.count().min(first + 2)
    }

    fn start_wave(&self, suspicion: Option<u64>) {
        self.state().detector.wave = Wave { suspicion, ..Wave::default() };
        for child in self.children() {
            self.transmit(child, FrameBuilder::packed(Kind::Probe, &Packer::to_words(&suspicion)));
        }
    }

    fn report_to_parent(&self, blocked: Option<&Blocked>) {
        let (own, mut run) = (self.context.id(), self.state());
        let Detector { sent, received, wave } = &mut run.detector;
        if wave.has_reported || wave.children < self.children().len() {
            return;
        }
        wave.has_reported = true;
        let (sent, received) = (*sent + wave.sent, *received + wave.received);
        let (suspicion, mut waits) = (wave.suspicion, std::mem::take(&mut wave.waits));
        drop(run);
        if let Some(Wait { team, text }) = suspicion.and(blocked).and_then(Blocked::describe) {
            let is_everyone = |team: &[usize]| team.len() == self.context.count();
            let team = team.map(|team| if is_everyone(&team) { Vec::new() } else { team.to_vec() });
            waits.push((own, team, text));
        }

        if own > 0 {
            let tally = Packer::to_words(&(sent, received, waits));
            self.transmit((own - 1) / 2, FrameBuilder::packed(Kind::Tally, &tally));
        } else if suspicion == Some(sent) {
            self.context.waiter.fail(Error::new(ErrorKind::Deadlock, self.report(waits)));
        } else {
            self.start_wave((sent == received).then_some(received));
        }
    }

    fn report(&self, waits: Vec<PackedWait>) -> String {
        let everyone = self.context.registry.world.shared_members();
        let mut teams = BTreeSet::<Arc<[usize]>>::new();
        // A report tells teams apart by their allocations.
        let mut intern = |members: Vec<usize>| {
            let team = if members.is_empty() { everyone.clone() } else { members.into() };
            let team = teams.get(&team).cloned().unwrap_or(team);
            teams.insert(team.clone());
            team
        };
        let mut pes = Vec::from_iter(everyone.iter().map(|_| None));
        for (pe, team, text) in waits {
            pes[pe] = Some(Wait { team: team.map(&mut intern), text });
        }
        wait::report(&pes)
    }
}

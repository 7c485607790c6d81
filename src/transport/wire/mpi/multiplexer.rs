//! Shares one stream of frames among the machines of a process.
//!
//! A frame ends with its machine's number. Making a machine therefore needs no collective call, and
//! the news that a rank is exiting comes after all else that it sent.

use std::collections::{BTreeMap, VecDeque};

use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;

use super::bodies::Bodies;
use super::calls::Channel;
use super::frames::Frames;
use crate::transport::wire::{Arrival, Buffer};

/// Counts the machines that a process has made.
pub(super) type MachineNumber = u64;

/// In place of a machine's number, after an exit status.
const EXITING: MachineNumber = MachineNumber::MAX;

pub(super) struct Multiplexer {
    pub(super) rank: usize,
    pub(super) ranks: usize,
    pub(super) frames: Frames,
    pub(super) bodies: Bodies,
    /// Carries only what MPI sends to make the program's communicators.
    pub(super) parent: Channel,
    router: Router,
}

#[derive(Default)]
struct Router {
    machines: MachineNumber,
    /// A faster rank may fill one before this process has made the machine.
    inboxes: BTreeMap<MachineNumber, VecDeque<Arrival>>,
    /// Ranks, with their statuses.
    exits: Vec<(usize, i32)>,
}

impl Multiplexer {
    /// Collective.
    pub(super) fn new(world: &SimpleCommunicator) -> Self {
        let (rank, ranks) = (world.rank() as usize, world.size() as usize);
        let frames = Frames::new(Channel::new(world), ranks);
        let bodies = Bodies::new(Channel::new(world));
        Self { rank, ranks, frames, bodies, parent: Channel::new(world), router: Router::default() }
    }

    pub(super) fn add_machine(&mut self) -> MachineNumber {
        self.router.machines += 1;
        self.router.inbox(self.router.machines);
        self.router.machines
    }

    pub(super) fn remove_machine(&mut self, machine: MachineNumber) {
        self.router.inboxes.remove(&machine);
    }

    pub(super) fn send(
        &mut self,
        machine: MachineNumber,
        to: usize,
        mut frame: Buffer,
    ) -> Option<u64> {
        frame.extend(machine.to_le_bytes());
        self.frames.send(to, frame)
    }

    pub(super) fn poll(&mut self) {
        self.frames.poll(|from, frame| self.router.route(from, frame));
        self.bodies.poll();
    }

    pub(super) fn inbox(&mut self, machine: MachineNumber) -> &mut VecDeque<Arrival> {
        self.router.inbox(machine)
    }

    pub(super) fn announce_exit(&mut self, status: i32) {
        for to in 0..self.ranks {
            let mut frame = Buffer::with_capacity(0);
            frame.extend(status.to_le_bytes());
            self.send(EXITING, to, frame);
        }
    }

    pub(super) fn are_all_exiting(&self) -> bool {
        self.router.exits.len() == self.ranks && !self.frames.is_busy()
    }
}

impl Router {
    fn route(&mut self, from: usize, mut frame: Buffer) {
        let Some((contents, machine)) = frame.split_last_chunk() else { return };
        match MachineNumber::from_le_bytes(*machine) {
            EXITING => {
                let status = contents.try_into().map_or(1, i32::from_le_bytes);
                self.exits.push((from, status));
                for inbox in self.inboxes.values_mut() {
                    inbox.push_back(Arrival { from, frame: Err(status) });
                }
            }
            // A frame can outlive its run, and so its machine.
            machine if machine <= self.machines && !self.inboxes.contains_key(&machine) => {}
            machine => {
                let length = contents.len();
                frame.truncate(length);
                self.inbox(machine).push_back(Arrival { from, frame: Ok(frame) });
            }
        }
    }

    fn inbox(&mut self, machine: MachineNumber) -> &mut VecDeque<Arrival> {
        let exits = self.exits.iter().map(|&(from, status)| Arrival { from, frame: Err(status) });
        self.inboxes.entry(machine).or_insert_with(|| exits.collect())
    }
}

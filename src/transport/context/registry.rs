//! The state that the PEs of one machine share, within one process.

use super::requests::Request;
use crate::barrier::{Barriers, Team};
use crate::sync::{Arc, AtomicU64, CachePadded, Mutex, Relaxed, unique_number};
use crate::transport::kind::Transport;
use crate::transport::queue::Listeners;
use crate::wait::Monitor;

pub(crate) struct Registry {
    /// Never `Auto`.
    pub(crate) transport: Transport,
    /// How many of the PEs are in this process.
    pub(crate) local_pes: usize,
    pub(crate) monitor: Arc<Monitor>,
    pub(crate) world: Team,
    /// Where PEs that have returned wait, and go on serving, until every post has run.
    pub(crate) exit: Team,
    /// The machines whose jobs are waiting for the current run, if a PE called it.
    pub(crate) callers: Mutex<Vec<Arc<Registry>>>,
    pub(crate) buffer_limit: usize,
    pub(super) requests: Arc<Listeners<Request>>,
    barriers: Barriers,
    machine: u64,
    runs: CachePadded<AtomicU64>,
}

/// Tells one run from every other, on any machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RunId {
    machine: u64,
    run: u64,
}

impl Registry {
    /// `everyone` makes a team of all the machine's PEs.
    pub(in crate::transport) fn new(
        transport: Transport,
        local_pes: usize,
        everyone: impl Fn() -> Team,
        barriers: Barriers,
        buffer_limit: usize,
    ) -> Arc<Self> {
        let (world, exit) = (everyone(), everyone());
        let pes = world.members().len();
        Arc::new(Self {
            transport,
            local_pes,
            monitor: Arc::new(Monitor::new(pes, barriers.is_oversubscribed)),
            world,
            exit,
            callers: Mutex::default(),
            buffer_limit,
            requests: Listeners::new(pes),
            barriers,
            machine: unique_number(),
            runs: CachePadded::default(),
        })
    }

    pub(crate) fn team(&self, members: Arc<[usize]>, master: usize) -> Team {
        Team::new(members, master, &self.barriers)
    }

    /// For the caller of a run, before any PE has started.
    #[inline]
    pub(crate) fn begin_run(&self) {
        self.runs.store(self.runs.load(Relaxed) + 1, Relaxed);
    }

    /// Forgets what a failed run left half done. No PE may be in a job.
    pub(crate) fn reset(&self) {
        self.world.reset();
        self.exit.reset();
    }

    #[inline]
    pub(super) fn run_id(&self) -> RunId {
        RunId { machine: self.machine, run: self.runs.load(Relaxed) }
    }
}

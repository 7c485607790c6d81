//! What the PEs of one machine share.

use super::messages::Message;
use super::requests::Request;
use crate::barrier::{BarrierKind, Team};
use crate::queue::Listeners;
use crate::rendezvous::Rendezvous;
use crate::sync::{Arc, AtomicU64, CachePadded, Mutex, Relaxed, unique_number};
use crate::wait::Monitor;
use crate::wire;

pub(crate) struct Registry {
    pub(crate) monitor: Arc<Monitor>,
    pub(crate) world: Team,
    /// Where PEs that have returned wait, and go on serving, until every post has run.
    pub(crate) exit: Team,
    /// The machines whose jobs are waiting for the current run, if a PE called it.
    pub(crate) callers: Mutex<Vec<Arc<Registry>>>,
    pub(super) buffer_limit: usize,
    pub(super) messages: Arc<Listeners<Message>>,
    pub(super) requests: Arc<Listeners<Request>>,
    pub(super) rendezvous: Box<[CachePadded<Rendezvous>]>,
    /// Messages sent less messages received, summed over the PEs that have returned. It wraps.
    pub(super) unreceived: CachePadded<AtomicU64>,
    rank: Option<usize>,
    barrier: BarrierKind,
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
    pub(crate) fn new(
        pes: usize,
        barrier: BarrierKind,
        oversubscribed: bool,
        buffer_limit: usize,
    ) -> Self {
        let everyone = || Team::new((0..pes).collect(), 0, barrier, oversubscribed);
        Self::with_teams(pes, everyone, barrier, oversubscribed, buffer_limit)
    }

    /// For the one PE that a process has, of a machine that spans `ranks`.
    pub(crate) fn of_rank(rank: usize, ranks: usize, buffer_limit: usize) -> Self {
        let everyone = || Team::of_ranks((0..ranks).collect(), 0);
        // Nothing tells how many ranks share a core, so a loop that polls in vain always yields.
        let registry = Self::with_teams(ranks, everyone, BarrierKind::Auto, true, buffer_limit);
        Self { rank: Some(rank), ..registry }
    }

    fn with_teams(
        pes: usize,
        everyone: impl Fn() -> Team,
        barrier: BarrierKind,
        oversubscribed: bool,
        buffer_limit: usize,
    ) -> Self {
        Self {
            rank: None,
            monitor: Arc::new(Monitor::new(pes, oversubscribed)),
            world: everyone(),
            exit: everyone(),
            callers: Mutex::default(),
            buffer_limit,
            messages: Listeners::new(pes),
            requests: Listeners::new(pes),
            rendezvous: (0..pes).map(|_| CachePadded::default()).collect(),
            unreceived: CachePadded::default(),
            barrier,
            machine: unique_number(),
            runs: CachePadded::default(),
        }
    }

    /// This process's one PE, if the machine spans ranks.
    #[inline]
    pub(crate) fn rank(&self) -> Option<usize> {
        self.rank.filter(|_| wire::IS_BUILT_IN)
    }

    /// How many of the PEs are in this process.
    #[inline]
    pub(crate) fn own_pes(&self) -> usize {
        if self.rank().is_some() { 1 } else { self.world.members().len() }
    }

    pub(crate) fn team(&self, members: Arc<[usize]>, master: usize) -> Team {
        Team::new(members, master, self.barrier, self.monitor.is_oversubscribed())
    }

    /// For the caller of a run, before any PE has started.
    #[inline]
    pub(crate) fn begin_run(&self) {
        self.runs.store(self.runs.load(Relaxed) + 1, Relaxed);
    }

    /// For the caller of a run, once every PE has returned.
    #[inline]
    pub(crate) fn has_unreceived(&self) -> bool {
        self.unreceived.load(Relaxed) != 0
    }

    /// Forgets what a failed run left half done. No PE may be in a job.
    pub(crate) fn reset(&self) {
        self.world.reset();
        self.exit.reset();
        self.unreceived.store(0, Relaxed);
    }

    #[inline]
    pub(super) fn run_id(&self) -> RunId {
        RunId { machine: self.machine, run: self.runs.load(Relaxed) }
    }
}

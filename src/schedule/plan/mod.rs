//! What a scheduler decides: the steps of each PE.

pub(super) mod forecast;
pub(super) mod placement;
pub(super) mod rerun;

use super::graph::dag::Task;

/// A barrier is a signal from each of its PEs, after which each awaits the others'.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Run(Task),
    /// Tells the other PEs that the steps before this one are done.
    Signal,
    /// Waits until `pe` has given so many signals.
    Await {
        pe: u32,
        signals: u32,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    /// One for each PE that takes part. There is at least one.
    pub(crate) lanes: Vec<Vec<Step>>,
    /// The edges that were given a barrier or a wait of their own.
    pub(crate) synchronised_edges: usize,
}

/// What cooperation is taken to cost, in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Latencies {
    /// From a signal until another PE has seen it.
    pub(crate) signal: f64,
    /// To fetch one value from another PE.
    pub(crate) transfer: f64,
}

impl Latencies {
    /// The cost of two PEs owning values that are neighbours in memory. Their cache lines, or those
    /// that the hardware prefetches, move between the cores.
    pub(super) fn false_sharing(self) -> f64 {
        self.signal / 12.0
    }
}

//! A simulator of a clocked barrier machine, on which timing can stand in for a barrier.
//!
#![doc = include_str!("../../../docs/simulator.md")]

mod insertion;
mod simulation;
mod stream;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

pub use simulation::{Activity, Edges, Extremes, Simulation, Slot};

use super::Graph;
use super::graph::dag::Task;
use super::plan::Latencies;
use super::planners::paper;
use crate::{Error, ErrorKind, Machine};

/// A machine whose PEs share a clock. All times are in its cycles.
///
/// ```
/// let mut graph = cenju::Graph::new();
/// graph.add(0.0, []);
/// graph.add(0.0, []);
/// let simulation = cenju::clocked::Simulator::new(2).simulate(&graph, &[3..=3, 1..=5])?;
/// assert_eq!((simulation.length.least, simulation.length.greatest), (3, 5));
/// # Ok::<(), cenju::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Simulator {
    pes: usize,
    barrier: u32,
    transfer: u32,
}

impl Simulator {
    /// A machine with from 1 to [`Machine::MAX_PES`] PEs, on which a barrier and a transfer each
    /// take one cycle.
    ///
    /// ```
    /// let error = cenju::clocked::Simulator::new(0).simulate(&cenju::Graph::new(), &[]);
    /// assert_eq!(error.unwrap_err().kind(), cenju::ErrorKind::Setting);
    /// ```
    pub fn new(pes: usize) -> Self {
        Self { pes, barrier: 1, transfer: 1 }
    }

    /// The time from the later arrival at a barrier until both its PEs go on.
    ///
    /// ```
    /// let slow_to_meet = cenju::clocked::Simulator::new(4).barrier(10);
    /// ```
    #[must_use]
    pub fn barrier(self, cycles: u32) -> Self {
        Self { barrier: cycles, ..self }
    }

    /// The time that one PE takes to send a value, and that another takes to receive it.
    ///
    /// ```
    /// let with_shared_registers = cenju::clocked::Simulator::new(4).transfer(0);
    /// ```
    #[must_use]
    pub fn transfer(self, cycles: u32) -> Self {
        Self { transfer: cycles, ..self }
    }

    /// Schedules `graph`, given that task `k` takes some time in `times[k]`. The graph's own costs
    /// are checked, but not used.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Setting`] if the number of PEs is out of range. [`ErrorKind::Misuse`] unless
    /// there is one range for each task, and none is empty. Also any mistake in the graph, such as
    /// an [`ErrorKind::Cycle`].
    ///
    /// ```
    /// let mut graph = cenju::Graph::new();
    /// graph.add(0.0, []);
    /// let error = cenju::clocked::Simulator::new(2).simulate(&graph, &[]).unwrap_err();
    /// assert_eq!(error.to_string(), "there must be one time for each task: 1, not 0");
    /// ```
    #[inline]
    pub fn simulate(
        &self,
        graph: &Graph,
        times: &[RangeInclusive<u32>],
    ) -> Result<Simulation, Error> {
        self.check(graph.len(), times)?;
        let dag = graph.checked()?;
        // Whether a task is followed by a send depends on where its readers go, and a send that is
        // added late would spoil the timing of all that follows it. So assignment comes first.
        let latencies = Latencies { signal: self.barrier.into(), transfer: self.transfer.into() };
        let greatest = |task: Task| f64::from(*times[task as usize].end());
        let assignment = paper::assign(&dag, greatest, self.pes, latencies);
        let costs = insertion::Costs { times, barrier: self.barrier, transfer: self.transfer };
        Ok(insertion::simulate(&dag, &assignment, &costs, self.pes))
    }

    #[inline]
    fn check(&self, tasks: usize, times: &[RangeInclusive<u32>]) -> Result<(), Error> {
        if !(1..=Machine::MAX_PES).contains(&self.pes) {
            let message =
                format!("a machine has from 1 to {} PEs, not {}", Machine::MAX_PES, self.pes);
            return Err(Error::new(ErrorKind::Setting, message));
        }
        let mistake = if times.len() != tasks {
            format!("there must be one time for each task: {tasks}, not {}", times.len())
        } else if let Some(task) = times.iter().position(RangeInclusive::is_empty) {
            format!("task {task} takes {:?} cycles, which is an empty range", times[task])
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Misuse, mistake))
    }
}

//! An owner for each task, and what that does to the tasks' times.

use super::Latencies;
use crate::schedule::graph::dag::{Dag, Task};

pub(crate) struct Placement<'a> {
    pub(crate) dag: &'a Dag<'a>,
    pub(crate) pes: usize,
    pub(crate) latencies: Latencies,
    owners: Vec<u32>,
    /// Each task's cost, with that of the values that it moves between PEs.
    times: Vec<f64>,
}

impl<'a> Placement<'a> {
    #[inline]
    pub(crate) fn new(
        dag: &'a Dag<'a>,
        owners: Vec<u32>,
        pes: usize,
        latencies: Latencies,
    ) -> Self {
        let mut times: Vec<_> = (0..dag.len() as Task).map(|task| dag.cost(task)).collect();
        let mut last_fetched = vec![Task::MAX; pes];
        for (task, &owner) in (0..).zip(&owners) {
            let mut is_exported = false;
            for &reader in dag.readers(task) {
                let pe = owners[reader as usize];
                if pe != owner && std::mem::replace(&mut last_fetched[pe as usize], task) != task {
                    times[reader as usize] += latencies.transfer;
                    is_exported = true;
                }
            }
            if task > 0 && owners[task as usize - 1] != owner {
                times[task as usize] += latencies.false_sharing();
            }
            // To write the value in the next run, its owner must take it back from other caches.
            if is_exported {
                times[task as usize] += latencies.transfer;
            }
        }
        Self { dag, pes, latencies, owners, times }
    }

    pub(crate) fn owner(&self, task: Task) -> usize {
        self.owners[task as usize] as usize
    }

    pub(crate) fn time(&self, task: Task) -> f64 {
        self.times[task as usize]
    }

    /// Every task, in falling order of bottom level.
    #[inline]
    pub(crate) fn most_urgent_first(&self) -> Vec<Task> {
        let delay = |task, reader| match self.owner(task) == self.owner(reader) {
            true => 0.0,
            false => self.latencies.signal,
        };
        self.dag.by_bottom_level(|task| self.time(task), delay)
    }
}

//! The waits for anti-dependences, which let one run follow another with no barrier: a task may
//! overwrite its value only when the other PEs have read the old one.

use super::{Plan, Step};
use crate::schedule::graph::dag::Dag;

/// Before a step, its PE waits until `pe` had given so many signals in the previous run. Each PE's
/// run ends with one signal more than its plan shows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wait {
    pub(crate) before: usize,
    pub(crate) pe: u32,
    pub(crate) signals: u32,
}

/// For each lane, in order.
#[inline]
pub(crate) fn waits(dag: &Dag<'_>, plan: &Plan) -> Vec<Vec<Wait>> {
    // Each task's PE, and the first signal after it.
    let mut announced = vec![(0, 0); dag.len()];
    for (steps, pe) in plan.lanes.iter().zip(0..) {
        let mut signals = 1;
        for step in steps {
            match *step {
                Step::Run(task) => announced[task as usize] = (pe, signals),
                Step::Signal => signals += 1,
                Step::Await { .. } => {}
            }
        }
    }

    let lane = |(steps, own): (&Vec<Step>, u32)| {
        // The PE has itself been through the previous run, and all its waits.
        let mut known = vec![0; plan.lanes.len()];
        for step in steps {
            if let Step::Await { pe, signals } = *step {
                known[pe as usize] = signals.max(known[pe as usize]);
            }
        }
        let mut waits = Vec::new();
        for (before, step) in steps.iter().enumerate() {
            match *step {
                Step::Run(task) => {
                    for &reader in dag.readers(task) {
                        let (pe, signals) = announced[reader as usize];
                        if pe != own && signals > known[pe as usize] {
                            known[pe as usize] = signals;
                            waits.push(Wait { before, pe, signals });
                        }
                    }
                }
                // A PE that has begun this run has finished the last.
                Step::Await { pe, .. } => known[pe as usize] = u32::MAX,
                Step::Signal => {}
            }
        }
        waits
    };
    plan.lanes.iter().zip(0..).map(lane).collect()
}

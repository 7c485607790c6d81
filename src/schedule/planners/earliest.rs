//! List scheduling, for tasks that are long beside a transfer.

use crate::schedule::graph::dag::{Dag, Task};
use crate::schedule::plan::Latencies;

/// Gives each task, the most urgent first, to the PE on which it can start earliest.
pub(crate) fn owners(dag: &Dag<'_>, pes: usize, latencies: Latencies) -> Vec<u32> {
    let (mut owners, mut ends) = (vec![0; dag.len()], vec![0.0; dag.len()]);
    let mut free_at = vec![0.0_f64; pes];
    let delay = latencies.signal + latencies.transfer;
    for task in dag.by_bottom_level(|task| dag.cost(task), |_, _| 0.0) {
        let done = |&input: &Task| (ends[input as usize], owners[input as usize] as usize);
        let inputs = || dag.inputs(task).iter().map(done);
        // Only the owner of the last input to end can be spared the delay for that one.
        let latest = inputs().max_by(|a, b| f64::total_cmp(&a.0, &b.0));
        let idlest = (0..pes).min_by(|&a, &b| free_at[a].total_cmp(&free_at[b]));
        let start_on = |pe: usize| {
            let arrivals = inputs().map(|(end, owner)| end + if owner == pe { 0.0 } else { delay });
            (arrivals.fold(free_at[pe], f64::max), pe)
        };
        let choices = latest.map(|(_, owner)| owner).into_iter().chain(idlest).map(start_on);
        let (start, pe) = choices.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a PE");
        free_at[pe] = start + dag.cost(task);
        (owners[task as usize], ends[task as usize]) = (pe as u32, free_at[pe]);
    }
    owners
}

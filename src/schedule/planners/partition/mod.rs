//! Hypergraph partitioning: assigns the tasks to PEs so that few values cross, and all PEs have
//! work all through the run.

mod bisection;
mod hypergraph;

use crate::schedule::graph::dag::{Dag, Task};
use crate::schedule::graph::lists::Lists;
use crate::schedule::plan::Latencies;
use hypergraph::{ABSENT, Hypergraph, PERIODS};

/// The order by which a run is cut into periods, each of which is balanced by itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TimeAxis {
    /// The tasks' numbers. PEs that keep to that order walk through memory.
    Order,
    /// How far along its longest path a task lies.
    Depth,
    /// A single period: one PE may have the early tasks, and be a run ahead of another.
    None,
}

pub(crate) struct Clusters {
    graph: Hypergraph,
    of_task: Vec<u32>,
}

impl Clusters {
    #[inline]
    pub(crate) fn new(dag: &Dag<'_>, axis: TimeAxis, latencies: Latencies) -> Self {
        let (of_task, count) = segments(dag);
        let mut loads = vec![[0.0; PERIODS]; count];
        let by_depth = (axis == TimeAxis::Depth).then(|| by_depth(dag));
        let (total, mut elapsed) = (dag.total_cost(), 0.0);
        for &task in by_depth.as_deref().unwrap_or(dag.order()) {
            let period = ((elapsed / total * PERIODS as f64) as usize).min(PERIODS - 1);
            loads[of_task[task as usize] as usize][period] += dag.cost(task) as f32;
            elapsed += if axis == TimeAxis::None { 0.0 } else { dag.cost(task) };
        }

        const MOST_PINS: usize = 1 << 17;
        let (nets, net_prices) = nets(dag, &of_task, latencies);
        // A sample stands for them all, so that the search has a bounded size.
        let step = (nets.items().len() / MOST_PINS) | 1;
        let sample = nets.iter().zip(&net_prices).step_by(step);
        let sample = sample.map(|(pins, price)| (pins.iter().copied(), price * step as f32));
        Self { graph: Hypergraph::new(loads, sample), of_task }
    }

    /// The owner of each task.
    #[inline]
    pub(crate) fn partition(&self, pes: usize, random: &mut fastrand::Rng) -> Vec<u32> {
        let owners = partition(&self.graph, pes as u32, random);
        self.of_task.iter().map(|&cluster| owners[cluster as usize]).collect()
    }
}

#[inline]
fn partition(graph: &Hypergraph, pes: u32, random: &mut fastrand::Rng) -> Vec<u32> {
    let mut owners = vec![0; graph.len()];
    if pes == 1 || graph.len() < 2 {
        return owners;
    }
    let first = pes / 2;
    let sides = bisection::bisect(graph, first as f32 / pes as f32, random);
    for (side, base, pes) in [(true, 0, first), (false, first, pes - first)] {
        let members: Vec<_> = (0..graph.len()).filter(|&cluster| sides[cluster] == side).collect();
        let mut map = vec![ABSENT; graph.len()];
        members.iter().zip(0..).for_each(|(&cluster, index)| map[cluster] = index);
        let inner = (pes > 1).then(|| partition(&graph.mapped(&map, members.len()), pes, random));
        for (index, &cluster) in members.iter().enumerate() {
            owners[cluster] = base + inner.as_ref().map_or(0, |inner| inner[index]);
        }
    }
    owners
}

/// The sets of segments that share a value or a cache line, and the cost of splitting each set.
#[inline]
fn nets(dag: &Dag<'_>, segments: &[u32], latencies: Latencies) -> (Lists<u32>, Vec<f32>) {
    let (mut nets, mut net_prices) = (Lists::default(), Vec::<f32>::new());
    let mut pins = Vec::new();
    let mut add = |task: Task, others: &[Task], price: f64| {
        pins.clear();
        pins.extend(others.iter().chain([&task]).map(|&task| segments[task as usize]));
        pins.sort_unstable();
        pins.dedup();
        match net_prices.last_mut() {
            _ if pins.len() < 2 => {}
            Some(sum) if nets[nets.len() - 1] == pins[..] => *sum += price as f32,
            _ => {
                nets.push(pins.iter().copied());
                net_prices.push(price as f32);
            }
        }
    };
    (0..dag.len() as Task).for_each(|task| add(task, dag.readers(task), latencies.transfer));
    (1..dag.len() as Task).for_each(|task| add(task, &[task - 1], latencies.false_sharing()));
    (nets, net_prices)
}

/// Joins runs of consecutive tasks of a large graph into segments, so that the search has a bounded
/// size. Returns each task's segment, and the number of segments.
#[inline]
fn segments(dag: &Dag<'_>) -> (Vec<u32>, usize) {
    const MOST: usize = 1 << 14;
    let least = dag.len().div_ceil(MOST);
    if least <= 1 {
        return ((0..dag.len() as u32).collect(), dag.len());
    }
    let dearest = 4.0 * dag.total_cost() / MOST as f64;
    let mut of_task = vec![0; dag.len()];
    let (mut segment, mut length, mut cost, mut chain) = (0, 0, 0.0, 0);
    for pair in dag.order().windows(2) {
        (length, cost, chain) = (length + 1, cost + dag.cost(pair[0]), chain + 1);
        // A segment across the end of a chain would tie two chains into one.
        let is_chained = dag.inputs(pair[1]).contains(&pair[0]);
        let is_long = if is_chained { length >= 2 * least } else { length.max(chain) >= least };
        if is_long || cost + dag.cost(pair[1]) > dearest {
            (segment, length, cost) = (segment + 1, 0, 0.0);
        }
        chain = if is_chained { chain } else { 0 };
        of_task[pair[1] as usize] = segment;
    }
    (of_task, segment as usize + 1)
}

/// The tasks by the middle of the time in which each could run, with PEs enough.
#[inline]
fn by_depth(dag: &Dag<'_>) -> Vec<Task> {
    let bottom_levels = dag.bottom_levels(|task| dag.cost(task), |_, _| 0.0);
    let mut top_levels = vec![0.0; dag.len()];
    for &task in dag.order() {
        let before = dag.inputs(task).iter().map(|&input| top_levels[input as usize]);
        top_levels[task as usize] = dag.cost(task) + before.fold(0.0, f64::max);
    }
    let mut tasks: Vec<_> =
        (0..dag.len()).map(|k| (top_levels[k] - bottom_levels[k], k as Task)).collect();
    tasks.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    tasks.into_iter().map(|(_, task)| task).collect()
}

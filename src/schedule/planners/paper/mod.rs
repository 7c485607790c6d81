//! The method of Wen, Yang and Chen: label the tasks, assign them in that order, and after each
//! assignment insert the barriers that the task needs.
//!
//! Their rule that drops a barrier by timing is a data race on threads, so only `clocked` has it.
//! Here [`Knowledge`] alone decides whether an edge needs a barrier, and it is given no times.
//!
//! A new barrier follows every earlier barrier of both its PEs. All PEs therefore meet their
//! barriers in one order, so none can deadlock, and what an earlier barrier orders stays ordered.

mod knowledge;
mod loads;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::VecDeque;

pub(crate) use knowledge::{Knowledge, Point};
use loads::Loads;

use crate::schedule::graph::dag::{Dag, Task};
use crate::schedule::plan::{Latencies, Plan, Step};

/// A plan for at most `pes` PEs, of which there must be at least one.
#[inline]
pub(crate) fn plan(dag: &Dag<'_>, pes: usize, latencies: Latencies) -> Plan {
    let (_, scheduler) = Scheduler::run(dag, |task| dag.cost(task), pes, latencies);
    let mut lanes: Vec<_> = scheduler.lanes.into_iter().map(Lane::into_steps).collect();
    // Of the PEs that have nothing yet, the first is always chosen, so the idle ones come last.
    lanes.truncate(lanes.partition_point(|steps| !steps.is_empty()).max(1));
    Plan { lanes, synchronised_edges: scheduler.barriers }
}

/// Where the tasks go, without the barriers.
pub(crate) struct Assignment {
    /// The tasks in the order in which they were assigned.
    pub(crate) order: Vec<Task>,
    /// The PE of each task.
    pub(crate) pes: Vec<usize>,
}

/// The assignment that [`plan`] would make if the tasks had these costs.
pub(crate) fn assign(
    dag: &Dag<'_>,
    cost: impl Fn(Task) -> f64,
    pes: usize,
    latencies: Latencies,
) -> Assignment {
    let (order, scheduler) = Scheduler::run(dag, cost, pes, latencies);
    Assignment { order, pes: scheduler.homes.iter().map(|home| home.end.pe()).collect() }
}

struct Scheduler {
    latencies: Latencies,
    lanes: Vec<Lane>,
    homes: Vec<Home>,
    loads: Loads,
    knowledge: Knowledge,
    barriers: usize,
}

/// Where an assigned task is.
#[derive(Clone, Copy, Default, PartialEq)]
struct Home {
    /// How many tasks were assigned before it.
    rank: u32,
    /// Just after it, counting tasks only.
    end: Point,
}

impl Scheduler {
    fn run(
        dag: &Dag<'_>,
        cost: impl Fn(Task) -> f64,
        pes: usize,
        latencies: Latencies,
    ) -> (Vec<Task>, Self) {
        let pes = pes.min(dag.len()).max(1);
        let mut scheduler = Self {
            latencies,
            lanes: vec![Lane::default(); pes],
            homes: vec![Home::default(); dag.len()],
            loads: Loads::new(pes),
            knowledge: Knowledge::new(pes),
            barriers: 0,
        };
        let (order, mut inputs) = (by_label(dag, &cost), Vec::new());
        for (&task, rank) in order.iter().zip(0..) {
            inputs.clear();
            inputs.extend(dag.inputs(task).iter().map(|&input| scheduler.homes[input as usize]));
            // The barrier for a late input often serves the early ones too.
            inputs.sort_unstable_by_key(|input| Reverse(input.rank));
            inputs.dedup();
            let end = scheduler.place(task, cost(task), &inputs);
            scheduler.homes[task as usize] = Home { rank, end };
        }
        (order, scheduler)
    }

    #[inline]
    fn place(&mut self, task: Task, cost: f64, inputs: &[Home]) -> Point {
        let pe = self.choose_pe(inputs);
        let mut time = cost;
        for input in inputs.iter().map(|input| input.end).filter(|input| input.pe() != pe) {
            let mut charge = self.latencies.transfer;
            if !self.knowledge.has_seen(pe, input) {
                self.insert_barrier(input, pe);
                charge += self.latencies.signal;
            }
            self.loads.add(input.pe(), charge);
            self.loads.add(pe, charge);
            time += self.latencies.transfer;
        }
        self.loads.add(pe, cost);
        self.lanes[pe].push(task, time);
        Point::new(pe, self.lanes[pe].tasks)
    }

    /// The most loaded PE whose last task is an input, or else the least loaded of all.
    #[inline]
    fn choose_pe(&mut self, inputs: &[Home]) -> usize {
        let ends = inputs.iter().map(|input| input.end);
        let last = ends.filter(|end| end.done() == self.lanes[end.pe()].tasks).map(Point::pe);
        self.loads.most_of(last).unwrap_or_else(|| self.loads.least())
    }

    /// Between some point after `input` and the end of the lane of `reader`.
    #[inline]
    fn insert_barrier(&mut self, input: Point, reader: usize) {
        let writer = input.pe();
        let [from, to] = self.lanes.get_disjoint_mut([writer, reader]).expect("they are two PEs");
        to.close(to.tasks, 0.0);
        // Any sooner, the writer would only wait, and the barrier would serve fewer edges.
        from.close(input.done(), to.clock);
        let release = from.clock.max(to.clock) + self.latencies.signal;
        let signals = from.signals + 1;
        from.meet(reader, to.signals + 1, release);
        to.meet(writer, signals, release);
        self.knowledge.meet(Point::new(writer, from.closed()), Point::new(reader, to.closed()));
        self.barriers += 1;
    }
}

/// The tasks by their longest path from the entry, their own cost included.
fn by_label(dag: &Dag<'_>, cost: impl Fn(Task) -> f64) -> Vec<Task> {
    let mut labels = vec![0.0; dag.len()];
    let label = |&task: &Task| {
        let inputs = dag.inputs(task).iter().map(|&input| labels[input as usize]);
        labels[task as usize] = inputs.fold(0.0, f64::max) + cost(task);
        (labels[task as usize], task)
    };
    let mut labelled: Vec<_> = dag.order().iter().map(label).collect();
    // The sort is stable, so a task that costs nothing stays after its inputs.
    labelled.sort_by(|a, b| a.0.total_cmp(&b.0));
    labelled.iter().map(|&(_, task)| task).collect()
}

#[derive(Clone, Default)]
struct Lane {
    /// Up to the last barrier.
    steps: Vec<Step>,
    /// When those steps are expected to end. It only helps to choose where a barrier goes.
    clock: f64,
    /// The tasks after them, each with its time. A barrier can still go before any of these.
    open: VecDeque<(Task, f64)>,
    tasks: usize,
    signals: u32,
}

impl Lane {
    fn push(&mut self, task: Task, time: f64) {
        self.open.push_back((task, time));
        self.tasks += 1;
    }

    fn closed(&self) -> usize {
        self.tasks - self.open.len()
    }

    /// Puts the first `tasks` before the next barrier, and any more that should end by `deadline`.
    fn close(&mut self, tasks: usize, deadline: f64) {
        while let Some(&(task, time)) = self.open.front()
            && (self.closed() < tasks || self.clock + time <= deadline)
        {
            self.open.pop_front();
            self.steps.push(Step::Run(task));
            self.clock += time;
        }
    }

    #[inline]
    fn meet(&mut self, partner: usize, signals: u32, release: f64) {
        self.steps.extend([Step::Signal, Step::Await { pe: partner as u32, signals }]);
        self.signals += 1;
        self.clock = release;
    }

    #[inline]
    fn into_steps(mut self) -> Vec<Step> {
        self.close(self.tasks, 0.0);
        self.steps
    }
}

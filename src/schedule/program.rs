//! A plan in the form that the PEs run.

use std::ops::Range;

use super::dag::{Dag, Task};
use super::lists::Lists;
use super::plan::{Plan, Step};
use super::rerun;

pub(super) struct Program {
    pub(super) lanes: Vec<Lane>,
    /// The most signals that any PE gives in a run.
    pub(super) marks: u32,
    pub(super) crossing_edges: usize,
    pub(super) synchronised_edges: usize,
}

pub(super) struct Lane {
    pub(super) orders: Vec<Order>,
    pub(super) tasks: Vec<Task>,
    /// For each of `tasks`, so that a PE reads its part of the graph from one end to the other.
    pub(super) inputs: Lists<Task>,
    /// The PEs that await its signals.
    pub(super) listeners: Vec<u32>,
}

#[derive(Clone, Debug)]
pub(super) enum Order {
    /// A range of the lane's tasks.
    Run(Range<usize>),
    Signal,
    Await {
        pe: u32,
        signals: u32,
    },
    /// As `Await`, for the previous run of the same call.
    AwaitBehind {
        pe: u32,
        signals: u32,
    },
}

impl Program {
    pub(super) fn new(dag: &Dag<'_>, plan: &Plan) -> Self {
        let reruns = rerun::waits(dag, plan);
        let mut lanes: Vec<_> = plan
            .lanes
            .iter()
            .zip(reruns)
            .map(|(steps, reruns)| Lane::new(dag, steps, &reruns))
            .collect();
        for listener in 0..lanes.len() as u32 {
            for index in 0..lanes[listener as usize].orders.len() {
                if let Order::Await { pe, .. } | Order::AwaitBehind { pe, .. } =
                    lanes[listener as usize].orders[index]
                {
                    let listeners = &mut lanes[pe as usize].listeners;
                    listeners.extend((listeners.last() != Some(&listener)).then_some(listener));
                }
            }
        }
        let signals =
            |lane: &Lane| lane.orders.iter().filter(|o| matches!(o, Order::Signal)).count();
        Self {
            marks: lanes.iter().map(signals).max().unwrap_or(0) as u32,
            crossing_edges: crossing_edges(dag.len(), &lanes),
            synchronised_edges: plan.synchronised_edges,
            lanes,
        }
    }
}

impl Lane {
    /// The whole graph.
    pub(super) fn alone(dag: &Dag<'_>) -> Self {
        let tasks = dag.order().to_vec();
        Self::of(dag, vec![Order::Run(0..tasks.len())], tasks)
    }

    fn new(dag: &Dag<'_>, steps: &[Step], reruns: &[rerun::Wait]) -> Self {
        let (mut orders, mut tasks, mut reruns) =
            (Vec::new(), Vec::new(), reruns.iter().peekable());
        for (position, &step) in steps.iter().enumerate() {
            while let Some(wait) = reruns.next_if(|wait| wait.before == position) {
                orders.push(Order::AwaitBehind { pe: wait.pe, signals: wait.signals });
            }
            match step {
                Step::Run(task) => {
                    match orders.last_mut() {
                        Some(Order::Run(range)) => range.end += 1,
                        _ => orders.push(Order::Run(tasks.len()..tasks.len() + 1)),
                    }
                    tasks.push(task);
                }
                Step::Signal => orders.push(Order::Signal),
                Step::Await { pe, signals } => orders.push(Order::Await { pe, signals }),
            }
        }
        orders.push(Order::Signal);
        Self::of(dag, orders, tasks)
    }

    fn of(dag: &Dag<'_>, orders: Vec<Order>, tasks: Vec<Task>) -> Self {
        let inputs = tasks.iter().map(|&task| dag.inputs(task).iter().copied()).collect();
        Self { orders, tasks, inputs, listeners: Vec::new() }
    }
}

fn crossing_edges(tasks: usize, lanes: &[Lane]) -> usize {
    let mut owners = vec![0; tasks];
    for (lane, pe) in lanes.iter().zip(0_u32..) {
        lane.tasks.iter().for_each(|&task| owners[task as usize] = pe);
    }
    let foreign = |(lane, pe): (&Lane, u32)| {
        lane.inputs.items().iter().filter(|&&input| owners[input as usize] != pe).count()
    };
    lanes.iter().zip(0..).map(foreign).sum()
}

//! A plan in the form that the PEs run.

use std::ops::Range;

use crate::schedule::graph::dag::{Dag, Task};
use crate::schedule::plan::rerun;
use crate::schedule::plan::{Plan, Step};

pub(crate) struct Program {
    pub(crate) lanes: Vec<Lane>,
    /// The most signals that any PE gives in a run.
    pub(crate) marks: u32,
    pub(crate) crossing_edges: usize,
    pub(crate) synchronised_edges: usize,
}

/// What one PE does in a run.
#[derive(Clone, Default)]
pub(crate) struct Lane {
    pub(crate) instructions: Vec<Instruction>,
    /// For each task in turn: its number, how many inputs it has, and their numbers.
    pub(crate) script: Vec<u32>,
    /// The PEs that await its signals.
    pub(crate) listeners: Vec<u32>,
}

#[derive(Clone, Debug)]
pub(crate) enum Instruction {
    /// Whole tasks of the script.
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
    #[inline]
    pub(crate) fn new(dag: &Dag<'_>, plan: &Plan) -> Self {
        let mut lanes = vec![Lane::default(); plan.lanes.len()];
        let (mut owners, mut marks) = (vec![0; dag.len()], 0);
        for ((steps, reruns), own) in plan.lanes.iter().zip(rerun::waits(dag, plan)).zip(0..) {
            let (mut reruns, mut signals) = (reruns.iter().peekable(), 0);
            let mut give = |instruction: Instruction, lanes: &mut [Lane]| {
                signals += u32::from(matches!(instruction, Instruction::Signal));
                if let Instruction::Await { pe, .. } | Instruction::AwaitBehind { pe, .. } =
                    instruction
                {
                    let listeners = &mut lanes[pe as usize].listeners;
                    listeners.extend((listeners.last() != Some(&own)).then_some(own));
                }
                lanes[own as usize].instructions.push(instruction);
            };
            for (position, &step) in steps.iter().chain([&Step::Signal]).enumerate() {
                while let Some(wait) = reruns.next_if(|wait| wait.before == position) {
                    give(
                        Instruction::AwaitBehind { pe: wait.pe, signals: wait.signals },
                        &mut lanes,
                    );
                }
                match step {
                    Step::Run(task) => {
                        owners[task as usize] = own;
                        lanes[own as usize].push(dag, task);
                    }
                    Step::Signal => give(Instruction::Signal, &mut lanes),
                    Step::Await { pe, signals } => {
                        give(Instruction::Await { pe, signals }, &mut lanes)
                    }
                }
            }
            marks = marks.max(signals);
        }
        let foreign_inputs = |(task, own): (Task, &u32)| {
            dag.inputs(task).iter().filter(|&&input| owners[input as usize] != *own).count()
        };
        let crossing_edges = (0..).zip(&owners).map(foreign_inputs).sum();
        Self { lanes, marks, crossing_edges, synchronised_edges: plan.synchronised_edges }
    }
}

impl Lane {
    /// The whole graph.
    #[inline]
    pub(crate) fn alone(dag: &Dag<'_>) -> Self {
        let mut lane = Self::default();
        lane.script.reserve_exact(2 * dag.len() + dag.edges());
        dag.order().iter().for_each(|&task| lane.push(dag, task));
        lane
    }

    #[inline]
    fn push(&mut self, dag: &Dag<'_>, task: Task) {
        let (start, inputs) = (self.script.len(), dag.inputs(task));
        self.script.extend([task, inputs.len() as u32]);
        self.script.extend_from_slice(inputs);
        match self.instructions.last_mut() {
            Some(Instruction::Run(range)) => range.end = self.script.len(),
            _ => self.instructions.push(Instruction::Run(start..self.script.len())),
        }
    }
}

/// Each task of a script, with its inputs.
#[inline(always)]
pub(crate) fn read(mut script: &[u32]) -> impl Iterator<Item = (Task, &[Task])> {
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let (&[task, count], rest) = script.split_first_chunk()?;
            let inputs;
            (inputs, script) = rest.split_at(count as usize);
            Some((task, inputs))
        },
    )
}

//! Lets statements that are sequential in themselves, but independent of each other, run side by side.
//!
//! ```text
//! units     which statements must stay together, and what they do with scalars
//! strands   which of those share a PE, and which wait for which
//! ```
//!
//! Elements pass from task to task in memory, behind a signal. Scalars do not: each PE has its own
//! copies, so the tasks that a scalar links form a *strand*, which goes to one PE. A statement that
//! needs the scalars of two strands comes after the graph, at whose end the PEs exchange them.

mod strands;
mod units;

use std::collections::{BTreeMap, BTreeSet};

use super::{Phase, Placement, Step};
use crate::ir::{Node, Region, Stmt, VariableId};
use crate::model::Model;
use strands::{Conflicts, Draft};
use units::Sequence;

/// Statements that the runtime deals to the PEs. It ends with a barrier.
pub(crate) struct Graph<'r> {
    /// Phases, in the order of the source. Every PE runs those that are in no task.
    pub(crate) steps: Vec<Step<'r>>,
    pub(crate) tasks: Vec<Task>,
    /// The variables that a task declares, and that are used outside it.
    pub(crate) escaping: BTreeSet<VariableId>,
    /// The variables that all PEs need afterwards, each with the last task that may assign it.
    pub(crate) results: BTreeMap<VariableId, usize>,
    /// The variables that must turn out to be numbers.
    pub(super) numbers: BTreeSet<VariableId>,
}

pub(crate) struct Task {
    /// Of the graph's.
    pub(crate) steps: std::ops::Range<usize>,
    /// Strands are numbered as they first occur.
    pub(crate) strand: usize,
    /// The earlier tasks that it waits for. None of them waits for another.
    pub(crate) inputs: Vec<usize>,
    /// The tasks with loops that may run while its own loops do.
    pub(crate) beside: Vec<usize>,
}

impl<'r> Graph<'r> {
    pub(crate) fn phases_of(&self, task: &Task) -> Vec<&Phase<'r>> {
        self.steps[task.steps.clone()].iter().flat_map(Step::phases).collect()
    }
}

/// Makes graphs of the phases that are not shared. `outer` are the affine loops around `steps`.
pub(super) fn gather(
    steps: &mut Vec<Step<'_>>,
    region: &Region,
    model: &Model,
    outer: &[VariableId],
) {
    for step in &mut *steps {
        match step {
            Step::Repeat(inner, body) => {
                gather(body, region, model, around(inner.counter, model, outer))
            }
            Step::Branch { then, otherwise, .. } => {
                gather(then, region, model, outer);
                gather(otherwise, region, model, outer);
            }
            _ => {}
        }
    }
    let sequence = Sequence::of(steps, region, model);
    let (mut conflicts, mut drafts, mut start) = (Conflicts::within(outer), Vec::new(), 0);
    while let Some(first_loop) = (start..steps.len()).find(|&place| sequence.is_heavy(place)) {
        // What leads up to the loop saves a barrier if it is taken in, but may tie two strands.
        let earliest = start.max(first_loop.saturating_sub(Draft::LONGEST_LEAD));
        let tries = (earliest..=first_loop).rev();
        let best = tries
            .filter_map(|start| Draft::starting_at(start, &sequence, &mut conflicts))
            .max_by_key(Draft::width);
        start = best.as_ref().map_or(first_loop + 1, |draft| draft.places().end);
        drafts.extend(best.map(|draft| (draft.places(), draft.finish(&sequence))));
    }
    for (places, mut graph) in drafts.into_iter().rev() {
        graph.steps = steps.drain(places.clone()).collect();
        for task in &graph.tasks {
            for phase in graph.steps[task.steps.clone()].iter_mut().flat_map(Step::phases_mut) {
                *phase = Phase::new(phase.stmt, Placement::Task, BTreeMap::new());
            }
        }
        steps.insert(places.start, Step::Graph(graph));
    }
}

/// For a region that shares nothing else: keeps the PEs inside the loops and branches that hold
/// graphs. Those cost a barrier each time, so none is opened beside a graph that is further out.
pub(super) fn gather_inside<'r>(
    steps: &mut [Step<'r>],
    region: &'r Region,
    model: &Model,
    outer: &[VariableId],
) {
    if steps.iter().any(|step| matches!(step, Step::Graph(_))) {
        return;
    }
    for step in steps {
        let mut opened = match step {
            Step::Phase(phase) if holds_two_loops(phase.stmt) => {
                let mut opened = vec![open(phase.stmt, region)];
                gather(&mut opened, region, model, outer);
                opened.pop()
            }
            _ => None,
        };
        match opened.as_mut().unwrap_or(step) {
            Step::Repeat(inner, body) => {
                gather_inside(body, region, model, around(inner.counter, model, outer))
            }
            Step::Branch { then, otherwise, .. } => {
                gather_inside(then, region, model, outer);
                gather_inside(otherwise, region, model, outer);
            }
            _ => {}
        }
        if let Some(opened) = opened.filter(|opened| !opened.graphs().is_empty()) {
            *step = opened;
        }
    }
}

fn holds_two_loops(stmt: &Stmt) -> bool {
    Node::Stmt(stmt).loops().len() >= 2 + usize::from(matches!(stmt, Stmt::Loop(_)))
}

fn open<'r>(stmt: &'r Stmt, region: &Region) -> Step<'r> {
    let steps = |stmts: &'r [Stmt]| {
        let step = |stmt| match Node::Stmt(stmt).concerns_all() {
            true => open(stmt, region),
            false => Step::Phase(Phase::sequential(stmt, region)),
        };
        stmts.iter().map(step).collect()
    };
    match stmt {
        Stmt::Loop(inner) => Step::Repeat(inner, steps(&inner.body)),
        Stmt::If { condition, then, otherwise } => Step::Branch {
            condition,
            is_agreed: false,
            then: steps(then),
            otherwise: steps(otherwise),
        },
        Stmt::Break(counter) => Step::Break(*counter),
        _ => Step::Phase(Phase::sequential(stmt, region)),
    }
}

/// The affine loops around the body of the loop of `counter`.
fn around<'m>(counter: VariableId, model: &'m Model, outer: &'m [VariableId]) -> &'m [VariableId] {
    model.bounds.get(&counter).map_or(outer, |bounds| &bounds.domain.counters)
}

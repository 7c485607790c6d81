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
//!
//! This is the last kind of parallelism that is looked for, so the pass fails if there is none at all.

mod strands;
mod units;

use super::Outcome;
use crate::analysis::Model;
use crate::collections::Map;
use crate::ir::{Node, Region, Stmt, VariableId};
use crate::refusal::Refusal;
use crate::schedule::{Context, Goal, Phase, Placement, Tree, Trees};
use crate::target::Feature;
use strands::{Candidate, Conflicts};
use units::Sequence;

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    let Context { region, model, goal, .. } = *context;
    let is_parallel = trees.is_parallel();
    // No edge would order the uses of a reference that is kept in an array.
    let may_overlap =
        region.target.has(Feature::Signals) && !region.is_unsafe && !trees.has_escapes(region);
    if may_overlap && (goal == Goal::Tasks || is_parallel) {
        gather(trees, region, model, &[]);
        if !is_parallel {
            gather_inside(trees, region, model, &[]);
        }
    }
    match !trees.graphs().is_empty() || is_parallel && goal != Goal::Tasks {
        true => Ok(()),
        false => Err(chief_obstacle(context)),
    }
}

/// A loop over time is expected to be sequential, and so is a sum into a local.
fn chief_obstacle(Context { region, obstacles, .. }: &Context<'_>) -> Refusal {
    let loops = region.nodes().flat_map(Node::loops);
    let sums = loops.filter(|inner| !inner.nodes().any(Node::writes_array));
    let sums = Vec::from_iter(sums.map(|inner| inner.counter));
    let chief = obstacles.iter().find(|(counter, _)| !sums.contains(counter)).or(obstacles.first());
    chief.map_or_else(|| Refusal::new("there is no loop"), |(_, obstacle)| obstacle.clone())
}

/// Makes graphs of the phases that are not shared. `outer` are the affine loops around `steps`.
fn gather(steps: &mut Vec<Tree<'_>>, region: &Region, model: &Model, outer: &[VariableId]) {
    for step in &mut *steps {
        let outer = step.counters_inside(model, outer);
        step.blocks_mut().for_each(|block| gather(block, region, model, outer));
    }
    let sequence = Sequence::of(steps, region, model);
    let (mut conflicts, mut drafts, mut start) = (Conflicts::within(outer), Vec::new(), 0);
    while let Some(first_loop) = (start..steps.len()).find(|&place| sequence.is_heavy(place)) {
        // What leads up to the loop saves a barrier if it is taken in, but may tie two strands.
        let earliest = start.max(first_loop.saturating_sub(Candidate::LONGEST_LEAD));
        let tries = (earliest..=first_loop).rev();
        let best = tries
            .filter_map(|start| Candidate::starting_at(start, &sequence, &mut conflicts))
            .max_by_key(Candidate::width);
        start = best.as_ref().map_or(first_loop + 1, |candidate| candidate.places().end);
        drafts.extend(best.map(|candidate| (candidate.places(), candidate.finish(&sequence))));
    }
    for (places, mut graph) in drafts.into_iter().rev() {
        graph.body = steps.drain(places.clone()).collect();
        for task in &graph.tasks {
            for phase in graph.body[task.steps.clone()].phases_mut() {
                *phase = Phase::new(phase.stmt, Placement::Task, Map::new());
            }
        }
        steps.insert(places.start, Tree::Graph(graph));
    }
}

/// For a region that shares nothing else: keeps the PEs inside the loops and branches that hold
/// graphs. Those cost a barrier each time, so none is opened beside a graph that is further out.
fn gather_inside<'r>(
    steps: &mut [Tree<'r>],
    region: &'r Region,
    model: &Model,
    outer: &[VariableId],
) {
    if steps.iter().any(|step| matches!(step, Tree::Graph(_))) {
        return;
    }
    for step in steps {
        let mut opened = match step {
            Tree::Phase(phase) if holds_two_loops(phase.stmt) => {
                let mut opened = vec![Tree::of(phase.stmt)];
                opened[0].blocks_mut().for_each(|block| super::serialise::serialise(block, region));
                gather(&mut opened, region, model, outer);
                opened.pop()
            }
            _ => None,
        };
        let inside = opened.as_mut().unwrap_or(step);
        let outer = inside.counters_inside(model, outer);
        inside.blocks_mut().for_each(|block| gather_inside(block, region, model, outer));
        if let Some(opened) = opened.filter(|opened| !opened.alone().graphs().is_empty()) {
            *step = opened;
        }
    }
}

fn holds_two_loops(stmt: &Stmt) -> bool {
    let inside = Node::Stmt(stmt).loops().len();
    matches!((stmt, inside), (Stmt::Loop(_), 3..) | (Stmt::If { .. }, 2..))
}

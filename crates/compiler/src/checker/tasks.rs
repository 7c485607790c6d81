//! Runs a graph as if each strand had a PE to itself, and waited for nothing but its edges.

use std::collections::{BTreeMap, BTreeSet};

use super::{Checked, Checker};
use crate::ir::{Node, Stmt, VariableId};
use crate::schedule::{Graph, Tree, Trees};

impl<'a> Checker<'a> {
    pub(super) fn graph(&mut self, graph: &'a Graph<'a>) -> Checked {
        // For each task so far: its runner, and those of all that have surely ended before it.
        let mut pasts = Vec::<BTreeSet<i128>>::new();
        // The one strand that has each variable's value, where not all have.
        let mut holders = BTreeMap::<VariableId, usize>::new();
        let mut done = 0;
        for (number, task) in graph.tasks.iter().enumerate() {
            self.run_on(self.everyone());
            self.as_strand(None, &graph.body[done..task.steps.start], &mut holders)?;
            let previous = (0..number).rfind(|&own| graph.tasks[own].strand == task.strand);
            let awaited = task.inputs.iter().copied().chain(previous);
            let mut past = BTreeSet::from_iter(awaited.flat_map(|own| pasts[own].clone()));
            let runner = self.any_pe();
            (self.memory.runner, self.memory.awaited) = (Some(runner), past.clone());
            self.as_strand(Some(task.strand), &graph.body[task.steps.clone()], &mut holders)?;
            self.memory.awaited.clear();
            past.insert(runner);
            pasts.push(past);
            done = task.steps.end;
        }
        if done != graph.body.len() {
            return Err("a graph does not end with a task".to_owned().into());
        }
        for (id, strand) in holders {
            match graph.results.get(&id).is_some_and(|&task| graph.tasks[task].strand == strand) {
                true => _ = self.unassigned.remove(&id),
                false if self.region.outlives(id) => {
                    return Err(format!("`{}` is left stale", self.region[id].name).into());
                }
                false => _ = self.unassigned.insert(id),
            }
        }
        self.memory.barrier();
        Ok(())
    }

    /// `None` stands for every PE.
    fn as_strand(
        &mut self,
        strand: Option<usize>,
        steps: &'a [Tree<'a>],
        holders: &mut BTreeMap<VariableId, usize>,
    ) -> Checked {
        for phase in steps.phases() {
            let node = Node::Stmt(phase.stmt);
            let mut others = holders.iter().filter(|&(_, &holder)| Some(holder) != strand);
            if let Some((&id, _)) = others.find(|&(&id, _)| node.mentions(id) > 0) {
                return Err(format!("`{}` is used in a stale copy", self.region[id].name).into());
            }
            self.phase = Some(phase);
            let outcome = self.steps(&phase.body);
            self.phase = None;
            outcome?;
            let declared =
                if let Stmt::Let { variable, .. } = phase.stmt { Some(*variable) } else { None };
            let written = node.assigned().into_iter().chain(declared);
            holders.extend(written.filter_map(|id| Some((id, strand?))));
        }
        Ok(())
    }
}

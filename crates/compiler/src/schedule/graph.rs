//! Sequential statements that run side by side.

use super::{Phase, Tree, Trees};
use crate::collections::{Map, Set};
use crate::ir::VariableId;

/// Statements that the runtime deals to the PEs. It ends with a barrier.
pub(crate) struct Graph<'r> {
    /// Phases, in the order of the source. Every PE runs those that are in no task.
    pub(crate) body: Vec<Tree<'r>>,
    pub(crate) tasks: Vec<Task>,
    /// The variables that a task declares, and that are used outside it.
    pub(crate) escaping: Set<VariableId>,
    /// The variables that all PEs need afterwards, each with the last task that may assign it.
    pub(crate) results: Map<VariableId, usize>,
    /// The variables that must turn out to be numbers.
    pub(crate) numbers: Set<VariableId>,
}

pub(crate) struct Task {
    /// Its places in the graph's body.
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
        self.body[task.steps.clone()].phases()
    }
}

//! Says which statements run side by side.

use proc_macro2::Span;

use super::describe::Describer;
use super::{Graph, Synchronisation, Task};
use crate::collections::Set;
use crate::ir::{Node, Stmt, Usage, VariableId};
use crate::schedule;
use crate::schedule::Trees;

impl Describer<'_> {
    pub(super) fn graphs(&self, region: Span) -> Vec<Graph> {
        let graph = |graph: &schedule::Graph<'_>| Graph {
            tasks: graph.tasks.iter().map(|task| self.task(graph, task, region)).collect(),
        };
        self.trees.graphs().into_iter().map(graph).collect()
    }

    /// If a loop is in a task that runs beside another, whether it is an outermost one there.
    pub(super) fn is_at_top_of_task(&self, counter: VariableId) -> Option<bool> {
        let graphs = self.trees.graphs().into_iter();
        let phases = graphs.flat_map(|graph| {
            let tasks = graph.tasks.iter().filter(|task| !task.beside.is_empty());
            tasks.flat_map(|task| graph.phases_of(task))
        });
        let mut nodes = phases.map(|phase| Node::Stmt(phase.stmt));
        let node = nodes.find(|node| node.loops().iter().any(|own| own.counter == counter))?;
        Some(node.outermost_loops().iter().any(|own| own.counter == counter))
    }

    pub(super) fn end_of(&self, graph: &schedule::Graph<'_>) -> Synchronisation {
        let names = graph.results.keys().map(|&id| format!("`{}`", self.region[id].name));
        let (kind, cause) = match Vec::from_iter(names).join(", ") {
            names if names.is_empty() => ("barrier", "the tasks end".to_owned()),
            names => ("broadcast", format!("the tasks end, and every PE is told {names}")),
        };
        Synchronisation { kind, cause, labels: Vec::new() }
    }

    fn task(&self, graph: &schedule::Graph<'_>, task: &schedule::Task, whole: Span) -> Task {
        let region = self.region;
        let stmts = Vec::from_iter(graph.phases_of(task).iter().map(|phase| phase.stmt));
        let nodes = || stmts.iter().map(|stmt| Node::Stmt(stmt));
        let stores = || nodes().flat_map(Node::elements).filter(|own| own.usage != Usage::Read);
        let declared = stmts.iter().filter_map(|stmt| match stmt {
            Stmt::Let { variable, .. } => Some(*variable),
            _ => None,
        });
        let variables = Vec::from_iter(nodes().flat_map(Node::assigned).chain(declared));
        let loops = nodes().flat_map(Node::loops).map(|inner| region[inner.counter].span);
        let mut spans = loops
            .chain(nodes().flat_map(Node::elements).map(|access| region.sites[access.id.0].0))
            .chain(variables.iter().map(|&id| region[id].span));
        let writes = (stores().map(|access| region[access.array].name.clone()))
            .chain(variables.iter().map(|&id| region[id].name.clone()));
        Task {
            span: spans.next().unwrap_or(whole),
            writes: Set::from_iter(writes).into_iter().collect(),
            after: task.inputs.clone(),
            beside: task.beside.clone(),
        }
    }
}

//! Follows a subscript that is not affine back to an index array, as in `x[column[k]]` with `k` in
//! `start[i]..start[i + 1]`. A PE can then fetch just the elements that its own indices name.

use crate::analysis::{ArrayRef, Model};
use crate::collections::Map;
use crate::ir::{Access, AccessId, Apply, Expr, Form, Loop, Node, Region, Stmt, VariableId};
use crate::schedule::{Indirection, Partition, Section};

pub(super) struct Tracer<'r> {
    region: &'r Region,
    model: &'r Model,
    accesses: Map<AccessId, &'r Access>,
    /// Of the variables that never change.
    values: Map<VariableId, &'r Expr>,
    loops: Map<VariableId, &'r Loop>,
}

impl<'r> Tracer<'r> {
    pub(super) fn new(region: &'r Region, model: &'r Model) -> Self {
        let nodes = Stmt::descendants(&region.body);
        let is_changed = |id| {
            nodes.iter().any(|node| node.reassigns(id))
                || region.nodes().any(|node| node.changes_in_place(id))
        };
        let value = |node: &Node<'r>| match *node {
            Node::Stmt(Stmt::Let { variable, value: Some(value), .. }) => Some((*variable, value)),
            _ => None,
        };
        Self {
            region,
            model,
            accesses: region.nodes().flat_map(Node::elements).map(|own| (own.id, own)).collect(),
            values: nodes.iter().filter_map(value).filter(|own| !is_changed(own.0)).collect(),
            loops: region
                .nodes()
                .flat_map(Node::loops)
                .filter(|own| !is_changed(own.counter))
                .map(|own| (own.counter, own))
                .collect(),
        }
    }

    pub(super) fn indices(
        &self,
        reference: &ArrayRef,
        partitions: &[Partition<'_>],
    ) -> Option<Indirection> {
        let access = self.accesses[&reference.id];
        let trace = |(dimension, subscript): (usize, &'r Expr)| {
            reference.subscripts[dimension].is_none().then_some(())?;
            let (source, was_cast) = self.source(subscript, false);
            let Expr::Variable(counter) = source else {
                let index = self.index(source)?;
                let (section, indices) = (
                    self.section(index, partitions),
                    self.indices(index, partitions).map(Box::new),
                );
                return Some(Indirection {
                    dimension,
                    are_bounds: false,
                    array: index.array,
                    section,
                    indices,
                });
            };
            // Its adaptors can only leave out some of a range, or turn it round.
            let range = self.loops.get(counter)?.range.as_ref().filter(|own| !own.is_inclusive)?;
            let [start, end] = [&range.start, range.end.as_ref()?]
                .map(|own| self.index(self.source(own, was_cast).0));
            let (start, end) = start.zip(end).filter(|(start, end)| start.array == end.array)?;
            let section = self.section(start, partitions).join(&self.section(end, partitions));
            Some(Indirection {
                dimension,
                are_bounds: true,
                array: start.array,
                section,
                indices: None,
            })
        };
        access.subscripts.iter().enumerate().filter(|_| access.run.is_none()).find_map(trace)
    }

    /// What `value` is a copy of, and whether there has been a cast. The one cast that is allowed is to the
    /// subscript's own type, so a value that it would change is out of bounds.
    fn source(&self, value: &'r Expr, was_cast: bool) -> (&'r Expr, bool) {
        match value.bare() {
            Expr::Variable(id) if self.values.contains_key(id) => {
                self.source(self.values[id], was_cast)
            }
            Expr::Block(_, Some(tail)) => self.source(tail, was_cast),
            Expr::Apply(Apply {
                form: Form::Cast { is_to_float: false, .. }, operands, ..
            }) if !was_cast => self.source(&operands[0], true),
            other => (other, was_cast),
        }
    }

    /// A whole element of an array that the region does not write.
    fn index(&self, value: &Expr) -> Option<&'r ArrayRef> {
        let Expr::Element(access) = value else { return None };
        (access.field.is_none()
            && access.run.is_none()
            && !access.is_respelt
            && !self.region[access.array].is_written)
            .then(|| &self.model.accesses[&access.id])
    }

    fn section(&self, index: &ArrayRef, partitions: &[Partition<'_>]) -> Section {
        Section::referenced(index, partitions, 0, self.model)
    }
}

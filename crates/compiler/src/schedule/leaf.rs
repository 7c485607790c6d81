//! A leaf is a run of statements that restructuring keeps whole.

use crate::analysis::{ArrayRef, Model, step_along_row};
use crate::ir::{AccessId, Node, Stmt, Store, Usage, VariableId};
use crate::math::Poly;

pub(crate) struct Leaf<'r> {
    /// `let`s of other leaves, which this one evaluates again.
    pub(crate) repeated: Vec<&'r Stmt>,
    pub(crate) stmts: &'r [Stmt],
    /// Of the nest's loops around it, outermost first.
    pub(crate) counters: Vec<VariableId>,
    /// The locals that it shares with other leaves. It declares those that it only writes.
    pub(crate) locals: Vec<(VariableId, Usage)>,
    /// The variables from outside the nest that it uses, and whose uses must keep their order.
    pub(crate) ordered: Vec<(VariableId, Usage)>,
    pub(crate) uses: Vec<MemoryUse>,
    /// Whether a bound of one of its loops depends on another of them.
    pub(crate) is_triangular: bool,
    /// Whether it holds a loop that is not unrolled, or updates a reduction.
    pub(crate) is_scalar: bool,
}

/// An access, or the use of a shared local, whose subscripts are the counters around its `let`.
pub(crate) struct MemoryUse {
    pub(crate) store: Store,
    pub(crate) access: Option<AccessId>,
    pub(crate) subscripts: Vec<Option<Poly>>,
    pub(crate) is_write: bool,
    /// It always reads a number, and one that the nest does not change.
    pub(crate) can_be_copied: bool,
}

impl<'r> Leaf<'r> {
    pub(crate) fn nodes(&self) -> impl Iterator<Item = Node<'r>> {
        self.repeated.iter().copied().chain(self.stmts).map(Node::Stmt)
    }

    /// Whether each instance makes an access exactly once.
    pub(crate) fn is_sure(&self, reference: &ArrayRef, model: &Model) -> bool {
        let bounds = &model.bounds[&self.counters[self.counters.len() - 1]];
        reference.conditions == bounds.conditions && reference.domain == bounds.domain
    }

    pub(crate) fn is_idle(&self) -> bool {
        !self.uses.iter().any(|used| used.is_write) && !self.nodes().any(|node| node.has_effects())
    }

    /// Whether every iteration of a loop uses the same elements, as one over time does.
    pub(crate) fn revisits_in(&self, counter: VariableId) -> bool {
        let mut elements = self.uses.iter().filter(|used| used.access.is_some()).peekable();
        elements.peek().is_some() && elements.all(|used| used.is_invariant_in(counter))
    }
}

impl MemoryUse {
    pub(crate) fn is_invariant_in(&self, counter: VariableId) -> bool {
        self.subscripts
            .iter()
            .all(|poly| poly.as_ref().is_some_and(|poly| !poly.has_counter(counter)))
    }

    pub(crate) fn is_strided(&self, counter: VariableId) -> bool {
        !self.is_invariant_in(counter) && !self.has_unit_stride(counter)
    }

    /// Whether a loop takes it from each short row to the next, as in `points[i][0]`. One that is not
    /// affine is taken to do so, since no other order is known to be better for it.
    pub(crate) fn has_small_stride(&self, counter: VariableId, counters: &[VariableId]) -> bool {
        let step = |poly: &Poly| poly.coefficient(counter).as_constant();
        match &self.subscripts[..] {
            all if all.contains(&None) => true,
            [Some(only)] => step(only).is_some_and(|step| step.abs() <= 16),
            [.., Some(row), Some(column)] => {
                matches!(step(row), Some(-1 | 1)) && !column.has_any(counters)
            }
            _ => false,
        }
    }

    /// Whether a loop takes it from each element to the one beside it.
    pub(crate) fn has_unit_stride(&self, counter: VariableId) -> bool {
        matches!(step_along_row(&self.subscripts, counter), Some(-1 | 1))
    }
}

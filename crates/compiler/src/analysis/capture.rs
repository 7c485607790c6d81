//! Which loops can be the body of a closure, whatever types their variables turn out to have.

use crate::collections::Set;
use crate::ir::{Apply, Expr, Form, Loop, Node, Region, Stmt, VariableId, VariableKind};

pub(crate) struct Capture<'a> {
    region: &'a Region,
    /// Those that a guard shows to be numbers. Each is given a value where it is declared.
    numbers: &'a Set<VariableId>,
    without_value: Set<VariableId>,
    /// The variables that must stay where they are, since they are borrowed or taken apart.
    pinned: Set<VariableId>,
}

impl<'a> Capture<'a> {
    pub(crate) fn of(region: &'a Region, numbers: &'a Set<VariableId>) -> Self {
        let mut pinned = Set::new();
        for node in region.nodes() {
            node.walk(&mut |node| match node {
                Node::Expr(Expr::Apply(Apply {
                    form: Form::Borrow { .. } | Form::Part(_),
                    operands,
                    ..
                })) => pinned.extend(operands[0].bare().root()),
                Node::Expr(Expr::Match(scrutinee, _)) => pinned.extend(scrutinee.bare().root()),
                _ => {}
            });
        }
        let without_value = &region.variables_without_value() - numbers;
        Self { region, numbers, without_value, pinned }
    }

    pub(crate) fn is_pinned(&self, id: VariableId) -> bool {
        self.pinned.contains(&id)
    }

    /// The variables that can be moved into a closure around the loop, and out again. It borrows
    /// the others. `None` if there can be no such closure.
    pub(crate) fn passed(&self, inner: &Loop) -> Option<Vec<VariableId>> {
        let exits = inner.exits().into_iter();
        exits.clone().all(|exit| matches!(exit, Stmt::Break(own) | Stmt::Continue(own) if *own == inner.counter)).then_some(())?;
        // In a loop that is not left early, a value that is moved is always replaced.
        let may_break = exits.into_iter().any(|exit| matches!(exit, Stmt::Break(_)));
        let (assigned, mut passed) = (inner.assigned(), Vec::new());
        for id in free_variables(inner) {
            let variable = &self.region[id];
            if !matches!(variable.kind, VariableKind::Local) && !assigned.contains(&id) {
                continue;
            }
            (!self.without_value.contains(&id)).then_some(())?;
            let is_number = variable.number.is_some() || self.numbers.contains(&id);
            let has_value = is_number || !may_break && Stmt::expose(&inner.body, id);
            if has_value && !self.is_pinned(id) && !matches!(variable.kind, VariableKind::Bound(_))
            {
                passed.push(id);
            } else if variable.number.is_none() && replaces(inner, id) {
                return None;
            }
        }
        Some(passed)
    }

    /// Whether a closure that only borrows will do, for a loop that no jump leaves.
    pub(crate) fn may_borrow(&self, inner: &Loop) -> bool {
        let stays = |id: &VariableId| self.region[*id].number.is_some() || !replaces(inner, *id);
        inner.assigned().iter().all(stays) && free_variables(inner).is_disjoint(&self.without_value)
    }
}

fn free_variables(inner: &Loop) -> Set<VariableId> {
    let nodes = || inner.header().map(Node::Expr).chain(inner.nodes());
    &Set::from_iter(nodes().flat_map(Node::variables)) - &nodes().flat_map(Node::declared).collect()
}

/// Whether the loop assigns the variable or a part of it anew, and so may have moved the old value.
fn replaces(inner: &Loop, id: VariableId) -> bool {
    let is_it = |node| matches!(node, Node::Stmt(Stmt::Assign { place, operator, .. }) if operator.symbol == "=" && place.root() == Some(id));
    inner.nodes().any(|node| node.any(is_it))
}

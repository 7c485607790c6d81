//! Cuts a sequence of steps into the least runs of statements that one PE could take alone.

use std::ops::Range;

use crate::analysis::Model;
use crate::collections::Set;
use crate::ir::{Expr, Form, Node, Region, Stmt, VariableId};
use crate::schedule::{Placement, Tree};

pub(super) struct Sequence<'a> {
    pub(super) region: &'a Region,
    pub(super) model: &'a Model,
    /// By step. `None` is shared, or steers all the PEs, and so is in no graph.
    statements: Vec<Option<Statement<'a>>>,
}

struct Statement<'a> {
    node: Node<'a>,
    declared: Option<VariableId>,
    assigned: Set<VariableId>,
    mentioned: Set<VariableId>,
    is_heavy: bool,
}

/// One statement. If it declares a local that is not a number, also all up to that local's last use.
pub(super) struct Unit {
    pub(super) places: Range<usize>,
    /// Those that it declares or assigns, and that are not its own affair.
    pub(super) written: Set<VariableId>,
    pub(super) mentioned: Set<VariableId>,
    /// It has a loop that may be long.
    pub(super) is_heavy: bool,
    /// It is short and touches nothing that changes, so every PE can run it for itself.
    pub(super) is_repeatable: bool,
    /// All that it has `written` could be sent to another PE.
    pub(super) is_movable: bool,
}

impl<'a> Sequence<'a> {
    pub(super) fn of<'r: 'a>(steps: &[Tree<'r>], region: &'a Region, model: &'a Model) -> Self {
        let statement = |step: &Tree<'r>| {
            let Tree::Phase(phase) = step else { return None };
            let node = Node::Stmt(phase.stmt);
            let is_sequential = matches!(phase.placement, Placement::First | Placement::Everywhere);
            (is_sequential && !node.concerns_all()).then(|| Statement {
                node,
                declared: match phase.stmt {
                    Stmt::Let { variable, .. } => Some(*variable),
                    _ => None,
                },
                assigned: node.assigned(),
                mentioned: node.variables(),
                is_heavy: node.outermost_loops().iter().any(|inner| !model.is_tiny(inner)),
            })
        };
        Self { region, model, statements: steps.iter().map(statement).collect() }
    }

    pub(super) fn is_heavy(&self, place: usize) -> bool {
        self.statements[place].as_ref().is_some_and(|own| own.is_heavy)
    }

    pub(super) fn nodes(&self, places: Range<usize>) -> impl Iterator<Item = Node<'a>> {
        self.statements[places].iter().flatten().map(|own| own.node)
    }

    pub(super) fn declared(&self, places: Range<usize>) -> impl Iterator<Item = VariableId> {
        self.statements[places].iter().flatten().filter_map(|own| own.declared)
    }

    /// Whether the variable is made afresh each time that `places` run, and is used nowhere else.
    pub(super) fn is_confined(&self, id: VariableId, places: Range<usize>) -> bool {
        let mentions = |node: Node<'_>| node.mentions(id);
        self.declared(0..places.end).any(|own| own == id)
            && !self.region.outlives(id)
            && self.nodes(places).map(mentions).sum::<usize>()
                == self.region.nodes().map(mentions).sum()
    }

    pub(super) fn unit_at(&self, start: usize) -> Option<Unit> {
        let first = self.statements.get(start)?.as_ref()?;
        let is_repeatable = !first.is_heavy
            && !first.node.has_form(|form| *form == Form::Borrow { is_mutable: true })
            && first.node.elements().iter().all(|access| !self.region[access.array].is_written)
            && first.declared.is_none_or(|id| self.is_number(id) || !self.is_assigned(id));
        let (mut places, mut own) = (start..start + 1, Set::new());
        let (mut written, mut mentioned) = (Set::new(), Set::new());
        let mut place = start;
        while place < places.end {
            let statement = self.statements[place].as_ref()?;
            if let Some(id) = statement.declared.filter(|&id| !is_repeatable && !self.is_number(id))
            {
                // It would be dropped early, and only a `pure` call gives a destructor of the user's.
                (!statement.node.has_form(|form| *form == Form::Opaque)).then_some(())?;
                let uses = |own: &Option<Statement<'_>>| {
                    own.as_ref().is_some_and(|own| own.mentioned.contains(&id))
                };
                let last = self.statements.iter().rposition(uses).unwrap_or(place);
                places.end = places.end.max(last + 1);
                self.is_confined(id, places.clone()).then(|| own.insert(id))?;
            }
            written.extend(statement.assigned.iter().copied().chain(statement.declared));
            mentioned.extend(&statement.mentioned);
            place += 1;
        }
        let declared = Vec::from_iter(self.declared(places.clone()));
        own.extend(declared.iter().filter(|&&id| self.is_confined(id, places.clone())));
        let written = &written - &own;
        let is_movable = written.iter().all(|&id| {
            self.is_number(id) && !self.nodes(places.clone()).any(|node| node.changes_in_place(id))
        });
        let is_heavy = places.clone().any(|place| self.is_heavy(place));
        Some(Unit { places, written, mentioned, is_heavy, is_repeatable, is_movable })
    }

    fn is_assigned(&self, id: VariableId) -> bool {
        self.statements.iter().flatten().any(|own| own.assigned.contains(&id))
    }

    /// A guess, which a probe will check. What outlives a region must be one anyway, and so must
    /// what is computed, unless an operator may be the user's own.
    fn is_number(&self, id: VariableId) -> bool {
        let region = self.region;
        let trusts_operators = !region.has_pure_operators;
        let shows_it = |node| match node {
            Node::Stmt(Stmt::Assign { place: Expr::Variable(own), operator, value })
                if *own == id && trusts_operators =>
            {
                operator.symbol != "=" || matches!(value.bare(), Expr::Binary(..))
            }
            Node::Stmt(Stmt::Let { variable, value: Some(value), .. }) if *variable == id => {
                match value.bare() {
                    Expr::Binary(..) => trusts_operators,
                    Expr::Literal { .. } => region[id].number.is_some(),
                    _ => false,
                }
            }
            _ => false,
        };
        region.outlives(id)
            || trusts_operators && region[id].number.is_some()
            || region.nodes().any(|node| node.any(shows_it))
    }
}

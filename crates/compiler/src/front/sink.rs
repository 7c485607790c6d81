//! Moves the declaration of each temporary into the loops that use it, so that no later pass sees
//! a variable which the iterations seem to share.

use std::collections::BTreeSet;

use super::Lowerer;
use super::outer::Origin;
use crate::ir::{Apply, Expr, Form, Node, Stmt, Variable, VariableId, VariableKind};

impl Lowerer<'_> {
    pub(super) fn sink_temporaries(&mut self, body: &mut [Stmt]) {
        let (mut assigned, mut borrowed) = (BTreeSet::new(), BTreeSet::new());
        for node in Stmt::descendants(body) {
            match node {
                Node::Stmt(Stmt::Assign { place: Expr::Variable(id), .. }) => {
                    _ = assigned.insert(*id)
                }
                // The last iteration's reference may be used after the loop.
                Node::Expr(Expr::Apply(Apply { form: Form::Borrow { .. }, operands, .. })) => {
                    borrowed.extend(operands[0].root())
                }
                _ => {}
            }
        }
        for id in &assigned - &borrowed {
            let is_dead_after = match self.region[id].kind {
                VariableKind::Local => !self.region.outlives(id),
                _ => self.is_temporary(id),
            };
            if is_dead_after && is_only_in_loops(scope_of(body, id), id) {
                self.sink_into_loops(scope_of(body, id), id);
                self.region.variables[id.0].kind = VariableKind::Local;
                self.outer.variables.retain(|_, (own, _)| *own != id);
                // It is now dropped where an iteration ends.
                self.demand_no_destructor(self.region[id].ty);
            }
        }
    }

    /// Whether the variable is one of the function's temporaries, and is used under no other path.
    fn is_temporary(&self, id: VariableId) -> bool {
        let Some(path) = self.outer.path_of(id) else { return false };
        let Origin::Binding(position) = path.origin else { return false };
        let arrays = self.outer.arrays.iter().map(|array| &array.path);
        let paths = self.outer.variables.values().map(|(_, path)| path).chain(arrays);
        path.bases.is_empty()
            && self.scope.is_temporary(position)
            && paths.filter(|other| other.root == path.root).count() == 1
    }

    fn sink_into_loops(&mut self, stmts: &mut [Stmt], id: VariableId) {
        for stmt in stmts.iter_mut().filter(|stmt| Node::Stmt(stmt).mentions(id) > 0) {
            match stmt {
                Stmt::Loop(inner) if is_only_in_loops(&inner.body, id) => {
                    self.sink_into_loops(&mut inner.body, id)
                }
                Stmt::Loop(inner) => self.declare_in(&mut inner.body, id),
                Stmt::If { then, otherwise, .. } => {
                    self.sink_into_loops(then, id);
                    self.sink_into_loops(otherwise, id);
                }
                _ => unreachable!("only loops mention it"),
            }
        }
    }

    /// Each plain assignment among `stmts` begins a new variable, which an analysis can then take
    /// for a name of its value.
    fn declare_in(&mut self, stmts: &mut Vec<Stmt>, old: VariableId) {
        let mut current = None;
        for mut stmt in std::mem::take(stmts) {
            match stmt {
                Stmt::Assign { place: Expr::Variable(own), operator, value }
                    if own == old && operator.symbol == "=" =>
                {
                    let value = Some(self.typed(value, self.region[old].ty));
                    let variable = self.twin(old);
                    stmt = Stmt::Let { variable, annotation: None, value };
                    current.replace(variable).inspect(|&earlier| stmt.rename([old, earlier]));
                }
                _ if Node::Stmt(&stmt).mentions(old) > 0 => {
                    let variable = *current.get_or_insert_with(|| {
                        let variable = self.twin(old);
                        stmts.push(Stmt::Let { variable, annotation: None, value: None });
                        variable
                    });
                    stmt.rename([old, variable]);
                }
                _ => {}
            }
            stmts.push(stmt);
        }
    }

    fn twin(&mut self, old: VariableId) -> VariableId {
        let Variable { ref name, ty, span, number, .. } = self.region[old];
        let (name, kind) = (name.clone(), VariableKind::Local);
        self.region.variables.push(Variable { name, ty, kind, number, span });
        VariableId(self.region.variables.len() - 1)
    }
}

/// The innermost statements that hold the variable's `let`, or else `stmts`.
fn scope_of(stmts: &mut [Stmt], id: VariableId) -> &mut [Stmt] {
    let deeper = stmts.iter().position(|stmt| match stmt {
        Stmt::Loop(inner) => declare(&inner.body, id),
        Stmt::If { then, otherwise, .. } => declare(then, id) || declare(otherwise, id),
        _ => false,
    });
    let Some(deeper) = deeper else { return stmts };
    match &mut stmts[deeper] {
        Stmt::Loop(inner) => scope_of(&mut inner.body, id),
        Stmt::If { then, otherwise, .. } => {
            scope_of(if declare(then, id) { then } else { otherwise }, id)
        }
        _ => unreachable!("it was matched"),
    }
}

fn declare(stmts: &[Stmt], id: VariableId) -> bool {
    let is_let = |node| matches!(node, Node::Stmt(Stmt::Let { variable, .. }) if *variable == id);
    stmts.iter().any(|stmt| Node::Stmt(stmt).any(is_let))
}

/// Whether `stmts` use the variable only in loops, each iteration of which assigns it first.
fn is_only_in_loops(stmts: &[Stmt], id: VariableId) -> bool {
    let is_absent = |expr| Node::Expr(expr).mentions(id) == 0;
    stmts.iter().all(|stmt| match stmt {
        Stmt::Loop(inner) => inner.header().all(is_absent) && !Stmt::expose(&inner.body, id),
        Stmt::If { condition, then, otherwise } => {
            is_absent(condition) && is_only_in_loops(then, id) && is_only_in_loops(otherwise, id)
        }
        _ => Node::Stmt(stmt).mentions(id) == 0,
    })
}

//! Moves the declaration of each temporary into the loops that use it, so that no later pass sees
//! a variable which the iterations seem to share.

use crate::collections::Set;
use crate::front::source::Source;
use crate::ir::{Apply, Expr, Form, Node, Region, Stmt, Variable, VariableId, VariableKind};

/// `dead` are the captured variables that no code after a loop reads. Returns the variables that it
/// has moved, which are now dropped where an iteration ends.
pub(crate) fn sink_temporaries(
    body: &mut [Stmt],
    region: &mut Region,
    source: &mut Source,
    dead: &[VariableId],
) -> Vec<VariableId> {
    let (mut sinker, mut sunk) = (Sinker { region, source }, Vec::new());
    let (mut assigned, mut borrowed) = (Set::new(), Set::new());
    for node in Stmt::descendants(body) {
        match node {
            Node::Stmt(Stmt::Assign { place: Expr::Variable(id), .. }) => _ = assigned.insert(*id),
            // The last iteration's reference may be used after the loop.
            Node::Expr(Expr::Apply(Apply { form: Form::Borrow { .. }, operands, .. })) => {
                borrowed.extend(operands[0].root())
            }
            _ => {}
        }
    }
    for id in &assigned - &borrowed {
        let is_local = matches!(sinker.region[id].kind, VariableKind::Local);
        let is_dead_after = dead.contains(&id) || is_local && !sinker.region.outlives(id);
        if is_dead_after && is_only_in_loops(scope_of(body, id), id) {
            sinker.sink_into_loops(scope_of(body, id), id);
            sinker.region.variables[id.0].kind = VariableKind::Local;
            sunk.push(id);
        }
    }
    sunk
}

struct Sinker<'a> {
    region: &'a mut Region,
    source: &'a mut Source,
}

impl Sinker<'_> {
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
                    let value = Some(self.source.typed(value, self.region[old].ty));
                    let variable = self.fresh_copy(old);
                    stmt = Stmt::Let { variable, annotation: None, value };
                    current.replace(variable).inspect(|&earlier| stmt.rename([old, earlier]));
                }
                _ if Node::Stmt(&stmt).mentions(old) > 0 => {
                    let variable = *current.get_or_insert_with(|| {
                        let variable = self.fresh_copy(old);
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

    fn fresh_copy(&mut self, old: VariableId) -> VariableId {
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
    stmts.iter().any(|stmt| Node::Stmt(stmt).declared().contains(&id))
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

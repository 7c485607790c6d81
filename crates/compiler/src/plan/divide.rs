//! Finds the outermost loops whose iterations are independent, and the control flow around them.

use super::{Placement, Step};
use crate::dependence::carried_by;
use crate::ir::{Expr, Loop, Node, Refusal, Region, Stmt, VariableKind, refuse};
use crate::model::Model;

/// A loop that is known to be shorter cannot occupy a machine, and is better unrolled.
const FEWEST_ITERATIONS: i64 = 8;

/// Every divided loop is placed as [`Placement::Blocks`], and all other writing on the first PE.
pub(super) fn steps<'r>(region: &'r Region, model: &Model) -> Result<Vec<Step<'r>>, Refusal> {
    let mut divider = Divider { region, model, first_obstacle: None };
    let steps = divider.stmts(&region.body)?;
    if !divides(&steps) {
        return Err(divider
            .first_obstacle
            .unwrap_or_else(|| Refusal("there is no loop".to_owned())));
    }
    Ok(steps)
}

fn divides(steps: &[Step<'_>]) -> bool {
    steps.iter().flat_map(Step::phases).any(|(_, placement)| *placement == Placement::Blocks)
}

struct Divider<'r, 'm> {
    region: &'r Region,
    model: &'m Model,
    /// Inner loops come first.
    first_obstacle: Option<Refusal>,
}

impl<'r> Divider<'r, '_> {
    fn stmts(&mut self, stmts: &'r [Stmt]) -> Result<Vec<Step<'r>>, Refusal> {
        let steps: Vec<_> = stmts.iter().map(|stmt| self.stmt(stmt)).collect::<Result<_, _>>()?;
        if divides(&steps) {
            self.check_locals(&steps)?;
        }
        Ok(steps)
    }

    fn stmt(&mut self, stmt: &'r Stmt) -> Result<Step<'r>, Refusal> {
        match stmt {
            Stmt::Loop(inner) => {
                let Err(obstacle) = self.check_independent(stmt, inner) else {
                    return Ok(Step::Phase(stmt, Placement::Blocks));
                };
                let body = self.stmts(&inner.body)?;
                if !divides(&body) {
                    // A loop over time is expected to be sequential, and so is a sum into a local.
                    let is_sum = Node::Stmt(stmt).assigned_outer_local().is_some();
                    if !is_sum {
                        self.first_obstacle.get_or_insert(obstacle);
                    }
                } else if self.model.bounds.contains_key(&inner.counter) {
                    return Ok(Step::Repeat(inner, body));
                } else {
                    return Err(obstacle);
                }
            }
            Stmt::If { condition, then, otherwise } => {
                let (then, otherwise) = (self.stmts(then)?, self.stmts(otherwise)?);
                if divides(&then) || divides(&otherwise) {
                    self.check_uniform(condition)?;
                    self.check_locals(&then)?;
                    self.check_locals(&otherwise)?;
                    return Ok(Step::Branch { condition, then, otherwise });
                }
            }
            Stmt::Let(_) | Stmt::Assign { .. } => {}
        }
        Ok(Step::Phase(
            stmt,
            if self.writes_array(stmt) { Placement::First } else { Placement::Everywhere },
        ))
    }

    fn check_independent(&self, stmt: &Stmt, candidate: &Loop) -> Result<(), Refusal> {
        let name = &self.region[candidate.counter].name;
        let Some(bounds) = self.model.bounds.get(&candidate.counter) else {
            refuse!("the bounds of the loop over `{name}` are not affine");
        };
        if let Some(local) = Node::Stmt(stmt).assigned_outer_local() {
            refuse!(
                "the iterations of the loop over `{name}` all assign `{}`",
                self.region[local].name
            );
        }
        if !self.writes_array(stmt) {
            refuse!("the loop over `{name}` writes no array");
        }
        if let Some(array) = carried_by(self.model, candidate.counter, &Node::Stmt(stmt).accesses())
        {
            let array = &self.region[array].name;
            refuse!(
                "one iteration of the loop over `{name}` may write an element of `{array}` that another uses"
            );
        }
        if (&bounds.end - &bounds.start)
            .as_constant()
            .is_some_and(|trips| trips < FEWEST_ITERATIONS)
        {
            refuse!("the loop over `{name}` has too few iterations");
        }
        Ok(())
    }

    /// PEs that took different branches would race, so the condition is kept to plain arithmetic.
    fn check_uniform(&self, condition: &Expr) -> Result<(), Refusal> {
        let mut is_plain = true;
        Node::Expr(condition).walk(&mut |node| match node {
            Node::Expr(Expr::Element(_) | Expr::Method(_)) => is_plain = false,
            Node::Expr(Expr::Variable(id)) => {
                is_plain &= !matches!(self.region[*id].kind, VariableKind::Local { .. })
            }
            _ => {}
        });
        if !is_plain {
            refuse!(
                "the condition around a parallel loop uses an element, a method or a `let` of the loop"
            );
        }
        Ok(())
    }

    /// Each PE has its own copy of the locals between phases, so one PE alone cannot change them.
    fn check_locals(&self, steps: &[Step<'_>]) -> Result<(), Refusal> {
        for step in steps {
            if let Step::Phase(stmt, Placement::First) = step
                && let Some(local) = Node::Stmt(stmt).assigned_outer_local()
            {
                refuse!(
                    "a sequential statement writes both `{}` and an array",
                    self.region[local].name
                );
            }
        }
        Ok(())
    }

    fn writes_array(&self, stmt: &Stmt) -> bool {
        Node::Stmt(stmt).accesses().iter().any(|access| self.model.accesses[access].is_write)
    }
}

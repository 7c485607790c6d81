//! Moves the statements of a block out of an expression, when nothing is evaluated before them.
//!
//! An inlined call and an iterator's `sum` are blocks. Only as statements can their loops be divided.

use crate::collections::Set;
use crate::ir::{Apply, Expr, Form, Node, Region, Stmt, VariableId};

pub(crate) fn hoist_blocks(stmts: Vec<Stmt>, region: &Region) -> Vec<Stmt> {
    let mut needs_drop = Set::new();
    for node in Stmt::descendants(&stmts) {
        if let Node::Stmt(
            Stmt::Let { variable, value: Some(value), .. }
            | Stmt::Assign { place: Expr::Variable(variable), value, .. },
        ) = node
            && region[*variable].number.is_none()
            && may_have_destructor(value, &needs_drop)
        {
            needs_drop.insert(*variable);
        }
    }
    Hoister { needs_drop }.blocks(stmts)
}

/// Only a `pure` call can give a value whose destructor is the user's.
fn may_have_destructor(value: &Expr, needs_drop: &Set<VariableId>) -> bool {
    !value.is_arithmetic()
        && Node::Expr(value).any(|node| match node {
            Node::Expr(Expr::Variable(id)) => needs_drop.contains(id),
            _ => matches!(node, Node::Expr(Expr::Apply(Apply { form: Form::Opaque, .. }))),
        })
}

struct Hoister {
    /// The variables that must be dropped where their blocks end.
    needs_drop: Set<VariableId>,
}

impl Hoister {
    fn can_open(&self, block: &[Stmt]) -> bool {
        !block.iter().any(
            |stmt| matches!(stmt, Stmt::Let { variable, .. } if self.needs_drop.contains(variable)),
        )
    }

    fn blocks(&self, stmts: Vec<Stmt>) -> Vec<Stmt> {
        let mut out = Vec::new();
        for mut stmt in stmts {
            match &mut stmt {
                Stmt::Loop(inner) => inner.body = self.blocks(std::mem::take(&mut inner.body)),
                Stmt::If { condition, then, otherwise } => {
                    self.first_blocks(condition, &mut out);
                    *then = self.blocks(std::mem::take(then));
                    *otherwise = self.blocks(std::mem::take(otherwise));
                }
                Stmt::Let { value: Some(value), .. }
                | Stmt::Assign { value, .. }
                | Stmt::Eval(value) => self.first_blocks(value, &mut out),
                _ => {}
            }
            match stmt {
                Stmt::Eval(Expr::Block(stmts, None)) if self.can_open(&stmts) => {
                    out.extend(self.blocks(stmts))
                }
                _ => out.push(stmt),
            }
        }
        out
    }

    /// Hoists the blocks that `expr` evaluates before anything else into `out`.
    fn first_blocks(&self, expr: &mut Expr, out: &mut Vec<Stmt>) {
        match expr {
            Expr::Block(stmts, _) if !self.can_open(stmts) => {}
            Expr::Block(stmts, tail @ Some(_))
                if stmts.iter().any(|stmt| !Node::Stmt(stmt).loops().is_empty()) =>
            {
                out.extend(self.blocks(std::mem::take(stmts)));
                *expr = *tail.take().expect("it was matched");
                self.first_blocks(expr, out);
            }
            Expr::Block(stmts, Some(tail)) if !Node::Expr(tail).loops().is_empty() => {
                out.extend(self.blocks(std::mem::take(stmts)));
                self.first_blocks(tail, out);
            }
            Expr::Unary(_, operand) => self.first_blocks(operand, out),
            Expr::Binary(left, operator, right) => {
                self.first_blocks(left, out);
                if !matches!(operator.symbol, "&&" | "||") && can_wait(left, right) {
                    self.first_blocks(right, out);
                }
            }
            Expr::Apply(Apply {
                form: Form::Identity(_) | Form::Cast { .. } | Form::Method(..),
                operands,
                ..
            }) => {
                let [first, rest @ ..] = &mut operands[..] else { return };
                self.first_blocks(first, out);
                if let [second] = rest
                    && can_wait(first, second)
                {
                    self.first_blocks(second, out);
                }
            }
            _ => {}
        }
    }
}

/// Whether `earlier` has the same value after `later` has run.
fn can_wait(earlier: &Expr, later: &Expr) -> bool {
    match earlier.bare() {
        Expr::Literal { .. } => true,
        Expr::Variable(variable) => !Node::Expr(later).assigned().contains(variable),
        Expr::Block(stmts, Some(tail)) => stmts.is_empty() && can_wait(tail, later),
        _ => false,
    }
}

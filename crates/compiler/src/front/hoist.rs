//! Moves the statements of a block out of an expression, when nothing is evaluated before them.
//!
//! An inlined call and an iterator's `sum` are blocks. Only as statements can their loops be divided.

use crate::ir::{Apply, Expr, Form, Node, Stmt};

pub(super) fn blocks(stmts: Vec<Stmt>) -> Vec<Stmt> {
    let mut out = Vec::new();
    for mut stmt in stmts {
        match &mut stmt {
            Stmt::Loop(inner) => inner.body = blocks(std::mem::take(&mut inner.body)),
            Stmt::If { condition, then, otherwise } => {
                first_blocks(condition, &mut out);
                *then = blocks(std::mem::take(then));
                *otherwise = blocks(std::mem::take(otherwise));
            }
            Stmt::Let { value: Some(value), .. }
            | Stmt::Assign { value, .. }
            | Stmt::Eval(value) => first_blocks(value, &mut out),
            _ => {}
        }
        match stmt {
            Stmt::Eval(Expr::Block(stmts, None)) => out.extend(blocks(stmts)),
            _ => out.push(stmt),
        }
    }
    out
}

fn first_blocks(expr: &mut Expr, out: &mut Vec<Stmt>) {
    match expr {
        Expr::Block(stmts, tail @ Some(_))
            if stmts.iter().any(|stmt| !Node::Stmt(stmt).loops().is_empty()) =>
        {
            out.extend(blocks(std::mem::take(stmts)));
            *expr = *tail.take().expect("it was matched");
            first_blocks(expr, out);
        }
        Expr::Block(stmts, Some(tail)) if !Node::Expr(tail).loops().is_empty() => {
            out.extend(blocks(std::mem::take(stmts)));
            first_blocks(tail, out);
        }
        Expr::Unary(_, operand) => first_blocks(operand, out),
        Expr::Binary(left, operator, right) => {
            first_blocks(left, out);
            if !matches!(operator.symbol, "&&" | "||") && can_wait(left, right) {
                first_blocks(right, out);
            }
        }
        Expr::Apply(Apply {
            form: Form::Identity(_) | Form::Cast { .. } | Form::Method(..),
            operands,
            ..
        }) => {
            if let [first, rest @ ..] = &mut operands[..] {
                first_blocks(first, out);
                if let [second] = rest
                    && can_wait(first, second)
                {
                    first_blocks(second, out);
                }
            }
        }
        _ => {}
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

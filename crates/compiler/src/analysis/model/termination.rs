//! Which loops are sure to end, whatever values they meet.

use super::Model;
use crate::ir::{Expr, Loop, Node, Stmt, VariableId};

impl Model {
    /// Whether a loop might not end, on values that it sees only because an earlier statement has
    /// panicked on another PE.
    pub(crate) fn may_not_end(&self, inner: &Loop) -> bool {
        // It then panics itself before long.
        let is_along_array = |stmt: &Stmt| {
            let always = match stmt {
                Stmt::If { condition, .. } => Node::Expr(condition),
                Stmt::Loop(_) => return false,
                _ => Node::Stmt(stmt),
            };
            let mut subscripts = always.elements().into_iter().flat_map(|own| &own.subscripts);
            !always.any(is_choice) && subscripts.any(|subscript| follows(subscript, inner.counter))
        };
        let may_skip = |stmt: &&Stmt| {
            Node::Stmt(stmt).any(|node| matches!(node, Node::Stmt(Stmt::Continue(..))))
        };
        let mut always = inner.body.iter().take_while(|stmt| !may_skip(stmt));
        !self.bounds.contains_key(&inner.counter) && !always.any(is_along_array)
    }
}

fn is_choice(node: Node<'_>) -> bool {
    match node {
        Node::Expr(Expr::Binary(_, operator, _)) => matches!(operator.symbol, "&&" | "||"),
        _ => matches!(
            node,
            Node::Expr(Expr::If { .. } | Expr::Match(..))
                | Node::Stmt(Stmt::If { .. } | Stmt::Loop(_))
        ),
    }
}

/// Whether a subscript is the counter, plus anything.
pub(crate) fn follows(subscript: &Expr, counter: VariableId) -> bool {
    match subscript.bare() {
        Expr::Binary(left, operator, right) if operator.symbol == "+" => {
            follows(left, counter) || follows(right, counter)
        }
        other => other.is_variable(counter),
    }
}

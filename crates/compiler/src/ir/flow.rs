//! What happens on every path through some statements, as rustc would judge it.

use super::{Expr, Node, Region, Stmt, VariableId};
use crate::collections::Set;

impl Region {
    /// Whether no path reaches its end. The code after it then need not have the right type.
    pub(crate) fn diverges(&self) -> bool {
        self.always(|_| false)
    }

    /// The same for one expression, such as the body of an inlined function that ends in a panic.
    pub(crate) fn never_gives(&self, value: &Expr) -> bool {
        !Search { region: self, is_event: &|_| false, left: Set::new() }.passes(Node::Expr(value))
    }

    /// Whether every path to its end gives the variable a value.
    pub(crate) fn surely_assigns(&self, id: VariableId) -> bool {
        self.always(|node| {
            matches!(node, Node::Stmt(Stmt::Assign { place: Expr::Variable(own), .. }) if *own == id)
        })
    }

    fn always(&self, is_event: impl Fn(Node<'_>) -> bool) -> bool {
        !Search { region: self, is_event: &is_event, left: Set::new() }.passes_all(self.nodes())
    }
}

/// Looks for a path that avoids an event.
struct Search<'a> {
    region: &'a Region,
    is_event: &'a dyn Fn(Node<'_>) -> bool,
    /// The loops that such a path breaks out of.
    left: Set<VariableId>,
}

impl Search<'_> {
    fn passes_all<'n>(&mut self, nodes: impl IntoIterator<Item = Node<'n>>) -> bool {
        nodes.into_iter().all(|node| self.passes(node))
    }

    /// Each way is searched, since any of them may break out of a loop.
    fn passes(&mut self, node: Node<'_>) -> bool {
        match node {
            Node::Stmt(Stmt::Break(counter)) => {
                self.left.insert(*counter);
                false
            }
            Node::Stmt(Stmt::Continue(_)) => false,
            Node::Stmt(Stmt::Require(_)) => true,
            Node::Stmt(Stmt::Loop(inner)) => {
                self.passes_all(inner.header().map(Node::Expr)) && {
                    self.passes_all(inner.nodes());
                    inner.range.is_some() || self.left.contains(&inner.counter)
                }
            }
            Node::Stmt(Stmt::If { condition, then, otherwise }) => {
                self.passes(Node::Expr(condition))
                    && self.passes_all(then.iter().map(Node::Stmt))
                        | self.passes_all(otherwise.iter().map(Node::Stmt))
            }
            Node::Expr(Expr::If { condition, then, otherwise }) => {
                self.passes(Node::Expr(condition))
                    && self.passes(Node::Expr(then)) | self.passes(Node::Expr(otherwise))
            }
            Node::Expr(Expr::Binary(left, operator, right))
                if matches!(operator.symbol, "&&" | "||") =>
            {
                self.passes(Node::Expr(left)) && {
                    self.passes(Node::Expr(right));
                    true
                }
            }
            Node::Expr(Expr::Match(scrutinee, arms)) => {
                self.passes(Node::Expr(scrutinee))
                    && arms.iter().fold(false, |passes, arm| {
                        self.passes_all(arm.guard.iter().chain([&arm.body]).map(Node::Expr))
                            | passes
                    })
            }
            Node::Expr(Expr::Apply(apply)) if self.region.panics.contains(&apply.template) => false,
            _ => {
                let mut passes = true;
                node.each_child(&mut |child| passes = passes && self.passes(child));
                passes && !(self.is_event)(node)
            }
        }
    }
}

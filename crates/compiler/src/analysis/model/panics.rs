//! Whether some code may panic although the guards have passed.
//!
//! Such code must keep its order, so that the earliest panic can be told, and so that all which
//! comes before it has run.

use std::collections::BTreeSet;

use super::Model;
use crate::ir::{Apply, Expr, Form, Node, Operator, Region, Stmt, Token, TypeId};
use crate::math::Poly;

#[derive(Default)]
pub(crate) struct Panics {
    /// It may, whatever the types turn out to be.
    pub(crate) is_possible: bool,
    /// It has a loop that may not end, or not soon, if it is run past another PE's panic.
    pub(crate) may_not_end: bool,
    pub(crate) has_debug_assertions: bool,
    /// The types of operations that may panic on integers if overflow is checked.
    pub(crate) overflows: BTreeSet<TypeId>,
    /// Those of operations that may panic on integers in any build.
    pub(crate) divisions: BTreeSet<TypeId>,
    /// The types of lists whose subscripts may panic, unless they are arrays of at least some length.
    pub(crate) lists: BTreeSet<(TypeId, Poly)>,
}

impl Panics {
    pub(crate) fn of<'n>(
        nodes: impl IntoIterator<Item = Node<'n>>,
        region: &Region,
        model: &Model,
    ) -> Self {
        let mut search = Search { region, model, panics: Self::default() };
        nodes.into_iter().for_each(|node| search.visit(node));
        search.panics
    }

    /// Whether no types could make it safe to reorder.
    pub(crate) fn fix_the_order(&self) -> bool {
        self.is_possible || self.may_not_end
    }
}

struct Search<'a> {
    region: &'a Region,
    model: &'a Model,
    panics: Panics,
}

impl Search<'_> {
    fn visit(&mut self, node: Node<'_>) {
        match node {
            Node::Stmt(Stmt::Loop(inner)) if self.model.bounds.contains_key(&inner.counter) => {
                inner.header().for_each(|bound| self.statements_in(Node::Expr(bound)));
                return inner.nodes().for_each(|node| self.visit(node));
            }
            Node::Stmt(Stmt::Loop(inner)) => {
                self.panics.may_not_end = true;
                let step = inner.range.as_ref().and_then(|range| range.step());
                self.panics.is_possible |= step.is_some_and(|step| !is_positive_literal(step));
            }
            Node::Stmt(Stmt::Require(required)) if self.model.guarded.contains(&required.id) => {
                return self.statements_in(node);
            }
            Node::Stmt(Stmt::Require(required)) if required.is_for_debugging => {
                return self.panics.has_debug_assertions = true;
            }
            Node::Stmt(Stmt::Require(_)) => self.panics.is_possible = true,
            Node::Expr(Expr::Element(access)) => {
                let subscripts = &self.model.accesses[&access.id].subscripts;
                self.panics.is_possible |= subscripts.iter().any(Option::is_none);
                return self.statements_in(node);
            }
            Node::Stmt(Stmt::Assign { operator, value, .. }) => self.operator(*operator, value),
            Node::Expr(Expr::Binary(_, operator, right)) => self.operator(*operator, right),
            Node::Expr(Expr::Unary(operator, operand))
                if !matches!(**operand, Expr::Literal { .. }) =>
            {
                self.operator(*operator, operand)
            }
            Node::Expr(Expr::Apply(apply)) => self.application(apply),
            _ => {}
        }
        node.each_child(&mut |child| self.visit(child));
    }

    /// Of code whose own arithmetic is guarded, only the statements of inlined calls are left.
    fn statements_in(&mut self, node: Node<'_>) {
        node.each_child(&mut |child| match child {
            Node::Stmt(_) => self.visit(child),
            Node::Expr(_) => self.statements_in(child),
        });
    }

    fn type_of(&self, token: Token) -> Option<TypeId> {
        self.region.operations.get(&token)?.ty
    }

    fn operator(&mut self, operator: Operator, right: &Expr) {
        let ty = self.type_of(operator.token);
        if operator.symbol.starts_with(['/', '%']) {
            if !is_positive_literal(right) || self.region.has_pure_operators {
                self.panics.divisions.extend(ty);
            }
        } else if operator.may_panic() || self.region.has_pure_operators {
            self.panics.overflows.extend(ty);
        }
    }

    fn application(&mut self, Apply { form, template, operands }: &Apply) {
        let ty = self.type_of(*template);
        let is_literal = |expr: &Expr| {
            !Node::Expr(expr)
                .any(|node| !matches!(node, Node::Expr(Expr::Literal { .. } | Expr::Unary(..))))
        };
        match form {
            Form::Opaque => self.panics.is_possible = true,
            Form::Build if self.region.panics.contains(template) => self.panics.is_possible = true,
            Form::Part(_) if self.region.operations.contains_key(template) => {
                let mut lists = self.model.lists.iter();
                let guarded = lists.find(|list| list.subscripts.contains(template));
                let local = self.model.local_subscripts.get(template);
                match (guarded, local.and_then(|own| Some((own.ty, own.least_length(self.model)?))))
                {
                    (Some(list), _) if list.elements.is_some() => {}
                    (Some(list), _) => _ = self.panics.lists.insert((list.ty, 1.into())),
                    (None, Some(least)) => _ = self.panics.lists.insert(least),
                    (None, None) => self.panics.is_possible = true,
                }
            }
            Form::Method("clamp", _) => {
                self.panics.is_possible |= !operands[1..].iter().all(is_literal)
            }
            Form::Method("ilog2" | "isqrt", _) => self.panics.divisions.extend(ty),
            Form::Method("rem_euclid" | "div_euclid" | "div_ceil", _) => {
                let is_safe = operands.last().is_some_and(is_positive_literal);
                self.panics.divisions.extend(ty.filter(|_| !is_safe))
            }
            Form::Build
            | Form::Method("abs" | "pow" | "next_power_of_two" | "plus" | "times", _) => {
                self.panics.overflows.extend(ty)
            }
            _ => {}
        }
    }
}

fn is_positive_literal(expr: &Expr) -> bool {
    matches!(expr.bare(), Expr::Literal { integer: Some(1..), .. })
}

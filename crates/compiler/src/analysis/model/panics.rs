//! Whether some code may panic although the guards have passed.
//!
//! Such code must keep its order, so that the earliest panic can be told, and so that all which
//! comes before it has run.

use super::Model;
use crate::collections::{Map, Set};
use crate::ir::{Apply, Expr, Form, Node, Operator, Region, RereadId, Stmt, Token, TypeId};
use crate::math::Poly;

#[derive(Default, PartialEq)]
pub(crate) struct Panics {
    /// It may, whatever the types turn out to be.
    pub(crate) is_possible: bool,
    /// It has a loop that may not end, or not soon, if it is run past another PE's panic.
    pub(crate) may_not_end: bool,
    pub(crate) has_debug_assertions: bool,
    /// The types of operations that may panic on integers if overflow is checked.
    pub(crate) overflows: Set<TypeId>,
    /// Those of operations that may panic on integers in any build.
    pub(crate) divisions: Set<TypeId>,
    /// The types of lists whose subscripts may panic, unless they are arrays of at least some length.
    pub(crate) lists: Set<(TypeId, Poly)>,
}

impl Panics {
    pub(crate) fn of<'n>(
        nodes: impl IntoIterator<Item = Node<'n>>,
        region: &Region,
        model: &Model,
    ) -> Self {
        let mut search = Search::new(region, model);
        nodes.into_iter().for_each(|node| search.visit(node));
        search.found.remove(&None).unwrap_or_default()
    }

    /// For the operations of a statement, but for those in some of its operands.
    pub(crate) fn of_all_but(
        stmt: &Stmt,
        skipped: &dyn Fn(Node<'_>) -> bool,
        region: &Region,
        model: &Model,
    ) -> Self {
        let mut search = Search { skipped, ..Search::new(region, model) };
        search.visit(Node::Stmt(stmt));
        search.found.remove(&None).unwrap_or_default()
    }

    /// For each piece of code that has been reread, and that may panic.
    pub(crate) fn of_rereads(region: &Region, model: &Model) -> Map<RereadId, Self> {
        let mut search = Search { is_by_reread: true, ..Search::new(region, model) };
        region.nodes().filter(|_| !region.rereads.is_empty()).for_each(|node| search.visit(node));
        let found = search
            .found
            .into_iter()
            .filter_map(|(id, panics)| Some((id?, Self { may_not_end: false, ..panics })));
        found.filter(|(_, panics)| *panics != Self::default()).collect()
    }

    /// Whether no types could make it safe to reorder.
    pub(crate) fn fix_the_order(&self) -> bool {
        self.is_possible || self.may_not_end
    }
}

struct Search<'a> {
    region: &'a Region,
    model: &'a Model,
    skipped: &'a dyn Fn(Node<'_>) -> bool,
    is_by_reread: bool,
    /// What the node at hand is a part of, if `is_by_reread`.
    reread: Option<RereadId>,
    found: Map<Option<RereadId>, Panics>,
}

impl<'a> Search<'a> {
    fn new(region: &'a Region, model: &'a Model) -> Self {
        Self {
            region,
            model,
            skipped: &|_| false,
            is_by_reread: false,
            reread: None,
            found: Map::new(),
        }
    }

    fn sink(&mut self) -> &mut Panics {
        self.found.entry(self.reread).or_default()
    }

    fn visit(&mut self, node: Node<'_>) {
        let of_token = |token| self.region.reread_tokens.get(&token);
        self.reread = match node {
            _ if !self.is_by_reread => None,
            Node::Stmt(Stmt::Require(required)) => of_token(required.id),
            Node::Stmt(Stmt::Assign { operator, .. }) => of_token(operator.token),
            Node::Expr(Expr::Element(access)) => self.region.reread_accesses.get(&access.id),
            Node::Expr(expr) => expr.token().and_then(of_token),
            Node::Stmt(_) => None,
        }
        .copied();
        match node {
            _ if (self.skipped)(node) => return,
            // It only tells the analysis what a call does.
            Node::Expr(Expr::Apply(apply))
                if self.is_by_reread && self.region.descriptions.contains(&apply.template) =>
            {
                return;
            }
            Node::Expr(expr)
                if expr.token().is_some_and(|own| self.model.guarded.contains(&own)) => {}
            Node::Stmt(Stmt::Loop(inner)) if self.model.bounds.contains_key(&inner.counter) => {
                inner.header().for_each(|bound| self.statements_in(Node::Expr(bound)));
                return inner.nodes().for_each(|node| self.visit(node));
            }
            Node::Stmt(Stmt::Loop(inner)) => {
                self.sink().may_not_end = true;
                let step = inner.range.as_ref().and_then(|range| range.step());
                self.sink().is_possible |= step.is_some_and(|step| !is_positive_literal(step));
            }
            Node::Stmt(Stmt::Require(required)) if self.model.guarded.contains(&required.id) => {
                return self.statements_in(node);
            }
            Node::Stmt(Stmt::Require(required)) if required.is_for_debugging => {
                return self.sink().has_debug_assertions = true;
            }
            Node::Stmt(Stmt::Require(_)) => self.sink().is_possible = true,
            Node::Expr(Expr::Element(access)) => {
                let subscripts = &self.model.accesses[&access.id].subscripts;
                let is_checked = subscripts.iter().any(Option::is_none)
                    && !self.model.bounded.contains(&access.id);
                self.sink().is_possible |= is_checked;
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
                self.sink().divisions.extend(ty);
            }
        } else if operator.may_panic() || self.region.has_pure_operators {
            self.sink().overflows.extend(ty);
        }
    }

    fn application(&mut self, Apply { form, template, operands }: &Apply) {
        let ty = self.type_of(*template);
        let is_literal = |expr: &Expr| {
            !Node::Expr(expr)
                .any(|node| !matches!(node, Node::Expr(Expr::Literal { .. } | Expr::Unary(..))))
        };
        match form {
            // A call in code that has been reread has its own lines, unless it reports its caller's.
            Form::Opaque if self.is_by_reread && self.region.plain_calls.contains(template) => {}
            Form::Opaque => self.sink().is_possible = true,
            Form::Build if self.region.panics.contains(template) => self.sink().is_possible = true,
            Form::Part(_) if self.region.operations.contains_key(template) => {
                let mut lists = self.model.lists.iter();
                let guarded = lists.find(|list| list.subscripts.contains(template));
                let local = self.model.local_subscripts.get(template);
                match (guarded, local.and_then(|own| Some((own.ty, own.least_length(self.model)?))))
                {
                    (Some(list), _) if list.elements.is_some() => {}
                    (Some(list), _) => _ = self.sink().lists.insert((list.ty, 1.into())),
                    (None, Some(least)) => _ = self.sink().lists.insert(least),
                    (None, None) => self.sink().is_possible = true,
                }
            }
            Form::Method("clamp", _) => {
                self.sink().is_possible |= !operands[1..].iter().all(is_literal)
            }
            Form::Method("ilog2" | "isqrt", _) => self.sink().divisions.extend(ty),
            Form::Method("rem_euclid" | "div_euclid" | "div_ceil", _) => {
                let is_safe = operands.last().is_some_and(is_positive_literal);
                self.sink().divisions.extend(ty.filter(|_| !is_safe))
            }
            Form::Build
            | Form::Method("abs" | "pow" | "next_power_of_two" | "plus" | "times", _) => {
                self.sink().overflows.extend(ty)
            }
            _ => {}
        }
    }
}

fn is_positive_literal(expr: &Expr) -> bool {
    matches!(expr.bare(), Expr::Literal { integer: Some(1..), .. })
}

//! Expressions that have one value throughout a region, and can be evaluated before it.

use super::{Apply, Expr, Form, Node, Region, Stmt, VariableId, VariableKind};
use crate::collections::{Map, Set};

/// The methods of numbers that never panic, and give the same bits wherever they are compiled.
const TOTAL_METHODS: &str = "min max excess span span_inclusive advance abs_diff saturating_add saturating_sub saturating_mul \
    wrapping_add wrapping_sub wrapping_mul count_ones leading_zeros trailing_zeros reverse_bits \
    is_power_of_two floor ceil round trunc sqrt";

/// An expression with the `let`s that it needs, in an order in which they can run.
#[derive(Clone)]
pub(crate) struct Invariant {
    pub(crate) lets: Vec<Stmt>,
    pub(crate) value: Expr,
}

impl Invariant {
    pub(crate) fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.lets.iter().map(Node::Stmt).chain([Node::Expr(&self.value)])
    }
}

pub(crate) struct Invariants<'r> {
    region: &'r Region,
    /// The variables that the region changes.
    pub(crate) changing: Set<VariableId>,
    /// The locals whose values are invariant.
    lets: Map<VariableId, &'r Stmt>,
}

impl<'r> Invariants<'r> {
    pub(crate) fn of(region: &'r Region) -> Self {
        let mut changing = Set::new();
        for node in region.nodes() {
            node.walk(&mut |node| changing.extend(node.target().and_then(Expr::root)));
        }
        let mut found = Self { region, changing, lets: Map::new() };
        region.nodes().for_each(|node| found.collect(node));
        found
    }

    /// Inner `let`s come first, since a block's value may use them.
    fn collect(&mut self, node: Node<'r>) {
        node.each_child(&mut |child| self.collect(child));
        if let Node::Stmt(stmt @ Stmt::Let { variable, value: Some(value), .. }) = node
            && !self.changing.contains(variable)
            && self.contains(value)
        {
            self.lets.insert(*variable, stmt);
        }
    }

    pub(crate) fn contains(&self, expr: &Expr) -> bool {
        expr.can_be_checked(&|leaf| match leaf {
            Expr::Variable(id) => self.has_variable(*id),
            Expr::Element(access) => {
                !self.region[access.array].is_written
                    && access.run.is_none()
                    && access.subscripts.iter().all(|subscript| self.contains(subscript))
            }
            _ => false,
        })
    }

    pub(crate) fn has_variable(&self, id: VariableId) -> bool {
        match self.region[id].kind {
            VariableKind::Borrowed(_) => false,
            _ if self.region[id].is_outer() => !self.changing.contains(&id),
            _ => self.lets.contains_key(&id),
        }
    }

    /// For an expression that it contains.
    pub(crate) fn close(&self, value: &Expr) -> Invariant {
        let mut order = Vec::new();
        self.need(Node::Expr(value), &mut order);
        let lets = order.iter().map(|id| self.lets[id].clone());
        Invariant { lets: lets.collect(), value: value.clone() }
    }

    fn need(&self, node: Node<'_>, order: &mut Vec<VariableId>) {
        match node {
            Node::Expr(Expr::Block(_, Some(tail))) => self.need(Node::Expr(tail), order),
            Node::Expr(Expr::Variable(id)) if !order.contains(id) => {
                if let Some(stmt) = self.lets.get(id) {
                    self.need(Node::Stmt(stmt), order);
                    order.push(*id);
                }
            }
            _ => node.each_child(&mut |child| self.need(child, order)),
        }
    }
}

impl Expr {
    /// Whether each operation in it can be tested for a panic beforehand, and `is_known` accepts
    /// each variable and element. Of a block only the value counts, so its `let`s must be evaluated
    /// by other means.
    pub(crate) fn can_be_checked(&self, is_known: &dyn Fn(&Self) -> bool) -> bool {
        let can = |part: &Self| part.can_be_checked(is_known);
        let has_no_lets = |part| !Node::Expr(part).any(|node| matches!(node, Node::Stmt(_)));
        match self {
            Self::Literal { .. } | Self::Extent(..) => true,
            Self::Variable(_) | Self::Element(_) => is_known(self),
            Self::Unary(_, operand) | Self::Block(_, Some(operand)) => can(operand),
            Self::Binary(left, operator, right) => {
                can(left)
                    && can(right)
                    && (!matches!(operator.symbol, "&&" | "||") || has_no_lets(right))
            }
            Self::If { condition, then, otherwise } => {
                can(condition) && [then, otherwise].iter().all(|arm| can(arm) && has_no_lets(arm))
            }
            Self::Apply(Apply { form, operands, .. }) => {
                let is_total = match form {
                    Form::Identity(_) | Form::Cast { .. } | Form::Method("div_ceil", _) => true,
                    Form::Method(name, _) => TOTAL_METHODS.split(' ').any(|own| own == *name),
                    _ => false,
                };
                is_total && operands.iter().all(can)
            }
            Self::Match(..) | Self::Block(_, None) => false,
        }
    }
}

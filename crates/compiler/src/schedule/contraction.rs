//! A leaf that updates accumulators from two operands, as a matrix product does.
//!
//! Its loops are of three kinds. The accumulators depend on the *rows* and the *columns*, the left
//! operands on the rows and the *depth*, and the right operands on the columns and the depth.

use super::{Leaf, LoopRange, Run};
use crate::analysis::{ArrayRef, Model};
use crate::collections::{Map, Set};
use crate::ir::{Access, Apply, Expr, Form, Node, Number, Region, Speed, Stmt, Usage, VariableId};
use crate::math::Symbol;

/// The instances in a box of indices, which the runtime orders. Only the depth keeps its order.
pub(crate) struct Contraction {
    pub(crate) counters: Counters,
    /// An index for each of those. No range depends on another of them.
    pub(crate) axes: [Vec<(Symbol, LoopRange)>; 3],
    /// The values that the last index of the columns has in each row.
    pub(crate) span: LoopRange,
    pub(crate) run: Run,
}

/// The rows, the columns and the depth.
pub(crate) type Counters = [Vec<VariableId>; 3];

/// A leaf, taken apart.
pub(crate) struct Split<'r> {
    /// The left ones and the right ones.
    pub(crate) sides: [Side<'r>; 2],
    /// Each element that is updated, with all its accesses. The leaf's shared locals are accumulators too.
    pub(crate) elements: Vec<Vec<&'r Expr>>,
    /// The statements that the update does without.
    pub(crate) omitted: Vec<&'r Stmt>,
    /// Whether an integer that is made of counters reaches the update. A guard may have ruled out its
    /// overflow, but only for the instances that exist.
    pub(crate) has_counters: bool,
}

#[derive(Default)]
pub(crate) struct Side<'r> {
    /// Each with all the places that use it.
    pub(crate) operands: Vec<Vec<&'r Expr>>,
    /// The variables whose `let`s those need.
    pub(crate) lets: Set<VariableId>,
}

/// What a value depends on: a bit for each axis, and these.
type Inputs = u8;
const ROWS: Inputs = 1;
const COLUMNS: Inputs = 2;
const ELEMENTS: Inputs = 8;
const STATE: Inputs = 16;

impl<'r> Split<'r> {
    /// The operands are the largest expressions that depend on the rows or the columns alone.
    pub(crate) fn of(
        leaf: &Leaf<'r>,
        counters: &Counters,
        region: &Region,
        model: &Model,
    ) -> Option<Self> {
        let is_foreign = |node| match node {
            Node::Stmt(stmt) => !matches!(
                stmt,
                Stmt::Let { .. } | Stmt::Assign { .. } | Stmt::If { .. } | Stmt::Require(_)
            ),
            Node::Expr(Expr::Element(access)) => {
                access.field.is_some()
                    || access.run.is_some()
                    || access.is_respelt
                    || access.is_lazy
                    || model.accesses[&access.id].subscripts.contains(&None)
                    || access.subscripts.iter().any(|own| Node::Expr(own).has_effects())
            }
            Node::Expr(Expr::Apply(apply)) => matches!(
                apply.form,
                Form::Part(_) | Form::Opaque | Form::Borrow { is_mutable: true }
            ),
            Node::Expr(expr) => matches!(expr, Expr::Match(..)),
        };
        let is_plain = !region.has_pure_operators && leaf.ordered.is_empty() && !leaf.is_scalar;
        (is_plain && !leaf.nodes().any(|node| node.any(is_foreign))).then_some(())?;

        let (sides, elements, omitted, has_counters) = Default::default();
        let mut splitter = Splitter {
            leaf,
            region,
            model,
            counters,
            inputs: leaf.locals.iter().map(|&(id, _)| (id, STATE)).collect(),
            lets: Map::new(),
            split: Split { sides, elements, omitted, has_counters },
        };
        for (axis, counters) in counters.iter().enumerate() {
            splitter.inputs.extend(counters.iter().map(|&id| (id, 1 << axis)));
        }
        leaf.nodes().for_each(|node| splitter.declare(node, true));
        leaf.nodes().try_for_each(|node| splitter.update(node, true))?;
        let split = splitter.split;
        (split.sides.iter().all(|side| !side.operands.is_empty()) && split.is_sure(leaf, model))
            .then_some(split)
    }

    /// Whether every instance uses each element that will be loaded for it, and may write each that will be stored.
    fn is_sure(&self, leaf: &Leaf<'_>, model: &Model) -> bool {
        let references = Vec::from_iter(leaf.nodes().flat_map(|node| model.references(node)));
        let domain = &model.bounds[&leaf.counters[leaf.counters.len() - 1]].domain;
        references.iter().all(|own| {
            let is_same =
                |other: &&&ArrayRef| own.array == other.array && own.subscripts == other.subscripts;
            references.iter().filter(is_same).any(|other| leaf.is_sure(other, model))
                && (!own.is_write() || own.domain == *domain)
        })
    }
}

struct Splitter<'a, 'r> {
    leaf: &'a Leaf<'r>,
    region: &'a Region,
    model: &'a Model,
    counters: &'a Counters,
    inputs: Map<VariableId, Inputs>,
    /// Those that can be left out unless something needs them, and whether they always run.
    lets: Map<VariableId, (&'r Stmt, &'r Expr, bool)>,
    split: Split<'r>,
}

/// The children of a node, and whether each is evaluated whenever the node is.
fn children(node: Node<'_>) -> impl Iterator<Item = (Node<'_>, bool)> {
    let branches = match node {
        Node::Expr(Expr::Binary(_, operator, _)) => matches!(operator.symbol, "&&" | "||"),
        _ => matches!(node, Node::Stmt(Stmt::If { .. }) | Node::Expr(Expr::If { .. })),
    };
    let is_leaf = matches!(node, Node::Expr(Expr::Element(_)) | Node::Stmt(Stmt::Require(_)));
    let all = if is_leaf { Vec::new() } else { node.children() };
    all.into_iter().enumerate().map(move |(place, child)| (child, place == 0 || !branches))
}

impl<'r> Splitter<'_, 'r> {
    fn declare(&mut self, node: Node<'r>, is_sure: bool) {
        children(node).for_each(|(child, always)| self.declare(child, is_sure && always));
        let Node::Stmt(stmt @ Stmt::Let { variable, value, .. }) = node else { return };
        let is_assigned =
            |node: Node<'_>| node.any(|node| node.target().and_then(Expr::root) == Some(*variable));
        let value =
            value.as_ref().filter(|_| !node.has_effects() && !self.leaf.nodes().any(is_assigned));
        let inputs = value.map_or(STATE, |value| self.inputs_of(Node::Expr(value)));
        self.inputs.insert(*variable, if is_sure || inputs == 0 { inputs } else { STATE });
        if let Some(value) = value {
            self.lets.insert(*variable, (stmt, value, is_sure));
            self.split.omitted.push(stmt);
        }
    }

    fn is_updated(&self, access: &Access) -> bool {
        let class = |access: &Access| self.region[access.array].class;
        let mut all = self.leaf.nodes().flat_map(Node::elements);
        all.any(|own| own.usage != Usage::Read && class(own) == class(access))
    }

    fn inputs_of(&self, node: Node<'_>) -> Inputs {
        match node {
            Node::Stmt(_) => STATE,
            Node::Expr(Expr::Variable(id)) => self.inputs.get(id).copied().unwrap_or(0),
            Node::Expr(Expr::Element(access)) if self.is_updated(access) => STATE,
            Node::Expr(Expr::Element(access)) => {
                let reference = &self.model.accesses[&access.id];
                let moves =
                    |axis: usize| self.counters[axis].iter().any(|&id| reference.moves_with(id));
                (0..3).fold(ELEMENTS, |all, axis| all | Inputs::from(moves(axis)) << axis)
            }
            _ => children(node).fold(0, |all, (child, _)| all | self.inputs_of(child)),
        }
    }

    /// Finds what the update needs of a node that it evaluates.
    fn update(&mut self, node: Node<'r>, is_sure: bool) -> Option<()> {
        let expr = match node {
            Node::Stmt(stmt @ Stmt::Require(required)) => {
                self.split.omitted.push(stmt);
                return (self.model.guarded.contains(&required.id) && !node.has_effects())
                    .then_some(());
            }
            Node::Stmt(Stmt::Let { variable, .. }) if self.lets.contains_key(variable) => {
                return Some(());
            }
            Node::Stmt(_) => {
                return children(node)
                    .try_for_each(|(child, always)| self.update(child, is_sure && always));
            }
            Node::Expr(expr) => expr,
        };
        let inputs = self.inputs_of(node);
        let is_one_sided =
            inputs != 0 && inputs & STATE == 0 && inputs & (ROWS | COLUMNS) != ROWS | COLUMNS;
        match expr {
            Expr::Element(_) if inputs == STATE => {
                group(&mut self.split.elements, expr, self.model)
            }
            Expr::Variable(id)
                if is_one_sided && self.lets.get(id).is_none_or(|own| is_number(own.1)) =>
            {
                self.operand(expr, inputs)
            }
            Expr::Variable(id) => {
                let Some(&(stmt, value, is_sure)) = self.lets.get(id) else { return Some(()) };
                if let Some(place) =
                    self.split.omitted.iter().position(|own| std::ptr::eq(*own, stmt))
                {
                    self.split.omitted.remove(place);
                    self.update(Node::Expr(value), is_sure)?;
                }
            }
            Expr::Element(_) => is_one_sided.then(|| self.operand(expr, inputs))?,
            _ if is_one_sided && is_sure && is_number(expr) => self.operand(expr, inputs),
            Expr::Apply(Apply { form: Form::Build, .. }) => return None,
            Expr::Apply(Apply { form: Form::Method(_, Speed::Call), .. }) => return None,
            _ => children(node)
                .try_for_each(|(child, always)| self.update(child, is_sure && always))?,
        }
        Some(())
    }

    fn operand(&mut self, expr: &'r Expr, inputs: Inputs) {
        let is_float = match expr.bare() {
            Expr::Variable(id) => self.region[*id].number == Some(Number::Float),
            other => matches!(
                other,
                Expr::Apply(Apply { form: Form::Cast { is_to_float: true, .. }, .. })
            ),
        };
        self.split.has_counters |= inputs & ELEMENTS == 0 && !is_float;
        let side = &mut self.split.sides[usize::from(inputs & COLUMNS != 0)];
        group(&mut side.operands, expr, self.model);
        let mut pending = vec![Node::Expr(expr)];
        while let Some(node) = pending.pop() {
            match node {
                Node::Expr(Expr::Variable(id))
                    if self.lets.contains_key(id) && side.lets.insert(*id) =>
                {
                    pending.push(Node::Expr(self.lets[id].1))
                }
                _ => pending.extend(children(node).map(|(child, _)| child)),
            }
        }
    }
}

/// Puts an expression with the others that name the same variable or element.
fn group<'r>(groups: &mut Vec<Vec<&'r Expr>>, expr: &'r Expr, model: &Model) {
    let is_same = |group: &&mut Vec<&Expr>| match (group[0], expr) {
        (Expr::Variable(one), Expr::Variable(other)) => one == other,
        (Expr::Element(one), Expr::Element(other)) => {
            one.array == other.array
                && model.accesses[&one.id].subscripts == model.accesses[&other.id].subscripts
        }
        _ => false,
    };
    match groups.iter_mut().find(is_same) {
        Some(group) => group.push(expr),
        None => groups.push(vec![expr]),
    }
}

/// Whether it is a number if its variables and elements are.
fn is_number(expr: &Expr) -> bool {
    expr.has_own_type()
        && match expr.bare() {
            Expr::Element(_) | Expr::Variable(_) => std::ptr::eq(expr, expr.bare()),
            Expr::Unary(operator, _) | Expr::Binary(_, operator, _) => {
                matches!(operator.symbol, "+" | "-" | "*" | "/")
            }
            Expr::Apply(Apply { form: Form::Cast { is_to_float, .. }, .. }) => *is_to_float,
            Expr::Apply(Apply { form: Form::Method(name, _), .. }) => Form::gives_number(name),
            _ => false,
        }
}

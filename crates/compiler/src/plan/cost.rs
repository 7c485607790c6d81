//! Guesses how long statements take. The trip counts are filled in when the region is entered.

use std::collections::BTreeSet;

use crate::dependence::carried_by;
use crate::ir::{Expr, Loop, Node, Region, Speed, Stmt, VariableId};
use crate::model::Model;

/// Nanoseconds for a load, a store or an addition, on a core of a few gigahertz.
const SCALAR_OPERATION: f64 = 0.2;
const VECTOR_OPERATION: f64 = 0.05;

pub(crate) struct Costs {
    vectorised: BTreeSet<VariableId>,
}

impl Costs {
    /// What a loop whose bounds are not affine is taken to run for.
    pub(crate) const UNKNOWN_TRIPS: i64 = 8;

    pub(super) fn of(region: &Region, model: &Model) -> Self {
        let loops = region.body.iter().flat_map(|stmt| Node::Stmt(stmt).loops());
        Self {
            vectorised: loops
                .filter(|inner| is_vectorised(inner, model))
                .map(|inner| inner.counter)
                .collect(),
        }
    }

    /// Nanoseconds for a statement with no loop in it, directly inside the loop of `counter`.
    pub(crate) fn time(&self, stmt: &Stmt, counter: Option<VariableId>) -> f64 {
        let is_vectorised = counter.is_some_and(|counter| self.vectorised.contains(&counter));
        operations(Node::Stmt(stmt))
            * if is_vectorised { VECTOR_OPERATION } else { SCALAR_OPERATION }
    }
}

fn operations(node: Node<'_>) -> f64 {
    let of_speed = |speed| match speed {
        Speed::Quick => 1.0,
        Speed::Slow => 6.0,
        Speed::Call => 30.0,
    };
    let below = || node.children().into_iter().map(operations).sum::<f64>();
    match node {
        // The arithmetic of a subscript is hoisted, or folded into the load.
        Node::Expr(Expr::Element(_)) => node.accesses().len() as f64,
        Node::Stmt(Stmt::Assign { value, .. }) => 1.0 + operations(Node::Expr(value)),
        Node::Expr(Expr::Binary(_, operator, _)) => {
            of_speed(if matches!(operator.symbol, "/" | "%") { Speed::Slow } else { Speed::Quick })
                + below()
        }
        Node::Expr(Expr::Method(call)) => of_speed(call.method.speed) + below(),
        _ => below(),
    }
}

fn is_vectorised(inner: &Loop, model: &Model) -> bool {
    if !inner.is_innermost() || !model.bounds.contains_key(&inner.counter) {
        return false;
    }
    let mut has_obstacle = false;
    for stmt in &inner.body {
        has_obstacle |= Node::Stmt(stmt).assigned_outer_local().is_some();
        Node::Stmt(stmt).walk(&mut |node| {
            has_obstacle |= matches!(node, Node::Expr(Expr::Method(call)) if call.method.speed == Speed::Call);
        });
    }
    let accesses = inner.accesses();
    let is_contiguous = |access| {
        let mut steps = model.accesses[access].steps(inner.counter).rev();
        matches!(steps.next(), Some(Some(-1..=1))) && steps.all(|step| step == Some(0))
    };
    !has_obstacle
        && accesses.iter().all(is_contiguous)
        && carried_by(model, inner.counter, &accesses).is_none()
}

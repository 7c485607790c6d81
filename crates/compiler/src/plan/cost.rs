//! Guesses how long statements take. The trip counts are filled in when the region is entered.

use std::collections::BTreeSet;

use super::Nests;
use crate::dependence::is_carried;
use crate::ir::{Expr, Form, Loop, Node, Region, Speed, Stmt, VariableId};
use crate::model::Model;
use crate::nest::{Crew, Nest};

/// Nanoseconds for a load, a store or an addition, on a core of a few gigahertz.
const SCALAR_OPERATION: f64 = 0.2;
const VECTOR_OPERATION: f64 = 0.05;

pub(crate) struct Costs {
    vectorised: BTreeSet<VariableId>,
    /// Whether its deepest loops all use vectors. Otherwise AVX-512 does harm: it slows some cores
    /// down, and tempts the optimiser to use gathers, which are slower than loads.
    pub(crate) is_wide: bool,
}

impl Costs {
    /// What a loop whose bounds are not affine is taken to run for.
    pub(crate) const UNKNOWN_TRIPS: i64 = 8;

    pub(super) fn of(region: &Region, model: &Model, nests: &Nests<'_>) -> Self {
        let loops = region.nodes().flat_map(Node::loops);
        let gains_vectors = |inner: &Loop| {
            let is_vector = |nest: &Nest<'_>| {
                nest.scalar_depth < nest.leaves.iter().map(|leaf| leaf.counters.len()).max()
            };
            nests.values().any(|nest| nest.has_loop(inner.counter) && is_vector(nest))
        };
        Self {
            vectorised: loops
                .filter(|inner| {
                    gains_vectors(inner) || inner.is_innermost() && suits_vectors(inner, model)
                })
                .map(|inner| inner.counter)
                .collect(),
            is_wide: is_wide(region, model, nests),
        }
    }

    /// Nanoseconds for a statement, less the loops in it, directly inside the loop of `counter`.
    pub(crate) fn time(&self, stmt: &Stmt, counter: Option<VariableId>) -> f64 {
        let is_vectorised = counter.is_some_and(|counter| self.vectorised.contains(&counter));
        operations(Node::Stmt(stmt))
            * if is_vectorised { VECTOR_OPERATION } else { SCALAR_OPERATION }
    }
}

pub(super) fn scalar_time(stmt: &Stmt) -> f64 {
    operations(Node::Stmt(stmt)) * SCALAR_OPERATION
}

fn operations(node: Node<'_>) -> f64 {
    let own = match node {
        Node::Stmt(Stmt::Loop(_) | Stmt::Require(_)) => return 0.0,
        // The arithmetic of a subscript is hoisted, or folded into the load.
        Node::Expr(Expr::Element(_)) => return node.accesses().len() as f64,
        _ => node.speed(),
    };
    let mut total = own.map_or(0.0, |speed| match speed {
        Speed::Quick => 1.0,
        Speed::Slow => 6.0,
        Speed::Call => 30.0,
    });
    node.each_child(&mut |child| total += operations(child));
    total
}

fn is_wide(region: &Region, model: &Model, nests: &Nests<'_>) -> bool {
    // The optimiser unrolls short loops, and looks for vectors in the loop around them.
    let is_unrolled = |id: &VariableId| model.is_unrolled(*id);
    let rolled = |counters: &[VariableId]| counters.iter().filter(|id| !is_unrolled(id)).count();
    let depth = |counter: &VariableId| rolled(&model.bounds[counter].domain.counters);
    let nests = || nests.values().filter(|nest| !matches!(nest.crew, Crew::AllIfLarge));
    let is_scalar = |inner: &&Loop| {
        model.bounds.contains_key(&inner.counter)
            && !is_unrolled(&inner.counter)
            && inner.nodes().flat_map(Node::loops).all(|nested| is_unrolled(&nested.counter))
            && !nests().any(|nest| nest.has_loop(inner.counter))
            && !suits_vectors(inner, model)
    };
    let as_written =
        region.nodes().flat_map(Node::loops).filter(is_scalar).map(|inner| depth(&inner.counter));
    let restructured = nests().filter_map(|nest| {
        Some(rolled(model.outer_counters(nest.root.counter)) + nest.scalar_depth?)
    });
    as_written.chain(restructured).max() < model.bounds.keys().map(depth).max()
}

fn suits_vectors(inner: &Loop, model: &Model) -> bool {
    let Some(bounds) = model.bounds.get(&inner.counter) else { return false };
    let accesses = inner.accesses();
    inner.assigned().iter().all(|id| bounds.inductions.contains_key(id))
        && !inner.nodes().any(|node| {
            node.has_form(|form| matches!(form, Form::Opaque | Form::Method(_, Speed::Call)))
        })
        && accesses.iter().all(|access| {
            matches!(model.accesses[access].step_along_row(inner.counter), Some(-1..=1))
        })
        && !is_carried(model, inner.counter, &accesses)
}

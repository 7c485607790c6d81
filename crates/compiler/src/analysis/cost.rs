//! The cycles that statements take on the [`Target`].

use super::{Model, is_carried};
use crate::ir::{Expr, Form, Loop, Node, Speed, Stmt};
use crate::target::{Target, Timing};

/// Of the operation at this very node, if there is one.
pub(crate) fn timing(node: Node<'_>) -> Option<Timing> {
    node.speed().map(|speed| match speed {
        Speed::Quick => Target::ADDITION,
        Speed::Slow => Target::DIVISION,
        Speed::Call => Target::LIBRARY_CALL,
    })
}

/// For the operations below a node, but for those in its loops. The arithmetic of a subscript is
/// hoisted, or folded into the load.
pub(crate) fn arithmetic(node: Node<'_>) -> f64 {
    if matches!(node, Node::Expr(Expr::Element(_)) | Node::Stmt(Stmt::Loop(_) | Stmt::Require(_))) {
        return 0.0;
    }
    let mut total = timing(node).map_or(0.0, |timing| timing.throughput);
    node.each_child(&mut |child| total += arithmetic(child));
    total
}

/// The same, with the loads and stores, on scalars.
pub(crate) fn cycles(stmt: &Stmt) -> f64 {
    let node = Node::Stmt(stmt);
    let in_loops = node.outermost_loops().iter().map(|inner| inner.accesses().len()).sum::<usize>();
    arithmetic(node) + Target::LOAD * (node.accesses().len() - in_loops) as f64
}

/// What `each` gives for the statements, with those in loops counted for each of their likely iterations.
pub(crate) fn weighted(stmts: &[Stmt], model: &Model, each: &dyn Fn(&Stmt) -> f64) -> f64 {
    let in_loop = |inner: &Loop| {
        let unknown = if model.bounds.contains_key(&inner.counter) {
            Target::TYPICAL_TRIPS
        } else {
            Target::IRREGULAR_TRIPS as f64
        };
        model.trips(inner.counter).map_or(unknown, |trips| trips as f64)
            * weighted(&inner.body, model, each)
    };
    let own = |stmt| {
        each(stmt) + Node::Stmt(stmt).outermost_loops().into_iter().map(in_loop).sum::<f64>()
    };
    stmts.iter().map(own).sum()
}

/// Whether a loop inside it has bounds from data, so that its iterations may take very unequal times.
pub(crate) fn is_irregular(outer: &Loop, model: &Model) -> bool {
    let is_from_data =
        |inner: &Loop| inner.range.is_some() && !model.bounds.contains_key(&inner.counter);
    outer.nodes().flat_map(Node::loops).any(is_from_data)
}

/// Whether it makes a call that no vector instruction replaces.
pub(crate) fn has_calls(node: Node<'_>) -> bool {
    node.has_form(|form| matches!(form, Form::Opaque | Form::Method(_, Speed::Call)))
}

/// Whether the optimiser is likely to use vectors for a loop as it is written.
pub(crate) fn suits_vectors(inner: &Loop, model: &Model) -> bool {
    vector_obstacle(inner, model).is_none()
}

/// Why it is not.
pub(crate) fn vector_obstacle(inner: &Loop, model: &Model) -> Option<&'static str> {
    stream_obstacle(inner, model).or_else(|| {
        let inductions = &model.bounds[&inner.counter].inductions;
        let carries = inner.assigned().iter().any(|id| !inductions.contains_key(id));
        carries.then_some("a variable passes from one iteration to the next")
    })
}

/// Whether it would suit them, if it were not for the variables that it assigns.
pub(crate) fn streams(inner: &Loop, model: &Model) -> bool {
    stream_obstacle(inner, model).is_none()
}

fn stream_obstacle(inner: &Loop, model: &Model) -> Option<&'static str> {
    let accesses = inner.accesses();
    let is_dense =
        |access| matches!(model.accesses[access].step_along_row(inner.counter), Some(-1..=1));
    Some(match () {
        _ if !model.bounds.contains_key(&inner.counter) => "its bounds come from data",
        _ if inner.nodes().any(has_calls) => "it makes a call that no vector instruction replaces",
        _ if !accesses.iter().all(is_dense) => "its iterations use elements that are not adjacent",
        _ if is_carried(model, inner.counter, &accesses) => {
            "an iteration uses an element that another writes"
        }
        _ => return None,
    })
}

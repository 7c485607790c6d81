//! Finds the runs of elements that an innermost loop has to itself.
//!
//! Such a run can be a `&mut [T]`, and that tells the optimiser that vectors are safe.

use std::collections::BTreeMap;

use crate::dependence::Pairing;
use crate::ir::{AccessId, Loop, Node, Region, Stmt, VariableId};
use crate::model::Model;

/// The loop writes the next element of a row in each iteration.
pub(crate) struct Window {
    /// The accesses to that element, a write first. No other access in the loop reaches the window.
    pub(crate) accesses: Vec<AccessId>,
}

/// Each is one more parameter in the generated code.
const MOST_WINDOWS: usize = 32;

pub(super) fn of(region: &Region, model: &Model) -> BTreeMap<VariableId, Vec<Window>> {
    let without_value = region.variables_without_value();
    // The loop goes into an `FnMut` closure, which cannot jump out, move a variable or initialise one.
    let can_be_enclosed = |inner: &Loop| {
        let is_own =
            |exit: &&Stmt| matches!(exit, Stmt::Continue(target) if *target == inner.counter);
        let may_move = |&id: &VariableId| {
            let replaces = |node| matches!(node, Node::Stmt(Stmt::Assign { place, operator, .. }) if operator.symbol == "=" && place.root() == Some(id));
            !model.bounds[&inner.counter].inductions.contains_key(&id)
                && inner.nodes().any(|node| node.any(replaces))
        };
        inner.exits().iter().all(is_own)
            && !inner.assigned().iter().any(|id| without_value.contains(id) || may_move(id))
            && !inner.nodes().any(Node::swaps)
    };
    let loops = region.nodes().flat_map(Node::loops);
    let innermost = loops.filter(|inner| {
        inner.is_innermost() && model.bounds.contains_key(&inner.counter) && can_be_enclosed(inner)
    });
    innermost.map(|inner| (inner.counter, windows(inner, model))).collect()
}

fn windows(inner: &Loop, model: &Model) -> Vec<Window> {
    let accesses = inner.accesses();
    let any_two_iterations = Pairing::within(model.outer_counters(inner.counter));
    let parts = inner
        .nodes()
        .flat_map(Node::elements)
        .filter(|access| access.field.is_some())
        .map(|access| access.array);
    let unsuitable: Vec<_> = inner.nodes().flat_map(Node::borrowed_arrays).chain(parts).collect();
    let mut windows: Vec<Window> = Vec::new();
    for &access in &accesses {
        let write = &model.accesses[&access];
        let is_taken = windows.iter().any(|window| window.accesses.contains(&access));
        // Under a condition, the elements of the other iterations might be another PE's, or none.
        let is_unconditional = write.domain == model.bounds[&inner.counter].domain;
        if !write.is_write()
            || unsuitable.contains(&write.array)
            || is_taken
            || !is_unconditional
            || write.step_along_row(inner.counter) != Some(1)
        {
            continue;
        }
        let (mut same, others): (Vec<_>, Vec<_>) = accesses.iter().partition(|&other| {
            let other = &model.accesses[other];
            other.array == write.array && other.subscripts == write.subscripts
        });
        if !others.iter().any(|other| any_two_iterations.may_meet(write, &model.accesses[other])) {
            same.sort_by_key(|&other| other != access);
            windows.push(Window { accesses: same });
        }
    }
    windows.truncate(MOST_WINDOWS);
    windows
}

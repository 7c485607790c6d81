//! Finds the runs of elements that an innermost loop has to itself.
//!
//! Such a run can be a `&mut [T]`, and that tells the optimiser that vectors are safe.

use std::collections::BTreeMap;

use crate::dependence::Pairing;
use crate::ir::{AccessId, Loop, Node, Region, VariableId};
use crate::model::{Model, Touch};

/// The loop writes the next element of a row in each iteration.
pub(crate) struct Window {
    /// The accesses to that element, a write first. No other access in the loop reaches the window.
    pub(crate) accesses: Vec<AccessId>,
}

/// Each is one more level of closures in the generated code.
const MOST_WINDOWS: usize = 32;

pub(super) fn of(region: &Region, model: &Model) -> BTreeMap<VariableId, Vec<Window>> {
    let loops = region.body.iter().flat_map(|stmt| Node::Stmt(stmt).loops());
    let innermost =
        loops.filter(|inner| inner.is_innermost() && model.bounds.contains_key(&inner.counter));
    innermost.map(|inner| (inner.counter, windows(inner, model))).collect()
}

fn windows(inner: &Loop, model: &Model) -> Vec<Window> {
    let accesses = inner.accesses();
    let any_two_iterations = Pairing::within(model.outer_counters(inner.counter));
    let mut windows: Vec<Window> = Vec::new();
    for &access in &accesses {
        let write = &model.accesses[&access];
        let is_taken = windows.iter().any(|window| window.accesses.contains(&access));
        // Under a condition, the elements of the other iterations might be another PE's, or none.
        let is_unconditional = write.domain == model.bounds[&inner.counter].domain;
        if !write.is_write
            || is_taken
            || !is_unconditional
            || !walks_along_row(write, inner.counter)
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

fn walks_along_row(touch: &Touch, counter: VariableId) -> bool {
    touch
        .steps(counter)
        .rev()
        .enumerate()
        .all(|(from_last, step)| step == Some(i64::from(from_last == 0)))
}

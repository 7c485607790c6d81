//! Frees a loop that reads a few iterations ahead of what it overwrites.
//!
//! Inside one PE's block such reads keep their order. Those of its last iterations, which reach the
//! next PE's elements, are made before any PE begins, and their values are saved.

use super::{ArrayRef, Model, Pairing};
use crate::analysis::dependence::{Conflict, Distance};
use crate::ir::{AccessId, Loop};

const FARTHEST: i64 = 64;

#[derive(Clone, Default)]
pub(crate) struct Saved {
    pub(crate) reads: Vec<AccessId>,
    /// How many iterations at the end of a block use saved values.
    pub(crate) reach: i64,
}

/// `conflicts` are all that the loop carries through one array.
pub(crate) fn saved(conflicts: &[Conflict<'_>], inner: &Loop, model: &Model) -> Option<Saved> {
    let (bounds, array) = (&model.bounds[&inner.counter], conflicts[0][0].array);
    if inner.nodes().any(|node| node.jumps() || node.borrowed_arrays().contains(&array)) {
        return None;
    }
    let references = inner.accesses().into_iter().map(|id| &model.accesses[&id]);
    let (writes, reads): (Vec<_>, Vec<_>) = references
        .filter(|reference| reference.array == array)
        .partition(|reference| reference.is_write());
    // The values are saved and used in the same order, one for each iteration of the loops around.
    let can_be_early = |read: &ArrayRef| {
        read.conditions == bounds.conditions
            && read.field.is_none()
            // Otherwise one element would be saved many times.
            && read.domain.counters[bounds.domain.counters.len()..].iter().all(|&id| read.subscripts.iter().flatten().any(|subscript| subscript.has_counter(id)))
            && read.subscripts.iter().all(Option::is_some)
            && !writes
                .iter()
                .any(|write| Pairing::within(&bounds.domain.counters).may_meet(write, read))
    };
    let mut saved = Saved::default();
    for &conflict @ [first, _] in conflicts {
        let Distance::Exactly(gap @ ..=FARTHEST) =
            Pairing::across(inner.counter, model).distance(conflict, inner.counter, model)
        else {
            return None;
        };
        (!first.is_write()).then_some(())?;
        saved.reach = saved.reach.max(gap);
        // A conflict stands for all the reads that are spelt alike.
        for read in reads.iter().filter(|read| read.subscripts == first.subscripts) {
            can_be_early(read).then_some(())?;
            saved.reads.extend((!saved.reads.contains(&read.id)).then_some(read.id));
        }
    }
    Some(saved)
}

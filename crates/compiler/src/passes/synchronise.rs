//! Puts a barrier on every path between two accesses that conflict and may be on different PEs.

use super::Outcome;
use crate::analysis::{Model, Pairing};
use crate::ir::VariableId;
use crate::schedule::footprint::{Footprint, footprints, relay_of};
use crate::schedule::{Context, Tree, Trees};

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    let orders_all = trees.has_hidden_dependences(context.region);
    sequence(trees, context.model, orders_all, &[], None);
    Ok(())
}

/// `outer` are the counters of the affine loops around `steps`. If they are the whole body of a
/// loop, `next_time` pairs its iterations. A barrier inside a step counts for nothing here, since
/// the step may run zero times.
fn sequence(
    steps: &mut Vec<Tree<'_>>,
    model: &Model,
    orders_all: bool,
    outer: &[VariableId],
    next_time: Option<Pairing<'_>>,
) {
    let cause = |firsts: &[Footprint<'_>], seconds: &[Footprint<'_>], pairing: &Pairing<'_>| {
        firsts.iter().find_map(|first| {
            seconds.iter().find_map(|second| match orders_all {
                true => Some([first.references.first()?.id, second.references.first()?.id]),
                false => first.crosses(second, pairing, 0),
            })
        })
    };
    // What has run since the PEs last met, and what runs before they first do.
    let (mut unordered, mut opening, mut has_met) = (Vec::new(), Vec::new(), false);
    let this_time = Pairing::within(outer).with_swaps();
    for mut step in std::mem::take(steps) {
        let (before, after) = footprints(&step, model);
        // A PE's turn in a relay follows all that the PEs before it have done.
        let relay = relay_of(&step, model);
        let mark = |footprints: &mut Vec<Footprint<'_>>| {
            if let Some(direction) = relay {
                footprints.iter_mut().for_each(|footprint| footprint.is_relayed[direction] = true);
            }
        };
        mark(&mut unordered);
        // Each barrier comes as late as it can.
        if let Some(cause) = cause(&unordered, &before, &this_time) {
            steps.push(Tree::Barrier(Some(cause)));
            (unordered, has_met) = (Vec::new(), true);
        }
        if !has_met {
            opening.extend(before.iter().cloned());
        }
        if step.synchronises() {
            (unordered, has_met) = (after, true);
        } else {
            unordered.extend(before);
        }
        mark(&mut unordered);
        let next_time = match step {
            Tree::For { source, .. } if model.bounds.contains_key(&source.counter) => {
                Some(Pairing::across(source.counter, model))
            }
            Tree::For { .. } => Some(Pairing::within(outer)),
            _ => None,
        };
        let inside = step.counters_inside(model, outer);
        step.blocks_mut()
            .for_each(|block| sequence(block, model, orders_all, inside, next_time.clone()));
        steps.push(step);
    }
    steps.extend(
        next_time
            .and_then(|pairing| cause(&unordered, &opening, &pairing.with_swaps()))
            .map(|cause| Tree::Barrier(Some(cause))),
    );
}

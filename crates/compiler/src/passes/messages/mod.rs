//! Turns a schedule for shared memory into one in which each rank has its own copy of the arrays.
//!
//! It adds the transfers between the ranks. The barriers stay, for the threads of each rank. Every rank
//! repeats a phase that has no owners, and its threads share that as they would in place.

mod boundary;
mod indices;
mod placement;

use super::Outcome;

use crate::refusal::{Refusal, refuse};
use crate::schedule::{BoundaryTransfers, Context, Tree, Trees};
use crate::target::Target;

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    let Context { region, model, .. } = *context;
    if region.target != Target::Distributed {
        return Ok(());
    }
    if let Some(array) = region.arrays.iter().find(|array| array.pushes.is_some()) {
        refuse!("`{}` grows, and so cannot be distributed", array.name; FullLength);
    }
    if !trees.phases().iter().any(|phase| !phase.partitions.is_empty() && phase.is_shared()) {
        let decomposition = &context.decomposition;
        let first = decomposition.unowned.keys().find_map(|&id| decomposition.obstacle(id, region));
        return Err(first.unwrap_or_else(|| Refusal::new("no loop has work for more than one PE")));
    }
    // Each rank now computes for itself what a phase without owners gives.
    super::agreement::run(trees, context)?;
    let (mut homes, undivided) =
        (boundary::homes(trees, model), boundary::undivided(trees, context));

    let dominant =
        context.decomposition.dominant_values.iter().map(|own| own.0).chain(region.array_ids());
    let homes = dominant.filter_map(|class| Some((class, homes.remove(&class)?))).collect();
    context.boundary =
        BoundaryTransfers { undivided, ..placement::insert(trees, region, model, homes) };
    Ok(())
}

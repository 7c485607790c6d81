//! Turns a schedule for shared memory into one in which each PE has its own copy of the arrays.
//!
//! Every PE repeats each phase that has no owners. The barriers go, and transfers take their place.

mod boundary;
mod placement;

use super::Outcome;
use crate::analysis::Roles;
use crate::refusal::{Refusal, refuse};
use crate::schedule::{Context, Phase, Placement, Tiling, Tree, Trees};
use crate::target::Target;

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    let Context { region, model, .. } = *context;
    if region.target != Target::Distributed {
        return Ok(());
    }
    if let Some(array) = region.arrays.iter().find(|array| array.pushes.is_some()) {
        refuse!("`{}` grows, and so cannot be distributed", array.name;
            "make it at its full length, and assign its elements");
    }
    if !trees.phases().iter().any(|phase| !phase.partitions.is_empty() && phase.is_shared()) {
        let decomposition = &context.decomposition;
        let first = decomposition.unowned.keys().find_map(|&id| decomposition.obstacle(id, region));
        return Err(first.unwrap_or_else(|| Refusal::new("no loop has work for more than one PE")));
    }
    for phase in trees.phases_mut() {
        // A PE's copy of its neighbour's elements is all that needs saving.
        phase.saved = None;
        if phase.partitions.is_empty() {
            replicate(phase);
        }
    }
    remove_synchronisation(trees);
    // The PEs now compute for themselves what the first would have told them.
    super::agreement::run(trees, context)?;
    context.boundary = placement::insert(trees, region, model);
    Ok(())
}

fn replicate(phase: &mut Phase<'_>) {
    phase.scratch.clear();
    if let [Tree::Tiles { tiling, .. }] = &mut phase.body[..] {
        *tiling = Tiling::Whole;
    }
    // A regrouped sum keeps its chunks, for the sake of its bits.
    if !phase.regroups() {
        (phase.placement, phase.scalars) = (Placement::Everywhere, Roles::new());
    }
}

fn remove_synchronisation(trees: &mut Vec<Tree<'_>>) {
    for mut tree in std::mem::take(trees) {
        tree.children_mut().for_each(remove_synchronisation);
        match tree {
            Tree::Barrier(_) | Tree::Neighbours { .. } => {}
            Tree::OnFirst(body) | Tree::Saving { body, .. } => trees.extend(body),
            _ => trees.push(tree),
        }
    }
}

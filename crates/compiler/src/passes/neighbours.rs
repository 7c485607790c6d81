//! Lets only neighbouring PEs wait for each other, in each loop whose conflicts are all between
//! nearby positions of one space.

use super::Outcome;
use crate::analysis::{Model, Pairing};
use crate::ir::VariableId;
use crate::schedule::footprint::{Footprint, Runner, footprints, relay_of};
use crate::schedule::{Context, GridAxis, Load, Space, SpaceId, Tree, Trees};

const HALOS: [i64; 3] = [1, 2, 8];

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    if !trees.has_hidden_dependences(context.region) {
        search(trees, context, &[]);
    }
    Ok(())
}

fn search(trees: &mut [Tree<'_>], context: &Context<'_>, outer: &[VariableId]) {
    // Only with equal blocks in a line can the runtime tell that no halo reaches past a neighbour.
    let is_plain = |space: &Space| space.line == GridAxis::All && space.load == Load::Even;
    for tree in trees {
        let found =
            matches!(tree, Tree::For { .. }).then(|| neighbourhood(tree, context.model, outer));
        let inside = tree.counters_inside(context.model, outer);
        match found.flatten().filter(|&(space, _)| is_plain(context.space(space))) {
            Some((space, halo)) => narrow(tree, space, halo),
            None => tree.blocks_mut().for_each(|block| search(block, context, inside)),
        }
    }
}

fn narrow(tree: &mut Tree<'_>, space: SpaceId, halo: i64) {
    if let Tree::Barrier(Some(cause)) = *tree {
        *tree = Tree::Neighbours { cause, space, halo };
    }
    tree.blocks_mut().flatten().for_each(|own| narrow(own, space, halo));
}

/// The space in which all of a step's conflicts are, and the farthest that they reach.
fn neighbourhood(step: &Tree<'_>, model: &Model, outer: &[VariableId]) -> Option<(SpaceId, i64)> {
    step.alone().steps().iter().find(|step| matches!(step, Tree::Barrier(_)))?;
    step.alone().steps().iter().all(|step| relay_of(step, model).is_none()).then_some(())?;
    let (all, any_two) = (footprints(step, model).0, Pairing::within(outer).with_swaps());
    let space_of = |footprint: &Footprint<'_>| match &footprint.runner {
        Runner::OwnerOf(positions) => Some(positions[0].0),
        _ => None,
    };
    let space = all.iter().find_map(space_of)?;
    let is_enough = |&halo: &i64| {
        all.iter().enumerate().all(|(place, first)| {
            let halo = if space_of(first) == Some(space) { halo } else { 0 };
            all[place..].iter().all(|second| first.crosses(second, &any_two, halo).is_none())
        })
    };
    HALOS.into_iter().find(is_enough).map(|halo| (space, halo))
}

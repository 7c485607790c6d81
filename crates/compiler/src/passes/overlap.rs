//! Lets a loop run its interior while its halos travel. The runtime finds which positions those reach.

use super::Outcome;
use crate::schedule::{Context, Phase, Placement, Tree};

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, _: &mut Context<'r>) -> Outcome {
    search(trees);
    Ok(())
}

fn search(trees: &mut [Tree<'_>]) {
    for place in 0..trees.len() {
        if let [Tree::Transfer(transfer), Tree::Phase(phase), ..] = &mut trees[place..]
            && !transfer.changes_owners
            && may_run_in_pieces(phase)
        {
            (transfer.is_overlapped, phase.awaits_halos) = (true, true);
        }
        trees[place].blocks_mut().for_each(|block| search(block));
    }
}

/// Each piece of a PE's block must be as free of the others as another PE's block is.
fn may_run_in_pieces(phase: &Phase<'_>) -> bool {
    matches!(phase.placement, Placement::Aligned | Placement::Partitioned)
        && phase.partitions[0].counters().next().is_some()
        && !phase.combines()
        && phase.saved.is_none()
        && phase.scratch.is_empty()
}

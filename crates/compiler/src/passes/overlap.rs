//! Lets a loop run its interior while its halos travel. The runtime finds which positions those reach.
//!
//! On a grid, it also goes through its block in strips, so that the planes of a stencil stay in the cache.

use super::Outcome;
use crate::collections::Map;
use crate::ir::ArrayId;
use crate::schedule::{Alignment, Context, Message, Phase, Placement, Transfer, Tree};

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
            phase.reused_planes = reused_planes(transfer, phase);
        }
        trees[place].blocks_mut().for_each(|block| search(block));
    }
}

fn reused_planes(transfer: &Transfer, phase: &Phase<'_>) -> Vec<(ArrayId, i64)> {
    let [rows, _] = &phase.partitions[..] else { return Vec::new() };
    let mut reaches = Map::<_, [i64; 2]>::new();
    for Message { array, section, .. } in &transfer.messages {
        for Alignment { reach, .. } in
            section.alignments.iter().filter(|own| own.space == rows.space)
        {
            if let Some((start, end)) = reach.start.as_constant().zip(reach.end.as_constant()) {
                let known = reaches.entry(*array).or_insert([start, end]);
                *known = [known[0].min(start), known[1].max(end)];
            }
        }
    }
    reaches
        .into_iter()
        .map(|(array, [start, end])| (array, end - start))
        .filter(|own| own.1 > 1)
        .collect()
}

/// Each piece of a PE's block must be as free of the others as another PE's block is.
fn may_run_in_pieces(phase: &Phase<'_>) -> bool {
    matches!(phase.placement, Placement::Aligned | Placement::Partitioned)
        && phase.partitions[0].counters().next().is_some()
        && !phase.combines()
        && phase.saved.is_none()
        && phase.scratch.is_empty()
}

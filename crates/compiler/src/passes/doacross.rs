//! Divides the loops that read earlier iterations' rows through indices, such as a sparse triangular solve.

use super::Outcome;
use crate::analysis::{cost, doacross};
use crate::schedule::{Context, Distribution, Goal, Phase, Placement, Tree, Trees};
use crate::target::Feature;

/// The cycles that an iteration must take, to hide the tests of what it reads.
const LEAST_CYCLES: f64 = 8.0;

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    let Context { region, goal, .. } = *context;
    if !region.target.has(Feature::Signals) || goal == Goal::Tasks {
        return Ok(());
    }
    let has_neighbours = trees.is_parallel();
    search(trees, has_neighbours, context);
    Ok(())
}

fn search<'r>(trees: &mut [Tree<'r>], has_neighbours: bool, context: &mut Context<'r>) {
    let Context { region, model, .. } = *context;
    for tree in trees {
        if let Tree::For { stmt, source, .. } = *tree
            && let Some((doacross, roles, private)) = doacross::check(source, region, model)
        {
            if cost::weighted(&source.body, model, &cost::cycles) >= LEAST_CYCLES {
                let phase = Phase::new(stmt, Placement::Divided(Distribution::Doacross), roles);
                context.forget_obstacles(stmt);
                *tree = Phase { doacross: Some(doacross), ..phase }
                    .with_private(private, region)
                    .into();
                continue;
            }
            context.remark(source, "run-time doacross", "its iterations are too short");
        }
        // As for ordered updates, an inner loop is otherwise a region of its own.
        if has_neighbours {
            tree.blocks_mut().for_each(|block| search(block, true, context));
        }
    }
}

//! Divides the loops that read earlier iterations' rows through indices, such as a sparse triangular solve.

use super::Outcome;
use crate::analysis::{cost, doacross};
use crate::schedule::{Context, Distribution, Goal, Phase, Placement, Tree};
use crate::target::Feature;

/// The cycles that an iteration must take, to hide the tests of what it reads.
const LEAST_CYCLES: f64 = 8.0;

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    let Context { region, model, goal, .. } = *context;
    if !region.target.has(Feature::Signals) || goal == Goal::Tasks {
        return Ok(());
    }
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
        tree.blocks_mut().try_for_each(|block| run(block, context))?;
    }
    Ok(())
}

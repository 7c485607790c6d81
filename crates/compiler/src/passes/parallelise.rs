//! Makes a phase of each outermost loop whose iterations are independent.

use super::Outcome;
use crate::analysis::independence;
use crate::schedule::{Context, Distribution, Goal, Phase, Placement, Tree};

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    let Context { region, model, .. } = *context;
    for tree in trees {
        let mut obstacle = None;
        if let Tree::For { stmt, source, .. } = *tree {
            match independence::check(source, region, model, context.goal == Goal::GuardedLoops) {
                Ok(independence::Independent { scalars, private, saved, guards, row_starts }) => {
                    context.guards.extend(guards);
                    let phase = Phase::new(stmt, Placement::Divided(Distribution::Block), scalars);
                    *tree =
                        Phase { saved, row_starts, ..phase }.with_private(private, region).into();
                }
                Err(own) => {
                    obstacle = Some((source.counter, own.or_at(region[source.counter].span)))
                }
            }
        }
        tree.blocks_mut().try_for_each(|block| run(block, context))?;
        context.obstacles.extend(obstacle);
    }
    Ok(())
}

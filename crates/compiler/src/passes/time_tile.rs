//! Gives a loop over time a second version, for arrays that outgrow the caches. It takes each part
//! of them through many steps at once, in skewed tiles that form a pipeline.

use super::Outcome;
use crate::affine;
use crate::affine::{Reasoned, require};
use crate::analysis::scalars;
use crate::ir::{Loop, Node};
use crate::schedule::{Context, Nest, Phase, Sharing, Tree, Trees};
use crate::target::{Feature, Target};

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    if trees.has_hidden_dependences(context.region) {
        return Ok(());
    }
    for tree in trees {
        tree.blocks_mut().try_for_each(|block| run(block, context))?;
        let Tree::For { source, ref body, .. } = *tree else { continue };
        let is_sweep = |phase: &&Phase<'_>| {
            phase.is_shared()
                && context
                    .model
                    .references(Node::Stmt(phase.stmt))
                    .all(|own| !own.moves_with(source.counter))
        };
        if !body.phases().iter().any(is_sweep) {
            continue;
        }
        match tile(source, body, context) {
            Ok(nest) => tree.wrap(|fallback| Tree::Nest(Box::new(Nest { fallback, ..nest }))),
            Err(reason) => context.remark(source, "time tiling", reason),
        }
    }
    Ok(())
}

fn tile<'r>(root: &'r Loop, body: &[Tree<'r>], context: &mut Context<'r>) -> Reasoned<Nest<'r>> {
    let Context { region, model, .. } = *context;
    require(region.target.has(Feature::Signals), "each PE has its own copy of the arrays")?;
    // The new order would not regroup them, and both versions must give the same bits.
    require(
        !body.phases().iter().any(|phase| phase.may_round_differently()),
        "its sums are regrouped",
    )?;
    require(
        !body.steps().iter().any(|own| matches!(own, Tree::Nest(_))),
        "a loop inside it is tiled across time",
    )?;
    let roles = scalars::in_any_order(root, region, model);
    let nest = affine::restructure(root, &roles, context, |scheduler, group| {
        require(
            group.pieces[group.main()].leaf.revisits_in(root.counter),
            "most of its work is no sweep",
        )?;
        let shared = scheduler.share(group)?;
        let is_tiled = scheduler.changes.iter().any(|(_, change)| change.is_over_time());
        require(is_tiled, "a step depends on more than nearby elements of the one before")?;
        require(
            shared.serial < scheduler.cycles / Target::NEGLIGIBLE,
            "too much of it would be sequential",
        )?;
        // The steps around were ordered for the other version.
        let trees =
            [Tree::Barrier(None)].into_iter().chain(shared.trees).chain([Tree::Barrier(None)]);
        Ok((trees.collect(), Sharing::TeamIfLarge(roles.clone())))
    })?;
    context.numbers.extend(roles.keys());
    Ok(nest)
}

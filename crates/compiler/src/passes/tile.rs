//! Reorders each nest that one PE runs: tiling, interchange, unroll-and-jam and packing.

use super::Outcome;
use crate::affine;
use crate::affine::{Reasoned, microkernel, require};
use crate::analysis::Roles;
use crate::ir::Loop;
use crate::schedule::{Context, Nest, Sharing, Tile, Tree, Trees};
use crate::target::Target;

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    if !trees.has_hidden_dependences(context.region) {
        search(trees, &Roles::new(), context);
    }
    Ok(())
}

fn search<'r>(trees: &mut [Tree<'r>], roles: &Roles, context: &mut Context<'r>) {
    // Other PEs take part in these.
    let is_shared =
        |tree: &&Tree<'_>| !matches!(tree, Tree::Stmt(_) | Tree::For { .. } | Tree::If { .. });
    for tree in trees {
        match tree {
            // Saved values are used in the source's order.
            Tree::Nest(_) | Tree::Saving { .. } => continue,
            Tree::Phase(phase) => search(&mut phase.body, &phase.scalars, context),
            &mut Tree::For { source, within, ref body, .. }
                if !source.is_innermost() && !body.all().iter().any(is_shared) =>
            {
                match reorder(source, within, roles, context) {
                    Ok(nest) => {
                        tree.wrap(|fallback| Tree::Nest(Box::new(Nest { fallback, ..nest })))
                    }
                    Err(reason) => {
                        context.remark(source, "tiling", reason);
                        tree.children_mut().for_each(|own| search(own, roles, context));
                    }
                }
            }
            _ => tree.children_mut().for_each(|own| search(own, roles, context)),
        }
    }
}

/// A faster order for all of a loop, or for the iterations `within` a tile.
pub(super) fn reorder<'r>(
    root: &'r Loop,
    within: Option<Tile>,
    roles: &Roles,
    context: &mut Context<'r>,
) -> Reasoned<Nest<'r>> {
    const NO_GAIN: &str = "no other order would be a fifth faster";
    affine::restructure(root, roles, context, |scheduler, mut group| {
        require(group.scop.swaps.is_empty(), "it swaps arrays")?;
        let goal = Target::WORTHWHILE * microkernel::in_source_order(&group, |_| true);
        // Without a single leaf that could be faster, no tree need be built.
        let best = |piece: usize| {
            group.pieces[piece].weight * microkernel::microkernels(&group, piece, true)[0].cycles
        };
        require((0..group.pieces.len()).map(best).sum::<f64>() < goal, NO_GAIN)?;
        within.inspect(|&tile| group.restrict(tile));
        let trees = scheduler.arrange(group)?;
        require(scheduler.cycles < goal, NO_GAIN)?;
        let has_iterations = within.map(|tile| &tile.length() + -1);
        Ok((Tree::when(Vec::from_iter(has_iterations), trees), Sharing::OnePe))
    })
}

//! Writes each phase's placement into its tree, as tiles of its loops and tests of ownership.

use super::Outcome;
use crate::schedule::{
    Context, Distribution, LoopRange, Owner, Part, Partition, Placement, SpaceId, Tile, Tiling,
    Tree, Trees,
};

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    for phase in trees.phases_mut() {
        for Partition { space, parts } in &phase.partitions {
            assign(&mut phase.body, *space, parts, context);
        }
        if phase.placement == Placement::First {
            phase.body[0].wrap(Tree::OnFirst);
        }
        let Some(inner) = phase.divided() else { continue };
        if phase.partitions.is_empty() {
            let distribution = if let Placement::Divided(own) = phase.placement {
                own
            } else {
                Distribution::Block
            };
            let is_reversed = context.model.bounds[&inner.counter].is_reversed;
            divide(&mut phase.body[0], Tiling::Divided { distribution, is_reversed }, context);
        }
        if let (Some(saved), [Tree::Tiles { tile, body, .. }]) = (&phase.saved, &mut phase.body[..])
        {
            body[0].wrap(|body| Tree::Saving { saved: saved.clone(), tile: *tile, body });
        }
    }
    Ok(())
}

fn assign(trees: &mut [Tree<'_>], space: SpaceId, parts: &[Part<'_>], context: &mut Context<'_>) {
    for tree in trees {
        let is_it = |part: &&Part<'_>| tree.stmt().is_some_and(|own| std::ptr::eq(own, part.stmt));
        match parts.iter().find(is_it) {
            None => tree.children_mut().for_each(|own| assign(own, space, parts, context)),
            Some(part) if part.counter.is_some() => {
                divide(tree, Tiling::Owned { space, offset: part.offset() }, context)
            }
            Some(part) => tree
                .wrap(|body| Tree::OnOwner(Owner { space, position: part.position.clone() }, body)),
        }
    }
}

fn divide(tree: &mut Tree<'_>, tiling: Tiling, context: &mut Context<'_>) {
    let Tree::For { source, within, .. } = tree else { unreachable!("only a loop is divided") };
    // On a grid, one loop may follow both spaces.
    let whole = || LoopRange::of(&context.model.bounds[&source.counter]);
    let range = within.map_or_else(whole, Tile::range);
    let tile = *within.insert(context.indices.tile());
    tree.wrap(|body| Tree::Tiles { tile, range, tiling, body });
}

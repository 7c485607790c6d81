//! Lets neighbouring loops take turns on strips of their space, so that the later ones find their
//! elements in the cache. With no barrier between them, they conflict only at equal positions.

use super::Outcome;
use crate::analysis::{Panics, Role};
use crate::collections::Set;
use crate::ir::Node;
use crate::schedule::{Context, Placement, SpaceId, Tree, Trees};

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    if !trees.has_hidden_dependences(context.region) {
        fuse(trees, context);
    }
    Ok(())
}

fn fuse(trees: &mut Vec<Tree<'_>>, context: &Context<'_>) {
    let mut start = 0;
    while start < trees.len() {
        match &mut trees[start] {
            Tree::Nest(nest) => fuse(&mut nest.fallback, context),
            tree => tree.blocks_mut().for_each(|block| fuse(block, context)),
        }
        if let Some((space, count @ 2..)) = group(&trees[start..], context) {
            let body = trees.drain(start..start + count).collect();
            trees.insert(start, Tree::Fused { space, body });
        }
        start += 1;
    }
}

/// The space of the first tree, and how many gain by being fused with it.
fn group(
    trees: &[Tree<'_>],
    Context { region, model, .. }: &Context<'_>,
) -> Option<(SpaceId, usize)> {
    let (space, _) = fusible(&trees[0])?;
    let run = trees.iter().map_while(|tree| fusible(tree).filter(|own| own.0 == space));
    let nodes = Vec::from_iter(run.map(|(_, node)| node));
    let arrays = |node: &Node<'_>| Set::from_iter(model.references(*node).map(|own| own.class));
    let (arrays, mut earlier) = (Vec::from_iter(nodes.iter().map(arrays)), Set::new());
    let joins = |&next: &usize| {
        earlier.extend(arrays[next - 1].iter().copied());
        let panics = Panics::of([nodes[next]], region, model);
        // A loop in between is worth taking along, even if it has other arrays. Before a loop may
        // panic, those before it must have ended.
        arrays[next..].iter().any(|later| !later.is_disjoint(&earlier)) && !panics.fix_the_order()
    };
    Some((space, 1 + (1..nodes.len()).take_while(joins).count()))
}

fn fusible<'r>(tree: &Tree<'r>) -> Option<(SpaceId, Node<'r>)> {
    let Tree::Phase(phase) = tree else { return None };
    let is_plain = phase.placement == Placement::Aligned
        && phase.scalars.values().all(|role| *role == Role::Private)
        && phase.scratch.is_empty()
        && matches!(&phase.body[..], [Tree::Tiles { body, .. }] if matches!(body[..], [Tree::For { .. }]));
    Some((phase.space().filter(|_| is_plain)?, Node::Stmt(phase.stmt)))
}

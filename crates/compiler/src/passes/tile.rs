//! Reorders each nest that one PE runs: tiling, interchange, unroll-and-jam and packing.

use super::Outcome;
use crate::affine::reorder;
use crate::analysis::Roles;
use crate::collections::Set;
use crate::ir::{Node, VariableId};
use crate::schedule::{Context, Nest, Tree, Trees};

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    if !trees.has_hidden_dependences(context.region) {
        search(trees, &Roles::new(), &Set::new(), context);
    }
    Ok(())
}

/// The `pinned` loops keep their order.
fn search<'r>(
    trees: &mut [Tree<'r>],
    roles: &Roles,
    pinned: &Set<VariableId>,
    context: &mut Context<'r>,
) {
    // Other PEs take part in these.
    let is_shared =
        |tree: &&Tree<'_>| !matches!(tree, Tree::Stmt(_) | Tree::For { .. } | Tree::If { .. });
    for tree in trees {
        match tree {
            // Saved values are used in the source's order.
            Tree::Nest(_) | Tree::Lanes { .. } | Tree::Saving { .. } => continue,
            Tree::Phase(phase) => {
                let loops = Node::Stmt(phase.stmt).loops().into_iter();
                let pinned = loops
                    .filter(|own| own.nodes().any(|node| phase.pins(node)))
                    .map(|own| own.counter)
                    .collect();
                search(&mut phase.body, &phase.scalars, &pinned, context)
            }
            &mut Tree::For { source, within, ref body, .. }
                if !source.is_innermost()
                    && !pinned.contains(&source.counter)
                    && !body.all().iter().any(is_shared) =>
            {
                match reorder(source, within, roles, context) {
                    Ok(nest) => {
                        tree.wrap(|fallback| Tree::Nest(Box::new(Nest { fallback, ..nest })))
                    }
                    Err(reason) => {
                        context.remark(source, "tiling", reason);
                        tree.children_mut().for_each(|own| search(own, roles, pinned, context));
                    }
                }
            }
            _ => tree.children_mut().for_each(|own| search(own, roles, pinned, context)),
        }
    }
}

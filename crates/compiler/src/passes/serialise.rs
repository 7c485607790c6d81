//! Makes a sequential phase of each outermost statement that has no parallel loop in it.

use super::Outcome;
use crate::ir::{Node, Region, Stmt};
use crate::schedule::{Context, Phase, Tree, Trees};

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    serialise(trees, context.region);
    Ok(())
}

pub(super) fn serialise<'r>(trees: &mut [Tree<'r>], region: &Region) {
    for tree in trees {
        match tree.stmt() {
            None | Some(Stmt::Break(_)) => {}
            Some(_) if stays_open(tree) => {
                tree.blocks_mut().for_each(|block| serialise(block, region))
            }
            Some(stmt) => *tree = Phase::sequential(stmt, region).into(),
        }
    }
}

/// Whether it is a loop or a branch that every PE must go through.
pub(super) fn stays_open(tree: &Tree<'_>) -> bool {
    matches!(tree, Tree::For { stmt, .. } | Tree::If { stmt, .. }
        if tree.alone().is_parallel() || Node::Stmt(stmt).concerns_all())
}

//! Passes a cheap sum, such as a solver's dot product, from PE to PE. The additions take as long as they
//! did, but each PE reads only the block that it has written, and the rest of the loop is shared.

use super::Outcome;
use super::ordered::{phase, suits_blocks};
use crate::analysis::ordered;
use crate::ir::{Node, Stmt};
use crate::schedule::{Context, Placement, Tree, Trees};
use crate::target::Feature;

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    let Context { region, model, .. } = *context;
    if !region.target.has(Feature::Signals) || trees.phases().len() < 2 || !trees.is_parallel() {
        return Ok(());
    }
    for own in trees.phases_mut() {
        let Stmt::Loop(inner) = own.stmt else { continue };
        // A team would leave the sum to the first PE.
        let is_sequential = matches!(own.placement, Placement::Everywhere | Placement::First)
            || own.placement == Placement::Team && inner.is_innermost();
        if is_sequential
            && !inner.assigned().is_empty()
            && let Some(mut found) = ordered::check(inner, region, model)
            && suits_blocks(&found.0, inner, context)
        {
            found.0.is_in_blocks = true;
            found.0.has_log = inner.nodes().any(Node::writes_array);
            context.forget_obstacles(own.stmt);
            *own = phase(own.stmt, found, context);
        }
    }
    Ok(())
}

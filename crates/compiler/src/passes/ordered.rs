//! Divides the loops whose iterations depend on each other only through updates, such as sums and scatters.

use super::Outcome;
use crate::analysis::{Ordered, Private, Roles, cost, ordered};
use crate::ir::{Loop, Node, Stmt};
use crate::schedule::{Context, Distribution, Goal, Phase, Placement, Tree, Trees};
use crate::target::Feature;

/// A log is worth its code if the loop takes this many times as long as its updates.
const LEAST_GAIN: f64 = 1.5;

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    replace_outermost(trees, context, |tree, has_neighbours, context| match tree {
        Tree::For { stmt, source, body, .. } => {
            divide(stmt, source, body.is_parallel(), has_neighbours, context)
        }
        // The fixed chunks of a regrouped sum cannot be balanced.
        Tree::Phase(phase) if phase.regroups() => {
            let inner = phase.divided().filter(|inner| cost::is_irregular(inner, context.model))?;
            divide(phase.stmt, inner, false, has_neighbours, context)
        }
        _ => None,
    })
}

/// Makes a phase of a tree, given whether the region has other parallel loops.
type Attempt = for<'r> fn(&Tree<'r>, bool, &mut Context<'r>) -> Option<Phase<'r>>;

/// For phases in which the PEs wait for each other.
pub(super) fn replace_outermost<'r>(
    trees: &mut [Tree<'r>],
    context: &mut Context<'r>,
    attempt: Attempt,
) -> Outcome {
    if context.region.target.has(Feature::Signals) && context.goal != Goal::Tasks {
        let has_neighbours = trees.is_parallel();
        search(trees, has_neighbours, context, attempt);
    }
    Ok(())
}

fn search<'r>(
    trees: &mut [Tree<'r>],
    has_neighbours: bool,
    context: &mut Context<'r>,
    attempt: Attempt,
) {
    for tree in trees {
        match attempt(tree, has_neighbours, context) {
            Some(phase) => {
                context.forget_obstacles(phase.stmt);
                *tree = phase.into();
            }
            // An inner loop can be a region of its own, after other ways to share the outer one have been tried.
            None if !has_neighbours => {}
            None => tree.blocks_mut().for_each(|block| search(block, true, context, attempt)),
        }
    }
}

fn divide<'r>(
    stmt: &'r Stmt,
    inner: &'r Loop,
    has_parallel_body: bool,
    has_neighbours: bool,
    context: &mut Context<'r>,
) -> Option<Phase<'r>> {
    let Context { region, model, .. } = *context;
    let is_scatter = |id| model.accesses[id].subscripts.contains(&None);
    let scatters =
        model.references(Node::Stmt(stmt)).any(|own| own.is_write() && is_scatter(&own.id));
    (!has_parallel_body || scatters || !inner.assigned().is_empty()).then_some(())?;
    let (mut ordered, roles, private) = ordered::check(inner, region, model)?;
    // Inner loops that are divided already keep each element with one PE, which costs less.
    let is_scattered = |&array| {
        ordered.state.accesses.iter().any(|id| model.accesses[id].array == array && is_scatter(id))
    };
    let is_plain = ordered.state.variables.iter().all(|&id| !region[id].is_exclusive());
    (!has_parallel_body || is_plain && ordered.state.arrays.iter().all(is_scattered))
        .then_some(())?;
    ordered.has_log = ordered.greatest_gain(inner, model) >= LEAST_GAIN;
    ordered.owned.take_if(|_| ordered.has_log);
    if ordered.is_serial() {
        context.remark(inner, "ordered updates", "its updates are most of its work");
        return None;
    }
    ordered.is_in_blocks =
        has_neighbours && !has_parallel_body && suits_blocks(&ordered, inner, context);
    Some(phase(stmt, (ordered, roles, private), context))
}

/// In blocks, a PE keeps the rows that it has in the loops nearby. Its log then has an entry for each
/// of them.
pub(super) fn suits_blocks(
    ordered: &Ordered<'_>,
    inner: &Loop,
    Context { region, model, .. }: &Context<'_>,
) -> bool {
    let is_at_the_top = |stmt: &Stmt| {
        Node::Stmt(stmt)
            .loops()
            .iter()
            .all(|own| !own.nodes().any(|node| ordered.state.is_in(node)))
    };
    let walks = |id| {
        model.accesses[id].moves_with(inner.counter) && region[model.accesses[id].array].is_written
    };
    ordered.state.arrays.is_empty()
        && ordered.groups.len() == 1
        && inner.body.iter().all(is_at_the_top)
        && inner.accesses().iter().any(walks)
        && !cost::is_irregular(inner, model)
}

pub(super) fn phase<'r>(
    stmt: &'r Stmt,
    (ordered, roles, private): (Ordered<'r>, Roles, Private),
    context: &Context<'r>,
) -> Phase<'r> {
    let phase = Phase::new(stmt, Placement::Divided(Distribution::Ordered), roles);
    Phase { ordered: Some(ordered), ..phase }.with_private(private, context.region)
}

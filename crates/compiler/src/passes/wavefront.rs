//! Shares a nest whose outermost loop is not independent, where that beats dividing its inner loops.
//!
//! The nest may be distributed, split at a pivot, skewed into a wavefront or cut into periods.

use super::Outcome;
use crate::affine;
use crate::affine::{Reasoned, microkernel, require, rows};
use crate::analysis::{Roles, scalars};
use crate::ir::{Loop, Node, VariableId};
use crate::schedule::{Context, Goal, Leaf, Nest, Phase, Placement, Sharing, Tree, Trees};
use crate::target::{Feature, Target};

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    // A guard is resorted to only after every nest has been tried.
    if !context.region.target.has(Feature::Signals) || context.goal == Goal::GuardedLoops {
        return Ok(());
    }
    for tree in trees {
        tree.blocks_mut().try_for_each(|block| run(block, context))?;
        let Tree::For { stmt, source, ref body, .. } = *tree else { continue };
        if !context.model.bounds.contains_key(&source.counter) || context.model.is_tiny(source) {
            continue;
        }
        let roles = scalars::in_any_order(source, context.region, context.model);
        match share(source, body, &roles, context) {
            Ok(nest) => {
                context.forget_obstacles(stmt);
                let nest = Nest { fallback: vec![Tree::OnFirst(vec![Tree::of(stmt)])], ..nest };
                let body = vec![Tree::Nest(Box::new(nest))];
                *tree = Phase { body, ..Phase::new(stmt, Placement::Team, roles) }.into();
            }
            Err(_) if source.is_innermost() || body.is_parallel() => {}
            Err(reason) => context.remark(source, "wavefront", reason),
        }
    }
    Ok(())
}

/// `body` is how the PEs would run each iteration otherwise.
fn share<'r>(
    root: &'r Loop,
    body: &[Tree<'r>],
    roles: &Roles,
    context: &mut Context<'r>,
) -> Reasoned<Nest<'r>> {
    let (model, phases) = (context.model, body.phases());
    require(!phases.iter().any(|phase| phase.regroups()), "its sums are regrouped")?;
    // One wavefront over a 3-D nest fills and drains once. One for each plane does so every time.
    let is_a_plane =
        |nest: &Nest<'_>| nest.is_wavefront() && model.writes_along(nest.root, root.counter);
    let teams = phases.iter().filter_map(|phase| phase.team()).filter(|nest| !is_a_plane(nest));
    let divided =
        phases.iter().filter_map(|phase| phase.divided()).chain(teams.map(|nest| nest.root));
    let divided = Vec::from_iter(divided.map(|inner| inner.counter));
    let barriers = Target::TYPICAL_TRIPS * entries(body) * context.region.target.synchronisation();
    affine::restructure(root, roles, context, |scheduler, group| {
        let is_divided = |leaf: &Leaf<'_>| {
            let inside = leaf.nodes().flat_map(Node::loops).map(|inner| inner.counter);
            leaf.counters.iter().copied().chain(inside).any(|id| divided.contains(&id))
        };
        let total = microkernel::in_source_order(&group, |_| true);
        let serial = microkernel::in_source_order(&group, |leaf| !is_divided(leaf));
        let (is_parallel, main) =
            (serial < total / Target::NEGLIGIBLE, &group.pieces[group.main()]);
        // Whether sweeps are better tiled depends on the size of the arrays.
        let sweeps = is_parallel && main.leaf.revisits_in(root.counter);
        require(!sweeps && group.scop.swaps.is_empty(), "it is a loop over time")?;
        // If each PE keeps to its own columns throughout, the loops as written need no barrier.
        let is_apart = |id: &VariableId| {
            divided.contains(id)
                && rows::find(&group, group.main(), *id, rows::Purpose::Division).is_some()
        };
        let barriers = if main.open.iter().any(is_apart) { 0.0 } else { barriers };
        let shared = scheduler.share(group)?;
        let time = |total: f64, serial: f64| serial + (total - serial) / Target::PES;
        let margin = if is_parallel { Target::COMPELLING } else { Target::WORTHWHILE };
        let is_faster =
            time(scheduler.cycles, shared.serial) < margin * (time(total, serial) + barriers);
        require(is_faster, "too little of it could run in parallel")?;
        Ok((shared.trees, Sharing::Team { serial: shared.serial / scheduler.cycles.max(1.0) }))
    })
}

/// About how many times the trees enter a loop that the PEs share.
fn entries(trees: &[Tree<'_>]) -> f64 {
    let count = |tree: &Tree<'_>| match tree {
        Tree::For { body, .. } => Target::TYPICAL_TRIPS * entries(body),
        Tree::If { then, otherwise, .. } => entries(then).max(entries(otherwise)),
        _ => f64::from(u8::from(tree.alone().is_parallel())),
    };
    trees.iter().map(count).sum()
}

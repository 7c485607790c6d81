//! Lets the PEs share the second loop of a phase too, if the first turns out to have too few iterations.

use super::Outcome;
use crate::analysis::{Panics, Role, independence};
use crate::ir::{Loop, Node, Stmt};
use crate::schedule::{Context, Distribution, LoopRange, Phase, Placement, Tiling, Tree, Trees};
use crate::target::{Feature, Target};

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    if !context.region.target.has(Feature::RemoteWrites)
        || trees.has_hidden_dependences(context.region)
    {
        return Ok(());
    }
    for phase in trees.phases_mut() {
        let Some(inner) = second_loop(phase, context) else { continue };
        let [Tree::Tiles { body: outer, .. }] = &mut phase.body[..] else { continue };
        let [Tree::For { body, .. }] = &mut outer[..] else { continue };
        let Some(Tree::For { within: within @ None, .. }) = body.last_mut() else { continue };
        let (tile, range) = (
            *within.insert(context.indices.tile()),
            LoopRange::of(&context.model.bounds[&inner.counter]),
        );
        outer[0].wrap(|body| Tree::Tiles { tile, range, tiling: Tiling::Collapsed, body });
        phase.collapsed = Some(inner);
    }
    Ok(())
}

/// The one loop in a divided loop, if its iterations are independent too and always the same.
fn second_loop<'r>(
    phase: &Phase<'r>,
    &Context { region, model, .. }: &Context<'r>,
) -> Option<&'r Loop> {
    let outer = phase.divided()?;
    let [lets @ .., Stmt::Loop(inner)] = &outer.body[..] else { return None };
    // Integer sums may take turns, and no barrier can be inside those.
    let is_free =
        |role: &Role| *role == Role::Private || role.is_unordered() && *role != Role::IntegerSum;
    let is_plain =
        matches!(phase.placement, Placement::Aligned | Placement::Divided(Distribution::Block))
            && phase.scalars.values().all(is_free)
            && phase.scratch.is_empty()
            && phase.row_starts.is_empty()
            && model.trips(outer.counter).is_none_or(|trips| (trips as f64) < Target::PES)
            && lets.iter().all(|stmt| Node::Stmt(stmt).is_inert(region))
            && !Panics::of(outer.nodes(), region, model).fix_the_order()
            && inner.assigned().iter().all(|id| phase.scalars.contains_key(id));
    let found = is_plain.then(|| independence::check(inner, region, model, false).ok())??;
    let is_independent = found.scalars.values().all(is_free)
        && found.private.arrays(region).is_empty()
        && found.saved.is_none()
        && found.row_starts.is_empty();
    (is_independent
        && !model.is_unrolled(inner.counter)
        && !model.limits(inner.counter).iter().any(|own| own.has_counter(outer.counter)))
    .then_some(inner)
}

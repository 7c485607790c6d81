//! Finds new orders for a nest of affine loops. Several passes ask it.
//!
//! ```text
//! scop, edges   what can move, and what must keep its order          (runs, values)
//! team          who runs what: division, pipelines and periods        (recurrence, split)
//! arrange       one PE's order: distribution, tiles, interchange      (rows, contraction, microkernel, jam, pack, split)
//! scheduler     the trees, with their ranges                          (bounds)
//! ```
//!
//! Every step puts a loop or a level of tiles around a *group* of instances, along a *row* that no
//! dependence left in the group runs backwards along. Operations on one element keep their order,
//! and so the results keep their bits.

mod arrange;
mod bounds;
mod contraction;
mod edges;
mod group;
mod jam;
pub(crate) mod microkernel;
mod pack;
mod recurrence;
pub(crate) mod rows;
mod runs;
mod scheduler;
mod scop;
mod split;
mod team;
mod values;

use crate::analysis::{Panics, Roles};
use crate::ir::{Loop, VariableId};
use crate::schedule::{Context, Nest, Sharing, Tile, Tree};
use crate::target::Target;
use scop::Scop;

pub(crate) use group::Group;
pub(crate) use scheduler::Scheduler;

/// The error says why the nest keeps its order, in a clause for the user.
pub(crate) type Reasoned<T> = Result<T, &'static str>;

/// A nest that `order` has made of a loop, still without its fallback. `roles` says which of the
/// variables that the loop assigns are reductions. The uses of the others keep their order.
pub(crate) fn restructure<'r>(
    root: &'r Loop,
    roles: &Roles,
    context: &mut Context<'r>,
    order: impl FnOnce(&mut Scheduler, Group<'_>) -> Reasoned<(Vec<Tree<'r>>, Sharing)>,
) -> Reasoned<Nest<'r>> {
    let (region, model) = (context.region, context.model);
    require(
        !Panics::of(root.nodes(), region, model).is_possible,
        "it may panic, so its order matters",
    )?;
    let scop = Scop::of(root, roles, region, model)?;
    let (edges, mut scheduler) = (edges::of(&scop)?, Scheduler::new(context.indices.clone()));
    let (body, sharing) = order(&mut scheduler, Group::whole(&scop, &edges))?;
    let Scheduler {
        indices,
        scalar_depth,
        minimum_trips: (minimum_trips, _),
        changes,
        ungathered,
        ..
    } = scheduler;
    let is_short =
        |&(id, least): &(VariableId, i64)| model.trips(id).is_some_and(|own| own < least);
    require(!minimum_trips.trips.iter().any(is_short), "its loops are too short")?;
    context.indices = indices;
    let Scop { leaves, swaps, limits, .. } = scop;
    let is_vectorised = scalar_depth < leaves.iter().map(|leaf| leaf.counters.len()).max();
    let fallback = Vec::new();
    Ok(Nest {
        root,
        sharing,
        leaves,
        body,
        fallback,
        swaps,
        limits,
        is_vectorised,
        minimum_trips,
        changes,
        ungathered,
    })
}

/// A faster order for all of a loop, or for the iterations `within` a tile.
pub(crate) fn reorder<'r>(
    root: &'r Loop,
    within: Option<Tile>,
    roles: &Roles,
    context: &mut Context<'r>,
) -> Reasoned<Nest<'r>> {
    const NO_GAIN: &str = "no other order would be a fifth faster";
    restructure(root, roles, context, |scheduler, mut group| {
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

pub(crate) fn require(holds: bool, otherwise: &'static str) -> Reasoned<()> {
    if holds { Ok(()) } else { Err(otherwise) }
}

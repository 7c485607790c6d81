//! Finds new orders for a nest of affine loops. The passes `wavefront`, `tile` and `time_tile` ask it.
//!
//! ```text
//! scop, edges   what can move, and what must keep its order          (runs, values)
//! team          who runs what: division, pipelines and periods        (recurrence, split)
//! arrange       one PE's order: distribution, tiles, interchange      (rows, microkernel, jam, pack, split)
//! scheduler     the trees, with their ranges                          (bounds)
//! ```
//!
//! Every step puts a loop or a level of tiles around a *group* of instances, along a *row* that no
//! dependence left in the group runs backwards along. Operations on one element keep their order,
//! and so the results keep their bits.

mod arrange;
mod bounds;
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
use crate::schedule::{Context, Nest, Sharing, Tree};
use scop::Scop;

pub(crate) use group::Group;
pub(crate) use scheduler::Scheduler;

/// The error says why the nest keeps its order, in a clause for the user.
pub(crate) type Reasoned<T> = Result<T, &'static str>;

/// A nest that `order` has made of a loop, still without its fallback. `roles` says which of the
/// variables that the loop assigns are reductions. The uses of each other keep their order.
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
    let Scheduler { indices, scalar_depth, minimum_trips: (minimum_trips, _), changes, .. } =
        scheduler;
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
    })
}

pub(crate) fn require(holds: bool, otherwise: &'static str) -> Reasoned<()> {
    if holds { Ok(()) } else { Err(otherwise) }
}

//! Deals out in small pieces the loops whose iterations take unequal times.

use super::{Phase, Placement, Role};
use crate::ir::{Form, Loop, Node, Region, Stmt};
use crate::model::Model;

pub(super) fn even_out(phase: &mut Phase<'_>, region: &Region, model: &Model) {
    // The other roles are combined in the order of the PEs, which must be that of the iterations.
    let is_unordered =
        |role: &Role| role.is_unordered() || matches!(role, Role::Private | Role::Induction);
    let Some(divided) = phase.divided().filter(|_| phase.placement == Placement::Blocks) else {
        return;
    };
    if !phase.scalars.values().all(is_unordered)
        || !phase.scratch.is_empty() && region.is_distributed
        || phase.saved.is_some()
    {
        return;
    }
    let inner: Vec<_> = divided.nodes().flat_map(Node::loops).collect();
    let is_triangular = |inner: &&Loop| {
        let bounds = model.bounds.get(&inner.counter);
        bounds.is_some_and(|bounds| (&bounds.end - &bounds.start).has_counter(divided.counter))
    };
    let ends_early =
        |inner: &&Loop| inner.exits().iter().any(|exit| matches!(exit, Stmt::Break(_)));
    // A call may take any time. Loops that follow one another gain more by keeping to their rows.
    let is_lone_caller = !region.is_distributed
        && matches!(region.nodes().flat_map(Node::outermost_loops).collect::<Vec<_>>()[..], [own] if own.counter == divided.counter)
        && divided.nodes().any(|node| node.has_form(|form| *form == Form::Opaque));
    if is_lone_caller || inner.iter().any(ends_early) {
        phase.placement = Placement::SelfScheduled;
    } else if inner.iter().any(is_triangular) {
        phase.placement = Placement::Cyclic;
    }
}

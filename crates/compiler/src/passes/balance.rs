//! Finds the loops whose iterations take unequal times, and deals them out in small chunks.

use super::{Outcome, lanes};
use crate::analysis::{Role, cost};
use crate::ir::{Form, Loop, Node, Stmt};
use crate::schedule::{Context, Distribution, Load, Placement, Tree, Trees};

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    let Context { region, model, .. } = *context;
    let outermost = Vec::from_iter(region.nodes().flat_map(Node::outermost_loops));
    for phase in trees.phases_mut() {
        let Some(divided) = phase
            .divided()
            .filter(|_| phase.placement != Placement::Relay && !phase.is_dependent())
        else {
            continue;
        };
        let inner = Vec::from_iter(divided.nodes().flat_map(Node::loops));
        let slope = |inner: &&Loop| {
            let bounds = model.bounds.get(&inner.counter)?;
            let slope =
                (&bounds.end - &bounds.start).coefficient(divided.counter).leading_coefficient();
            (slope != 0).then_some(if slope > 0 { Load::Rising } else { Load::Falling })
        };
        let loads = Vec::from_iter(inner.iter().filter_map(slope));
        // If the loop is given owners, their blocks follow this instead.
        phase.load = loads
            .first()
            .filter(|&first| loads.iter().all(|own| own == first))
            .copied()
            .unwrap_or_default();

        // The other roles are combined in the order of the PEs, which must be that of the iterations.
        let is_unordered =
            |role: &Role| role.is_unordered() || matches!(role, Role::Private | Role::Induction);
        if !phase.scalars.values().all(is_unordered) || phase.saved.is_some() {
            continue;
        }
        let ends_early =
            |inner: &&Loop| inner.exits().iter().any(|exit| matches!(exit, Stmt::Break(_)));
        // A call may take any time. Loops that follow one another gain more by keeping to their rows.
        let is_lone_caller = matches!(outermost[..], [own] if own.counter == divided.counter)
            && divided.nodes().any(|node| node.has_form(|form| *form == Form::Opaque))
            && lanes::find(divided, None, &mut context.indices.clone(), context).is_none();
        if is_lone_caller || cost::is_irregular(divided, model) || inner.iter().any(ends_early) {
            phase.placement = Placement::Divided(Distribution::Dynamic);
        } else if !loads.is_empty() {
            phase.placement = Placement::Divided(Distribution::Cyclic);
        }
    }
    Ok(())
}

//! Lets neighbouring loops take turns on strips of their space, so that the later ones find their
//! elements in the cache. With no barrier between them, they meet only at equal positions.

use std::collections::BTreeSet;

use super::{Nests, Phase, Placement, Role, Step};
use crate::ir::{Node, Region};
use crate::model::{Model, Panics};

pub(super) fn fuse(steps: &mut [Step<'_>], region: &Region, model: &Model, nests: &Nests<'_>) {
    let space = |phase: &Phase<'_>| {
        let is_plain = phase.scalars.values().all(|role| *role == Role::Private)
            && phase.scratch.is_empty()
            && phase.saved.is_none()
            && phase.placement != Placement::Relay
            && !nests.contains_key(&phase.divided()?.counter);
        phase.alignment().filter(|_| is_plain).map(|(space, _)| space)
    };
    let arrays = |phase: &Phase<'_>| {
        BTreeSet::from_iter(
            Node::Stmt(phase.stmt).elements().iter().map(|access| region[access.array].class),
        )
    };
    let mut earlier = BTreeSet::new();
    for index in 0..steps.len() {
        match &mut steps[index..] {
            [Step::Phase(first), later @ ..] if let Some(own) = space(first) => {
                // A loop in between is worth taking along, even if it has other arrays.
                let mut run = later.iter().map_while(|step| match step {
                    Step::Phase(phase) if space(phase) == Some(own) => Some(arrays(phase)),
                    _ => None,
                });
                earlier.retain(|_| first.is_fused);
                earlier.extend(arrays(first));
                let shares = run.any(|arrays| !arrays.is_disjoint(&earlier));
                if let [Step::Phase(second), ..] = later {
                    // Before it may panic, the loops before it must have ended.
                    let panics = Panics::of([Node::Stmt(second.stmt)], region, model);
                    second.is_fused = shares && !panics.fix_the_order();
                }
            }
            [Step::Repeat(_, body), ..] => fuse(body, region, model, nests),
            [Step::Branch { then, otherwise, .. }, ..] => {
                fuse(then, region, model, nests);
                fuse(otherwise, region, model, nests);
            }
            _ => {}
        }
    }
}

//! Finds better orders for the loops of a plan whose division is settled.

use std::collections::{BTreeMap, BTreeSet};

use super::{Guard, Phase, Placement, Role, Step};
use crate::ir::{Loop, Node, Region, Stmt, VariableId};
use crate::model::{Hazard, Model};
use crate::nest::Nest;
use crate::poly::{Poly, tighten};

pub(crate) type Nests<'r> = BTreeMap<VariableId, Nest<'r>>;

pub(super) fn find_nests<'r>(
    steps: &[Step<'r>],
    region: &'r Region,
    model: &Model,
    nests: &mut Nests<'r>,
) {
    for step in steps.iter().flat_map(Step::all) {
        match step {
            Step::Repeat(inner, _) => nests
                .extend(Nest::over_time(inner, region, model).map(|nest| (inner.counter, nest))),
            // Saved values are used in the source's order.
            Step::Phase(phase) if phase.placement != Placement::Team && phase.saved.is_none() => {
                let divided = phase.divided().map(|inner| inner.counter);
                let mut left = statement_loops(std::slice::from_ref(phase.stmt));
                while let Some(inner) = left.pop() {
                    match Nest::on_one_pe(inner, divided == Some(inner.counter), region, model) {
                        Some(nest) => _ = nests.insert(inner.counter, nest),
                        None => left.extend(statement_loops(&inner.body)),
                    }
                }
            }
            _ => {}
        }
    }
}

fn statement_loops(stmts: &[Stmt]) -> Vec<&Loop> {
    stmts.iter().flat_map(|stmt| Node::Stmt(stmt).outermost_loops()).collect()
}

/// Keeps the arithmetic of tiles from overflowing.
pub(super) fn guard(nests: &Nests<'_>) -> Option<Guard> {
    let mut naturals = Vec::new();
    for limit in nests.values().flat_map(|nest| &nest.limits) {
        let most = Poly::from(Nest::LIMIT);
        [&most - limit, &most + limit]
            .into_iter()
            .for_each(|natural| tighten(&mut naturals, natural));
    }
    (!naturals.is_empty()).then(|| Guard {
        hazard: Hazard::Overflow,
        reached: Vec::new(),
        alternatives: vec![naturals],
    })
}

/// Marks the neighbouring loops that are to run a strip at a time, so that the later ones find
/// their elements in the cache. With no barrier between them, they meet only at equal positions.
pub(super) fn fuse(steps: &mut [Step<'_>], region: &Region, nests: &Nests<'_>) {
    let space = |phase: &Phase<'_>| {
        let is_plain = phase.scalars.values().all(|role| *role == Role::Private)
            && phase.scratch.is_empty()
            && phase.saved.is_none()
            && !nests.contains_key(&phase.divided()?.counter);
        if let Placement::Aligned { space, .. } = phase.placement {
            is_plain.then_some(space)
        } else {
            None
        }
    };
    let arrays = |phase: &Phase<'_>| {
        BTreeSet::from_iter(
            Node::Stmt(phase.stmt).elements().iter().map(|access| region[access.array].class),
        )
    };
    for index in 0..steps.len() {
        match &mut steps[index..] {
            [Step::Phase(first), Step::Phase(second), ..] => {
                second.is_fused = space(first).is_some()
                    && space(first) == space(second)
                    && !arrays(first).is_disjoint(&arrays(second));
            }
            [Step::Repeat(_, body), ..] => fuse(body, region, nests),
            [Step::Branch { then, otherwise, .. }, ..] => {
                fuse(then, region, nests);
                fuse(otherwise, region, nests);
            }
            _ => {}
        }
    }
}

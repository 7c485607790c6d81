//! Finds better orders for the loops of a plan whose division is settled.

use std::collections::BTreeMap;

use super::{Guard, Part, Phase, Placement, Step};
use crate::dependence::is_carried;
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
            // A nest would not regroup the sums, and runs must agree whichever way they go.
            Step::Repeat(..) if step.phases().iter().any(|phase| phase.regroups()) => {}
            Step::Repeat(..) if region.is_distributed => {}
            Step::Repeat(inner, _) if inner.assigned().is_empty() => nests
                .extend(Nest::over_time(inner, region, model).map(|nest| (inner.counter, nest))),
            // Saved values are used in the source's order.
            Step::Phase(phase) if phase.placement != Placement::Team && phase.saved.is_none() => {
                let divided = phase.divided().map(|inner| inner.counter);
                let mut left = statement_loops(std::slice::from_ref(phase.stmt));
                while let Some(inner) = left.pop() {
                    let is_reduction = |id: &VariableId| {
                        phase.scalars.get(id).is_some_and(|role| role.is_unordered())
                    };
                    let may_move = inner.assigned().iter().all(is_reduction)
                        && is_whole(inner, phase, region, model);
                    match may_move
                        .then(|| {
                            Nest::on_one_pe(inner, divided == Some(inner.counter), region, model)
                        })
                        .flatten()
                    {
                        Some(nest) => _ = nests.insert(inner.counter, nest),
                        None => left.extend(statement_loops(&inner.body)),
                    }
                }
            }
            _ => {}
        }
    }
}

/// Whether each PE runs all of a loop, or a block of iterations that are independent.
fn is_whole(inner: &Loop, phase: &Phase<'_>, region: &Region, model: &Model) -> bool {
    let holds = |part: &Part<'_>| {
        let is_it = |node| matches!(node, Node::Stmt(stmt) if std::ptr::eq(stmt, part.stmt));
        part.counter == Some(inner.counter) || inner.nodes().any(|node| node.any(is_it))
    };
    let is_cut = phase.cuts.iter().flat_map(|cut| &cut.parts).any(holds);
    match phase.placement {
        Placement::Cuts | Placement::Relay => !is_cut,
        _ => {
            !(is_cut
                && region.is_distributed
                && is_carried(model, inner.counter, &inner.accesses()))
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

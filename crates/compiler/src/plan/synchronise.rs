//! Puts a barrier on every path between two accesses that conflict and may be on different PEs.

use super::{Placement, SpaceId, Step};
use crate::dependence::{Pairing, touches};
use crate::ir::{Node, Stmt, VariableId};
use crate::model::{Model, Touch};
use crate::poly::Poly;

pub(super) fn insert_barriers(steps: &mut Vec<Step<'_>>, model: &Model) {
    sequence(steps, model, &[], None);
}

/// `outer` are the counters of the loops around `steps`, and `repeated` is set if they are the
/// whole body of the last of those. A barrier inside a step counts for nothing here, since the
/// step may run zero times.
fn sequence(
    steps: &mut Vec<Step<'_>>,
    model: &Model,
    outer: &[VariableId],
    repeated: Option<VariableId>,
) {
    let footprints: Vec<Vec<_>> = (steps.iter())
        .map(|step| {
            step.phases()
                .into_iter()
                .map(|(stmt, placement)| Footprint::of(stmt, placement, model))
                .collect()
        })
        .collect();
    let crosses = |first: usize, second: usize, pairing: &Pairing<'_>| {
        footprints[first]
            .iter()
            .any(|first| footprints[second].iter().any(|second| first.crosses(second, pairing)))
    };

    // `before[k]` asks for a barrier before step `k`, or at the end. Each comes as late as it can.
    let count = steps.len();
    let mut before = vec![false; count + 1];
    let mut unordered = 0;
    for (second, barrier) in before[..count].iter_mut().enumerate() {
        if (unordered..second).any(|first| crosses(first, second, &Pairing::within(outer))) {
            *barrier = true;
            unordered = second;
        }
    }
    if let Some(counter) = repeated {
        let next_time = Pairing::within(&outer[..outer.len() - 1]).later_in(counter, model);
        let first_barrier = before.iter().position(|&barrier| barrier).unwrap_or(count);
        before[count] = (unordered..count)
            .any(|first| (0..first_barrier).any(|second| crosses(first, second, &next_time)));
    }

    for step in steps.iter_mut() {
        match step {
            Step::Repeat(inner, body) => {
                sequence(body, model, &[outer, &[inner.counter]].concat(), Some(inner.counter))
            }
            Step::Branch { then, otherwise, .. } => {
                sequence(then, model, outer, None);
                sequence(otherwise, model, outer, None);
            }
            Step::Phase(..) | Step::Barrier => {}
        }
    }
    for place in (0..=count).rev().filter(|&place| before[place]) {
        steps.insert(place, Step::Barrier);
    }
}

/// What a phase touches, and from where.
struct Footprint<'m> {
    touches: Vec<&'m Touch>,
    runner: Runner,
}

/// The PE that runs one iteration of a phase.
enum Runner {
    First,
    OwnerOf(SpaceId, Poly),
    Any,
}

impl<'m> Footprint<'m> {
    fn of(stmt: &Stmt, placement: &Placement, model: &'m Model) -> Self {
        let runner = match (placement, stmt) {
            (Placement::First, _) => Runner::First,
            (Placement::Owner { space, position }, _) => Runner::OwnerOf(*space, position.clone()),
            (Placement::Aligned { space, offset }, Stmt::Loop(divided)) => {
                Runner::OwnerOf(*space, &Poly::counter(divided.counter) + offset)
            }
            _ => Runner::Any,
        };
        Self { touches: touches(model, &Node::Stmt(stmt).accesses()), runner }
    }

    /// Whether the two may conflict while on different PEs.
    fn crosses(&self, other: &Self, pairing: &Pairing<'_>) -> bool {
        let conflicts =
            |pairing: &Pairing<'_>| pairing.conflict(&self.touches, &other.touches).is_some();
        match (&self.runner, &other.runner) {
            (Runner::First, Runner::First) => false,
            (Runner::OwnerOf(space, here), Runner::OwnerOf(other_space, there))
                if space == other_space =>
            {
                conflicts(&pairing.clone().rising(here, there))
                    || conflicts(&pairing.clone().falling(here, there))
            }
            _ => conflicts(pairing),
        }
    }
}

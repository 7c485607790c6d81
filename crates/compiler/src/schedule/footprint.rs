//! Which elements each step uses, and from which PEs.

use super::{Partition, Placement, SpaceId, Tree, Trees};
use crate::analysis::{ArrayRef, Model, Pairing, references};
use crate::collections::Map;
use crate::ir::{AccessId, Node};
use crate::math::Poly;

/// In a relay each PE waits for all those of lower rank, which is direction 0, or of higher.
pub(crate) fn relay_of(step: &Tree<'_>, model: &Model) -> Option<usize> {
    let Tree::Phase(phase) = step else { return None };
    (phase.placement == Placement::Relay).then_some(())?;
    Some(model.bounds[&phase.divided()?.counter].is_reversed.into())
}

/// What a step does before the PEs meet in it, and what it does after.
pub(crate) fn footprints<'m>(
    step: &Tree<'_>,
    model: &'m Model,
) -> (Vec<Footprint<'m>>, Vec<Footprint<'m>>) {
    let mut all: Vec<_> =
        step.alone().steps().into_iter().flat_map(|step| Footprint::of(step, model)).collect();
    let after = if matches!(step, Tree::If { is_broadcast: true, .. }) {
        all.split_off(1)
    } else {
        Vec::new()
    };
    (all, after)
}

/// What a phase, a part of one or a condition touches, and from where.
#[derive(Clone)]
pub(crate) struct Footprint<'m> {
    pub(crate) references: Vec<&'m ArrayRef>,
    pub(crate) runner: Runner,
    /// By direction: whether a relay has since ordered it before the PEs that way.
    pub(crate) is_relayed: [bool; 2],
}

/// The PE that runs one iteration of a phase.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Runner {
    First,
    /// Of a position in each space.
    OwnerOf(Vec<(SpaceId, Poly)>),
    Any,
}

impl<'m> Footprint<'m> {
    pub(crate) fn of(step: &Tree<'_>, model: &'m Model) -> Vec<Self> {
        let phase = match step {
            Tree::Phase(phase) => phase,
            Tree::If { condition, is_broadcast: true, .. } => {
                let references = references(model, &Node::Expr(condition).accesses());
                return vec![Self { references, runner: Runner::First, is_relayed: [false; 2] }];
            }
            _ => return Vec::new(),
        };
        let mut accesses = Map::<_, Vec<_>>::new();
        for access in Node::Stmt(phase.stmt).accesses() {
            let position = |partition: &Partition<'_>| {
                let part = partition.part_of(access)?;
                let is_scratch = phase.scratch.contains(&model.accesses[&access].array);
                let last = is_scratch.then(|| phase.last_iteration(model)).flatten();
                Some((
                    partition.space,
                    last.map_or_else(|| part.position.clone(), |last| &last + &part.offset()),
                ))
            };
            let runner = match phase.partitions.iter().map(position).collect::<Option<Vec<_>>>() {
                _ if phase.placement == Placement::First => Runner::First,
                Some(positions) if !positions.is_empty() => Runner::OwnerOf(positions),
                _ => Runner::Any,
            };
            accesses.entry(runner).or_default().push(access);
        }
        let footprint = |(runner, own): (_, Vec<_>)| Self {
            references: references(model, &own),
            runner,
            is_relayed: [false; 2],
        };
        accesses.into_iter().map(footprint).collect()
    }

    /// Two accesses that may conflict while on different PEs, and more than `halo` positions apart.
    pub(crate) fn crosses(
        &self,
        other: &Self,
        pairing: &Pairing<'_>,
        halo: i64,
    ) -> Option<[AccessId; 2]> {
        let conflict = |pairing: &Pairing<'_>| {
            Some(
                pairing
                    .conflicts(&self.references, &other.references)
                    .next()?
                    .map(|reference| reference.id),
            )
        };
        match (&self.runner, &other.runner) {
            (Runner::First, Runner::First) => None,
            (Runner::OwnerOf(here), Runner::OwnerOf(there))
                if here.iter().map(|own| own.0).eq(there.iter().map(|own| own.0)) =>
            {
                // On a grid of PEs, a later position need not be a later rank.
                let is_one_line = here.len() == 1;
                here.iter().zip(there).find_map(|((_, here), (_, there))| {
                    let pairings = [
                        pairing.clone().rising(&(here + halo), there),
                        pairing.clone().falling(here, &(there + halo)),
                    ];
                    let is_ordered = |direction: usize| self.is_relayed[direction] && is_one_line;
                    (0..2)
                        .filter(|&direction| !is_ordered(direction))
                        .find_map(|direction| conflict(&pairings[direction]))
                })
            }
            _ => conflict(pairing),
        }
    }
}

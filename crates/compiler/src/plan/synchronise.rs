//! Puts a barrier on every path between two accesses that conflict and may be on different PEs.

use std::collections::BTreeMap;

use super::{Cut, Line, Phase, Placement, Space, SpaceId, Step};
use crate::dependence::{Pairing, touches};
use crate::ir::{AccessId, Node, VariableId};
use crate::model::{Model, Touch};
use crate::poly::Poly;

const HALOS: [i64; 3] = [1, 2, 8];

/// With `leaks`, any access may reach any element.
pub(super) fn insert_barriers(steps: &mut Vec<Step<'_>>, model: &Model, leaks: bool) {
    sequence(steps, model, leaks, &[], None);
}

/// `outer` are the counters of the affine loops around `steps`. If they are the whole body of a
/// loop, `next_time` pairs its iterations. A barrier inside a step counts for nothing here, since
/// the step may run zero times.
fn sequence(
    steps: &mut Vec<Step<'_>>,
    model: &Model,
    leaks: bool,
    outer: &[VariableId],
    next_time: Option<Pairing<'_>>,
) {
    let cause = |firsts: &[Footprint<'_>], seconds: &[Footprint<'_>], pairing: &Pairing<'_>| {
        firsts.iter().find_map(|first| {
            seconds.iter().find_map(|second| match leaks {
                true => Some([first.touches.first()?.id, second.touches.first()?.id]),
                false => first.crosses(second, pairing, 0),
            })
        })
    };
    // What has run since the PEs last met, and what runs before they first do.
    let (mut unordered, mut opening, mut has_met) = (Vec::new(), Vec::new(), false);
    let this_time = Pairing::within(outer).with_swaps();
    for mut step in std::mem::take(steps) {
        let (before, after) = footprints(&step, model);
        // A PE's turn in a relay follows all that the PEs before it have done.
        let relay = relay_of(&step, model);
        let mark = |footprints: &mut Vec<Footprint<'_>>| {
            if let Some(direction) = relay {
                footprints.iter_mut().for_each(|footprint| footprint.is_relayed[direction] = true);
            }
        };
        mark(&mut unordered);
        // Each barrier comes as late as it can.
        if let Some(cause) = cause(&unordered, &before, &this_time) {
            steps.push(Step::Barrier(cause));
            (unordered, has_met) = (Vec::new(), true);
        }
        if !has_met {
            opening.extend(before.iter().cloned());
        }
        if step.synchronises() {
            (unordered, has_met) = (after, true);
        } else {
            unordered.extend(before);
        }
        mark(&mut unordered);
        match &mut step {
            Step::Repeat(inner, body) => match model.bounds.get(&inner.counter) {
                Some(bounds) => sequence(
                    body,
                    model,
                    leaks,
                    &bounds.domain.counters,
                    Some(Pairing::across(inner.counter, model)),
                ),
                None => sequence(body, model, leaks, outer, Some(Pairing::within(outer))),
            },
            Step::Branch { then, otherwise, .. } => {
                sequence(then, model, leaks, outer, None);
                sequence(otherwise, model, leaks, outer, None);
            }
            _ => {}
        }
        steps.push(step);
    }
    steps.extend(
        next_time
            .and_then(|pairing| cause(&unordered, &opening, &pairing.with_swaps()))
            .map(Step::Barrier),
    );
}

/// In a relay each PE waits for all those of lower rank, which is direction 0, or of higher.
fn relay_of(step: &Step<'_>, model: &Model) -> Option<usize> {
    let Step::Phase(phase @ Phase { placement: Placement::Relay, .. }) = step else { return None };
    Some(model.bounds[&phase.divided()?.counter].is_reversed.into())
}

/// Lets only neighbours meet in each loop all of whose conflicts are between nearby positions.
pub(super) fn narrow_barriers(
    steps: &mut [Step<'_>],
    model: &Model,
    spaces: &[Space],
    outer: &[VariableId],
) {
    for step in steps {
        let narrowed = matches!(step, Step::Repeat(..)).then(|| neighbourhood(step, model, outer));
        match (step, narrowed.flatten().filter(|&(space, _)| spaces[space].line == Line::All)) {
            (Step::Repeat(_, body), Some((space, halo))) => narrow(body, space, halo),
            (Step::Repeat(inner, body), None) => {
                let bounds = model.bounds.get(&inner.counter);
                narrow_barriers(
                    body,
                    model,
                    spaces,
                    bounds.map_or(outer, |bounds| &bounds.domain.counters),
                )
            }
            (Step::Branch { then, otherwise, .. }, _) => {
                narrow_barriers(then, model, spaces, outer);
                narrow_barriers(otherwise, model, spaces, outer);
            }
            _ => {}
        }
    }
}

fn narrow(steps: &mut [Step<'_>], space: SpaceId, halo: i64) {
    for step in steps {
        match step {
            Step::Barrier(cause) => *step = Step::Neighbours { cause: *cause, space, halo },
            Step::Repeat(_, body) => narrow(body, space, halo),
            Step::Branch { then, otherwise, .. } => {
                narrow(then, space, halo);
                narrow(otherwise, space, halo);
            }
            _ => {}
        }
    }
}

/// The space in which all of a step's conflicts are, and the farthest that they reach.
fn neighbourhood(step: &Step<'_>, model: &Model, outer: &[VariableId]) -> Option<(SpaceId, i64)> {
    step.all().iter().find(|step| matches!(step, Step::Barrier(_)))?;
    step.all().iter().all(|step| relay_of(step, model).is_none()).then_some(())?;
    let (all, any_two) = (footprints(step, model).0, Pairing::within(outer).with_swaps());
    let space_of = |footprint: &Footprint<'_>| match &footprint.runner {
        Runner::OwnerOf(positions) => Some(positions[0].0),
        _ => None,
    };
    let space = all.iter().find_map(space_of)?;
    let is_enough = |&halo: &i64| {
        all.iter().enumerate().all(|(place, first)| {
            let halo = if space_of(first) == Some(space) { halo } else { 0 };
            all[place..].iter().all(|second| first.crosses(second, &any_two, halo).is_none())
        })
    };
    HALOS.into_iter().find(is_enough).map(|halo| (space, halo))
}

/// What a step does before the PEs meet in it, and what it does after.
fn footprints<'m>(step: &Step<'_>, model: &'m Model) -> (Vec<Footprint<'m>>, Vec<Footprint<'m>>) {
    let mut all: Vec<_> =
        step.all().into_iter().flat_map(|step| Footprint::of(step, model)).collect();
    let after = if matches!(step, Step::Branch { is_agreed: true, .. }) {
        all.split_off(1)
    } else {
        Vec::new()
    };
    (all, after)
}

/// What a phase, a part of one or a condition touches, and from where.
#[derive(Clone)]
struct Footprint<'m> {
    touches: Vec<&'m Touch>,
    runner: Runner,
    /// By direction: whether a relay has since ordered it before the PEs that way.
    is_relayed: [bool; 2],
}

/// The PE that runs one iteration of a phase.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Runner {
    First,
    /// Of a position in each space.
    OwnerOf(Vec<(SpaceId, Poly)>),
    Any,
}

impl<'m> Footprint<'m> {
    fn of(step: &Step<'_>, model: &'m Model) -> Vec<Self> {
        let phase = match step {
            Step::Phase(phase) => phase,
            Step::Branch { condition, is_agreed: true, .. } => {
                let touches = touches(model, &Node::Expr(condition).accesses());
                return vec![Self { touches, runner: Runner::First, is_relayed: [false; 2] }];
            }
            _ => return Vec::new(),
        };
        let mut accesses = BTreeMap::<_, Vec<_>>::new();
        for access in Node::Stmt(phase.stmt).accesses() {
            let position = |cut: &Cut<'_>| {
                let part = cut.part_of(access)?;
                let is_scratch = phase.scratch.contains(&model.accesses[&access].array);
                let last = is_scratch.then(|| phase.last_iteration(model)).flatten();
                Some((
                    cut.space,
                    last.map_or_else(|| part.position.clone(), |last| &last + &part.offset()),
                ))
            };
            let runner = match phase.cuts.iter().map(position).collect::<Option<Vec<_>>>() {
                _ if phase.placement == Placement::First => Runner::First,
                Some(positions) if !positions.is_empty() => Runner::OwnerOf(positions),
                _ => Runner::Any,
            };
            accesses.entry(runner).or_default().push(access);
        }
        let footprint = |(runner, own): (_, Vec<_>)| Self {
            touches: touches(model, &own),
            runner,
            is_relayed: [false; 2],
        };
        accesses.into_iter().map(footprint).collect()
    }

    /// Two accesses that may conflict while on different PEs, and more than `halo` positions apart.
    fn crosses(&self, other: &Self, pairing: &Pairing<'_>, halo: i64) -> Option<[AccessId; 2]> {
        let conflict = |pairing: &Pairing<'_>| {
            Some(pairing.conflicts(&self.touches, &other.touches).next()?.map(|touch| touch.id))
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

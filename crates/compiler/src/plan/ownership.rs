//! Gives each array one distribution, and places each phase with the owners of what it writes.
//!
//! Any placement is correct, since barriers are derived from it. A good one needs few of them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Phase, Placement, Space, SpaceId, Step};
use crate::ir::{ArrayId, Node, Stmt, VariableId};
use crate::model::{Model, Touch};
use crate::poly::{Poly, Symbol};

/// Ranges whose ends differ by no more than a halo can share blocks and stay balanced.
const WIDEST_HALO: i64 = 8;

pub(super) fn assign(steps: &mut [Step<'_>], model: &Model) -> Vec<Space> {
    let mut phases = Vec::new();
    collect(steps, &mut phases);
    // The deepest nests do the most work, so they choose first.
    phases.sort_by_key(|phase| Reverse((depth(phase.stmt), phase.divided().is_some())));

    let mut owners = Owners { model, spaces: Vec::new(), distributions: BTreeMap::new() };
    for phase in phases {
        let (accesses, depth) = (Node::Stmt(phase.stmt).accesses(), depth(phase.stmt));
        let touches: Vec<_> = accesses
            .iter()
            .map(|access| &model.accesses[access])
            .filter(|touch| !phase.scratch.contains(&touch.array))
            .collect();
        let can_move = phase.scalars.is_empty()
            && phase.scratch.is_empty()
            && phase.saved.is_none()
            && phase.placement != Placement::Team;
        if let Some(owner) = owners.sole_owner(&touches, depth).filter(|_| can_move) {
            phase.placement = owner;
        } else if let (Some(divided), Placement::Blocks) = (phase.divided(), &phase.placement) {
            phase.placement = owners.align(divided.counter, &touches, depth);
        }
    }
    for (array, Distribution { space, axis, .. }) in owners.distributions {
        owners.spaces[space].arrays.push((array, axis));
    }
    owners.spaces
}

fn collect<'s, 'r>(steps: &'s mut [Step<'r>], phases: &mut Vec<&'s mut Phase<'r>>) {
    for step in steps {
        match step {
            Step::Repeat(_, body) => collect(body, phases),
            Step::Branch { then, otherwise, .. } => {
                collect(then, phases);
                collect(otherwise, phases);
            }
            Step::Phase(phase) => phases.push(phase),
            Step::Break(_) | Step::Barrier(_) | Step::Neighbours { .. } => {}
        }
    }
}

fn depth(stmt: &Stmt) -> usize {
    let deepest = |stmts: &[Stmt]| stmts.iter().map(depth).max().unwrap_or(0);
    match stmt {
        Stmt::Loop(inner) => 1 + deepest(&inner.body),
        Stmt::If { then, otherwise, .. } => deepest(then).max(deepest(otherwise)),
        _ => 0,
    }
}

struct Owners<'m> {
    model: &'m Model,
    spaces: Vec<Space>,
    distributions: BTreeMap<ArrayId, Distribution>,
}

/// An element belongs to the owner of the position that one of its coordinates names.
#[derive(Clone, Copy)]
struct Distribution {
    space: SpaceId,
    axis: usize,
    /// Of the nest that chose it.
    depth: usize,
}

impl Owners<'_> {
    /// Places a light phase that writes a single row, such as a boundary, with that row's owner.
    fn sole_owner(&self, touches: &[&Touch], depth: usize) -> Option<Placement> {
        let mut owners = touches.iter().filter(|touch| touch.is_write()).map(|touch| {
            let distribution =
                self.distributions.get(&touch.class).filter(|chosen| depth < chosen.depth)?;
            let position = touch.coordinates[distribution.axis].clone().filter(is_small)?;
            Some(Placement::Owner { space: distribution.space, position })
        });
        let first = owners.next()?;
        owners.all(|other| other == first).then_some(first)?
    }

    fn align(&mut self, counter: VariableId, touches: &[&Touch], depth: usize) -> Placement {
        // Each coordinate that is the counter plus an offset.
        let mut shifts = Vec::new();
        for touch in touches {
            for (axis, coordinate) in touch.coordinates.iter().enumerate() {
                let offset =
                    coordinate.as_ref().map(|coordinate| coordinate - &Poly::counter(counter));
                shifts.extend(offset.filter(is_small).map(|offset| (*touch, axis, offset)));
            }
        }
        let written = shifts.iter().find(|(touch, ..)| touch.is_write());
        let offset = written.map_or_else(Poly::default, |(.., offset)| offset.clone());
        shifts.retain(|(.., other)| is_near(other, &offset));

        let bounds = &self.model.bounds[&counter];
        let (start, end) = (&bounds.start + &offset, &bounds.end + &offset);
        if !start.is_invariant() || !end.is_invariant() || !bounds.caps.is_empty() {
            return Placement::Blocks;
        }
        let inherited = shifts.iter().find_map(|(touch, axis, _)| {
            let chosen =
                self.distributions.get(&touch.class).filter(|chosen| chosen.axis == *axis)?;
            let space = &self.spaces[chosen.space];
            let is_alike = is_near(&space.end, &end) || is_length(&space.end) || is_length(&end);
            (is_near(&space.start, &start) && is_alike).then_some(chosen.space)
        });
        let space = inherited.unwrap_or_else(|| {
            self.spaces.push(Space { start, end, arrays: Vec::new() });
            self.spaces.len() - 1
        });
        for (touch, axis, _) in shifts {
            self.distributions.entry(touch.class).or_insert(Distribution { space, axis, depth });
        }
        Placement::Aligned { space, offset }
    }
}

/// A loop to the end of an array most likely has the range of the other loops over that array.
fn is_length(end: &Poly) -> bool {
    end.symbols().any(|symbol| matches!(symbol, Symbol::Extent(..)))
}

fn is_near(left: &Poly, right: &Poly) -> bool {
    (left - right).as_constant().is_some_and(|distance| distance.abs() <= WIDEST_HALO)
}

/// Whether a value is invariant, and so small that it needs no guard against overflow.
fn is_small(value: &Poly) -> bool {
    let fits =
        |degree, coefficient: i64| coefficient.abs() <= if degree == 0 { 1 << 48 } else { 1 << 6 };
    value.is_invariant()
        && value.degree() <= 1
        && value.terms().all(|(monomial, coefficient)| fits(monomial.0.len(), coefficient))
}

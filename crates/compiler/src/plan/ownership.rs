//! Gives each array one distribution, and places each phase with the owners of what it writes.
//!
//! Any placement is correct, since barriers are derived from it. A good one needs few of them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Placement, Space, SpaceId, Step};
use crate::ir::{ArrayId, Node, Stmt, VariableId};
use crate::model::{Model, Touch};
use crate::poly::Poly;

/// Ranges whose ends differ by no more than a halo can share blocks and stay balanced.
const WIDEST_HALO: i64 = 8;

pub(super) fn assign(steps: &mut [Step<'_>], model: &Model) -> Vec<Space> {
    let mut phases = Vec::new();
    collect(steps, &mut phases);
    // The deepest nests do the most work, so they choose first.
    phases
        .sort_by_key(|(stmt, placement)| Reverse((depth(stmt), **placement == Placement::Blocks)));

    let mut owners = Owners { model, spaces: Vec::new(), distributions: BTreeMap::new() };
    for (stmt, placement) in phases {
        let touches: Vec<_> =
            Node::Stmt(stmt).accesses().iter().map(|access| &model.accesses[access]).collect();
        if let Some(owner) = owners.sole_owner(&touches, depth(stmt)) {
            *placement = owner;
        } else if let (Stmt::Loop(divided), Placement::Blocks) = (stmt, &placement) {
            *placement = owners.align(divided.counter, &touches, depth(stmt));
        }
    }
    owners.spaces
}

fn collect<'s, 'r>(steps: &'s mut [Step<'r>], phases: &mut Vec<(&'r Stmt, &'s mut Placement)>) {
    for step in steps {
        match step {
            Step::Repeat(_, body) => collect(body, phases),
            Step::Branch { then, otherwise, .. } => {
                collect(then, phases);
                collect(otherwise, phases);
            }
            Step::Phase(stmt, placement) => phases.push((stmt, placement)),
            Step::Barrier => {}
        }
    }
}

fn depth(stmt: &Stmt) -> usize {
    let deepest = |stmts: &[Stmt]| stmts.iter().map(depth).max().unwrap_or(0);
    match stmt {
        Stmt::Loop(inner) => 1 + deepest(&inner.body),
        Stmt::If { then, otherwise, .. } => deepest(then).max(deepest(otherwise)),
        Stmt::Let(_) | Stmt::Assign { .. } => 0,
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
        let mut owners = touches.iter().filter(|touch| touch.is_write).map(|touch| {
            let distribution =
                self.distributions.get(&touch.array).filter(|chosen| depth < chosen.depth)?;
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
        let written = shifts.iter().find(|(touch, ..)| touch.is_write);
        let offset = written.map_or_else(Poly::default, |(.., offset)| offset.clone());
        shifts.retain(|(.., other)| is_near(other, &offset));

        let bounds = &self.model.bounds[&counter];
        let (start, end) = (&bounds.start + &offset, &bounds.end + &offset);
        if !start.is_invariant() || !end.is_invariant() {
            return Placement::Blocks;
        }
        let inherited = shifts.iter().find_map(|(touch, axis, _)| {
            let chosen =
                self.distributions.get(&touch.array).filter(|chosen| chosen.axis == *axis)?;
            let space = &self.spaces[chosen.space];
            (is_near(&space.start, &start) && is_near(&space.end, &end)).then_some(chosen.space)
        });
        let space = inherited.unwrap_or_else(|| {
            self.spaces.push(Space { start, end });
            self.spaces.len() - 1
        });
        for (touch, axis, _) in shifts {
            self.distributions.entry(touch.array).or_insert(Distribution { space, axis, depth });
        }
        Placement::Aligned { space, offset }
    }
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

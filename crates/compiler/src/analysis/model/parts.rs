//! Tells apart the grids that share one flat array, as the levels of a multigrid do.
//!
//! In `pool[fine + i * n + j]` the *base* is `fine`. Accesses with different bases are taken to be
//! in different parts. That is a guess, which obligations check: each access lies at or above its
//! own base, and below every other base that is no lower.

use super::{ArrayRef, Hazard, Model, Obligation};
use crate::collections::{Map, Set};
use crate::ir::{ArrayId, Region};
use crate::math::Poly;
use crate::target::Feature;

/// The guards grow with the square of this.
const MOST_PARTS: usize = 4;

/// For each array that has several parts.
pub(super) type Bases = Map<ArrayId, Vec<Poly>>;

pub(super) fn bases(region: &Region, model: &Model) -> Bases {
    let of_array = |id: ArrayId| {
        let array = &region[id];
        let is_plain = array.depth == 1 && array.pushes.is_none() && region.class_of(id) == [id];
        (is_plain && array.is_written && region.target.has(Feature::Speculation)).then_some(())?;
        let references = || model.accesses.values().filter(|reference| reference.array == id);
        let bases: Set<_> = references().map(base).collect::<Option<_>>()?;
        // Runs of single elements at an unknown distance are left to the tests of each loop.
        let is_grid = |own: &Poly| {
            references().any(|reference| {
                steps(reference).count() > 1 && base(reference).as_ref() == Some(own)
            })
        };
        ((2..=MOST_PARTS).contains(&bases.len()) && bases.iter().all(is_grid))
            .then(|| (id, Vec::from_iter(bases)))
    };
    region.array_ids().filter_map(of_array).collect()
}

/// The terms of a flat subscript that are added, and have to do with no counter and no stride.
pub(super) fn base(reference: &ArrayRef) -> Option<Poly> {
    let strides = Vec::from_iter(steps(reference));
    let strides: Set<_> = strides.iter().flat_map(Poly::symbols).collect();
    let terms = reference.subscripts[0].as_ref()?.positive_terms();
    Some(terms.terms_with_only(|symbol| !symbol.is_counter() && !strides.contains(&symbol)))
}

/// What each counter in a flat subscript is multiplied by.
fn steps(reference: &ArrayRef) -> impl Iterator<Item = Poly> {
    let step = |&counter| Some(reference.subscripts[0].as_ref()?.coefficient(counter));
    reference.domain.counters.iter().filter_map(step).filter(|step| step.as_constant() != Some(0))
}

pub(super) fn keep_apart(bases: &Bases, model: &mut Model) {
    for reference in model.accesses.values() {
        let (Some(bases), Some(own), Some(subscript)) =
            (bases.get(&reference.array), base(reference), &reference.subscripts[0])
        else {
            continue;
        };
        let obligation = |natural| Obligation {
            natural,
            domain: reference.domain.clone(),
            otherwise: Hazard::Overlap(reference.array),
        };
        model.obligations.push(obligation(subscript - &own));
        for other in bases.iter().filter(|&other| *other != own) {
            model
                .obligations
                .push(obligation(&(other - subscript) + -1).within(&[vec![other - &own]]));
        }
    }
}

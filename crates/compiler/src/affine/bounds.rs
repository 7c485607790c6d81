//! The range of a row, by Fourier-Motzkin elimination of the open counters.
//!
//! A range may be too wide, since each instance is tested for whatever the ranges do not ensure.

use super::group::{Group, Piece, Row};
use super::{Reasoned, require};
use crate::ir::VariableId;
use crate::math::{Monomial, Poly, Symbol, implies, tighten};
use crate::schedule::LoopRange;

const MOST_CONSTRAINTS: usize = 48;
/// A steeper constraint is dropped, lest it overflow.
const STEEPEST: i64 = 64;

/// Stands for the row's value.
const VALUE: Symbol = Symbol::Index(usize::MAX);

pub(super) struct Extent {
    /// Unless none of these is negative, the group has no instance.
    pub(super) conditions: Vec<Poly>,
    pub(super) range: LoopRange,
}

pub(super) fn extent(group: &Group<'_>, row: &Row) -> Reasoned<Extent> {
    let (mut starts, mut ends, mut conditions) = (Vec::new(), Vec::new(), Vec::new());
    for (piece, row) in group.pieces.iter().zip(row) {
        let (mut lower, mut upper, mut rest) = (Vec::new(), Vec::new(), Vec::new());
        for natural in shadow(piece, row) {
            match natural.coefficient(VALUE).as_constant() {
                Some(0) if !implies(&group.known, &natural) => rest.push(natural),
                Some(1) => lower.push(&Poly::from(VALUE) - &natural),
                Some(-1) => upper.push(&(&Poly::from(VALUE) + &natural) + 1),
                _ => {}
            }
        }
        require(
            !lower.is_empty() && !upper.is_empty(),
            "the bounds of a new loop would be too complex",
        )?;
        let is_at_least = |high: &Poly, low: &Poly| implies(&group.known, &(high - low));
        add(&mut starts, tightest(lower, is_at_least), is_at_least);
        let is_at_most = |low: &Poly, high: &Poly| is_at_least(high, low);
        add(&mut ends, tightest(upper, is_at_most), is_at_most);
        conditions.push(rest);
    }
    let mut common = conditions.pop().unwrap_or_default();
    common.retain(|natural| conditions.iter().all(|own| own.contains(natural)));
    Ok(Extent { conditions: common, range: LoopRange { starts, ends } })
}

/// For each piece, what must hold if it is to have an instance.
pub(super) fn occupied(group: &Group<'_>) -> Vec<Vec<Poly>> {
    let conditions = |piece: &Piece<'_>| {
        let mut naturals = piece.domain.clone();
        piece.open.iter().rev().for_each(|&counter| _ = eliminate(&mut naturals, counter));
        group.unknown(&naturals)
    };
    group.pieces.iter().map(conditions).collect()
}

fn tightest(mut bounds: Vec<Poly>, is_as_tight: impl Fn(&Poly, &Poly) -> bool) -> Vec<Poly> {
    let mut kept = Vec::new();
    while let Some(bound) = bounds.pop() {
        if !bounds.iter().chain(&kept).any(|other| is_as_tight(other, &bound)) {
            kept.push(bound);
        }
    }
    kept
}

/// Adds one piece's bounds to a union, unless those of another piece reach as far.
fn add(union: &mut Vec<Vec<Poly>>, own: Vec<Poly>, is_as_tight: impl Fn(&Poly, &Poly) -> bool) {
    let covers = |wide: &[Poly], narrow: &[Poly]| {
        wide.iter().all(|loose| narrow.iter().any(|tight| is_as_tight(tight, loose)))
    };
    if !union.iter().any(|other| covers(other, &own)) {
        union.retain(|other| !covers(&own, other));
        union.push(own);
    }
}

/// Constraints on `VALUE` and the indices that hold in each instance of the piece.
fn shadow(piece: &Piece<'_>, row: &Poly) -> Vec<Poly> {
    let zero = &piece.current(row) - &VALUE.into();
    let solution = piece.open.iter().rev().find_map(|&id| Some((id, zero.solve(id)?)));
    let mut naturals: Vec<_> = match &solution {
        Some((id, value)) => piece.domain.iter().map(|old| old.substitute(*id, value)).collect(),
        None => [&piece.domain[..], &[-&zero, zero]].concat(),
    };
    piece.open.iter().rev().for_each(|&counter| _ = eliminate(&mut naturals, counter));
    naturals
}

/// Leaves what must hold for there to be a value of `counter`. Says whether that is also enough.
pub(super) fn eliminate(naturals: &mut Vec<Poly>, counter: VariableId) -> bool {
    let (mut lower, mut upper, mut is_exact) = (Vec::new(), Vec::new(), true);
    for natural in std::mem::take(naturals) {
        match natural.coefficient(counter).as_constant() {
            Some(0) => tighten(naturals, natural),
            Some(slope @ 1..) => lower.push((slope, natural)),
            Some(slope) => upper.push((-slope, natural)),
            None => is_exact = false,
        }
    }
    for ((rise, low), (fall, high)) in
        lower.iter().flat_map(|low| upper.iter().map(move |high| (low, high)))
    {
        let sum = &low.times(*fall) + &high.times(*rise);
        let is_gentle = |(term, slope): (&Monomial, i64)| {
            slope.abs() <= STEEPEST || !term.0.iter().any(|symbol| symbol.is_counter())
        };
        let is_kept = !sum.is_lost()
            && sum.terms().all(is_gentle)
            && rise * fall <= STEEPEST
            && naturals.len() < MOST_CONSTRAINTS;
        is_exact &= is_kept && rise.min(fall) == &1;
        if is_kept {
            tighten(naturals, sum);
        }
    }
    is_exact
}

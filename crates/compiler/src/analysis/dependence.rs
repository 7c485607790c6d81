//! Asks whether two accesses can touch the same element.

use std::fmt;
use std::rc::Rc;

use super::{ArrayRef, Model};
use crate::collections::Set;
use crate::ir::{AccessId, VariableId};
use crate::math::{Poly, Symbol, may_hold};

/// Two accesses that may meet, the earlier one first. At least one of them writes.
pub(crate) type Conflict<'m> = [&'m ArrayRef; 2];

/// Relates the iteration of one access to that of another.
#[derive(Clone)]
pub(crate) struct Pairing<'a> {
    /// The loops in which both are in the same iteration.
    same: &'a [VariableId],
    /// Polynomials in both iterations' counters that are not negative.
    naturals: Vec<Poly>,
    /// Whether arrays may have traded places between the two.
    may_swap: bool,
}

impl<'a> Pairing<'a> {
    pub(crate) fn within(same: &'a [VariableId]) -> Self {
        Self { same, naturals: Vec::new(), may_swap: false }
    }

    /// Two iterations of an affine loop, in one run of it.
    pub(crate) fn across(counter: VariableId, model: &'a Model) -> Self {
        Self::within(model.outer_counters(counter)).later_in(counter, model)
    }

    pub(crate) fn with_swaps(self) -> Self {
        Self { may_swap: true, ..self }
    }

    /// Adds that `first`, in the first access's iteration, is less than `second` in the other's.
    pub(crate) fn rising(mut self, first: &Poly, second: &Poly) -> Self {
        self.naturals.push(&(&self.other(second) - first) + -1);
        self
    }

    /// The opposite of [`rising`](Self::rising).
    pub(crate) fn falling(mut self, first: &Poly, second: &Poly) -> Self {
        self.naturals.push(&(first - &self.other(second)) + -1);
        self
    }

    /// Adds that the second access is in a later iteration of `counter`'s loop.
    pub(crate) fn later_in(self, counter: VariableId, model: &Model) -> Self {
        let value = &Poly::counter(counter);
        if model.bounds[&counter].is_reversed {
            self.falling(value, value)
        } else {
            self.rising(value, value)
        }
    }

    pub(crate) fn conflicts<'m>(
        &self,
        firsts: &[&'m ArrayRef],
        seconds: &[&'m ArrayRef],
    ) -> impl Iterator<Item = Conflict<'m>> {
        firsts.iter().flat_map(move |&first| {
            let meets = move |second: &&&ArrayRef| {
                (first.is_write() || second.is_write()) && self.may_meet(first, second)
            };
            seconds.iter().filter(meets).map(move |&second| [first, second])
        })
    }

    pub(crate) fn may_meet(&self, first: &ArrayRef, second: &ArrayRef) -> bool {
        self.systems(first, second).next().is_some()
    }

    /// The pairs of iterations in which two accesses may meet, as a union.
    pub(crate) fn systems(
        &self,
        first: &ArrayRef,
        second: &ArrayRef,
    ) -> impl Iterator<Item = System> {
        self.zeros(first, second).into_iter().flat_map(move |zeros| {
            let cases = first
                .domain
                .cases
                .iter()
                .flat_map(|one| second.domain.cases.iter().map(move |other| (one, other)));
            cases.filter_map(move |(one, other)| self.system(zeros.clone(), one, other))
        })
    }

    /// `None` if no pair of iterations from the two domains makes `zeros` zero.
    pub(crate) fn system(
        &self,
        zeros: Vec<Poly>,
        first: &[Poly],
        second: &[Poly],
    ) -> Option<System> {
        let mut naturals = [&self.naturals, first].concat();
        naturals.extend(second.iter().map(|natural| self.other(natural)));
        may_hold(&zeros, &naturals).then_some(())?;
        let products = self.products(&zeros, &naturals);
        if !products.is_empty() {
            naturals.extend(products);
            may_hold(&zeros, &naturals).then_some(())?;
        }
        Some(System { zeros, naturals })
    }

    /// The solver takes `tile * side` for an unknown of its own. This tells it that a later tile
    /// begins at least `side` later, for each such factor that cannot be negative.
    fn products(&self, zeros: &[Poly], naturals: &[Poly]) -> Vec<Poly> {
        let mut products = Vec::new();
        for order in &self.naturals {
            let Some(counter) = order.symbols().find(|symbol| symbol.is_counter()) else {
                continue;
            };
            let nonlinear = zeros.iter().chain(naturals).filter(|poly| poly.degree() > 1);
            let factors =
                nonlinear.map(|poly| poly.coefficient(counter)).filter(|own| own.degree() > 0);
            let factors = factors.map(|own| own.times(own.leading_coefficient().signum()));
            for factor in Set::from_iter(factors) {
                let if_negative = [naturals, &[&-&factor + -1]].concat();
                products.extend((!may_hold(zeros, &if_negative)).then(|| order * &factor));
            }
        }
        products
    }

    /// The differences of their subscripts, unless the two surely miss each other.
    fn zeros(&self, first: &ArrayRef, second: &ArrayRef) -> Option<Vec<Poly>> {
        let is_same_array =
            if self.may_swap { first.class == second.class } else { first.array == second.array };
        if !is_same_array
            || matches!((&first.field, &second.field), (Some(one), Some(other)) if one != other)
        {
            return None;
        }
        let mut zeros = gaps(
            [first, second].map(|reference| [&reference.coordinates, &reference.subscripts]),
            |poly| self.other(poly),
        );
        let congruences =
            first.domain.congruences.iter().map(|own| (own.value.clone(), own.modulus));
        let others =
            second.domain.congruences.iter().map(|own| (self.other(&own.value), own.modulus));
        for (number, (value, modulus)) in congruences.chain(others).enumerate() {
            zeros.push(&value - &Poly::from(Symbol::Quotient(number)).times(modulus));
        }
        // Most pairs are settled without their domains.
        may_hold(&zeros, &self.naturals).then_some(zeros)
    }

    /// How many iterations of `counter`'s loop the second access comes after the first.
    pub(crate) fn distance(
        &self,
        [first, second]: Conflict<'_>,
        counter: VariableId,
        model: &Model,
    ) -> Distance {
        let (here, sign) =
            (Poly::counter(counter), if model.bounds[&counter].is_reversed { -1 } else { 1 });
        let may_exceed =
            |gap: i64| self.clone().rising(&(&here + gap), &here).may_meet(first, second);
        let may_fall_short =
            |gap: i64| self.clone().falling(&(&here + gap), &here).may_meet(first, second);
        let guesses =
            first.coordinates.iter().zip(&second.coordinates).filter_map(|(one, other)| {
                let (one, other) = (one.as_ref()?, other.as_ref()?);
                (one - other).as_constant()?.checked_div(one.coefficient(counter).as_constant()?)
            });
        if let Some(gap) = guesses.chain([0]).find(|&gap| !may_exceed(gap) && !may_fall_short(gap))
        {
            return Distance::Exactly(gap * sign);
        }
        match (may_fall_short(1), may_exceed(-1), sign) {
            (false, _, 1) | (_, false, -1) => Distance::Later,
            (false, _, _) | (_, false, _) => Distance::Earlier,
            _ => Distance::Any,
        }
    }

    fn other(&self, poly: &Poly) -> Poly {
        as_other(poly, self.same)
    }
}

/// What must be zero for two accesses to meet, given the coordinates and subscripts of each.
pub(crate) fn gaps(
    [first, second]: [[&Vec<Option<Poly>>; 2]; 2],
    other: impl Fn(&Poly) -> Poly,
) -> Vec<Poly> {
    // A flat subscript that could not be taken apart is still compared whole.
    let is_split = first[0].iter().chain(second[0]).all(Option::is_some);
    let wholes = first[1].iter().zip(second[1]).filter(|_| !is_split);
    let pairs = first[0].iter().zip(second[0]).chain(wholes);
    pairs.filter_map(|(first, second)| Some(first.as_ref()? - &other(second.as_ref()?))).collect()
}

/// Constraints on the counters of two iterations.
#[derive(PartialEq, Eq)]
pub(crate) struct System {
    pub(crate) zeros: Vec<Poly>,
    pub(crate) naturals: Vec<Poly>,
}

/// A polynomial in the second of two iterations, which has the `same` values of some counters.
pub(crate) fn as_other(poly: &Poly, same: &[VariableId]) -> Poly {
    poly.rename(|symbol| match symbol {
        Symbol::Counter(counter) if !same.contains(&counter) => Symbol::OtherCounter(counter),
        _ => symbol,
    })
}

/// One entry of a distance or direction vector.
#[derive(Clone, Copy)]
pub(crate) enum Distance {
    Exactly(i64),
    Later,
    Earlier,
    Any,
}

impl fmt::Display for Distance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exactly(gap) => gap.fmt(f),
            Self::Later => f.write_str("+"),
            Self::Earlier => f.write_str("-"),
            Self::Any => f.write_str("*"),
        }
    }
}

/// "flow", "anti" or "output".
pub(crate) fn kind([first, second]: Conflict<'_>) -> &'static str {
    use crate::ir::Usage::{Read, Write};
    match (first.usage, second.usage) {
        (Read, _) => "anti",
        (_, Write) => "output",
        _ => "flow",
    }
}

/// What some accesses touch, with repeats left out.
pub(crate) fn references<'m>(model: &'m Model, accesses: &[AccessId]) -> Vec<&'m ArrayRef> {
    let key = |reference: &'m ArrayRef| {
        (reference.array, !reference.is_write(), &reference.field, &reference.subscripts)
    };
    let mut references: Vec<_> = accesses.iter().map(|access| &model.accesses[access]).collect();
    references.sort_by_key(|reference| key(reference));
    references
        .dedup_by(|one, other| key(one) == key(other) && Rc::ptr_eq(&one.domain, &other.domain));
    references
}

/// Whether one iteration of an affine loop may depend on another through an array.
pub(crate) fn is_carried(model: &Model, counter: VariableId, body: &[AccessId]) -> bool {
    let references = references(model, body);
    Pairing::across(counter, model).conflicts(&references, &references).next().is_some()
}

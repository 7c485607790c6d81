//! Asks whether two accesses can touch the same element.

use crate::ir::{AccessId, ArrayId, VariableId};
use crate::model::{Model, Touch};
use crate::poly::{Poly, Symbol};
use crate::solver::may_hold;

/// Relates the iteration of one access to that of another.
#[derive(Clone)]
pub(crate) struct Pairing<'a> {
    /// The loops in which both are in the same iteration.
    same: &'a [VariableId],
    /// Polynomials in both iterations' counters that are not negative.
    naturals: Vec<Poly>,
}

impl<'a> Pairing<'a> {
    pub(crate) fn within(same: &'a [VariableId]) -> Self {
        Self { same, naturals: Vec::new() }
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

    /// An array in which one of `firsts` and one of `seconds` may meet, with either writing.
    pub(crate) fn conflict(&self, firsts: &[&Touch], seconds: &[&Touch]) -> Option<ArrayId> {
        let conflicts = |first: &Touch, second: &Touch| {
            (first.is_write || second.is_write) && self.may_meet(first, second)
        };
        firsts
            .iter()
            .find(|first| seconds.iter().any(|second| conflicts(first, second)))
            .map(|first| first.array)
    }

    pub(crate) fn may_meet(&self, first: &Touch, second: &Touch) -> bool {
        if first.array != second.array {
            return false;
        }
        // A flat subscript that could not be taken apart is still compared whole.
        let is_split = |touch: &Touch| touch.coordinates.iter().all(Option::is_some);
        let wholes = first
            .subscripts
            .iter()
            .zip(&second.subscripts)
            .filter(|_| !is_split(first) || !is_split(second));
        let pairs = first.coordinates.iter().zip(&second.coordinates).chain(wholes);
        let zeros: Vec<_> = pairs
            .filter_map(|(first, second)| Some(first.as_ref()? - &self.other(second.as_ref()?)))
            .collect();
        // Most pairs are settled without their domains.
        may_hold(&zeros, &self.naturals)
            && second.domain.cases.iter().any(|second_case| {
                let second_case: Vec<_> =
                    second_case.iter().map(|natural| self.other(natural)).collect();
                let holds = |first_case: &Vec<Poly>| {
                    may_hold(&zeros, &[&self.naturals[..], first_case, &second_case].concat())
                };
                first.domain.cases.iter().any(holds)
            })
    }

    fn other(&self, poly: &Poly) -> Poly {
        poly.rename(|symbol| match symbol {
            Symbol::Counter(counter) if !self.same.contains(&counter) => {
                Symbol::OtherCounter(counter)
            }
            _ => symbol,
        })
    }
}

/// What some accesses touch, with repeats left out.
pub(crate) fn touches<'m>(model: &'m Model, accesses: &[AccessId]) -> Vec<&'m Touch> {
    let mut touches: Vec<_> = accesses.iter().map(|access| &model.accesses[access]).collect();
    touches.sort_unstable();
    touches.dedup();
    touches
}

/// An array through which one iteration of an affine loop may depend on another.
pub(crate) fn carried_by(model: &Model, counter: VariableId, body: &[AccessId]) -> Option<ArrayId> {
    let touches = touches(model, body);
    Pairing::within(model.outer_counters(counter))
        .later_in(counter, model)
        .conflict(&touches, &touches)
}

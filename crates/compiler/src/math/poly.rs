//! Polynomials with integer coefficients. A flat subscript such as `i * n + j` is one.

use std::cmp::Ordering;
use std::ops::{Add, Mul, Neg, Sub};

use crate::ir::{ArrayId, TypeId, VariableId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Symbol {
    Counter(VariableId),
    /// The same counter in the second of two iterations that are being compared.
    OtherCounter(VariableId),
    /// In such a comparison: the unknown multiple in a congruence.
    Quotient(usize),
    /// An integer that the region does not change.
    Parameter(VariableId),
    /// An index into the model's functions of parameters.
    Derived(usize),
    /// An index into the model's invariants.
    Invariant(usize),
    Extent(ArrayId, usize),
    /// In the guard of a list inside an element: its length, and each subscript of that element.
    ListLength,
    ListOwner(usize),
    Least(TypeId),
    Greatest(TypeId),
    /// The counter of a loop, or an end of a tile, in a restructured nest. In a report, a number of PEs.
    Index(usize),
}

/// A product of symbols, in rising order. Monomials sort by degree first, as division needs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Monomial(pub(crate) Vec<Symbol>);

impl Ord for Monomial {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.len().cmp(&other.0.len()).then_with(|| other.0.cmp(&self.0))
    }
}

impl PartialOrd for Monomial {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Monomial {
    fn divided_by(&self, divisor: &Self) -> Option<Self> {
        let mut rest = self.0.clone();
        for symbol in &divisor.0 {
            rest.remove(rest.iter().position(|own| own == symbol)?);
        }
        Some(Self(rest))
    }
}

/// A polynomial that outgrows the limits becomes *lost*, and, like NaN, spreads through arithmetic.
/// Whoever draws a conclusion from one must ask [`Poly::is_lost`] first.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Poly {
    /// By rising monomial. No coefficient is 0.
    terms: Vec<(Monomial, i64)>,
    is_lost: bool,
}

const MOST_TERMS: usize = 64;
const GREATEST_DEGREE: usize = 8;
const GREATEST_COEFFICIENT: i128 = 1 << 62;

impl Poly {
    const LOST: Self = Self { terms: Vec::new(), is_lost: true };

    fn sum(terms: impl IntoIterator<Item = (Monomial, i128)>) -> Self {
        let mut terms = Vec::from_iter(terms);
        terms.sort_by(|one, other| one.0.cmp(&other.0));
        let mut sum = Self::default();
        for (monomial, coefficient) in terms {
            let earlier = sum.terms.pop_if(|last| last.0 == monomial).map_or(0, |last| last.1);
            sum.push(monomial, coefficient + i128::from(earlier));
        }
        if sum.is_lost { Self::LOST } else { sum }
    }

    /// Adds a term that is higher than all so far.
    fn push(&mut self, monomial: Monomial, coefficient: i128) {
        self.is_lost |= coefficient.abs() > GREATEST_COEFFICIENT
            || monomial.0.len() > GREATEST_DEGREE
            || self.terms.len() >= MOST_TERMS;
        if coefficient != 0 {
            self.terms.push((monomial, coefficient as i64));
        }
    }

    /// `self + factor * other`.
    fn plus(&self, factor: i64, other: &Self) -> Self {
        let mut sum = Self { terms: Vec::new(), is_lost: self.is_lost || other.is_lost };
        let mut rest = &self.terms[..];
        for (monomial, coefficient) in &other.terms {
            let mut total = factor as i128 * *coefficient as i128;
            while let [(own, coefficient), higher @ ..] = rest {
                match own.cmp(monomial) {
                    Ordering::Less => sum.push(own.clone(), *coefficient as i128),
                    Ordering::Equal => total += *coefficient as i128,
                    Ordering::Greater => break,
                }
                rest = higher;
            }
            sum.push(monomial.clone(), total);
        }
        rest.iter().for_each(|(own, coefficient)| sum.push(own.clone(), *coefficient as i128));
        if sum.is_lost { Self::LOST } else { sum }
    }

    /// All the terms but the constant.
    fn varying(&self) -> &[(Monomial, i64)] {
        match &self.terms[..] {
            [(monomial, _), rest @ ..] if monomial.0.is_empty() => rest,
            all => all,
        }
    }

    fn has(&self, symbol: Symbol) -> bool {
        self.terms.iter().any(|(monomial, _)| monomial.0.contains(&symbol))
    }

    /// Rewrites or drops each term.
    fn map_terms(&self, map: impl Fn(&Monomial, i64) -> Option<(Monomial, i64)>) -> Self {
        if self.is_lost {
            return Self::LOST;
        }
        let terms = self.terms().filter_map(|(monomial, coefficient)| map(monomial, coefficient));
        Self::sum(terms.map(|(monomial, coefficient)| (monomial, coefficient.into())))
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.is_lost
    }

    /// Highest degree first, and so the constant last.
    pub(crate) fn terms(&self) -> impl Iterator<Item = (&Monomial, i64)> {
        self.terms.iter().rev().map(|(monomial, coefficient)| (monomial, *coefficient))
    }

    pub(crate) fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.terms.iter().flat_map(|(monomial, _)| monomial.0.iter().copied())
    }

    pub(crate) fn degree(&self) -> usize {
        self.terms().next().map_or(0, |(monomial, _)| monomial.0.len())
    }

    pub(crate) fn leading_coefficient(&self) -> i64 {
        self.terms().next().map_or(0, |(_, coefficient)| coefficient)
    }

    pub(crate) fn constant_term(&self) -> i64 {
        self.terms.first().filter(|(monomial, _)| monomial.0.is_empty()).map_or(0, |term| term.1)
    }

    pub(crate) fn as_constant(&self) -> Option<i64> {
        (!self.is_lost && self.varying().is_empty()).then(|| self.constant_term())
    }

    /// Whether the value is the same throughout the region.
    pub(crate) fn is_invariant(&self) -> bool {
        !self.is_lost && !self.symbols().any(Symbol::is_counter)
    }

    pub(crate) fn has_counter(&self, counter: VariableId) -> bool {
        self.has(counter.into())
    }

    pub(crate) fn has_any(&self, counters: &[VariableId]) -> bool {
        counters.iter().any(|&counter| self.has_counter(counter))
    }

    /// Whether no term multiplies two counters.
    pub(crate) fn is_affine(&self) -> bool {
        let counters =
            |monomial: &Monomial| monomial.0.iter().filter(|symbol| symbol.is_counter()).count();
        !self.is_lost && self.terms().all(|(monomial, _)| counters(monomial) <= 1)
    }

    /// Whether it is linear with small coefficients in what the guards keep small, and so is itself.
    pub(crate) fn is_gentle(&self) -> bool {
        let is_small = |(monomial, coefficient): (&Monomial, i64)| match monomial.0[..] {
            [] => coefficient.abs() <= 1 << 36,
            [Symbol::Extent(..)] | [_, _, ..] => false,
            [_] => coefficient.abs() <= 4,
        };
        !self.is_lost && self.terms().all(is_small)
    }

    /// `self - other`, if that is constant.
    fn excess_over(&self, other: &Self) -> Option<i64> {
        let is_parallel = self.is_lost == other.is_lost && self.varying() == other.varying();
        is_parallel.then(|| self.constant_term().saturating_sub(other.constant_term()))
    }

    /// Whether the two have a term in common, other than the constant.
    pub(crate) fn leads_like(&self, other: &Self) -> bool {
        self.varying().iter().any(|term| other.terms.contains(term))
    }

    pub(crate) fn times(&self, factor: i64) -> Self {
        Self::default().plus(factor, self)
    }

    /// The value of `unknown` that makes this zero, if its coefficient is 1 or -1.
    pub(crate) fn solve(&self, unknown: impl Into<Symbol>) -> Option<Self> {
        let unknown = unknown.into();
        let sign = self.coefficient(unknown).as_constant().filter(|sign| sign.abs() == 1)?;
        Some(&Self::from(unknown) - &self.times(sign))
    }

    /// What multiplies `counter` in an affine polynomial.
    pub(crate) fn coefficient(&self, counter: impl Into<Symbol>) -> Self {
        let counter = counter.into();
        if !self.is_lost && !self.has(counter) {
            return Self::default();
        }
        let counter = Monomial(vec![counter]);
        self.map_terms(|monomial, coefficient| Some((monomial.divided_by(&counter)?, coefficient)))
    }

    /// An affine polynomial with `value` in place of `counter`.
    pub(crate) fn substitute(&self, counter: impl Into<Symbol>, value: &Self) -> Self {
        let counter = counter.into();
        if !self.has(counter) {
            return self.clone();
        }
        self + &(&self.coefficient(counter) * &(value - &counter.into()))
    }

    pub(crate) fn highest_terms(&self) -> Self {
        self.map_terms(|monomial, coefficient| {
            (monomial.0.len() == self.degree()).then(|| (monomial.clone(), coefficient))
        })
    }

    pub(crate) fn positive_terms(&self) -> Self {
        self.map_terms(|monomial, coefficient| {
            (coefficient > 0).then(|| (monomial.clone(), coefficient))
        })
    }

    /// The terms, other than the constant, all of whose symbols pass a test.
    pub(crate) fn terms_with_only(&self, test: impl Fn(Symbol) -> bool) -> Self {
        self.map_terms(|monomial, coefficient| {
            let passes = !monomial.0.is_empty() && monomial.0.iter().all(|&symbol| test(symbol));
            passes.then(|| (monomial.clone(), coefficient))
        })
    }

    pub(crate) fn rename(&self, rename: impl Fn(Symbol) -> Symbol) -> Self {
        self.map_terms(|monomial, coefficient| {
            let mut symbols: Vec<_> = monomial.0.iter().map(|&symbol| rename(symbol)).collect();
            symbols.sort_unstable();
            Some((Monomial(symbols), coefficient))
        })
    }

    /// Some `q` and `r` with `self == q * divisor + r`, moving into `q` the terms that are
    /// multiples of the divisor's leading term.
    pub(crate) fn divide(&self, divisor: &Self) -> (Self, Self) {
        let (mut quotient, mut remainder) = (Self::default(), self.clone());
        let Some((leading, scale)) = divisor.terms().next() else { return (quotient, remainder) };
        // Each step trades terms for lower ones, so this ends.
        loop {
            let step = remainder.map_terms(|monomial, coefficient| {
                let monomial = monomial.divided_by(leading).filter(|_| coefficient % scale == 0)?;
                Some((monomial, coefficient / scale))
            });
            if step.terms.is_empty() {
                return (quotient, remainder);
            }
            remainder = &remainder - &(&step * divisor);
            quotient = &quotient + &step;
        }
    }

    pub(crate) fn counter(counter: VariableId) -> Self {
        Symbol::Counter(counter).into()
    }

    /// Spells the polynomial, given a name for each symbol.
    pub(crate) fn spell(&self, name: impl Fn(Symbol) -> String) -> String {
        let mut text = String::new();
        let mut terms = Vec::from_iter(self.terms());
        if let Some(positive) = terms.iter().position(|term| term.1 > 0) {
            terms[..=positive].rotate_right(1);
        }
        for (monomial, coefficient) in terms {
            text += match (text.is_empty(), coefficient < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            let scale = (coefficient.abs() != 1 || monomial.0.is_empty())
                .then(|| coefficient.abs().to_string());
            text += &scale
                .into_iter()
                .chain(monomial.0.iter().map(|&symbol| name(symbol)))
                .collect::<Vec<_>>()
                .join("*");
        }
        if text.is_empty() { "0".to_owned() } else { text }
    }
}

impl Symbol {
    pub(crate) fn is_counter(self) -> bool {
        matches!(self, Self::Counter(_) | Self::OtherCounter(_) | Self::Index(_))
    }
}

impl From<VariableId> for Symbol {
    fn from(counter: VariableId) -> Self {
        Self::Counter(counter)
    }
}

impl From<i64> for Poly {
    fn from(constant: i64) -> Self {
        let mut poly = Self::default();
        poly.push(Monomial::default(), constant.into());
        if poly.is_lost { Self::LOST } else { poly }
    }
}

impl From<Symbol> for Poly {
    fn from(symbol: Symbol) -> Self {
        Self { terms: vec![(Monomial(vec![symbol]), 1)], is_lost: false }
    }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: Self) -> Poly {
        self.plus(1, other)
    }
}

impl Add<i64> for &Poly {
    type Output = Poly;

    fn add(self, constant: i64) -> Poly {
        self + &Poly::from(constant)
    }
}

impl Neg for &Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        self.times(-1)
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: Self) -> Poly {
        self.plus(-1, other)
    }
}

impl Mul for &Poly {
    type Output = Poly;

    fn mul(self, other: Self) -> Poly {
        if self.is_lost || other.is_lost {
            return Poly::LOST;
        }
        if let Some(factor) = self.as_constant() {
            return other.times(factor);
        }
        Poly::sum(self.terms().flat_map(|(left, left_coefficient)| {
            other.terms().map(move |(right, right_coefficient)| {
                let mut symbols = [&left.0[..], &right.0].concat();
                symbols.sort_unstable();
                (Monomial(symbols), i128::from(left_coefficient) * i128::from(right_coefficient))
            })
        }))
    }
}

/// Adds `constraint >= 0` to a conjunction, unless one that differs only by a constant implies it.
pub(crate) fn tighten(conjunction: &mut Vec<Poly>, constraint: Poly) {
    if constraint.as_constant().is_some_and(|constant| constant >= 0) {
        return;
    }
    match conjunction.iter_mut().find_map(|known| Some((constraint.excess_over(known)?, known))) {
        Some((0.., _)) => {}
        Some((_, known)) => *known = constraint,
        None => conjunction.push(constraint),
    }
}

/// Whether `constraint >= 0` is plainly true, or follows from one member of a conjunction.
pub(crate) fn implies(conjunction: &[Poly], constraint: &Poly) -> bool {
    constraint.as_constant() >= Some(0)
        || !constraint.is_lost
            && conjunction.iter().any(|known| constraint.excess_over(known) >= Some(0))
}

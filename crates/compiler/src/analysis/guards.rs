//! Turns the model's obligations, which are about every iteration, into tests of the parameters.
//!
//! An affine value is least where each counter is at one of its bounds, so the bounds are
//! substituted, innermost loop first. Whatever is dropped on the way makes a guard stricter.

use super::{Function, Hazard, Model, Obligation};
use crate::collections::Map;
use crate::ir::{TypeId, VariableId};
use crate::math::{Poly, Symbol, implies, tighten};
use crate::refusal::{Refusal, refuse};

/// Passes if one of `reached` is negative, or if nothing in one of `alternatives` is.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Guard {
    pub(crate) hazard: Hazard,
    /// None of these is negative if the guarded code runs at all.
    pub(crate) reached: Vec<Poly>,
    pub(crate) alternatives: Vec<Vec<Poly>>,
}

const MOST_ALTERNATIVES: usize = 8;
const MOST_CONSTRAINTS: usize = 64;

pub(crate) fn of(obligations: &[Obligation], model: &Model) -> Result<Vec<Guard>, Refusal> {
    // Stencils repeat one value with many constants, and only the tightest matters.
    let mut wanted = Map::<_, Vec<Poly>>::new();
    for obligation in obligations {
        tighten(
            wanted.entry((&*obligation.domain, obligation.otherwise)).or_default(),
            obligation.natural.clone(),
        );
    }

    let mut plain = Map::<(Hazard, Vec<Poly>), Vec<Poly>>::new();
    let mut guards = Vec::new();
    for ((domain, hazard), naturals) in wanted {
        for case in &domain.cases {
            let projection = Projection::of(case, &domain.counters);
            for natural in &naturals {
                let mut alternatives = projection.sufficient_for(natural);
                alternatives
                    .iter_mut()
                    .for_each(|all| all.retain(|natural| !is_truism(natural, model)));
                let reached = projection.reached.clone();
                match alternatives.len() {
                    0 => refuse!("a subscript or a loop bound is too complex to check in advance"),
                    _ if alternatives.iter().any(Vec::is_empty) => {}
                    1 => {
                        let conjunction = plain.entry((hazard, reached)).or_default();
                        alternatives
                            .remove(0)
                            .into_iter()
                            .for_each(|natural| tighten(conjunction, natural));
                    }
                    _ => guards.push(Guard { hazard, reached, alternatives }),
                }
            }
        }
    }
    guards.extend(plain.into_iter().map(|((hazard, reached), all)| Guard {
        hazard,
        reached,
        alternatives: vec![all],
    }));
    guards.sort_unstable();
    guards.dedup();
    Ok(guards)
}

/// Drops each test that passes whenever another of the same or an earlier hazard does. The guards are
/// sorted by hazard, so the first that fails has the same one as before.
pub(crate) fn simplify(guards: &mut Vec<Guard>) {
    let mut kept = Vec::<Guard>::new();
    // One that is reached more often may stand for one that is reached less.
    guards.sort_by_key(|guard| (guard.hazard, guard.reached.len()));
    for mut guard in std::mem::take(guards) {
        let bounds = LowerBounds::of(&guard.reached);
        let is_reached =
            |other: &&Guard| other.reached.iter().all(|own| implies(&guard.reached, own));
        let passed = kept.iter().filter(is_reached).filter(|other| other.alternatives.len() == 1);
        let facts = passed.flat_map(|other| &other.alternatives[0]).map(|own| bounds.shift(own));
        let facts = Vec::from_iter(facts.chain([Poly::default()]));
        for all in &mut guard.alternatives {
            let mut shifted = Vec::from_iter(all.iter().map(|own| bounds.shift(own)));
            for place in (0..all.len()).rev() {
                let own = shifted.remove(place);
                match facts.iter().chain(&shifted).any(|fact| bounds.is_natural(&(&own - fact))) {
                    true => _ = all.remove(place),
                    false => shifted.insert(place, own),
                }
            }
        }
        if !guard.alternatives.iter().any(Vec::is_empty)
            && !kept.iter_mut().any(|other| other.absorb(&guard))
        {
            kept.push(guard);
        }
    }
    *guards = kept;
}

impl Guard {
    /// Makes one of two guards that are the same, but for being in the two arms of a condition.
    fn absorb(&mut self, other: &Self) -> bool {
        let only_in = |one: &Self, other: &Self| {
            Vec::from_iter(one.reached.iter().filter(|own| !other.reached.contains(own)).cloned())
        };
        if (self.hazard, &self.alternatives) == (other.hazard, &other.alternatives)
            && let ([own], [others]) = (&only_in(self, other)[..], &only_in(other, self)[..])
            && (own + others).as_constant() >= Some(-1)
        {
            self.reached.retain(|natural| natural != own);
            return true;
        }
        false
    }
}

/// The least values of those symbols that are known not to be negative.
struct LowerBounds(Map<Symbol, i64>);

impl LowerBounds {
    fn of(naturals: &[Poly]) -> Self {
        let floor = |natural: &Poly| {
            let symbol = natural.symbols().next()?;
            Some((
                symbol,
                (&Poly::from(symbol) - natural).as_constant().filter(|least| *least >= 0)?,
            ))
        };
        Self(naturals.iter().filter_map(floor).collect())
    }

    /// Counts each symbol from its least value.
    fn shift(&self, value: &Poly) -> Poly {
        let factor =
            |symbol: &Symbol| &Poly::from(*symbol) + self.0.get(symbol).copied().unwrap_or(0);
        value.terms().fold(value.times(0), |sum, (monomial, coefficient)| {
            &sum + &monomial
                .0
                .iter()
                .fold(coefficient.into(), |product: Poly, own| &product * &factor(own))
        })
    }

    /// Whether no term of a shifted value is negative, once an extent has been set against the greatest `usize`.
    fn is_natural(&self, value: &Poly) -> bool {
        let is_extent = |symbol: &Symbol| matches!(symbol, Symbol::Extent(..));
        let holds = |value: &Poly| {
            !value.is_lost()
                && value.terms().all(|(_, factor)| factor > 0)
                && value.symbols().all(|own| is_extent(&own) || self.0.contains_key(&own))
        };
        let greatest = Symbol::Greatest(TypeId::USIZE);
        holds(value)
            || value.symbols().any(|own| own == greatest)
                && !self.0.contains_key(&greatest)
                && value.symbols().find(is_extent).is_some_and(|extent| {
                    holds(&(value - &(&Poly::from(greatest) - &extent.into())))
                })
    }
}

/// As is `a.len() - min(a.len(), b.len())`.
fn is_truism(natural: &Poly, model: &Model) -> bool {
    natural.as_constant().is_some_and(|constant| constant >= 0)
        || natural.terms().any(|(monomial, coefficient)| match monomial.0[..] {
            [symbol @ Symbol::Derived(index)]
                if coefficient == -1 && model.derived[&index].function == Function::Least =>
            {
                let rest = natural + &Poly::from(symbol);
                rest.terms().count() <= 2
                    && model.derived[&index]
                        .operands
                        .iter()
                        .any(|operand| is_truism(&(&rest - operand), model))
            }
            _ => false,
        })
}

/// One case of a domain, projected onto fewer and fewer of its loops.
struct Projection {
    /// Innermost first.
    limits: Vec<Limits>,
    reached: Vec<Poly>,
}

/// A counter is at least each of `lower`, and at most each of `upper`. They name outer counters only.
struct Limits {
    counter: VariableId,
    lower: Vec<Poly>,
    upper: Vec<Poly>,
    /// These are not negative either, but give no whole bound, as `n - 1 - 2 * i` does not.
    strided: Vec<Poly>,
}

impl Projection {
    fn of(case: &[Poly], counters: &[VariableId]) -> Self {
        let mut naturals = case.to_vec();
        let mut limits = Vec::new();
        for &counter in counters.iter().rev() {
            let [mut lower, mut upper, mut strided, mut rest] = [const { Vec::new() }; 4];
            for natural in naturals {
                match natural.coefficient(counter).as_constant() {
                    Some(0) => rest.push(natural),
                    Some(1) => lower.push(&Poly::counter(counter) - &natural),
                    Some(-1) => upper.push(&Poly::counter(counter) + &natural),
                    _ => strided.push(natural),
                }
            }
            for gap in lower.iter().flat_map(|lower| upper.iter().map(move |upper| upper - lower)) {
                if !gap.is_lost() && rest.len() < MOST_CONSTRAINTS {
                    tighten(&mut rest, gap);
                }
            }
            naturals = rest;
            limits.push(Limits { counter, lower, upper, strided });
        }
        naturals.sort_unstable();
        Self { limits, reached: naturals }
    }

    /// Conjunctions on the parameters, any of which shows that `natural` is never negative.
    fn sufficient_for(&self, natural: &Poly) -> Vec<Vec<Poly>> {
        let mut attempts = vec![(natural.clone(), Vec::new())];
        for Limits { counter, lower, upper, strided } in &self.limits {
            let (mut next, mut last) = (Vec::new(), Vec::new());
            for (least, mut assumed) in attempts {
                let slope = least.coefficient(*counter);
                let beyond = strided.iter().filter_map(|known| {
                    let (times, rest) = slope.divide(&known.coefficient(*counter));
                    let is_along = rest.as_constant() == Some(0) && times.leading_coefficient() > 0;
                    is_along
                        .then(|| (&least - &(&times * known), [&assumed[..], &[times]].concat()))
                });
                last.extend(beyond);
                let (limits, steepness) = match slope.leading_coefficient() {
                    0 => {
                        next.push((least, assumed));
                        continue;
                    }
                    1.. => (lower, slope),
                    _ => (upper, -&slope),
                };
                // The sign of a slope such as `n - 2` is a guess, to be checked with the rest.
                assumed.push(steepness);
                next.extend(
                    limits.iter().map(|limit| (least.substitute(*counter, limit), assumed.clone())),
                );
            }
            next.extend(last);
            // A bound that cancels outer counters too most likely comes from a test of the subscript itself.
            next.sort_by_key(|(least, _)| least.symbols().filter(|own| own.is_counter()).count());
            next.truncate(MOST_ALTERNATIVES);
            attempts = next;
        }
        let conjunction = |(least, assumed): (Poly, Vec<Poly>)| {
            let mut conjunction = Vec::new();
            for natural in
                assumed.into_iter().chain([least]).filter(|natural| !self.implies(natural))
            {
                tighten(&mut conjunction, natural);
            }
            conjunction.iter().all(Poly::is_invariant).then_some(conjunction)
        };
        attempts.into_iter().filter_map(conjunction).collect()
    }

    /// Whether `natural` is plainly not negative wherever the code is reached.
    fn implies(&self, natural: &Poly) -> bool {
        // Every integer type has room for 0 to 127.
        let worst = natural.symbols().fold(natural.clone(), |worst, symbol| match symbol {
            Symbol::Least(_) => &worst + &symbol.into(),
            Symbol::Greatest(_) => &(&worst - &symbol.into()) + i64::from(i8::MAX),
            _ => worst,
        });
        let is_natural = |value: &Poly| value.as_constant().is_some_and(|constant| constant >= 0);
        is_natural(&worst) || self.reached.iter().any(|known| is_natural(&(&worst - known)))
    }
}

//! Subscripts that wrap around or stop at an edge, as a few affine values of which they equal one.
//!
//! `(i + 1) % n` is `i + 1` or `i + 1 - n`. Each of those is a halo, where an unknown subscript would
//! need the whole array.

use std::rc::Rc;

use super::affine::{Affine, Reader};
use super::remainders::always;
use super::{ArrayRef, Domain, Model};
use crate::ir::{Apply, Expr, Form, TypeId};
use crate::math::{Poly, Symbol, may_hold};

/// The farthest that a clamped subscript may stop short, and the most cases of one access.
const FARTHEST: i64 = 16;
const MOST_CASES: usize = 64;

#[derive(Clone)]
pub(super) struct Alternatives {
    pub(super) values: Vec<Poly>,
    /// Has the steps that must not fail.
    pub(super) proof: Affine,
    /// Set for a remainder, which is not negative and is less than this.
    modulus: Option<Poly>,
}

impl Reader<'_> {
    /// The statements in `expr` must have been walked.
    pub(super) fn alternatives(
        &mut self,
        expr: &Expr,
        ty: TypeId,
        domain: &Rc<Domain>,
    ) -> Option<Alternatives> {
        if let Some(proof) = self.read(expr, ty, domain) {
            return Some(Alternatives { values: vec![proof.value.clone()], proof, modulus: None });
        }
        match expr.bare() {
            Expr::Variable(variable) => self.wrapped.get(variable).cloned(),
            Expr::Block(_, Some(tail)) => self.alternatives(tail, ty, domain),
            Expr::Binary(left, operator, right) => {
                self.at_an_edge(operator.symbol, [left, right], ty, domain)
            }
            Expr::Apply(Apply { form, operands, .. }) => match (form, &operands[..]) {
                (Form::Method(name, _), [left, right]) => {
                    self.at_an_edge(name, [left, right], ty, domain)
                }
                (Form::Cast { is_to_float: false, .. }, [operand]) => {
                    let inner = self.alternatives(operand, self.type_of(operand)?, domain)?;
                    let greatest = inner.modulus.as_ref()? + -1;
                    Some(Alternatives {
                        proof: inner.proof.through(&greatest, ty, domain),
                        ..inner
                    })
                }
                _ => None,
            },
            choice @ Expr::If { then, otherwise, .. } => {
                let arms = self.arms.get(&std::ptr::from_ref(choice))?.clone();
                let (one, other) = (
                    self.alternatives(then, ty, &arms[0])?,
                    self.alternatives(otherwise, ty, &arms[1])?,
                );
                let moving =
                    one.values.iter().chain(&other.values).find(|own| !own.is_invariant())?;
                let values = [&one, &other].into_iter().zip(&arms).flat_map(|(own, arm)| {
                    own.values.iter().map(move |value| following(value, moving, arm))
                });
                let proof = Affine::made_of(0.into(), &[&one.proof, &other.proof]);
                Some(Alternatives { values: values.collect(), proof, modulus: None })
            }
            _ => None,
        }
    }

    fn at_an_edge(
        &mut self,
        name: &str,
        [left, right]: [&Expr; 2],
        ty: TypeId,
        domain: &Rc<Domain>,
    ) -> Option<Alternatives> {
        matches!(name, "%" | "rem_euclid" | "min" | "max" | "saturating_sub").then_some(())?;
        let (first, second) = (self.read(left, ty, domain)?, self.read(right, ty, domain)?);
        let (left, right) = (&first.value, &second.value);
        (right.is_invariant() && !left.is_invariant()).then_some(())?;
        let proof = Affine::made_of(0.into(), &[&first, &second]);
        // A clamped value is `value`, or up to `excess` further in the direction of `sign`.
        let clamped = |value: Poly, excess: Poly, sign: i64| {
            let reach = (0..=FARTHEST).find(|&reach| always(domain, &(&-&excess + reach)))?;
            let values = (0..=reach).map(|step| &value + sign * step).collect();
            Some(Alternatives { values, proof: proof.clone(), modulus: None })
        };
        match name {
            "min" => clamped(left.clone(), left - right, -1),
            "max" => clamped(left.clone(), right - left, 1),
            // A signed difference does not stop at 0, but it is then one of these all the same.
            "saturating_sub" => clamped(left - right, right - left, 1),
            _ => {
                let turns = if name == "%" { 0..3 } else { -1..3 };
                let [above, below] =
                    [left - &right.times(turns.start), &(&right.times(turns.end) - left) + -1];
                let is_possible = |value: &Poly| {
                    let within = [value.clone(), &(right - value) + -1];
                    domain.cases.iter().any(|case| may_hold(&[], &[&case[..], &within].concat()))
                };
                let values =
                    turns.map(|turn| left - &right.times(turn)).filter(is_possible).collect();
                // A literal modulus that is this small picks a colour or a buffer, and no neighbour.
                right.as_constant().is_none_or(|literal| literal > FARTHEST).then_some(())?;
                Some(Alternatives {
                    values,
                    proof: proof.assuming(&above, domain).assuming(&below, domain),
                    modulus: Some(right.clone()),
                })
            }
        }
    }
}

/// In the arm of `if i == 0`, the invariant `n - 1` is `i + n - 1`, which only the first PE needs.
fn following(value: &Poly, moving: &Poly, arm: &Domain) -> Poly {
    let rewritten = |counter| {
        let is_zero = |natural: &&Poly| {
            natural.has_counter(counter) && always(arm, natural) && always(arm, &-*natural)
        };
        let zero = arm.cases.iter().flatten().find(is_zero)?;
        let slope = zero.coefficient(counter).as_constant().filter(|slope| slope.abs() == 1)?;
        Some(value + &(zero * &moving.coefficient(counter)).times(slope))
    };
    let counters = moving
        .symbols()
        .filter_map(|own| if let Symbol::Counter(id) = own { Some(id) } else { None });
    counters.filter(|_| value.is_invariant()).find_map(rewritten).unwrap_or_else(|| value.clone())
}

impl ArrayRef {
    /// The coordinates that it may have. There is one case, unless a subscript wraps.
    pub(crate) fn cases(&self, model: &Model) -> Vec<Vec<Option<Poly>>> {
        let mut cases = vec![self.coordinates.clone()];
        for (dimension, values) in &self.alternatives {
            if let Some(axis) = model.only_axis(self.class, *dimension)
                && cases.len() * values.len() <= MOST_CASES
            {
                let with = |case: &Vec<_>, value: &Poly| {
                    let mut case = case.clone();
                    case[axis] = Some(value.clone());
                    case
                };
                cases = cases
                    .iter()
                    .flat_map(|case| values.iter().map(|value| with(case, value)))
                    .collect();
            }
        }
        cases
    }
}

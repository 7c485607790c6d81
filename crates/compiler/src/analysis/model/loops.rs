//! The bounds of loops, and the variables that advance with their counters.

use std::rc::Rc;

use super::affine::{Affine, increment};
use super::build::Builder;
use super::conditions::restrict;
use super::{Bounds, Domain, Function, Induction};
use crate::collections::Map;
use crate::ir::{Adaptor, Loop, Node, Number, Stmt, TypeId, VariableId};
use crate::math::Poly;

/// The parts of [`Bounds`], before anything relies on them.
struct Span {
    start: Poly,
    /// It has the steps of all three.
    end: Affine,
    value: Poly,
}

impl Builder<'_> {
    /// `body` walks what is inside.
    pub(super) fn any_loop(
        &mut self,
        inner: &Loop,
        outer: &Rc<Domain>,
        body: impl FnOnce(&mut Self, &Rc<Domain>),
    ) {
        inner.header().for_each(|expr| self.expr(expr, outer));
        let bounds = self.bounds(inner, outer);
        let assigned = inner.assigned();
        let firsts: Vec<_> =
            assigned.iter().filter_map(|&id| Some((id, self.reader.value_of(id)?))).collect();
        assigned.iter().for_each(|&id| self.reader.define(id, None));

        let mut lasts = Vec::new();
        if let Some(mut bounds) = bounds {
            // No step may depend on another induction variable, so all are found first.
            let steps: Vec<_> = (firsts.into_iter())
                .filter_map(|(id, first)| {
                    Some((id, first, self.advance_in(inner, id, &bounds.domain)?))
                })
                .collect();
            for (id, first, step) in steps {
                lasts.push((id, self.induction(id, &first, &step, inner.counter, &mut bounds)));
            }
            self.reader.define(inner.counter, Some(Affine::exact(bounds.value.clone())));
            body(self, &bounds.domain);

            self.model.bounds.insert(inner.counter, bounds);
        } else {
            self.conditionally(|this| body(this, outer));
        }
        assigned.iter().for_each(|&id| self.reader.define(id, None));
        lasts.into_iter().for_each(|(id, last)| self.reader.define(id, last));
    }

    fn bounds(&mut self, inner: &Loop, outer: &Rc<Domain>) -> Option<Bounds> {
        let Span { start, end, value } = self.span(inner, outer)?;
        self.reader.rely_on(&end, &mut self.model);
        self.model.integers.insert(self.reader.region[inner.counter].ty);
        let counter = Poly::counter(inner.counter);
        let limits = end.values().map(|end| &(end - &counter) + -1).chain([&counter - &start]);
        let cases = restrict(&outer.cases, &[limits.collect()]);
        Some(Bounds {
            start,
            end: end.value,
            caps: end.caps,
            is_reversed: matches!(inner.range.as_ref()?.adaptors.last(), Some(Adaptor::Rev(_))),
            is_unrolled: false,
            value,
            domain: Rc::new(Domain {
                counters: [&outer.counters[..], &[inner.counter]].concat(),
                cases,
                congruences: outer.congruences.clone(),
            }),
            conditions: self.conditions,
            inductions: Map::new(),
        })
    }

    fn span(&mut self, inner: &Loop, outer: &Rc<Domain>) -> Option<Span> {
        let (range, ty) = (inner.range.as_ref()?, self.reader.region[inner.counter].ty);
        let first = self.reader.read(&range.start, ty, outer)?;
        let last = self.reader.read_capped(range.end.as_ref()?, ty, outer)?;
        let mut ends = last.values().map(|end| end + i64::from(range.is_inclusive));
        let (mut start, mut end, caps) = (first.value.clone(), ends.next()?, Vec::from_iter(ends));
        let mut value = Poly::counter(inner.counter);
        let mut parts = Affine::made_of(start.clone(), &[&first, &last]);
        if let Some(step) = range.step() {
            // The counter numbers the steps.
            let step = self.reader.read(step, TypeId::USIZE, outer).filter(|_| caps.is_empty())?;
            let distance = &(&(&end - &start) + &step.value) + -1;
            let trips = self.reader.quotient(&distance, &step.value, outer)?;
            let travelled = &value * &step.value;
            let is_from_the_end = matches!(range.adaptors.first(), Some(Adaptor::Rev(_)));
            value = if is_from_the_end { &(&end + -1) - &travelled } else { &start + &travelled };
            parts = Affine::made_of(parts.value.clone(), &[&parts, &step, &trips]);
            (start, end) = (0.into(), trips.value);
        }
        // The start may have cancelled out of the end, and its symbols are needed all the same.
        let mut end = Affine::made_of(end, &[&parts]).through(&parts.value, ty, outer);
        end.caps = caps;
        (value.is_affine() && !end.values().any(Poly::is_lost)).then_some(Span {
            start,
            end,
            value,
        })
    }

    /// What one iteration adds to `variable`, if that is always the same.
    fn advance_in(
        &mut self,
        inner: &Loop,
        variable: VariableId,
        domain: &Rc<Domain>,
    ) -> Option<Affine> {
        if self.reader.region[variable].number != Some(Number::Integer) || !inner.exits().is_empty()
        {
            return None;
        }
        let mut total = Affine::exact(0);
        for stmt in inner.body.iter().filter(|stmt| Node::Stmt(stmt).assigned().contains(&variable))
        {
            let part = if let Stmt::Loop(nested) = stmt {
                let Span { start, end, .. } =
                    self.span(nested, domain).filter(|span| span.end.caps.is_empty())?;
                let trips =
                    self.reader.derive(Function::Greatest, &(&end.value - &start), &0.into())?;
                let step = self.advance_in(nested, variable, domain)?;
                Affine::made_of(&trips * &step.value, &[&end, &step])
            } else {
                let (sign, amount) = increment(stmt, variable)?;
                let amount = self.reader.read(amount, self.reader.region[variable].ty, domain)?;
                Affine::made_of(
                    if sign == "+" { amount.value.clone() } else { -&amount.value },
                    &[&amount],
                )
            };
            total = Affine::made_of(&total.value + &part.value, &[&total, &part]);
        }
        total.value.is_invariant().then_some(total)
    }

    /// Defines `variable` for the loop's body. Returns its value after the loop.
    fn induction(
        &mut self,
        variable: VariableId,
        first: &Affine,
        step: &Affine,
        counter: VariableId,
        bounds: &mut Bounds,
    ) -> Option<Affine> {
        if !first.caps.is_empty() || bounds.is_reversed && !bounds.caps.is_empty() {
            return None;
        }
        let (ty, counter) = (self.reader.region[variable].ty, Poly::counter(counter));
        let done = if bounds.is_reversed {
            &(&bounds.end + -1) - &counter
        } else {
            &counter - &bounds.start
        };
        let value = &first.value + &(&done * &step.value);
        let next =
            Affine::made_of(&value + &step.value, &[first, step]).fitting(ty, &bounds.domain)?;
        let current = Affine::made_of(value.clone(), &[&next]).fitting(ty, &bounds.domain)?;
        // The schedule may compute it in each iteration, whether or not a subscript uses it.
        [first, step, &current]
            .into_iter()
            .for_each(|part| self.reader.rely_on(part, &mut self.model));
        self.reader.define(variable, Some(current));
        bounds.inductions.insert(
            variable,
            Induction { first: first.value.clone(), step: step.value.clone(), value },
        );

        let trips =
            self.reader.derive(Function::Greatest, &(&bounds.end - &bounds.start), &0.into())?;
        let last = &first.value + &(&trips * &step.value);
        (bounds.caps.is_empty() && last.is_affine()).then(|| Affine::exact(last))
    }
}

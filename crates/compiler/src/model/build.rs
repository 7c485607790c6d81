//! Walks a region, keeping track of the iterations in which each part of it runs.

use std::rc::Rc;

use super::affine::Reader;
use super::{Bounds, Domain, Hazard, Model, Obligation, Touch};
use crate::ir::{Access, Adaptor, Expr, Let, Loop, Node, Place, Region, Stmt, TypeId};
use crate::poly::{Poly, Symbol, tighten};
use crate::solver::may_hold;

/// A condition that would split a domain further is ignored, which only makes the domain larger.
const MOST_CASES: usize = 16;

pub(super) fn model(region: &Region) -> Model {
    let mut builder = Builder { reader: Reader::new(region), model: Model::default() };
    builder.stmts(&region.body, &Rc::new(Domain { counters: Vec::new(), cases: vec![Vec::new()] }));
    builder.model
}

struct Builder<'a> {
    reader: Reader<'a>,
    model: Model,
}

impl Builder<'_> {
    fn stmts(&mut self, stmts: &[Stmt], domain: &Rc<Domain>) {
        for stmt in stmts {
            match stmt {
                Stmt::Loop(inner) => self.for_loop(inner, domain),
                Stmt::If { condition, then, otherwise } => {
                    let [when_true, when_false] = self.condition(condition, domain);
                    self.stmts(then, &when_true);
                    self.stmts(otherwise, &when_false);
                }
                Stmt::Let(binding) => self.binding(binding, domain),
                Stmt::Assign { place, value, .. } => {
                    self.expr(value, domain);
                    if let Place::Element(access) = place {
                        self.access(access, true, domain);
                    }
                }
            }
        }
    }

    fn for_loop(&mut self, inner: &Loop, outer: &Rc<Domain>) {
        [&inner.start, &inner.end]
            .into_iter()
            .chain(inner.step())
            .for_each(|expr| self.expr(expr, outer));
        let Some(bounds) = self.bounds(inner, outer) else { return self.stmts(&inner.body, outer) };
        self.model.integers.insert(self.reader.region[inner.counter].ty);
        self.reader.define_counter(inner.counter, bounds.value.clone());
        self.stmts(&inner.body, &bounds.domain);
        self.model.bounds.insert(inner.counter, bounds);
    }

    fn bounds(&mut self, inner: &Loop, outer: &Rc<Domain>) -> Option<Bounds> {
        let (ty, counter) = (self.reader.region[inner.counter].ty, Poly::counter(inner.counter));
        let mut parts = vec![
            self.reader.read(&inner.start, ty, outer)?,
            self.reader.read(&inner.end, ty, outer)?,
        ];
        let (mut start, mut end) =
            (parts[0].value.clone(), &parts[1].value + i64::from(inner.is_inclusive));
        let is_reversed = matches!(inner.adaptors.last(), Some(Adaptor::Rev(_)));
        let mut value = counter.clone();
        if let Some(step) = inner.step() {
            // The counter numbers the steps. A step of 0 fails the guard on the quotient.
            let step = self.reader.read(step, TypeId::USIZE, outer)?;
            let trips =
                self.reader.quotient(&(&(&(&end - &start) + &step.value) + -1), &step.value)?;
            let travelled = &counter * &step.value;
            let is_from_the_end = matches!(inner.adaptors.first(), Some(Adaptor::Rev(_)));
            value = if is_from_the_end { &(&end + -1) - &travelled } else { &start + &travelled };
            (start, end) = (0.into(), trips.value.clone());
            parts.extend([step, trips]);
        }
        if end.is_lost() || !value.is_affine() {
            return None;
        }
        parts.into_iter().for_each(|part| _ = self.reader.rely_on(part, &mut self.model));
        let cases = restrict(&outer.cases, &[vec![&counter - &start, &(&end - &counter) + -1]]);
        let domain =
            Rc::new(Domain { counters: [&outer.counters[..], &[inner.counter]].concat(), cases });
        Some(Bounds { start, end, is_reversed, value, domain })
    }

    fn binding(&mut self, binding: &Let, domain: &Rc<Domain>) {
        self.expr(&binding.value, domain);
        self.reader.define_local(binding.variable, &binding.value, domain);
    }

    fn expr(&mut self, expr: &Expr, domain: &Rc<Domain>) {
        match expr {
            Expr::Element(access) => self.access(access, false, domain),
            Expr::If { condition, then, otherwise } => {
                let [when_true, when_false] = self.condition(condition, domain);
                self.expr(then, &when_true);
                self.expr(otherwise, &when_false);
            }
            Expr::Binary(_, operator, _) if matches!(operator.symbol, "&&" | "||") => {
                self.condition(expr, domain);
            }
            Expr::Block(bindings, tail) => {
                bindings.iter().for_each(|binding| self.binding(binding, domain));
                self.expr(tail, domain);
            }
            _ => self.operands(expr, domain),
        }
    }

    fn operands(&mut self, expr: &Expr, domain: &Rc<Domain>) {
        for child in Node::Expr(expr).children() {
            if let Node::Expr(operand) = child {
                self.expr(operand, domain);
            }
        }
    }

    fn access(&mut self, access: &Access, is_write: bool, domain: &Rc<Domain>) {
        let mut subscripts = Vec::new();
        for (dimension, subscript) in access.subscripts.iter().enumerate() {
            self.expr(subscript, domain);
            let affine = self.reader.read(subscript, TypeId::USIZE, domain);
            let value = affine.map(|affine| self.reader.rely_on(affine, &mut self.model));
            if let Some(value) = &value {
                let last = &Poly::from(Symbol::Extent(access.array, dimension)) + -1;
                let hazard = Hazard::OutOfBounds(access.array);
                self.model.obligations.extend(Obligation::between(
                    &0.into(),
                    value,
                    &last,
                    domain,
                    hazard,
                ));
            }
            subscripts.push(value);
        }
        let coordinates = subscripts.clone();
        let touch = Touch {
            array: access.array,
            is_write,
            subscripts,
            coordinates,
            domain: domain.clone(),
        };
        self.model.accesses.insert(access.id, touch);
    }

    /// Where in `domain` the condition may be true, and where it may be false.
    fn condition(&mut self, condition: &Expr, domain: &Rc<Domain>) -> [Rc<Domain>; 2] {
        let narrowed = |cases: Vec<Vec<Poly>>| match cases.len() {
            _ if cases.iter().any(|case| domain.cases == [case.clone()])
                || cases == domain.cases =>
            {
                domain.clone()
            }
            0..=MOST_CASES => Rc::new(Domain { counters: domain.counters.clone(), cases }),
            _ => domain.clone(),
        };
        let union =
            |left: &Domain, right: &Domain| narrowed([&left.cases[..], &right.cases].concat());
        match condition {
            Expr::Paren(inner) => self.condition(inner, domain),
            Expr::Unary(operator, inner) if operator.symbol == "!" => {
                let [when_true, when_false] = self.condition(inner, domain);
                [when_false, when_true]
            }
            Expr::Binary(left, operator, right) if operator.symbol == "&&" => {
                let [left_true, left_false] = self.condition(left, domain);
                let [both_true, right_false] = self.condition(right, &left_true);
                [both_true, union(&left_false, &right_false)]
            }
            Expr::Binary(left, operator, right) if operator.symbol == "||" => {
                let [left_true, left_false] = self.condition(left, domain);
                let [right_true, both_false] = self.condition(right, &left_false);
                [union(&left_true, &right_true), both_false]
            }
            _ => {
                self.expr(condition, domain);
                match self.comparison(condition, domain) {
                    Some(outcomes) => {
                        outcomes.map(|cases| narrowed(restrict(&domain.cases, &cases)))
                    }
                    None => [domain.clone(), domain.clone()],
                }
            }
        }
    }

    /// The cases in which a comparison of counters is true, and those in which it is false.
    fn comparison(&mut self, condition: &Expr, domain: &Rc<Domain>) -> Option<[Vec<Vec<Poly>>; 2]> {
        let Expr::Binary(left, operator, right) = condition else { return None };
        let ty = self.reader.type_of(left).or_else(|| self.reader.type_of(right))?;
        let (left, right) =
            (self.reader.read(left, ty, domain)?, self.reader.read(right, ty, domain)?);
        let excess = &left.value - &right.value;
        // Without a counter there is no telling that the operands are integers.
        if excess.is_invariant() || excess.is_lost() {
            return None;
        }
        let (at_least, at_most) = (vec![excess.clone()], vec![-&excess]);
        let (above, below) = (vec![&excess + -1], vec![&-&excess + -1]);
        let equal = [&at_least[..], &at_most].concat();
        let outcomes = match operator.symbol {
            "<" => [vec![below], vec![at_least]],
            "<=" => [vec![at_most], vec![above]],
            ">" => [vec![above], vec![at_most]],
            ">=" => [vec![at_least], vec![below]],
            "==" => [vec![equal], vec![below, above]],
            "!=" => [vec![below, above], vec![equal]],
            _ => return None,
        };
        self.reader.rely_on(left, &mut self.model);
        self.reader.rely_on(right, &mut self.model);
        Some(outcomes)
    }
}

/// The intersection of two unions, without the cases that are surely empty.
fn restrict(cases: &[Vec<Poly>], others: &[Vec<Poly>]) -> Vec<Vec<Poly>> {
    let both = |case: &Vec<Poly>, other: &Vec<Poly>| {
        let mut both = case.clone();
        other
            .iter()
            .filter(|constraint| !constraint.is_lost())
            .for_each(|constraint| tighten(&mut both, constraint.clone()));
        both
    };
    let pairs = cases.iter().flat_map(|case| others.iter().map(move |other| both(case, other)));
    pairs.filter(|case| may_hold(&[], case)).collect()
}

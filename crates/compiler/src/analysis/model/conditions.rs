//! Narrows domains by the conditions around them.

use std::rc::Rc;

use super::build::Builder;
use super::{Congruence, Domain, Hazard, Obligation, Sort};
use crate::ir::{Arm, Expr, Node, Number, Requirement, Stmt, Takes, TypeId};
use crate::math::{Poly, Symbol, may_hold, tighten};

/// A condition that would split a domain further is ignored, which only makes the domain larger.
const MOST_CASES: usize = 16;

/// A union of conjunctions.
type Cases = Vec<Vec<Poly>>;

impl Builder<'_> {
    /// Where in `domain` the condition may be true, and where it may be false.
    pub(super) fn condition(&mut self, condition: &Expr, domain: &Rc<Domain>) -> [Rc<Domain>; 2] {
        let narrowed = |cases| narrowed(domain, cases);
        let union =
            |left: &Domain, right: &Domain| narrowed([&left.cases[..], &right.cases].concat());
        match condition.bare() {
            Expr::Unary(operator, inner) if operator.symbol == "!" => {
                let [when_true, when_false] = self.condition(inner, domain);
                [when_false, when_true]
            }
            Expr::Binary(left, operator, right) if operator.symbol == "&&" => {
                let [left_true, left_false] = self.condition(left, domain);
                let [both_true, right_false] =
                    self.conditionally(|this| this.condition(right, &left_true));
                [both_true, union(&left_false, &right_false)]
            }
            Expr::Binary(left, operator, right) if operator.symbol == "||" => {
                let [left_true, left_false] = self.condition(left, domain);
                let [right_true, both_false] =
                    self.conditionally(|this| this.condition(right, &left_false));
                [union(&left_true, &right_true), both_false]
            }
            Expr::Variable(variable) if self.truths.contains_key(variable) => {
                self.truths[variable].each_ref().map(|outcome| {
                    congruent(
                        &narrowed(restrict(&domain.cases, &outcome.cases)),
                        &outcome.congruences,
                    )
                })
            }
            Expr::Block(stmts, Some(tail)) => {
                self.stmts(stmts, domain);
                self.condition(tail, domain)
            }
            condition => {
                self.expr(condition, domain);
                if let Some(congruences) = self.congruences(condition, domain) {
                    return congruences.map(|own| congruent(domain, own.as_slice()));
                }
                let either_way = |truth: Poly| [truth.clone(), -&truth].map(|way| vec![vec![way]]);
                let outcomes = self.comparison(condition, domain, false);
                match outcomes.or_else(|| self.truth(condition).map(either_way)) {
                    Some(outcomes) => {
                        outcomes.map(|cases| narrowed(restrict(&domain.cases, &cases)))
                    }
                    None => [domain.clone(), domain.clone()],
                }
            }
        }
    }

    /// See [`Sort::Truth`].
    fn truth(&mut self, condition: &Expr) -> Option<Poly> {
        let truth = self.reader.name(condition, Sort::Truth)?;
        self.reader.need_symbols(&truth, &mut self.model);
        Some(truth)
    }

    pub(super) fn is_condition(&self, value: &Expr) -> bool {
        match value.bare() {
            Expr::Binary(_, operator, _) => {
                matches!(operator.symbol, "&&" | "||" | "<" | "<=" | "==" | "!=" | ">=" | ">")
            }
            Expr::Unary(operator, inner) => operator.symbol == "!" && self.is_condition(inner),
            Expr::Variable(variable) => self.truths.contains_key(variable),
            // The value of an inlined call is that of its last `let`.
            Expr::Block(stmts, Some(tail)) => match stmts.last() {
                Some(Stmt::Let { variable, value: Some(value), .. })
                    if tail.is_variable(*variable) =>
                {
                    self.is_condition(value)
                }
                _ => self.is_condition(tail),
            },
            _ => false,
        }
    }

    /// Each arm runs only where those before it have not.
    pub(super) fn arms(&mut self, scrutinee: &Expr, arms: &[Arm], domain: &Rc<Domain>) {
        self.expr(scrutinee, domain);
        let has_integers = arms.iter().any(|arm| matches!(arm.takes, Takes::Integer(_)));
        let ty = self.reader.type_of(scrutinee).filter(|_| has_integers);
        let value = ty
            .and_then(|ty| self.reader.read(scrutinee, ty, domain))
            .filter(|affine| !affine.value.is_invariant() && !affine.value.is_lost());
        value.iter().for_each(|affine| self.reader.rely_on(affine, &mut self.model));
        let mut left = domain.clone();
        for Arm { takes, guard, body, .. } in arms {
            let [matched, unmatched] = match (takes, &value) {
                (Takes::Integer(integer), Some(affine)) => equality(&(&affine.value + -integer))
                    .map(|cases| narrowed(&left, restrict(&left.cases, &cases))),
                _ => [left.clone(), left.clone()],
            };
            let [taken, refused] =
                guard.as_ref().map_or([matched.clone(), matched.clone()], |guard| {
                    self.condition(guard, &matched)
                });
            self.expr(body, &taken);
            left = match (takes, guard) {
                (Takes::All, _) => refused,
                (_, None) => unmatched,
                _ => left,
            };
        }
    }

    /// Lets a guard take a requirement over, if one can.
    pub(super) fn guard(&mut self, required: &Requirement, domain: &Rc<Domain>) -> Option<()> {
        let Requirement { id, condition, array, .. } = required;
        let (naturals, otherwise) = match self.reader.region.untaken_arms.contains(id) {
            true => (vec![&self.truth(condition)? + -1], Hazard::Arm),
            false => (
                self.demands(condition, domain)?,
                array.map_or(Hazard::Assertion, Hazard::OutOfBounds),
            ),
        };
        for natural in naturals {
            self.model.obligations.push(Obligation { natural, domain: domain.clone(), otherwise });
        }
        self.model.guarded.insert(required.id);
        Some(())
    }

    fn demands(&mut self, condition: &Expr, domain: &Rc<Domain>) -> Option<Vec<Poly>> {
        if let Expr::Binary(left, operator, right) = condition.bare()
            && operator.symbol == "&&"
        {
            return Some([self.demands(left, domain)?, self.demands(right, domain)?].concat());
        }
        let [when_true, _] = self.comparison(condition.bare(), domain, true)?;
        <[_; 1]>::try_from(when_true).ok().map(|[naturals]| naturals)
    }

    /// The cases in which a comparison of integers is true, and those in which it is false.
    fn comparison(
        &mut self,
        condition: &Expr,
        domain: &Rc<Domain>,
        may_be_invariant: bool,
    ) -> Option<[Cases; 2]> {
        let Expr::Binary(left, operator, right) = condition else { return None };
        let (symbol, low, high) = match operator.symbol {
            ">" => ("<", right, left),
            ">=" => ("<=", right, left),
            symbol @ ("<" | "<=" | "==" | "!=") => (symbol, left, right),
            _ => return None,
        };
        let ty = self.reader.type_of(low).or_else(|| self.reader.type_of(high))?;
        let (low, high) =
            (self.reader.read(low, ty, domain)?, self.reader.read_capped(high, ty, domain)?);
        let gaps: Vec<_> =
            high.values().map(|high| &(high - &low.value) + -i64::from(symbol == "<")).collect();
        // Without a counter, only the source text can tell that the operands are integers.
        let is_named = |symbol| matches!(symbol, Symbol::Invariant(_));
        let is_spelt =
            || self.has_integer(condition) && !gaps.iter().flat_map(Poly::symbols).any(is_named);
        let is_integer = gaps.iter().any(|gap| !gap.is_invariant())
            || may_be_invariant && (ty == TypeId::USIZE || is_spelt());
        if !is_integer || gaps.iter().any(Poly::is_lost) {
            return None;
        }

        let outcomes = match (symbol, &gaps[..]) {
            ("<" | "<=", _) => [vec![gaps.clone()], gaps.iter().map(negative).collect()],
            ("==", [gap]) => equality(gap),
            (_, [gap]) => {
                let [equal, unequal] = equality(gap);
                [unequal, equal]
            }
            _ => return None,
        };
        self.reader.rely_on(&low, &mut self.model);
        self.reader.rely_on(&high, &mut self.model);
        Some(outcomes)
    }

    fn has_integer(&self, expr: &Expr) -> bool {
        let region = self.reader.region;
        Node::Expr(expr).any(|node| match node {
            Node::Expr(Expr::Variable(id)) => region[*id].number == Some(Number::Integer),
            _ => matches!(node, Node::Expr(Expr::Literal { integer: Some(_), .. })),
        })
    }
}

fn negative(gap: &Poly) -> Vec<Poly> {
    vec![&-gap + -1]
}

/// The cases in which `gap` is 0, and those in which it is not.
fn equality(gap: &Poly) -> [Cases; 2] {
    [vec![vec![gap.clone(), -gap]], vec![negative(gap), negative(&-gap)]]
}

/// The part of `domain` that is in `cases`, or else all of it.
fn narrowed(domain: &Rc<Domain>, cases: Cases) -> Rc<Domain> {
    let is_whole = cases == domain.cases || cases.iter().any(|case| domain.cases == [case.clone()]);
    if is_whole || cases.len() > MOST_CASES {
        domain.clone()
    } else {
        Rc::new(Domain {
            counters: domain.counters.clone(),
            cases,
            congruences: domain.congruences.clone(),
        })
    }
}

/// The part of `domain` in which some congruences hold too.
fn congruent(domain: &Rc<Domain>, more: &[Congruence]) -> Rc<Domain> {
    let more = Vec::from_iter(more.iter().filter(|own| !domain.congruences.contains(own)).cloned());
    if more.is_empty() {
        return domain.clone();
    }
    Rc::new(Domain {
        counters: domain.counters.clone(),
        cases: domain.cases.clone(),
        congruences: [&domain.congruences[..], &more].concat(),
    })
}

/// The intersection of two unions, without the cases that are surely empty.
pub(super) fn restrict(cases: &[Vec<Poly>], others: &[Vec<Poly>]) -> Cases {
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

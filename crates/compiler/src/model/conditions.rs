//! Narrows domains by the conditions around them.

use std::rc::Rc;

use super::build::Builder;
use super::{Domain, Hazard, Obligation};
use crate::ir::{Expr, Node, Number, Requirement, TypeId};
use crate::poly::{Poly, tighten};
use crate::solver::may_hold;

/// A condition that would split a domain further is ignored, which only makes the domain larger.
const MOST_CASES: usize = 16;

/// A union of conjunctions.
type Cases = Vec<Vec<Poly>>;

impl Builder<'_> {
    /// Where in `domain` the condition may be true, and where it may be false.
    pub(super) fn condition(&mut self, condition: &Expr, domain: &Rc<Domain>) -> [Rc<Domain>; 2] {
        let narrowed = |cases: Cases| {
            let is_whole =
                cases == domain.cases || cases.iter().any(|case| domain.cases == [case.clone()]);
            match is_whole || cases.len() > MOST_CASES {
                true => domain.clone(),
                false => Rc::new(Domain { counters: domain.counters.clone(), cases }),
            }
        };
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
            condition => {
                self.expr(condition, domain);
                match self.comparison(condition, domain, false) {
                    Some(outcomes) => {
                        outcomes.map(|cases| narrowed(restrict(&domain.cases, &cases)))
                    }
                    None => [domain.clone(), domain.clone()],
                }
            }
        }
    }

    /// Lets a guard take a requirement over, if one can.
    pub(super) fn guard(&mut self, required: &Requirement, domain: &Rc<Domain>) -> Option<()> {
        let otherwise = required.array.map_or(Hazard::Assertion, Hazard::OutOfBounds);
        for natural in self.demands(&required.condition, domain)? {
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
        let is_integer = gaps.iter().any(|gap| !gap.is_invariant())
            || may_be_invariant && (ty == TypeId::USIZE || self.has_integer(condition));
        if !is_integer || gaps.iter().any(Poly::is_lost) {
            return None;
        }
        let negative = |gap: &Poly| vec![&-gap + -1];
        let outcomes = match (symbol, &gaps[..]) {
            ("<" | "<=", _) => [vec![gaps.clone()], gaps.iter().map(negative).collect()],
            ("==", [gap]) => [vec![vec![gap.clone(), -gap]], vec![negative(gap), negative(&-gap)]],
            (_, [gap]) => [vec![negative(gap), negative(&-gap)], vec![vec![gap.clone(), -gap]]],
            _ => return None,
        };
        self.reader.rely_on(&low, &mut self.model);
        self.reader.rely_on(&high, &mut self.model);
        Some(outcomes)
    }

    fn has_integer(&self, expr: &Expr) -> bool {
        let region = self.reader.region;
        Node::Expr(expr).any(|node| matches!(node, Node::Expr(Expr::Variable(id)) if region[*id].number == Some(Number::Integer)))
    }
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

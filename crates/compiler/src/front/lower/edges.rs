//! Rewrites two kinds of loop that have remainders in them, so that the model can see into them.
//!
//! A loop over a periodic or a clamped grid gets a second copy of its body, for the iterations that are too far
//! from the edges to wrap. A loop that steps from a start such as `1 + (i + colour) % 2` becomes one over every
//! value, around a test. Code generation then splits the first at its edges, and gives the second its step back.

use proc_macro2::{Literal, Span};

use super::Lowerer;
use crate::collections::{Map, Set};
use crate::ir::{Adaptor, Apply, Expr, Form, Loop, Node, Range, Stmt, VariableId, VariableKind};
use crate::names::code;
use crate::refusal::Result;

/// Past this, an offset is no neighbour's, and a body is not worth a second copy.
const FARTHEST: i64 = 16;
const MOST_ACCESSES: usize = 100;

/// What wraps in a loop's body.
#[derive(Default)]
struct Edges {
    /// Of the neighbours.
    reach: i64,
    /// Each counter, with the size that it wraps at. `None` is the end of its own range.
    limits: Vec<(VariableId, Option<Expr>)>,
}

impl Lowerer<'_> {
    /// `lower` gives the body of the innermost loop, and may be called twice.
    pub(super) fn with_interior(
        &mut self,
        lower: impl Fn(&mut Self) -> Result<Vec<Stmt>>,
    ) -> Result<Vec<Stmt>> {
        let general = lower(self)?;
        let Some(condition) = self.interior(&general) else { return Ok(general) };
        self.region.interiors.extend(condition.token());
        Ok(vec![Stmt::If { condition, then: lower(self)?, otherwise: general }])
    }

    fn interior(&mut self, body: &[Stmt]) -> Option<Expr> {
        let own = self.loops.last()?.clone();
        let is_short = |inner: &Loop| inner.range.as_ref().and_then(magnitude).is_some();
        let loops = Vec::from_iter(body.iter().flat_map(|stmt| Node::Stmt(stmt).loops()));
        let is_fit = self.guesses.verbatim
            && own.range.as_ref().is_some_and(|range| magnitude(range).is_none())
            && loops.iter().all(|inner| is_short(inner))
            && (1..=MOST_ACCESSES)
                .contains(&body.iter().map(|stmt| Node::Stmt(stmt).accesses().len()).sum())
            && body.iter().all(|stmt| Node::Stmt(stmt).exits().is_empty());
        is_fit.then_some(())?;
        let offsets = Map::from_iter(
            loops
                .iter()
                .filter_map(|inner| Some((inner.counter, magnitude(inner.range.as_ref()?)?))),
        );
        let (lets, mut edges) = (self.lets_around(body), Edges::default());
        let mut wanted = Vec::from_iter(
            body.iter()
                .flat_map(|stmt| Node::Stmt(stmt).elements())
                .flat_map(|access| &access.subscripts),
        );
        let mut seen = Set::new();
        while let Some(subscript) = wanted.pop() {
            Node::Expr(subscript).walk(&mut |node| match node {
                Node::Expr(Expr::Variable(id)) if seen.insert(*id) => wanted.extend(lets.get(id)),
                Node::Expr(expr) => self.note_edge(expr, &lets, &offsets, &mut edges),
                Node::Stmt(_) => {}
            });
        }
        edges.limits.iter().any(|(counter, _)| *counter == own.counter).then_some(())?;
        let mut tests = Vec::new();
        for (counter, size) in edges.limits {
            let range = self.loops.iter().find(|own| own.counter == counter)?.range.clone()?;
            let (start, end) = if size.is_some() {
                (self.signed_literal(0), size?)
            } else {
                (self.signed(&range.start), range.end?)
            };
            let (position, reach, end) = (
                self.signed(&Expr::Variable(counter)),
                self.signed_literal(edges.reach),
                self.signed(&end),
            );
            let (low, high) =
                (self.binary(&start, "+", &reach), self.binary(&position, "+", &reach));
            tests.extend([self.binary(&low, "<=", &position), self.binary(&high, "<", &end)]);
        }
        tests.into_iter().reduce(|all, own| self.binary(&all, "&&", &own))
    }

    /// The values of the variables that never change, in `body` and in the loops around it.
    fn lets_around<'b>(&'b self, body: &'b [Stmt]) -> Map<VariableId, &'b Expr> {
        let own = Stmt::descendants(body).into_iter().filter_map(|node| match node {
            Node::Stmt(Stmt::Let { variable, value: Some(value), .. }) => Some((*variable, value)),
            _ => None,
        });
        own.chain(self.fixed.iter().map(|(id, value)| (*id, value))).collect()
    }

    fn note_edge(
        &self,
        expr: &Expr,
        lets: &Map<VariableId, &Expr>,
        offsets: &Map<VariableId, i64>,
        edges: &mut Edges,
    ) {
        let (operand, size) = match expr {
            Expr::Binary(left, operator, right) if operator.symbol == "%" => {
                (&**left, Some(&**right))
            }
            Expr::Apply(Apply { form: Form::Method("rem_euclid", _), operands, .. }) => {
                (&operands[0], operands.get(1))
            }
            Expr::Apply(Apply {
                form: Form::Method("clamp" | "max" | "min" | "saturating_sub", _),
                template,
                operands,
            }) if self.region.operations.contains_key(template) => (&operands[0], None),
            Expr::If { condition, .. } => (&**condition, None),
            _ => return,
        };
        // The sum of the literals and the short counters, and the one long counter.
        let (mut reach, mut counters, mut left) =
            (i64::from(size.is_none()), Set::new(), vec![operand]);
        while let Some(part) = left.pop() {
            Node::Expr(part).walk(&mut |node| match node {
                Node::Expr(Expr::Literal { integer, .. }) => {
                    reach = reach.saturating_add(integer.unwrap_or(i64::MAX))
                }
                Node::Expr(Expr::Element(_)) => reach = i64::MAX,
                Node::Expr(Expr::Variable(id)) if offsets.contains_key(id) => {
                    reach = reach.saturating_add(offsets[id])
                }
                Node::Expr(Expr::Variable(id))
                    if matches!(self.region[*id].kind, VariableKind::Counter) =>
                {
                    _ = counters.insert(*id)
                }
                Node::Expr(Expr::Variable(id)) => left.extend(lets.get(id)),
                _ => {}
            });
        }
        let is_size = |own: &&Expr| {
            self.is_fixed_outside(own)
                && !matches!(own.bare(), Expr::Literal { integer: Some(..FARTHEST), .. })
        };
        if let [counter] = Vec::from_iter(counters)[..]
            && (1..=FARTHEST).contains(&reach)
            && size.as_ref().is_none_or(is_size)
        {
            let is_known = |(own, other): &(VariableId, Option<Expr>)| {
                *own == counter
                    && match (other, size) {
                        (Some(one), Some(other)) => one.is_same_value(other),
                        (one, other) => one.is_none() && other.is_none(),
                    }
            };
            edges.reach = edges.reach.max(reach);
            if !edges.limits.iter().any(is_known) {
                edges.limits.push((counter, size.cloned()));
            }
        }
    }

    /// Whether it is made of literals, lengths and variables from outside the region, by casts alone.
    fn is_fixed_outside(&self, value: &Expr) -> bool {
        !Node::Expr(value).any(|node| match node {
            Node::Expr(Expr::Variable(id)) => !self.region[*id].is_outer(),
            Node::Expr(Expr::Literal { .. } | Expr::Extent(..)) => false,
            Node::Expr(Expr::Apply(apply)) => {
                !matches!(apply.form, Form::Cast { is_to_float: false, .. } | Form::Identity(_))
            }
            _ => true,
        })
    }

    /// Whether a bound that has been evaluated once gives the same again, since it reads nothing that could change.
    pub(super) fn is_repeatable(&self, bound: &Expr) -> bool {
        match bound.bare() {
            Expr::Binary(left, operator, right) => {
                matches!(operator.symbol, "+" | "-")
                    && self.is_repeatable(left)
                    && self.is_repeatable(right)
            }
            Expr::Unary(_, operand) => self.is_repeatable(operand),
            Expr::Variable(id) if self.fixed.contains_key(id) => true,
            other => self.is_fixed_outside(other),
        }
    }

    /// A sum is taken apart first, so that evaluating it again cannot overflow.
    fn signed(&mut self, value: &Expr) -> Expr {
        match value.bare() {
            Expr::Binary(left, operator, right) => {
                let (left, right) = (self.signed(left), self.signed(right));
                self.binary(&left, operator.symbol, &right)
            }
            Expr::Literal { integer: Some(value), .. } => self.signed_literal(*value),
            _ => {
                let ty = self.spelt_type(&syn::parse_quote!(::core::primitive::i64), "i64");
                self.apply(
                    Form::Cast { ty, is_to_float: false },
                    code!(__cenju::signed(&__operand)),
                    [value.clone()],
                )
            }
        }
    }

    fn signed_literal(&mut self, value: i64) -> Expr {
        let mut literal = Literal::i64_suffixed(value);
        literal.set_span(Span::mixed_site());
        Expr::Literal {
            token: self.intern(&literal),
            text: value.to_string(),
            integer: Some(value),
        }
    }

    /// `for j in (a + e % m..n).step_by(m) { .. }` is `for j in a..n { if (j - a) % m == e % m { .. } }`.
    pub(super) fn without_step(&mut self, mut inner: Loop, out: &mut Vec<Stmt>) -> Loop {
        let Some(Range { start, adaptors, .. }) = &inner.range else { return inner };
        let [Adaptor::StepBy(_, Expr::Literal { integer: Some(step @ 2..=8), .. })] = adaptors[..]
        else {
            return inner;
        };
        let Some((least, residue)) =
            self.residue_class(start, step).filter(|_| self.guesses.verbatim)
        else {
            return inner;
        };
        // Some witnesses learn their types from nothing but the fast path.
        let first = self.new_local(self.region[inner.counter].ty, "first", Span::call_site());
        out.push(Stmt::Let { variable: first, annotation: None, value: Some(start.clone()) });
        let ([modulus, zero, base], residue) =
            ([step, 0, least].map(|own| self.signed_literal(own)), self.signed(&residue));
        let condition = self.binary(&zero, "<=", &residue);
        let required = self.assumption(condition);
        self.region.stepped_ranges.insert(required.id);
        out.push(Stmt::Require(required));
        let position = self.signed(&Expr::Variable(inner.counter));
        let position = self.binary(&position, "-", &base);
        let (position, offset) =
            (self.binary(&position, "%", &modulus), self.binary(&residue, "%", &modulus));
        let condition = self.binary(&position, "==", &offset);
        let token = self.intern(&Literal::i64_unsuffixed(least));
        let least = Expr::Literal { token, text: least.to_string(), integer: Some(least) };
        inner.range =
            inner.range.map(|range| Range { start: least, adaptors: Vec::new(), ..range });
        inner.body = vec![Stmt::If { condition, then: inner.body, otherwise: Vec::new() }];
        inner
    }

    /// The `a` and the `e`, if `start` is `a + e % step` with a literal `a`, or can be spelt so.
    fn residue_class(&mut self, start: &Expr, step: i64) -> Option<(i64, Expr)> {
        let literal = |own: &Expr| {
            if let &Expr::Literal { integer, .. } = unblocked(own) { integer } else { None }
        };
        let plus_one = |this: &mut Self, value: Expr| {
            let one = this.signed_literal(1);
            this.binary(&value, "+", &one)
        };
        match unblocked(start) {
            Expr::Variable(id) => self.residue_class(&self.fixed.get(id)?.clone(), step),
            Expr::Binary(left, operator, right) => {
                match (operator.symbol, literal(left), literal(right)) {
                    ("%", _, Some(modulus)) if modulus == step => {
                        self.is_made_of_counters(left).then(|| (0, (**left).clone()))
                    }
                    ("&", _, Some(1)) if step == 2 => {
                        self.is_made_of_counters(left).then(|| (0, (**left).clone()))
                    }
                    ("+", Some(base), _) => self
                        .residue_class(right, step)
                        .map(|(least, residue)| (least + base, residue)),
                    ("+", _, Some(base)) => self
                        .residue_class(left, step)
                        .map(|(least, residue)| (least + base, residue)),
                    ("-", Some(base @ 1..), _) if step == 2 => {
                        let (0, residue) = self.residue_class(right, step)? else { return None };
                        Some((base - 1, plus_one(self, residue)))
                    }
                    _ => None,
                }
            }
            Expr::If { condition, then, otherwise } if step == 2 => {
                let Expr::Binary(left, operator, right) = condition.bare() else { return None };
                let (then, otherwise, (0, mut residue)) =
                    (literal(then)?, literal(otherwise)?, self.residue_class(left, step)?)
                else {
                    return None;
                };
                let compared = literal(right)
                    .filter(|own| (0..2).contains(own) && matches!(operator.symbol, "==" | "!="))?;
                let is_taken_if_even = (compared == 0) == (operator.symbol == "==");
                if is_taken_if_even != (then < otherwise) {
                    residue = plus_one(self, residue);
                }
                ((then - otherwise).abs() == 1).then_some((then.min(otherwise), residue))
            }
            _ => None,
        }
    }

    /// Whether it is a sum of counters, of literals and of variables from outside, and so is affine.
    fn is_made_of_counters(&self, value: &Expr) -> bool {
        !Node::Expr(value).any(|node| match node {
            Node::Expr(Expr::Variable(id)) => match self.fixed.get(id) {
                Some(value) => !self.is_made_of_counters(value),
                None => {
                    !self.is_never_assigned(*id) && !self.loops.iter().any(|own| own.counter == *id)
                }
            },
            Node::Expr(Expr::Binary(_, operator, _)) => !matches!(operator.symbol, "+" | "-"),
            Node::Expr(Expr::Apply(apply)) => !matches!(apply.form, Form::Identity(_)),
            _ => !matches!(node, Node::Expr(Expr::Literal { .. })),
        })
    }
}

fn unblocked(value: &Expr) -> &Expr {
    match value.bare() {
        Expr::Block(stmts, Some(tail)) if stmts.is_empty() => unblocked(tail),
        other => other,
    }
}

/// The greatest magnitude of its bounds, if those are small literals.
fn magnitude(range: &Range) -> Option<i64> {
    let literal = |bound: &Expr| match bound.bare() {
        Expr::Unary(_, inner) => {
            if let Expr::Literal { integer, .. } = inner.bare() {
                *integer
            } else {
                None
            }
        }
        Expr::Literal { integer, .. } => *integer,
        _ => None,
    };
    Some(literal(&range.start)?.max(literal(range.end.as_ref()?)?)).filter(|&most| most <= FARTHEST)
}

//! Remainders and clamped values, which are not affine.
//!
//! Three things can still be known of one. Away from the edges of a periodic grid it is affine after all.
//! Anywhere it lies in an interval, which may show that a subscript is in bounds. And a test of one is a
//! congruence, which keeps the two colours of a red-black sweep apart.

use std::rc::Rc;

use super::affine::{Affine, Reader};
use super::build::Builder;
use super::{Congruence, Domain, Hazard, Obligation, Selection};
use crate::ir::{Access, Apply, Expr, Form, Node, Stmt, Token, TypeId, VariableId};
use crate::math::{Poly, Symbol, may_hold};

/// The least and the greatest that a value can be, provided that no step on the way to them fails.
#[derive(Clone)]
pub(super) struct Bounded([Affine; 2]);

/// Whether `natural` is nowhere negative in the domain.
pub(super) fn always(domain: &Domain, natural: &Poly) -> bool {
    let negative = &-natural + -1;
    !negative.is_lost()
        && domain
            .cases
            .iter()
            .all(|case| !may_hold(&[], &[&case[..], std::slice::from_ref(&negative)].concat()))
}

impl Reader<'_> {
    /// An operation that only acts at the edges of a range, where the domain does not reach those.
    pub(super) fn away_from_the_edge(
        &mut self,
        name: &str,
        token: Token,
        [left, right]: [&Expr; 2],
        ty: TypeId,
        domain: &Rc<Domain>,
    ) -> Option<Affine> {
        matches!(name, "%" | "rem_euclid" | "max" | "saturating_sub").then_some(())?;
        let (first, second) = (self.read(left, ty, domain)?, self.read(right, ty, domain)?);
        let (left, right) = (&first.value, &second.value);
        let joined = |value: Poly| Affine::made_of(value, &[&first, &second]).fitting(ty, domain);
        if matches!(name, "max" | "saturating_sub") {
            return always(domain, &(left - right))
                .then(|| joined(if name == "max" { left.clone() } else { left - right }))?;
        }
        right.is_invariant().then_some(())?;
        let reduced = (0..=2).map(|times| left - &right.times(times));
        let is_within =
            |value: &Poly| always(domain, value) && always(domain, &(&(right - value) + -1));
        if let Some(value) = reduced.clone().find(is_within) {
            return joined(value);
        }
        // A periodic container's accessor that is given the loop's own counter is most likely within its range.
        let is_counter = |value: &Poly| {
            value.symbols().next().is_some_and(|own| own.is_counter() && *value == own.into())
        };
        let value = reduced
            .into_iter()
            .find(is_counter)
            .filter(|_| self.region.reread_tokens.contains_key(&token))?;
        let assumed = Affine::made_of(value.clone(), &[&first, &second]).assuming(&value, domain);
        assumed.assuming(&(&(right - &value) + -1), domain).fitting(ty, domain)
    }

    pub(super) fn define_interval(&mut self, variable: VariableId, interval: Option<Bounded>) {
        self.intervals.extend(
            interval
                .filter(|_| !self.invariants.changing.contains(&variable))
                .map(|own| (variable, own)),
        );
    }

    pub(super) fn note_arms(&mut self, choice: &Expr, arms: [Rc<Domain>; 2]) {
        self.arms.insert(std::ptr::from_ref(choice), arms);
    }

    pub(super) fn interval(
        &mut self,
        expr: &Expr,
        ty: TypeId,
        domain: &Rc<Domain>,
    ) -> Option<Bounded> {
        if self.region.rereads.is_empty() {
            return None;
        } else if let Some(affine) = self.read(expr, ty, domain) {
            return Some(Bounded([affine.clone(), affine]));
        }
        let (name, token, operands) = match expr.bare() {
            Expr::Variable(variable) => return self.intervals.get(variable).cloned(),
            Expr::Block(_, Some(tail)) => return self.interval(tail, ty, domain),
            Expr::Binary(left, operator, right) => {
                (operator.symbol, operator.token, vec![&**left, right])
            }
            Expr::Apply(Apply { form: Form::Method(name, _), template, operands }) => {
                (*name, *template, operands.iter().collect())
            }
            Expr::Apply(Apply {
                form: Form::Cast { is_to_float: false, .. },
                template,
                operands,
            }) => ("as", *template, operands.iter().collect()),
            _ => return None,
        };
        let inner = if name == "as" { self.type_of(operands[0])? } else { ty };
        let parts = operands
            .into_iter()
            .map(|own| self.interval(own, inner, domain))
            .collect::<Option<Vec<_>>>()?;
        let values =
            Vec::from_iter(parts.iter().map(|Bounded(ends)| ends.each_ref().map(|end| &end.value)));
        let (ends, assumed) = match (name, &values[..]) {
            ("as", &[[low, high]]) => ([low.clone(), high.clone()], vec![]),
            ("+", &[[low, high], [least, most]]) => ([low + least, high + most], vec![]),
            ("-", &[[low, high], [least, most]]) => ([low - most, high - least], vec![]),
            ("*", &[[low, high], [factor, same]] | &[[factor, same], [low, high]])
                if factor == same && factor.is_invariant() =>
            {
                ([low * factor, high * factor], vec![factor.clone()])
            }
            ("%", &[[low, _], [modulus, same]]) if modulus == same => {
                ([0.into(), modulus + -1], vec![low.clone(), modulus + -1])
            }
            ("rem_euclid", &[_, [modulus, same]]) if modulus == same => {
                ([0.into(), modulus + -1], vec![modulus + -1])
            }
            ("clamp", &[_, [least, most], [low, greatest]]) => {
                ([least.clone(), greatest.clone()], vec![low - most])
            }
            _ => return None,
        };
        let all = Vec::from_iter(parts.iter().flat_map(|Bounded(ends)| ends));
        let [low, high] = ends.map(|end| {
            assumed
                .iter()
                .fold(Affine::made_of(end, &all), |own, natural| own.assuming(natural, domain))
                .fitting(ty, domain)
        });
        Some(Bounded([low?, high?.of_operation(token)]))
    }

    /// The value of `expr` up to a multiple of `modulus`.
    fn residue(
        &mut self,
        expr: &Expr,
        modulus: i64,
        ty: TypeId,
        domain: &Rc<Domain>,
    ) -> Option<Affine> {
        if let Some(affine) = self.read(expr, ty, domain) {
            return Some(affine);
        }
        match expr.bare() {
            Expr::Variable(variable) => self
                .residues
                .get(variable)
                .filter(|own| own.1 % modulus == 0)
                .map(|own| own.0.clone()),
            Expr::Block(_, Some(tail)) => self.residue(tail, modulus, ty, domain),
            Expr::Binary(left, _, _) if modulus_of(expr).is_some_and(|own| own % modulus == 0) => {
                self.residue(left, modulus, ty, domain)
            }
            // These wrap, if at all, by a power of two.
            Expr::Binary(left, operator, right)
                if matches!(operator.symbol, "+" | "-" | "^") && modulus == 2 =>
            {
                let (left, right) = (
                    self.residue(left, modulus, ty, domain)?,
                    self.residue(right, modulus, ty, domain)?,
                );
                Some(Affine::made_of(&left.value + &right.value, &[&left, &right]))
            }
            _ => None,
        }
    }

    pub(super) fn define_residue(
        &mut self,
        variable: VariableId,
        value: &Expr,
        domain: &Rc<Domain>,
    ) {
        let mut modulus = None;
        Node::Expr(value).walk(&mut |node| {
            if let Node::Expr(own) = node {
                modulus = modulus.or(modulus_of(own))
            }
        });
        let (ty, is_fixed) =
            (self.region[variable].ty, !self.invariants.changing.contains(&variable));
        let residue = modulus
            .filter(|_| is_fixed)
            .and_then(|modulus| Some((self.residue(value, modulus, ty, domain)?, modulus)));
        self.residues.extend(residue.map(|own| (variable, own)));
    }
}

/// The `m` of `x % m`, or of `x & (m - 1)`.
fn modulus_of(expr: &Expr) -> Option<i64> {
    let Expr::Binary(_, operator, right) = expr.bare() else { return None };
    let &Expr::Literal { integer: Some(literal @ 1..=64), .. } = right.bare() else { return None };
    match operator.symbol {
        "%" => Some(literal).filter(|&own| own > 1),
        "&" => Some(literal + 1).filter(|own| own.count_ones() == 1),
        _ => None,
    }
}

impl Builder<'_> {
    /// Takes on the obligations that keep the subscripts in their dimensions, if there are any.
    pub(super) fn bound(
        &mut self,
        access: &Access,
        intervals: Vec<(usize, Bounded)>,
        domain: &Rc<Domain>,
    ) {
        self.model.bounded.extend((!intervals.is_empty()).then_some(access.id));
        for (dimension, Bounded([low, high])) in intervals {
            [&low, &high].into_iter().for_each(|end| self.reader.rely_on(end, &mut self.model));
            let last = &Poly::from(Symbol::Extent(access.array, dimension)) + -1;
            let oblige = |natural| Obligation {
                natural,
                domain: domain.clone(),
                otherwise: Hazard::OutOfBounds(access.array),
            };
            self.model.obligations.extend([low.value, &last - &high.value].map(oblige));
        }
    }

    /// For a comparison with a remainder: what holds if it is true, and what if it is false.
    pub(super) fn congruences(
        &mut self,
        condition: &Expr,
        domain: &Rc<Domain>,
    ) -> Option<[Option<Congruence>; 2]> {
        let Expr::Binary(left, operator, right) = condition else { return None };
        let known = |side: &Expr| {
            if let Expr::Variable(id) = side.bare() {
                self.reader.residues.get(id).map(|own| own.1)
            } else {
                None
            }
        };
        let modulus = [left, right]
            .into_iter()
            .find_map(|side| modulus_of(side).or(known(side)))
            .filter(|_| matches!(operator.symbol, "==" | "!="))?;
        let ty = self.reader.type_of(left).or_else(|| self.reader.type_of(right))?;
        let (one, other) = (
            self.reader.residue(left, modulus, ty, domain)?,
            self.reader.residue(right, modulus, ty, domain)?,
        );
        let value =
            Some(&one.value - &other.value).filter(|own| own.is_affine() && !own.is_invariant())?;
        [&one, &other].into_iter().for_each(|own| self.reader.rely_on(own, &mut self.model));
        // A remainder by 2 that is not 0 is odd, whatever its sign.
        let is_odd = modulus_of(left) == Some(2)
            && matches!(right.bare(), Expr::Literal { integer: Some(0), .. });
        let (equal, unequal) = (
            Congruence { value: value.clone(), modulus },
            is_odd.then(|| Congruence { value: &value + 1, modulus }),
        );
        Some(if operator.symbol == "==" { [Some(equal), unequal] } else { [unequal, Some(equal)] })
    }

    /// Notes which iterations take each arm of `branch`, which is all the body of an affine loop.
    pub(super) fn select(
        &mut self,
        counter: VariableId,
        branch: &Stmt,
        domain: &Rc<Domain>,
        arms: [&Rc<Domain>; 2],
    ) {
        let Stmt::If { condition, then, otherwise } = branch else { return };
        // Skipping the test must lose nothing, and so must relying on the model of it.
        let is_plain = |node: Node<'_>| match node {
            Node::Expr(Expr::Binary(_, operator, _)) => {
                self.model.guarded.contains(&operator.token)
                    || !operator.may_panic()
                    || matches!(node, Node::Expr(own) if modulus_of(own).is_some())
            }
            Node::Expr(Expr::Apply(apply)) => {
                matches!(apply.form, Form::Identity(_) | Form::Cast { .. })
            }
            Node::Expr(own) => {
                matches!(own, Expr::Variable(_) | Expr::Literal { .. } | Expr::Extent(..))
            }
            Node::Stmt(_) => false,
        };
        let is_skipped = |arm: usize| {
            [then, otherwise][1 - arm].is_empty()
                && !Node::Expr(condition).any(|node| !is_plain(node))
        };
        let step = |own: &Congruence| {
            let slope =
                own.value.coefficient(counter).as_constant().filter(|slope| slope.abs() == 1)?;
            let value = &Poly::counter(counter) - &own.value.times(slope);
            (!domain.congruences.contains(own))
                .then_some(Selection::Every(Congruence { value, modulus: own.modulus }))
        };
        let every = (0..2)
            .filter(|&arm| is_skipped(arm))
            .find_map(|arm| arms[arm].congruences.iter().find_map(step));
        let between = || {
            let ([all], [taken]) = (&domain.cases[..], &arms[0].cases[..]) else { return None };
            self.reader.region.interiors.contains(&condition.token()?).then_some(())?;
            // The model may have left out a part of the test, and then the two arms would overlap.
            let overlaps = |case: &Vec<Poly>| may_hold(&[], &[&taken[..], case].concat());
            (!arms[1].cases.iter().any(overlaps)).then_some(())?;
            let [mut starts, mut ends, mut outer] = [const { Vec::new() }; 3];
            for natural in taken.iter().filter(|own| !all.contains(own)) {
                match natural.coefficient(counter).as_constant()? {
                    0 => outer.push(natural.clone()),
                    1 => starts.push(&Poly::counter(counter) - natural),
                    -1 => ends.push(&(&Poly::counter(counter) + natural) + 1),
                    _ => return None,
                }
            }
            Some(Selection::Between { starts, ends, outer })
        };
        let selection = every.or_else(between);
        self.model.selections.extend(selection.map(|own| (counter, own)));
    }
}

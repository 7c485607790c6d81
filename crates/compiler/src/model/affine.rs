//! Reads integer expressions as polynomials that are affine in the loop counters.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Domain, Hazard, Model, Obligation};
use crate::ir::{Expr, Region, TypeId, VariableId, VariableKind};
use crate::poly::{Poly, Symbol};

/// An expression's value, provided that no step on the way to it overflows.
#[derive(Clone)]
pub(super) struct Affine {
    pub(super) value: Poly,
    steps: Vec<Step>,
}

#[derive(Clone)]
struct Step {
    value: Poly,
    ty: TypeId,
    /// Where it is computed, which for a `let` is not where it is used.
    domain: Rc<Domain>,
}

const MOST_STEPS: usize = 256;

impl Affine {
    fn exact(value: impl Into<Poly>) -> Self {
        Self { value: value.into(), steps: Vec::new() }
    }
}

pub(super) struct Reader<'a> {
    pub(super) region: &'a Region,
    /// The counters of affine loops, and the locals that name an affine value.
    known: BTreeMap<VariableId, Affine>,
    /// Including those of floats, which nothing will rely on.
    quotients: Vec<(Poly, Poly)>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(region: &'a Region) -> Self {
        Self { region, known: BTreeMap::new(), quotients: Vec::new() }
    }

    pub(super) fn define_counter(&mut self, counter: VariableId) {
        self.known.insert(counter, Affine::exact(Poly::counter(counter)));
    }

    /// The local may well be a float. Nothing is assumed until a subscript or a bound uses it.
    pub(super) fn define_local(&mut self, local: VariableId, value: &Expr, domain: &Rc<Domain>) {
        if matches!(self.region[local].kind, VariableKind::Local { is_assigned: false })
            && let Some(affine) = self.read(value, self.region[local].ty, domain)
        {
            self.known.insert(local, affine);
        }
    }

    /// `ty` is the type of `expr`, and `domain` is where it is computed.
    pub(super) fn read(&mut self, expr: &Expr, ty: TypeId, domain: &Rc<Domain>) -> Option<Affine> {
        let Affine { value, mut steps } = match expr {
            Expr::Literal { integer, .. } => {
                // A literal too large for its type wraps, if its lint has been allowed.
                let literal = Affine::exact((*integer)?);
                if literal.value.as_constant()? <= i8::MAX.into() {
                    return Some(literal);
                }
                literal
            }
            Expr::Variable(variable) => {
                return match self.region[*variable].kind {
                    VariableKind::Counter | VariableKind::Local { .. } => {
                        self.known.get(variable).cloned()
                    }
                    _ => Some(Affine::exact(Symbol::Parameter(*variable))),
                };
            }
            Expr::Paren(inner) => return self.read(inner, ty, domain),
            Expr::Unary(operator, operand) if operator.symbol == "-" => {
                let operand = self.read(operand, ty, domain)?;
                Affine { value: -&operand.value, ..operand }
            }
            Expr::Cast { operand, is_to_float: false, .. } => {
                self.read(operand, self.type_of(operand)?, domain)?
            }
            Expr::Binary(left, operator, right)
                if ["+", "-", "*", "/", "%"].contains(&operator.symbol) =>
            {
                let (left, right) = (self.read(left, ty, domain)?, self.read(right, ty, domain)?);
                let mut steps = [left.steps, right.steps].concat();
                let (left, right) = (&left.value, &right.value);
                let value = match operator.symbol {
                    "+" => left + right,
                    "-" => left - right,
                    "*" => left * right,
                    "/" => self.quotient(left, right)?,
                    _ => {
                        // `MIN % -1` overflows because its quotient does.
                        let quotient = self.quotient(left, right)?;
                        steps.push(Step { value: quotient.clone(), ty, domain: domain.clone() });
                        left - &(&quotient * right)
                    }
                };
                Affine { value, steps }
            }
            _ => return None,
        };
        steps.push(Step { value: value.clone(), ty, domain: domain.clone() });
        (value.is_affine() && steps.len() <= MOST_STEPS).then_some(Affine { value, steps })
    }

    /// Takes on the obligations that make the value right.
    pub(super) fn rely_on(&self, Affine { value, steps }: Affine, model: &mut Model) -> Poly {
        for Step { value, ty, domain } in steps {
            self.need_symbols(&value, model);
            model.integers.insert(ty);
            let (least, greatest) = (Symbol::Least(ty).into(), Symbol::Greatest(ty).into());
            model.obligations.extend(Obligation::between(
                &least,
                &value,
                &greatest,
                &domain,
                Hazard::Overflow,
            ));
        }
        self.need_symbols(&value, model);
        value
    }

    fn need_symbols(&self, poly: &Poly, model: &mut Model) {
        for symbol in poly.symbols() {
            match symbol {
                Symbol::Parameter(variable) => _ = model.parameters.insert(variable),
                Symbol::Quotient(index) if !model.quotients.contains_key(&index) => {
                    let (dividend, divisor) = &self.quotients[index];
                    self.need_symbols(dividend, model);
                    self.need_symbols(divisor, model);
                    model.quotients.insert(index, (dividend.clone(), divisor.clone()));
                }
                _ => {}
            }
        }
    }

    /// The type of an arithmetic expression, if it has an operand other than a literal.
    pub(super) fn type_of(&self, expr: &Expr) -> Option<TypeId> {
        match expr {
            Expr::Variable(variable) => Some(self.region[*variable].ty),
            Expr::Cast { ty, .. } => Some(*ty),
            Expr::Paren(inner) | Expr::Unary(_, inner) => self.type_of(inner),
            Expr::Binary(left, _, right) => self.type_of(left).or_else(|| self.type_of(right)),
            _ => None,
        }
    }

    fn quotient(&mut self, dividend: &Poly, divisor: &Poly) -> Option<Poly> {
        if !dividend.is_invariant() || !divisor.is_invariant() {
            return None;
        }
        if let (Some(dividend), Some(divisor)) = (dividend.as_constant(), divisor.as_constant()) {
            return dividend.checked_div(divisor).map(Poly::from);
        }
        let pair = (dividend.clone(), divisor.clone());
        let index = self.quotients.iter().position(|known| *known == pair).unwrap_or_else(|| {
            self.quotients.push(pair);
            self.quotients.len() - 1
        });
        Some(Symbol::Quotient(index).into())
    }
}

//! Reads integer expressions as polynomials that are affine in the loop counters.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Derived, Domain, Function, Hazard, Model, Obligation};
use crate::ir::{Expr, MethodCall, Region, TypeId, VariableId, VariableKind};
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
    derived: Vec<Derived>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(region: &'a Region) -> Self {
        Self { region, known: BTreeMap::new(), derived: Vec::new() }
    }

    pub(super) fn define_counter(&mut self, counter: VariableId, value: Poly) {
        self.known.insert(counter, Affine::exact(value));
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
                    "/" => self.derive(Function::Quotient, left, right)?,
                    _ => {
                        // `MIN % -1` overflows because its quotient does.
                        let quotient = self.derive(Function::Quotient, left, right)?;
                        steps.push(Step { value: quotient.clone(), ty, domain: domain.clone() });
                        left - &(&quotient * right)
                    }
                };
                Affine { value, steps }
            }
            Expr::Method(call) => self.method(call, ty, domain)?,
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
                Symbol::Derived(index) if !model.derived.contains_key(&index) => {
                    let derived = &self.derived[index];
                    derived.operands.iter().for_each(|operand| self.need_symbols(operand, model));
                    model.derived.insert(index, derived.clone());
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

    pub(super) fn quotient(&mut self, dividend: &Poly, divisor: &Poly) -> Option<Affine> {
        self.derive(Function::Quotient, dividend, divisor).map(Affine::exact)
    }

    fn method(&mut self, call: &MethodCall, ty: TypeId, domain: &Rc<Domain>) -> Option<Affine> {
        let [argument] = &call.arguments[..] else { return None };
        let (left, right) =
            (self.read(&call.receiver, ty, domain)?, self.read(argument, ty, domain)?);
        let value = match &*call.spelling {
            "min" => self.derive(Function::Least, &left.value, &right.value)?,
            "max" => self.derive(Function::Greatest, &left.value, &right.value)?,
            // Saturation at the top fails the guard against overflow.
            "saturating_sub" => self.derive(
                Function::Greatest,
                &(&left.value - &right.value),
                &Symbol::Least(ty).into(),
            )?,
            _ => return None,
        };
        Some(Affine { value, steps: [left.steps, right.steps].concat() })
    }

    fn derive(&mut self, function: Function, left: &Poly, right: &Poly) -> Option<Poly> {
        if !left.is_invariant() || !right.is_invariant() {
            return None;
        }
        if let (Function::Quotient, Some(dividend), Some(divisor)) =
            (function, left.as_constant(), right.as_constant())
        {
            return dividend.checked_div(divisor).map(Poly::from);
        }
        let derived = Derived { function, operands: [left.clone(), right.clone()] };
        let index = self.derived.iter().position(|known| *known == derived).unwrap_or_else(|| {
            self.derived.push(derived);
            self.derived.len() - 1
        });
        Some(Symbol::Derived(index).into())
    }
}

//! Reads integer expressions as polynomials that are affine in the loop counters.

use std::cell::Cell;
use std::rc::Rc;

use super::remainders::{Bounded, always};
use super::wraps::Alternatives;
use super::{Derived, Domain, Function, Hazard, Model, Obligation, Sort};
use crate::collections::{Map, Set};
use crate::ir::{
    Apply, Expr, Form, Invariants, Node, Number, Region, Stmt, Token, TypeId, VariableId,
    VariableKind,
};
use crate::math::{Poly, Symbol};

/// An expression's value, provided that no step on the way to it overflows.
#[derive(Clone)]
pub(super) struct Affine {
    pub(super) value: Poly,
    /// If there are any, the expression is the least of these and `value`.
    pub(super) caps: Vec<Poly>,
    steps: Vec<Rc<Step>>,
}

struct Step {
    value: Poly,
    /// The type that it must fit in. `None` must be positive, as the magnitude of a divisor must.
    ty: Option<TypeId>,
    /// Where it is computed, which for a `let` is not where it is used.
    domain: Rc<Domain>,
    /// The user's operation that gives the value.
    operation: Option<Token>,
    is_relied_on: Cell<bool>,
}

const MOST_STEPS: usize = 256;
const MOST_CAPS: usize = 4;

impl Affine {
    pub(super) fn exact(value: impl Into<Poly>) -> Self {
        Self { value: value.into(), caps: Vec::new(), steps: Vec::new() }
    }

    /// A value that is right only if `parts` are.
    pub(super) fn made_of(value: Poly, parts: &[&Self]) -> Self {
        let mut steps: Vec<Rc<Step>> = Vec::new();
        for step in parts.iter().flat_map(|part| &part.steps) {
            if !step.is_relied_on.get() && !steps.iter().any(|known| Rc::ptr_eq(known, step)) {
                steps.push(step.clone());
            }
        }
        Self { value, caps: Vec::new(), steps }
    }

    /// Adds that `value` must fit in `ty`.
    pub(super) fn through(self, value: &Poly, ty: TypeId, domain: &Rc<Domain>) -> Self {
        self.with_step(value, Some(ty), domain)
    }

    fn with_step(mut self, value: &Poly, ty: Option<TypeId>, domain: &Rc<Domain>) -> Self {
        let (value, domain) = (value.clone(), domain.clone());
        self.steps.push(Rc::new(Step {
            value,
            ty,
            domain,
            operation: None,
            is_relied_on: Cell::new(false),
        }));
        self
    }

    /// Adds that it must fit in `ty` itself.
    pub(super) fn fitting(self, ty: TypeId, domain: &Rc<Domain>) -> Option<Self> {
        let values: Vec<_> = self.values().cloned().collect();
        let is_small = self.steps.len() < MOST_STEPS && self.caps.len() <= MOST_CAPS;
        (is_small && values.iter().all(Poly::is_affine))
            .then(|| values.iter().fold(self, |affine, value| affine.through(value, ty, domain)))
    }

    /// Says that its last step is an operation of the user's, which cannot panic once that is relied on.
    pub(super) fn of_operation(mut self, token: Token) -> Self {
        self.steps
            .last_mut()
            .and_then(Rc::get_mut)
            .into_iter()
            .for_each(|step| step.operation = Some(token));
        self
    }

    /// Adds that `natural` must not be negative.
    pub(super) fn assuming(self, natural: &Poly, domain: &Rc<Domain>) -> Self {
        self.with_step(&(natural + 1), None, domain)
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &Poly> {
        [&self.value].into_iter().chain(&self.caps)
    }
}

pub(super) struct Reader<'a> {
    pub(super) region: &'a Region,
    /// The variables that have an affine value at this point of the region.
    known: Map<VariableId, Affine>,
    /// Those that may change in the midst of an expression, and so are never known.
    restless: Set<VariableId>,
    pub(super) invariants: Invariants<'a>,
    /// The invariants that have symbols. Like `derived`, they matter only once they are relied on.
    named: Vec<(Expr, Sort)>,
    /// Including those of floats, which nothing will rely on.
    derived: Vec<Derived>,
    /// For the variables that never change and are not affine.
    pub(super) intervals: Map<VariableId, Bounded>,
    /// For the same: a value that each is congruent to, and the modulus.
    pub(super) residues: Map<VariableId, (Affine, i64)>,
    /// For the same, if they wrap around.
    pub(super) wrapped: Map<VariableId, Alternatives>,
    /// By the address of an `if` that has been walked: where each arm runs.
    pub(super) arms: Map<*const Expr, [Rc<Domain>; 2]>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(region: &'a Region) -> Self {
        let mut reader = Self {
            region,
            known: Map::new(),
            restless: restless(region),
            invariants: Invariants::of(region),
            named: Vec::new(),
            derived: Vec::new(),
            intervals: Map::new(),
            residues: Map::new(),
            wrapped: Map::new(),
            arms: Map::new(),
        };
        for id in region.variable_ids() {
            if region[id].is_outer() && !matches!(region[id].kind, VariableKind::Borrowed(_)) {
                reader.define(id, Some(Affine::exact(Symbol::Parameter(id))));
            }
        }
        reader
    }

    /// The variable may well be a float. Nothing is assumed until something relies on it.
    pub(super) fn define(&mut self, variable: VariableId, value: Option<Affine>) {
        let may_be_known = !self.restless.contains(&variable)
            && self.region[variable].number != Some(Number::Float);
        match value.filter(|_| may_be_known) {
            Some(value) => self.known.insert(variable, value),
            None => self.known.remove(&variable),
        };
    }

    pub(super) fn value_of(&self, variable: VariableId) -> Option<Affine> {
        self.known.get(&variable).cloned()
    }

    /// `ty` is the type of `expr`, and `domain` is where it is computed.
    pub(super) fn read(&mut self, expr: &Expr, ty: TypeId, domain: &Rc<Domain>) -> Option<Affine> {
        self.read_capped(expr, ty, domain).filter(|affine| affine.caps.is_empty())
    }

    /// Also reads the least of several values. The statements in `expr` must have been walked.
    pub(super) fn read_capped(
        &mut self,
        expr: &Expr,
        ty: TypeId,
        domain: &Rc<Domain>,
    ) -> Option<Affine> {
        let affine = match expr.bare() {
            // A literal too large for its type wraps, if its lint has been allowed.
            Expr::Literal { integer: Some(small @ ..=127), .. } => {
                return Some(Affine::exact(*small));
            }
            Expr::Literal { integer, .. } => Affine::exact((*integer)?),
            Expr::Variable(variable) => {
                let is_float = self.region[*variable].number == Some(Number::Float);
                return self
                    .value_of(*variable)
                    .or_else(|| self.integer(expr).filter(|_| !is_float));
            }
            Expr::Element(_) => return self.integer(expr),
            Expr::Extent(array, dimension) => {
                // A length that is too large for an `Int` is cut down, and must not pass.
                let extent = Poly::from(Symbol::Extent(*array, *dimension));
                return Some(Affine::exact(extent.clone()).through(
                    &(&extent + 1),
                    TypeId::USIZE,
                    domain,
                ));
            }
            Expr::Block(_, Some(tail)) => return self.read_capped(tail, ty, domain),
            Expr::Unary(operator, operand) if operator.symbol == "-" => {
                let operand = self.read(operand, ty, domain)?;
                Affine { value: -&operand.value, ..operand }
            }
            Expr::Binary(left, operator, right) => {
                return self.written(operator.symbol, operator.token, [left, right], ty, domain);
            }
            choice @ Expr::If { then, otherwise, .. } => {
                let is_never = self
                    .arms
                    .get(&std::ptr::from_ref(choice))?
                    .each_ref()
                    .map(|own| own.cases.is_empty());
                let taken = [(is_never[1], then), (is_never[0], otherwise)]
                    .into_iter()
                    .find(|own| own.0)?
                    .1;
                return self.read_capped(taken, ty, domain);
            }
            Expr::Apply(Apply { form, operands, template }) => match (form, &operands[..]) {
                (Form::Cast { is_to_float: false, .. }, [operand]) => {
                    let read =
                        self.type_of(operand).and_then(|ty| self.read_capped(operand, ty, domain));
                    // An invariant under a cast may be a float, and then only the whole is an integer.
                    let is_named = |symbol| matches!(symbol, Symbol::Invariant(_));
                    let is_sure = |read: &Affine| {
                        !read.value.is_invariant() || !read.value.symbols().any(is_named)
                    };
                    match read {
                        Some(read) if is_sure(&read) => read,
                        _ => return self.integer(expr),
                    }
                }
                (Form::Method(name, _), [left, right]) => {
                    return self.written(name, *template, [left, right], ty, domain);
                }
                (Form::Method("clamp", _), [value, least, greatest]) => {
                    let [value, least, greatest] =
                        [value, least, greatest].map(|own| self.read(own, ty, domain));
                    let (value, least, greatest) = (value?, least?, greatest?);
                    let is_within = always(domain, &(&value.value - &least.value))
                        && always(domain, &(&greatest.value - &value.value));
                    (is_within && !value.value.is_invariant()).then_some(())?;
                    return Some(
                        Affine::made_of(value.value.clone(), &[&value, &least, &greatest])
                            .fitting(ty, domain)?
                            .of_operation(*template),
                    );
                }
                _ => return None,
            },
            _ => return None,
        };
        affine.fitting(ty, domain)
    }

    fn integer(&mut self, expr: &Expr) -> Option<Affine> {
        self.name(expr, Sort::Integer).map(Affine::exact)
    }

    /// A symbol for an invariant. It must have the same type wherever it is evaluated.
    pub(super) fn name(&mut self, expr: &Expr, sort: Sort) -> Option<Poly> {
        (self.region.may_read_ahead() && self.invariants.contains(expr)).then_some(())?;
        let is_it = |(known, own): &(Expr, Sort)| *own == sort && known.is_same_value(expr);
        let index = self.named.iter().position(is_it).unwrap_or_else(|| {
            self.named.push((expr.clone(), sort));
            self.named.len() - 1
        });
        Some(Symbol::Invariant(index).into())
    }

    /// `left / right`, with the obligation that this does not divide by zero.
    pub(super) fn quotient(
        &mut self,
        left: &Poly,
        right: &Poly,
        domain: &Rc<Domain>,
    ) -> Option<Affine> {
        let quotient = Affine::exact(self.derive(Function::Quotient, left, right)?);
        let magnitude = self.derive(Function::Greatest, right, &-right)?;
        Some(quotient.with_step(&magnitude, None, domain))
    }

    /// As [`Self::operation`], for one that has a token.
    fn written(
        &mut self,
        name: &str,
        token: Token,
        operands: [&Expr; 2],
        ty: TypeId,
        domain: &Rc<Domain>,
    ) -> Option<Affine> {
        let affine = self
            .operation(name, operands, ty, domain)
            .or_else(|| self.away_from_the_edge(name, token, operands, ty, domain))?;
        Some(affine.of_operation(token))
    }

    /// `name` is an operator's symbol, or a method's name.
    pub(super) fn operation(
        &mut self,
        name: &str,
        [left, right]: [&Expr; 2],
        ty: TypeId,
        domain: &Rc<Domain>,
    ) -> Option<Affine> {
        // These take a range's bounds to a length, and its start and a position to an item.
        let (name, [one, other]) = match name {
            "span" | "span_inclusive" => (name, [self.type_of(left)?; 2]),
            "advance" => ("+", [ty, TypeId::USIZE]),
            _ => (name, [ty; 2]),
        };
        let (first, second) =
            (self.read_capped(left, one, domain)?, self.read_capped(right, other, domain)?);
        let (left, right) = (&first.value, &second.value);
        let joined = |value| Affine::made_of(value, &[&first, &second]);
        let divided =
            |value, quotient: &Affine| Affine::made_of(value, &[&first, &second, quotient]);
        let power = || {
            right
                .as_constant()
                .filter(|bits| (0..62).contains(bits))
                .map(|bits| Poly::from(1_i64 << bits))
        };
        let affine = match (name, &first.caps[..], &second.caps[..]) {
            ("+", caps, []) => Affine {
                caps: caps.iter().map(|cap| cap + right).collect(),
                ..joined(left + right)
            },
            ("+", [], caps) => {
                Affine { caps: caps.iter().map(|cap| cap + left).collect(), ..joined(left + right) }
            }
            ("-" | "excess" | "span" | "span_inclusive", caps, []) => {
                let less = &(right + -i64::from(name == "span_inclusive"));
                Affine { caps: caps.iter().map(|cap| cap - less).collect(), ..joined(left - less) }
            }
            ("min", caps, others) => {
                let is_plain = caps.is_empty() && others.is_empty();
                match is_plain.then(|| self.derive(Function::Least, left, right)).flatten() {
                    Some(least) => joined(least),
                    None if is_plain
                        && !(left.is_invariant() && right.is_invariant())
                        && !self.region.interiors.is_empty()
                        && always(domain, &(right - left)) =>
                    {
                        joined(left.clone())
                    }
                    None => Affine {
                        caps: caps.iter().chain(second.values()).cloned().collect(),
                        ..joined(left.clone())
                    },
                }
            }
            (_, [_, ..], _) | (_, _, [_, ..]) => return None,
            ("*", ..) => joined(left * right),
            ("pow", ..) => {
                let exponent = right.as_constant().filter(|exponent| (1..=4).contains(exponent))?;
                joined((1..exponent).fold(left.clone(), |power, _| &power * left))
            }
            ("/" | "div_ceil", ..) => {
                let rounding = if name == "/" { Poly::default() } else { right + -1 };
                let quotient = self.quotient(&(left + &rounding), right, domain)?;
                divided(quotient.value.clone(), &quotient)
            }
            ("%", ..) => {
                // `MIN % -1` overflows because its quotient does.
                let quotient = self.quotient(left, right, domain)?;
                divided(left - &(&quotient.value * right), &quotient).through(
                    &quotient.value,
                    ty,
                    domain,
                )
            }
            ("<<", ..) => joined(left * &power()?).through(&power()?, ty, domain),
            (">>", ..) => joined(self.derive(Function::Quotient, left, &power()?)?)
                .through(&power()?, ty, domain)
                .through(left, TypeId::USIZE, domain),
            ("max", ..) => joined(self.derive(Function::Greatest, left, right)?),
            // Saturation at the top fails the guard against overflow.
            ("saturating_sub", ..) => joined(self.derive(
                Function::Greatest,
                &(left - right),
                &Symbol::Least(ty).into(),
            )?),
            _ => return None,
        };
        affine.fitting(ty, domain)
    }

    /// Whether a value that is a `usize` is exact even if a step overflows, and so needs no guard.
    pub(super) fn wraps_as_usize(&self, affine: &Affine, model: &mut Model) -> bool {
        let wraps = affine.steps.iter().all(|step| step.ty == Some(TypeId::USIZE))
            && !affine.value.symbols().any(|symbol| matches!(symbol, Symbol::Derived(_)));
        if wraps {
            self.need_symbols(&affine.value, model);
        }
        wraps
    }

    /// Takes on the obligations that make the value right.
    pub(super) fn rely_on(&self, affine: &Affine, model: &mut Model) {
        for step in affine.steps.iter().filter(|step| !step.is_relied_on.replace(true)) {
            let Step { value, ty, domain, operation, .. } = &**step;
            model.guarded.extend(operation);
            self.need_symbols(value, model);
            let Some(ty) = ty else {
                let (natural, domain) = (value + -1, domain.clone());
                model.obligations.push(Obligation {
                    natural,
                    domain,
                    otherwise: Hazard::ZeroDivisor,
                });
                continue;
            };
            model.integers.insert(*ty);
            let (least, greatest) = (Symbol::Least(*ty).into(), Symbol::Greatest(*ty).into());
            model.obligations.extend(Obligation::between(
                &least,
                value,
                &greatest,
                domain,
                Hazard::Overflow,
            ));
        }
        affine.values().for_each(|value| self.need_symbols(value, model));
    }

    pub(super) fn need_symbols(&self, poly: &Poly, model: &mut Model) {
        for symbol in poly.symbols() {
            match symbol {
                Symbol::Parameter(variable) => _ = model.parameters.insert(variable),
                Symbol::Least(ty) => _ = model.integers.insert(ty),
                Symbol::Invariant(index) => {
                    let (expr, sort) = &self.named[index];
                    model
                        .invariants
                        .entry(index)
                        .or_insert_with(|| (self.invariants.close(expr), *sort));
                }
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
            Expr::Extent(..) => Some(TypeId::USIZE),
            Expr::Element(access) if access.field.is_none() && access.run.is_none() => {
                Some(access.element)
            }
            Expr::Apply(Apply { form: Form::Cast { ty, .. } | Form::Identity(ty), .. }) => {
                Some(*ty)
            }
            Expr::Apply(Apply { form: Form::Method("pow", _), operands, .. }) => {
                self.type_of(&operands[0])
            }
            Expr::Apply(Apply { form: Form::Method(..), operands, .. }) => {
                operands.iter().find_map(|operand| self.type_of(operand))
            }
            Expr::Unary(_, inner) | Expr::Block(_, Some(inner)) => self.type_of(inner),
            Expr::Binary(left, operator, _) if matches!(operator.symbol, "<<" | ">>") => {
                self.type_of(left)
            }
            Expr::Binary(left, _, right) => self.type_of(left).or_else(|| self.type_of(right)),
            _ => None,
        }
    }

    pub(super) fn derive(&mut self, function: Function, left: &Poly, right: &Poly) -> Option<Poly> {
        if !left.is_invariant() || !right.is_invariant() {
            return None;
        }
        match (function, left.as_constant(), right.as_constant()) {
            (Function::Quotient, Some(left), Some(right)) => {
                return left.checked_div(right).map(Poly::from);
            }
            (Function::Least, Some(left), Some(right)) => return Some(left.min(right).into()),
            (Function::Greatest, Some(left), Some(right)) => return Some(left.max(right).into()),
            (Function::Least | Function::Greatest, ..) if left == right => {
                return Some(left.clone());
            }
            _ => {}
        }
        let derived = Derived { function, operands: [left.clone(), right.clone()] };
        let index = self.derived.iter().position(|known| *known == derived).unwrap_or_else(|| {
            self.derived.push(derived);
            self.derived.len() - 1
        });
        Some(Symbol::Derived(index).into())
    }
}

fn restless(region: &Region) -> Set<VariableId> {
    let mut restless = Set::new();
    for node in region.nodes() {
        node.walk(&mut |node| {
            restless.extend(node.changed_in_place());
            if let Node::Stmt(_) | Node::Expr(Expr::Block(..)) = node {
                node.each_child(&mut |child| {
                    if let Node::Expr(_) = child {
                        restless.extend(child.assigned());
                    }
                });
            }
        });
    }
    restless
}

/// The operator and the operand of `variable += operand`, or of `variable = variable + operand`.
pub(super) fn increment(stmt: &Stmt, variable: VariableId) -> Option<(&'static str, &Expr)> {
    let Stmt::Assign { place: Expr::Variable(own), operator, value } = stmt else { return None };
    match (operator.symbol, value.bare()) {
        _ if *own != variable => None,
        ("+=" | "-=", _) => Some((&operator.symbol[..1], value)),
        ("=", Expr::Binary(left, operator, right))
            if left.is_variable(variable) && matches!(operator.symbol, "+" | "-") =>
        {
            Some((operator.symbol, right))
        }
        _ => None,
    }
}

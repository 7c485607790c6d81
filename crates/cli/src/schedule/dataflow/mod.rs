//! Builds the data-flow graph of a function, by symbolic execution of the compiler's IR.

mod calls;
mod memory;
mod operations;
mod state;
#[cfg(test)]
mod tests;
mod value;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use cenju_compiler::terms::{self, Kind, Term};
pub use operations::Operation;
use proc_macro2::Span;
use state::{State, check_mutable};
use syn::{FnArg, Result};
use value::{Location, Origin, Parts, Rest, Root, Scalar, Value};

use super::outline::{Function, Outline, borrows_mutably, points_mutably};
use super::straight_line::{self, not_straight};
use super::times::Class;

/// A term counts for several steps, which also limits how deeply values can nest.
const STEPS_OF_A_TERM: usize = 4;

/// In the order of the source, so each follows its inputs.
pub fn operations(function: Function<'_>, outline: &Outline<'_>) -> Result<Vec<Operation>> {
    let body = terms::of(function.signature, &straight_line::of(function.body)?)?;
    let (mut state, mut variables) = (State::default(), HashMap::new());
    for (number, input) in function.signature.inputs.iter().enumerate() {
        let reference = match input {
            FnArg::Receiver(receiver) => borrows_mutably(receiver),
            FnArg::Typed(typed) => points_mutably(&typed.ty),
        };
        let value = match reference {
            Some(is_mutable) => Value::Reference(state.new_memory(is_mutable)),
            None => Value::Scalar(state.operations.unknown(Origin::Argument)),
        };
        variables.insert(number, state.new_variable(value, false));
    }
    let (constants, fields) = Default::default();
    let mut executor =
        Executor { outline, state, variables, constants, fields, is_in_subscript: false };
    executor.value(&body)?;
    Ok(executor.state.operations.list)
}

struct Executor<'a> {
    outline: &'a Outline<'a>,
    state: State,
    /// By their numbers in the IR.
    variables: HashMap<usize, Location>,
    /// Those whose values are not known, by their spelling.
    constants: HashMap<String, Scalar>,
    /// The subscript that stands for each field's name.
    fields: HashMap<String, i64>,
    is_in_subscript: bool,
}

impl Executor<'_> {
    fn value(&mut self, term: &Term) -> Result<Value> {
        let span = term.span;
        self.state.operations.spend(STEPS_OF_A_TERM, span)?;
        if let Some(location) = self.place(term)? {
            return self.state.read(&location, span);
        }
        match (&term.kind, &term.operands[..]) {
            (Kind::Constant(text, integer), _) => Ok(Value::Scalar(self.constant(text, *integer))),
            (Kind::Block, terms) => terms.iter().try_fold(Value::UNIT, |_, term| self.value(term)),
            (Kind::Statement, [inner]) => match &inner.kind {
                Kind::Method(name) => self.method_call(name, inner, true),
                _ => self.value(inner),
            }
            .map(|_| Value::UNIT),
            (Kind::Let(variable, is_mutable), value) => {
                let value = self.values(value)?.pop().unwrap_or(Value::UNIT);
                self.variables.insert(*variable, self.state.new_variable(value, *is_mutable));
                Ok(Value::UNIT)
            }
            (Kind::Assign(symbol), [value, place]) => {
                self.assign(symbol, value, place, span).map(|()| Value::UNIT)
            }
            (Kind::Operator(symbol), operands) => self.operator(symbol, operands, span),
            (Kind::Cast(ty), operand) => {
                let operand = self.values(operand)?;
                self.compute((Class::Convert, &format!("as {ty}"), span), &operand)
            }
            (Kind::Call(path), arguments) => self.call(path, arguments, span),
            (Kind::Method(name), _) => self.method_call(name, term, false),
            (&Kind::Borrow(is_mutable), [place]) => {
                let location = self.location(place, true)?;
                if is_mutable && self.state.referent(&location, span)?.is_none() {
                    check_mutable(&location, span)?;
                }
                Ok(Value::Reference(Location { is_mutable, ..location }))
            }
            (Kind::Tuple, parts) => self.values(parts).map(Value::sequence),
            (Kind::Repeat, [part]) => {
                let rest = Rest::Each(self.value(part)?);
                Ok(Value::Parts(Rc::new(Parts { listed: BTreeMap::new(), rest })))
            }
            (Kind::Struct(names), operands) => {
                let mut values = self.values(operands)?;
                let rest = values.split_off(names.len()).pop().unwrap_or(Value::UNIT);
                names.iter().zip(values).try_fold(rest, |whole, (name, value)| {
                    let key = self.field(name);
                    self.state.with(whole, &[key], value, span)
                })
            }
            (Kind::Destructure(paths), [whole]) => {
                let (span, whole) = (whole.span, self.location(whole, false)?);
                let parts = paths.iter().map(|path| self.bound(whole.clone(), path, span));
                parts.collect::<Result<_>>().map(Value::sequence)
            }
            _ => Err(not_straight(span, "this expression")),
        }
    }

    fn values(&mut self, terms: &[Term]) -> Result<Vec<Value>> {
        terms.iter().map(|term| self.value(term)).collect()
    }

    /// `None` if the term is no place.
    fn place(&mut self, term: &Term) -> Result<Option<Location>> {
        Ok(Some(match (&term.kind, &term.operands[..]) {
            (Kind::Variable(variable), _) => self.variables[variable].clone(),
            (Kind::Field(name), [base]) => self.base(base)?.at(self.field(name)),
            (Kind::Index, [array]) => self.base(array)?,
            (Kind::Index, [array, subscript]) => {
                let array = self.base(array)?;
                self.element(array, subscript)?
            }
            (Kind::Deref, [pointer]) => {
                let pointer = self.location(pointer, false)?;
                let referent = self.state.referent(&pointer, term.span)?;
                // What a field in memory points to belongs to the same argument.
                let is_mutable = pointer.is_mutable && matches!(pointer.root, Root::Memory(_));
                referent.unwrap_or(Location { is_mutable, ..pointer })
            }
            _ => return Ok(None),
        }))
    }

    /// The place that `term` is, or else a temporary with its value.
    fn location(&mut self, term: &Term, is_mutable: bool) -> Result<Location> {
        match self.place(term)? {
            Some(location) => Ok(location),
            None => self.value(term).map(|value| self.state.new_variable(value, is_mutable)),
        }
    }

    /// The same, past any references.
    fn base(&mut self, term: &Term) -> Result<Location> {
        let location = self.location(term, false)?;
        self.state.follow(location, term.span)
    }

    fn element(&mut self, array: Location, subscript: &Term) -> Result<Location> {
        let outer = std::mem::replace(&mut self.is_in_subscript, true);
        let value = self.value(subscript)?;
        self.is_in_subscript = outer;
        // `a[[i, j]]` and `a[(i, j)]` are taken as `a[i][j]`.
        let keys = match value {
            Value::Parts(parts) => parts.listed.values().cloned().collect(),
            value => vec![value],
        };
        keys.iter().try_fold(array, |array, key| match self.state.scalars(key, subscript.span)?[..]
        {
            [key] => Ok(array.at(key)),
            _ => Err(not_straight(subscript.span, "this subscript")),
        })
    }

    /// What a pattern binds at the end of `path`. Once a pattern has looked through a reference, its
    /// names are references too.
    fn bound(&mut self, mut whole: Location, path: &[Kind], span: Span) -> Result<Value> {
        let mut borrows = false;
        for step in path {
            let referent = self.state.referent(&whole, span)?;
            (borrows, whole) = match step {
                Kind::Field(name) => (
                    borrows || referent.is_some(),
                    self.state.follow(whole, span)?.at(self.field(name)),
                ),
                _ => (false, referent.unwrap_or(whole)),
            };
        }
        if borrows { Ok(Value::Reference(whole)) } else { self.state.read(&whole, span) }
    }

    fn field(&mut self, name: &str) -> Scalar {
        let unused = -1 - self.fields.len() as i64;
        let named = |_| *self.fields.entry(name.to_owned()).or_insert(unused);
        Scalar::integer(name.parse().unwrap_or_else(named))
    }

    fn constant(&mut self, text: &str, integer: Option<i64>) -> Scalar {
        if let Some(value) = integer.or_else(|| *self.outline.constants.get(text)?) {
            return Scalar::integer(value);
        }
        let unknown = || self.state.operations.unknown(Origin::Constant);
        *self.constants.entry(text.to_owned()).or_insert_with(unknown)
    }

    fn assign(&mut self, symbol: &str, value: &Term, place: &Term, span: Span) -> Result<()> {
        let (mut value, name) = (self.value(value)?, &symbol[..symbol.len() - 1]);
        let target = if name.is_empty() { self.location(place, false)? } else { self.base(place)? };
        if !name.is_empty() {
            let old = self.state.read(&target, place.span)?;
            value = self.compute((Class::of_operator(name, 2), name, span), &[old, value])?;
        }
        self.state.write(&target, value, place.span)
    }

    fn operator(&mut self, symbol: &str, operands: &[Term], span: Span) -> Result<Value> {
        let mut values = vec![self.value(&operands[0])?];
        let writes = self.state.writes;
        values.extend(self.values(&operands[1..])?);
        // Both sides are computed, which is harmless unless the second changes something.
        if matches!(symbol, "&&" | "||") && self.state.writes != writes {
            return Err(not_straight(operands[1].span, "a change that may be skipped"));
        }
        self.compute((Class::of_operator(symbol, values.len()), symbol, span), &values)
    }

    fn compute(&mut self, operation: (Class, &str, Span), operands: &[Value]) -> Result<Value> {
        let mut scalars = Vec::new();
        for operand in operands {
            scalars.extend(self.state.scalars(operand, operation.2)?);
        }
        self.state.operations.compute(operation, &scalars, self.is_in_subscript).map(Value::Scalar)
    }
}

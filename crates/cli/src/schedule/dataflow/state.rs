//! Variables and memory, and the operations that reading and writing them takes.
//!
//! Variables are registers: moving a value is free, and a new value need not wait for the readers
//! of the old one. Memory is shared, so its accesses keep their order wherever they may meet.

use std::collections::BTreeMap;
use std::rc::Rc;

use proc_macro2::Span;
use syn::{Error, Result};

use super::memory::{Access, Memory};
use super::operations::{Operation, Operations};
use super::value::{Location, Origin, Parts, Rest, Root, Scalar, Value};
use crate::schedule::times::Class;

#[derive(Default)]
pub struct State {
    pub operations: Operations,
    /// How many writes there have been.
    pub writes: usize,
    variables: Vec<Value>,
    memories: Vec<Memory>,
}

impl State {
    pub fn new_variable(&mut self, value: Value, is_mutable: bool) -> Location {
        self.variables.push(value);
        Location { root: Root::Variable(self.variables.len() - 1), path: Vec::new(), is_mutable }
    }

    pub fn new_memory(&mut self, is_mutable: bool) -> Location {
        self.memories.push(Memory::default());
        Location { root: Root::Memory(self.memories.len() - 1), path: Vec::new(), is_mutable }
    }

    /// What `location` refers to, if it is known to hold a reference.
    pub fn referent(&mut self, location: &Location, span: Span) -> Result<Option<Location>> {
        self.operations.spend(1 + location.path.len(), span)?;
        let Root::Variable(variable) = location.root else { return Ok(None) };
        let value =
            location.path.iter().try_fold(&self.variables[variable], |value, key| match value {
                Value::Parts(parts) => parts.listed.get(&key.number),
                _ => None,
            });
        Ok(if let Some(Value::Reference(referent)) = value { Some(referent.clone()) } else { None })
    }

    /// Follows references, as `.` and `[]` do.
    pub fn follow(&mut self, mut location: Location, span: Span) -> Result<Location> {
        while let Some(referent) = self.referent(&location, span)? {
            location = referent;
        }
        Ok(location)
    }

    pub fn read(&mut self, location: &Location, span: Span) -> Result<Value> {
        self.operations.spend(1 + location.path.len(), span)?;
        let (whole, path) = match location.root {
            Root::Variable(variable) => (&self.variables[variable], &location.path[..]),
            Root::Memory(memory) => match self.memories[memory].known(&location.path) {
                Some(known) => known,
                None => return self.load(memory, location, span),
            },
        };
        let value =
            path.iter().try_fold(whole.clone(), |whole, &key| self.part(&whole, key, span))?;
        if let Value::Reference(referent) = &value {
            self.operations.spend(referent.path.len(), span)?;
        }
        Ok(value)
    }

    pub fn write(&mut self, location: &Location, value: Value, span: Span) -> Result<()> {
        check_mutable(location, span)?;
        self.writes += 1;
        match location.root {
            Root::Variable(variable) => {
                let whole = std::mem::replace(&mut self.variables[variable], Value::UNIT);
                self.variables[variable] = self.with(whole, &location.path, value, span)?;
            }
            Root::Memory(memory) => {
                let scalars = self.scalars(&value, span)?;
                let mut inputs = scalars.iter().filter_map(|scalar| scalar.operation()).collect();
                self.prepare(Access::Write, memory, location, &mut inputs, span)?;
                let store = self.add(Class::Store, "store", span, inputs)?;
                self.memories[memory].record(Access::Write, &location.path, store, Some(value));
            }
        }
        Ok(())
    }

    /// It is free. It is not known to be the same twice, since a call may have changed it.
    pub fn length(&mut self) -> Value {
        Value::Scalar(self.operations.unknown(Origin::Argument))
    }

    /// A function that may read whatever its arguments refer to, and write what they let it.
    pub fn call(&mut self, name: &str, mut arguments: Vec<Value>, span: Span) -> Result<Value> {
        let (mut inputs, mut touched) = (Vec::new(), Vec::new());
        while let Some(argument) = arguments.pop() {
            self.operations.spend(1, span)?;
            match argument {
                Value::Scalar(scalar) => inputs.extend(scalar.operation()),
                Value::Parts(parts) => arguments.extend(contents(&parts)),
                Value::Reference(location) => {
                    let access = if location.is_mutable { Access::Write } else { Access::Read };
                    match location.root {
                        Root::Variable(_) => arguments.push(self.read(&location, span)?),
                        Root::Memory(at) => {
                            self.prepare(access, at, &location, &mut inputs, span)?
                        }
                    }
                    touched.push((access, location));
                }
            }
        }
        let call = self.add(Class::Call, name, span, inputs)?;
        for (access, location) in touched {
            self.writes += usize::from(access == Access::Write);
            match location.root {
                Root::Memory(at) => self.memories[at].record(access, &location.path, call, None),
                // A variable that holds a reference keeps it, so that it can still be followed.
                _ if access == Access::Read || self.referent(&location, span)?.is_some() => {}
                Root::Variable(_) => {
                    let changed = self.result_of(call);
                    self.write(&location, changed, span)?;
                }
            }
        }
        Ok(self.result_of(call))
    }

    /// All that an operator needs of `value`, loading what it refers to.
    pub fn scalars(&mut self, value: &Value, span: Span) -> Result<Vec<Scalar>> {
        let (mut scalars, mut pending) = (Vec::new(), vec![value.clone()]);
        while let Some(value) = pending.pop() {
            self.operations.spend(1, span)?;
            match value {
                Value::Scalar(scalar) => scalars.push(scalar),
                Value::Reference(location) => pending.push(self.read(&location, span)?),
                Value::Parts(parts) => {
                    // The same contents may be arranged in other ways.
                    scalars.push(self.operations.unknown(Origin::Constant));
                    pending.extend(contents(&parts));
                }
            }
        }
        Ok(scalars)
    }

    /// `whole`, with `new` at `path` in it.
    pub fn with(&mut self, whole: Value, path: &[Scalar], new: Value, span: Span) -> Result<Value> {
        let Some((&key, rest)) = path.split_first() else { return Ok(new) };
        let old = if rest.is_empty() { Value::UNIT } else { self.part(&whole, key, span)? };
        let new = self.with(old, rest, new, span)?;
        let parts_of = |scalar| Rc::new(Parts { listed: BTreeMap::new(), rest: Rest::Of(scalar) });
        let mut parts = match whole {
            Value::Parts(parts) if key.number.base == 0 => parts,
            Value::Scalar(scalar) if key.number.base == 0 => parts_of(scalar),
            // It may be any element, so all of them now come from the store.
            _ => {
                let scalars =
                    [self.scalars(&whole, span)?, self.scalars(&new, span)?, vec![key]].concat();
                let inputs = scalars.iter().filter_map(|scalar| scalar.operation()).collect();
                let store = self.add(Class::Store, "store", span, inputs)?;
                parts_of(self.operations.unknown(Origin::Operation(store)))
            }
        };
        let copied = if Rc::strong_count(&parts) > 1 { parts.listed.len() } else { 0 };
        self.operations.spend(1 + copied, span)?;
        let listed = &mut Rc::make_mut(&mut parts).listed;
        // An element with an unknown subscript may be this one.
        while listed.last_key_value().is_some_and(|(key, _)| key.base != 0) {
            listed.pop_last();
        }
        listed.insert(key.number, new);
        Ok(Value::Parts(parts))
    }

    /// A field or an element of a value in registers. An unknown subscript takes a load.
    fn part(&mut self, whole: &Value, key: Scalar, span: Span) -> Result<Value> {
        if let Value::Parts(parts) = whole
            && let Some(part) = parts.listed.get(&key.number)
        {
            return Ok(part.clone());
        }
        let scalar = match whole {
            Value::Parts(parts) if key.number.base == 0 => match &parts.rest {
                Rest::Of(scalar) => *scalar,
                Rest::Each(part) => return Ok(part.clone()),
            },
            Value::Scalar(scalar) if key.number.base == 0 => *scalar,
            _ => {
                let operands = [self.scalars(whole, span)?, vec![key]].concat();
                let load = self.operations.compute((Class::Load, "load", span), &operands, true);
                return load.map(Value::Scalar);
            }
        };
        let number = self.operations.number(".", vec![scalar.number, key.number]);
        Ok(Value::Scalar(Scalar { number, ..scalar }))
    }

    fn load(&mut self, memory: usize, location: &Location, span: Span) -> Result<Value> {
        let mut inputs = Vec::new();
        self.prepare(Access::Read, memory, location, &mut inputs, span)?;
        let load = self.add(Class::Load, "load", span, inputs)?;
        let value = self.result_of(load);
        self.memories[memory].record(Access::Read, &location.path, load, Some(value.clone()));
        Ok(value)
    }

    /// Adds to `inputs` the subscripts of an access, and the accesses that it must follow.
    fn prepare(
        &mut self,
        access: Access,
        memory: usize,
        Location { path, .. }: &Location,
        inputs: &mut Vec<usize>,
        span: Span,
    ) -> Result<()> {
        let before = inputs.len();
        inputs.extend(path.iter().filter_map(|key| key.operation()));
        let steps = self.memories[memory].prepare(access, path, inputs);
        self.operations.spend(steps + path.len() + inputs.len() - before, span)
    }

    fn add(&mut self, class: Class, name: &str, span: Span, inputs: Vec<usize>) -> Result<usize> {
        self.operations.add(Operation { class, name: name.to_owned(), span, inputs })
    }

    fn result_of(&mut self, operation: usize) -> Value {
        Value::Scalar(self.operations.unknown(Origin::Operation(operation)))
    }
}

/// In code that compiles, a write to what seems immutable goes through an unknown reference.
pub fn check_mutable(location: &Location, span: Span) -> Result<()> {
    let message =
        "cannot tell what this changes: it is not in a `mut` variable or a `&mut` argument";
    if location.is_mutable { Ok(()) } else { Err(Error::new(span, message)) }
}

fn contents(parts: &Parts) -> impl Iterator<Item = Value> {
    let rest = match &parts.rest {
        Rest::Of(scalar) => Value::Scalar(*scalar),
        Rest::Each(value) => value.clone(),
    };
    parts.listed.values().cloned().chain([rest])
}

//! What is known about a value without running the code.

use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Clone)]
pub enum Value {
    Scalar(Scalar),
    /// A tuple, an array or a struct, whose parts may be ready at different times.
    Parts(Rc<Parts>),
    Reference(Location),
}

/// A value that is ready all at once. It may have fields or elements all the same.
#[derive(Clone, Copy)]
pub struct Scalar {
    pub number: ValueNumber,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Constant,
    Argument,
    Operation(usize),
}

/// Values with the same number are equal, and those that differ only in the offset are not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueNumber {
    /// Stands for an unknown, except that 0 stands for 0.
    pub base: usize,
    pub offset: i64,
}

#[derive(Clone)]
pub struct Parts {
    pub listed: BTreeMap<ValueNumber, Value>,
    pub rest: Rest,
}

/// The parts that are not listed.
#[derive(Clone)]
pub enum Rest {
    /// They are those of this value.
    Of(Scalar),
    /// Each is this value.
    Each(Value),
}

#[derive(Clone)]
pub struct Location {
    pub root: Root,
    /// Subscripts, and constants that stand for fields.
    pub path: Vec<Scalar>,
    pub is_mutable: bool,
}

#[derive(Clone, Copy)]
pub enum Root {
    Variable(usize),
    /// What one argument refers to.
    Memory(usize),
}

impl Value {
    pub const UNIT: Self = Self::Scalar(Scalar::integer(0));

    pub fn sequence(values: Vec<Self>) -> Self {
        let listed = (0..).map(ValueNumber::integer).zip(values).collect();
        Self::Parts(Rc::new(Parts { listed, rest: Rest::Of(Scalar::integer(0)) }))
    }
}

impl Scalar {
    pub const fn integer(value: i64) -> Self {
        Self { number: ValueNumber::integer(value), origin: Origin::Constant }
    }

    pub fn operation(self) -> Option<usize> {
        match self.origin {
            Origin::Operation(operation) => Some(operation),
            Origin::Constant | Origin::Argument => None,
        }
    }
}

impl ValueNumber {
    pub const fn integer(offset: i64) -> Self {
        Self { base: 0, offset }
    }

    pub fn as_integer(self) -> Option<i64> {
        (self.base == 0).then_some(self.offset)
    }
}

impl Location {
    pub fn at(mut self, key: Scalar) -> Self {
        self.path.push(key);
        self
    }
}

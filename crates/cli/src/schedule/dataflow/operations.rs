//! The graph as it grows, and the numbers of the values in it.

use std::collections::HashMap;

use proc_macro2::Span;
use syn::{Error, Result};

use super::value::{Origin, Scalar, ValueNumber};
use crate::schedule::times::Class;

const MOST_OPERATIONS: usize = 100_000;
/// A few lines can have millions of edges, or make a tuple that doubles in each.
const MOST_STEPS: usize = 3_000_000;

pub struct Operation {
    pub class: Class,
    /// The operator or the function.
    pub name: String,
    pub span: Span,
    /// Earlier operations, each once.
    pub inputs: Vec<usize>,
}

#[derive(Default)]
pub struct Operations {
    pub list: Vec<Operation>,
    bases: HashMap<(String, Vec<ValueNumber>), usize>,
    last_base: usize,
    first_with_result: HashMap<ValueNumber, usize>,
    steps: usize,
}

impl Operations {
    pub fn add(&mut self, mut operation: Operation) -> Result<usize> {
        self.spend(operation.inputs.len(), operation.span)?;
        if self.list.len() == MOST_OPERATIONS {
            let message = format!("the function has more than {MOST_OPERATIONS} operations");
            return Err(Error::new(operation.span, message));
        }
        operation.inputs.sort_unstable();
        operation.inputs.dedup();
        self.list.push(operation);
        Ok(self.list.len() - 1)
    }

    /// An operation whose result depends on `operands` alone. It is left out if they are all
    /// constants, or if `may_reuse` and the result is already there.
    pub fn compute(
        &mut self,
        (class, name, span): (Class, &str, Span),
        operands: &[Scalar],
        may_reuse: bool,
    ) -> Result<Scalar> {
        let numbers = Vec::from_iter(operands.iter().map(|operand| operand.number));
        let number = self.arithmetic(name, &numbers).unwrap_or_else(|| self.number(name, numbers));
        if operands.iter().all(|operand| operand.origin == Origin::Constant) {
            return Ok(Scalar { number, origin: Origin::Constant });
        }
        let operation = match self.first_with_result.get(&number) {
            Some(&earlier) if may_reuse => earlier,
            _ => {
                let inputs = operands.iter().filter_map(|operand| operand.operation()).collect();
                self.add(Operation { class, name: name.to_owned(), span, inputs })?
            }
        };
        self.first_with_result.entry(number).or_insert(operation);
        Ok(Scalar { number, origin: Origin::Operation(operation) })
    }

    /// The same for the same name and operands.
    pub fn number(&mut self, name: &str, operands: Vec<ValueNumber>) -> ValueNumber {
        let unused = self.unknown(Origin::Constant).number.base;
        ValueNumber {
            base: *self.bases.entry((name.to_owned(), operands)).or_insert(unused),
            offset: 0,
        }
    }

    /// A value that is not known to equal any other.
    pub fn unknown(&mut self, origin: Origin) -> Scalar {
        self.last_base += 1;
        Scalar { number: ValueNumber { base: self.last_base, offset: 0 }, origin }
    }

    pub fn spend(&mut self, steps: usize, span: Span) -> Result<()> {
        self.steps += steps;
        if self.steps > MOST_STEPS {
            let limit = format!("following its values takes more than {MOST_STEPS} steps");
            return Err(Error::new(span, format!("the function is too large: {limit}")));
        }
        Ok(())
    }

    /// Enough to tell `a[i]` from `a[i + 1]`, and `a[2 * 3]` from `a[5]`.
    fn arithmetic(&mut self, name: &str, operands: &[ValueNumber]) -> Option<ValueNumber> {
        let (a, b) = match *operands {
            [a] if name == "as usize" && a.base == 0 => return Some(a),
            [a, b] => (a, b),
            _ => return None,
        };
        let offset = match (name, a.base, b.base) {
            ("+", ..) => a.offset.checked_add(b.offset),
            ("-", ..) => a.offset.checked_sub(b.offset),
            ("*", 0, 0) => a.offset.checked_mul(b.offset),
            ("/", 0, 0) => a.offset.checked_div(b.offset),
            ("%", 0, 0) => a.offset.checked_rem(b.offset),
            _ => None,
        }?;
        let base = match (name, a.base, b.base) {
            (_, base, 0) | ("+", 0, base) => base,
            _ => {
                self.number(
                    name,
                    vec![ValueNumber { offset: 0, ..a }, ValueNumber { offset: 0, ..b }],
                )
                .base
            }
        };
        Some(ValueNumber { base, offset })
    }
}

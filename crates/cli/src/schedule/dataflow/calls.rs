//! Calls: of the numbers' own methods, of constructors, and of functions that could do anything.

use cenju_compiler::terms::Term;
use proc_macro2::Span;
use syn::Result;

use super::Executor;
use super::value::{Location, Value};
use crate::schedule::times::Class;

impl Executor<'_> {
    pub(super) fn call(
        &mut self,
        path: &[String],
        arguments: &[Term],
        span: Span,
    ) -> Result<Value> {
        let (name, arguments) = (&path[path.len() - 1], self.values(arguments)?);
        match Class::of_method(name) {
            // `f64::sqrt(x)` is known, but a bare `sqrt(x)` is the user's.
            Some(class) if path.len() > 1 => self.arithmetic((class, name, span), &arguments),
            _ if name.starts_with(char::is_uppercase) => Ok(Value::sequence(arguments)),
            _ => self.state.call(name, arguments, span),
        }
    }

    pub(super) fn method_call(
        &mut self,
        name: &str,
        call: &Term,
        is_discarded: bool,
    ) -> Result<Value> {
        let (span, first, arguments) = (call.span, &call.operands[0], &call.operands[1..]);
        let receiver = self.base(first)?;
        let changes_receiver = self.outline.changes_receiver.get(name).copied();
        // A slice's `rotate_left` changes it, and an integer's has a result that is used.
        let rotates_slice = is_discarded && name.starts_with("rotate_");
        let is_standard = changes_receiver != Some(true) && !rotates_slice;
        match (name, arguments, Class::of_method(name)) {
            ("clone", [], _) => self.state.read(&receiver, span),
            ("len", [], _) => Ok(self.state.length()),
            (_, _, Some(class)) if is_standard => {
                let mut operands = vec![self.state.read(&receiver, first.span)?];
                operands.extend(self.values(arguments)?);
                self.arithmetic((class, name, span), &operands)
            }
            _ => {
                let is_mutable = receiver.is_mutable && changes_receiver != Some(false);
                let mut arguments = self.values(arguments)?;
                arguments.push(Value::Reference(Location { is_mutable, ..receiver }));
                self.state.call(name, arguments, span)
            }
        }
    }

    fn arithmetic(&mut self, operation: (Class, &str, Span), operands: &[Value]) -> Result<Value> {
        if let ((_, "pow" | "powi", span), [base, Value::Scalar(power)]) = (operation, operands)
            && let Some(power @ 1..) = power.number.as_integer()
        {
            // By squaring, from the highest bit of the power down.
            let mut result = base.clone();
            for bit in (0..power.ilog2()).rev() {
                result = self.compute((Class::Multiply, "*", span), &[result.clone(), result])?;
                if power >> bit & 1 == 1 {
                    result = self.compute((Class::Multiply, "*", span), &[result, base.clone()])?;
                }
            }
            return Ok(result);
        }
        self.compute(operation, operands)
    }
}

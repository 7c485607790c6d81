//! Calls: of the numbers' own methods, of constructors, and of functions that could do anything.

use proc_macro2::Span;
use syn::{Expr, ExprCall, ExprMethodCall, Result};

use super::Reader;
use super::syntax::not_straight;
use super::value::{Location, Value};
use crate::schedule::times::Class;

impl Reader<'_> {
    pub(super) fn call(&mut self, call: &ExprCall, span: Span) -> Result<Value> {
        let Expr::Path(function) = &*call.func else {
            return Err(not_straight(self.spans.of(&call.func), "a call of anything but a name"));
        };
        let last = function.path.segments.last();
        let name = last.map(|last| last.ident.to_string()).unwrap_or_default();
        let mut arguments = self.values(&call.args)?;
        // `f64::sqrt(x)` is known, but a bare `sqrt(x)` is the user's.
        let is_qualified = function.path.segments.len() > 1;
        match Class::of_method(&name) {
            Some(class) if is_qualified => self.arithmetic((class, &name, span), &arguments),
            _ if name.starts_with(char::is_uppercase) => Ok(Value::sequence(arguments)),
            _ => {
                // A closure in a variable is an input too.
                arguments.push(self.value(&call.func)?);
                self.state.call(&name, arguments, span)
            }
        }
    }

    pub(super) fn method_call(
        &mut self,
        call: &ExprMethodCall,
        span: Span,
        is_discarded: bool,
    ) -> Result<Value> {
        let (name, receiver) = (call.method.to_string(), self.base(&call.receiver)?);
        let changes_receiver = self.outline.changes_receiver.get(&name).copied();
        // A slice's `rotate_left` changes it, and an integer's has a result that is used.
        let rotates_slice = is_discarded && name.starts_with("rotate_");
        let is_standard = changes_receiver != Some(true) && !rotates_slice;
        match (name.as_str(), call.args.first()) {
            ("get_unchecked" | "get_unchecked_mut", Some(subscript)) => {
                self.element(receiver, subscript).map(Value::Reference)
            }
            ("clone", None) => self.state.read(&receiver, span),
            ("len", None) => Ok(self.state.length()),
            _ if is_standard && let Some(class) = Class::of_method(&name) => {
                let mut operands = vec![self.state.read(&receiver, self.spans.of(&call.receiver))?];
                operands.extend(self.values(&call.args)?);
                self.arithmetic((class, &name, span), &operands)
            }
            _ => {
                let is_mutable = receiver.is_mutable && changes_receiver != Some(false);
                let mut arguments = self.values(&call.args)?;
                arguments.push(Value::Reference(Location { is_mutable, ..receiver }));
                self.state.call(&name, arguments, span)
            }
        }
    }

    fn arithmetic(&mut self, operation: (Class, &str, Span), operands: &[Value]) -> Result<Value> {
        if let ((_, "pow" | "powi", span), [base, Value::Word(power)]) = (operation, operands)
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

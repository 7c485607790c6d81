//! Reads a function as a graph of operations, by running it on values that stand for any.

mod calls;
mod expressions;
mod memory;
mod operations;
mod patterns;
mod state;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

use std::collections::HashMap;

pub use operations::Operation;
use state::State;
use syn::{Block, Expr, FnArg, Result, Stmt};
use syntax::{Spans, not_straight, skip_assertion};
use value::{Location, Origin, Value};

use super::outline::{Function, Outline, borrows_mutably, points_mutably};

/// In the order of the source, so each follows its inputs.
pub fn operations(function: Function<'_>, outline: &Outline<'_>) -> Result<Vec<Operation>> {
    let mut reader = Reader {
        outline,
        state: State::default(),
        spans: Spans::default(),
        variables: HashMap::new(),
        declared: Vec::new(),
        globals: HashMap::new(),
        fields: HashMap::new(),
        is_in_subscript: false,
    };
    function.signature.inputs.iter().try_for_each(|argument| reader.argument(argument))?;
    match &function.body.stmts[..] {
        [statements @ .., Stmt::Expr(Expr::Return(last), _)] => {
            reader.statements(statements)?;
            last.expr.as_ref().map(|result| reader.value(result)).transpose()?;
        }
        statements => drop(reader.statements(statements)?),
    }
    Ok(reader.state.operations.list)
}

struct Reader<'a> {
    outline: &'a Outline<'a>,
    state: State,
    spans: Spans,
    /// For each name, the variables that have it. The last shadows the others.
    variables: HashMap<String, Vec<Location>>,
    /// The names in scope, in the order of their declarations.
    declared: Vec<String>,
    /// The constants and statics that have been named.
    globals: HashMap<String, Location>,
    /// The subscript that stands for each field's name.
    fields: HashMap<String, i64>,
    is_in_subscript: bool,
}

impl Reader<'_> {
    fn argument(&mut self, argument: &FnArg) -> Result<()> {
        let reference = match argument {
            FnArg::Receiver(receiver) => borrows_mutably(receiver),
            FnArg::Typed(typed) => points_mutably(&typed.ty),
        };
        let value = match reference {
            Some(is_mutable) => Value::Reference(self.state.new_memory(is_mutable)),
            None => Value::Word(self.state.operations.unknown(Origin::Argument)),
        };
        match argument {
            FnArg::Receiver(receiver) => {
                self.declare("self".to_owned(), value, receiver.mutability.is_some());
                Ok(())
            }
            FnArg::Typed(typed) => {
                let whole = self.state.new_variable(value, false);
                self.bind(&typed.pat, whole, false)
            }
        }
    }

    fn block(&mut self, block: &Block) -> Result<Value> {
        let outer = self.declared.len();
        let value = self.statements(&block.stmts)?;
        for name in self.declared.drain(outer..) {
            self.variables.entry(name).or_default().pop();
        }
        Ok(value)
    }

    fn statements(&mut self, statements: &[Stmt]) -> Result<Value> {
        let mut value = Value::UNIT;
        for statement in statements {
            match statement {
                Stmt::Expr(expr @ Expr::MethodCall(call), Some(_)) => {
                    let span = self.spans.of(expr);
                    self.method_call(call, span, true)?;
                }
                Stmt::Expr(expr, Some(_)) => drop(self.value(expr)?),
                Stmt::Expr(expr, None) => value = self.value(expr)?,
                Stmt::Macro(statement) => skip_assertion(&statement.mac)?,
                Stmt::Item(_) => {}
                Stmt::Local(local) => match &local.init {
                    None => self.declare_unset(&local.pat)?,
                    Some(syn::LocalInit { diverge: Some((keyword, _)), .. }) => {
                        return Err(not_straight(keyword.span, "a branch"));
                    }
                    Some(init) => {
                        let whole = self.location(&init.expr)?;
                        self.bind(&local.pat, whole, false)?;
                    }
                },
            }
        }
        Ok(value)
    }

    fn declare(&mut self, name: String, value: Value, is_mutable: bool) {
        let variable = self.state.new_variable(value, is_mutable);
        self.variables.entry(name.clone()).or_default().push(variable);
        self.declared.push(name);
    }
}

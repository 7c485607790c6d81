//! Writes statements and expressions of the IR back as Rust.

use proc_macro2::TokenStream;

use super::names::witness;
use super::{Emitter, code};
use crate::ir::{Access, Adaptor, Expr, Let, Loop, Node, Place, Stmt, VariableId};

/// What differs between the copies of the user's code.
pub(super) trait Dialect: Sized {
    fn emitter(&self) -> &Emitter<'_>;

    fn variable(&self, variable: VariableId) -> TokenStream;

    /// A place expression.
    fn element(&self, access: &Access, is_write: bool) -> TokenStream;

    fn for_loop(&self, inner: &Loop) -> TokenStream {
        self.loop_as_written(inner)
    }

    /// Statements to go before the one that evaluates `node`.
    fn before(&self, _: Node<'_>) -> TokenStream {
        TokenStream::new()
    }

    fn stmts(&self, stmts: &[Stmt]) -> TokenStream {
        stmts.iter().map(|stmt| self.stmt(stmt)).collect()
    }

    fn stmt(&self, stmt: &Stmt) -> TokenStream {
        let before = self.before(Node::Stmt(stmt));
        let stmt = match stmt {
            Stmt::Loop(inner) => self.for_loop(inner),
            Stmt::If { condition, then, otherwise } => {
                let otherwise = (!otherwise.is_empty()).then(|| self.stmts(otherwise)).into_iter();
                let (condition, then) = (self.expr(condition), self.stmts(then));
                code!(if #condition { #then } #(else { #otherwise })*)
            }
            Stmt::Let(binding) => self.binding(binding),
            Stmt::Assign { place, operator, value } => {
                let place = match place {
                    Place::Local(local) => self.variable(*local),
                    Place::Element(access) => self.element(access, true),
                };
                let (operator, value) = (&self.emitter().source[operator.token], self.expr(value));
                code!(#place #operator #value;)
            }
        };
        code!(#before #stmt)
    }

    fn loop_as_written(&self, inner: &Loop) -> TokenStream {
        let (counter, ty) =
            (self.variable(inner.counter), witness(self.emitter().region[inner.counter].ty));
        let (start, end, body) =
            (self.expr(&inner.start), self.expr(&inner.end), self.stmts(&inner.body));
        let range = if inner.is_inclusive { code!(..=) } else { code!(..) };
        let adapt = |range: TokenStream, adaptor: &Adaptor| {
            let (name, argument) = match adaptor {
                Adaptor::Rev(name) => (name, None),
                Adaptor::StepBy(name, step) => (name, Some(self.expr(step))),
            };
            let name = &self.emitter().source[*name];
            code!((#range).#name(#argument))
        };
        let range = inner.adaptors.iter().fold(code!(#start #range #end), adapt);
        code!(for #counter in #range { #ty.is(&#counter); #body })
    }

    /// The witness gives a local the same type in each copy, even in one that has dropped its uses.
    fn binding(&self, Let { variable, annotation, value }: &Let) -> TokenStream {
        let (name, ty) = (self.variable(*variable), witness(self.emitter().region[*variable].ty));
        let (annotation, value) =
            (annotation.iter().map(|&ty| &self.emitter().source[ty]), self.expr(value));
        code!(let mut #name #(: #annotation)* = #value; #ty.is(&#name);)
    }

    fn expr(&self, expr: &Expr) -> TokenStream {
        let source = self.emitter().source;
        match expr {
            Expr::Literal { token, .. } => source[*token].clone(),
            Expr::Variable(variable) => self.variable(*variable),
            Expr::Element(access) => self.element(access, false),
            Expr::Paren(inner) => {
                let inner = self.expr(inner);
                code!((#inner))
            }
            Expr::Unary(operator, operand) => {
                let (operator, operand) = (&source[operator.token], self.expr(operand));
                code!(#operator #operand)
            }
            Expr::Binary(left, operator, right) => {
                let (left, operator, right) =
                    (self.expr(left), &source[operator.token], self.expr(right));
                code!(#left #operator #right)
            }
            Expr::Cast { operand, target, .. } => {
                let (operand, target) = (self.expr(operand), &source[*target]);
                code!(#operand as #target)
            }
            Expr::Method(call) => {
                let (receiver, name) = (self.expr(&call.receiver), &source[call.name]);
                let arguments = call.arguments.iter().map(|argument| self.expr(argument));
                code!(#receiver.#name(#(#arguments),*))
            }
            Expr::If { condition, then, otherwise } => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|part| self.expr(part));
                code!(if #condition #then else #otherwise)
            }
            Expr::Block(bindings, tail) => {
                let bindings = bindings.iter().flat_map(|binding| {
                    [self.before(Node::Expr(&binding.value)), self.binding(binding)]
                });
                let (before, tail) = (self.before(Node::Expr(tail)), self.expr(tail));
                code!({ #(#bindings)* #before #tail })
            }
        }
    }
}

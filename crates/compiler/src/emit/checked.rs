//! Evaluates the user's arithmetic before a region, where it must not panic. Each operation is
//! tested first, and `?` leaves the enclosing closure with `None` if it might.

use proc_macro2::{Literal, TokenStream};

use super::Emitter;
use crate::collections::Set;

use super::trees::Scope;
use crate::analysis::Sort;
use crate::ir::{Apply, Expr, Form, Invariant, Node, Stmt, VariableKind};
use crate::math::Symbol;
use crate::names::fill;
use crate::names::{code, witness};

impl Emitter<'_> {
    /// Defines the symbols of one sort.
    pub(super) fn invariants(&self, sort: Sort) -> TokenStream {
        let own = self.model.invariants.iter().filter(|(_, (_, own))| *own == sort);
        let define = |(&index, (invariant, _)): (&usize, &(Invariant, Sort))| {
            let name = self.symbol(Symbol::Invariant(index));
            match sort {
                Sort::Integer => {
                    let value = self.evaluate(invariant, code!(__cenju::integer_of));
                    code!(let #name = __Int::invariant(#value)?;)
                }
                Sort::Truth => {
                    let value = self.evaluate(invariant, code!(__cenju::truth_of));
                    code!(let #name = __Int(#value.unwrap_or(0));)
                }
            }
        };
        own.map(define).collect()
    }

    /// An `Option` of what `convert` makes of a reference to the value.
    pub(super) fn evaluate(&self, invariant: &Invariant, convert: TokenStream) -> TokenStream {
        let lets = invariant.lets.iter().map(|stmt| self.checked_definition(stmt));
        let (copies, value) = (self.copies(invariant.nodes()), self.checked(&invariant.value));
        code!((|| { #copies #(#lets)* #convert(&#value) })())
    }

    /// Gives the variables from outside that `nodes` mention their own types again.
    pub(super) fn copies<'n>(&self, nodes: impl Iterator<Item = Node<'n>>) -> TokenStream {
        let ids = Set::from_iter(nodes.flat_map(Node::variables)).into_iter().filter(|id| {
            matches!(
                self.region[*id].kind,
                VariableKind::Captured { .. } | VariableKind::Length { .. }
            ) && !self.assigned.contains(id)
        });
        let (names, inputs): (Vec<_>, Vec<_>) =
            ids.map(|id| (self.value(id), self.beside("input", id))).unzip();
        code!(#(let #names = __cenju::Copied::get(&#inputs);)*)
    }

    /// A `let`, or an assignment to a variable.
    pub(super) fn checked_definition(&self, stmt: &Stmt) -> TokenStream {
        match stmt {
            Stmt::Let { variable, annotation, value } => {
                let (name, ty) = (self.value(*variable), witness(self.region[*variable].ty));
                let annotation = annotation.iter().map(|&ty| &self.source[ty]);
                // The jump or the panic by which the original avoids an unassigned variable may have been cut out.
                let zero = || code!(::core::result::Result::ok(#ty.primitive(""))?.zeroed());
                let value = value.as_ref().map_or_else(zero, |value| self.checked(value));
                code!(let mut #name #(: #annotation)* = #value; if false && __cenju::never() { #ty.is(&#name); })
            }
            Stmt::Assign { place, operator, value } => {
                let (place, token, value) =
                    (self.checked(place), &self.source[operator.token], self.checked(value));
                match operator.symbol.trim_end_matches('=') {
                    "" => code!(#place #token #value;),
                    symbol => {
                        code!({ let __right = #value; __cenju::precheck(#symbol, &#place, &__right)?; #place #token __right; })
                    }
                }
            }
            _ => unreachable!("nothing else is a definition"),
        }
    }

    /// For an expression that [can be checked](Expr::can_be_checked).
    pub(super) fn checked(&self, expr: &Expr) -> TokenStream {
        match expr {
            Expr::Block(_, Some(tail)) => self.checked(tail),
            Expr::Element(access) => {
                let (view, ty) = (self.view(access.array), witness(access.element));
                let subscripts =
                    access.subscripts.iter().enumerate().map(|(dimension, subscript)| {
                        let (dimension, subscript) =
                            (Literal::usize_unsuffixed(dimension), self.checked(subscript));
                        code!(#view.position(#dimension, #subscript)?)
                    });
                let subscripts = code!(let __subscripts = [#(#subscripts),*];);
                match access.field.as_ref().map(|&(_, member)| &self.source[member]) {
                    // A field may be packed, and then cannot be borrowed.
                    Some(member) => {
                        code!(({ #subscripts unsafe { __cenju::read_number(&raw const (*#view.pointer(#ty, __subscripts)).#member) } }?))
                    }
                    None => code!((*{ #subscripts unsafe { #view.at(#ty, __subscripts) } })),
                }
            }
            // Under a cast, a literal has the cast's type only as long as it keeps its shape.
            Expr::Unary(..) if is_signed_literal(expr) => Scope::new(self).expr(expr),
            Expr::Unary(operator, operand) => {
                let name = if operator.symbol == "-" { "neg" } else { "!" };
                let (token, operand) = (&self.source[operator.token], self.checked(operand));
                code!(({ let __right = #operand; __cenju::precheck(#name, &__right, &__right)?; #token __right }))
            }
            Expr::Binary(left, operator, right) => {
                let (symbol, token) = (operator.symbol, &self.source[operator.token]);
                let (left, right) = (self.checked(left), self.checked(right));
                match symbol {
                    "&&" | "||" => code!((#left #token #right)),
                    // A comparison moves nothing.
                    "<" | "<=" | "==" | "!=" | ">=" | ">" => code!(({
                        let (__left, __right) = (&#left, &#right);
                        __cenju::precheck(#symbol, __left, __right)?;
                        *__left #token *__right
                    })),
                    _ => tested(symbol, [left, right], code!(__left #token __right)),
                }
            }
            Expr::Apply(Apply {
                form: Form::Method(name @ ("div_ceil" | "min" | "max"), _),
                template,
                operands,
            }) => {
                let call = fill(
                    self.source[*template].clone(),
                    &mut [code!(__left), code!(__right)].into_iter(),
                );
                tested(name, [0, 1].map(|place| self.checked(&operands[place])), call)
            }
            Expr::Apply(Apply { template, operands, .. }) => fill(
                self.source[*template].clone(),
                &mut operands.iter().map(|operand| self.checked(operand)),
            ),
            Expr::If { condition, then, otherwise } => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|part| self.checked(part));
                code!((if #condition { #then } else { #otherwise }))
            }
            _ => Scope::new(self).expr(expr),
        }
    }
}

fn is_signed_literal(expr: &Expr) -> bool {
    match expr {
        Expr::Unary(_, inner) => is_signed_literal(inner),
        Expr::Block(stmts, Some(inner)) => stmts.is_empty() && is_signed_literal(inner),
        _ => matches!(expr, Expr::Literal { .. }),
    }
}

fn tested(symbol: &str, [left, right]: [TokenStream; 2], operation: TokenStream) -> TokenStream {
    code!(({
        let (__left, __right) = (#left, #right);
        __cenju::precheck(#symbol, &__left, &__right)?;
        #operation
    }))
}

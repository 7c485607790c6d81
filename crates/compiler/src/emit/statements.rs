//! The user's statements on the fast path.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;

use super::trees::Scope;

use crate::ir::{
    Access, Apply, Arm, ArrayId, Expr, Node, Operation, Operator, Requirement, Stmt, VariableId,
    VariableKind,
};
use crate::names::{code, fill, known, seemingly_finite, witness};
use crate::schedule::Tree;

impl Scope<'_> {
    pub(super) fn stmt(&self, stmt: &Stmt) -> TokenStream {
        let emitter = self.emitter;
        if let Some(logged) = self.logged(stmt) {
            return logged;
        }
        if self.rewrites.is_some_and(|rewrites| rewrites.omits(stmt)) {
            return TokenStream::new();
        }
        match stmt {
            Stmt::Loop(_) | Stmt::If { .. } => self.tree(&Tree::of(stmt)),
            // The witness gives a local the type that it has in the original, which has more uses.
            Stmt::Let { variable, annotation, value } => {
                let (name, ty) = (emitter.value(*variable), emitter.region[*variable].ty);
                let (witness, known, annotation) =
                    (witness(ty), known(ty), annotation.iter().map(|&ty| &emitter.source[ty]));
                let zeroed = || {
                    (emitter.context.numbers.contains(variable)
                        || self.slot(*variable, true).is_some())
                    .then(|| code!(#known.zeroed()))
                };
                let tie = (!emitter.region.untied.contains(variable))
                    .then(|| code!(#witness.is(&#name);));
                match value.as_ref().map(|value| self.value(value)).or_else(zeroed) {
                    Some(value) => {
                        let write_back = self.write_back(*variable);
                        // In reachable code, that would also tie the lifetimes in its type.
                        let tie =
                            match emitter.has_calls && emitter.region[*variable].number.is_none() {
                                true => Some(code!(if false && __cenju::never() { #tie })),
                                false => tie,
                            };
                        code!(let mut #name #(: #annotation)* = #value; #tie #write_back)
                    }
                    None => {
                        code!(let mut #name #(: #annotation)*; if false && __cenju::never() { #tie })
                    }
                }
            }
            // Nothing can be moved out from behind a reference, so the old value is copied. A probe shows that it can be.
            Stmt::Assign { place: place @ Expr::Variable(id), value, .. }
                if emitter.region[*id].is_exclusive() && Node::Stmt(stmt).reassigns(*id) =>
            {
                let (place, value) =
                    (self.expr(place), Scope { old_value: Some(*id), ..*self }.value(value));
                code!({ let __old = &#place; let __old = unsafe { __cenju::duplicate(__old) }; #place = #value; })
            }
            Stmt::Assign { place, operator, value } => self.assignment(place, *operator, value),
            Stmt::Eval(value) => {
                let value = self.expr(value);
                code!(#value;)
            }
            Stmt::Break(counter) | Stmt::Continue(counter) => {
                let label = emitter.label(*counter);
                if matches!(stmt, Stmt::Break(_)) {
                    code!(break #label;)
                } else {
                    code!(continue #label;)
                }
            }
            Stmt::Require(required) => self.requirement(required),
            Stmt::Swap(arrays) => self.swap(*arrays),
        }
    }

    pub(super) fn swap(&self, arrays: [ArrayId; 2]) -> TokenStream {
        let emitter = self.emitter;
        let [left, right] = arrays.map(|id| emitter.view(id));
        let [one, other] = arrays.map(|id| emitter.beside_array("tag", id));
        let replicas = emitter.is_distributed().then(|| {
            let [left, right] = arrays.map(|id| emitter.replica(id));
            code!(::core::mem::swap(&mut #left, &mut #right);)
        });
        code!(unsafe { __cenju::swap(&mut #left, &mut #right) }; (#one, #other) = (#other, #one); #replicas)
    }

    fn assignment(&self, target: &Expr, operator: Operator, value: &Expr) -> TokenStream {
        let (place, symbol, tokens) = (
            self.operand(target, operator),
            &self.emitter.source[operator.token],
            self.value(value),
        );
        let flag = target
            .root()
            .filter(|id| self.emitter.flagged.contains(id))
            .map(|id| self.emitter.flag(id))
            .into_iter();
        let write_back = target.root().and_then(|id| self.write_back(id));
        // For a type that is not primitive the place comes first, and is borrowed while the value
        // may still read it.
        let region = self.emitter.region;
        let is_read_again = target.element().is_some_and(|own| {
            let is_same = |other: &&Access| region[other.array].class == region[own.array].class;
            Node::Expr(value).elements().iter().any(is_same)
        });
        let assignment = match region.operations.get(&operator.token) {
            None => code!(#place #symbol #tokens;),
            Some(Operation { site, .. }) if is_read_again => {
                let name = Ident::new("__value", *site);
                code!({ let #name = #tokens; #place #symbol #name; })
            }
            // Brackets around the value would be linted as needless.
            Some(Operation { site, .. }) => {
                let value = code!(as *site => (#tokens,).0);
                code!(#place #symbol #value;)
            }
        };
        code!(#assignment #(#flag = true;)* #write_back)
    }

    fn requirement(
        &self,
        Requirement { id, condition, failure, is_for_debugging, .. }: &Requirement,
    ) -> TokenStream {
        let Some(failure) = failure.as_ref().filter(|_| !self.emitter.model.guarded.contains(id))
        else {
            return self.dropped(condition);
        };
        let (condition, failure) = (self.expr(condition), self.expr(failure));
        let check = code!(if #condition {} else { #failure; });
        if *is_for_debugging { code!(if ::core::cfg!(debug_assertions) { #check }) } else { check }
    }

    /// What is left of an expression whose value the model supplies.
    pub(super) fn dropped(&self, expr: &Expr) -> TokenStream {
        let has_statements = Node::Expr(expr).any(|node| matches!(node, Node::Stmt(_)));
        // Some witnesses learn their types from nothing but the fast path.
        if !has_statements && !Node::Expr(expr).has_form(|_| true) {
            return TokenStream::new();
        }
        let expr = self.expr(expr);
        if has_statements {
            code!(let _ = #expr;)
        } else {
            code!(if false && __cenju::never() { let _ = #expr; })
        }
    }

    pub(super) fn variable(&self, id: VariableId) -> TokenStream {
        let (emitter, value) = (self.emitter, || self.emitter.value(id).into_token_stream());
        match emitter.region[id].kind {
            VariableKind::Bound(token)
            | VariableKind::Item { path: token, is_associated: false } => {
                emitter.source[token].clone()
            }
            VariableKind::Item { path, .. } => {
                let (ty, path) = (witness(emitter.region[id].ty), &emitter.source[path]);
                code!(#ty.pass(#path))
            }
            VariableKind::Exclusive { .. } if self.old_value == Some(id) => {
                code!((unsafe { __cenju::duplicate(&__old) }))
            }
            VariableKind::Exclusive { .. } => {
                let input = emitter.beside("input", id);
                code!((*unsafe { __cenju::Exclusive::get(&#input) }))
            }
            VariableKind::Borrowed(_) => {
                let value = value();
                code!((*#value))
            }
            _ => value(),
        }
    }

    /// One that generated code goes on to use.
    pub(super) fn value(&self, value: &Expr) -> TokenStream {
        let tokens = self.expr(value);
        if self.emitter.region.never_gives(value) { seemingly_finite(tokens) } else { tokens }
    }

    /// An operation's span runs from its first token to its last, and a panic has that location.
    fn operand(&self, operand: &Expr, operator: Operator) -> TokenStream {
        let tokens = self.expr(operand);
        match self.emitter.region.operations.get(&operator.token) {
            Some(Operation { site, ty: Some(_) }) if operator.may_panic() => {
                // Brackets that it has already need only be claimed for the user.
                let is_bracketed = matches!(
                    operand,
                    Expr::Unary(..)
                        | Expr::Binary(..)
                        | Expr::Element(Access { is_respelt: false, .. })
                );
                match tokens.clone().into_iter().next().filter(|_| is_bracketed) {
                    Some(TokenTree::Group(mut group)) => {
                        group.set_span(*site);
                        group.into_token_stream()
                    }
                    _ => code!(as *site => (#tokens)),
                }
            }
            _ => tokens,
        }
    }

    /// It needs no brackets around it, wherever it stands.
    pub(super) fn expr(&self, expr: &Expr) -> TokenStream {
        let source = self.emitter.source;
        let logged = self.replay.and_then(|replay| replay.value(expr));
        if let Some(operand) = logged.or_else(|| self.rewrites?.of(expr)) {
            return operand;
        }
        match expr {
            // Its statements have run already.
            Expr::Block(_, Some(tail)) if self.replay.is_some() => self.expr(tail),
            Expr::Literal { token, .. } => source[*token].clone(),
            Expr::Variable(variable) => self.variable(*variable),
            Expr::Extent(array, dimension) => {
                let view = self.emitter.view(*array);
                code!(#view.length(#dimension))
            }
            Expr::Element(access) => self.element(access),
            Expr::Unary(operator, operand) => {
                let (symbol, operand) = (&source[operator.token], self.operand(operand, *operator));
                code!((#symbol #operand))
            }
            Expr::Binary(left, operator, right) => {
                let [left, right] = [left, right].map(|operand| self.operand(operand, *operator));
                let symbol = &source[operator.token];
                code!((#left #symbol #right))
            }
            Expr::Apply(Apply { template, operands, .. }) => fill(
                source[*template].clone(),
                &mut operands.iter().map(|operand| self.expr(operand)),
            ),
            Expr::If { condition, then, otherwise } => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|part| self.expr(part));
                code!((if #condition { #then } else { #otherwise }))
            }
            Expr::Match(scrutinee, arms) => {
                let arms = arms.iter().map(|Arm { pattern, guard, body, .. }| {
                    let (pattern, guard, body) = (
                        &source[*pattern],
                        guard.iter().map(|guard| self.expr(guard)),
                        self.expr(body),
                    );
                    code!(#pattern #(if #guard)* => #body,)
                });
                let scrutinee = self.expr(scrutinee);
                code!((match #scrutinee { #(#arms)* }))
            }
            Expr::Block(stmts, tail) => {
                let stmts = TokenStream::from_iter(stmts.iter().map(|stmt| self.stmt(stmt)));
                let tail = tail.as_ref().map(|tail| self.expr(tail));
                code!(({ #stmts #tail }))
            }
        }
    }
}

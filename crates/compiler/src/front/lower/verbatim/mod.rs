//! Code that is not lowered, and stays as the user wrote it.
//!
//! To divide a loop, it is enough to know what its body does to memory that outlives an iteration. So any
//! expression can be one opaque operation of the IR, whose operands are the places that it takes from
//! around it. Three things make that sound:
//!
//! - The [effect analysis](crate::program) shows that it reaches nothing but those.
//! - A guard shows that their types are those that the analysis has allowed for.
//! - rustc shows that it changes no operand that is taken to be only read: as a closure, it is `Fn`.

mod admission;
mod closures;
mod effects;
mod macros;
mod operands;
mod walk;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::spanned::Spanned;

pub(crate) use admission::{Admission, admit};
pub(super) use effects::Inferred;

use walk::Walker;

use super::Lowerer;
use super::accessors::may_come_from_accessor;
use crate::front::resolve::ApproxTy;
use crate::front::syntax::{extends_temporary, quoted, unbracketed};
use crate::ir::{Apply, Expr, Form, TypeId};
use crate::names::{code, fill, numbered, with_any_lifetimes};
use crate::refusal::{Result, refuse};

/// What takes the place of one placeholder.
struct Operand {
    value: Expr,
    /// Of the place, with whether rustc must show that it is not changed. `None` is a jump.
    ty: Option<(TypeId, Check)>,
    approx: ApproxTy,
    is_changed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Check {
    None,
    Unchanged,
    /// The same inside a `move` closure, which copies it.
    Copied,
}

/// The template of a place that compiles even where it is borrowed mutably. A probe keeps that from running.
pub(super) fn unchanged() -> TokenStream {
    code!(__cenju::places()[__cenju::Unchanged(&__operand)])
}

impl Lowerer<'_> {
    pub(super) fn may_keep_code(&self) -> bool {
        self.guesses.verbatim && self.frame.may_keep_code && !self.loops.is_empty()
    }

    /// Tries `lower`, and keeps `expr` as it is if that fails. The round is then spoilt, and the next
    /// one goes straight to `keep`.
    pub(super) fn or_verbatim<T>(
        &mut self,
        expr: &syn::Expr,
        lower: impl FnOnce(&mut Self) -> Result<T>,
        keep: impl FnOnce(&mut Self, Expr) -> T,
    ) -> Result<T> {
        if !self.may_keep_code() || matches!(unbracketed(expr), syn::Expr::Lit(_)) {
            return lower(self);
        }
        let key = |this: &Self| (this.frame.callers.len(), expr.to_token_stream().to_string());
        if !self.feedback.verbatim.is_empty() && self.feedback.verbatim.contains(&key(self)) {
            return self.verbatim(expr).map(|value| keep(self, value));
        }
        let (operations, arms, accesses) =
            (self.open_operations, self.arms.clone(), self.region.sites.len());
        let (expressions, discarded) = (self.expressions, self.discarded);
        let refusal = match lower(self) {
            Err(refusal)
                if !refusal.is_final && (!refusal.is_limit || self.frame.callers.is_empty()) =>
            {
                refusal
            }
            lowered => return lowered,
        };
        (self.open_operations, self.arms) = (operations, arms);
        self.discarded = discarded + self.region.sites.len() - accesses;
        self.expressions = expressions;
        match self.verbatim(expr) {
            Ok(value) => {
                self.revision.verbatim.insert(key(self));
                Ok(keep(self, value))
            }
            Err(own) if own.is_final => Err(own),
            Err(_) => Err(refusal),
        }
    }

    /// The expression as one opaque operation.
    pub(super) fn verbatim(&mut self, expr: &syn::Expr) -> Result<Expr> {
        if is_let_chain(expr) {
            refuse!("the condition `{}` has a `let` in it", quoted(expr));
        }
        let mut template = expr.clone();
        let operands = self
            .nested(|this| Walker::operands(this, &mut template))
            .map_err(|own| own.or_at(expr.span()))?;
        // Only its receiver can have come from an accessor.
        let reread = self.reread.filter(|_| !calls_methods_of_operand(&template));
        let template = code!((#template));
        let types = operands.iter().flat_map(|own| own.approx.items(own.is_changed)).collect();
        self.check_effects(&template, types).map_err(|own| own.or_at(expr.span()))?;
        let has_closure = closures::may_hold_closure(expr, &template, self);
        // Its type may come from where it stands, as that of a `collect` does.
        let (is_checked, is_typed) = (
            operands.iter().any(|own| own.ty.is_some_and(|(_, check)| check != Check::None)),
            !has_closure && !extends_temporary(expr, true),
        );
        if is_checked && !is_typed && closures::needs_context(expr) {
            refuse!("the type of `{}` cannot be told", quoted(expr));
        }
        let ty = (is_checked && is_typed).then(|| self.type_for(expr));
        if is_checked {
            self.demand_unchanged(&template, &operands, ty, expr);
        }
        self.source.is_unsafe |= self.inferred.is_unsafe;
        let has_bars = template.to_string().contains('|');
        let outer = std::mem::replace(&mut self.reread, reread);
        let value = self.apply(
            Form::Opaque,
            template,
            Vec::from_iter(operands.into_iter().map(|own| own.value)),
        );
        self.region.closures.extend(value.token().filter(|_| has_bars));
        self.reread = outer;
        self.closures.extend(value.token().filter(|_| has_closure));
        Ok(ty.into_iter().fold(value, |value, ty| {
            let witness = with_any_lifetimes(ty);
            let template = self.intern(&code!(#witness.pass(__operand)));
            Expr::Apply(Apply { form: Form::Identity(ty), template, operands: vec![value] })
        }))
    }

    /// Puts the code in a closure that captures only the operands that it must not change.
    fn demand_unchanged(
        &mut self,
        template: &TokenStream,
        operands: &[Operand],
        ty: Option<TypeId>,
        expr: &syn::Expr,
    ) {
        let mut captures = TokenStream::new();
        let places = operands.iter().enumerate().map(|(place, operand)| {
            let name = numbered("captured", place);
            match operand.ty {
                None => code!(__cenju::never()),
                Some((ty, Check::None)) => code!((*#ty.__cenju_exclusive())),
                Some((ty, Check::Unchanged)) => {
                    captures.extend(code!(let #name = #ty.__cenju_exclusive();));
                    code!((*#name))
                }
                Some((ty, Check::Copied)) => {
                    captures.extend(code!(let mut #name = #ty.__cenju_sample();));
                    code!(#name)
                }
            }
        });
        let body = fill(template.clone(), &mut Vec::from_iter(places).into_iter());
        let (body, closure) =
            (ty.map_or(body.clone(), |ty| code!(#ty.pass(#body))), self.new_type(String::new()));
        self.source.late_typing.extend(code!({
            #captures
            #closure.is(&|| if false && __cenju::never() { let _ = #body; });
        }));
        let complaint =
            format!("`{}` may change something that all iterations share", quoted(expr));
        self.source.probes.push((code!(#closure.is_fn()), complaint));
    }
}

/// Whether a template is a chain of methods that no accessor expands to, on one operand.
fn calls_methods_of_operand(template: &syn::Expr) -> bool {
    let syn::Expr::MethodCall(call) = unbracketed(template) else { return false };
    !may_come_from_accessor(&call.method.to_string())
        && (matches!(*call.receiver, syn::Expr::Verbatim(_))
            || calls_methods_of_operand(&call.receiver))
}

/// Such a condition is no expression, and can only stay with its `if` or its `while`.
fn is_let_chain(condition: &syn::Expr) -> bool {
    match condition {
        syn::Expr::Binary(chain) => is_let_chain(&chain.left) || is_let_chain(&chain.right),
        other => matches!(other, syn::Expr::Let(_)),
    }
}

//! Sees through the user's `Index`, `Deref` and accessors, wherever in the crate they are.
//!
//! A call is replaced by the expression that its body computes, so `grid[(x, y)]` is lowered just as
//! `grid.cells[y * grid.width + x]` would be. Such code has been *reread* from its file, and has lost its
//! place there. A panic in it would name the wrong line, so guards must rule all of them out. Where they
//! cannot, the accessor is called instead.

mod evaluate;
mod libraries;
mod lookup;
mod terms;

use quote::ToTokens;
use syn::{Expr, Stmt};

use evaluate::Evaluator;
pub(super) use evaluate::may_come_from_accessor;

use super::Lowerer;
use crate::front::syntax::{quoted, unbracketed};
use crate::ir::{Reread, RereadId};
use crate::names::code;
use crate::refusal::Result;

/// What an expression has become.
pub(super) struct Expanded {
    /// The `let`s of the arguments that could not be put in place. Only a statement has any.
    pub(super) before: Vec<Stmt>,
    pub(super) expr: Expr,
    pub(super) id: RereadId,
}

impl Lowerer<'_> {
    /// Expands the accessors that an expression ends in, but not those among their arguments.
    pub(super) fn expanded(&mut self, expr: &Expr, is_statement: bool) -> Option<Expanded> {
        let has_accessor =
            !matches!(unbracketed(expr), Expr::Path(_) | Expr::Lit(_) | Expr::Binary(_));
        (self.guesses.verbatim && has_accessor && self.sight().function.is_some()).then_some(())?;
        let mut evaluator = Evaluator::new(self, is_statement);
        let expanded = evaluator.spine(expr, self.is_writing)?;
        let (before, is_required, key) =
            (evaluator.before, evaluator.is_mutable, expr.to_token_stream().to_string());
        (!self.feedback.called.contains(&key)).then_some(())?;
        // The original tells rustc the types of the arguments.
        self.typing.extend(match expr {
            Expr::Index(_) | Expr::Unary(_) | Expr::Field(_) => code!(let _ = #expr;),
            _ => code!(if true { let _ = #expr; }),
        });
        self.region.rereads.push(Reread {
            loops: None,
            key,
            name: quoted(expr),
            span: syn::spanned::Spanned::span(expr),
            is_required,
        });
        Some(Expanded { before, expr: expanded, id: RereadId(self.region.rereads.len() - 1) })
    }

    /// All that `lower` makes counts as reread, if there is an `id`.
    pub(super) fn rereading<T>(
        &mut self,
        id: Option<RereadId>,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.reread;
        self.reread = id.or(outer);
        let lowered = lower(self);
        self.reread = outer;
        lowered
    }

    /// Gives `lower` the expression, or what it expands to.
    pub(super) fn through_accessors<T>(
        &mut self,
        expr: &Expr,
        lower: impl FnOnce(&mut Self, &Expr) -> Result<T>,
    ) -> Result<T> {
        match self.expanded(expr, false) {
            Some(Expanded { expr, id, .. }) => self.rereading(Some(id), |this| lower(this, &expr)),
            None => lower(self, expr),
        }
    }
}

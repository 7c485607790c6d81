//! The uses of a `DistArray` that are in no region. A single element is sent to every rank. A loop over the
//! elements is an error, since it would take a round of messages for each.

use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Block, Expr, ExprIndex, Ident};

use super::RegionFinder;
use crate::collections::Set;
use crate::front::{Scope, assignment_symbol, is_attribute, names_in, quoted, unbracketed};
use crate::names::code;
use crate::refusal::Refusal;

/// Such a function may take another path on each rank.
pub(super) fn uses_local_blocks(body: &Block) -> bool {
    let methods = ["local_ranges", "local_rows", "local_rows_mut"];
    names_in(body.to_token_stream()).iter().any(|name| methods.iter().any(|own| name == own))
}

impl RegionFinder<'_> {
    pub(super) fn on_every_rank(&self, ExprIndex { index, .. }: &mut ExprIndex) {
        let private = self.compiler.options.private();
        **index = Expr::Verbatim(code!(#private::Everywhere(#index)));
    }

    /// `code` is a loop with no region in it, because of `obstacle`.
    pub(super) fn reject_dist_arrays(&mut self, code: &Expr, obstacle: &Refusal) {
        let mut search =
            Search { scope: &self.compiler.scope, uses: Vec::new(), varying: Set::new() };
        if self.compiler.options.distributed {
            search.visit_expr(code);
        }
        let moves = |own: &&&ExprIndex| {
            !self.is_replicated
                || names_in(own.to_token_stream()).iter().any(|name| search.varying.contains(name))
        };
        if let Some(element) = search.uses.iter().find(moves) {
            let (array, cause) = (quoted(&element.expr), &obstacle.reason);
            let reason = format!(
                "`{array}` is a `DistArray`, but this loop over it cannot be distributed: {cause}"
            );
            self.report
                .error
                .get_or_insert(Refusal { reason, ..obstacle.clone() }.or_at(element.span()));
        }
    }
}

struct Search<'a> {
    scope: &'a Scope,
    uses: Vec<&'a ExprIndex>,
    /// The variables that the loop declares or assigns.
    varying: Set<Ident>,
}

impl<'a> Visit<'a> for Search<'a> {
    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::ForLoop(inner)
                if inner.attrs.iter().any(|attr| is_attribute(attr, "sequential")) =>
            {
                return;
            }
            Expr::Index(index) if self.scope.is_dist_array(&index.expr) => self.uses.push(index),
            Expr::Assign(syn::ExprAssign { left, .. }) => self.note_assignment(left),
            Expr::Binary(syn::ExprBinary { left, op, .. }) if assignment_symbol(op).is_some() => {
                self.note_assignment(left)
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_pat_ident(&mut self, pattern: &'a syn::PatIdent) {
        self.varying.insert(pattern.ident.clone());
    }
}

impl Search<'_> {
    fn note_assignment(&mut self, place: &Expr) {
        if let Expr::Path(variable) = unbracketed(place) {
            self.varying.extend(variable.path.get_ident().cloned());
        }
    }
}

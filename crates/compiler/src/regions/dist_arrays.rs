//! Finds the loops that index a `DistArray` but cannot be distributed. They would fail on any number of ranks but one.

use syn::visit::{self, Visit};
use syn::{Expr, ExprIndex};

use super::RegionFinder;
use crate::front::{Scope, is_attribute, quoted};
use crate::refusal::Refusal;

impl RegionFinder<'_> {
    /// `code` is a loop with no region in it, because of `obstacle`.
    pub(super) fn reject_dist_arrays(&mut self, code: &Expr, obstacle: &Refusal) {
        let mut search = Search { scope: &self.compiler.scope, found: None };
        if self.compiler.options.distributed {
            search.visit_expr(code);
        }
        if let Some(array) = search.found {
            let reason = format!(
                "`{array}` is a `DistArray`, but this loop over it cannot be distributed: {}",
                obstacle.reason
            );
            self.report.error.get_or_insert(Refusal { reason, ..obstacle.clone() });
        }
    }
}

struct Search<'a> {
    scope: &'a Scope,
    found: Option<String>,
}

impl Visit<'_> for Search<'_> {
    fn visit_expr_index(&mut self, index: &ExprIndex) {
        if self.scope.is_dist_array(&index.expr) {
            self.found.get_or_insert_with(|| quoted(&index.expr));
        }
        visit::visit_expr_index(self, index);
    }

    fn visit_expr_for_loop(&mut self, inner: &syn::ExprForLoop) {
        if !inner.attrs.iter().any(|attr| is_attribute(attr, "sequential")) {
            visit::visit_expr_for_loop(self, inner);
        }
    }
}

//! The names that a function may call, so that a tool can tell what runs only inside parallel loops.

use std::collections::BTreeMap;

use proc_macro2::{LineColumn, Span};
use syn::visit::{self, Visit};
use syn::{Block, Expr};

use super::expected::arguments;
use super::{Function, Verdict};
use crate::front::is_of_rayon;

/// See [`Function::callees`].
pub(crate) fn callees(function: &Function, body: &Block) -> BTreeMap<String, bool> {
    let is_shared = function.regions.iter().any(|own| !own.is_small && !own.needs_large_arrays);
    let parallel = function
        .loops
        .iter()
        .filter(|own| is_shared && matches!(own.verdict, Verdict::Parallel(_)));
    let parallel = parallel.map(|own| own.span.start()).collect();
    let mut finder = Finder { parallel, is_inside: false, found: BTreeMap::new() };
    finder.visit_block(body);
    finder.found
}

struct Finder {
    parallel: Vec<LineColumn>,
    is_inside: bool,
    found: BTreeMap<String, bool>,
}

impl Finder {
    fn note(&mut self, name: &syn::Ident) {
        *self.found.entry(name.to_string()).or_insert(true) &= self.is_inside;
    }

    fn enter(&mut self, span: Span) {
        self.is_inside |= self.parallel.contains(&span.start());
    }
}

impl Visit<'_> for Finder {
    fn visit_expr(&mut self, expr: &Expr) {
        let was_inside = self.is_inside;
        match expr {
            Expr::ForLoop(own) => {
                self.visit_expr(&own.expr);
                self.enter(own.for_token.span);
                self.visit_block(&own.body);
            }
            Expr::MethodCall(own) => {
                self.note(&own.method);
                self.enter(own.method.span());
                self.is_inside |= is_of_rayon(own);
                visit::visit_expr(self, expr);
            }
            Expr::Path(own) => {
                own.path.segments.last().into_iter().for_each(|last| self.note(&last.ident))
            }
            _ => visit::visit_expr(self, expr),
        }
        self.is_inside = was_inside;
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        arguments(call).iter().for_each(|own| self.visit_expr(own));
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}

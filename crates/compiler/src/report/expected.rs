//! Finds the sequential loops that are no fault: those over time, and those around parallel loops.
//!
//! It goes by the look of the source, and decides only which obstacles `explain` puts forward.

use std::collections::HashSet;

use proc_macro2::{Ident, LineColumn};
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Block, Expr, Stmt};

use super::{Loop, Verdict};
use crate::front::{names_in, unbracketed};

pub(crate) fn mark_expected(loops: &mut [Loop], body: &Block) {
    let parallel =
        loops.iter().filter(|own| matches!(own.verdict, Verdict::Parallel(_) | Verdict::Task(_)));
    let parallel = parallel.map(|own| own.span.start()).collect();
    for inner in loops.iter_mut() {
        inner.is_expected = matches!(inner.verdict, Verdict::Around(_));
    }
    Marker { loops, parallel }.visit_block(body);
}

struct Marker<'a> {
    loops: &'a mut [Loop],
    parallel: Vec<LineColumn>,
}

impl Visit<'_> for Marker<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        visit::visit_expr(self, expr);
        let (keyword, body, counters) = match expr {
            Expr::ForLoop(own) if is_range(&own.expr) => {
                (own.for_token.span, &own.body, Some(names_in(own.pat.to_token_stream())))
            }
            Expr::ForLoop(own) => (own.for_token.span, &own.body, None),
            Expr::While(own) => (own.while_token.span, &own.body, Some(Vec::new())),
            Expr::Loop(own) => (own.loop_token.span, &own.body, Some(Vec::new())),
            _ => return,
        };
        let extent = body.brace_token.span.span();
        let is_expected =
            self.parallel.iter().any(|start| (extent.start()..extent.end()).contains(start))
                || counters.is_some_and(|counters| is_over_time(body, counters));
        for inner in self.loops.iter_mut().filter(|own| own.span.start() == keyword.start()) {
            inner.is_expected |= is_expected;
        }
    }
}

/// None, unless they are like those of a function.
pub(super) fn arguments(call: &syn::Macro) -> Punctuated<Expr, syn::Token![,]> {
    call.parse_body_with(Punctuated::parse_terminated).unwrap_or_default()
}

fn is_range(iterator: &Expr) -> bool {
    match unbracketed(iterator) {
        Expr::MethodCall(call) => is_range(&call.receiver),
        other => matches!(other, Expr::Range(_)),
    }
}

/// Each iteration does a whole step again: it lends something mutably to a call that is not told the
/// counter, or it has loops and selects nothing by the counter.
fn is_over_time(body: &Block, counters: Vec<Ident>) -> bool {
    let mut uses = Uses {
        counters: counters.iter().map(Ident::to_string).collect(),
        selects: false,
        has_loop: false,
    };
    uses.visit_block(body);
    let is_lent =
        |argument: &Expr| matches!(argument, Expr::Reference(own) if own.mutability.is_some());
    let repeats_call = |stmt: &Stmt| {
        let Stmt::Expr(call, Some(_)) = stmt else { return false };
        let (is_call, lends) = match call {
            Expr::Call(call) => (true, call.args.iter().any(is_lent)),
            Expr::MethodCall(call) => (
                call.method != "push",
                call.args.iter().any(is_lent) || call.method != "clear" && call.args.is_empty(),
            ),
            _ => (false, false),
        };
        is_call && (!uses.selects || lends && !uses.has_counter(call))
    };
    uses.has_loop && !uses.selects || body.stmts.iter().any(repeats_call)
}

/// What a loop's body does with its counter.
struct Uses {
    /// The counter, and the names that are made from it.
    counters: HashSet<String>,
    /// Whether one of those is in a subscript or an argument.
    selects: bool,
    has_loop: bool,
}

impl Uses {
    /// A float, such as `t as f64 * dt`, selects no element.
    fn has_counter(&self, code: &impl ToTokens) -> bool {
        let names = Vec::from_iter(names_in(code.to_token_stream()).iter().map(Ident::to_string));
        (0..names.len()).any(|place| {
   let is_float = matches!(&names[place + 1..], [cast, ty, ..] if cast == "as" && ty.starts_with('f'));
   self.counters.contains(&names[place]) && !is_float
 })
    }
}

impl Visit<'_> for Uses {
    fn visit_macro(&mut self, call: &syn::Macro) {
        arguments(call).iter().for_each(|own| self.visit_expr(own));
    }

    fn visit_local(&mut self, local: &syn::Local) {
        visit::visit_local(self, local);
        if local.init.as_ref().is_some_and(|init| self.has_counter(&init.expr)) {
            self.counters
                .extend(names_in(local.pat.to_token_stream()).iter().map(Ident::to_string));
        }
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Index(own) => self.selects |= self.has_counter(&own.index),
            Expr::Call(own) => self.selects |= self.has_counter(&own.args),
            Expr::MethodCall(own) => self.selects |= self.has_counter(&own.args),
            Expr::ForLoop(own) => {
                self.selects |= self.has_counter(&own.expr);
                self.has_loop = true;
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}

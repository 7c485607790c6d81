//! The standard macros that a region may contain.

use proc_macro2::TokenStream;
use syn::Lit;
use syn::spanned::Spanned;

use crate::advice::Advice;
use crate::front::lower::Lowerer;
use crate::front::resolve::ApproxTy;
use crate::front::syntax::{
    assertion_text, matches_as_match, parse_expr, quoted, quoted_whole, unbracketed, vec_items,
};
use crate::ir::{Apply, Expr, Form, Requirement, Stmt, TypeId};
use crate::names::code;
use crate::refusal::{Refusal, Result, refuse};

impl Lowerer<'_> {
    pub(crate) fn macro_call(&mut self, call: &syn::Macro) -> Result<Expr> {
        let name = quoted_whole(&call.path);
        let (path, tokens) = (&call.path, &call.tokens);
        let arguments = match parse_expr(quote::quote!([#tokens])) {
            Ok(syn::Expr::Array(list)) => Some(Vec::from_iter(list.elems)),
            _ => None,
        };
        if self.is_redefined(path) {
            refuse!("the loop calls `{name}!`, which is not the standard library's");
        }
        match (name.trim_start_matches("debug_"), arguments.as_deref(), vec_items(call)) {
            (_, _, Some(syn::Expr::Repeat(repeat))) => {
                let (item, ty) = self.plain_item(&repeat.expr)?;
                let operands = [item, self.expr(&repeat.len)?];
                let template = code!(#path![__operand; #ty.allocatable(__operand)]);
                Ok(self.build(template, operands))
            }
            (_, _, Some(syn::Expr::Array(items))) => {
                self.list(&items.elems, |holes| code!(#path![#holes]))
            }
            ("matches", ..) => self.expr(
                &matches_as_match(call)
                    .ok_or_else(|| Refusal::new("a `matches!` is not understood"))?,
            ),
            ("panic" | "unreachable" | "todo" | "unimplemented", Some(message), _)
                if is_plain(message) =>
            {
                let template = self.intern_operation(call);
                self.region.panics.insert(template);
                Ok(Expr::Apply(Apply { form: Form::Build, template, operands: Vec::new() }))
            }
            ("assert", Some([condition, message @ ..]), _)
                if !is_plain(message) && self.may_keep_code() =>
            {
                // Only the panic stays as it is written, so that a guard may still take the condition over.
                let panic = syn::parse2(code!(as path.span() => panic!(#(#message),*)));
                let was_leaving = std::mem::replace(&mut self.is_leaving, true);
                let failure = panic
                    .map_err(|_| Refusal::new("a message is not understood"))
                    .and_then(|own| self.verbatim(&own));
                self.is_leaving = was_leaving;
                let (condition, is_for_debugging) =
                    (self.expr(condition)?, name.starts_with("debug_"));
                let requirement = Requirement {
                    failure: Some(failure?),
                    is_for_debugging,
                    ..self.assumption(condition)
                };
                Ok(Expr::Block(vec![Stmt::Require(requirement)], None))
            }
            ("assert", Some([condition, message @ ..]), _) => {
                let failure = match message {
                    [] => assertion_text(tokens).map(|condition| {
                        let message = format!("assertion failed: {condition}");
                        code!(as path.span() => __cenju::std::panic::panic_any(#message))
                    }),
                    _ => is_plain(message).then(
                        || code!(as path.span() => __cenju::std::panic::panic_any(#(#message)*)),
                    ),
                };
                if failure.is_none() && self.may_keep_code() && !self.is_size(condition) {
                    refuse!("an assertion in the loop has a message that is hard to make");
                }
                self.assertion(condition, failure, &name)
            }
            ("assert_eq", Some([left, right, ..]), _)
                if !self.may_keep_code() || [left, right].iter().all(|own| self.is_size(own)) =>
            {
                self.assertion(&syn::parse_quote!((#left) == (#right)), None, &name)
            }
            ("print" | "println" | "eprint" | "eprintln" | "write" | "writeln" | "dbg", ..) => {
                let refusal = Refusal::new(format!("the loop calls `{name}!`"));

                Err(Refusal {
                    is_final: !name.starts_with("write"),
                    ..refusal.advise(Advice::SeparateEffect)
                })
            }
            _ => refuse!("the loop calls `{}!`", quoted(path)),
        }
    }

    /// Whether a macro may be the user's or a dependency's, though it has a standard name.
    pub(crate) fn is_redefined(&self, path: &syn::Path) -> bool {
        let (sight, name) = (self.sight(), quoted_whole(path));
        self.scope.items.iter().any(|item| path.is_ident(item))
            || sight.ask(|program| program.redefines_macro(sight.function, &name)) == Some(true)
    }

    fn assertion(
        &mut self,
        test: &syn::Expr,
        panic: Option<TokenStream>,
        name: &str,
    ) -> Result<Expr> {
        let condition = self.expr(test)?;
        let failure = panic.map(|panic| self.build(panic, []));
        let is_for_debugging = name.starts_with("debug_");
        let requirement = Requirement { failure, is_for_debugging, ..self.assumption(condition) };
        Ok(Expr::Block(vec![Stmt::Require(requirement)], None))
    }

    /// Whether it is made of integers and reads no element, so that a guard is likely to know it.
    fn is_size(&self, value: &syn::Expr) -> bool {
        match unbracketed(value) {
            syn::Expr::Binary(binary) => self.is_size(&binary.left) && self.is_size(&binary.right),
            syn::Expr::Index(_) | syn::Expr::Call(_) => false,
            other => self.approx(other) == ApproxTy::INTEGER,
        }
    }

    /// `vec!` clones its item, which for a number or a `Vec` of them runs none of the user's code.
    fn plain_item(&mut self, item: &syn::Expr) -> Result<(Expr, TypeId)> {
        if self.may_keep_code() && self.approx(item).is_foreign() {
            refuse!("`{}` may have a `clone` of its own", quoted(item));
        }
        let ty = self.hinted_place(item);
        let is_vec = matches!(unbracketed(item), syn::Expr::Macro(call)
            if matches!(vec_items(&call.mac), Some(syn::Expr::Repeat(_))));
        if !is_vec {
            self.demand_plain_clone(ty);
            self.source.copyables.insert(ty);
        }
        self.expr(item).map(|value| (self.source.typed(value, ty), ty))
    }
}

/// Whether a panic's message has nothing to format.
fn is_plain(message: &[syn::Expr]) -> bool {
    match message {
        [syn::Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. })] => {
            !text.value().contains(['{', '}'])
        }
        _ => message.is_empty(),
    }
}

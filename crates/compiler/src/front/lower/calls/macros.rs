//! The standard macros that a region may contain.

use proc_macro2::TokenStream;
use syn::spanned::Spanned;
use syn::{Lit, Token};

use crate::front::lower::Lowerer;
use crate::front::syntax::{
    assertion_text, parse_expr, quoted, quoted_whole, unbracketed, vec_items,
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
        if self.scope.items.iter().any(|item| path.is_ident(item))
            || self.options.host.defines_macro(&name)
        {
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
            ("matches", ..) => {
                let choice = call.parse_body_with(|input: syn::parse::ParseStream<'_>| {
                    let value: syn::Expr = input.parse()?;
                    input.parse::<Token![,]>()?;
                    let pattern: TokenStream = input.parse()?;
                    parse_expr(code!(match #value { #pattern => true, _ => false }))
                });
                self.expr(&choice.map_err(|_| Refusal::new("a `matches!` is not understood"))?)
            }
            ("panic" | "unreachable" | "todo" | "unimplemented", Some(message), _)
                if is_plain(message) =>
            {
                let template = self.intern(call);
                self.region.panics.insert(template);
                Ok(Expr::Apply(Apply { form: Form::Build, template, operands: Vec::new() }))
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
                self.assertion(condition, failure, &name)
            }
            ("assert_eq", Some([left, right, ..]), _) => {
                self.assertion(&syn::parse_quote!((#left) == (#right)), None, &name)
            }
            ("print" | "println" | "eprint" | "eprintln" | "write" | "writeln" | "dbg", ..) => {
                refuse!("the loop calls `{name}!`"; "printing has an order; the loops between two prints can still be parallel")
            }
            _ => refuse!("the loop calls `{}!`", quoted(path)),
        }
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

    /// `vec!` clones its item, which for a number or a `Vec` of them runs none of the user's code.
    fn plain_item(&mut self, item: &syn::Expr) -> Result<(Expr, TypeId)> {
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

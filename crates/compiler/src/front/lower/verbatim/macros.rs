//! Macros in code that stays as it is written. The arguments of the standard ones are walked as code.

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Expr, Lit, LitStr, Stmt};

use super::walk::{Context, Walker};
use crate::advice::Advice;
use crate::front::syntax::{
    as_name, assertion_text, check_attributes, is_standard_macro, matches_as_match, names_in,
    parse_expr, quoted, quoted_whole, vec_items,
};
use crate::names::code;
use crate::refusal::{Refusal, Result, refuse};

impl Walker<'_, '_> {
    /// Returns what takes its place, if anything does.
    pub(super) fn macro_call(&mut self, call: &mut syn::Macro) -> Result<Option<Expr>> {
        if !is_standard_macro(&call.path) || self.lowerer.is_redefined(&call.path) {
            return self.unknown_macro(call).map(Some);
        }
        let (name, tokens) = (quoted_whole(&call.path), &call.tokens);
        let not_understood =
            || Refusal::new(format!("the arguments of `{name}!` are not understood"));
        // The number of arguments before the format string.
        let operands = match name.trim_start_matches("debug_") {
            "cfg" => return Ok(None),
            "matches" => {
                let mut choice = matches_as_match(call).ok_or_else(not_understood)?;
                self.visit_expr_mut(&mut choice);
                return Ok(Some(Expr::Verbatim(code!((#choice)))));
            }
            "vec" => {
                let mut items = vec_items(call).ok_or_else(not_understood)?;
                if let Expr::Repeat(repeat) = &mut items {
                    self.visit_expr_mut(&mut repeat.expr);
                    self.visit_expr_mut(&mut repeat.len);
                } else {
                    self.visit_expr_mut(&mut items);
                }
                let Some(TokenTree::Group(inside)) = items.into_token_stream().into_iter().next()
                else {
                    return Err(not_understood());
                };
                call.tokens = inside.stream();
                return Ok(None);
            }
            "assert_eq" | "assert_ne" => 2,
            "assert" | "dbg" | "write" | "writeln" => 1,
            _ => 0,
        };
        let Ok(Expr::Array(list)) = parse_expr(quote::quote!([#tokens])) else {
            return Err(not_understood());
        };
        let mut arguments = Vec::from_iter(list.elems);
        if name.ends_with("assert") && arguments.len() == 1 {
            // The message would otherwise quote the placeholders.
            let text = assertion_text(tokens)
                .filter(|text| !text.contains(['{', '}']))
                .ok_or_else(not_understood)?;
            let message = LitStr::new(&format!("assertion failed: {text}"), call.path.span());
            arguments.push(syn::parse_quote!(#message));
        }
        // Before the edition of 2021, a lone message is not a format string.
        let is_formatted = arguments.len() > operands + 1
            || !matches!(&*name, "panic" | "assert" | "debug_assert" | "unreachable")
            || !self.lowerer.options.host.is_before_2021();
        if let Some(Expr::Lit(syn::ExprLit { lit: Lit::Str(format), .. })) =
            arguments.get(operands).cloned().filter(|_| is_formatted)
        {
            for name in captured_names(&format) {
                let is_given = |own: &Expr| matches!(own, Expr::Assign(named) if as_name(&named.left) == Some(&name));
                if !self.is_bound(&name)
                    && self.lowerer.is_local(&name)
                    && !arguments.iter().any(is_given)
                {
                    arguments.push(syn::parse_quote!(#name = #name));
                }
            }
        }
        for (place, argument) in arguments.iter_mut().enumerate() {
            match argument {
                Expr::Assign(named) if place > operands => {
                    self.in_context(&mut named.right, Context::Shared, false)
                }
                _ if place == 0 && name.starts_with("write") => {
                    self.in_context(argument, Context::Exclusive, false);
                    // A writer is no scratch space.
                    self.refusal.iter_mut().for_each(|own| {
                        _ = own.advice.take_if(|own| matches!(**own, Advice::OwnPart(_)))
                    });
                }
                _ => self.in_context(argument, Context::Shared, false),
            }
        }
        call.tokens = code!(#(#arguments),*);
        Ok(None)
    }

    /// Any other macro could declare a name for the statements after it.
    pub(super) fn statement_macro(&mut self, call: &mut syn::StmtMacro) -> Result<Option<Stmt>> {
        check_attributes(&call.attrs)?;
        if !is_standard_macro(&call.mac.path) && call.semi_token.is_some() {
            refuse!("the loop calls `{}!`", quoted(&call.mac.path));
        }
        Ok(self.macro_call(&mut call.mac)?.map(|own| Stmt::Expr(own, call.semi_token)))
    }

    /// It may quote its arguments, or take them as names. So they keep their names, and are copies.
    fn unknown_macro(&mut self, call: &syn::Macro) -> Result<Expr> {
        // One that is defined in the function can use its locals without being given them.
        let is_local = self.lowerer.scope.items.iter().any(|item| call.path.is_ident(item));
        let has_jump = names_in(call.tokens.clone())
            .iter()
            .any(|own| ["break", "continue", "return"].iter().any(|word| own == word));
        if is_local
            || has_jump
            || has_invisible_brackets(call.tokens.clone())
            || !self.lowerer.is_self_contained(call)
        {
            refuse!("the loop calls `{}!`", quoted(&call.path));
        }
        let mut names = names_in(call.tokens.clone());
        names.sort();
        names.dedup();
        names.retain(|name| !self.is_bound(name) && self.lowerer.is_local(name));
        let copies = names.iter().map(|name| self.copy(name)).collect::<Result<Vec<_>>>()?;
        Ok(Expr::Verbatim(
            code!((match (#(#copies,)*) { (#(#names,)*) => { #(let _ = &#names;)* #call } })),
        ))
    }
}

/// Whether it never gives a value, or is not known to.
pub(super) fn may_diverge(call: &syn::Macro) -> bool {
    !is_standard_macro(&call.path)
        || ["panic", "todo", "unimplemented", "unreachable"]
            .iter()
            .any(|name| call.path.is_ident(name))
}

/// The `x` of `{x}`, and the `w` of `{:w$}`.
fn captured_names(format: &LitStr) -> Vec<Ident> {
    let text = format.value().replace("{{", "");
    let holes = text.split('{').skip(1).filter_map(|rest| rest.split('}').next());
    let names = holes.flat_map(|hole| {
        let (name, options) = hole.split_once(':').unwrap_or((hole, ""));
        let counts = options.split_inclusive('$').filter_map(|own| own.strip_suffix('$'));
        let counts = counts.filter_map(|own| {
            own.rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_').next()
        });
        [name.trim()].into_iter().chain(counts.map(|own| own.trim_start_matches('0')))
    });
    let is_name = |name: &&str| {
        name.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && name.chars().all(|own| own.is_alphanumeric() || own == '_')
    };
    names.filter(is_name).map(|name| Ident::new(name, format.span())).collect()
}

/// They would be lost when the placeholders are filled.
fn has_invisible_brackets(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|tree| matches!(tree, TokenTree::Group(group) if group.delimiter() == Delimiter::None || has_invisible_brackets(group.stream())))
}

//! Expands the user's `macro_rules!` that stand for one expression, as in `at!(grid, i, j) = 0.0`.
//!
//! A panic in a macro has the line of its call, so all the tokens can be given that place. A macro that
//! declares a name is left alone, and so is any call in which hygiene could matter.

use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident, Stmt};

use crate::collections::Set;
use crate::front::resolve::{Scope, is_same_hygiene};
use crate::front::syntax::{has_unknown_macro, is_standard_macro, names_in, parse_expr, respanned};

/// Of macros inside one another.
const DEEPEST: usize = 8;

pub(in crate::front::lower) struct UserMacros<'a> {
    scope: &'a Scope,
    /// The variables that the code has declared so far.
    declared: Set<Ident>,
    depth: usize,
}

impl<'a> UserMacros<'a> {
    /// `None` if the code calls no such macro.
    pub(in crate::front::lower) fn of(code: &impl ToTokens, scope: &'a Scope) -> Option<Self> {
        (scope.module.sight.function.is_some() && has_unknown_macro(code.to_token_stream()))
            .then_some(())?;
        Some(Self { scope, declared: Set::new(), depth: 0 })
    }

    fn expansion(&self, call: &syn::Macro) -> Option<Expr> {
        let (name, arguments) = (
            call.path.get_ident().filter(|_| !is_standard_macro(&call.path))?,
            names_in(call.tokens.clone()),
        );
        let is_one_line = name.span().start().line == call.delimiter.span().close().end().line;
        (self.depth < DEEPEST
            && is_one_line
            && arguments.iter().all(|own| is_same_hygiene(own, name)))
        .then_some(())?;
        let expansion = self.scope.module.sight.ask_here(|program, here| {
            program.expression_macro(here, &name.to_string(), &parenthesised(call))
        })??;
        // In a macro from outside the function, no name of its own can be a variable.
        let is_clear = |&own: &&str| {
            let outer = self.scope.bindings.iter().filter(|binding| binding.key == own).count();
            outer <= usize::from(expansion.is_local)
                && !self.declared.iter().any(|name| name == own)
        };
        expansion.free_names.iter().all(is_clear).then_some(())?;
        let expanded = parse_expr(respanned(expansion.text.parse().ok()?, name.span())).ok()?;
        Some(
            syn::parse_quote_spanned!(proc_macro2::Span::mixed_site().located_at(call.span())=> (#expanded)),
        )
    }
}

/// Its arguments as text, in which the invisible brackets of an outer macro would be lost.
fn parenthesised(call: &syn::Macro) -> String {
    fn spell(tokens: proc_macro2::TokenStream) -> proc_macro2::TokenStream {
        use proc_macro2::{Delimiter, Group, TokenTree};
        let visible = |tree| match tree {
            TokenTree::Group(group) => {
                let delimiter = if group.delimiter() == Delimiter::None {
                    Delimiter::Parenthesis
                } else {
                    group.delimiter()
                };
                Group::new(delimiter, spell(group.stream())).into()
            }
            other => other,
        };
        tokens.into_iter().map(visible).collect()
    }
    spell(call.tokens.clone()).to_string()
}

impl VisitMut for UserMacros<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let expansion = if let Expr::Macro(call) = expr {
            self.expansion(&call.mac).filter(|_| call.attrs.is_empty())
        } else {
            None
        };
        let step = usize::from(expansion.is_some());
        expansion.into_iter().for_each(|own| *expr = own);
        self.depth += step;
        visit_mut::visit_expr_mut(self, expr);
        self.depth -= step;
    }

    fn visit_stmt_mut(&mut self, stmt: &mut Stmt) {
        if let Stmt::Macro(call) = stmt
            && call.attrs.is_empty()
            && let Some(Expr::Paren(expanded)) = self.expansion(&call.mac)
        {
            *stmt = Stmt::Expr(*expanded.expr, call.semi_token);
        }
        visit_mut::visit_stmt_mut(self, stmt);
    }

    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        self.declared.insert(pattern.ident.clone());
        visit_mut::visit_pat_ident_mut(self, pattern);
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

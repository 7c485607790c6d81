//! Values whose types have a closure in them.
//!
//! A closure has another type in each copy of the code, so no witness can stand for such a value.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;

use crate::collections::Set;
use crate::front::lower::Lowerer;
use crate::front::resolve::ApproxTy;
use crate::front::syntax::{assignment_symbol, names_in, unbracketed};
use crate::ir::{Expr, Node, Stmt};

/// The standard methods and functions whose results do not keep the closures that lead up to them.
const CONSUMERS: &str = "all any collect count expect find find_map fold for_each last len map_or map_or_else max max_by \
    max_by_key min min_by min_by_key next nth partition position product reduce sum unwrap unwrap_or unwrap_or_default \
    unwrap_or_else unzip";
/// Those that are generic in their results.
const GENERIC: &str = "None collect default into new parse product sum try_into unzip";

/// `template` is the expression with the closures that it names spelt out.
pub(super) fn may_hold_closure(
    expr: &syn::Expr,
    template: &TokenStream,
    lowerer: &Lowerer<'_>,
) -> bool {
    let is_plain = match unbracketed(expr) {
        syn::Expr::MethodCall(call)
            if CONSUMERS.split_whitespace().any(|own| call.method == own) =>
        {
            true
        }
        syn::Expr::Call(call)
            if call.func.to_token_stream().to_string().ends_with("array :: from_fn") =>
        {
            true
        }
        syn::Expr::Binary(binary) => {
            assignment_symbol(&binary.op).is_some() || lowerer.approx(expr).number().is_some()
        }
        syn::Expr::If(syn::ExprIf { else_branch: None, .. }) => true,
        syn::Expr::Block(inner)
            if !matches!(inner.block.stmts.last(), Some(syn::Stmt::Expr(_, None))) =>
        {
            true
        }
        syn::Expr::Assign(_) | syn::Expr::Cast(_) | syn::Expr::ForLoop(_) | syn::Expr::While(_) => {
            true
        }
        _ => matches!(lowerer.approx(expr), ApproxTy::Number(_)),
    };
    !is_plain && has_closure(template)
}

/// Whether only the code around it may tell its type.
pub(super) fn needs_context(expr: &syn::Expr) -> bool {
    let (text, names) = (expr.to_token_stream().to_string(), names_in(expr.to_token_stream()));
    let is_open = |name: &str| {
        names.iter().filter(|own| *own == name).count()
            > text.matches(&format!("{name} :: <")).count()
    };
    GENERIC.split(' ').any(is_open)
}

/// A macro may make one, and an operator may be taken for one.
fn has_closure(tokens: &TokenStream) -> bool {
    let trees = Vec::from_iter(tokens.clone());
    trees.iter().enumerate().any(|(place, tree)| match tree {
        TokenTree::Group(group) => {
            has_closure(&group.stream())
                || crate::names::end_in_macro_name(&trees[..place])
                    && !is_standard(&trees[place - 2])
        }
        TokenTree::Punct(symbol) => symbol.as_char() == '|',
        _ => false,
    })
}

fn is_standard(name: &TokenTree) -> bool {
    matches!(name, TokenTree::Ident(name) if crate::front::syntax::is_standard_macro(&name.clone().into()))
}

impl Lowerer<'_> {
    /// Finds the variables that must not be tied to their witnesses.
    pub(in crate::front::lower) fn untie_closures(&mut self, body: &[Stmt]) {
        let mut risky = Set::new();
        let mut nodes = Stmt::descendants(body);
        nodes.retain(|node| {
            matches!(node, Node::Stmt(Stmt::Let { .. } | Stmt::Assign { .. }))
                && !self.closures.is_empty()
        });
        for node in nodes.iter().cycle().take(2 * nodes.len()) {
            let Node::Stmt(
                Stmt::Let { variable, value: Some(value), .. }
                | Stmt::Assign { place: Expr::Variable(variable), value, .. },
            ) = *node
            else {
                continue;
            };
            let is_risky = |node| match node {
                Node::Expr(Expr::Variable(id)) => risky.contains(id),
                Node::Expr(own) => own.token().is_some_and(|token| self.closures.contains(&token)),
                Node::Stmt(_) => false,
            };
            if !value.is_arithmetic() && Node::Expr(value).any(is_risky) {
                risky.insert(*variable);
            }
        }
        self.region.untied = &risky & &self.hinted_variables;
    }
}

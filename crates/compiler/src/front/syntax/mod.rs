//! Questions about syn's trees and tokens, and desugarings of them. They need no names resolved.

mod assertions;
mod indexed_iter;
mod lifetime_extension;
mod macro_groups;
mod returns;
mod text;
mod tokens;

pub(crate) use assertions::assertion_text;
pub(crate) use lifetime_extension::extends_temporary;
pub(crate) use macro_groups::{parse_expr, parse_item};
use proc_macro2::TokenStream;
use quote::ToTokens;
pub(crate) use returns::{as_branches, without_returns};
use syn::token::Paren;
use syn::{Attribute, BinOp, Expr, Ident, Pat};
pub(crate) use text::{field_name, quoted, quoted_whole};
pub(crate) use tokens::{has_unknown_macro, is_mentioned, is_standard_macro, names_in, respanned};

use crate::names::code;
use crate::refusal::{Result, refuse};
pub(crate) use indexed_iter::as_indexed_nest;

/// Whether `attr` is `#[cenju::name]`. The crate may have been renamed, or the name imported.
pub(crate) fn is_attribute(attr: &Attribute, name: &str) -> bool {
    attr.path().segments.last().is_some_and(|last| last.ident == name)
}

/// Looks through the invisible brackets around a macro's argument.
pub(crate) fn ungrouped(mut expr: &Expr) -> &Expr {
    while let Expr::Group(group) = expr {
        expr = &group.expr;
    }
    expr
}

pub(crate) fn unbracketed(expr: &Expr) -> &Expr {
    match ungrouped(expr) {
        Expr::Paren(paren) => unbracketed(&paren.expr),
        expr => expr,
    }
}

/// The operand of a field access, an index or a unary operator such as `*`.
pub(crate) fn base_of(place: &Expr) -> Option<&Expr> {
    match unbracketed(place) {
        Expr::Field(syn::ExprField { base, .. })
        | Expr::Index(syn::ExprIndex { expr: base, .. })
        | Expr::Unary(syn::ExprUnary { expr: base, .. }) => Some(base),
        _ => None,
    }
}

/// The name, if the expression is nothing else.
pub(crate) fn as_name(expr: &Expr) -> Option<&Ident> {
    if let Expr::Path(path) = unbracketed(expr) { path.path.get_ident() } else { None }
}

/// `x` and `T`, for `x: T`.
pub(crate) fn split_type(pattern: &Pat) -> (&Pat, Option<&syn::Type>) {
    if let Pat::Type(typed) = pattern { (&typed.pat, Some(&typed.ty)) } else { (pattern, None) }
}

/// The statements of a block, and the expression that gives its value.
pub(crate) fn split_tail(block: &syn::Block) -> (&[syn::Stmt], Option<&Expr>) {
    match &block.stmts[..] {
        [stmts @ .., syn::Stmt::Expr(tail, None)] => (stmts, Some(tail)),
        stmts => (stmts, None),
    }
}

/// Such a name is a variant or a unit struct, whose type only its context may tell.
pub(crate) fn is_camel_case(name: &Ident) -> bool {
    let name = name.to_string();
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
}

/// Attributes other than these may change what code means, as `cfg` does.
pub(crate) fn check_attributes(attrs: &[Attribute]) -> Result<()> {
    const HARMLESS: &[&str] =
        &["allow", "expect", "warn", "deny", "rustfmt", "doc", "inline", "must_use", "cold"];
    for attr in attrs {
        let first = attr.path().segments.first();
        if is_attribute(attr, "sequential") {
            refuse!("it is marked `#[cenju::sequential]`");
        } else if !first.is_some_and(|first| HARMLESS.iter().any(|name| first.ident == name)) {
            refuse!("the loop contains `{}`", quoted(attr));
        }
    }
    Ok(())
}

/// The template of a call with `count` operands. It has the user's own brackets, so that a panic in
/// it names the user's line.
pub(crate) fn called(callee: &impl ToTokens, brackets: Paren, count: usize) -> TokenStream {
    let arguments = vec![code!(__operand); count];
    code!(as brackets.span.join() => #callee(#(#arguments),*))
}

/// The array expression with the same contents as a `vec!`.
pub(crate) fn vec_items(call: &syn::Macro) -> Option<Expr> {
    let items = &call.tokens;
    call.path.is_ident("vec").then(|| parse_expr(quote::quote!([#items])).ok())?
}

/// A `matches!`, as a `match`.
pub(crate) fn matches_as_match(call: &syn::Macro) -> Option<Expr> {
    let choice = call.parse_body_with(|input: syn::parse::ParseStream<'_>| {
        let value: Expr = input.parse()?;
        input.parse::<syn::Token![,]>()?;
        let pattern: TokenStream = input.parse()?;
        parse_expr(code!(match #value { #pattern => true, _ => false }))
    });
    choice.ok()
}

pub(crate) fn assignment_symbol(operator: &BinOp) -> Option<&'static str> {
    spelt_among(operator, "+= -= *= /= %= ^= &= |= <<= >>=")
}

fn spelt_among(operator: &BinOp, symbols: &'static str) -> Option<&'static str> {
    let spelling = quoted_whole(operator);
    symbols.split(' ').find(|&symbol| symbol == spelling)
}

pub(crate) fn value_symbol(operator: &BinOp) -> Option<&'static str> {
    spelt_among(operator, "+ - * / % && || ^ & | << >> == < <= != >= >")
}

/// An `if let`, as a `match`.
pub(crate) fn as_match(branch: &syn::ExprIf) -> Option<syn::ExprMatch> {
    let syn::Expr::Let(syn::ExprLet { pat, expr, .. }) = unbracketed(&branch.cond) else {
        return None;
    };
    let (attrs, then) = (&branch.attrs, &branch.then_branch);
    let otherwise =
        branch.else_branch.as_ref().map_or(code!({}), |(_, rest)| rest.to_token_stream());
    syn::parse2(code!(#(#attrs)* match #expr { #pat => #then, _ => #otherwise })).ok()
}

/// Whether it is `+`, `-` or `*`.
pub(crate) fn is_polynomial(operator: &BinOp) -> bool {
    matches!(operator, BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_))
}

pub(crate) fn is_place(expr: &Expr) -> bool {
    match unbracketed(expr) {
        Expr::Path(path) => path.qself.is_some() || !is_variant(&path.path),
        Expr::Field(_) | Expr::Index(_) => true,
        Expr::Unary(unary) => matches!(unary.op, syn::UnOp::Deref(_)),
        Expr::MethodCall(call) => {
            call.args.len() == 1
                && (call.method == "get_unchecked" || call.method == "get_unchecked_mut")
        }
        _ => false,
    }
}

/// Whether `&raw const` can be taken of a place. A part of a constant or of a temporary has no address.
pub(crate) fn has_address(place: &Expr) -> bool {
    match unbracketed(place) {
        Expr::Field(syn::ExprField { base, .. })
        | Expr::Index(syn::ExprIndex { expr: base, .. }) => has_address(base),
        Expr::Path(_) => {
            as_name(place).is_some_and(|name| !name.to_string().starts_with(char::is_uppercase))
        }
        other => matches!(other, Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), .. })),
    }
}

pub(crate) fn is_unit_variant(expr: &Expr) -> bool {
    matches!(unbracketed(expr), Expr::Path(_)) && !is_place(expr)
}

fn is_variant(path: &syn::Path) -> bool {
    path.segments.last().is_some_and(|last| {
        (path.segments.len() > 1 || last.ident == "None") && is_camel_case(&last.ident)
    })
}

/// Whether it is spelt like an iterator, and not like a container.
pub(crate) fn is_iterator(expr: &Expr) -> bool {
    matches!(unbracketed(expr), Expr::MethodCall(_) | Expr::Range(_))
}

/// Whether a chain of methods looks like one of rayon's, which is parallel already.
pub(crate) fn is_of_rayon(call: &syn::ExprMethodCall) -> bool {
    let name = call.method.to_string();
    name.trim_start_matches("into_").starts_with("par_")
        || matches!(unbracketed(&call.receiver), Expr::MethodCall(inner) if is_of_rayon(inner))
}

/// Whether a call runs an iterator to its end.
pub(crate) fn is_consumer(call: &syn::ExprMethodCall) -> bool {
    let name = call.method.to_string();
    is_iterator(&call.receiver)
        && !is_of_rayon(call)
        && matches!(
            (&*name, call.args.len()),
            ("sum" | "product" | "count" | "collect", 0) | ("for_each", 1) | ("fold", 2)
        )
}

/// The value of a block that has nothing else.
pub(crate) fn tail_of(body: &Expr) -> &Expr {
    match unbracketed(body) {
        Expr::Block(inner) => match &inner.block.stmts[..] {
            [syn::Stmt::Expr(value, None)] => tail_of(value),
            _ => body,
        },
        other => other,
    }
}

pub(crate) fn is_arithmetic(operator: &syn::BinOp) -> bool {
    use syn::BinOp::{Add, Div, Mul, Rem, Sub};
    matches!(operator, Add(_) | Sub(_) | Mul(_) | Div(_) | Rem(_))
}

//! Small questions about syn's trees.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::token::Paren;
use syn::{Attribute, BinOp, Expr, Ident, Pat};

use crate::names::code;
use crate::refusal::{Result, refuse};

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
pub(super) fn base_of(place: &Expr) -> Option<&Expr> {
    match unbracketed(place) {
        Expr::Field(syn::ExprField { base, .. })
        | Expr::Index(syn::ExprIndex { expr: base, .. })
        | Expr::Unary(syn::ExprUnary { expr: base, .. }) => Some(base),
        _ => None,
    }
}

/// The name, if the expression is nothing else.
pub(super) fn as_name(expr: &Expr) -> Option<&Ident> {
    if let Expr::Path(path) = unbracketed(expr) { path.path.get_ident() } else { None }
}

/// `x` and `T`, for `x: T`.
pub(super) fn split_type(pattern: &Pat) -> (&Pat, Option<&syn::Type>) {
    if let Pat::Type(typed) = pattern { (&typed.pat, Some(&typed.ty)) } else { (pattern, None) }
}

/// The statements of a block, and the expression that gives its value.
pub(super) fn split_tail(block: &syn::Block) -> (&[syn::Stmt], Option<&Expr>) {
    match &block.stmts[..] {
        [stmts @ .., syn::Stmt::Expr(tail, None)] => (stmts, Some(tail)),
        stmts => (stmts, None),
    }
}

/// Such a name is a variant or a unit struct, whose type only its context may tell.
pub(super) fn is_camel_case(name: &Ident) -> bool {
    let name = name.to_string();
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
}

/// Attributes other than these may change what code means, as `cfg` does.
pub(super) fn check_attributes(attrs: &[Attribute]) -> Result<()> {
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
pub(super) fn called(callee: &impl ToTokens, brackets: Paren, count: usize) -> TokenStream {
    let arguments = vec![code!(__operand); count];
    code!(as brackets.span.join() => #callee(#(#arguments),*))
}

/// The array expression with the same contents as a `vec!`.
pub(super) fn vec_items(call: &syn::Macro) -> Option<Expr> {
    let items = &call.tokens;
    call.path.is_ident("vec").then(|| super::grouping::parse_expr(quote::quote!([#items])).ok())?
}

pub(super) fn names_in(tokens: TokenStream) -> Vec<Ident> {
    let names = |tree| match tree {
        TokenTree::Group(group) => names_in(group.stream()),
        TokenTree::Ident(name) => vec![name],
        TokenTree::Punct(_) | TokenTree::Literal(_) => Vec::new(),
    };
    tokens.into_iter().flat_map(names).collect()
}

/// Whether some code may use `name`, perhaps in a format string or through a macro.
pub(crate) fn is_mentioned(name: &Ident, tokens: TokenStream) -> bool {
    let trees = Vec::from_iter(tokens);
    trees.windows(3).any(may_make_names)
        || trees.into_iter().any(|tree| match tree {
            TokenTree::Group(group) => is_mentioned(name, group.stream()),
            TokenTree::Ident(other) => other.unraw() == name.unraw(),
            TokenTree::Literal(literal) => {
                let syn::Lit::Str(text) = syn::Lit::new(literal) else { return false };
                let (text, name) = (text.value(), name.unraw());
                let is_end = |next: char| matches!(next, '}' | ':') || next.is_whitespace();
                text.contains(&format!("{name}$"))
                    || text.split(&format!("{{{name}")).skip(1).any(|rest| rest.starts_with(is_end))
            }
            TokenTree::Punct(_) => false,
        })
}

/// Whether some code calls a macro that is not a standard one.
pub(super) fn has_unknown_macro(tokens: TokenStream) -> bool {
    let trees = Vec::from_iter(tokens);
    trees.windows(3).any(may_make_names)
        || trees.iter().any(
            |tree| matches!(tree, TokenTree::Group(group) if has_unknown_macro(group.stream())),
        )
}

/// Whether it calls a macro that could use a local without spelling it, as `include!` can.
fn may_make_names(trees: &[TokenTree]) -> bool {
    let [TokenTree::Ident(name), TokenTree::Punct(bang), TokenTree::Group(_)] = trees else {
        return false;
    };
    // A keyword, as in `if !(..)`, does not parse as a name.
    bang.as_char() == '!'
        && syn::parse2::<Ident>(name.to_token_stream()).is_ok()
        && !is_standard_macro(&name.clone().into())
}

/// Such a macro declares nothing, and uses no local that it does not spell.
pub(super) fn is_standard_macro(path: &syn::Path) -> bool {
    const STANDARD: &str = "assert assert_eq assert_ne cfg dbg debug_assert debug_assert_eq \
        debug_assert_ne eprint eprintln format format_args matches panic print println todo \
        unimplemented unreachable vec write writeln";
    STANDARD.split_whitespace().any(|standard| path.is_ident(standard))
}

/// The start of some code, for a message.
pub(super) fn quoted(tokens: &impl ToTokens) -> String {
    const LONGEST: usize = 40;
    let printed = tokens.to_token_stream().to_string();
    let words = Vec::from_iter(printed.split_whitespace().take(2 * LONGEST));
    let is_callee = |before: &str| {
        let word = before.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next();
        !matches!(word, Some("" | "as" | "if" | "in" | "let" | "match" | "mut" | "for"))
    };
    // Tokens print with a space between any two. Those that nobody writes are left out.
    let (mut text, mut is_joined) = (String::new(), true);
    for (position, &word) in words.iter().enumerate() {
        let next = words.get(position + 1).filter(|_| position > 0);
        let joins = next.is_some_and(|next| {
            matches!(word, "::" | ".." | ".") || word == "!" && next.starts_with('(')
        });
        let is_tight = match word.as_bytes() {
            [b'[' | b',', ..] | [b'(', b')', ..] => true,
            [b'(', ..] => is_callee(&text),
            _ => word == "mut" && text.ends_with('&'),
        };
        if !(is_joined || joins || is_tight) {
            text.push(' ');
        }
        text.push_str(word);
        is_joined = joins;
    }
    while let Some(start) = text.find("__self_") {
        let end = text[start..]
            .find(|c: char| !c.is_alphanumeric() && c != '_')
            .map_or(text.len(), |length| start + length);
        text.replace_range(start..end, "self");
    }
    if text.starts_with("* ") || text.starts_with("& ") {
        text.remove(1);
    }
    if let Some((cut, _)) = text.char_indices().nth(LONGEST) {
        text.replace_range(cut.., "...");
    }
    text
}

/// Unlike [`quoted`], this is never cut short, and so can serve as a name.
pub(super) fn quoted_whole(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string().split_whitespace().collect()
}

/// Without any `r#`.
pub(super) fn field_name(member: &syn::Member) -> String {
    quoted_whole(member).trim_start_matches("r#").to_owned()
}

pub(super) fn assignment_symbol(operator: &BinOp) -> Option<&'static str> {
    spelt_among(operator, "+= -= *= /= %= ^= &= |= <<= >>=")
}

fn spelt_among(operator: &BinOp, symbols: &'static str) -> Option<&'static str> {
    let spelling = quoted_whole(operator);
    symbols.split(' ').find(|&symbol| symbol == spelling)
}

pub(super) fn value_symbol(operator: &BinOp) -> Option<&'static str> {
    spelt_among(operator, "+ - * / % && || ^ & | << >> == < <= != >= >")
}

/// An `if let`, as a `match`.
pub(super) fn as_match(branch: &syn::ExprIf) -> Option<syn::ExprMatch> {
    let syn::Expr::Let(syn::ExprLet { pat, expr, .. }) = unbracketed(&branch.cond) else {
        return None;
    };
    let (attrs, then) = (&branch.attrs, &branch.then_branch);
    let otherwise =
        branch.else_branch.as_ref().map_or(code!({}), |(_, rest)| rest.to_token_stream());
    syn::parse2(code!(#(#attrs)* match #expr { #pat => #then, _ => #otherwise })).ok()
}

/// Whether it is `+`, `-` or `*`.
pub(super) fn is_polynomial(operator: &BinOp) -> bool {
    matches!(operator, BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_))
}

pub(super) fn is_place(expr: &Expr) -> bool {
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
pub(super) fn has_address(place: &Expr) -> bool {
    match unbracketed(place) {
        Expr::Field(syn::ExprField { base, .. })
        | Expr::Index(syn::ExprIndex { expr: base, .. }) => has_address(base),
        Expr::Path(_) => {
            as_name(place).is_some_and(|name| !name.to_string().starts_with(char::is_uppercase))
        }
        other => matches!(other, Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), .. })),
    }
}

pub(super) fn is_unit_variant(expr: &Expr) -> bool {
    matches!(unbracketed(expr), Expr::Path(_)) && !is_place(expr)
}

fn is_variant(path: &syn::Path) -> bool {
    path.segments.last().is_some_and(|last| {
        (path.segments.len() > 1 || last.ident == "None") && is_camel_case(&last.ident)
    })
}

/// Whether it is spelt like an iterator, and not like a container.
pub(super) fn is_iterator(expr: &Expr) -> bool {
    matches!(unbracketed(expr), Expr::MethodCall(_) | Expr::Range(_))
}

/// Whether a call runs an iterator to its end.
pub(crate) fn is_consumer(call: &syn::ExprMethodCall) -> bool {
    let name = call.method.to_string();
    is_iterator(&call.receiver)
        && matches!(
            (&*name, call.args.len()),
            ("sum" | "product" | "count" | "collect", 0) | ("for_each", 1) | ("fold", 2)
        )
}

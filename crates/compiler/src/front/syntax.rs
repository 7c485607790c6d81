//! Small questions about syn's trees.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Attribute, Expr, Ident};

use crate::names::code;
use crate::refusal::{Refusal, refuse};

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

/// Attributes other than these may change what code means, as `cfg` does.
pub(super) fn check_attributes(attrs: &[Attribute]) -> Result<(), Refusal> {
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

/// A call with the user's own brackets, so that a panic in it names the user's line.
pub(super) fn called(
    callee: &impl ToTokens,
    brackets: syn::token::Paren,
    arguments: impl IntoIterator<Item = TokenStream>,
) -> TokenStream {
    let arguments = arguments.into_iter();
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
    let mut text = tokens
        .to_token_stream()
        .to_string()
        .split_whitespace()
        .take(2 * LONGEST)
        .collect::<Vec<_>>()
        .join(" ");
    const TIGHTER: [(&str, &str); 9] = [
        (" [", "["),
        (" :: ", "::"),
        (" .. ", ".."),
        (" . ", "."),
        (" ()", "()"),
        (" ,", ","),
        (" ! (", "!("),
        ("& mut ", "&mut "),
        ("# [", "#["),
    ];
    for (loose, tight) in TIGHTER {
        text = text.replace(loose, tight);
    }
    let is_call = |before: &str| {
        let word =
            before.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
        !["", "as", "if", "in", "let", "match", "mut", "for"].contains(&word)
    };
    let calls: Vec<_> = text
        .rmatch_indices(" (")
        .map(|(space, _)| space)
        .filter(|&space| is_call(&text[..space]))
        .collect();
    calls.into_iter().for_each(|space| _ = text.remove(space));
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

//! Which names some tokens may use, whatever macros they call.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;

pub(crate) fn names_in(tokens: TokenStream) -> Vec<Ident> {
    let mut names = Vec::new();
    for tree in tokens {
        match tree {
            TokenTree::Group(group) => names.append(&mut names_in(group.stream())),
            TokenTree::Ident(name) => names.push(name),
            TokenTree::Punct(_) | TokenTree::Literal(_) => {}
        }
    }
    names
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
pub(crate) fn has_unknown_macro(tokens: TokenStream) -> bool {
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
pub(crate) fn is_standard_macro(path: &syn::Path) -> bool {
    const STANDARD: &str = "assert assert_eq assert_ne cfg dbg debug_assert debug_assert_eq \
        debug_assert_ne eprint eprintln format format_args matches panic print println todo \
        unimplemented unreachable vec write writeln";
    STANDARD.split_whitespace().any(|standard| path.is_ident(standard))
}

pub(crate) fn respanned(tokens: TokenStream, span: Span) -> TokenStream {
    let respan = |mut tree| {
        if let TokenTree::Group(group) = &tree {
            tree = Group::new(group.delimiter(), respanned(group.stream(), span)).into();
        }
        tree.set_span(span);
        tree
    };
    tokens.into_iter().map(respan).collect()
}

//! Keeps the user's lints away from the copies of their code.
//!
//! An `allow` would not do, since it is an error under `forbid`. But rustc reports no lint in code
//! that comes from another crate's macro, and it tells that from the code's span.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};

/// Claims for the macro the tokens that may be needless in a copy: brackets, labels, `mut` and
/// `unsafe`. Names keep their hygiene, and the calls of macros their edition.
pub(crate) fn hidden(tokens: TokenStream) -> TokenStream {
    let mut previous = None;
    let hide = |mut tree: TokenTree| {
        let (before, own) = (previous.take(), Span::mixed_site().located_at(tree.span()));
        match &tree {
            TokenTree::Group(group) if before != Some('!') => {
                let span = if group.delimiter() == Delimiter::Bracket { group.span() } else { own };
                tree = Group::new(group.delimiter(), hidden(group.stream())).into();
                tree.set_span(span);
            }
            TokenTree::Punct(symbol) => {
                previous = Some(symbol.as_char());
                if previous == Some('\'') {
                    tree.set_span(own);
                }
            }
            TokenTree::Ident(name) if before == Some('\'') || name == "mut" || name == "unsafe" => {
                tree.set_span(own)
            }
            _ => {}
        }
        tree
    };
    tokens.into_iter().map(hide).collect()
}

//! Keeps the user's lints away from the copies of their code.
//!
//! An `allow` would not do, since it is an error under `forbid`. But rustc reports no lint in code
//! that comes from another crate's macro, and it tells that from the code's span.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};

use crate::names::end_in_macro_name;

/// Claims for the macro the tokens that may be needless in a copy: brackets, labels, `mut` and
/// `unsafe`. Names keep their hygiene, and the calls of macros their edition.
pub(crate) fn hidden(tokens: TokenStream) -> TokenStream {
    let mut trees = Vec::new();
    for mut tree in tokens {
        let own = Span::mixed_site().located_at(tree.span());
        let is_tick =
            |tree: &TokenTree| matches!(tree, TokenTree::Punct(own) if own.as_char() == '\'');
        match &tree {
            TokenTree::Group(group) if !end_in_macro_name(&trees) => {
                let span = if group.delimiter() == Delimiter::Bracket { group.span() } else { own };
                tree = Group::new(group.delimiter(), hidden(group.stream())).into();
                tree.set_span(span);
            }
            TokenTree::Ident(name) if name == "mut" || name == "unsafe" => tree.set_span(own),
            _ if is_tick(&tree) || trees.last().is_some_and(is_tick) => tree.set_span(own),
            _ => {}
        }
        trees.push(tree);
    }
    trees.into_iter().collect()
}

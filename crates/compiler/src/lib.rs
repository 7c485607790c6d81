//! The compiler behind `#[cenju::parallel]`. It is internal to `cenju`, and has no stable interface.
//!
//! ```text
//! syn -> front -> ir -> model -> (dependence, solver) -> (nest) -> plan -> emit -> tokens
//! ```

#![forbid(unsafe_code)]

mod carve;
#[cfg(test)]
mod checker;
mod dependence;
mod derive;
mod emit;
mod file;
mod front;
mod inspector;
mod ir;
mod items;
mod model;
mod names;
mod nest;
mod options;
mod plan;
mod poly;
mod refusal;
pub mod report;
mod solver;
#[cfg(test)]
mod tests;

use proc_macro2::TokenStream;
use quote::ToTokens;

pub use file::{expand, explain};
use items::Finder;
use options::Options;

/// Expands `#[cenju::parallel(options)] item`.
pub fn parallel(options: TokenStream, item: TokenStream) -> TokenStream {
    // rustc has parsed the item already. What syn cannot is newer syntax, and stays as written.
    let Ok(mut parsed) = syn::parse2::<syn::Item>(item.clone()) else { return item };
    let (options, mut errors) = match Options::parse(options) {
        Ok(options) => (options, Vec::new()),
        Err(error) => (Options { off: true, ..Options::default() }, vec![error]),
    };
    let mut finder = Finder::new(&options, false);
    finder.item(&mut parsed);
    errors.extend(finder.errors);
    let mut output = parsed.into_token_stream();
    output.extend(errors.into_iter().map(syn::Error::into_compile_error));
    output
}

/// Expands `#[derive(cenju::Array)]`.
pub fn derive_array(item: TokenStream) -> TokenStream {
    syn::parse2(item)
        .and_then(|item| derive::array(&item))
        .unwrap_or_else(syn::Error::into_compile_error)
}

/// Expands a `#[cenju::sequential]` that no enclosing `#[cenju::parallel]` has taken away.
pub fn sequential(options: TokenStream, mut item: TokenStream) -> TokenStream {
    if !options.is_empty() {
        item.extend(
            syn::Error::new_spanned(options, "`sequential` takes no options").into_compile_error(),
        );
    }
    item
}

//! The compiler behind `#[cenju::parallel]`. It is internal to `cenju`, and has no stable interface.
//!
//! ```text
//! syn -> front -> ir -> model -> (dependence, solver) -> plan -> emit -> tokens
//! ```

#![forbid(unsafe_code)]

#[cfg(test)]
mod checker;
mod dependence;
mod emit;
mod front;
mod ir;
mod items;
mod model;
mod options;
mod plan;
mod poly;
mod regions;
mod solver;
#[cfg(test)]
mod tests;

use proc_macro2::TokenStream;
use quote::ToTokens;

use options::Options;

/// Expands `#[cenju::parallel(options)] item`.
pub fn parallel(options: TokenStream, item: TokenStream) -> TokenStream {
    // rustc has parsed the item already. What syn cannot is newer syntax, and stays as written.
    let Ok(mut parsed) = syn::parse2::<syn::Item>(item.clone()) else { return item };
    let (options, mut errors) = match Options::parse(options) {
        Ok(options) => (options, Vec::new()),
        Err(error) => (Options { off: true, ..Options::default() }, vec![error]),
    };
    errors.extend(items::rewrite(&mut parsed, &options));
    let mut output = parsed.into_token_stream();
    output.extend(errors.into_iter().map(syn::Error::into_compile_error));
    output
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

//! The compiler behind `#[cenju::parallel]`. It is internal to `cenju`, and has no stable interface.
//!
//! ```text
//! syn -> front -> ir -> analysis -> schedule -> passes -> emit -> tokens
//! ```

#![forbid(unsafe_code)]
#![cfg_attr(not(feature = "explain"), allow(unused))]

mod advice;
mod affine;
mod analysis;
#[cfg(test)]
mod checker;
mod collections;
mod derive;
mod emit;
#[cfg(feature = "explain")]
mod explain;
mod exports;
#[cfg(feature = "explain")]
mod file;
mod front;
mod host;
mod inline_hints;
mod ir;
mod items;
mod math;
mod names;
mod options;
mod passes;
mod program;
mod refusal;
mod regions;
pub mod report;
mod schedule;
mod target;
#[cfg(feature = "explain")]
pub mod terms;
#[cfg(test)]
mod tests;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;

#[cfg(feature = "explain")]
pub use explain::{Detail, explain};
#[cfg(feature = "explain")]
pub use file::expand;
pub use host::{Host, Package};
use items::Driver;
use options::Options;
pub use program::Dependency;

/// Expands `#[cenju::parallel(options)] item`. Also returns the warnings.
pub fn parallel(
    options: TokenStream,
    item: TokenStream,
    host: Host,
) -> (TokenStream, Vec<(Span, String)>) {
    // rustc has parsed the item already. What syn cannot is newer syntax, and stays as written.
    let Ok(mut parsed) = front::parse_item(item.clone()) else { return (item, Vec::new()) };
    let (options, mut errors) = match Options::parse(options, host) {
        Ok(options) => (options, Vec::new()),
        Err(error) => (Options { off: true, ..Options::default() }, vec![error]),
    };
    let mut plain = parsed.clone();
    let mut driver = Driver::new(&options, false);
    driver.item(&mut parsed);
    let size = |item: &syn::Item| {
        if let syn::Item::Mod(module) = item {
            module.content.as_ref().map_or(0, |own| own.1.len())
        } else {
            0
        }
    };
    let is_changed = driver.has_changed && !options.host.is_clippy();
    let (is_stripped, before) = (!is_changed && items::strip_sequential(&mut plain), size(&plain));
    let mut result = if is_changed { parsed } else { plain };
    let exports = if options.off || options.host.is_clippy() {
        TokenStream::new()
    } else {
        exports::beside(&mut result, &options)
    };
    let mut output = if is_changed || is_stripped || size(&result) > before {
        result.into_token_stream()
    } else {
        item
    };
    let warnings = driver.warnings();
    output.extend(exports);
    errors.extend(driver.errors);
    output.extend(errors.into_iter().map(syn::Error::into_compile_error));
    (output, warnings)
}

/// Expands `#[derive(cenju::Array)]`.
pub fn derive_array(item: TokenStream) -> TokenStream {
    let checked = syn::parse2(item).and_then(|item| derive::check(&item));
    checked.err().map(syn::Error::into_compile_error).unwrap_or_default()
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

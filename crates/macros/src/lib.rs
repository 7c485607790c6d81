//! The attributes of `cenju`. Use them through that crate.

use proc_macro::TokenStream;

/// Runs the loops of a function on several cores, with the same result bit for bit.
#[proc_macro_attribute]
pub fn parallel(options: TokenStream, item: TokenStream) -> TokenStream {
    cenju_compiler::parallel(options.into(), item.into()).into()
}

/// Exempts one function or loop from an enclosing `#[cenju::parallel]`.
#[proc_macro_attribute]
pub fn sequential(options: TokenStream, item: TokenStream) -> TokenStream {
    cenju_compiler::sequential(options.into(), item.into()).into()
}

/// Lets `#[cenju::parallel]` divide a struct that keeps its elements in one slice, and has an
/// `Index` of its own.
#[proc_macro_derive(Array, attributes(array))]
pub fn derive_array(item: TokenStream) -> TokenStream {
    cenju_compiler::derive_array(item.into()).into()
}

//! The attributes of `cenju`. Use them through that crate.

#![expect(missing_docs, reason = "rustdoc would append these to the documentation in `cenju`")]

use proc_macro::TokenStream;

#[proc_macro_attribute]
pub fn parallel(options: TokenStream, item: TokenStream) -> TokenStream {
    cenju_compiler::parallel(options.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn sequential(options: TokenStream, item: TokenStream) -> TokenStream {
    cenju_compiler::sequential(options.into(), item.into()).into()
}

#[proc_macro_derive(Array, attributes(array))]
pub fn derive_array(item: TokenStream) -> TokenStream {
    cenju_compiler::derive_array(item.into()).into()
}

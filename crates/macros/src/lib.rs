//! The attributes of `cenju`. Use them through that crate.

#![expect(missing_docs, reason = "rustdoc would append these to the documentation in `cenju`")]

use std::fs::read_to_string;

use cenju_compiler::Host;
use proc_macro::{Span, TokenStream};

#[proc_macro_attribute]
pub fn parallel(options: TokenStream, item: TokenStream) -> TokenStream {
    let (output, warnings) = cenju_compiler::parallel(options.into(), item.into(), host());
    for (span, message) in warnings {
        let (span, message) = (span.unwrap(), message.replace('\n', "\n  = "));
        let (head, help) = message.split_at(message.find('\n').unwrap_or(message.len()));
        eprintln!(
            "warning: {head}\n --> {}:{}:{}{help}\n",
            span.file(),
            span.line(),
            span.column()
        );
    }
    output.into()
}

#[proc_macro_attribute]
pub fn sequential(options: TokenStream, item: TokenStream) -> TokenStream {
    cenju_compiler::sequential(options.into(), item.into()).into()
}

#[proc_macro_derive(Array, attributes(array))]
pub fn derive_array(item: TokenStream) -> TokenStream {
    cenju_compiler::derive_array(item.into()).into()
}

/// A macro runs in the compiler's own process. An argument `@path` stands for the lines of that file.
fn host() -> Host {
    let arguments = std::env::args_os().flat_map(|argument| {
        let argument = argument.to_string_lossy();
        let listed = argument.strip_prefix('@').and_then(|path| read_to_string(path).ok());
        Vec::from_iter(listed.as_deref().unwrap_or(&argument).lines().map(str::to_owned))
    });
    let file = Span::call_site().local_file().and_then(|path| read_to_string(path).ok());
    Host { arguments: arguments.collect(), file: file.unwrap_or_default().into() }
}

//! The attributes of `cenju`. Use them through that crate.

#![expect(missing_docs, reason = "rustdoc would append these to the documentation in `cenju`")]

use std::fs::read_to_string;
use std::sync::LazyLock;

use cenju_compiler::Host;
use proc_macro::TokenStream;

#[proc_macro_attribute]
pub fn parallel(options: TokenStream, item: TokenStream) -> TokenStream {
    let (output, warnings) = cenju_compiler::parallel(options.into(), item.into(), HOST.clone());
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

/// It reads the crate once for all its attributes. An editor's macro server outlives edits, but is given no crate.
static HOST: LazyLock<Host> = LazyLock::new(|| Host::of_process(arguments()));

/// A macro runs in the compiler's own process. An argument `@path` stands for the lines of that file.
fn arguments() -> Vec<String> {
    let arguments = std::env::args_os().flat_map(|argument| {
        let argument = argument.to_string_lossy();
        let listed = argument.strip_prefix('@').and_then(|path| read_to_string(path).ok());
        Vec::from_iter(listed.as_deref().unwrap_or(&argument).lines().map(str::to_owned))
    });
    arguments.collect()
}

//! The attributes of `cenju`. Use them through that crate.

#![expect(missing_docs, reason = "rustdoc would append these to the documentation in `cenju`")]

use std::collections::BTreeMap;
use std::fs::read_to_string;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use cenju_compiler::Host;
use proc_macro::{Delimiter, Span, TokenStream, TokenTree};

#[proc_macro_attribute]
pub fn parallel(options: TokenStream, item: TokenStream) -> TokenStream {
    let host = host(&item);
    let (output, warnings) = cenju_compiler::parallel(options.into(), item.into(), host);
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

/// Indexes each file once for all the attributes in it. The text is compared each time, since an
/// editor's macro server outlives edits.
fn host(item: &TokenStream) -> Host {
    static INDEXED: Mutex<BTreeMap<PathBuf, (String, Host)>> = Mutex::new(BTreeMap::new());
    let path = last_span(item.clone()).and_then(|span| span.local_file()).unwrap_or_default();
    let text = read_to_string(&path).unwrap_or_default();
    let mut indexed = INDEXED.lock().unwrap_or_else(PoisonError::into_inner);
    match indexed.get(&path) {
        Some((known, host)) if *known == text => host.clone(),
        _ => {
            let host = Host::new(arguments(), path.clone(), &text);
            indexed.insert(path, (text, host.clone()));
            host
        }
    }
}

/// A macro runs in the compiler's own process. An argument `@path` stands for the lines of that file.
fn arguments() -> Vec<String> {
    let arguments = std::env::args_os().flat_map(|argument| {
        let argument = argument.to_string_lossy();
        let listed = argument.strip_prefix('@').and_then(|path| read_to_string(path).ok());
        Vec::from_iter(listed.as_deref().unwrap_or(&argument).lines().map(str::to_owned))
    });
    arguments.collect()
}

/// Where an item ends, even if it is an argument of a macro from another file.
fn last_span(tokens: TokenStream) -> Option<Span> {
    match tokens.into_iter().last()? {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
            last_span(group.stream())
        }
        last => Some(last.span()),
    }
}

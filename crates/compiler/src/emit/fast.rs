//! The user's statements on the fast path: no bounds checks, and windows in the innermost loops.

use std::collections::BTreeMap;

use proc_macro2::{Ident, Literal, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;

use super::dialect::Dialect;
use super::names::{integer, numbered};
use super::{Emitter, code};
use crate::ir::{Access, AccessId, Loop, VariableId, VariableKind};
use crate::poly::Symbol;

pub(super) struct Fast<'a> {
    emitter: &'a Emitter<'a>,
    /// For each access that goes through a window: its loop, and the window's number there.
    windowed: BTreeMap<AccessId, (VariableId, usize)>,
}

impl<'a> Fast<'a> {
    pub(super) fn new(emitter: &'a Emitter<'a>) -> Self {
        let mut windowed = BTreeMap::new();
        for (&counter, windows) in &emitter.plan.windows {
            for (number, window) in windows.iter().enumerate() {
                windowed.extend(window.accesses.iter().map(|&access| (access, (counter, number))));
            }
        }
        Self { emitter, windowed }
    }

    /// `narrow` may redefine `__start` and `__end`.
    pub(super) fn affine_loop(&self, inner: &Loop, narrow: TokenStream) -> TokenStream {
        let emitter = self.emitter;
        let mut run =
            self.counted(inner.counter, &code!(__start), &code!(__end), self.stmts(&inner.body));
        let windows = emitter.plan.windows.get(&inner.counter).map_or(&[][..], Vec::as_slice);
        for (number, window) in windows.iter().enumerate().rev() {
            let write = &emitter.model.accesses[&window.accesses[0]];
            let (name, view) = (numbered("window", number), emitter.view(write.array));
            let subscripts =
                write.subscripts.iter().flatten().map(|subscript| emitter.int(subscript));
            run = code! {
                let #name = unsafe { #view.window([#(#subscripts),*], __end - __start) };
                #name.apart(#[inline(always)] |mut #name| { #run });
            };
        }
        if !windows.is_empty() {
            let counter = emitter.symbol(Symbol::Counter(inner.counter));
            run = code!(if __start.0 < __end.0 { let #counter = __start; #run });
        }
        let bounds = &emitter.model.bounds[&inner.counter];
        let (start, end) = (emitter.int(&bounds.start), emitter.int(&bounds.end));
        code!({ let (__start, __end) = (#start, #end); #narrow #run })
    }

    /// Gives `body` the counter both as an `Int` and in its own type.
    pub(super) fn counted(
        &self,
        counter: VariableId,
        start: &TokenStream,
        end: &TokenStream,
        body: TokenStream,
    ) -> TokenStream {
        let (int, value) =
            (self.emitter.symbol(Symbol::Counter(counter)), self.emitter.value(counter));
        let integer = integer(self.emitter.region[counter].ty);
        let bounds = &self.emitter.model.bounds[&counter];
        let (range, users) = (code!((#start).0..(#end).0), self.emitter.int(&bounds.value));
        let range =
            if bounds.is_reversed { code!(::core::iter::Iterator::rev(#range)) } else { range };
        code! {
            for #int in #range {
                let #int = __cenju::Int(#int);
                let #value = #integer.to_value(#users);
                #body
            }
        }
    }
}

impl Dialect for Fast<'_> {
    fn emitter(&self) -> &Emitter<'_> {
        self.emitter
    }

    fn variable(&self, variable: VariableId) -> TokenStream {
        let is_item = matches!(self.emitter.region[variable].kind, VariableKind::Item { .. });
        let written = self.emitter.as_written(variable).filter(|_| is_item);
        written.unwrap_or_else(|| self.emitter.value(variable).into_token_stream())
    }

    fn element(&self, access: &Access, is_write: bool) -> TokenStream {
        let emitter = self.emitter;

        if let Some(&(counter, number)) = self.windowed.get(&access.id) {
            let (window, counter) =
                (numbered("window", number), emitter.symbol(Symbol::Counter(counter)));
            let at = if is_write { code!(__cenju_at_mut) } else { code!(__cenju_at) };
            return code!((*unsafe { #window.#at(#counter - __start) }));
        }

        let view = emitter.view(access.array);
        let affine = &emitter.model.accesses[&access.id].subscripts;
        let (mut checks, mut subscripts) = (TokenStream::new(), Vec::new());
        for (dimension, (affine, written)) in affine.iter().zip(&access.subscripts).enumerate() {
            subscripts.push(affine.as_ref().map_or_else(
                || {
                    let (name, written) = (numbered("subscript", dimension), self.expr(written));
                    let dimension = Literal::usize_unsuffixed(dimension);
                    // A panic then names the user's line.
                    let within = Ident::new(
                        "within",
                        emitter.source[emitter.region[access.array].path].span(),
                    );
                    checks.extend(code!(let #name = #view.#within(#dimension, #written);));
                    name.into_token_stream()
                },
                |affine| emitter.int(affine),
            ));
        }
        let at = if is_write { code!(at_mut) } else { code!(at) };
        let element = code!(unsafe { #view.#at([#(#subscripts),*]) });
        if checks.is_empty() { code!((*#element)) } else { code!((*{ #checks #element })) }
    }

    fn for_loop(&self, inner: &Loop) -> TokenStream {
        if self.emitter.model.bounds.contains_key(&inner.counter) {
            self.affine_loop(inner, TokenStream::new())
        } else {
            self.loop_as_written(inner)
        }
    }
}

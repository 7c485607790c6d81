//! A divided loop whose last iterations on each PE read saved values.

use proc_macro2::{Ident, TokenStream};

use super::Emitter;
use crate::ir::{AccessId, Loop, Node};
use crate::names::{code, copyable, numbered, witness};
use crate::plan::Saved;
use crate::poly::Symbol;

/// Holds the values of one read, in the order of their use.
pub(super) fn queue(read: AccessId) -> Ident {
    numbered("saved", read.0)
}

impl Emitter<'_> {
    /// Each of `runs` is the loop from `__start` to `__end`: as it stands, and with the saved values.
    pub(super) fn with_saved(
        &self,
        inner: &Loop,
        saved: &Saved,
        [head, tail]: [TokenStream; 2],
    ) -> TokenStream {
        let (bounds, reach) = (&self.model.bounds[&inner.counter], saved.reach);
        // No block comes after the last.
        let parts = match bounds.is_reversed {
            true => {
                code!({ let __cut = ::core::cmp::min(__start + if __start == __first { 0 } else { #reach }, __end); ((__cut, __end), (__start, __cut)) })
            }
            false => {
                code!({ let __cut = ::core::cmp::max(__end - if __end == __limit { 0 } else { #reach }, __start); ((__start, __cut), (__cut, __end)) })
            }
        };
        let reads = inner
            .nodes()
            .flat_map(Node::elements)
            .filter(|access| saved.reads.contains(&access.id));
        let queues = reads.map(|access| {
            let (touch, queue) = (&self.model.accesses[&access.id], queue(access.id));
            let (view, ty, copyable) = (self.view(access.array), witness(access.element), copyable(access.element));
            let subscripts = touch.subscripts.iter().flatten().map(|subscript| self.int(subscript));
            let push = code!(__cenju::std::vec::Vec::push(&mut #queue, #copyable.copy(unsafe { #view.at(#ty, [#(#subscripts),*]) })););
            let counters = &touch.domain.counters[bounds.domain.counters.len() - 1..];
            let loops = counters.iter().rev().fold(push, |body, &counter| {
                let (bounds, int) = (&self.model.bounds[&counter], self.symbol(Symbol::Counter(counter)));
                let [start, end] = if counter == inner.counter { [code!(__tail.0), code!(__tail.1)] } else { self.range(bounds) };
                let range = code!((#start).0..(#end).0);
                let range = if bounds.is_reversed { code!(::core::iter::Iterator::rev(#range)) } else { range };
                code!(for #int in #range { let #int = __cenju::Int(#int); #body })
            });
            code! {
                let mut #queue = __cenju::std::vec::Vec::new();
                #loops
                let mut #queue = ::core::iter::IntoIterator::into_iter(#queue);
            }
        });
        code! {
            let __end = ::core::cmp::max(__start, __end);
            let (__head, __tail) = #parts;
            #(#queues)*
            __share.barrier()?;
            { let (__start, __end) = __head; #head }
            { let (__start, __end) = __tail; #tail }
        }
    }
}

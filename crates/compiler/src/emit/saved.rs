//! A divided loop whose last iterations on each PE read saved values.

use proc_macro2::{Ident, TokenStream};

use super::trees::Scope;
use crate::analysis::Saved;
use crate::ir::{AccessId, Node};
use crate::names::{code, copyable, numbered, witness};
use crate::schedule::{Phase, Tile, Tree};

/// Holds the values of one read, in the order of their use.
pub(super) fn queue(read: AccessId) -> Ident {
    numbered("saved", read.0)
}

impl<'a> Scope<'a> {
    /// Runs `body` on the head of the tile as it stands, and then on its tail with the saved values.
    pub(super) fn saving(&self, saved: &Saved, tile: Tile, body: &[Tree<'a>]) -> TokenStream {
        let (emitter, inner) =
            (self.emitter, self.phase.and_then(Phase::divided).expect("only a divided loop saves"));
        let (bounds, reach) = (&emitter.model.bounds[&inner.counter], saved.reach);
        let ([first, limit], [start, end]) =
            (emitter.range(inner.counter), emitter.ends(&tile.range()));
        // No block comes after the last.
        let parts = match bounds.is_reversed {
            true => {
                code!({ let __cut = (#start + if #start == #first { 0 } else { #reach }).min(#end); ((__cut, #end), (#start, __cut)) })
            }
            false => {
                code!({ let __cut = (#end - if #end == #limit { 0 } else { #reach }).max(#start); ((#start, __cut), (__cut, #end)) })
            }
        };
        let (head, tail) =
            (self.trees(body), Scope { saved: &saved.reads, is_cold: true, ..*self }.trees(body));
        let reads = inner
            .nodes()
            .flat_map(Node::elements)
            .filter(|access| saved.reads.contains(&access.id));
        let queues = reads.map(|access| {
            let (reference, queue) = (&emitter.model.accesses[&access.id], queue(access.id));
            let (view, ty, copyable) =
                (emitter.view(access.array), witness(access.element), copyable(access.element));
            let subscripts =
                reference.subscripts.iter().flatten().map(|subscript| emitter.int(subscript));
            let value = code!(#copyable.copy(unsafe { #view.at(#ty, [#(#subscripts),*]) }));
            let push = code!(__cenju::std::vec::Vec::push(&mut #queue, #value););
            let counters = &reference.domain.counters[bounds.domain.counters.len() - 1..];
            let loops = counters.iter().rev().fold(push, |body, &counter| {
                let [start, end] = if counter == inner.counter {
                    [code!(__tail.0), code!(__tail.1)]
                } else {
                    emitter.range(counter)
                };
                let (name, downwards) = (
                    emitter.symbol(counter),
                    emitter.model.bounds[&counter].is_reversed.then(|| code!(.downwards())),
                );
                code!(for #name in #start.to(#end) #downwards { #body })
            });
            code! {
                let mut #queue = __cenju::std::vec::Vec::new();
                #loops
                let mut #queue = ::core::iter::IntoIterator::into_iter(#queue);
            }
        });
        code! {
            let #end = #start.max(#end);
            let (__head, __tail) = #parts;
            #(#queues)*
            __pe.barrier()?;
            { let (#start, #end) = __head; #head }
            { let (#start, #end) = __tail; #tail }
        }
    }
}

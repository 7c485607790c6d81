//! A time loop that the first PE can carry on alone, while the other cores are busy.

use proc_macro2::TokenStream;

use super::Emitter;
use super::loops::Iteration;
use super::trees::Scope;
use crate::ir::{Loop, Node};
use crate::names::{code, known, numbered};
use crate::schedule::{Placement, Tree, Trees};

impl Emitter<'_> {
    /// Whether a PE that has sat out some iterations can be told all that they have changed.
    pub(super) fn can_change_team(&self, inner: &Loop, body: &[Tree<'_>]) -> bool {
        let is_around = |tree: &&Tree<'_>| match tree {
            Tree::For { source, .. } => {
                source.nodes().flat_map(Node::loops).any(|own| own.counter == inner.counter)
            }
            _ => false,
        };
        !self.is_distributed()
            && (inner.range.is_none() || self.model.bounds.contains_key(&inner.counter))
            && inner.assigned().is_subset(&self.context.numbers)
            && body.steps().into_iter().any(Tree::synchronises)
            // A barrier would drain a pipeline, and a task graph is scheduled for the whole team.
            && body.phases().iter().all(|phase| phase.placement != Placement::Relay)
            && body.graphs().is_empty()
            && !self.trees.steps().iter().any(is_around)
    }
}

impl Scope<'_> {
    /// The loop `inner` around `body`.
    pub(super) fn throttled(&self, inner: &Loop, body: Iteration<'_>) -> TokenStream {
        let emitter = self.emitter;
        let (assigned, swapped) = (inner.assigned(), emitter.swapped_arrays());
        let bits = assigned.iter().map(|&id| emitter.beside("bits", id));
        let own = assigned.iter().map(|&id| {
            let (known, value) = (known(emitter.region[id].ty), emitter.value(id));
            code!(#known.bits(&#value))
        });
        let values = assigned.iter().map(|&id| {
            let (known, value, bits) =
                (known(emitter.region[id].ty), emitter.value(id), emitter.beside("bits", id));
            code!(#value = #known.value(#bits);)
        });
        let tags = swapped.iter().map(|&id| emitter.beside_array("tag", id));
        let wanted = swapped.iter().map(|&id| emitter.beside_array("wanted", id));
        let swaps = emitter.swappable_pairs().into_iter().map(|pair @ [first, second]| {
            let (wanted, held) =
                (emitter.beside_array("wanted", first), emitter.beside_array("tag", second));
            let swap = self.swap(pair);
            code!(if #held == #wanted { #swap })
        });
        let state = code!(([#(#own),*], [#(#tags),*]));
        let adopt = code!(let ([#(#bits),*], [#(#wanted),*]) = __state; #(#values)* #(#swaps)*);
        let blocks =
            Vec::from_iter(emitter.used_spaces().into_iter().map(|space| numbered("block", space)));
        let steps = self.any_loop(inner, None, &|scope| {
            let body = body(scope);
            code! {
                if __throttle.__cenju_is_due() {
                    let __state = __throttle.__cenju_review(#state)?;
                    #adopt
                    if __throttle.__cenju_is_over() { break; }
                }
                if __throttle.__cenju_skips() { continue; }
                let __pe = __throttle.__cenju_worker();
                #(let #blocks = __pe.or_all(#blocks);)*
                #body
            }
        });
        code!({ let mut __throttle = __pe.throttle(); #steps __throttle.finish(#state)?; })
    }
}

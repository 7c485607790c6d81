//! A time loop that the first PE can carry on alone, while the other cores are busy.

use proc_macro2::TokenStream;

use super::Emitter;
use super::fast::Fast;
use crate::ir::Loop;
use crate::names::{code, known, numbered};
use crate::plan::{Placement, Step};

impl Emitter<'_> {
    /// Whether a PE that has sat out some iterations can be told all that they have changed.
    pub(super) fn can_change_team(&self, inner: &Loop, body: &[Step<'_>]) -> bool {
        let is_outermost = |step: &Step<'_>| match step {
            Step::Repeat(outer, _) => {
                outer.nodes().flat_map(|node| node.loops()).all(|own| own.counter != inner.counter)
            }
            _ => true,
        };
        let steps = Vec::from_iter(body.iter().flat_map(Step::all));
        // A meeting would drain a pipeline, and a graph's timetable is for the whole team.
        let is_unfit = |step: &&Step<'_>| match step {
            Step::Phase(phase) => phase.placement == Placement::Relay,
            _ => matches!(step, Step::Graph(_)),
        };
        !self.region.is_distributed
            && self.plan.steps.iter().flat_map(Step::all).all(is_outermost)
            && (inner.range.is_none() || self.model.bounds.contains_key(&inner.counter))
            && inner.assigned().is_subset(&self.plan.numbers)
            && steps.iter().any(|step| step.synchronises())
            && !steps.iter().any(is_unfit)
    }

    /// The loop `inner` around `body`.
    pub(super) fn paced(&self, inner: &Loop, body: TokenStream) -> TokenStream {
        let (assigned, swapped) = (inner.assigned(), self.swapped_arrays());
        let bits = assigned.iter().map(|&id| self.beside("bits", id));
        let own = assigned.iter().map(|&id| {
            let (known, value) = (known(self.region[id].ty), self.value(id));
            code!(#known.bits(&#value))
        });
        let values = assigned.iter().map(|&id| {
            let (known, value, bits) =
                (known(self.region[id].ty), self.value(id), self.beside("bits", id));
            code!(#value = #known.value(#bits);)
        });
        let tags = swapped.iter().map(|&id| self.beside_array("tag", id));
        let wanted = swapped.iter().map(|&id| self.beside_array("wanted", id));
        let swaps = self.swappable_pairs().into_iter().map(|pair @ [first, second]| {
            let (wanted, held) =
                (self.beside_array("wanted", first), self.beside_array("tag", second));
            let swap = Fast::new(self).swap(pair);
            code!(if #held == #wanted { #swap })
        });
        let state = code!(([#(#own),*], [#(#tags),*]));
        let adopt = code!(let ([#(#bits),*], [#(#wanted),*]) = __state; #(#values)* #(#swaps)*);
        let blocks = self.used_spaces().into_iter().map(|space| numbered("block", space));
        let steps = Fast::new(self).any_loop(
            inner,
            code! {
                if __pace.__cenju_is_due() {
                    let __state = __pace.__cenju_review(#state)?;
                    #adopt
                    if __pace.__cenju_is_over() { break; }
                }
                if __pace.__cenju_skips() { continue; }
                let __share = __pace.__cenju_share();
                #(let #blocks = __share.or_all(#blocks);)*
                #body
            },
        );
        code!({ let mut __pace = __share.pace(); #steps __pace.finish(#state)?; })
    }
}

//! A loop whose regrouped sums have a part in each lane of a vector.

use proc_macro2::{Ident, TokenStream};

use super::trees::Scope;
use crate::names::{code, known};

/// For all the sums of a loop. That hides the latency of an addition, and fits the registers of AVX2.
const LANES: usize = 32;
const FEWEST_LANES: usize = 8;

impl Scope<'_> {
    /// The iterations keep their order. Each takes the parts of its lane for the sums themselves.
    pub(super) fn with_partial_sums(
        &self,
        index: &Ident,
        span: TokenStream,
        body: &TokenStream,
    ) -> TokenStream {
        let (emitter, lanes) =
            (self.emitter, (LANES / self.sums.len().next_power_of_two()).max(FEWEST_LANES));
        let values = Vec::from_iter(self.sums.iter().map(|&(id, _)| emitter.value(id)));
        let parts = Vec::from_iter(self.sums.iter().map(|&(id, _)| emitter.beside("lanes", id)));
        let (knowns, are_products) = (
            self.sums.iter().map(|&(id, _)| known(emitter.region[id].ty)),
            self.sums.iter().map(|own| own.1),
        );
        code!({
            let (__strips, __rest) = #span.strips::<#lanes>();
            if let __Some(__strips) = __strips {
                #(let mut #parts = #knowns.partial_sums::<#lanes>(#are_products);)*
                for __strip in __strips {
                    for __lane in 0..#lanes {
                        let #index = __strip + __lane as ::core::primitive::i64;
                        #(let mut #values = __cenju::PartialSums::get(&#parts, __lane);)*
                        { #body }
                        #(__cenju::PartialSums::set(&mut #parts, __lane, #values);)*
                    }
                }
                #(#values = __cenju::PartialSums::total(#parts, #values);)*
            }
            for #index in __rest { #body }
        })
    }
}

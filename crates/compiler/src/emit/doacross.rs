//! A loop whose reads wait for the iterations that write their rows.

use proc_macro2::TokenStream;

use super::Emitter;
use super::trees::Scope;
use crate::analysis::Doacross;
use crate::ir::{Access, VariableId};
use crate::math::Poly;
use crate::names::code;
use crate::schedule::Trees;

impl Emitter<'_> {
    /// What the PEs share for each such loop. It comes before the region.
    pub(super) fn doacross_plans(&self) -> TokenStream {
        let phases = self.trees.phases().into_iter();
        let declarations = phases.filter_map(|phase| {
            let (view, plan) = (
                self.view(phase.doacross.as_ref()?.array),
                self.beside("plan", phase.divided()?.counter),
            );
            Some(code!(let #plan = &__cenju::DoacrossPlan::of(#view);))
        });
        declarations.collect()
    }
}

impl Scope<'_> {
    /// `whole` is the loop's range, and `tile` the pattern for each part of it that `body` runs.
    pub(super) fn doacross(
        &self,
        whole: TokenStream,
        tile: TokenStream,
        [before, body]: [TokenStream; 2],
    ) -> TokenStream {
        let (doacross, counter) = self.dependences().expect("the phase is a doacross");
        let (view, plan) =
            (self.emitter.view(doacross.array), self.emitter.beside("plan", counter));
        let offset = self.emitter.int(&doacross.offset);
        code!({
            static __LOOP: __cenju::DoacrossSite = __cenju::DoacrossSite::new();
            let mut __loop = unsafe { __pe.doacross((&__SITE, &__LOOP), #whole, (#view, #offset), #plan) }?;
            while let __Some(#tile) = __loop.__cenju_next()? { #before #body }
        })
    }

    /// For a read that may be of another iteration's `row`: gives the array's view and the row new meanings.
    pub(super) fn awaited(&self, access: &Access, row: &mut TokenStream) -> Option<TokenStream> {
        let (doacross, counter) =
            self.dependences().filter(|own| own.0.reads.contains(&access.id))?;
        let (emitter, cursor) = (self.emitter, self.cursor());
        let (own, row) = (
            emitter.int(&(&Poly::counter(counter) + &doacross.offset)),
            std::mem::replace(row, code!(__row)),
        );
        let (view, is_reversed) =
            (emitter.view(access.array), emitter.model.bounds[&counter].is_reversed);
        Some(code!(let (#view, __row) = #cursor.__cenju_locate::<#is_reversed>(#view, #row, #own);))
    }

    fn dependences(&self) -> Option<(&Doacross, VariableId)> {
        Some((self.phase?.doacross.as_ref()?, self.phase?.divided()?.counter))
    }
}

//! Keeps the first panic of a region the same as the original's.
//!
//! Each PE tells the runtime where it is in the sequential order. Where the types turn out to allow a
//! panic, loops keep their order. All of this folds away where they do not.

use proc_macro2::TokenStream;

use super::Emitter;
use crate::analysis::Panics;
use crate::collections::Set;
use crate::ir::{Node, RereadId, TypeId};
use crate::names::{code, witness};

impl Emitter<'_> {
    /// A `bool` that the optimiser knows.
    pub(super) fn may_panic<'n>(&self, nodes: impl IntoIterator<Item = Node<'n>>) -> TokenStream {
        self.test_of(&Panics::of(nodes, self.region, self.model), &self.source.dropped)
    }

    /// Tests that nothing can panic in the code that has been reread, and so has lost its lines.
    pub(super) fn reread_guards(&self) -> TokenStream {
        let guard = |(id, panics): (RereadId, Panics)| {
            let may_panic = self.test_of(&panics, &Set::new());
            let reason = format!(
                "`{}` may panic in this build, and is not under the same attribute",
                self.region.rereads[id.0].name
            );
            code!(__cenju::guard(!#may_panic, #reason)?;)
        };
        Panics::of_rereads(self.region, self.model).into_iter().map(guard).collect()
    }

    pub(super) fn test_of(&self, panics: &Panics, dropped: &Set<TypeId>) -> TokenStream {
        if panics.is_possible {
            return code!(true);
        }
        let is_debug = code!(__IS_DEBUG);
        let is_checked = self.is_overflow_checked();
        let overflows = panics.overflows.difference(&panics.divisions).map(|&ty| witness(ty));
        let divisions = panics.divisions.iter().map(|&ty| witness(ty));
        let lists = panics.lists.iter().map(|(ty, least)| {
            let (ty, least) = (witness(*ty), self.int(least));
            code!((__Int::of_list((&(&#ty).__cenju_target()).__cenju_peel().0) < #least))
        });
        let assertions = panics.has_debug_assertions.then_some(is_debug).into_iter();
        let overflows = overflows.map(|ty| code!(#ty.may_panic(#is_checked)));
        let tests = assertions
            .chain(overflows)
            .chain(divisions.map(|ty| code!(#ty.may_panic(true))))
            .chain(lists)
            .chain(dropped.iter().map(|ty| code!(!#ty.has_no_destructor())));
        tests.reduce(|all, own| code!(#all | #own)).map_or(code!(false), |any| code!((#any)))
    }

    /// A constant.
    pub(super) fn is_overflow_checked(&self) -> TokenStream {
        self.checks_overflow.map_or(code!(__IS_DEBUG), |is_on| code!(#is_on))
    }

    /// Begins a step, whose number is above those of the steps before it.
    pub(super) fn reach_next_step(&self) -> TokenStream {
        self.steps_emitted.update(|count| count + 1);
        reach(code!(__may_panic()), self.steps_emitted.get(), code!(__Int::FIRST))
    }
}

pub(super) fn reach(may_panic: TokenStream, step: u32, piece: TokenStream) -> TokenStream {
    code!(if #may_panic { __pe.reach(#step, #piece)?; })
}

pub(super) fn advance(piece: TokenStream) -> TokenStream {
    code!(if __may_panic() { __pe.advance(#piece); })
}

//! Makes regions of the code that is not lowered: batches of the user's own code, and formulas of whole arrays.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::Expr;
use syn::visit_mut::VisitMut;

use super::RegionFinder;
use crate::emit::{self, Site};
use crate::front::{self, Taker, Way};
use crate::refusal::Result;
use crate::report::{Loop, Region, Transformation, Verdict};
use crate::target::Feature;

impl RegionFinder<'_> {
    /// What takes the place of `code`. `None` if it has no form that could be batched.
    pub(super) fn batches(&mut self, code: &Expr) -> Option<Result<TokenStream>> {
        let options = self.compiler.options;
        (options.target().has(Feature::Speculation)
            && !self.is_in_batch
            && !self.scope().tracks_caller)
            .then_some(())?;
        if let Some(formula) = front::formula(code, self.scope()) {
            self.note(
                formula.span,
                "fusion",
                "all the operators run in one pass over the arrays, with no temporaries",
            );
            return Some(Ok(emit::formula(self.site(), formula)));
        }
        Some(front::batched(code, self.scope(), options)?.map(|batched| {
            let (kind, effect) = match batched.way {
                Way::Items => ("batches", "the caller takes the items from the iterator, and deals them to the PEs"),
                Way::Parts { .. } => ("batches", "the arrays are cut into parts, and each PE runs ndarray's own loop on some"),
                Way::Ahead { taker: Taker::Summary, .. } => ("batches", "each PE finds the best of some items, and the caller the best of those"),
                Way::Ahead { taker: Taker::Search, .. } => ("speculation", "the PEs compute items a little ahead of the caller, which stops where the original would"),
                Way::Ahead { .. } => ("lookahead", "the PEs compute the items, and the caller uses them in order"),
            };
            // The loops inside may be regions for when the original runs.
            let mut original = batched.original.clone();
            self.is_in_batch = true;
            self.unreported(|this| {
                this.refused_loops += 1;
                this.inside_loop(code, &mut original);
                this.refused_loops -= 1;
            });
            self.is_in_batch = false;
            self.note(batched.span, kind, effect);
            emit::batches(self.site(), batched, original.into_token_stream())
        }))
    }

    fn inside_loop(&mut self, code: &Expr, original: &mut Expr) {
        if let (Expr::ForLoop(own), Expr::ForLoop(copy)) = (front::unbracketed(code), original) {
            let outer = self.scope().snapshot();
            self.scope().declare_counter(own);
            self.visit_block_mut(&mut copy.body);
            self.scope().restore(outer);
        }
    }

    fn site(&self) -> Site<'_> {
        let options = self.compiler.options;
        Site {
            function: &self.compiler.function,
            options,
            is_required: options.require,
            tracks_caller: false,
        }
    }

    fn note(&mut self, span: Span, kind: &'static str, effect: &str) {
        let transformations = vec![Transformation { span, kind, effect: effect.to_owned() }];
        self.report.loops.push(Loop::new(span, Verdict::Parallel(Vec::new())));
        self.report.regions.push(Region { transformations, ..Region::at(span) });
    }
}

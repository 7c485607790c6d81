//! One iteration of a loop over small matrices, inside a window for each that it writes.

use proc_macro2::TokenStream;

use super::loops::Iteration;
use super::trees::Scope;
use crate::analysis::cost;
use crate::ir::{Access, Expr, Loop, Node, Stmt};
use crate::names::{code, numbered};

impl<'a> Scope<'a> {
    pub(super) fn with_blocks(&self, inner: &Loop, body: Iteration<'_>) -> TokenStream {
        let (emitter, is_free) =
            (self.emitter, !self.is_cold && self.nest.is_none() && self.lanes.is_none());
        let Some(blocks) = emitter.context.blocks.get(&inner.counter).filter(|_| is_free) else {
            let (marks, body) = (self.large_results(inner).filter(|_| is_free), body(self));
            return code!(#marks #body);
        };
        let body = body(&Scope { blocks, is_cold: true, ..*self });
        let names = |stem| Vec::from_iter((0..blocks.len()).map(|place| numbered(stem, place)));
        let (firsts, cursors) = (names("block first"), names("block cursor"));
        let addresses =
            blocks.iter().map(|own| self.address(own.accesses[0], emitter.ints(&own.first)));
        let counts = (0..blocks.len()).map(|place| Scope { blocks, ..*self }.count(place));
        code! {
            __cenju::scalar_iteration();
            #(let #firsts = unsafe { #addresses };)*
            __cenju::exclusive(unsafe { [#(__cenju::window_at(#firsts, #counts)),*] }, #[inline(always)] |[#(#cursors),*]| { #body });
        }
    }

    /// A whole element that an operator or a call has made may be a small matrix too.
    fn large_results(&self, inner: &Loop) -> Option<TokenStream> {
        let [Stmt::Assign { place: Expr::Element(access), value, .. }] = &inner.body[..] else {
            return None;
        };
        let is_object =
            self.emitter.region.has_pure_operators || cost::has_calls(Node::Expr(value));
        let view = (is_object && access.field.is_none() && self.log.is_none())
            .then(|| self.emitter.view(access.array))?;
        Some(code!(#view.scalar_if_large();))
    }

    fn count(&self, place: usize) -> TokenStream {
        let block = &self.blocks[place];
        let (view, shape) = (self.emitter.view(block.accesses[0].array), &block.shape);
        code!(#view.contiguous([#(#shape),*]))
    }

    /// A pointer to what an access uses, if that is in a block.
    pub(super) fn in_block(
        &self,
        access: &Access,
        subscripts: &[TokenStream],
    ) -> Option<TokenStream> {
        let place = self
            .blocks
            .iter()
            .position(|block| block.accesses.iter().any(|own| own.id == access.id))?;
        let (first, cursor) = (numbered("block first", place), numbered("block cursor", place));
        let (count, address) = (self.count(place), self.address(access, code!([#(#subscripts),*])));
        Some(code!(#cursor.reach(#first, #count, #address)))
    }
}

//! Each PE's own copies of the work arrays.
//!
//! The PE with a loop's last iteration uses the arrays themselves, and so leaves in them what the
//! original would.

use proc_macro2::TokenStream;

use super::Emitter;
use super::inspection::reads_old_values;
use crate::collections::Set;
use crate::ir::{ArrayId, Node, Usage};
use crate::names::code;
use crate::schedule::{Phase, Trees};

impl Emitter<'_> {
    /// Makes the copies, before any PE writes.
    pub(super) fn scratch_copies(&self) -> Option<TokenStream> {
        let phases = self.trees.phases();
        let arrays = Set::from_iter(phases.iter().flat_map(|phase| &phase.scratch));
        let threads = self.threads();
        let copies = arrays.iter().map(|&&id| {
            let (view, scratch) = (self.view(id), self.beside_array("scratch", id));
            code!(let #scratch = unsafe { #threads.copy_of(#view) };)
        });
        (!arrays.is_empty()).then(|| code!(#(#copies)* __pe.barrier()?;))
    }

    /// Copies again the arrays in which an earlier phase may have left what this one reads.
    pub(super) fn refresh_scratch(&self, phase: &Phase<'_>) -> Option<TokenStream> {
        let (reads_old, own) = (reads_old_values(phase)?, Node::Stmt(phase.stmt).accesses());
        let elements = Vec::from_iter(self.region.nodes().flat_map(Node::elements));
        let is_written_elsewhere = |&&id: &&ArrayId| {
            elements.iter().any(|other| {
                other.array == id && other.usage != Usage::Read && !own.contains(&other.id)
            })
        };
        let arrays = Vec::from_iter(phase.scratch.iter().filter(is_written_elsewhere));
        let copies = arrays.iter().map(|&&id| {
            let (view, scratch) = (self.view(id), self.beside_array("scratch", id));
            code!(unsafe { #view.refresh(&#scratch) };)
        });
        (!arrays.is_empty())
            .then(|| code!(if #reads_old { __pe.barrier()?; #(#copies)* __pe.barrier()?; }))
    }

    /// A PE for which `is_private` holds runs `run` on its copies.
    pub(super) fn with_scratch(
        &self,
        phase: &Phase<'_>,
        is_private: TokenStream,
        run: TokenStream,
    ) -> TokenStream {
        let arrays = phase.scratch.iter().map(|&id| {
            let (view, scratch) = (self.view(id), self.beside_array("scratch", id));
            code! {
                let #view = match &#scratch {
                    __Some(__scratch) if #is_private => unsafe { #view.onto(__scratch) },
                    _ => #view,
                };
            }
        });
        code!({ #(#arrays)* #run })
    }
}

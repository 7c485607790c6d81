//! Writes a plan as Rust that works on the caller's arrays in place, or on copies (messages.rs).
//!
//! ```text
//! {
//!     let __type_1 = Type::UNKNOWN; ..
//!     if false { the user's code again, to teach inference those types }
//!     let __outcome = (|| {
//!         probes, scalars, work, loans and guards, each with `?`           prologue.rs, loans.rs
//!         enter(.., move |__share| { the plan });                          steps.rs, trees.rs, fast.rs
//!         swaps and pushes take effect                                     results.rs
//!         Ok(the scalars that were assigned)
//!     })();
//!     match __outcome { Ok(..) => they are stored, Err(reason) => the original code }
//! }
//! ```
//!
//! The fast path computes every unchecked subscript from the model, never with the user's
//! operators. No `unsafe` block encloses an expression of the user's, unless the user's own did.

mod elements;
mod fast;
mod loans;
mod messages;
mod names;
mod prologue;
mod results;
mod saved;
mod scalars;
mod steps;
mod tasks;
mod trees;
mod work;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::TokenStream;

use crate::front::{Lowered, Output, Source};
use crate::ir::{AccessId, Node, Region, Stmt, TypeId, VariableId};
use crate::model::Model;
use crate::names::{code, witness};
use crate::plan::Plan;
use crate::refusal::Refusal;

struct Emitter<'a> {
    region: &'a Region,
    source: &'a Source,
    model: &'a Model,
    plan: &'a Plan<'a>,
    /// The variables from outside that the region assigns.
    assigned: BTreeSet<VariableId>,
    /// Those of them whose old values it never reads, and which may have none.
    unread: BTreeSet<VariableId>,
    /// The variables beside which a flag says whether they have been assigned.
    flagged: BTreeSet<VariableId>,
    /// For each access that goes through a window: its loop, and the window's number there.
    windowed: BTreeMap<AccessId, (VariableId, usize)>,
}

/// A block that does what `original` does.
pub(crate) fn region(
    function: &str,
    lowered: &Lowered,
    model: &Model,
    plan: &Plan<'_>,
    original: TokenStream,
) -> TokenStream {
    let emitter = Emitter::new(lowered, model, plan);
    let Source { outer_typing, typing, .. } = emitter.source;
    let site = lowered.region.is_distributed.then(|| {
        let mut hasher = DefaultHasher::new();
        original.to_string().hash(&mut hasher);
        let hash = hasher.finish();
        code!((#function, #hash))
    });
    let run = emitter.run(function, site.as_ref());
    let (witnesses, prologue, site) = (emitter.witnesses(), emitter.prologue(), site.iter());
    let (results, stores, value) = (emitter.result_names(), emitter.stores(), emitter.output());
    let collected = matches!(lowered.source.output, Some(Output::Collected(..)))
        .then(|| code!(let mut __collected = __cenju::std::vec::Vec::new();));
    // The original code gets each of its warnings once.
    let allowed = &lowered.source.allowed;
    let allow = code! {
        #[allow(dead_code, unreachable_code, unused_assignments, unused_braces, unused_imports, unused_labels, unused_mut, unused_parens, unused_unsafe, unused_variables)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        #(#[allow(#allowed)])*
    };
    // Otherwise the original's arrays would lie on the stack under those of the fast path.
    let original = if lowered.source.fills_the_stack && emitter.unread.is_empty() {
        code!(__cenju::apart(|| { #original }))
    } else {
        original
    };
    let keyword = lowered.source.has_unsafe_block.then(|| code!(unsafe));
    let stores = (!stores.is_empty()).then(|| code!(#allow #keyword { #stores }));
    code! {{
        use ::cenju::__private::{self as __cenju, probes::*};
        #witnesses
        #collected
        #allow
        let __outcome = #keyword {
            // rustc infers types in unreachable code, but checks neither borrows nor moves there.
            if false { __cenju::never(); #outer_typing #typing }
            (|| {
                #prologue
                #run
                ::core::result::Result::<_, __cenju::Reason>::Ok((#(#results,)*))
            })()
        };
        match __outcome {
            ::core::result::Result::Ok((#(#results,)*)) => { #stores #value }
            ::core::result::Result::Err(__reason) => {
                #(__cenju::decline_together(#site);)* __cenju::declined(#function, __reason);
                #original
            }
        }
    }}
}

/// A statement that tells the trace why the loop after it is sequential.
pub(crate) fn declined(function: &str, Refusal { reason, .. }: &Refusal) -> TokenStream {
    code!(::cenju::__private::declined(#function, ::cenju::__private::Reason::Stated(#reason));)
}

impl<'a> Emitter<'a> {
    fn new(
        Lowered { region, source, .. }: &'a Lowered,
        model: &'a Model,
        plan: &'a Plan<'a>,
    ) -> Self {
        let assigned: BTreeSet<_> =
            region.nodes().flat_map(Node::assigned).filter(|&id| region[id].is_outer()).collect();
        let is_unread =
            |&id: &VariableId| !model.is_parameter(id) && !Stmt::expose(&region.body, id);
        let unread: BTreeSet<_> = assigned.iter().copied().filter(is_unread).collect();
        let roles = plan.phases().into_iter().flat_map(|phase| &phase.scalars);
        let flagged = roles
            .filter(|(_, role)| role.needs_flag())
            .map(|(&id, _)| id)
            .chain(unread.iter().copied())
            .collect();
        let mut windowed = BTreeMap::new();
        for (&counter, windows) in &plan.windows {
            for (number, window) in windows.iter().enumerate() {
                windowed.extend(window.accesses.iter().map(|&access| (access, (counter, number))));
            }
        }
        Self { region, source, model, plan, assigned, unread, flagged, windowed }
    }

    fn witnesses(&self) -> TokenStream {
        let declare = |ty| {
            let spelt = self.source.spelt.iter().find(|(own, _)| *own == ty);
            let (name, spelt) =
                (witness(ty), spelt.map_or(code!(_), |&(_, token)| self.source[token].clone()));
            code!(let #name = __cenju::Type::<#spelt>::UNKNOWN;)
        };
        (0..self.source.types.len()).map(TypeId).map(declare).collect()
    }
}

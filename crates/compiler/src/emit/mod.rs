//! Writes a schedule as Rust.
//!
//! ```text
//! {
//!     static __SITE; let __invocation = ..;                                     site.rs
//!     let __type_1 = ..;
//!     if false && never() { the user's code again, to teach inference those types }
//!     let __outcome = (|| {
//!         probes, scalars, work, borrows and guards, each with `?`         prologue.rs
//!         enter(.., move |__pe| { the trees });                            trees.rs
//!         swaps and pushes take effect                                     results.rs
//!         Ok(the scalars that were assigned)
//!     })();
//!     match __outcome { Ok(..) => they are stored, Err(reason) => the original code }
//! }
//! ```
//!
//! The fast path computes every unchecked subscript from the model, never with the user's
//! operators. No `unsafe` block encloses an expression of the user's, unless the user's own did.

mod arrays;
mod batches;
mod blocks;
mod checked;
mod contractions;
mod doacross;
mod elements;
mod inspection;
mod kernels;
mod lanes;
mod lints;
mod lists;
mod loops;
mod messages;
mod names;
mod nests;
mod ordered;
mod panics;
mod phases;
mod predication;
mod prologue;
mod results;
mod saved;
mod scalars;
mod scratch;
mod site;
mod statements;
mod sums;
mod tasks;
mod throttle;
mod trees;
mod updates;
mod work;

use std::cell::{Cell, RefCell};
use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{Ident, TokenStream};
use syn::spanned::Spanned;

use crate::analysis::{Capture, Model};
use crate::collections::Set;
use crate::front::{Lowered, Output, Source};
use crate::ir::{Form, Node, Region, Stmt, TypeId, VariableId};
use crate::names::{code, unmarked, witness};
use crate::options::Options;
use crate::refusal::Refusal;
use crate::schedule::{Context, Schedule, Tree, Trees};
use crate::target::Target;

pub(crate) use batches::{batches, formula};
pub(crate) use lints::hidden;
pub(crate) use site::Site;

struct Emitter<'a> {
    region: &'a Region,
    source: &'a Source,
    model: &'a Model,
    trees: &'a [Tree<'a>],
    context: &'a Context<'a>,
    capture: Capture<'a>,
    /// The variables from outside that the region assigns.
    assigned: Set<VariableId>,
    /// Those of them whose old values it never reads, and which may have none.
    unread: Set<VariableId>,
    /// The variables beside which a flag says whether they have been assigned.
    flagged: Set<VariableId>,
    /// Whether it has code that is not lowered, and so may have values of any type.
    has_calls: bool,

    /// See [`Host::checks_overflow`](crate::Host::checks_overflow).
    checks_overflow: Option<bool>,
    steps_emitted: Cell<u32>,
    /// What the code so far uses, and has not declared.
    free: RefCell<Set<names::Name>>,
}

/// A region's code, but for what runs in its place if it declines.
#[derive(Default)]
pub(crate) struct Expansion {
    /// Names for the bounds of its loop, and their values.
    pub(crate) bindings: Vec<(Ident, syn::Expr)>,
    attempt: TokenStream,
    success: TokenStream,
    failure: TokenStream,
    /// Otherwise the original's arrays would lie on the stack under those of the fast path.
    needs_own_frame: bool,
}

impl Expansion {
    /// A block that does what `original` does.
    pub(crate) fn around(self, original: TokenStream) -> TokenStream {
        let Self { bindings, attempt, success, failure, needs_own_frame } = self;
        let original =
            if needs_own_frame { code!(__cenju::apart(|| { #original })) } else { original };
        let block = code! {{
            #attempt
            match __outcome {
                #success
                __Err(__reason) => { #failure #original }
            }
        }};
        let (names, bounds): (Vec<_>, Vec<_>) = bindings.into_iter().unzip();
        if names.is_empty() {
            block
        } else {
            code!(match (#(#bounds,)*) { (#(#names,)*) => #block })
        }
    }
}

pub(crate) fn region(
    site: Site<'_>,
    lowered: &Lowered,
    schedule: &Schedule<'_>,
    original: &TokenStream,
) -> Expansion {
    let (emitter, function) = (Emitter::new(lowered, schedule, site.options), site.function);
    let private = site.options.private();
    let invocation = emitter.invocation(site, original.span());
    let Source { outer_typing, typing, late_typing, definitions, .. } = emitter.source;
    let typing = lints::hidden(code!(#outer_typing { #typing } #late_typing));
    let collective = emitter.is_distributed().then(|| {
        let mut hasher = DefaultHasher::new();
        original.to_string().hash(&mut hasher);
        let hash = hasher.finish();
        code!((#function, #hash))
    });
    let run = emitter.run(collective.as_ref());
    let (witnesses, prologue, collective) =
        (emitter.witnesses(), emitter.prologue(), collective.iter());
    let may_panic = emitter.may_panic(lowered.region.nodes());
    let reason = "the loop may panic, and the function has `#[track_caller]`";
    let mut location = emitter.reread_guards();
    location.extend(site.tracks_caller.then(|| code!(__cenju::guard(!__may_panic(), #reason)?;)));
    let (results, stores, value) = (emitter.result_names(), emitter.stores(), emitter.output());
    let collected = matches!(lowered.source.output, Some(Output::Collected(..)))
        .then(|| code!(let mut __collected = __cenju::std::vec::Vec::new();));
    // No other lint is allowed here, since the user may have forbidden it.
    let allowed = &lowered.source.allowed;
    let allow = code!(#(#[allow(#allowed)])*);
    let keyword = lowered.source.has_unsafe_block.then(|| code!(unsafe));
    let stores = (!stores.is_empty()).then(|| code!(#allow #keyword { #stores }));
    let attempt = code! {
        use #private::{self as __cenju, probes::*};
        const __IS_DEBUG: ::core::primitive::bool = ::core::cfg!(debug_assertions);
        #invocation
        #witnesses
        #collected
        #allow
        let __outcome = #keyword {
            // rustc infers types in unreachable code, but checks neither borrows nor moves there.
            // Behind `&&`, it does not warn of it either.
            if false && __cenju::never() { #typing }
            (|| {
                #definitions #prologue
                // As a closure it takes up no memory, and so is a constant in each kernel too.
                let __may_panic = move || #may_panic;
                #location
                #run
                __Ok::<_, __cenju::Reason>((#(#results,)*))
            })()
        };
    };
    let attempt =
        if lowered.region.rereads.is_empty() { attempt } else { unmarked(attempt, false) };
    Expansion {
        bindings: Vec::new(),
        attempt,
        success: code!(__Ok((#(#results,)*)) => { #stores #value }),
        failure: code!(#(__cenju::decline_together(#collective, __reason);)* __invocation.__cenju_decline(__reason);),
        needs_own_frame: lowered.source.fills_the_stack
            && emitter.unread.is_empty()
            && !site.tracks_caller,
    }
}

/// A statement that tells the trace why the loop after it is sequential.
pub(crate) fn declined(function: &str, options: &Options, refusal: &Refusal) -> TokenStream {
    let (private, reason) = (options.private(), &refusal.reason);
    let note = options
        .distributed
        .then(|| code!(#private::undistributed(#function, #private::Reason::Stated(#reason));));
    code!(#note #private::declined(#function, #reason);)
}

impl<'a> Emitter<'a> {
    fn new(
        Lowered { region, source, .. }: &'a Lowered,
        Schedule { trees, context }: &'a Schedule<'a>,
        options: &Options,
    ) -> Self {
        let model = context.model;
        let assigned: Set<_> = region
            .nodes()
            .flat_map(Node::assigned)
            .filter(|&id| region[id].is_outer() && !region[id].is_exclusive())
            .collect();
        let is_unread =
            |&id: &VariableId| !model.is_parameter(id) && !Stmt::expose(&region.body, id);
        let unread: Set<_> = assigned.iter().copied().filter(is_unread).collect();
        let roles = trees.phases().into_iter().flat_map(|phase| &phase.scalars);
        let flagged = roles
            .filter(|(_, role)| role.needs_flag())
            .map(|(&id, _)| id)
            .chain(unread.iter().copied())
            .collect();
        let (checks_overflow, capture) =
            (options.host.checks_overflow(), Capture::of(region, &context.numbers));
        let (steps_emitted, free) = Default::default();
        Self {
            region,
            source,
            model,
            trees,
            context,
            capture,
            assigned,
            unread,
            flagged,
            has_calls: region.nodes().any(|node| node.has_form(|form| *form == Form::Opaque)),
            checks_overflow,
            steps_emitted,
            free,
        }
    }

    fn is_distributed(&self) -> bool {
        self.region.target == Target::Distributed
    }

    fn witnesses(&self) -> TokenStream {
        let declare = |ty| {
            let spelt = self.source.spelt.iter().find(|(own, _)| *own == ty);
            let (name, spelt) =
                (witness(ty), spelt.map(|&(_, token)| &self.source[token]).into_iter());
            code!(let #name = __unknown #(::<#spelt>)* ();)
        };
        (0..self.source.types.len()).map(TypeId).map(declare).collect()
    }
}

//! What the compiler did with a function, and why.

#[cfg(feature = "explain")]
mod callees;
#[cfg(feature = "explain")]
mod describe;
#[cfg(feature = "explain")]
mod expected;
#[cfg(feature = "explain")]
mod graphs;
#[cfg(feature = "explain")]
mod ownership;
#[cfg(feature = "explain")]
mod transfers;
#[cfg(feature = "explain")]
mod transformations;
#[cfg(feature = "explain")]
mod volume;

use std::collections::BTreeMap;

use proc_macro2::Span;

#[cfg(feature = "explain")]
pub(crate) use callees::callees;
#[cfg(feature = "explain")]
pub(crate) use describe::describe;
#[cfg(feature = "explain")]
pub(crate) use expected::mark_expected;

pub use crate::advice::Advice;
pub use crate::program::Location;
pub use crate::refusal::{Dependence, Refusal};

/// One function.
pub struct Function {
    /// Without its path.
    pub name: String,
    /// Of its name.
    pub span: Span,
    /// The type or the trait whose method it is.
    pub owner: Option<String>,
    /// Where the attribute is, or would have to go.
    pub attribute: Attribute,
    /// The first token after the attributes of the item that would have it.
    pub item: Span,
    /// The `impl`s that need the attribute as well, to lend their types' private fields.
    pub exporters: Vec<Location>,
    /// Each name that it may call, with whether it does so only inside its parallel loops, or rayon's.
    pub callees: BTreeMap<String, bool>,
    /// Those of the functions that it inlines too.
    pub loops: Vec<Loop>,
    /// In the order of the source.
    pub regions: Vec<Region>,
    /// The first thing that kept a loop sequential.
    pub obstacle: Option<Refusal>,
    /// What keeps it from being compiled.
    pub(crate) error: Option<Refusal>,
    /// Each limit of size or depth that did.
    pub(crate) limits: Vec<Refusal>,
}

/// Where `#[cenju::parallel]` is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attribute {
    /// On the function or around it.
    Present,
    /// Nowhere. The report is for an attribute on the function itself.
    OnFunction,
    /// Nowhere. The report is for one on the function's `impl`.
    OnImpl,
    /// Nowhere. The report is for one on the inline `mod` that holds the function.
    OnModule,
}

/// A loop, or a method that is one.
pub struct Loop {
    /// Of its keyword, or of the method's name.
    pub span: Span,
    /// What became of it.
    pub verdict: Verdict,
    /// It is a loop over time, or holds parallel loops, so that it is no fault if it runs in order.
    pub is_expected: bool,
    /// The function that has it, if that was inlined from its file. `span` is then of the name in the call.
    pub callee: Option<String>,
}

impl Loop {
    pub(crate) fn new(span: Span, verdict: Verdict) -> Self {
        Self { span, verdict, is_expected: false, callee: None }
    }
}

/// What became of a loop.
pub enum Verdict {
    /// The PEs share its iterations. The notes say what that takes.
    Parallel(Vec<String>),
    /// Its iterations run in order on one PE, while other PEs run other loops.
    Task(Refusal),
    /// It is inside a parallel loop or a task, so one PE runs all of it.
    Inside,
    /// Its iterations run in order, and the PEs stay inside it for the parallel loops there.
    Around(Refusal),
    /// Its iterations run in order.
    Sequential(Refusal),
}

/// Statements that the PEs run without returning to the caller.
pub struct Region {
    /// From the first statement to the last.
    pub span: Span,
    /// Its sizes are constants, and too small for threads or vectors to gain.
    pub is_small: bool,
    /// Some loop of it is divided only if its arrays outgrow the caches.
    pub needs_large_arrays: bool,
    /// The arrays and variables whose types the source does not show. A guard tests them at run time.
    pub unseen_types: Vec<String>,
    /// The dominant array first.
    pub dominant_values: Vec<DominantValue>,
    /// A sentence for each array.
    pub ownership: Vec<String>,
    /// In the order of their loops.
    pub transformations: Vec<Transformation>,
    /// Those that were tried and not made. The `effect` of each says why.
    pub declined: Vec<Transformation>,
    /// In the order of the source.
    pub graphs: Vec<Graph>,
    /// What is checked before it runs.
    pub guards: Vec<Guard>,
    /// Those between its entry and its exit, in the order of the source.
    pub synchronisations: Vec<Synchronisation>,
    /// In order. There are none unless it is `distributed`.
    pub transfers: Vec<Transfer>,
}

/// Sequential statements that the runtime deals to the PEs.
pub struct Graph {
    /// In the order of the source.
    pub tasks: Vec<Task>,
}

/// One or more statements that one PE runs.
pub struct Task {
    /// Of its first loop, or else of something that it uses.
    pub span: Span,
    /// The arrays and variables that it changes.
    pub writes: Vec<String>,
    /// The tasks of its graph that it waits for, by index.
    pub after: Vec<usize>,
    /// The tasks whose loops may run while its own do.
    pub beside: Vec<usize>,
}

/// How much an array weighs in the choice of owners.
pub struct DominantValue {
    /// Those that are swapped with each other count as one.
    pub arrays: Vec<String>,
    /// The highest terms of a polynomial.
    pub value: String,
}

/// Elements of one array that go from PE to PE.
pub struct Transfer {
    /// Of the code that needs them.
    pub span: Span,
    /// "scatter", "halo", "relay", "broadcast", "copy", "redistribution" or "gather".
    pub kind: &'static str,
    /// Its name.
    pub array: String,
    /// How many all the PEs send each time, as a formula.
    pub elements: String,
    /// Whether that is so if the blocks are equal, and no thinner than their halos.
    pub is_exact: bool,
    /// The counters of the loops that repeat it.
    pub loops: Vec<String>,
}

/// Something that is done to a loop.
pub struct Transformation {
    /// Of the loop.
    pub span: Span,
    /// Its usual name, such as "tiling".
    pub kind: &'static str,
    /// A sentence, without a capital or a full stop.
    pub effect: String,
}

/// A check whose failure leaves the work to the original code.
pub struct Guard {
    /// What the trace says if it fails.
    pub hazard: String,
    /// All must hold.
    pub conditions: Vec<String>,
}

/// A place where the PEs meet.
pub struct Synchronisation {
    /// "barrier", "neighbour flags", "reduction" or "broadcast".
    pub kind: &'static str,
    /// Why they must.
    pub cause: String,
    /// The code that causes it.
    pub labels: Vec<(Span, String)>,
}

impl Function {
    pub(crate) fn named(name: &syn::Ident) -> Self {
        let (name, span) = (syn::ext::IdentExt::unraw(name).to_string(), name.span());
        Self {
            name,
            span,
            owner: None,
            attribute: Attribute::Present,
            item: span,
            exporters: Vec::new(),
            callees: BTreeMap::new(),
            loops: Vec::new(),
            regions: Vec::new(),
            obstacle: None,
            error: None,
            limits: Vec::new(),
        }
    }

    /// How many of its loops are parallel, or run side by side.
    pub fn parallel_loops(&self) -> usize {
        self.loops
            .iter()
            .filter(|inner| matches!(inner.verdict, Verdict::Parallel(_) | Verdict::Task(_)))
            .count()
    }
}

impl Region {
    pub(crate) fn at(span: Span) -> Self {
        let (dominant_values, ownership, transformations, declined) = Default::default();
        let (graphs, guards, synchronisations, transfers) = Default::default();
        Self {
            span,
            is_small: false,
            needs_large_arrays: false,
            unseen_types: Vec::new(),
            dominant_values,
            ownership,
            transformations,
            declined,
            graphs,
            guards,
            synchronisations,
            transfers,
        }
    }
}

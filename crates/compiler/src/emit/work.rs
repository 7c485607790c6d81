//! The expression that estimates a region's time. Its trip counts are known when the region is entered.

use proc_macro2::{Literal, TokenStream};
use quote::ToTokens;

use super::Emitter;
use crate::analysis::{Ordered, cost};
use crate::ir::{Loop, Node, Stmt};
use crate::names::code;
use crate::schedule::{Distribution, Nest, Phase, Placement, Sharing, Tiling, Tree, Trees};
use crate::target::Target;

/// Filling and draining a pipeline costs about this many barriers, and so do the edges of chunks.
const HANDOVERS: f64 = 8.0;

impl Emitter<'_> {
    /// A `Work`.
    pub(super) fn work(&self, trees: &[Tree<'_>]) -> TokenStream {
        let (mut works, mut barriers) = (Vec::new(), 0.0);
        for tree in trees {
            barriers +=
                f64::from(u8::from(tree.synchronises() || matches!(tree, Tree::Transfer(_))));
            match tree {
                Tree::For { source, body, .. } => {
                    works.push(self.each(source, code!(repeats), || self.work(body)))
                }
                Tree::Nest(nest) => works.push(self.work(&nest.fallback)),
                Tree::Graph(graph) => works.push(self.graph_work(graph)),
                Tree::Phase(phase) => {
                    barriers += match phase.placement {
                        Placement::Divided(
                            Distribution::Cyclic | Distribution::Dynamic | Distribution::Doacross,
                        ) => HANDOVERS,
                        Placement::Divided(Distribution::Ordered)
                            if phase.ordered.as_ref().is_some_and(|own| !own.is_in_blocks) =>
                        {
                            HANDOVERS
                        }
                        _ => f64::from(u8::from(phase.saved.is_some())),
                    };
                    works.push(self.phase_work(phase));
                }
                _ => works.extend(tree.children().map(|own| self.work(own))),
            }
        }
        works.extend(
            (barriers > 0.0 || works.is_empty()).then(|| code!(__cenju::Work::barriers(#barriers))),
        );
        code!(#(#works)+*)
    }

    fn phase_work(&self, phase: &Phase<'_>) -> TokenStream {
        let is_serial =
            phase.ordered.as_ref().is_some_and(Ordered::is_serial) || phase.takes_turns();
        if let Some(inner) = phase.divided().filter(|_| !is_serial) {
            let work = self.each(inner, code!(divides), || self.time(&inner.body, Some(inner)));
            let (starts, ends): (Vec<_>, Vec<_>) =
                phase.collapsed.iter().map(|own| <(_, _)>::from(self.range(own.counter))).unzip();
            return code!(#work #(.widened(#starts.to(#ends)))*);
        }
        let time = self.time(std::slice::from_ref(phase.stmt), None);
        let work = code!(__cenju::Work::serial(#time));
        let Some(nest @ Nest { sharing: Sharing::Team { serial }, .. }) = phase.team() else {
            return if phase.is_shared() && !is_serial {
                code!(#work.restructured(1.0, 0.0))
            } else {
                work
            };
        };
        let (mut barriers, mut narrowed) = (0.0, None);
        for tree in nest.body.all() {
            match tree {
                Tree::Barrier(_) => barriers += 1.0,
                Tree::Tiles {
                    tiling: Tiling::Divided { distribution: Distribution::Cyclic, .. },
                    ..
                } => barriers += HANDOVERS,
                Tree::Tiles { tiling: Tiling::Stages { columns, least, .. }, .. } => {
                    let [start, end] = self.ends(columns);
                    (barriers, narrowed) =
                        (barriers + HANDOVERS, Some(code!(.narrowed(#start.to(#end), #least))));
                }
                Tree::Tiles { tiling: Tiling::Periods { distance, has_barriers }, .. } => {
                    let ([start, end], distance) =
                        (self.range(nest.root.counter), self.int(distance));
                    return code!(#work.in_periods(#end - #start, #distance, #has_barriers));
                }
                _ => {}
            }
        }
        let (divided, is_unfit) = (rounded(1.0 - serial), self.is_unfit(nest));
        code!(#work.unless(#is_unfit, |__work| __work.restructured(#divided, #barriers) #narrowed))
    }

    /// Nanoseconds on one PE, for statements that are directly inside the loop `around`.
    pub(super) fn time(&self, stmts: &[Stmt], around: Option<&Loop>) -> TokenStream {
        let gains_vectors = |inner: &Loop| {
            inner.is_innermost() && cost::suits_vectors(inner, self.model)
                || self
                    .trees
                    .nests()
                    .iter()
                    .any(|nest| nest.is_vectorised && nest.has_loop(inner.counter))
        };
        let cycles = stmts.iter().fold(0.0, |sum, stmt| sum + cost::cycles(stmt));
        let lanes =
            if cycles > 0.0 && around.is_some_and(gains_vectors) { Target::LANES } else { 1.0 };
        let loops = stmts.iter().flat_map(|stmt| Node::Stmt(stmt).outermost_loops());
        let mut times =
            Vec::from_iter(loops.map(|inner| {
                self.each(inner, code!(times), || self.time(&inner.body, Some(inner)))
            }));
        let own = rounded(cycles / lanes / Target::CYCLES_PER_NANOSECOND);
        times.extend((cycles > 0.0 || times.is_empty()).then(|| own.into_token_stream()));
        code!(#(#times)+*)
    }

    /// Calls `method` on a loop's iterations, with what its middle one takes.
    pub(super) fn each(
        &self,
        inner: &Loop,
        method: TokenStream,
        iteration: impl FnOnce() -> TokenStream,
    ) -> TokenStream {
        let trips = if matches!(inner.body.last(), Some(Stmt::Break(_))) {
            1
        } else {
            Target::IRREGULAR_TRIPS
        };
        let ([start, end], iteration) = match self.model.bounds.contains_key(&inner.counter) {
            true => (self.range(inner.counter), self.at_middles(&[inner.counter], iteration)),
            false => ([0, trips].map(|bound| self.int(&bound.into())), iteration()),
        };
        code!(#start.to(#end).#method(#iteration))
    }
}

fn rounded(value: f64) -> Literal {
    Literal::f64_unsuffixed((value * 100.0).round() / 100.0)
}

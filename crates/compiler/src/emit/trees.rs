//! The code for each node of a schedule tree.

use proc_macro2::TokenStream;
use quote::ToTokens;

use super::Emitter;
use super::contractions::Rewrites;
use super::kernels::Route;
use super::names::Name;
use super::nests::LeafFunction;
use super::predication::Predicated;
use super::updates::{Log, Replay};
use crate::analysis::Roles;
use crate::ir::{AccessId, VariableId};
use crate::math::Poly;
use crate::names::{code, numbered};
use crate::schedule::{
    Block, Distribution, Lanes, LoopRange, Nest, Phase, Run, Tile, Tiling, Tree, Window,
};

/// What the nodes around some code mean for it.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) emitter: &'a Emitter<'a>,
    pub(super) phase: Option<&'a Phase<'a>>,
    /// Those of the phase, or of a nest that is in none.
    pub(super) roles: Option<&'a Roles>,
    /// The phase takes turns with one that comes before it.
    pub(super) is_fused: bool,
    /// Set in the new order alone.
    pub(super) nest: Option<&'a Nest<'a>>,
    pub(super) functions: &'a [LeafFunction<'a>],
    pub(super) run: Option<&'a Run>,
    /// Its loops are too short or too rare to be worth windows.
    pub(super) is_cold: bool,
    /// Those of the innermost loop, and the accesses that go through them.
    pub(super) windows: &'a [Window],
    pub(super) routes: &'a [Route],
    /// The reads whose values have been saved.
    pub(super) saved: &'a [AccessId],
    /// The subscripts for which the innermost loop has made one test.
    pub(super) predicated: &'a [Predicated],
    pub(super) is_in_kernel: bool,
    /// A variable that is changed in place, for which a copy stands.
    pub(super) old_value: Option<VariableId>,
    /// Its updates are logged, and not applied.
    pub(super) log: Option<&'a Log<'a>>,
    /// It is an update, whose operands come from the log.
    pub(super) replay: Option<&'a Replay>,
    /// It is a part of a contraction's leaf.
    pub(super) rewrites: Option<&'a Rewrites<'a>>,
    /// Copies stand for some of its elements.
    pub(super) lanes: Option<&'a Lanes<'a>>,
    /// The regrouped sums of the loop at hand that have a part in each lane, and whether each is a product.
    pub(super) sums: &'a [(VariableId, bool)],
    /// Those of the iteration.
    pub(super) blocks: &'a [Block<'a>],
}

impl<'a> Scope<'a> {
    pub(super) fn new(emitter: &'a Emitter<'a>) -> Self {
        let (phase, roles, is_fused, nest, functions, run) = Default::default();
        let (is_cold, windows, routes, saved, predicated) = Default::default();
        let (is_in_kernel, old_value, log, replay, rewrites, lanes, sums, blocks) =
            Default::default();
        Self {
            emitter,
            phase,
            roles,
            is_fused,
            nest,
            functions,
            run,
            is_cold,
            windows,
            routes,
            saved,
            predicated,
            is_in_kernel,
            old_value,
            log,
            replay,
            rewrites,
            lanes,
            sums,
            blocks,
        }
    }

    pub(super) fn trees(&self, trees: &[Tree<'a>]) -> TokenStream {
        trees.iter().map(|tree| self.tree(tree)).collect()
    }

    pub(super) fn tree(&self, tree: &Tree<'a>) -> TokenStream {
        let emitter = self.emitter;
        if let Some(logged) = tree.stmt().and_then(|stmt| self.logged(stmt)) {
            return logged;
        }
        match tree {
            Tree::Stmt(stmt) => self.stmt(stmt),
            Tree::For { source, body, .. } if self.is_above_phases() => self.repeated(source, body),
            Tree::For { source, within, body, .. } => self.source_loop(source, *within, body),
            Tree::If { condition, is_broadcast, then, otherwise, .. } => {
                let start = self.is_above_phases().then(|| emitter.reach_next_step());
                let condition = match (self.expr(condition), is_broadcast) {
                    (own, true) => code!(__cenju::agree(__pe, __pe.is_first() && #own)?),
                    (own, false) => own,
                };
                let branch = self.branch(condition, then, otherwise);
                code!(#start #branch)
            }
            Tree::Phase(phase) => self.phase(phase),
            Tree::Fused { space, body } => self.fused(*space, body),
            Tree::Graph(graph) => self.graph(graph),
            Tree::Barrier(_) => code!(__pe.barrier()?;),
            // The threads of a rank need not have equal blocks.
            Tree::Neighbours { .. } if emitter.is_distributed() => code!(__pe.barrier()?;),
            Tree::Neighbours { space, halo, .. } => {
                let ends = emitter.ends_of(*space);
                code!(__pe.meet_neighbours(#ends, #halo)?;)
            }
            Tree::Transfer(transfer) => emitter.transfer(transfer),
            Tree::Tiles { tile, range, tiling, body } => self.tiles(*tile, range, tiling, body),
            Tree::OnOwner(owner, body) => {
                let (owns, body) = (emitter.owns(owner), self.trees(body));
                let advance = emitter.advance_in(owner.space, code!(__Int::FIRST));
                code!(#advance if #owns { #body } #advance)
            }
            Tree::OnFirst(body) => self.branch(code!(__pe.is_first()), body, &[]),
            Tree::Saving { saved, tile, body } => self.saving(saved, *tile, body),
            Tree::Nest(nest) => self.nest(nest),
            Tree::Lanes { lanes, body } => self.in_lanes(lanes, body),
            Tree::Loop { index, range, is_short, body } => {
                let adaptor = is_short.then(|| code!(.one_by_one()));
                self.counted_loop(*index, range, adaptor, None, &|scope| scope.trees(body))
            }
            Tree::When { cases, then, otherwise } => {
                self.branch(self.holds(cases), then, otherwise)
            }
            Tree::Expand { local, tiles, body } => self.expand(*local, tiles, body),
            Tree::Pack { read, tiles, fill, body } => self.pack(*read, tiles, fill, body),
            Tree::Copy { read, counters, slot } => self.copy(*read, counters, slot),
            Tree::Swapped { count, body } => self.swapped(count, body),
            Tree::Run(run) => self.instance(run),
            Tree::Contraction(own) => self.contraction(own),
            Tree::Kernel { vectors, passed, body } => self.kernel(*vectors, passed, body),
        }
    }

    /// Whether in one of the cases nothing is negative.
    pub(super) fn holds(&self, cases: &[Vec<Poly>]) -> TokenStream {
        if cases.is_empty() || cases.iter().any(Vec::is_empty) {
            return (!cases.is_empty()).into_token_stream();
        }
        let cases = cases.iter().map(|naturals| {
            let naturals = naturals.iter().map(|natural| self.emitter.operand(natural));
            code!(#(#naturals.0 >= 0)&&*)
        });
        code!(#(#cases)||*)
    }

    fn is_above_phases(&self) -> bool {
        self.phase.is_none() && self.nest.is_none()
    }

    fn branch(
        &self,
        condition: TokenStream,
        then: &[Tree<'a>],
        otherwise: &[Tree<'a>],
    ) -> TokenStream {
        let (then, otherwise) =
            (self.trees(then), (!otherwise.is_empty()).then(|| self.trees(otherwise)).into_iter());
        code!(if #condition { #then } #(else { #otherwise })*)
    }

    fn tiles(
        &self,
        tile: Tile,
        range: &LoopRange,
        tiling: &Tiling,
        body: &[Tree<'a>],
    ) -> TokenStream {
        let (emitter, names) = (self.emitter, [tile.start, tile.end].map(Name::Symbol));
        let ([start, end], [first, limit]) =
            (emitter.ends(range), names.map(|own| emitter.identifier(own)));
        let (pattern, some) = (code!((#first, #limit)), code!(__Some));
        // Outside a nest, a tile is a PE's share of its phase.
        let phase =
            self.phase.filter(|_| self.nest.is_none() && !matches!(tiling, Tiling::Collapsed));
        if let Some(phase) = phase.filter(|phase| phase.is_dependent()) {
            let is_reversed = matches!(tiling, Tiling::Divided { is_reversed: true, .. });
            let (whole, run) = (code!((#start, #end, #is_reversed)), |scope: &Scope<'_>| {
                let ((before, body, _), _) =
                    emitter.declaring(&names, || scope.share(phase, tile, tiling, body));
                [before.unwrap_or_default(), body]
            });
            return match &phase.ordered {
                Some(ordered) => self.ordered(ordered, whole, pattern, &run),
                None => self.doacross(whole, pattern, run(self)),
            };
        }
        let ((before, body, after), _) = emitter.declaring(&names, || match phase {
            Some(phase) => self.share(phase, tile, tiling, body),
            None => (None, self.trees(body), None),
        });
        let once = |tile: TokenStream| match phase.and_then(|phase| emitter.collapse(phase)) {
            None => code!({ let #pattern = #tile; #before #body #after }),
            Some(collapse) => code!({
                let __collapse = #collapse;
                let #pattern = __collapse.part(0, #start.to(#end), #tile);
                __collapse.fence(__pe)?; #before #body #after __collapse.fence(__pe)?;
            }),
        };
        let each = |tiles: TokenStream| code!(for #pattern in #tiles { #before #body });
        let threads = emitter.threads();
        match tiling {
            _ if phase.is_some_and(Phase::regroups) => {
                // The blocks of such a loop's space are made of the same chunks.
                code!(for __chunk in __owned { let #pattern = __chunks.iterations(__chunk); #before #body })
            }
            Tiling::Collapsed => once(code!(__collapse.part(1, #start.to(#end), (#start, #end)))),
            Tiling::Exactly(size) => each(code!(#start.to(#end).tiles(#size))),
            Tiling::AtMost(size) => each(code!(#start.to(#end).cache_tiles(#size))),

            Tiling::Owned { space, offset } => {
                let (block, offset) = (numbered("block", *space), emitter.int(offset));
                once(code!(#block.clip(#start, #end, #offset)))
            }
            Tiling::Divided { distribution, is_reversed } => match distribution {
                Distribution::Block => once(code!(#threads.block(#start, #end))),
                Distribution::Ordered | Distribution::Doacross => {
                    unreachable!("such a phase is dependent")
                }
                Distribution::Cyclic => each(code!(#threads.cyclic(#start, #end, #is_reversed))),
                Distribution::Dynamic => {
                    each(code!(#threads.self_scheduled(#start, #end, #is_reversed)))
                }
            },
            Tiling::Stages { size, columns, width, .. } => {
                let [left, right] = emitter.ends(columns);
                code!({
                    let mut __pipeline = __pe.pipeline((#start, #end, #size), (#left, #right, #width));
                    while let #some(#pattern) = __pipeline.__cenju_next_stage()? { #body }
                })
            }
            Tiling::Steps => code! {
                __pipeline.__cenju_narrow(#start, #end);
                while let #some(#pattern) = __pipeline.__cenju_next_step()? { #body }
            },
            Tiling::Periods { distance, has_barriers } => {
                let distance = emitter.int(distance);
                code!({
                    let mut __periods = __pe.periods(#start, #end, #distance, #has_barriers);
                    while let #some(#pattern) = __periods.__cenju_next()? { #body }
                })
            }
        }
    }
}

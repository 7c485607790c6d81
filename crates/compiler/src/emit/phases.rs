//! The closure that every PE runs, and what it does around each phase.

use proc_macro2::{Literal, TokenStream};

use super::Emitter;
use super::names::Name;
use super::panics::{advance, reach};
use super::trees::Scope;
use crate::analysis::Interval;
use crate::ir::{Loop, Node, Stmt, VariableKind};
use crate::math::Symbol;
use crate::names::{code, integer, known, numbered, witness};
use crate::schedule::{
    GridAxis, Load, Owner, Phase, Placement, Space, SpaceId, Tile, Tiling, Tree, Trees,
};

/// The positions in a strip of fused loops, if each is an element, a row or a plane.
const STRIP: [i64; 3] = [2048, 16, 1];

impl Emitter<'_> {
    pub(super) fn body(&self, results: impl FnOnce() -> TokenStream) -> TokenStream {
        let (body, used) = self.uses_of(|| {
            let blocks = self.used_spaces().into_iter().map(|space| self.blocks(space));
            let [replicas, arrival, departure] = match self.is_distributed() {
                true => [self.replicas(), self.arrival(), self.departure()],
                false => Default::default(),
            };
            let (task_schedules, scratch) =
                (self.task_schedules(self.trees, &TokenStream::new()), self.scratch_copies());
            let (trees, results) = (Scope::new(self).trees(self.trees), results());
            code!(#replicas #(#blocks)* #task_schedules #scratch #arrival #trees #departure #results)
        });
        let inputs = used.into_iter().filter_map(|name| match name {
            Name::Value(id) if self.unread.contains(&id) => {
                let (name, known) = (self.value(id), known(self.region[id].ty));
                Some(code!(let mut #name = #known.zeroed();))
            }
            _ => self.input(name),
        });
        let flags = self.flagged.iter().map(|&id| self.flag(id));
        let swapped = self.swapped_arrays().into_iter().map(|id| {
            let (view, tag, own) =
                (self.view(id), self.beside_array("tag", id), Literal::usize_suffixed(id.0));
            code!(let (mut #view, mut #tag) = (#view, #own);)
        });
        code!(#(#inputs)* #(let mut #flags = false;)* #(#swapped)* #body)
    }

    /// Declares a name anew, if it is for something that the region is given. Constants are spelt
    /// again, not captured, so that they fold as they do in the original.
    pub(super) fn input(&self, name: Name) -> Option<TokenStream> {
        let (Name::Value(id) | Name::Symbol(Symbol::Parameter(id))) = name else { return None };
        let (ty, input, scope) = (self.region[id].ty, self.beside("input", id), Scope::new(self));
        let (witness, integer, own) = (witness(ty), integer(ty), self.identifier(name));
        let value = match &self.region[id].kind {
            VariableKind::Captured { constant: Some(constant), .. } => {
                let constant = scope.expr(constant);
                code!(#witness.pass(#constant))
            }
            VariableKind::Item { .. } => scope.variable(id),
            _ if name != Name::Value(id) => return None,
            VariableKind::Captured { .. } | VariableKind::Length { .. } => {
                code!(__cenju::Copied::get(&#input))
            }
            VariableKind::Borrowed(_) => code!(__cenju::Shared::get(&#input)),
            _ => return None,
        };
        let mutable = self.assigned.contains(&id).then(|| code!(mut));
        Some(match name {
            Name::Value(_) => code!(let #mutable #own = #value;),
            _ => code!(let #own = #integer.to_int(&#value);),
        })
    }

    /// With a comma between them.
    pub(super) fn ends_of(&self, space: SpaceId) -> TokenStream {
        let Interval { start, end } = &self.context.space(space).range;
        let (start, end) = (self.int(start), self.int(end));
        code!(#start, #end)
    }

    fn blocks(&self, space: SpaceId) -> TokenStream {
        let (Space { line, chunk, load, .. }, ends) =
            (self.context.space(space), self.ends_of(space));
        let (blocks, block) = (numbered("blocks", space), numbered("block", space));
        // On a grid of PEs, no order of the blocks is that of the iterations.
        let has_no_grid =
            if self.is_distributed() { code!(!__has_grid) } else { code!(__may_panic()) };
        let line = match line {
            GridAxis::All => code!(__cenju::GridAxis::All),
            GridAxis::Rows => {
                code!(if #has_no_grid { __cenju::GridAxis::All } else { __cenju::GridAxis::Rows })
            }
            GridAxis::Columns => {
                code!(if #has_no_grid { __cenju::GridAxis::None } else { __cenju::GridAxis::Columns })
            }
        };
        let (chunk, is_rising) =
            (chunk.iter(), (*load != Load::Even).then_some(*load == Load::Rising).into_iter());
        let shape = code!(#(.in_chunks(#chunk))* #(.for_triangle(#is_rising))*);
        if self.is_distributed() {
            let guides = self.guides(space);
            return code!(let #blocks = __pe.space(#line, #ends) #shape; #guides let #block = __pe.block_of(#blocks););
        }
        code!(let #blocks = __cenju::Blocks::new(__pe, #line, #ends) #shape; let #block = #blocks.own();)
    }

    /// A `Collapse`, if the phase may share a second loop.
    pub(super) fn collapse(&self, phase: &Phase<'_>) -> Option<TokenStream> {
        let [[start, end], [first, limit]] =
            [phase.collapsed.and(phase.divided())?, phase.collapsed?]
                .map(|own| self.range(own.counter));
        Some(code!(__pe.collapse(#start.to(#end), #first.to(#limit), __may_panic())))
    }

    /// A `Worker`, for the PEs that share this one's memory.
    pub(super) fn threads(&self) -> TokenStream {
        if self.is_distributed() { code!(__pe.threads()) } else { code!(__pe) }
    }

    pub(super) fn owns(&self, Owner { space, position }: &Owner) -> TokenStream {
        let (block, position) = (numbered("block", *space), self.int(position));
        code!(#block.owns(#position))
    }

    /// Every PE passes each part of a partition, so counting them keeps the PEs' positions comparable.
    pub(super) fn advance_in(&self, space: SpaceId, piece: TokenStream) -> Option<TokenStream> {
        (self.context.space(space).line != GridAxis::Columns).then(|| advance(piece))
    }
}

impl<'a> Scope<'a> {
    /// A loop whose every iteration every PE goes through.
    pub(super) fn repeated(&self, inner: &'a Loop, body: &[Tree<'a>]) -> TokenStream {
        let (start, next) = (self.emitter.reach_next_step(), advance(code!(__Int::FIRST)));
        let go_on = (!body.iter().any(Tree::synchronises)).then(|| code!(__pe.go_on()?;));
        let iteration = |scope: &Scope<'_>| {
            let body = scope.trees(body);
            code!(#next #go_on #body)
        };
        let repeated = match self.emitter.can_change_team(inner, body) {
            true => self.throttled(inner, &iteration),
            false => self.any_loop(inner, None, &iteration),
        };
        code!(#start #repeated)
    }

    pub(super) fn fused(&self, space: SpaceId, body: &[Tree<'a>]) -> TokenStream {
        let (emitter, phases) = (self.emitter, body.phases());
        let (model, block, ends) =
            (emitter.model, numbered("block", space), emitter.ends_of(space));
        let loops = Node::Stmt(phases[0].stmt).loops();
        let outer = model.outer_counters(loops[0].counter).len();
        let rolled = |inner: &&Loop| {
            let inside = &model.bounds.get(&inner.counter)?.domain.counters[outer + 1..];
            Some(inside.iter().filter(|&&id| !model.is_unrolled(id)).count())
        };
        let size =
            STRIP[loops.iter().map(|inner| rolled(inner).unwrap_or(1)).fold(0, usize::max).min(2)];
        // Strips rise, so they keep the order of the first loop unless it runs backwards.
        let keeps_order =
            phases[0].divided().is_some_and(|own| !model.bounds[&own.counter].is_reversed);
        let reordered = &phases[usize::from(keeps_order)..];
        let is_whole = emitter.may_panic(reordered.iter().map(|phase| Node::Stmt(phase.stmt)));
        let (first, later) =
            (self.tree(&body[0]), Scope { is_fused: true, ..*self }.trees(&body[1..]));
        // A phase that collapses has barriers, so each PE must come to it once.
        let collapses = phases.iter().filter_map(|phase| emitter.collapse(phase));
        code!(for #block in #block.strips(#ends, #size, #is_whole #(|| #collapses.is_in_force())*) { #first #later })
    }

    pub(super) fn phase(&self, phase: &Phase<'a>) -> TokenStream {
        let run = self.phase_on_each_pe(phase);
        if !self.emitter.is_distributed() {
            return run;
        }
        let writes = self.emitter.writes_of(phase);
        match phase.partitions.is_empty() && phase.placement != Placement::Everywhere {
            true => code!({ let __pe = __pe.within_rank(); #run } #writes),
            false => {
                let run = self.emitter.overlapped(phase, run);
                code!(#run #writes)
            }
        }
    }

    fn phase_on_each_pe(&self, phase: &Phase<'a>) -> TokenStream {
        let emitter = self.emitter;
        let scope = Scope { phase: Some(phase), roles: Some(&phase.scalars), ..*self };
        let (start, before) =
            (emitter.reach_next_step(), emitter.before(&phase.scalars, phase.divided()));
        let (run, after) =
            (scope.trees(&phase.body), emitter.after(&phase.scalars, phase.divided()));
        let Some(inner) = phase.divided() else {
            let is_long = |inner: &&Loop| !emitter.model.is_unrolled(inner.counter);
            let run = match (phase.stmt, phase.scratch.first()) {
                (_, Some(array)) => {
                    let owns = phase.layouts[array].owners.iter().map(|owner| emitter.owns(owner));
                    emitter.with_scratch(phase, code!(!(#(#owns)&&*)), run)
                }
                (Stmt::Loop(_), _)
                    if !phase.is_shared() && Node::Stmt(phase.stmt).loops().iter().any(is_long) =>
                {
                    code!({ let __undivided = __cenju::Undivided::begin(); #run })
                }
                _ => run,
            };
            return code!(#start #before #run #after);
        };
        let run = match phase.placement {
            Placement::Relay => {
                let (is_reversed, threads) =
                    (emitter.model.bounds[&inner.counter].is_reversed, emitter.threads());
                let run = code!(let __ordered = #threads.enter_ordered(#is_reversed)?; #run __ordered.leave(););
                emitter.relayed(&phase.relay, run)
            }
            _ => run,
        };
        let chunks = phase.least_chunk(emitter.model).map(|least| {
            let [start, end] = emitter.range(inner.counter);
            code!(let __chunks = __cenju::Chunks::of(#start, #end, #least); let __owned = __chunks.owned_by(__pe);)
        });
        // Each tile says where it is itself, so only code before the tiles needs the step's start.
        let (header, refresh) = (scope.header(inner), emitter.refresh_scratch(phase));
        let start = (!header.is_empty() && !self.is_fused).then_some(start);
        code!({ #start #header #refresh #chunks #before #run #after })
    }

    /// What comes before a PE's tile of a loop of the source, the tile itself, and what comes after.
    pub(super) fn share(
        &self,
        phase: &Phase<'_>,
        tile: Tile,
        tiling: &Tiling,
        body: &[Tree<'a>],
    ) -> (Option<TokenStream>, TokenStream, Option<TokenStream>) {
        let emitter = self.emitter;
        let is_cut = |tree: &Tree<'a>| match *tree {
            Tree::For { source, within, .. } if within.is_some() => Some(source),
            _ => None,
        };
        let inner = body.all().into_iter().find_map(is_cut).expect("a tile is of some loop");
        let (bounds, [start, end]) =
            (&emitter.model.bounds[&inner.counter], emitter.ends(&tile.range()));
        // It rises as the loop goes through its tiles.
        let piece = if bounds.is_reversed { code!(-#end) } else { start.clone() };
        let (step, run) = (emitter.steps_emitted.get(), self.trees(body));
        match (phase.placement, tiling) {
            (Placement::Partitioned, &Tiling::Owned { space, .. }) => {
                let (header, before) = (self.header(inner), emitter.advance_in(space, piece));
                return (
                    Some(code!(#header #before)),
                    run,
                    emitter.advance_in(space, code!(__Int::FIRST)),
                );
            }
            (Placement::Everywhere, _) => return (Some(self.header(inner)), run, None),
            _ => {}
        }
        // The strips of a fused loop come between those of the loop before it, which is earlier.
        let is_ordered = self.is_fused.then(|| emitter.may_panic([Node::Stmt(phase.stmt)]));
        let reached = reach(is_ordered.unwrap_or(code!(__may_panic())), step, piece);
        let run = match phase.scratch.is_empty() {
            true => run,
            false => {
                let [first, limit] = emitter.range(inner.counter);
                let has_last = if bounds.is_reversed {
                    code!(#start == #first)
                } else {
                    code!(#end == #limit)
                };
                emitter.with_scratch(phase, code!(#start < #end && !(#has_last)), run)
            }
        };
        let (inductions, [open, close]) =
            (emitter.inductions(phase, inner, tile), emitter.around_chunk(&phase.scalars));
        (Some(reached), code!(#inductions #open #run #close), None)
    }
}

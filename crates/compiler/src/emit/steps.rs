//! The closure that every PE runs.

use std::collections::BTreeSet;

use proc_macro2::{Literal, TokenStream};

use super::Emitter;
use super::fast::Fast;
use super::panics::{advance, piece, reach};
use crate::ir::{Loop, Node, Stmt, VariableKind};
use crate::model::Interval;
use crate::names::{code, integer, known, numbered, witness};
use crate::plan::{Line, Phase, Placement, Seat, Space, SpaceId, Step};
use crate::poly::Symbol;

/// The positions in a strip of fused loops, if each is an element, a row or a plane.
const STRIP: [i64; 3] = [2048, 16, 1];

impl Emitter<'_> {
    pub(super) fn body(&self) -> TokenStream {
        let fast = Fast::new(self);
        let values = self.region.variable_ids().map(|id| {
            let (name, ty, known) =
                (self.value(id), witness(self.region[id].ty), known(self.region[id].ty));
            match &self.region[id].kind {
                _ if self.unread.contains(&id) => code!(let mut #name = #known.zeroed();),
                // Constants are spelt again, not captured, so that they fold as they do in the original.
                VariableKind::Captured { constant: Some(constant), .. } => {
                    let constant = fast.expr(constant);
                    code!(let mut #name = #ty.pass(#constant);)
                }
                VariableKind::Captured { .. } | VariableKind::Length { .. } => {
                    code!(let mut #name = __cenju::Copied::get(&#name);)
                }
                VariableKind::Borrowed(_) => code!(let #name = __cenju::Shared::get(&#name);),
                _ => TokenStream::new(),
            }
        });
        let flags = self.flagged.iter().map(|&id| self.flag(id));
        let parameters = self.model.parameters.iter().map(|&id| {
            let (int, integer, value) = (
                self.symbol(Symbol::Parameter(id)),
                integer(self.region[id].ty),
                fast.variable(id),
            );
            code!(let #int = #integer.to_int(&#value);)
        });
        let swapped = self.swapped_arrays().into_iter().map(|id| {
            let (view, tag, own) =
                (self.view(id), self.beside_array("tag", id), Literal::usize_suffixed(id.0));
            code!(let (mut #view, mut #tag) = (#view, #own);)
        });
        let blocks = self.used_spaces().into_iter().map(|space| self.blocks(space));
        let (arrival, departure) =
            self.region.is_distributed.then(|| (self.arrival(), self.departure())).unzip();
        let timetables = self.timetables(&self.plan.steps, &TokenStream::new());
        let (scratch, steps) = (self.scratch_copies(), self.steps(&self.plan.steps));
        code!(#(#values)* #(let mut #flags = false;)* #(#parameters)* #(#swapped)* #(#blocks)* #timetables #scratch #arrival #steps #departure)
    }

    fn ends_of(&self, space: SpaceId) -> TokenStream {
        let Interval { start, end } = &self.plan.space(space).range;
        let (start, end) = (self.int(start), self.int(end));
        code!(#start, #end)
    }

    fn blocks(&self, space: SpaceId) -> TokenStream {
        let (Space { line, chunk, .. }, ends) = (self.plan.space(space), self.ends_of(space));
        let (blocks, block) = (numbered("blocks", space), numbered("block", space));
        // On a grid of PEs, no order of the blocks is that of the iterations.
        let line = match line {
            Line::All => code!(__cenju::Line::All),
            Line::Rows => code!(if __may_panic { __cenju::Line::All } else { __cenju::Line::Rows }),
            Line::Columns => {
                code!(if __may_panic { __cenju::Line::None } else { __cenju::Line::Columns })
            }
        };
        let chunk = chunk.iter();
        code! {
            let #blocks = __cenju::Blocks::new(__share, #line, #ends) #(.in_chunks(#chunk))*;
            let #block = #blocks.own();
        }
    }

    pub(super) fn steps(&self, steps: &[Step<'_>]) -> TokenStream {
        let fast = Fast::new(self);
        let step = |step: &Step<'_>| match step {
            Step::Repeat(inner, body) => {
                let (start, next) = (self.reach_next_step(), advance(code!(__cenju::Int::FIRST)));
                let go_on =
                    (!body.iter().any(Step::synchronises)).then(|| code!(__share.go_on()?;));
                let (is_paced, body) = (self.can_change_team(inner, body), self.steps(body));
                let body = code!(#next #go_on #body);
                let repeated =
                    if is_paced { self.paced(inner, body) } else { fast.any_loop(inner, body) };
                let repeated = self.tiled_if_large(inner, repeated);
                code!(#start #repeated)
            }
            Step::Branch { condition, is_agreed, then, otherwise } => {
                let (start, condition) = (self.reach_next_step(), fast.expr(condition));
                let (then, otherwise) = (self.steps(then), self.steps(otherwise));
                let condition = match is_agreed {
                    true => code!(__cenju::agree(__share, __share.is_first() && #condition)?),
                    false => condition,
                };
                code!(#start if #condition { #then } else { #otherwise })
            }
            Step::Break(counter) => {
                let label = self.label(*counter);
                code!(break #label;)
            }
            Step::Phase(phase) => self.phase(phase),
            Step::Graph(graph) => self.graph(graph),
            Step::Barrier(_) => code!(__share.barrier()?;),
            Step::Neighbours { space, halo, .. } => {
                let ends = self.ends_of(*space);
                code!(__share.meet_neighbours(#ends, #halo)?;)
            }
            Step::Transfer(transfer) => self.transfer(transfer),
        };
        let is_fused =
            |_: &Step<'_>, next: &Step<'_>| matches!(next, Step::Phase(phase) if phase.is_fused);
        let run = |run: &[Step<'_>]| self.in_strips(run, run.iter().map(step).collect());
        steps.chunk_by(is_fused).map(run).collect()
    }

    fn tiled_if_large(&self, inner: &Loop, repeated: TokenStream) -> TokenStream {
        let Some(nest) = self.plan.nests.get(&inner.counter) else { return repeated };
        let arrays =
            BTreeSet::from_iter(inner.nodes().flat_map(Node::elements).map(|access| access.array));
        let views = arrays.into_iter().map(|id| self.view(id));
        let ([start, end], tiled) =
            (self.range(&self.model.bounds[&inner.counter]), Fast::new(self).nest(nest));
        // The steps around were ordered for the other way.
        let is_unfit = Fast::new(self).is_unfit(nest);
        code!(if !#is_unfit && __share.outgrows_cache(0_usize #(.saturating_add(#views.bytes()))*, (#end) - (#start)) {
            __share.barrier()?;
            #tiled
            __share.barrier()?;
        } else {
            #repeated
        })
    }

    /// `phases` is the code of `run`, which is one step or several that are fused.
    fn in_strips(&self, run: &[Step<'_>], phases: TokenStream) -> TokenStream {
        let [Step::Phase(first), _, ..] = run else { return phases };
        let (space, _) = first.alignment().expect("only aligned loops are fused");
        let (block, ends) = (numbered("block", space), self.ends_of(space));
        let loops = Node::Stmt(first.stmt).loops();
        let outer = self.model.outer_counters(loops[0].counter).len();
        let rolled = |inner: &&Loop| {
            let inside = &self.model.bounds.get(&inner.counter)?.domain.counters[outer + 1..];
            Some(inside.iter().filter(|&&id| !self.model.is_unrolled(id)).count())
        };
        let size =
            STRIP[loops.iter().map(|inner| rolled(inner).unwrap_or(1)).fold(0, usize::max).min(2)];
        let later = run[1..].iter().flat_map(Step::phases).map(|phase| Node::Stmt(phase.stmt));
        let is_whole = self.may_panic(later);
        code!(for #block in #block.strips(#ends, #size, #is_whole) { #phases })
    }

    fn phase(&self, phase: &Phase<'_>) -> TokenStream {
        let fast = Fast::in_phase(self, phase);
        if let Some(inner) = phase.divided() {
            return self.divided(phase, inner, &fast);
        }
        let run = match (fast.stmt(phase.stmt), &phase.placement, phase.scratch.first()) {
            (run, Placement::First, _) => code!(if __share.is_first() { #run }),
            (run, _, Some(array)) => {
                let seats = phase.layouts[array].seats.iter().map(|Seat { space, position }| {
                    let (block, position) = (numbered("block", *space), self.int(position));
                    code!(#block.owns(#position))
                });
                self.with_scratch(phase, code!(!(#(#seats)&&*)), run)
            }
            (run, ..) => run,
        };
        let is_long = |inner: &&Loop| !self.model.is_unrolled(inner.counter);
        let run = match phase.stmt {
            Stmt::Loop(_)
                if !phase.is_shared()
                    && phase.placement != Placement::Task
                    && Node::Stmt(phase.stmt).loops().iter().any(is_long) =>
            {
                code!({ let __undivided = __cenju::Undivided::begin(); #run })
            }
            _ => run,
        };
        let (start, before, after) =
            (self.reach_next_step(), self.before(phase), self.after(phase));
        code!(#start #before #run #after)
    }

    fn divided(&self, phase: &Phase<'_>, inner: &Loop, fast: &Fast<'_>) -> TokenStream {
        let bounds = &self.model.bounds[&inner.counter];
        let has_last = if bounds.is_reversed {
            code!(__start.0 == __first.0)
        } else {
            code!(__end.0 == __limit.0)
        };
        let as_written = |fast: Fast<'_>| {
            let (inductions, body) = (self.inductions(phase, bounds), fast.stmts(&inner.body));
            fast.iterations(inner, code!(#inductions #body))
        };
        let iterations = match (self.plan.nests.get(&inner.counter), &phase.saved) {
            (Some(nest), _) => fast.nest(nest),
            (_, Some(saved)) => {
                self.with_saved(inner, saved, [*fast, fast.reading(&saved.reads)].map(as_written))
            }
            _ => as_written(*fast),
        };
        let run = self.with_scratch(phase, code!(__start.0 < __end.0 && !(#has_last)), iterations);
        let step = self.next_step();
        let [begin, reached] =
            [code!(__cenju::Int::FIRST), piece(bounds.is_reversed)].map(|piece| reach(step, piece));
        // The strips of a fused loop come between those of the loop before it, which is earlier.
        let reached = match phase.is_fused {
            true => {
                let is_whole = self.may_panic([Node::Stmt(phase.stmt)]);
                code!(if #is_whole { #reached })
            }
            false => reached,
        };
        let run = code!(#reached #run);
        // A PE gets its chunks in rising order, and must run them in the loop's.
        let mirror = bounds.is_reversed.then(|| code!(let (__start, __end) = (__first + (__limit - __end), __first + (__limit - __start));));
        let clipped = |block: TokenStream, offset: TokenStream| code!(let (__start, __end) = #block.clip(__first, __limit, #offset); #run);
        let (chunks, run) = match &phase.placement {
            // The blocks of such a loop's space are made of the same chunks.
            _ if phase.regroups() => {
                let (least, [open, close]) = (Phase::least_chunk(inner), self.around_chunk(phase));
                let alone = (self.region.is_distributed && phase.cuts.is_empty())
                    .then(|| code!(let __share = __cenju::Share::ALONE;));
                let chunks = code!(#alone let __chunks = __cenju::Chunks::of(__first, __limit, #least); let __owned = __chunks.owned_by(__share););
                (
                    Some(chunks),
                    code!(for __chunk in __owned { let (__start, __end) = __chunks.iterations(__chunk); #open #run #close }),
                )
            }
            _ if let Some((space, offset)) = phase.alignment() => {
                let block = numbered("block", space);
                (None, self.relayed(&phase.relay, clipped(code!(#block), self.int(&offset))))
            }
            Placement::Cyclic => (
                None,
                code!(for (__start, __end) in __share.cyclic(__first, __limit) { #mirror #run }),
            ),
            Placement::SelfScheduled => (
                None,
                code!(for (__start, __end) in __share.self_scheduled(__first, __limit) { #mirror #run }),
            ),
            _ => (None, clipped(code!(__share.block(__first, __limit)), self.int(&0.into()))),
        };
        let run = match phase.placement == Placement::Relay && !self.region.is_distributed {
            true => {
                let is_reversed = bounds.is_reversed;
                code!(let __baton = __share.await_turn(#is_reversed)?; { #run } __baton.pass_on();)
            }
            false => run,
        };
        let refresh = self.refresh_scratch(phase);
        let (header, [start, end], before, after) =
            (fast.header(inner), self.range(bounds), self.before(phase), self.after(phase));
        let begin = (!phase.is_fused).then_some(begin);
        code!({ #begin #header let (__first, __limit) = (#start, #end); #refresh #chunks #before #run #after })
    }
}

//! A restructured nest.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream};

use super::elements::enclose;
use super::fast::{Fast, Instance};
use crate::ir::{Access, AccessId, Node, Store, Usage, VariableId};
use crate::names::{code, integer, known, numbered, witness};
use crate::nest::{Crew, Cut, Demands, Nest, Range, Run, Tile, Tree, Window};
use crate::poly::{Poly, Symbol};

/// An innermost loop of a tree, from `__from` to `__to`.
#[derive(Clone, Copy)]
pub(super) struct Sweep<'a> {
    index: Symbol,
    windows: &'a [Window],
}

fn panel(read: AccessId) -> Ident {
    numbered("panel", read.0)
}

impl<'a> Fast<'a> {
    /// A nest that each PE runs a part of takes that from `__start` and `__end`.
    pub(super) fn nest(&self, nest: &'a Nest<'a>) -> TokenStream {
        let emitter = self.emitter;
        let mut numbers =
            BTreeSet::from_iter(nest.locals().into_iter().map(|id| emitter.region[id].ty));
        numbers.extend(nest.packed().into_iter().map(|read| nest.access(read).element));
        let (witnesses, proofs) = (
            Vec::from_iter(numbers.iter().map(|&ty| witness(ty))),
            numbers.iter().map(|&ty| known(ty)),
        );
        let rooms = nest.locals().into_iter().map(|id| {
            let (room, known) = (emitter.beside("room", id), known(emitter.region[id].ty));
            code!(let mut #room = #known.room();)
        });
        let panels = nest.packed().into_iter().map(|read| {
            let (room, known) = (numbered("tray", read.0), known(nest.access(read).element));
            code!(let mut #room = #known.room();)
        });
        let mut trees = self.trees(&nest.trees, nest, None);
        if let Crew::Each(tile) = nest.crew {
            let tile = self.tile(tile);
            trees = code!(if __start < __end { let #tile = (__start, __end); #trees });
        }
        let swaps = self.net_swaps(nest);
        let as_written = self.as_written(nest);
        // The source's order comes first, since inference learns some types from nothing else.
        let is_unfit = self.is_unfit(nest);
        code!(if #is_unfit #(|| ::core::result::Result::is_err(&#witnesses.primitive("")))* {
            #as_written
        } else {
            #(let ::core::result::Result::Ok(#proofs) = #witnesses.primitive("") else { __cenju::never() };)*
            #(#rooms)* #(#panels)* #trees #swaps
        })
    }

    /// Whether the nest may panic, or is small. The middle iteration of each loop counts as typical.
    pub(super) fn is_unfit(&self, nest: &Nest<'_>) -> TokenStream {
        let (emitter, Demands { leaf, trips }) = (self.emitter, &nest.demands);
        let counters = nest.leaves[*leaf].counters.iter().map(|&id| {
            let (int, [start, end]) = (emitter.symbol(Symbol::Counter(id)), emitter.range(&emitter.model.bounds[&id]));
            let least = trips.iter().filter(|(own, _)| *own == id).map(|(_, least)| least);
            code!(let __trips = (#end) - (#start); #(__is_small |= __cenju::falls_short(__trips, #least);)* let #int = (#start) + __trips.0 / 2;)
        });
        let may_panic = emitter.may_panic(nest.root.nodes());
        code!(({ let mut __is_small = false; #(#counters)* __is_small || #may_panic }))
    }

    /// For when it is unfit, or a local or a packed element turns out to be no number.
    fn as_written(&self, nest: &Nest<'_>) -> TokenStream {
        let plain = self.in_source_order();
        let (root, body) = (nest.root, plain.stmts(&nest.root.body));
        let swaps = self.net_swaps(nest);
        match nest.crew {
            Crew::One => plain.any_loop(root, body),
            Crew::Each(_) => plain.iterations(root, body),
            Crew::All { .. } | Crew::AllIfLarge => {
                let whole = plain.any_loop(root, body);
                code!(if __share.is_first() { #whole } else { #swaps })
            }
        }
    }

    /// Leaves the arrays as the whole loop would.
    fn net_swaps(&self, nest: &Nest<'_>) -> Option<TokenStream> {
        let ([start, end], swaps) =
            (self.emitter.range(&self.emitter.model.bounds[&nest.root.counter]), self.swaps(nest));
        (!nest.swaps.is_empty()).then(|| code!(let __trips = (#end) - (#start); if __trips.0 > 0 && __trips.0 & 1 == 1 { #swaps }))
    }

    fn swaps(&self, nest: &Nest<'_>) -> TokenStream {
        nest.swaps.iter().map(|&pair| self.swap(pair)).collect()
    }

    fn trees(
        &self,
        trees: &'a [Tree],
        nest: &'a Nest<'a>,
        sweep: Option<Sweep<'a>>,
    ) -> TokenStream {
        let emitter = self.emitter;
        let below = |trees| self.trees(trees, nest, None);
        let tree = |tree: &'a Tree| match tree {
            Tree::Loop { index, range, windows, body } => {
                let sweep = Sweep { index: *index, windows };
                self.sweep(sweep, range, self.trees(body, nest, Some(sweep)))
            }
            Tree::Tiles { tile, range, cut, body } => self.tiles(*tile, range, cut, below(body)),
            Tree::When { cases, then, otherwise } => {
                let cases = cases.iter().map(|naturals| {
                    let naturals = naturals.iter().map(|natural| emitter.int(natural));
                    code!(true #(&& (#naturals).0 >= 0)*)
                });
                let (then, otherwise) = (below(then), below(otherwise));
                code!(if #(#cases)||* { #then } else { #otherwise })
            }
            Tree::Expand { local, tiles, body } => {
                let (room, slots) =
                    (emitter.beside("room", *local), emitter.beside("slots", *local));
                let lengths = self.lengths(tiles);
                let (known, body) = (known(emitter.region[*local].ty), below(body));
                match tiles.len() {
                    0 => code!({ let mut #slots = #known.zeroed(); #body }),
                    _ => code!({ let #slots = #room.__cenju_view(#lengths); #body }),
                }
            }
            Tree::Pack { read, tiles, fill, body } => {
                let (room, panel, lengths) =
                    (numbered("tray", read.0), panel(*read), self.lengths(tiles));
                let (fill, body) = (below(fill), below(body));
                code!({ let #panel = #room.__cenju_view(#lengths); #fill #body })
            }
            Tree::Copy { read, counters, slot } => {
                let (access, ints, panel) =
                    (nest.access(*read), self.counters(counters), panel(*read));
                let (view, ty, known) =
                    (emitter.view(access.array), witness(access.element), known(access.element));
                let subscripts = emitter.model.accesses[read]
                    .subscripts
                    .iter()
                    .flatten()
                    .map(|poly| emitter.int(poly));
                let slot = slot.iter().map(|poly| emitter.int(poly));
                code!({
                    #ints
                    let __value = #known.copy(unsafe { #view.at(#ty, [#(#subscripts),*]) });
                    *unsafe { #panel.at_mut(#ty, [#(#slot),*]) } = __cenju::Copied::get(&__value);
                })
            }
            Tree::Swapped { count, body } => {
                let arrays = nest.swaps.iter().flatten();
                let names =
                    arrays.flat_map(|&id| [emitter.view(id), emitter.beside_array("tag", id)]);
                let (count, swaps, body) = (emitter.int(count), self.swaps(nest), below(body));
                code!({ #(let mut #names = #names;)* if (#count).0 & 1 == 1 { #swaps } #body })
            }
            Tree::OnFirst(body) => {
                let body = below(body);
                code!(if __share.is_first() { #body })
            }
            Tree::Barrier(_) => code!(__share.barrier()?;),
            Tree::Run(run) => self.instance(run, nest, sweep),
        };
        trees.iter().map(tree).collect()
    }

    /// A start and an end, with a comma between them.
    pub(super) fn span(&self, Range { starts, ends }: &Range) -> TokenStream {
        let fold = |values: Vec<TokenStream>, function: &TokenStream| {
            values.into_iter().reduce(|left, right| code!(::core::cmp::#function(#left, #right)))
        };
        let bound = |union: &[Vec<Poly>], [outer, inner]: [TokenStream; 2]| {
            let one = |all: &Vec<Poly>| {
                fold(all.iter().map(|bound| self.emitter.int(bound)).collect(), &inner)
            };
            fold(union.iter().filter_map(one).collect(), &outer)
        };
        let (start, end) =
            (bound(starts, [code!(min), code!(max)]), bound(ends, [code!(max), code!(min)]));
        code!(#start, #end)
    }

    fn lengths(&self, tiles: &[Tile]) -> TokenStream {
        let lengths = tiles
            .iter()
            .map(|tile| self.emitter.int(&(&Poly::from(tile.end) - &tile.start.into())));
        code!([#(#lengths),*])
    }

    fn counters(&self, values: &[(VariableId, Poly)]) -> TokenStream {
        let define = |(id, value): &(VariableId, Poly)| {
            let (int, value) = (self.emitter.symbol(Symbol::Counter(*id)), self.emitter.int(value));
            code!(let #int = #value;)
        };
        values.iter().map(define).collect()
    }

    fn tile(&self, Tile { start, end }: Tile) -> TokenStream {
        let [start, end] = [start, end].map(|symbol| self.emitter.symbol(symbol));
        code!((#start, #end))
    }

    fn tiles(&self, tile: Tile, range: &Range, cut: &Cut, body: TokenStream) -> TokenStream {
        let (tile, span, some) =
            (self.tile(tile), self.span(range), code!(::core::option::Option::Some));
        match cut {
            Cut::Exactly(size) => code!(for #tile in __cenju::tiles_of(#span, #size) { #body }),
            Cut::AtMost(size) => code!(for #tile in __cenju::cache_tiles(#span, #size) { #body }),
            Cut::Blocks => code!(for #tile in __share.own_block(#span) { #body }),
            Cut::Cyclic => code!(for #tile in __share.cyclic(#span) { #body }),
            Cut::Stages { size, columns, width, .. } => {
                let columns = self.span(columns);
                code!({
                    let mut __pipeline = __share.pipeline((#span, #size), (#columns, #width));
                    while let #some(#tile) = __pipeline.__cenju_next_stage()? { #body }
                })
            }
            Cut::Steps => code! {
                __pipeline.__cenju_narrow(#span);
                while let #some(#tile) = __pipeline.__cenju_next_step()? { #body }
            },
            Cut::Periods { distance, meets } => {
                let distance = self.emitter.int(distance);
                code!({
                    let mut __periods = __share.periods(#span, #distance, #meets);
                    while let #some(#tile) = __periods.__cenju_next()? { #body }
                })
            }
        }
    }

    fn sweep(
        &self,
        Sweep { index, windows }: Sweep<'_>,
        range: &Range,
        body: TokenStream,
    ) -> TokenStream {
        let (emitter, span) = (self.emitter, self.span(range));
        let name = emitter.symbol(index);
        let run = code!(for #name in __from.0..__to.0 { let #name = __cenju::Int(#name); #body });
        let open = |Window { store, subscripts, step }: &Window| {
            let (view, subscripts) =
                (self.view_of(*store), subscripts.iter().map(|poly| emitter.int(poly)));
            let lowest = if *step < 0 { code!(__to - 1) } else { code!(__from) };
            let length = if *step == 0 { code!(__cenju::Int(1)) } else { code!(__to - __from) };
            code!({ let #name = #lowest; unsafe { #view.window([#(#subscripts),*], #length) } })
        };
        let run = match windows {
            [] => run,
            _ => {
                let run = enclose("pane", windows.iter().map(open).collect(), run);
                code!(if __from.0 < __to.0 { #run })
            }
        };
        code!({ let (__from, __to) = (#span); #run })
    }

    fn view_of(&self, store: Store) -> Ident {
        match store {
            Store::Array(array) => self.emitter.view(array),
            Store::Local(local) => self.emitter.beside("slots", local),
        }
    }

    fn instance(&self, run: &'a Run, nest: &'a Nest<'a>, sweep: Option<Sweep<'a>>) -> TokenStream {
        let (emitter, leaf) = (self.emitter, &nest.leaves[run.leaf]);
        let fast = self.in_instance(Instance { run, leaf, sweep });
        let ints = self.counters(&run.counters);
        let is_mentioned =
            |id: &&VariableId| leaf.nodes().any(|node: Node<'_>| node.mentions(**id) > 0);
        let values = leaf.counters.iter().filter(is_mentioned).map(|&id| {
            let (name, integer) = (emitter.value(id), integer(emitter.region[id].ty));
            let value = emitter.int(&emitter.model.bounds[&id].value);
            code!(let #name = #integer.to_value(#value);)
        });
        let loads =
            leaf.locals.iter().filter(|(_, usage)| *usage != Usage::Write).map(|&(id, _)| {
                let (name, known, slot) =
                    (emitter.value(id), known(emitter.region[id].ty), fast.slot(id, false));
                code!(let mut #name = unsafe { #known.copy_of(&#slot) };)
            });
        let stmts = leaf.repeated.iter().copied().chain(leaf.stmts).map(|stmt| fast.stmt(stmt));
        code!({ #ints #(#values)* #(#loads)* #(#stmts)* })
    }

    /// The place of a local that this instance shares with others.
    pub(super) fn slot(&self, id: VariableId, is_write: bool) -> Option<TokenStream> {
        let (_, subscripts) = self.instance?.run.slots.iter().find(|(own, _)| *own == id)?;
        let (store, ty) = (Store::Local(id), witness(self.emitter.region[id].ty));
        let slots = self.view_of(store);
        if subscripts.is_empty() {
            return Some(code!(#slots));
        }
        let reference = self.through_pane(store, subscripts, &ty, is_write).unwrap_or_else(|| {
            let subscripts = subscripts.iter().map(|subscript| self.emitter.int(subscript));
            let at = if is_write { code!(at_mut) } else { code!(at) };
            code!(#slots.#at(#ty, [#(#subscripts),*]))
        });
        Some(code!((*unsafe { #reference })))
    }

    /// A reference to the copy of an element, if it has been packed.
    pub(super) fn through_panel(&self, access: &Access) -> Option<TokenStream> {
        let (_, slot) = self.instance?.run.panels.iter().find(|(read, _)| *read == access.id)?;
        let (panel, ty, slot) = (
            panel(access.id),
            witness(access.element),
            slot.iter().map(|poly| self.emitter.int(poly)),
        );
        Some(code!(#panel.at(#ty, [#(#slot),*])))
    }

    /// Follows each assignment of a shared local. Later, the user's code may have moved it.
    pub(super) fn write_back(&self, id: VariableId) -> Option<TokenStream> {
        let (slot, name, known) =
            (self.slot(id, true)?, self.emitter.value(id), known(self.emitter.region[id].ty));
        Some(code!(#slot = unsafe { #known.copy_of(&#name) };))
    }

    /// A reference to an element, if it is in a window of the tree's innermost loop.
    pub(super) fn through_pane(
        &self,
        store: Store,
        subscripts: &[Poly],
        ty: &Ident,
        is_write: bool,
    ) -> Option<TokenStream> {
        let Instance { run, sweep, .. } = self.instance?;
        let Sweep { index, windows } = sweep?;
        let number = run.window(windows, store, subscripts)?;
        let (pane, index) = (numbered("pane", number), self.emitter.symbol(index));
        let offset = match windows[number].step {
            0 => code!(__cenju::Int(0)),
            1 => code!(#index - __from),
            _ => code!(__to - 1 - #index),
        };
        let at = if is_write { code!(__cenju_at_mut) } else { code!(__cenju_at) };
        Some(code!(#pane.#at(#ty, #offset)))
    }
}

//! A restructured nest: the choice between its two orders, its buffers, and its instances.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;

use super::Emitter;
use super::kernels::Route;
use super::names::Name;
use super::trees::Scope;
use crate::analysis::Panics;
use crate::collections::Set;
use crate::ir::{AccessId, Node, Store, Usage, VariableId};
use crate::math::Poly;
use crate::names::{code, known, numbered, witness};
use crate::schedule::{MinimumTrips, Nest, Run, Sharing, Tile, Tree, Trees, Window};

/// A leaf as a closure, for instances that differ only in their counters and windows.
pub(super) struct LeafFunction<'a> {
    name: Ident,
    example: &'a Run,
    /// The accesses that go through a window in any of those instances.
    routes: Vec<Route>,
}

impl LeafFunction<'_> {
    fn suits(&self, run: &Run) -> bool {
        (run.leaf, &run.slots, &run.panels)
            == (self.example.leaf, &self.example.slots, &self.example.panels)
    }
}

impl Emitter<'_> {
    /// Whether the nest may panic, or is small. The middle iteration of each loop counts as typical.
    pub(super) fn is_unfit(&self, nest: &Nest<'_>) -> TokenStream {
        let MinimumTrips { leaf, trips } = &nest.minimum_trips;
        let tests = trips.iter().map(|&(id, least)| {
            let [start, end] = self.range(id);
            code!(#start.to(#end).falls_short(#least))
        });
        let is_small = self.at_middles(&nest.leaves[*leaf].counters, || code!(#(#tests)||*));
        // A loop that may not end must look for another PE's panic, which only the fallback does.
        let may_not_end = Panics::of(nest.root.nodes(), self.region, self.model).may_not_end;
        let may_panic =
            self.may_panic(self.region.nodes().filter(|_| may_not_end).chain(nest.root.nodes()));
        if trips.is_empty() { may_panic } else { code!((#is_small || #may_panic)) }
    }

    /// An expression, with each of some nested loops at its middle iteration.
    pub(super) fn at_middles(
        &self,
        counters: &[VariableId],
        value: impl FnOnce() -> TokenStream,
    ) -> TokenStream {
        let [counter, inner @ ..] = counters else { return value() };
        let (value, used) =
            self.declaring(&[Name::Symbol((*counter).into())], || self.at_middles(inner, value));
        if used.is_empty() {
            return value;
        }
        let (name, [start, end]) = (self.symbol(*counter), self.range(*counter));
        code!(({ let #name = #start.to(#end).middle(); #value }))
    }
}

impl<'a> Scope<'a> {
    pub(super) fn nest(&self, nest: &Nest<'a>) -> TokenStream {
        let emitter = self.emitter;
        let locals = nest
            .locals()
            .into_iter()
            .map(|id| (emitter.beside("buffer", id), emitter.region[id].ty));
        let panels = nest
            .packed()
            .into_iter()
            .map(|read| (numbered("buffer", read.0), nest.access(read).element));
        let buffers = Vec::from_iter(locals.chain(panels));
        let mut types = Set::from_iter(buffers.iter().map(|&(_, ty)| ty));
        types.extend(nest.ungathered.iter().map(|&read| nest.access(read).element));
        let mut may_trap = None;
        for tree in nest.body.all() {
            if let Tree::Contraction(own) = tree {
                may_trap = Some(code!(|| __cenju::may_trap()));
                types.extend(self.contracted_types(nest, own));
            }
        }
        let (witnesses, proofs) = (
            Vec::from_iter(types.iter().map(|&ty| witness(ty))),
            types.iter().map(|&ty| known(ty)),
        );
        let buffers = buffers.iter().map(|(buffer, ty)| {
            let known = known(*ty);
            code!(let mut #buffer = #known.buffer();)
        });
        let (is_unfit, [start, end]) = (emitter.is_unfit(nest), emitter.range(nest.root.counter));
        let roles =
            if let Sharing::TeamIfLarge(roles) = &nest.sharing { Some(roles) } else { None };
        let fallback = Scope { is_cold: roles.is_none(), ..*self }.trees(&nest.fallback);
        let fits = roles.map(|_| {
            let arrays =
                Set::from_iter(nest.root.nodes().flat_map(Node::elements).map(|own| own.array));
            let views = arrays.into_iter().map(|id| emitter.view(id));
            code!(|| !__pe.outgrows_cache(&[#(#views.bytes()),*], #end - #start))
        });
        let scope = Scope { nest: Some(nest), roles: roles.or(self.roles), ..*self };
        let (before, body) =
            (roles.map(|roles| emitter.before(roles, None)), scope.trees(&nest.body));
        let after = roles.map(|roles| emitter.after(roles, None));
        // This leaves the arrays as the whole loop would.
        let swaps =
            (!nest.swaps.is_empty()).then(|| scope.swaps(code!((#end - #start).max(__Int(0)))));
        // The source's order comes first, since inference learns some types from nothing else.
        code!(if #is_unfit #may_trap #fits #(|| !#witnesses.is_number())* { #fallback } else {
            #(let #proofs = #witnesses.number();)* #(#buffers)* #before #body #after #swaps
        })
    }

    pub(super) fn this_nest(&self) -> &'a Nest<'a> {
        self.nest.expect("this node is found only in a nest")
    }

    /// Those of `count` iterations.
    fn swaps(&self, count: TokenStream) -> TokenStream {
        let nest = self.this_nest();
        let (swaps, period) = (nest.swaps.iter().map(|&pair| self.swap(pair)), nest.period());
        code!(for _ in 0..#count.0 % #period { #(#swaps)* })
    }

    pub(super) fn swapped(&self, count: &Poly, body: &[Tree<'a>]) -> TokenStream {
        let (emitter, arrays) =
            (self.emitter, Set::from_iter(self.this_nest().swaps.iter().flatten()));
        let names =
            arrays.into_iter().flat_map(|&id| [emitter.view(id), emitter.beside_array("tag", id)]);
        let (swaps, body) = (self.swaps(emitter.operand(count)), self.with_leaf_functions(body));
        code!({ #(let mut #names = #names;)* #swaps #body })
    }

    pub(super) fn expand(
        &self,
        local: VariableId,
        tiles: &[Tile],
        body: &[Tree<'a>],
    ) -> TokenStream {
        let (emitter, name) = (self.emitter, Name::View(Store::Local(local)));
        let (body, _) = emitter.declaring(&[name], || self.with_leaf_functions(body));
        let (slots, known) = (emitter.identifier(name), known(emitter.region[local].ty));
        if tiles.is_empty() {
            return code!({ let mut #slots = #known.zeroed(); #body });
        }
        let (buffer, lengths) = (emitter.beside("buffer", local), self.lengths(tiles));
        code!({ let #slots = #buffer.__cenju_view(#lengths); #body })
    }

    pub(super) fn pack(
        &self,
        read: AccessId,
        tiles: &[Tile],
        fill: &[Tree<'a>],
        body: &[Tree<'a>],
    ) -> TokenStream {
        let (emitter, name) = (self.emitter, Name::Panel(read));
        let ((fill, body), _) =
            emitter.declaring(&[name], || (self.trees(fill), self.with_leaf_functions(body)));
        let (buffer, panel, lengths) =
            (numbered("buffer", read.0), emitter.identifier(name), self.lengths(tiles));
        code!({ let #panel = #buffer.__cenju_view(#lengths); #fill #body })
    }

    fn lengths(&self, tiles: &[Tile]) -> TokenStream {
        self.emitter.ints(&Vec::from_iter(tiles.iter().map(|tile| tile.length())))
    }

    pub(super) fn copy(
        &self,
        read: AccessId,
        counters: &[(VariableId, Poly)],
        slot: &[Poly],
    ) -> TokenStream {
        let (emitter, access) = (self.emitter, self.this_nest().access(read));
        self.at(counters, || {
            let (view, panel) = (emitter.view(access.array), emitter.used(Name::Panel(read)));
            let (ty, known, slot) = (witness(access.element), known(access.element), emitter.ints(slot));
            let subscripts = emitter.ints(emitter.model.accesses[&read].subscripts.iter().flatten());
            code!(unsafe { *#panel.at_mut(#ty, #slot) = #known.copy_of(#view.at(#ty, #subscripts)) };)
        })
    }

    /// A block in which some counters of the source have these values.
    pub(super) fn at(
        &self,
        values: &[(VariableId, Poly)],
        body: impl FnOnce() -> TokenStream,
    ) -> TokenStream {
        let (emitter, name) = (self.emitter, |id: VariableId| Name::Symbol(id.into()));
        let (body, used) =
            emitter.declaring(&Vec::from_iter(values.iter().map(|own| name(own.0))), body);
        let values = Vec::from_iter(values.iter().filter(|(id, _)| used.contains(&name(*id))));
        let (names, values) = (
            values.iter().map(|(id, _)| emitter.symbol(*id)),
            emitter.ints(values.iter().map(|own| &own.1)),
        );
        code!({ let [#(#names),*]: [__Int; _] = #values; #body })
    }

    /// Makes a closure of each leaf that has several instances in the trees, so that its statements
    /// are written once. Each node that declares what a leaf may use begins anew.
    pub(super) fn with_leaf_functions(&self, trees: &[Tree<'a>]) -> TokenStream {
        let (emitter, Some(nest)) = (self.emitter, self.nest) else { return self.trees(trees) };
        let declares = |tree: &Tree<'_>| {
            matches!(
                tree,
                Tree::Kernel { .. }
                    | Tree::Swapped { .. }
                    | Tree::Expand { .. }
                    | Tree::Pack { .. }
            )
        };
        let (assigned, mut found) = (nest.root.assigned(), Vec::<(LeafFunction<'_>, usize)>::new());
        for tree in trees.nodes(&|tree| if declares(tree) { 0 } else { usize::MAX }) {
            let windows = if let Tree::Loop { index, .. } = tree {
                emitter.context.windows.get(index)
            } else {
                None
            };
            for child in tree.children().filter(|_| !declares(tree)).flatten() {
                let Tree::Run(run) = child else { continue };
                // Two closures could not both borrow a variable that one of them changes.
                let shares_variables = nest.leaves[run.leaf]
                    .nodes()
                    .any(|node| !node.variables().is_disjoint(&assigned))
                    || run.slots.iter().any(|(_, slot)| slot.is_empty());
                if shares_variables {
                    continue;
                }
                let place = found.iter().position(|(own, _)| own.suits(run)).unwrap_or_else(|| {
                    found.push((
                        LeafFunction {
                            name: numbered("leaf", found.len()),
                            example: run,
                            routes: Vec::new(),
                        },
                        0,
                    ));
                    found.len() - 1
                });
                let (LeafFunction { routes, .. }, count) = &mut found[place];
                *count += 1;
                for route in self.routes_of(run, windows.map_or(&[], Vec::as_slice)) {
                    if !routes.iter().any(|own| own.takes(route.store, &route.subscripts)) {
                        routes.push(Route { cursor: numbered("cursor", routes.len()), ..route });
                    }
                }
            }
        }
        let functions =
            Vec::from_iter(found.into_iter().filter(|(_, count)| *count > 1).map(|(own, _)| own));
        let definitions = Vec::from_iter(functions.iter().map(|LeafFunction { name, example, routes }| {
            let counters = &nest.leaves[example.leaf].counters;
            let names = Vec::from_iter(counters.iter().map(|&id| Name::Symbol(id.into())));
            let (body, _) = emitter.declaring(&names, || self.leaf(example, routes));
            let (names, cursors) = (counters.iter().map(|&id| emitter.symbol(id)), routes.iter().map(|own| &own.cursor));
            code!(let #name = { #[inline(always)] |[#(#names),*]: [__Int; _] #(, #cursors)*| { #body } };)
        }));
        let body = Scope { functions: &functions, ..*self }.trees(trees);
        code!(#(#definitions)* #body)
    }

    /// Those of an instance's accesses that go through one of `windows`.
    fn routes_of(&self, run: &Run, windows: &[Window]) -> Vec<Route> {
        let references = self.this_nest().leaves[run.leaf]
            .nodes()
            .flat_map(|node| self.emitter.model.references(node));
        let elements = references.filter_map(|own| {
            Some((Store::Array(own.array), own.subscripts.iter().cloned().collect::<Option<_>>()?))
        });
        let locals = run.slots.iter().map(|(id, slot)| (Store::Local(*id), slot.clone()));
        let route = |(store, subscripts): (Store, Vec<Poly>)| {
            let cursor = numbered("window", run.window(windows, store, &subscripts)?);
            Some(Route { store, subscripts, cursor })
        };
        elements.chain(locals).filter_map(route).collect()
    }

    pub(super) fn instance(&self, run: &Run) -> TokenStream {
        let routes = self.routes_of(run, self.windows);
        let Some(LeafFunction { name, routes: parameters, .. }) =
            self.functions.iter().find(|own| own.suits(run))
        else {
            return self.at(&run.counters, || self.leaf(run, &routes));
        };
        let counters = self.this_nest().leaves[run.leaf].counters.iter();
        let counters = self
            .emitter
            .ints(&Vec::from_iter(counters.map(|&id| run.translate(&Poly::counter(id)))));
        let cursors = parameters.iter().map(|Route { store, subscripts, .. }| {
            let route = routes.iter().find(|own| own.takes(*store, subscripts));
            route.map_or(code!(__NO_WINDOW), |own| own.cursor.to_token_stream())
        });
        code!(#name(#counters #(, #cursors)*);)
    }

    /// Its counters have their values already.
    fn leaf(&self, run: &Run, routes: &[Route]) -> TokenStream {
        let (emitter, leaf) = (self.emitter, &self.this_nest().leaves[run.leaf]);
        let scope = Scope { run: Some(run), routes, ..*self };
        self.with_values(&leaf.counters, || {
            let loads =
                leaf.locals.iter().filter(|(_, usage)| *usage != Usage::Write).map(|&(id, _)| {
                    let (name, known, slot) = (
                        emitter.identifier(Name::Value(id)),
                        known(emitter.region[id].ty),
                        scope.slot(id, false),
                    );
                    code!(let mut #name = unsafe { #known.copy_of(&#slot) };)
                });
            let stmts =
                leaf.repeated.iter().copied().chain(leaf.stmts).map(|stmt| scope.stmt(stmt));
            code!(#(#loads)* #(#stmts)*)
        })
    }

    /// The place of a local that this instance shares with others.
    pub(super) fn slot(&self, id: VariableId, is_write: bool) -> Option<TokenStream> {
        let (_, subscripts) = self.run?.slots.iter().find(|(own, _)| *own == id)?;
        let (emitter, store) = (self.emitter, Store::Local(id));
        if subscripts.is_empty() {
            return Some(emitter.identifier(Name::View(store)).into_token_stream());
        }
        let reference = self.reference(
            store,
            Some(subscripts),
            emitter.region[id].ty,
            emitter.ints(subscripts),
            is_write,
        );
        Some(code!((*unsafe { #reference })))
    }

    /// Follows each assignment of a shared local. Later, the user's code may have moved it.
    pub(super) fn write_back(&self, id: VariableId) -> Option<TokenStream> {
        let (slot, name, known) =
            (self.slot(id, true)?, self.emitter.value(id), known(self.emitter.region[id].ty));
        Some(code!(#slot = unsafe { #known.copy_of(&#name) };))
    }
}

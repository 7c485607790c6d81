//! Loops: those of the source, and the new ones of a nest.

use proc_macro2::{Literal, TokenStream};

use super::kernels::Route;
use super::names::Name;
use super::trees::Scope;
use crate::analysis::{Congruence, Selection};
use crate::ir::{Adaptor, Loop, Stmt, Store, VariableId};
use crate::math::{Poly, Symbol};
use crate::names::{code, integer, numbered, witness};
use crate::schedule::{LoopRange, Placement, Tile, Tree, Window};

/// Gives the code of an iteration.
pub(super) type Iteration<'e> = &'e dyn Fn(&Scope<'_>) -> TokenStream;

impl<'a> Scope<'a> {
    /// A loop that one PE runs, or the part of it that is `within` a tile.
    pub(super) fn source_loop(
        &self,
        inner: &'a Loop,
        within: Option<Tile>,
        body: &[Tree<'a>],
    ) -> TokenStream {
        let go_on = self.must_poll(inner).then(|| {
            self.emitter.note(Name::Stop);
            code!(if __may_panic() {
                __pe.go_on()?;
            })
        });
        // A poll could not leave the closure that has the windows.
        let is_cold = self.is_cold || go_on.is_some() && inner.is_innermost();
        let scope = Scope { predicated: &self.emitter.predicated(inner), is_cold, ..*self };
        let bounds = self
            .emitter
            .model
            .bounds
            .get(&inner.counter)
            .filter(|own| !own.is_reversed && inner.exits().is_empty() && go_on.is_none());
        if let (
            Some(bounds),
            Some(Selection::Between { starts, ends, outer }),
            [Tree::If { then, otherwise, .. }],
        ) = (bounds, self.emitter.model.selections.get(&inner.counter), body)
        {
            let (header, range) = (
                self.own_header(inner, within),
                within.map_or_else(|| LoopRange::of(bounds), Tile::range),
            );
            let run =
                scope.split_loop(inner.counter, &range, [starts, ends, outer], [then, otherwise]);
            return code!(#header #run);
        }
        scope.any_loop(inner, within, &|scope| {
            let body = scope.with_blocks(inner, &|scope| scope.trees(body));
            code!(#go_on #body)
        })
    }

    /// Index-set splitting: the iterations before the interior, those in it, and those after it.
    fn split_loop(
        &self,
        counter: VariableId,
        range: &LoopRange,
        [starts, ends, outer]: [&[Poly]; 3],
        arms: [&[Tree<'a>]; 2],
    ) -> TokenStream {
        let (emitter, index) = (self.emitter, Symbol::from(counter));
        let [inside, outside] = arms.map(|trees| {
            let (body, _) = emitter.declaring(&[Name::Symbol(index)], || {
                self.with_values(&[counter], || self.trees(trees))
            });
            let name = emitter.symbol(index);
            code!(for #name in __part { #body })
        });
        let ([start, end], operands) = (emitter.ends(range), |polys: &[Poly]| {
            Vec::from_iter(polys.iter().map(|own| emitter.operand(own)))
        });
        let (starts, ends, outer) = (operands(starts), operands(ends), operands(outer));
        code!(for (__is_inside, __part) in #start.to(#end).around(#start #(.max(#starts))*, #end #(.min(#ends))*, true #(&& #outer.0 >= 0)*) {
            if __is_inside { #inside } else { #outside }
        })
    }

    /// A PE may be running although an earlier statement has panicked on another, and then nothing says
    /// that its loops end. A task may be one long loop. A nest has a new order only if nothing can panic.
    fn must_poll(&self, inner: &Loop) -> bool {
        let model = self.emitter.model;
        let is_long_task = || {
            self.phase.is_some_and(|phase| phase.placement == Placement::Task)
                && model.bounds.contains_key(&inner.counter)
                && !model.is_unrolled(inner.counter)
                && !inner.accesses().iter().any(|id| model.accesses[id].moves_with(inner.counter))
        };
        self.nest.is_none() && (model.may_not_end(inner) || is_long_task())
    }

    /// What is left of the bounds of an affine loop.
    pub(super) fn header(&self, inner: &Loop) -> TokenStream {
        inner.header().map(|bound| self.dropped(bound)).collect()
    }

    /// The code that cuts a loop into tiles has its header, unless that code is outside the loop around it.
    fn own_header(&self, inner: &Loop, within: Option<Tile>) -> Option<TokenStream> {
        let collapsed = self.phase.and_then(|phase| phase.collapsed);
        (within.is_none() || collapsed.is_some_and(|own| own.counter == inner.counter))
            .then(|| self.header(inner))
    }

    pub(super) fn any_loop(
        &self,
        inner: &Loop,
        within: Option<Tile>,
        body: Iteration<'_>,
    ) -> TokenStream {
        let (emitter, counter) = (self.emitter, inner.counter);
        let is_target = inner
            .exits()
            .iter()
            .any(|exit| matches!(exit, Stmt::Break(own) | Stmt::Continue(own) if *own == counter));
        let label = is_target.then(|| emitter.label(counter)).map(|label| code!(#label:));
        if let Some(bounds) = emitter.model.bounds.get(&counter) {
            let header = self.own_header(inner, within);
            let range = within.map_or_else(|| LoopRange::of(bounds), Tile::range);
            let body = |scope: &Scope<'_>| scope.with_values(&[counter], || body(scope));
            let adaptor = match emitter.model.selections.get(&counter) {
                _ if bounds.is_reversed => Some(code!(.downwards())),
                Some(Selection::Every(Congruence { value, modulus })) => {
                    let value = emitter.int(value);
                    Some(code!(.congruent_to::<#modulus>(#value)))
                }
                _ => None,
            };
            let sums =
                self.phase.map_or(Vec::new(), |phase| phase.sums_in_lanes(inner, emitter.model));
            let scope = Scope { sums: if adaptor.is_none() { &sums } else { &[] }, ..*self };
            let run = scope.counted_loop(counter.into(), &range, adaptor, label, &body);
            return code!(#header #run);
        }
        let (body, _) = emitter.declaring(&[Name::Value(counter)], || body(self));
        let Some(range) = &inner.range else { return code!(#label loop { #body }) };
        let (name, ty) =
            (emitter.identifier(Name::Value(counter)), witness(emitter.region[counter].ty));
        let (start, end) = (self.expr(&range.start), range.end.as_ref().map(|end| self.expr(end)));
        let limits = if range.is_inclusive { code!(..=) } else { code!(..) };
        let adapt = |range: TokenStream, adaptor: &Adaptor| {
            let (name, argument) = match adaptor {
                Adaptor::Rev(name) => (name, None),
                Adaptor::StepBy(name, step) => (name, Some(self.expr(step))),
            };
            let name = &emitter.source[*name];
            code!(#range.#name(#argument))
        };
        if self.predicated.is_empty() {
            let range = range.adaptors.iter().fold(code!((#ty.pass(#start) #limits #end)), adapt);
            return code!(#label for #name in #range { #body });
        }
        let (range, test) =
            (range.adaptors.iter().fold(code!(__range), adapt), emitter.predicate(self.predicated));
        code!({
            let __range = #ty.pass(#start)..#end;
            let __to = __cenju::read_usize(&__range.end);
            let __range = #range;
            #test
            #label for #name in __range { #body }
        })
    }

    /// Gives those of some counters that `body` uses their own types.
    pub(super) fn with_values(
        &self,
        counters: &[VariableId],
        body: impl FnOnce() -> TokenStream,
    ) -> TokenStream {
        let (emitter, names) =
            (self.emitter, Vec::from_iter(counters.iter().copied().map(Name::Value)));
        let (body, used) = emitter.declaring(&names, body);
        let values = counters.iter().filter(|&&id| used.contains(&Name::Value(id))).map(|&id| {
            let (name, integer) =
                (emitter.identifier(Name::Value(id)), integer(emitter.region[id].ty));
            let value = emitter.int(&emitter.model.bounds[&id].value);
            code!(let #name = #integer.to_value(#value);)
        });
        code!(#(#values)* #body)
    }

    /// A loop over `Int`s, inside its windows if it has any.
    pub(super) fn counted_loop(
        &self,
        index: Symbol,
        range: &LoopRange,
        adaptor: Option<TokenStream>,
        label: Option<TokenStream>,
        body: Iteration<'_>,
    ) -> TokenStream {
        let emitter = self.emitter;
        let may_open = !self.is_cold && self.routes.is_empty();
        // A PE that logs has no right to what its updates change.
        let is_own = |window: &Window| {
            self.log.is_none_or(|log| !matches!(window.store, Store::Array(id) if log.ordered.state.arrays.contains(&id)))
        };
        let windows = emitter
            .context
            .windows
            .get(&index)
            .filter(|all| may_open && all.iter().all(is_own))
            .map_or(&[][..], Vec::as_slice);
        // In a nest, each instance finds its own routes.
        let routes = Vec::from_iter(
            windows.iter().enumerate().filter(|_| !matches!(index, Symbol::Index(_))).map(
                |(number, own)| Route {
                    store: own.store,
                    subscripts: own.subscripts.clone(),
                    cursor: numbered("window", number),
                },
            ),
        );
        let scope =
            if windows.is_empty() { *self } else { Scope { windows, routes: &routes, ..*self } };
        let (body, _) =
            emitter.declaring(&[Name::Symbol(index)], || body(&Scope { sums: &[], ..scope }));
        let ([start, end], name) = (emitter.ends(range), emitter.symbol(index));
        let run = |span: TokenStream| match self.sums {
            [] => code!(#label for #name in #span #adaptor { #body }),
            _ => self.with_partial_sums(&name, span, &body),
        };
        if windows.is_empty() {
            return run(code!(#start.to(#end)));
        }
        let opened = windows.iter().map(|Window { store, subscripts, step }| {
            let at_zero =
                Vec::from_iter(subscripts.iter().map(|own| own.substitute(index, &0.into())));
            let (view, at_zero, step) = (
                emitter.used(Name::View(*store)),
                emitter.ints(&at_zero),
                Literal::i64_unsuffixed(*step),
            );
            code!(#view.window(__span, #at_zero, #step))
        });
        let (cursors, run) =
            ((0..windows.len()).map(|number| numbered("window", number)), run(code!(__span)));
        code!(if let __Some(__span) = #start.to(#end).if_any() {
            __cenju::exclusive(unsafe { [#(#opened),*] }, #[inline(always)] |[#(#cursors),*]| {
                #run
            })
        })
    }
}

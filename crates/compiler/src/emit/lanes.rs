//! A loop in lanes: a closure for each part of its body, which the runtime's loops call.

use proc_macro2::{Ident, TokenStream};

use super::contractions::list;
use super::names::Name;
use super::trees::Scope;
use crate::ir::{Access, Node, Stmt};
use crate::math::Symbol;
use crate::names::{code, numbered, witness};
use crate::schedule::{HeldElement, HeldLocal, Keeping, Lanes, Tree};

impl<'a> Scope<'a> {
    /// `rest` runs the iterations that the lanes leave.
    pub(super) fn in_lanes(&self, lanes: &'a Lanes<'a>, rest: &[Tree<'a>]) -> TokenStream {
        let (emitter, Lanes { outer, inner, within, tiles, .. }) = (self.emitter, lanes);
        let symbols = [tiles.rest.start, tiles.rest.end, tiles.inner.start, tiles.inner.end];
        let ((rest, parts), _) = emitter.declaring(&symbols.map(Name::Symbol), || {
            (
                self.trees(rest),
                [self.begin(lanes), self.shared(lanes), self.step(lanes), self.end(lanes)],
            )
        });
        let [first, limit, inner_first, inner_limit] = symbols.map(|own| emitter.symbol(own));
        let ([start, end], [inner_start, inner_end]) = (
            within.map_or_else(|| emitter.range(outer.counter), |tile| emitter.ends(&tile.range())),
            emitter.range(inner.counter),
        );
        let may_panic =
            emitter.may_panic(lanes.around[0].iter().map(Node::Stmt).chain(inner.nodes()));
        let is_reversed = emitter.model.bounds[&inner.counter].is_reversed;
        let header = within.is_none().then(|| self.header(outer));
        // The source's order comes first, since inference learns some types from nothing else.
        code!({
            #header
            let (mut #first, #limit, #inner_first, #inner_limit) = (#start, #end, #inner_start, #inner_end);
            let mut __has_begun = false;
            loop {
                if __has_begun { #rest break; }
                let __loops = __cenju::Loops {
                    outer: #first.to(#limit),
                    inner: #inner_first.to(#inner_limit),
                    is_reversed: #is_reversed,
                    may_panic: #may_panic,
                };
                (#first, __has_begun) = (__cenju::in_lanes(__loops, #(#parts),*), true);
            }
        })
    }

    fn begin(&self, lanes: &'a Lanes<'a>) -> TokenStream {
        self.part(lanes, &[lanes.outer.counter.into()], &[], || {
            let (scope, loads) = (Scope { lanes: Some(lanes), ..*self }, self.loads(lanes, false));
            let stmts = lanes.around[0].iter().enumerate().map(|(place, stmt)| {
                let (stmt, settled) =
                    (scope.stmt(stmt), lanes.locals.iter().filter(|own| own.settled == place));
                let copies = settled.map(|local| self.hold_local(local));
                code!(#stmt #(#copies)*)
            });
            let [state, operands] =
                [Keeping::State, Keeping::Operand].map(|own| list(self.copies(lanes, own)));
            code!(#loads #(#stmts)* (#state, #operands))
        })
    }

    fn shared(&self, lanes: &'a Lanes<'a>) -> TokenStream {
        let symbols = [lanes.tiles.outer.start, lanes.tiles.outer.end, lanes.inner.counter.into()];
        self.part(lanes, &symbols, &[], || {
            let (loads, copies) =
                (self.loads(lanes, true), list(self.copies(lanes, Keeping::Shared)));
            code!(#loads #copies)
        })
    }

    fn step(&self, lanes: &'a Lanes<'a>) -> TokenStream {
        let symbols = [lanes.outer.counter, lanes.inner.counter].map(Symbol::from);
        self.part(lanes, &symbols, &[Keeping::State, Keeping::Operand, Keeping::Shared], || {
            let stmts = Scope { lanes: Some(lanes), ..*self }.with_locals(lanes, &lanes.inner.body);
            let changed = lanes.locals.iter().filter(|own| own.keeping == Keeping::State);
            let (copies, state) = (
                changed.map(|local| self.hold_local(local)),
                list(self.copies(lanes, Keeping::State)),
            );
            code!(#stmts #(#copies)* #state)
        })
    }

    fn end(&self, lanes: &'a Lanes<'a>) -> TokenStream {
        self.part(lanes, &[lanes.outer.counter.into()], &[Keeping::State, Keeping::Operand], || {
            let written =
                lanes.elements.iter().enumerate().filter(|(_, own)| !own.written.is_empty());
            let stores = written.map(|(place, own)| {
                let (copy, is_written, place) =
                    (numbered("held", place), self.holds(&own.written), self.address_of(own));
                code!(if #is_written { unsafe { __cenju::Held::put_back(#copy, #place) } })
            });
            let stmts = self.with_locals(lanes, lanes.around[1]);
            code!(#(#stores)* #stmts)
        })
    }

    /// A closure whose parameters are some indices, and the copies of some kinds.
    fn part(
        &self,
        lanes: &Lanes<'_>,
        indices: &[Symbol],
        kinds: &[Keeping],
        body: impl FnOnce() -> TokenStream,
    ) -> TokenStream {
        let emitter = self.emitter;
        let counters = [lanes.outer.counter, lanes.inner.counter].into_iter();
        let counters = Vec::from_iter(counters.filter(|&id| indices.contains(&id.into())));
        let locals = lanes.outer.nodes().flat_map(Node::declared).map(Name::Value);
        let names = Vec::from_iter(indices.iter().copied().map(Name::Symbol).chain(locals));
        let (body, used) =
            emitter.uses_of(|| emitter.declaring(&names, || self.with_values(&counters, body)).0);
        let indices = match Vec::from_iter(indices.iter().map(|&own| emitter.symbol(own)))[..] {
            [ref only] => code!(#only: __Int),
            ref all => code!([#(#all),*]: [__Int; _]),
        };
        let copies = kinds
            .iter()
            .map(|&kind| list(self.copies(lanes, kind).into_iter().map(|own| code!(mut #own))));
        let captures = self.captures(&used, &[]).0;
        code!(#[inline(always)] |#indices #(, #copies)*| { #captures #body })
    }

    fn copies(&self, lanes: &Lanes<'_>, keeping: Keeping) -> Vec<Ident> {
        let locals = lanes.locals.iter().filter(|own| own.keeping == keeping);
        let elements =
            (0..lanes.elements.len()).filter(|&place| lanes.elements[place].keeping == keeping);
        locals
            .map(|own| self.emitter.beside("held", own.id))
            .chain(elements.map(|place| numbered("held", place)))
            .collect()
    }

    fn hold_local(&self, local: &HeldLocal) -> TokenStream {
        let (emitter, id) = (self.emitter, local.id);
        let (copy, ty, name) =
            (emitter.beside("held", id), witness(emitter.region[id].ty), emitter.value(id));
        code!(let #copy = unsafe { __cenju::Held::of_local(#ty, &#name) };)
    }

    /// Some statements, after the locals have been declared again.
    fn with_locals(&self, lanes: &Lanes<'_>, stmts: &[Stmt]) -> TokenStream {
        let locals = lanes.locals.iter().map(|own| {
            let (name, copy) = (self.emitter.value(own.id), self.emitter.beside("held", own.id));
            code!(let mut #name = unsafe { __cenju::Held::value(&#copy) };)
        });
        locals.chain(stmts.iter().map(|stmt| self.stmt(stmt))).collect()
    }

    fn loads(&self, lanes: &Lanes<'_>, are_shared: bool) -> TokenStream {
        let elements = lanes.elements.iter().enumerate();
        let load = |(place, own): (usize, &HeldElement<'_>)| {
            let (copy, is_used, place) =
                (numbered("held", place), self.holds(&own.used), self.address_of(own));
            code!(let mut #copy = unsafe { __cenju::Source(if #is_used { __Some(#place) } else { __None }).__cenju_hold() };)
        };
        elements
            .filter(|(_, own)| (own.keeping == Keeping::Shared) == are_shared)
            .map(load)
            .collect()
    }

    fn address_of(&self, element: &HeldElement<'_>) -> TokenStream {
        self.address(element.access, self.emitter.ints(&element.subscripts))
    }

    /// A pointer to the copy that stands for an access, if there is one.
    pub(super) fn held(&self, access: &Access) -> Option<TokenStream> {
        let used = self.lanes?.uses.iter().find(|own| own.access == access.id)?;
        let copies = Vec::from_iter(used.elements.iter().map(|&place| numbered("held", place)));
        let copy = match &copies[..] {
            [only] => code!(&raw mut #only),
            _ => {
                let position = self.emitter.operand(&used.position);
                code!([#(&raw mut #copies),*][#position.0 as ::core::primitive::usize])
            }
        };
        Some(code!(__cenju::Held::place(#copy)))
    }
}

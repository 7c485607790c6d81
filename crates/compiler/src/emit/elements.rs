//! Elements on the fast path: no bounds checks where a guard has made them, and windows.

use proc_macro2::TokenStream;
use quote::ToTokens;

use super::kernels::Route;
use super::names::Name;
use super::saved::queue;
use super::trees::Scope;
use crate::ir::{Access, Brackets, Loop, Store, TypeId, Usage};
use crate::math::Poly;
use crate::names::{brackets, code, known, numbered, witness};

impl Scope<'_> {
    /// A reference to an element, through a window if its subscripts are those of one.
    pub(super) fn reference(
        &self,
        store: Store,
        modelled: Option<&[Poly]>,
        ty: TypeId,
        subscripts: TokenStream,
        is_write: bool,
    ) -> TokenStream {
        let (view, ty) = (self.emitter.used(Name::View(store)), witness(ty));
        let route = modelled.and_then(|all| self.routes.iter().find(|own| own.takes(store, all)));
        let at = if is_write { code!(at_mut) } else { code!(at) };
        match route {
            Some(Route { cursor, .. }) => code!(#view.through(#cursor).#at(#ty, #subscripts)),
            None => code!(#view.#at(#ty, #subscripts)),
        }
    }

    /// A `*const` pointer to an element, or to the field that an access uses. It needs an `unsafe` block.
    pub(super) fn address(&self, access: &Access, subscripts: TokenStream) -> TokenStream {
        let (view, ty) = (self.emitter.view(access.array), witness(access.element));
        let member = access.field.iter().map(|&(_, member)| &self.emitter.source[member]);
        code!(&raw const (*#view.pointer(#ty, #subscripts)) #(.#member)*)
    }

    /// A place, or for a run a reference.
    pub(super) fn element(&self, access: &Access) -> TokenStream {
        let emitter = self.emitter;
        let member = access.field.as_ref().map(|&(_, member)| &emitter.source[member]);
        if let Some(run) = &access.run {
            return self.run(access, run);
        }
        if self.saved.contains(&access.id) {
            let (queue, dropped) = (
                queue(access.id),
                access.subscripts.iter().map(|subscript| self.dropped(subscript)),
            );
            let next =
                code!(::core::option::Option::unwrap(::core::iter::Iterator::next(&mut #queue)));
            return code!((*&{ #(#dropped)* __cenju::Copied::get(&#next) }));
        }
        let site = emitter.region.sites[access.id.0].0;
        if access.is_respelt {
            let (path, member) = (
                &emitter.source[emitter.source.containers[access.array.0].path],
                member.into_iter(),
            );
            let subscripts = access.subscripts.iter().map(|subscript| self.expr(subscript));
            let element = code!(as site => #path #([#subscripts])*);
            return code!(#element #(.#member)*);
        }

        let (ty, is_write) = (witness(access.element), access.usage != Usage::Read);
        let (mut before, mut subscripts) = self.subscripts(access);
        before.extend(self.awaited(access, &mut subscripts[0]));
        let panel = self.run.and_then(|run| run.panels.iter().find(|(read, _)| *read == access.id));
        let moved = self.held(access).or_else(|| self.in_block(access, &subscripts));
        let reference = match (panel, member) {
            _ if moved.is_some() => {
                if is_write {
                    code!(&mut *#moved)
                } else {
                    code!(&*#moved)
                }
            }
            (Some((_, slot)), _) => {
                let (panel, slot) = (emitter.used(Name::Panel(access.id)), emitter.ints(slot));
                code!(#panel.at(#ty, #slot))
            }
            _ if access.is_lazy => {
                let place = self.address(access, code!([#(#subscripts),*]));
                return code!(at site => __cenju::places()[{ #before unsafe { __cenju::Changeable::new((#place).cast_mut()) } }]);
            }
            // Other PEs may be using the element's other fields.
            (_, Some(_)) => {
                let field = self.address(access, code!([#(#subscripts),*]));
                if is_write { code!(&mut *(#field).cast_mut()) } else { code!(&*#field) }
            }
            _ => {
                let modelled: Option<Vec<_>> =
                    emitter.model.accesses[&access.id].subscripts.iter().cloned().collect();
                self.reference(
                    Store::Array(access.array),
                    modelled.as_deref(),
                    access.element,
                    code!([#(#subscripts),*]),
                    is_write,
                )
            }
        };
        let is_ungathered = self.nest.is_some_and(|nest| nest.ungathered.contains(&access.id));
        if is_ungathered {
            let known = known(access.element);
            return code!(at site => (*&{ #before unsafe { #known.ungathered(#reference) } }));
        }
        if before.is_empty() {
            code!(at site => (*unsafe { #reference }))
        } else {
            code!(at site => (*{ #before unsafe { #reference } }))
        }
    }

    /// Code that evaluates and checks what no guard has, and an `Int` for each subscript.
    pub(super) fn subscripts(&self, access: &Access) -> (TokenStream, Vec<TokenStream>) {
        let emitter = self.emitter;
        if let Some(logged) = self.replay.and_then(|replay| replay.subscripts(access)) {
            return (TokenStream::new(), logged);
        }
        let (view, site) = (emitter.view(access.array), emitter.region.sites[access.id.0].0);
        let all = emitter.model.accesses[&access.id].subscripts.iter().zip(&access.subscripts);
        let all = Vec::from_iter(all.enumerate());
        let per_check = if access.brackets == Brackets::Chained { 1 } else { all.len() };
        let (mut before, mut ints) = (TokenStream::new(), Vec::new());
        for group in all.chunks(per_check) {
            let (mut keys, mut names) = (Vec::new(), Vec::new());
            for &(dimension, (affine, written)) in group {
                let (name, int) =
                    (numbered("subscript", dimension), affine.as_ref().map(|own| emitter.int(own)));
                before.extend(int.as_ref().map(|_| self.dropped(written)));
                keys.push(match &int {
                    Some(int) => code!((#int).0 as ::core::primitive::usize),
                    None => {
                        let written = self.expr(written);
                        code!(__cenju::subscript(#written))
                    }
                });
                ints.push(int.unwrap_or_else(|| name.to_token_stream()));
                names.push(name);
            }
            if group.iter().any(|(_, (affine, _))| affine.is_none()) {
                let (brackets, first) = (brackets(access.brackets), group[0].0);
                let is_predicated = self
                    .predicated
                    .iter()
                    .any(|own| (own.access, own.dimension) == (access.id, first));
                let is_known = if is_predicated { code!(__is_in_bounds) } else { code!(false) };
                let check =
                    code!(as site => #view.within(#is_known, #brackets, #first, [#(#keys),*]));
                before.extend(code!(let [#(#names),*] = #check;));
            }
        }
        (before, ints)
    }

    /// Its subscripts are `usize`s that have been checked, as slicing checks them.
    fn run(&self, access: &Access, run: &Loop) -> TokenStream {
        let (view, offset) = (self.emitter.view(access.array), Name::Value(run.counter));
        let length = run.header().last().map(|end| self.expr(end));
        let subscripts =
            || Vec::from_iter(access.subscripts.iter().map(|subscript| self.expr(subscript)));
        let ((subscripts, _), offset) =
            (self.emitter.declaring(&[offset], subscripts), self.emitter.identifier(offset));
        let method = if access.usage == Usage::Read { code!(run) } else { code!(run_mut) };
        code!(({
            let #offset = 0_usize;
            let (__subscripts, __length) = ([#(__Int(#subscripts as ::core::primitive::i64)),*], #length);
            unsafe { #view.#method(__subscripts, __length) }
        }))
    }
}

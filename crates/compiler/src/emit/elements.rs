//! Elements on the fast path: no bounds checks where a guard has made them, and windows.

use proc_macro2::TokenStream;
use quote::ToTokens;

use super::fast::Fast;
use super::saved::queue;
use crate::ir::{Access, Brackets, Loop, Store, Usage, VariableId};
use crate::names::{brackets, code, numbered, witness};
use crate::poly::Symbol;

/// Makes the windows that `opened` gives the parameters of a closure around the loop `run`.
pub(super) fn enclose(stem: &str, opened: Vec<TokenStream>, run: TokenStream) -> TokenStream {
    let names: Vec<_> = (0..opened.len()).map(|number| numbered(stem, number)).collect();
    let parameters: Vec<_> = (0..opened.len()).map(|number| numbered("elements", number)).collect();
    let slices = names.iter().map(|_| code!(&mut [_]));
    // The `dyn` hides the call from rustc's own inliner, which would forget the parameters. LLVM's
    // forgets them if the caller has anything to drop, so the call has a caller of its own.
    code! {
        #(let #names = #opened;)*
        let __run: &mut dyn ::core::ops::FnMut(#(#slices),*) = &mut { #[inline(always)] |#(#parameters),*| {
            #(let mut #names = #names.__cenju_cursor(#parameters);)*
            #run
        }};
        let __call: &mut dyn ::core::ops::FnMut() = &mut { #[inline(always)] || __run(#(unsafe { #names.__cenju_elements() }),*) };
        __call();
    }
}

impl Fast<'_> {
    /// `run` is the loop of `counter`, from `__start` to `__end`.
    pub(super) fn in_windows(&self, counter: VariableId, run: TokenStream) -> TokenStream {
        let emitter = self.emitter;
        let Some(windows) =
            emitter.plan.windows.get(&counter).filter(|windows| !windows.is_empty())
        else {
            return run;
        };
        let opened = windows.iter().map(|window| {
            let write = &emitter.model.accesses[&window.accesses[0]];
            let (view, subscripts) = (
                emitter.view(write.array),
                write.subscripts.iter().flatten().map(|subscript| emitter.int(subscript)),
            );
            code!(unsafe { #view.window([#(#subscripts),*], __end - __start) })
        });
        let (counter, run) =
            (emitter.symbol(Symbol::Counter(counter)), enclose("window", opened.collect(), run));
        code!(if __start.0 < __end.0 { let #counter = __start; #run })
    }

    /// A reference to an element, if it is in a window of a loop around it.
    fn through_window(&self, access: &Access) -> Option<TokenStream> {
        let (emitter, ty, is_write) =
            (self.emitter, witness(access.element), access.usage != Usage::Read);
        let is_as_written = |counter: &VariableId| {
            self.instance.is_none_or(|instance| !instance.leaf.counters.contains(counter))
        };
        match emitter.windowed.get(&access.id) {
            Some(&(counter, number)) if is_as_written(&counter) => {
                let (window, counter) =
                    (numbered("window", number), emitter.symbol(Symbol::Counter(counter)));
                let at = if is_write { code!(__cenju_at_mut) } else { code!(__cenju_at) };
                Some(code!(#window.#at(#ty, #counter - __start)))
            }
            _ => {
                let subscripts = self.instance.and(
                    emitter.model.accesses[&access.id]
                        .subscripts
                        .iter()
                        .cloned()
                        .collect::<Option<Vec<_>>>(),
                )?;
                self.through_pane(Store::Array(access.array), &subscripts, &ty, is_write)
            }
        }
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

        let (view, ty, is_write) =
            (emitter.view(access.array), witness(access.element), access.usage != Usage::Read);
        let (before, subscripts) = self.subscripts(access);
        let subscripts = code!([#(#subscripts),*]);
        let reference = match (
            self.through_panel(access).or_else(|| self.through_window(access)),
            member,
            is_write,
        ) {
            (Some(reference), ..) => reference,
            // Other PEs may be using the element's other fields.
            (_, Some(member), true) => {
                code!(&mut *(&raw const (*#view.pointer(#ty, #subscripts)).#member).cast_mut())
            }
            (_, Some(member), false) => {
                code!(&*&raw const (*#view.pointer(#ty, #subscripts)).#member)
            }
            (_, None, true) => code!(#view.at_mut(#ty, #subscripts)),
            (_, None, false) => code!(#view.at(#ty, #subscripts)),
        };
        if before.is_empty() {
            code!(at site => (*unsafe { #reference }))
        } else {
            code!(at site => (*{ #before unsafe { #reference } }))
        }
    }

    /// Code that evaluates and checks what no guard has, and an `Int` for each subscript.
    fn subscripts(&self, access: &Access) -> (TokenStream, Vec<TokenStream>) {
        let emitter = self.emitter;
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
        let (view, offset) = (self.emitter.view(access.array), self.emitter.value(run.counter));
        let length = run.header().last().map(|end| self.expr(end));
        let subscripts = access.subscripts.iter().map(|subscript| self.expr(subscript));
        let method = if access.usage == Usage::Read { code!(run) } else { code!(run_mut) };
        code!(({
            let #offset = 0_usize;
            let (__subscripts, __length) = ([#(__cenju::Int(#subscripts as ::core::primitive::i64)),*], #length);
            unsafe { #view.#method(__subscripts, __length) }
        }))
    }
}

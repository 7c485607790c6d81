//! Runs the inspectors, before the region.

use proc_macro2::{Ident, Literal, TokenStream};

use super::Emitter;
use super::trees::Scope;
use crate::analysis::Inspector;
use crate::analysis::inspector::{Step, Use};
use crate::collections::Map;
use crate::ir::{Adaptor, Loop, Store, Usage};
use crate::names::{code, numbered, witness};
use crate::schedule::{Phase, Trees};

/// By the witness of an element and a level inside it: what finds the length of the arrays there.
type Peels = Map<(String, usize), TokenStream>;

/// Says whether an iteration of the phase reads elements of its scratch that it does not write.
pub(super) fn reads_old_values(phase: &Phase<'_>) -> Option<Ident> {
    phase
        .inspector
        .as_ref()
        .and(phase.divided())
        .map(|inner| numbered("reads old", inner.counter.0))
}

impl Emitter<'_> {
    pub(super) fn inspections(&self) -> TokenStream {
        let inspect = |phase: &&Phase<'_>| {
            let (inspector, name) = (phase.inspector.as_ref()?, reads_old_values(phase)?);
            let inputs =
                inspector.inputs.iter().map(|input| self.evaluate(input, code!(__cenju::key_of)));
            let (extents, sizes): (Vec<_>, Vec<_>) =
                inspector.stores.iter().map(|&store| self.shape(store)).unzip();
            let mut peels = Peels::new();
            let steps = self.inspector_steps(&inspector.steps, inspector, &mut peels);
            let (copies, peels) = (self.copies(inspector.nodes()), peels.values());
            let hazard = inspector.hazard(self.region);
            // A rank is not sent the old values of a work array.
            let is_fresh = self.is_distributed().then(
                || code!(__cenju::guard(!#name, "a work array is read before it is written")?;),
            );
            Some(code! {
                let #name = {
                    static __VERDICTS: __cenju::Verdicts = __cenju::Verdicts::new();
                    __cenju::inspect(&__VERDICTS, &[#(#inputs,)* #(#extents)*], &[#(#sizes),*], #hazard, |__shadow| {
                        #copies #(#peels)* #steps
                        __Some(())
                    })?
                };
                #is_fresh
            })
        };
        self.trees.phases().iter().filter_map(inspect).collect()
    }

    /// A store's extents as inputs, each with a comma, and its size in bytes.
    fn shape(&self, store: Store) -> (TokenStream, TokenStream) {
        match store {
            Store::Array(array) => {
                let (view, dimensions) = (self.view(array), 0..self.region[array].depth);
                (code!(#(__cenju::key_of(&#view.length(#dimensions)),)*), code!(#view.bytes()))
            }
            Store::Local(local) => {
                let ty = witness(self.region[local].ty);
                (TokenStream::new(), code!(#ty.size()))
            }
        }
    }

    fn inspector_steps(
        &self,
        steps: &[Step<'_>],
        inspector: &Inspector<'_>,
        peels: &mut Peels,
    ) -> TokenStream {
        let step = |step| {
            let mut below = |steps| self.inspector_steps(steps, inspector, peels);
            match step {
                &Step::Define(stmt) => self.checked_definition(stmt),
                Step::Jump(jump) => Scope::new(self).stmt(jump),
                Step::If(condition, [then, otherwise]) => {
                    let (condition, then, otherwise) =
                        (self.checked(condition), below(then), below(otherwise));
                    code!(if #condition { #then } else { #otherwise })
                }
                Step::Either([one, other]) => {
                    let (one, other) = (below(one), below(other));
                    code!({
                        let __fork = __shadow.__cenju_fork();
                        { #one }
                        let __fork = __shadow.__cenju_switch(__fork);
                        { #other }
                        __shadow.__cenju_join(__fork);
                    })
                }
                Step::Loop { inner, is_uniform, body } => {
                    self.inspector_loop(inner, *is_uniform, below(body))
                }
                Step::Use(used) => self.mark(used, inspector.stores[used.store], peels),
            }
        };
        steps.iter().map(step).collect()
    }

    fn inspector_loop(&self, inner: &Loop, is_uniform: bool, body: TokenStream) -> TokenStream {
        let (label, counter) = (self.label(inner.counter), self.value(inner.counter));
        let Some(range) = &inner.range else {
            return code!(#label: loop { __shadow.__cenju_tick()?; #body });
        };
        let (ty, limits) = (
            witness(self.region[inner.counter].ty),
            if range.is_inclusive { code!(..=) } else { code!(..) },
        );
        let (start, end) =
            (self.checked(&range.start), range.end.as_ref().map(|end| self.checked(end)));
        let adapt = |range: TokenStream, adaptor: &Adaptor| match adaptor {
            Adaptor::Rev(_) => code!(::core::iter::Iterator::rev(#range)),
            Adaptor::StepBy(_, step) => {
                let step = self.checked(step);
                code!(::core::iter::Iterator::step_by(#range, ::core::num::NonZero::get(::core::num::NonZero::new(#step)?)))
            }
        };
        let range = range.adaptors.iter().fold(code!((#ty.pass(#start) #limits #end)), adapt);
        let range = if is_uniform { code!(::core::iter::Iterator::take(#range, 1)) } else { range };
        code!(#label: for #counter in #range { __shadow.__cenju_tick()?; #body })
    }

    fn mark(&self, used: &Use<'_>, store: Store, peels: &mut Peels) -> TokenStream {
        let (depth, mut ty) = match (store, used.access) {
            (Store::Array(array), Some(access)) => {
                (self.region[array].depth, witness(access.element))
            }
            (Store::Local(local), _) => (0, witness(self.region[local].ty)),
            (Store::Array(_), None) => unreachable!("an array is used through an access"),
        };
        let element = ty.clone();
        let mut level = |(level, subscript): (usize, &&_)| {
            let count = match store {
                Store::Array(array) if level < depth => {
                    let view = self.view(array);
                    code!(#view.length(#level))
                }
                _ => {
                    let [count, item] = ["count", "item"]
                        .map(|stem| numbered(&format!("{stem} of {element}"), level));
                    peels
                        .entry((element.to_string(), level))
                        .or_insert_with(|| code!(let (#count, #item) = (&#ty).__cenju_peel();));
                    ty = item;
                    code!(#count)
                }
            };
            let subscript = self.checked(subscript);
            code!((#count, __cenju::integer_of(&#subscript)))
        };
        let levels = Vec::from_iter(used.subscripts.iter().enumerate().map(&mut level));
        let field = match (store, used.access.and_then(|access| access.field.as_ref())) {
            (Store::Array(array), Some(&(_, member))) if used.subscripts.len() == depth => {
                let (view, member) = (self.view(array), &self.source[member]);
                let field =
                    code!(__cenju::Field::at(&raw const (*#element.cast(__element)).#member));
                code!(__Some(unsafe { #view.bytes_of(|__element| #field) }))
            }
            _ => code!(__None),
        };
        let effect = match used.usage {
            Usage::Read => code!(Read),
            _ if used.fills() => code!(Fill),
            _ => code!(Change),
        };
        let store = Literal::usize_unsuffixed(used.store);
        code!(__shadow.__cenju_mark(#store, &[#(#levels),*], #field, __cenju::Effect::#effect);)
    }
}

//! A kernel: a closure that the runtime compiles for each instruction set.

use proc_macro2::{Ident, TokenStream};

use quote::ToTokens;

use super::names::Name;
use super::trees::Scope;
use crate::collections::Set;

use crate::ir::{Store, VariableId, VariableKind};
use crate::math::Poly;
use crate::names::code;
use crate::schedule::{Tree, Vectors};

/// The accesses that go through one window.
#[derive(Clone)]
pub(super) struct Route {
    pub(super) store: Store,
    /// In the counters of the source.
    pub(super) subscripts: Vec<Poly>,
    pub(super) cursor: Ident,
}

impl Route {
    pub(super) fn takes(&self, store: Store, subscripts: &[Poly]) -> bool {
        self.store == store && self.subscripts == subscripts
    }
}

impl<'a> Scope<'a> {
    /// The way to the log of an ordered loop, or to the rows of a doacross.
    pub(super) fn cursor(&self) -> TokenStream {
        if self.is_in_kernel {
            self.emitter.used(Name::Cursor).into_token_stream()
        } else {
            code!(__loop.__cenju_cursor())
        }
    }

    pub(super) fn kernel(
        &self,
        vectors: Vectors,
        passed: &[VariableId],
        body: &[Tree<'a>],
    ) -> TokenStream {
        let (body, used) = self
            .emitter
            .uses_of(|| Scope { is_in_kernel: true, ..*self }.with_leaf_functions(body));
        let (captures, moved) = self.captures(&used, passed);
        let (is_wide, may_stop) = (vectors == Vectors::Avx512, used.contains(&Name::Stop));
        let (result, assignment) =
            (!moved.is_empty()).then(|| (code!((#(#moved,)*)), code!((#(#moved,)*) =))).unzip();
        let (result, question) = match may_stop {
            true => (Some(code!(__cenju::completed({ #result }))), Some(code!(?))),
            false => (result, None),
        };
        code!(#assignment __cenju::kernel::<#is_wide, _>(#[inline(always)] || { #captures #body #result }) #question;)
    }

    /// A closure borrows what it uses, and would load that again after each store. So it first copies
    /// all that it can into locals of its own. Also gives the variables that it must give back.
    pub(super) fn captures(
        &self,
        used: &Set<Name>,
        passed: &[VariableId],
    ) -> (TokenStream, Vec<Ident>) {
        let emitter = self.emitter;
        let (mut inputs, mut copied, mut moved) = (Vec::new(), Vec::new(), Vec::new());
        for &name in used {
            match name {
                Name::Stop => emitter.note(name),
                Name::Cursor => {
                    let cursor = emitter.identifier(name);
                    inputs.push(code!(let mut #cursor = __loop.__cenju_cursor();));
                }
                Name::Value(id) if passed.contains(&id) => {
                    moved.push(emitter.used(name));

                    moved.extend(emitter.flagged.contains(&id).then(|| emitter.flag(id)));
                }
                Name::Value(id)
                    if emitter.assigned.contains(&id)
                        || emitter.capture.is_pinned(id)
                            && !matches!(emitter.region[id].kind, VariableKind::Borrowed(_)) =>
                {
                    emitter.note(name)
                }
                _ => match (emitter.input(name), name) {
                    (Some(input), _) => inputs.push(input),
                    (_, Name::Value(id))
                        if !matches!(emitter.region[id].kind, VariableKind::Counter) =>
                    {
                        emitter.note(name)
                    }
                    _ => copied.push(emitter.used(name)),
                },
            }
        }
        let moves = (!moved.is_empty()).then(|| code!(let (#(mut #moved,)*) = (#(#moved,)*);));
        (code!(let (#(#copied,)*) = (#(#copied,)*); #moves #(#inputs)*), moved)
    }
}

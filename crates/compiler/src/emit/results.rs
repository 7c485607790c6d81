//! Runs the PEs, and hands what they have made to the code after the region.

use proc_macro2::{Ident, Literal, TokenStream};

use super::Emitter;
use crate::collections::Set;
use crate::front::Output;
use crate::ir::{ArrayId, VariableId, VariableKind};
use crate::names::{code, known, witness};

impl Emitter<'_> {
    fn results(&self) -> impl Iterator<Item = VariableId> {
        self.assigned.iter().chain(Set::from_iter(&self.region.outputs)).copied()
    }

    /// Each holds an `Option` of a variable's last value.
    pub(super) fn result_names(&self) -> Vec<Ident> {
        self.results().map(|id| self.beside("result", id)).collect()
    }

    pub(super) fn swapped_arrays(&self) -> Vec<ArrayId> {
        self.region
            .array_ids()
            .filter(|id| self.source.containers[id.0].swapped_as.is_some())
            .collect()
    }

    /// Swapping each in turn, if the second has what the first should, gives any permutation.
    pub(super) fn swappable_pairs(&self) -> Vec<[ArrayId; 2]> {
        let swapped = self.swapped_arrays();
        let pairs =
            swapped.iter().flat_map(|&first| swapped.iter().map(move |&second| [first, second]));
        pairs
            .filter(|&[first, second]| {
                first < second && self.region[first].class == self.region[second].class
            })
            .collect()
    }

    /// A distributed region has a `name` that all ranks know it by.
    pub(super) fn run(&self, name: Option<&TokenStream>) -> TokenStream {
        let (names, swapped) = (self.result_names(), self.swapped_arrays());
        let tags: Vec<_> = swapped.iter().map(|&id| self.beside_array("tag", id)).collect();
        let body = self.body(|| {
            let bits = self.results().map(|id| self.own_bits(id, self.unread.contains(&id)));
            code!(__cenju::completed((#(#bits,)* #(#tags,)*)))
        });
        let enter = match name.map(|name| self.distributed_call(name)) {
            Some(call) => {
                code!(__cenju::distribute(&mut __invocation, #call, &move |__pe| { #body }))
            }
            None => code!(__cenju::enter(&mut __invocation, __may_panic(), &move |__pe| { #body })),
        };
        let enter = match names.len() + tags.len() {
            0 => code!(#enter;),
            _ => {
                code!(let __Some((#(#names,)* #(#tags,)*)) = #enter else { __cenju::never() };)
            }
        };
        let values = self.results().zip(&names).map(|(id, name)| {
            let known = known(self.region[id].ty);
            code!(let #name = #name.map(|__bits| #known.value(__bits));)
        });
        let lengths = self.model.pushed.keys().map(|&id| {
            let (vec, count) = (self.beside_array("vec", id), self.beside_array("count", id));
            code!(unsafe { __cenju::std::vec::Vec::set_len(#vec, __cenju::std::vec::Vec::len(#vec) + #count) };)
        });
        let swaps = self.permutation(&swapped);
        code!(#enter #(#values)* #(#lengths)* #swaps)
    }

    /// The PEs have swapped only their views. Each tag says whose elements its name should have.
    fn permutation(&self, swapped: &[ArrayId]) -> TokenStream {
        let place =
            |id: ArrayId| self.source.containers[id.0].swapped_as.map(|place| &self.source[place]);
        let mut tokens = TokenStream::new();
        for &id in swapped {
            let (held, own) = (self.beside_array("held", id), Literal::usize_suffixed(id.0));
            tokens.extend(code!(let mut #held = #own;));
        }
        for [first, second] in self.swappable_pairs() {
            let (wanted, left, right) =
                (self.beside_array("tag", first), place(first), place(second));
            let [here, there] = [first, second].map(|id| self.beside_array("held", id));
            tokens.extend(code!(if #there == #wanted {
                let __left = &mut #left;
                let __left = unsafe { __cenju::field_mut(__left) };
                let __right = &mut #right;
                unsafe { __cenju::swap(__left, __right) };
                (#here, #there) = (#there, #here);
            }));
        }
        tokens
    }

    /// Each variable is named once more, or some versions of rustc would warn that it is never read.
    pub(super) fn stores(&self) -> TokenStream {
        let store = |&id: &VariableId| {
            let VariableKind::Captured { name, .. } = self.region[id].kind else {
                unreachable!("only copies are assigned")
            };
            let (name, result) = (&self.source[name], self.beside("result", id));
            // rustc must see that it has a value again, since the old one may have been moved.
            if self.unread.contains(&id) && self.region.surely_assigns(id) {
                return code!(#name = #result.unwrap_or_else(|| __cenju::never()); let _ = #name;);
            }
            code!(if let __Some(__value) = #result { #name = __value; let _ = #name; })
        };
        self.assigned.iter().map(store).collect()
    }

    pub(super) fn output(&self) -> Option<TokenStream> {
        let values = self.region.outputs.iter().map(|&id| {
            let result = self.beside("result", id);
            code!(#result.unwrap_or_else(|| __cenju::never()))
        });
        Some(match self.source.output? {
            Output::Variable => code!(#(#values)*),
            Output::Tuple => code!((#(#values,)*)),
            Output::Collected(types) => {
                let [vec, expected] = types.map(witness);
                code!((unsafe { #vec.to(#expected) }).convert(__collected))
            }
        })
    }
}

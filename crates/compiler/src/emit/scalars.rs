//! The code around a phase that keeps every PE's copy of a scalar right.

use proc_macro2::{Ident, Span, TokenStream};

use super::Emitter;
use crate::ir::VariableId;
use crate::model::{Bounds, Induction};
use crate::names::{code, integer, known};
use crate::plan::{Phase, Role};

impl Emitter<'_> {
    /// An `Option` of the variable's bits.
    pub(super) fn own_bits(&self, id: VariableId, only_if_assigned: bool) -> TokenStream {
        let (value, known, flag) = (self.value(id), known(self.region[id].ty), self.flag(id));
        let bits = code!(#known.bits(&#value));
        if only_if_assigned {
            code!(#flag.then_some(#bits))
        } else {
            code!(::core::option::Option::Some(#bits))
        }
    }

    pub(super) fn before(&self, phase: &Phase<'_>) -> TokenStream {
        let prepare = |(&id, &role): (&VariableId, &Role)| {
            let (value, known) = (self.value(id), known(self.region[id].ty));
            let [flag, had, part, start, join] = [
                self.flag(id),
                self.beside("had", id),
                self.beside("part", id),
                self.beside("start", id),
                self.beside("join", id),
            ];
            match role {
                _ if role.needs_flag() => {
                    code!(let #had = ::core::mem::replace(&mut #flag, false);)
                }
                Role::Xor | Role::WrappingSum => {
                    code!(if !__share.is_first() { #value = #known.zeroed(); })
                }
                Role::Tally { .. } => {
                    let integer = integer(self.region[id].ty);
                    code!(let mut #part = #integer.empty_tally();)
                }
                Role::Regrouped { is_product } => {
                    let operation = if is_product { code!(times) } else { code!(plus) };
                    code! {
                        let (#start, mut #part) = (#known.bits(&#value), __cenju::Forest::from_chunk(__owned.start));
                        let #join = |__left, __right| #known.bits(&#known.#operation(#known.value(__left), #known.value(__right)));
                    }
                }
                _ => TokenStream::new(),
            }
        };
        phase.scalars.iter().map(prepare).collect()
    }

    /// Begins each iteration.
    pub(super) fn inductions(&self, phase: &Phase<'_>, bounds: &Bounds) -> TokenStream {
        let define = |(&id, _): (&VariableId, &Role)| {
            let (value, integer, int) = (
                self.value(id),
                integer(self.region[id].ty),
                self.int(&bounds.inductions[&id].value),
            );
            code!(#value = #integer.to_value(#int);)
        };
        phase.scalars.iter().filter(|(_, role)| **role == Role::Induction).map(define).collect()
    }

    pub(super) fn around_chunk(&self, phase: &Phase<'_>) -> [TokenStream; 2] {
        let [mut open, mut close] = [TokenStream::new(), TokenStream::new()];
        for (&id, role) in &phase.scalars {
            if let Role::Regrouped { is_product } = role {
                let (value, known, part, join) = (
                    self.value(id),
                    known(self.region[id].ty),
                    self.beside("part", id),
                    self.beside("join", id),
                );
                let empty = if *is_product { code!(empty_product) } else { code!(empty_sum) };
                open.extend(code!(#value = #known.#empty();));
                close.extend(
                    code!(__cenju::Forest::plant(&mut #part, #known.bits(&#value), #join);),
                );
            }
        }
        [open, close]
    }

    pub(super) fn after(&self, phase: &Phase<'_>) -> TokenStream {
        let bounds = phase.divided().map(|inner| &self.model.bounds[&inner.counter]);
        let is_reversed = bounds.is_some_and(|bounds| bounds.is_reversed);
        let (mut tokens, mut combined) = (TokenStream::new(), Vec::new());
        for (&id, &role) in &phase.scalars {
            let (value, known, integer) =
                (self.value(id), known(self.region[id].ty), integer(self.region[id].ty));
            let [part, start, join] = ["part", "start", "join"].map(|stem| self.beside(stem, id));
            match (role, bounds) {
                (Role::Private, _) => {}
                (Role::Induction, Some(bounds)) => {
                    let Induction { first, step, .. } = &bounds.inductions[&id];
                    let (first, step) = (self.int(first), self.int(step));
                    tokens.extend(code!(#value = #integer.to_value(#first + (::core::cmp::max(__first, __limit) - __first) * (#step));));
                }
                // Where the user's crate does not check for overflow, the tally's extremes are dead code.
                (Role::Tally { only_rises }, _) => {
                    let (greatest, above, below) =
                        (code!(::core::primitive::u8::MAX), code!(__above), code!(__below));
                    // The panic then names the user's line.
                    let (span, strays) = (self.region[id].span, code!((__above | __below)));
                    let check = match only_rises {
                        true => code!(at span => #greatest + #strays),
                        false => code!(at span => (#greatest + #above, 0_u8 - #below)),
                    };
                    tokens.extend(code! {
                        let (__total, __above, __below) = #integer.settle(__share, #value, #part, #is_reversed)?;
                        let _ = #check;
                        #value = __total;
                    })
                }
                (Role::Regrouped { .. }, _) => tokens.extend(
                    code!(#value = #known.value(#join(#start, #part.settle(__share, #join)?));),
                ),
                _ => combined.push((id, role)),
            }
        }
        combined.sort_by_key(|(_, role)| matches!(role, Role::Follows(_)));
        tokens.extend((!combined.is_empty()).then(|| self.combination(&combined, is_reversed)));
        tokens
    }

    fn combination(&self, combined: &[(VariableId, Role)], is_reversed: bool) -> TokenStream {
        let names = combined.iter().map(|&(id, _)| self.beside("bits", id));
        let own = combined.iter().map(|&(id, role)| {
            let bits = self.own_bits(id, role.needs_flag());
            if role == Role::Broadcast { code!(#bits.filter(|_| __share.is_first())) } else { bits }
        });
        let rules = combined.iter().map(|&(id, role)| match role {
            Role::Best { wins, .. } => {
                let (known, wins) = (
                    known(self.region[id].ty),
                    wins.iter().map(|way| Ident::new(&format!("{way:?}"), Span::mixed_site())),
                );
                code!(#known.best(&[#(::core::cmp::Ordering::#wins),*]))
            }
            Role::Follows(leader) => {
                let place = combined.iter().position(|&(id, _)| id == leader);
                code!(__cenju::Rule::Follow(#place))
            }
            Role::And => code!(__cenju::Rule::And),
            Role::Or => code!(__cenju::Rule::Or),
            Role::Xor => code!(__cenju::Rule::Xor),
            Role::WrappingSum => code!(__cenju::Rule::WrappingSum),
            _ => code!(__cenju::Rule::Last),
        });
        let stores = combined.iter().map(|&(id, role)| {
            let (value, known, bits) = (self.value(id), known(self.region[id].ty), self.beside("bits", id));
            let (flag, had) = (self.flag(id), self.beside("had", id));
            let flag = role.needs_flag().then(|| code!(#flag = #had || #bits.is_some();));
            code!(#flag if let ::core::option::Option::Some(__bits) = #bits { #value = #known.value(__bits); })
        });
        code!(let [#(#names),*] = __cenju::combine(__share, [#(#own),*], [#(#rules),*], #is_reversed)?; #(#stores)*)
    }
}

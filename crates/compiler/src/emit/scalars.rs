//! The code around a phase that keeps every PE's copy of a scalar right.

use proc_macro2::{Ident, Span, TokenStream};

use super::Emitter;
use crate::analysis::{Induction, Role, Roles};
use crate::ir::{Loop, VariableId};
use crate::names::{code, integer, known};
use crate::schedule::{LoopRange, Phase, Tile};

impl Emitter<'_> {
    /// An `Option` of the variable's bits.
    pub(super) fn own_bits(&self, id: VariableId, only_if_assigned: bool) -> TokenStream {
        let (value, known, flag) = (self.value(id), known(self.region[id].ty), self.flag(id));
        let bits = code!(#known.bits(&#value));
        if only_if_assigned { code!(#flag.then_some(#bits)) } else { code!(__Some(#bits)) }
    }

    pub(super) fn before(&self, roles: &Roles, divided: Option<&Loop>) -> TokenStream {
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
                    code!(if !__pe.is_first() { #value = #known.zeroed(); })
                }

                Role::Regrouped { is_product } => {
                    let operation = if is_product { code!(times) } else { code!(plus) };
                    code! {
                        let (#start, mut #part) = (#known.bits(&#value), __cenju::Subtrees::from_chunk(__owned.start));
                        let #join = |__left, __right| #known.bits(&#known.#operation(#known.value(__left), #known.value(__right)));
                    }
                }
                _ => TokenStream::new(),
            }
        };
        roles.iter().map(prepare).chain(self.integer_sums(roles, divided, code!(begin))).collect()
    }

    /// Calls one of the methods of `IntegerSums`.
    fn integer_sums(
        &self,
        roles: &Roles,
        divided: Option<&Loop>,
        method: TokenStream,
    ) -> Option<TokenStream> {
        let sums = Vec::from_iter(
            roles
                .iter()
                .filter(|own| matches!(own.1, Role::IntegerSum | Role::InTurn))
                .map(|own| *own.0),
        );
        let values = Vec::from_iter(sums.iter().map(|&id| self.value(id)));
        let knowns = Vec::from_iter(sums.iter().map(|&id| known(self.region[id].ty)));
        let bits = Vec::from_iter(sums.iter().map(|&id| self.beside("bits", id)));
        // std's operators check as the crate that instantiates them does, and in a debug build that may be any.
        // A nest that the team shares runs on the first PE if it may panic.
        let is_ordered = roles.values().any(|role| *role == Role::InTurn);
        let (is_checked, is_divided) =
            (if is_ordered { code!(true) } else { self.is_overflow_checked() }, divided.is_some());
        let is_reversed =
            divided.is_some_and(|inner| self.model.bounds[&inner.counter].is_reversed);
        (!sums.is_empty()).then(|| code! {
     let __sums = __cenju::IntegerSums { take_turns: #is_divided && (#is_checked || __IS_DEBUG), is_reversed: #is_reversed };
     let [#(#bits),*] = __sums.#method(__pe, [#(#knowns.bits(&#values)),*])?;
     #(#values = #knowns.value(#bits);)*
 })
    }

    /// Gives each induction variable its value at the first iteration of a tile.
    pub(super) fn inductions(&self, phase: &Phase<'_>, inner: &Loop, tile: Tile) -> TokenStream {
        let bounds = &self.model.bounds[&inner.counter];
        let first = &tile.ends()[usize::from(bounds.is_reversed)];
        let define = |(&id, _): (&VariableId, &Role)| {
            let (value, integer) = (self.value(id), integer(self.region[id].ty));
            let int = self.int(&bounds.inductions[&id].value.substitute(inner.counter, first));
            code!(#value = #integer.to_value(#int);)
        };
        phase.scalars.iter().filter(|(_, role)| **role == Role::Induction).map(define).collect()
    }

    pub(super) fn around_chunk(&self, roles: &Roles) -> [TokenStream; 2] {
        let [mut open, mut close] = [TokenStream::new(), TokenStream::new()];
        for (&id, role) in roles {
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
                    code!(__cenju::Subtrees::add_leaf(&mut #part, #known.bits(&#value), #join);),
                );
            }
        }
        [open, close]
    }

    /// Combines the PEs' scalars. `divided` is the loop that they have shared, if there is one.
    pub(super) fn after(&self, roles: &Roles, divided: Option<&Loop>) -> TokenStream {
        let bounds = divided.map(|inner| &self.model.bounds[&inner.counter]);
        let is_reversed = bounds.is_some_and(|bounds| bounds.is_reversed);
        let mut tokens = self.integer_sums(roles, divided, code!(end)).unwrap_or_default();
        let mut combined = Vec::new();
        for (&id, &role) in roles {
            let (value, known, integer) =
                (self.value(id), known(self.region[id].ty), integer(self.region[id].ty));
            let [part, start, join] = ["part", "start", "join"].map(|stem| self.beside(stem, id));
            match (role, bounds) {
                (Role::Private | Role::IntegerSum | Role::InTurn | Role::Ordered, _) => {}
                (Role::Induction, Some(bounds)) => {
                    let Induction { first, step, .. } = &bounds.inductions[&id];
                    let (first, step, [start, end]) =
                        (self.int(first), self.operand(step), self.ends(&LoopRange::of(bounds)));
                    tokens.extend(code!(#value = #integer.to_value(#first + (#start.max(#end) - #start) * #step);));
                }

                (Role::Regrouped { .. }, _) => tokens.extend(
                    code!(#value = #known.value(#join(#start, #part.settle(__pe, #join)?));),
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
            if role == Role::Broadcast { code!(#bits.filter(|_| __pe.is_first())) } else { bits }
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
            let (value, known, bits) =
                (self.value(id), known(self.region[id].ty), self.beside("bits", id));
            let (flag, had) = (self.flag(id), self.beside("had", id));
            let flag = role.needs_flag().then(|| code!(#flag = #had || #bits.is_some();));
            code!(#flag if let __Some(__bits) = #bits { #value = #known.value(__bits); })
        });
        code!(let [#(#names),*] = __cenju::combine(__pe, [#(#own),*], [#(#rules),*], #is_reversed)?; #(#stores)*)
    }
}

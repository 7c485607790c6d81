//! The code around a phase that keeps every PE's copy of a scalar right.

use proc_macro2::{Ident, Span, TokenStream};

use super::Emitter;
use crate::analysis::{Increment, Induction, Role, Roles};
use crate::ir::{Loop, Node, Operation, VariableId};
use crate::names::{code, integer, known, witness};
use crate::schedule::{LoopRange, Phase, Tile};

impl Emitter<'_> {
    /// An `Option` of the variable's bits.
    pub(super) fn own_bits(&self, id: VariableId, only_if_assigned: bool) -> TokenStream {
        let (value, known, flag) = (self.value(id), known(self.region[id].ty), self.flag(id));
        let bits = code!(#known.bits(&#value));
        if only_if_assigned { code!(#flag.then_some(#bits)) } else { code!(__Some(#bits)) }
    }

    pub(super) fn before(&self, roles: &Roles) -> TokenStream {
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
                Role::CheckedSum { .. } => {
                    let integer = integer(self.region[id].ty);
                    code!(let mut #part = #integer.empty_sum();)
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
        roles.iter().map(prepare).collect()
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

    /// Combines the PEs' scalars after `nodes`. `divided` is the shared loop, if there is one.
    pub(super) fn after<'n>(
        &self,
        roles: &Roles,
        nodes: impl IntoIterator<Item = Node<'n>>,
        divided: Option<&Loop>,
    ) -> TokenStream {
        let nodes = Vec::from_iter(nodes);
        let bounds = divided.map(|inner| &self.model.bounds[&inner.counter]);
        let is_reversed = bounds.is_some_and(|bounds| bounds.is_reversed);
        let (mut tokens, mut combined) = (TokenStream::new(), Vec::new());
        for (&id, &role) in roles {
            let (value, known, integer) =
                (self.value(id), known(self.region[id].ty), integer(self.region[id].ty));
            let [part, start, join] = ["part", "start", "join"].map(|stem| self.beside(stem, id));
            match (role, bounds) {
                (Role::Private, _) => {}
                (Role::Induction, Some(bounds)) => {
                    let Induction { first, step, .. } = &bounds.inductions[&id];
                    let (first, step, [start, end]) =
                        (self.int(first), self.operand(step), self.ends(&LoopRange::of(bounds)));
                    tokens.extend(code!(#value = #integer.to_value(#first + (#start.max(#end) - #start) * #step);));
                }
                // Where the user's crate does not check for overflow, the partial sum's extremes are dead code.
                (Role::CheckedSum { .. }, _) => {
                    let check = self.overflow_check(&nodes, id);
                    tokens.extend(code! {
                        let (__total, __above, __below) = #integer.settle(__pe, #value, #part, #is_reversed)?;
                        #check
                        #value = __total;
                    })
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

    /// Repeats on small numbers the user's own operations that took a sum `__above` or `__below` its
    /// range. They then panic just if those would have, with the same message and location.
    fn overflow_check(&self, nodes: &[Node<'_>], id: VariableId) -> TokenStream {
        let mut increments = Vec::new();
        for node in nodes {
            node.walk(&mut |node| {
                if let Node::Stmt(stmt) = node {
                    increments.extend(Increment::of(stmt, id));
                }
            });
        }
        let check = |(adds, has_strayed): (bool, TokenStream)| {
            let increment =
                increments.iter().find(|own| own.adds() == adds).or(increments.first())?;
            let Some(operator) = increment.operator else {
                return Some(
                    code!(let _: ::core::primitive::u8 = ::core::iter::Iterator::sum(::core::iter::IntoIterator::into_iter([255_u8, #has_strayed]));),
                );
            };
            let Operation { site, .. } = *self.region.operations.get(&operator.token)?;
            let (edge, symbol) = match increment.adds() {
                true => (code!(255_u8), code!(as site => +)),
                false => (code!(0_u8), code!(as site => -)),
            };
            let [own, borrowed] = [code!(#has_strayed), code!(&#has_strayed)]
                .map(|term| code!(as site => (#edge) #symbol (#term)));
            // The standard library's operators for references follow the crate that instantiates them.
            let is_borrowed = self.source.terms.get(&operator.token).map(|&ty| {
                let (ty, sum) = (witness(ty), witness(self.region[id].ty));
                code!(!#ty.is_same(#sum))
            });
            let is_borrowed = is_borrowed.unwrap_or(code!(false));
            Some(code!(let _ = if #is_borrowed { #borrowed } else { #own };))
        };
        [(true, code!(__above)), (false, code!(__below))].into_iter().filter_map(check).collect()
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

//! Everything that is checked before a region runs. Any `?` here leaves the work to the original.

use proc_macro2::TokenStream;
use quote::ToTokens;

use super::Emitter;
use super::names::spell;
use super::trees::Scope;
use crate::analysis::{Derived, Function, Guard, Role, Sort};
use crate::collections::Set;
use crate::ir::{ArrayId, Node, TypeId, VariableId, VariableKind};
use crate::math::{Poly, Symbol};
use crate::names::{code, copyable, integer, known, witness};
use crate::schedule::{Sharing, Trees};

impl Emitter<'_> {
    pub(super) fn prologue(&self) -> TokenStream {
        let ((proofs, numbers), derived, work) =
            (self.proofs(), self.derived(), self.work(self.trees));
        let probes = self.probes(&numbers);
        // Borrowing an array from a struct would end an earlier borrow of all of that.
        let is_late = |&id: &VariableId| {
            matches!(
                self.region[id].kind,
                VariableKind::Borrowed(_) | VariableKind::Exclusive { .. }
            )
        };
        let [scalars, borrows] = [false, true].map(|wanted| {
            self.region
                .variable_ids()
                .filter(move |id| is_late(id) == wanted)
                .map(|id| self.scalar(id))
        });
        let apart = self.source.lent_beside.iter().map(|&(id, array)| {
            let view = self.view(array);
            let reason = format!(
                "the elements of `{}` lie inside `{}`",
                self.region[array].name, self.region[id].name
            );
            code!(__cenju::guard(!#view.is_inline(), #reason)?;)
        });
        // Listing the rows of an array takes time, so it waits for the work to be weighed if it can.
        let measured = self.measured_arrays();
        let regroups = self.trees.phases().iter().any(|phase| phase.may_round_differently());
        let any_number = code!(::core::primitive::usize::MAX);
        let most_rows = if regroups || self.is_distributed() {
            any_number.clone()
        } else {
            code!(__work.most_rows())
        };
        let [early, late] =
            [(true, any_number), (false, code!(__most_rows))].map(|(is_early, most_rows)| {
                // The choice of a distributed region depends on whether any array is divided.
                let comes_early = |id: &ArrayId| measured.contains(id) || self.is_distributed();
                let arrays = self.region.array_ids().filter(|id| comes_early(id) == is_early);
                arrays.map(|id| self.borrowed(id, &most_rows)).collect::<TokenStream>()
            });
        // An invariant reads only arrays that are not written, and so not swapped with a later one.
        let [early_elements, late_elements] = [true, false].map(|is_early| {
            let is_read_early =
                |&id: &ArrayId| measured.contains(&id) && !self.region[id].is_written;
            let arrays = self.region.array_ids().filter(|id| is_read_early(id) == is_early);
            arrays.map(|id| self.element_probes(id)).collect::<TokenStream>()
        });
        let choose = match self.is_distributed() {
            true => code!(__cenju::weigh_together(&mut __invocation, __work)?;),
            // The closure's type is another in each instantiation of a generic function.
            false => code!(__invocation.__cenju_choose(__work, || ())?;),
        };

        let [integers, truths] = [Sort::Integer, Sort::Truth].map(|sort| self.invariants(sort));
        let (subscripts, inspections) =
            (tests(self.source.subscript_probes.iter()), self.inspections());
        let (guards, lists) = (self.guards(&self.context.guards), self.list_guards());
        let (row_starts, doacross_plans) = (self.row_starts(), self.doacross_plans());
        let whole_arrays = self.whole_arrays();
        let payloads = self.is_distributed().then(|| self.payloads());
        code! {
            #probes
            #proofs
            #(#scalars)*

            #early #whole_arrays #early_elements
            #integers #derived
            let __work = #work;
            #choose
            let __most_rows = #most_rows;

            #late #(#borrows)* #(#apart)* #late_elements #subscripts
            #truths #guards?; #lists #inspections #row_starts #doacross_plans #payloads
        }
    }

    /// Tests that the rows of ragged arrays do not overlap.
    fn row_starts(&self) -> TokenStream {
        let phases = self.trees.phases().into_iter();
        let tests =
            Set::from_iter(phases.flat_map(|phase| &phase.row_starts)).into_iter().map(|own| {
                let (view, casts, hazard) = (
                    self.view(own.starts),
                    own.casts.iter().map(|&ty| witness(ty)),
                    own.hazard(self.region),
                );
                let most = code!(__Int(::core::primitive::i64::MAX) #(.min(#casts.greatest()))*);
                let test = code!(|| unsafe { #view.is_ascending(#most) });
                code!(__cenju::guard(__cenju::inspecting(&__SITE, #test), #hazard)?;)
            });
        tests.collect()
    }

    /// Those that a proof about `numbers` would repeat are left out.
    fn probes(&self, numbers: &Set<TypeId>) -> TokenStream {
        let repeated =
            Set::from_iter(numbers.iter().filter_map(|ty| self.source.arithmetic.get(ty)));
        let probes = tests(
            self.source
                .probes
                .iter()
                .enumerate()
                .filter(|(place, _)| !repeated.contains(place))
                .map(|(_, own)| own),
        );
        let overlaps = self.source.maybe_overlapping.iter().map(|pair| {
            let [left, right] = pair.map(|place| self.shared(place));
            code!(let __are_apart = __cenju::are_apart(#left, #right); __cenju::guard(__are_apart, "two fields of a union overlap")?;)
        });
        code!(#probes #(#overlaps)*)
    }

    /// Shows that types are numbers, integers or copyable, wherever the code relies on that.
    /// Also returns the first two kinds.
    fn proofs(&self) -> (TokenStream, Set<TypeId>) {
        let Self { region, source, model, trees, context, .. } = self;
        let (mut numbers, mut integers, mut copyables) =
            (source.numbers.clone(), model.integers.clone(), source.copyables.clone());
        let (mut checks, mut plain) = (TokenStream::new(), Set::new());
        integers.extend(&source.integers);
        integers.extend(model.parameters.iter().map(|&id| region[id].ty));
        numbers.extend(context.numbers.iter().map(|&id| region[id].ty));
        let row_starts = trees.phases().into_iter().flat_map(|phase| &phase.row_starts);
        integers.extend(row_starts.flat_map(|own| &own.casts));
        numbers.extend(region.outputs.iter().map(|&id| region[id].ty));
        for (id, variable) in region.variable_ids().zip(&region.variables) {
            match variable.kind {
                VariableKind::Length { .. } => _ = integers.insert(variable.ty),
                VariableKind::Exclusive { .. }
                    if region.nodes().any(|node| node.any(|own| own.reassigns(id))) =>
                {
                    _ = copyables.insert(variable.ty)
                }
                VariableKind::Captured { constant: Some(_), .. } => _ = numbers.insert(variable.ty),
                VariableKind::Captured { .. }
                    if !self.assigned.contains(&id) && !model.is_parameter(id) =>
                {
                    _ = copyables.insert(variable.ty)
                }
                _ => {}
            }
        }
        for phase in trees.phases() {
            for access in Node::Stmt(phase.stmt).elements() {
                let is_scratch = phase.scratch.contains(&access.array);
                plain.extend(
                    (is_scratch && self.is_distributed() && !phase.partitions.is_empty())
                        .then_some(access.element),
                );
                let is_saved = phase.saved.iter().any(|saved| saved.reads.contains(&access.id));
                let is_copied = phase.doacross.iter().any(|own| own.array == access.array);
                copyables.extend((is_saved || is_scratch || is_copied).then_some(access.element));
            }
        }
        let of_nests = trees.nests().into_iter().filter_map(|nest| match &nest.sharing {
            Sharing::TeamIfLarge(roles) => Some(roles),
            _ => None,
        });
        for roles in trees.phases().into_iter().map(|phase| &phase.scalars).chain(of_nests) {
            for (&id, role) in roles {
                let (ty, name) = (region[id].ty, &region[id].name);
                integers.extend((*role == Role::IntegerSum).then_some(ty));
                if let Role::Regrouped { .. } = role {
                    let (witness, complaint) = (witness(ty), format!("`{name}` is not a float"));
                    let classes = code!(&[__cenju::Class::Float, __cenju::Class::Complex]);
                    checks.extend(code!(__cenju::guard(#witness.is_among(#classes), #complaint)?;));
                }
            }
        }

        let (what, proved) = (|ty: TypeId| &source.types[ty.0], &numbers | &integers);
        let numbers = numbers.iter().map(|&ty| {
            let (proof, witness, what) = (known(ty), witness(ty), what(ty));
            code!(let #proof = #witness.primitive(#what)?;)
        });
        let ranges = integers.iter().map(|&ty| {
            let (proof, witness, what) = (integer(ty), witness(ty), what(ty));
            code!(let #proof = #witness.integer(#what)?;)
        });
        let copyables = copyables.into_iter().map(|ty| {
            let (proof, witness, what) = (copyable(ty), witness(ty), what(ty));
            code!(let #proof = #witness.copyable(#what)?;)
        });
        let plain = plain.into_iter().map(|ty| {
            let (witness, what) = (witness(ty), what(ty));
            code!(#witness.plain(#what)?;)
        });
        (numbers.chain(ranges).chain(copyables).chain(plain).chain([checks]).collect(), proved)
    }

    /// Reads a value from outside the region, once.
    fn scalar(&self, id: VariableId) -> TokenStream {
        let variable = &self.region[id];
        let (value, ty, what) =
            (self.beside("input", id), witness(variable.ty), &self.source.types[variable.ty.0]);
        let (known, integer, is_parameter) =
            (known(variable.ty), integer(variable.ty), self.model.is_parameter(id));
        let read = match &variable.kind {
            _ if self.unread.contains(&id) => return TokenStream::new(),
            VariableKind::Captured { name, constant } => {
                let (is_field, name) = (self.source.fields.contains_key(name), &self.source[*name]);
                let is_known = is_parameter || constant.is_some() || self.assigned.contains(&id);
                let proof = match (is_parameter, is_known) {
                    (true, _) => integer.clone(),
                    (_, true) => known.clone(),
                    _ => copyable(variable.ty),
                };
                let constant = constant.iter().map(|constant| Scope::new(self).expr(constant));
                let copy = match is_field {
                    true => {
                        code!({ let __field = &raw const #name; unsafe { #proof.copy_field(__field) } })
                    }
                    false => code!(#proof.copy(&#name)),
                };
                code!(#(#known.is_same(&#name, #ty.pass(#constant))?;)* let #value = #copy;)
            }
            VariableKind::Borrowed(name) => {
                let reference = self.shared(*name);
                let field = self
                    .source
                    .among_written
                    .contains(&id)
                    .then(|| code!(let #value = unsafe { __cenju::field(#value) };));
                code!(let #value = #reference; #field let #value = #ty.shareable(#what)?.share(#value);)
            }
            VariableKind::Exclusive { name, is_list } => {
                let reference = self.exclusive(*name, *is_list);
                let field = self
                    .source
                    .among_written
                    .contains(&id)
                    .then(|| code!(let #value = unsafe { __cenju::field_mut(#value) };));
                code!(let #value = #reference; #field let #value = __cenju::Exclusive::new(#value, #what)?;)
            }
            VariableKind::Length { name, call, is_of_matrix: true } => {
                let (reference, call) = (self.shared(*name), &self.source[*call]);
                code!(let #value = #integer.copy(&(#reference).#call);)
            }
            VariableKind::Length { name, call, .. } => {
                let (reference, call) = (self.shared(*name), &self.source[*call]);
                let (is_len, reason) = (
                    call.to_string().starts_with("len"),
                    format!("{what} may not be the standard library's"),
                );
                code! {
                    let __container = #reference;
                    let __type = &__cenju::Type::of(__container);
                    let __receiver = __type.__cenju_measurable(__container, #is_len).ok_or(__cenju::Reason::Stated(#reason))?;
                    let __claimed = __Int::length(&(*__receiver).#call, __type.__cenju_length(__container), #reason)?;
                    let #value = #integer.copy(&#integer.to_value(__claimed));
                }
            }
            VariableKind::Item { .. } if is_parameter => {
                let item = Scope::new(self).variable(id);
                code!(let #value = #integer.copy(&#item);)
            }
            _ => return TokenStream::new(),
        };
        let int = self.symbol(Symbol::Parameter(id));
        let parameter =
            is_parameter.then(|| code!(let #int = #integer.parameter(&#value, #what)?;));
        code!(#read #parameter)
    }

    fn derived(&self) -> TokenStream {
        let define = |(&index, Derived { function, operands }): (&usize, &Derived)| {
            let name = self.symbol(Symbol::Derived(index));
            let [left, right] = operands.each_ref().map(|operand| self.checked_int(operand));
            let function = match function {
                Function::Quotient => code!(quotient),
                Function::Least => code!(least),
                Function::Greatest => code!(greatest),
            };
            code!(let #name = (#left).#function(#right)?;)
        };
        self.model.derived.iter().map(define).collect()
    }

    /// A `Result` with the hazard of the first that fails.
    pub(super) fn guards(&self, guards: &[Guard]) -> TokenStream {
        let polys =
            guards.iter().flat_map(|own| own.alternatives.iter().flatten().chain(&own.reached));
        let symbols = Set::from_iter(polys.flat_map(Poly::symbols));
        // In this block each symbol is a `Checked`, for which no comparison holds after an overflow.
        let compare = |natural: &Poly, holds: bool| {
            let greater = natural.positive_terms();
            let is_flipped = greater.as_constant().is_some();
            let [high, low] = [&greater, &(&greater - natural)]
                .map(|side| spell(side, |own| self.symbol(own).into_token_stream()));
            match (holds, is_flipped) {
                (true, false) => code!(#high >= #low),
                (true, true) => code!(#low <= #high),
                (false, false) => code!(#high < #low),
                (false, true) => code!(#low > #high),
            }
        };
        let test = |guard: &Guard| {
            let alternatives = guard.alternatives.iter().map(|naturals| {
                let naturals = naturals.iter().map(|own| compare(own, true));
                code!(#(#naturals)&&*)
            });
            let ways = alternatives.chain(guard.reached.iter().map(|own| compare(own, false)));
            (code!(#(#ways)||*), guard.hazard.describe(self.region))
        };
        let (names, values) = (
            symbols.iter().map(|&own| self.symbol(own)),
            symbols.iter().map(|&own| self.evaluated(own)),
        );
        let checks = checks(guards.iter().map(test));
        code!(({ let [#(#names),*] = __cenju::checked([#(#values),*]); #checks }))
    }
}

fn tests<'a>(probes: impl Iterator<Item = &'a (TokenStream, String)>) -> Option<TokenStream> {
    let mut seen = Set::new();
    let checks = checks(probes.filter(|(test, _)| seen.insert(test.to_string())).cloned());
    (!seen.is_empty()).then(|| code!(#checks?;))
}

/// A `Result` with the complaint of the first test that fails. A chain of calls costs rustc far less
/// than a `?` for each would.
fn checks(tests: impl Iterator<Item = (TokenStream, String)>) -> TokenStream {
    /// Tools recurse once for each link.
    const LONGEST_CHAIN: usize = 32;
    let links = Vec::from_iter(tests.map(|(test, complaint)| code!(.and(#test, #complaint))));
    let mut chains = links.chunks(LONGEST_CHAIN).map(|links| code!(__checks #(#links)*));
    let last = chains.next_back();
    match links.len() > LONGEST_CHAIN {
        true => {
            code!(({ let __checks = __cenju::Checks::PASSED; #(let __checks = #chains;)* #last.result() }))
        }
        false => code!(__cenju::Checks::PASSED #(#links)*.result()),
    }
}

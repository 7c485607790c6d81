//! Everything that is checked before a region runs. Any `?` here leaves the work to the original.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;

use super::Emitter;
use super::fast::Fast;
use super::names::Arithmetic;
use crate::ir::{ArrayId, Node, TypeId, VariableId, VariableKind};
use crate::model::{Derived, Function, Sort};
use crate::names::{code, copyable, integer, known, witness};
use crate::plan::{Guard, Role};
use crate::poly::{Poly, Symbol};

impl Emitter<'_> {
    pub(super) fn prologue(&self) -> TokenStream {
        let (probes, proofs, derived, work) =
            (self.probes(), self.proofs(), self.derived(), self.work());
        let scalars = self.region.variable_ids().map(|id| self.scalar(id));
        // Listing the rows of an array takes time, so it waits for the work to be weighed if it can.
        let measured = self.measured_arrays();
        let [early, late] = [true, false].map(|is_early| {
            let arrays = self.region.array_ids().filter(|id| measured.contains(id) == is_early);
            arrays.map(|id| self.loan(id)).collect::<TokenStream>()
        });
        // An invariant reads only arrays that are not written, and so not swapped with a later one.
        let [early_elements, late_elements] = [true, false].map(|is_early| {
            let is_read_early =
                |&id: &ArrayId| measured.contains(&id) && !self.region[id].is_written;
            let arrays = self.region.array_ids().filter(|id| is_read_early(id) == is_early);
            arrays.map(|id| self.element_probes(id)).collect::<TokenStream>()
        });
        let choose = match self.region.is_distributed {
            true => code!(__cenju::weigh_together(&mut __visit, __work)?;),
            // The closure's type is another in each instantiation of a generic function.
            false => code!(__visit.__cenju_choose(__work, || ())?;),
        };
        let regroups = self.plan.phases().iter().any(|phase| phase.regroups());
        let most_rows = (!regroups).then(|| code!(let __most_rows = __cenju::most_rows(&__work);));
        let [integers, truths] = [Sort::Integer, Sort::Truth].map(|sort| self.invariants(sort));
        let (subscripts, inspections) = (tests(&self.source.subscript_probes), self.inspections());
        let (guards, lists) = (self.guards(&self.plan.guards), self.list_guards());
        let payloads = self.region.is_distributed.then(|| self.payloads());
        code! {
            #probes
            #proofs
            #(#scalars)*
            let __most_rows = ::core::primitive::usize::MAX;
            #early #early_elements
            #integers #derived
            let __work = #work;
            #choose
            #most_rows
            #late #late_elements #subscripts
            #truths #guards #lists #inspections #payloads
        }
    }

    fn probes(&self) -> TokenStream {
        let probes = tests(&self.source.probes);
        let overlaps = self.source.maybe_overlapping.iter().map(|pair| {
            let [left, right] = pair.map(|place| self.shared(place));
            code!(let __are_apart = __cenju::are_apart(#left, #right); __cenju::guard(__are_apart, "two fields of a union overlap")?;)
        });
        code!(#probes #(#overlaps)*)
    }

    /// Shows that types are numbers, integers or copyable, wherever the code relies on that.
    fn proofs(&self) -> TokenStream {
        let Self { region, source, model, plan, .. } = self;
        let (mut numbers, mut integers, mut copyables) =
            (source.numbers.clone(), model.integers.clone(), source.copyables.clone());
        let (mut checks, mut plain) = (TokenStream::new(), BTreeSet::new());
        integers.extend(&source.integers);
        integers.extend(model.parameters.iter().map(|&id| region[id].ty));
        numbers.extend(plan.numbers.iter().map(|&id| region[id].ty));
        numbers.extend(region.outputs.iter().map(|&id| region[id].ty));
        for (id, variable) in region.variable_ids().zip(&region.variables) {
            match variable.kind {
                VariableKind::Length { .. } => _ = integers.insert(variable.ty),
                VariableKind::Captured { constant: Some(_), .. } => _ = numbers.insert(variable.ty),
                VariableKind::Captured { .. }
                    if !self.assigned.contains(&id) && !model.is_parameter(id) =>
                {
                    _ = copyables.insert(variable.ty)
                }
                _ => {}
            }
        }
        for phase in plan.phases() {
            for access in Node::Stmt(phase.stmt).elements() {
                let is_scratch = phase.scratch.contains(&access.array);
                plain.extend((is_scratch && region.is_distributed).then_some(access.element));
                let is_saved = phase.saved.iter().any(|saved| saved.reads.contains(&access.id));
                copyables.extend((is_saved || is_scratch).then_some(access.element));
            }
            for (&id, role) in &phase.scalars {
                let (ty, name) = (region[id].ty, &region[id].name);
                let (proof, witness) = (integer(ty), witness(ty));
                let (test, complaint) = match role {
                    Role::Tally { .. } => {
                        (code!(#proof.can_tally()), format!("`{name}` has more than 64 bits"))
                    }
                    Role::Regrouped { .. } => (
                        code!(#witness.is_among(&[__cenju::Class::Float, __cenju::Class::Complex])),
                        format!("`{name}` is not a float"),
                    ),
                    _ => continue,
                };
                integers.extend(matches!(role, Role::Tally { .. }).then_some(ty));
                checks.extend(code!(__cenju::guard(#test, #complaint)?;));
            }
        }

        let what = |ty: TypeId| &source.types[ty.0];
        let numbers = numbers.union(&integers).map(|&ty| {
            let (proof, witness, what) = (known(ty), witness(ty), what(ty));
            code!(let #proof = #witness.primitive(#what)?;)
        });
        let ranges = integers.iter().map(|&ty| {
            let (proof, known, what) = (integer(ty), known(ty), what(ty));
            let [least, greatest] =
                [Symbol::Least(ty), Symbol::Greatest(ty)].map(|symbol| self.symbol(symbol));
            code!(let #proof = #known.integer(#what)?; let (#least, #greatest) = #proof.range();)
        });
        let copyables = copyables.into_iter().map(|ty| {
            let (proof, witness, what) = (copyable(ty), witness(ty), what(ty));
            code!(let #proof = #witness.copyable(#what)?;)
        });
        let plain = plain.into_iter().map(|ty| {
            let (witness, what) = (witness(ty), what(ty));
            code!(#witness.plain(#what)?;)
        });
        numbers.chain(ranges).chain(copyables).chain(plain).chain([checks]).collect()
    }

    /// Reads a value from outside the region, once.
    fn scalar(&self, id: VariableId) -> TokenStream {
        let variable = &self.region[id];
        let (value, ty, what) =
            (self.value(id), witness(variable.ty), &self.source.types[variable.ty.0]);
        let (known, integer, is_parameter) =
            (known(variable.ty), integer(variable.ty), self.model.is_parameter(id));
        let read = match &variable.kind {
            _ if self.unread.contains(&id) => return TokenStream::new(),
            VariableKind::Captured { name, constant } => {
                let (is_field, name) = (self.source.fields.contains_key(name), &self.source[*name]);
                let is_known = is_parameter || constant.is_some() || self.assigned.contains(&id);
                let proof = if is_known { known.clone() } else { copyable(variable.ty) };
                let constant = constant.iter().map(|constant| Fast::new(self).expr(constant));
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
            VariableKind::Length { name, call } => {
                let (reference, call) = (self.shared(*name), &self.source[*call]);
                let (is_len, reason) = (
                    call.to_string().starts_with("len"),
                    format!("{what} may not be the standard library's"),
                );
                code! {
                    let __container = #reference;
                    let __type = &__cenju::Type::of(__container);
                    let __receiver = __type.__cenju_measurable(__container, #is_len).ok_or(__cenju::Reason::Stated(#reason))?;
                    let __claimed = __cenju::Int::length(&(*__receiver).#call, __type.__cenju_length(__container), #reason)?;
                    let #value = #known.copy(&#integer.to_value(__claimed));
                }
            }
            VariableKind::Item { .. } if is_parameter => {
                let item = Fast::new(self).variable(id);
                code!(let #value = #known.copy(&#item);)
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
            let [left, right] =
                operands.each_ref().map(|operand| self.poly(operand, Arithmetic::Checked));
            let function = match function {
                Function::Quotient => code!(quotient),
                Function::Least => code!(least),
                Function::Greatest => code!(greatest),
            };
            code!(let #name = (#left).#function(#right)?;)
        };
        self.model.derived.iter().map(define).collect()
    }

    pub(super) fn guards(&self, guards: &[Guard]) -> TokenStream {
        let check = |guard: &Guard| {
            let (test, reason) = (self.guard_test(guard), guard.hazard.describe(self.region));
            code!(__cenju::guard(#test, #reason)?;)
        };
        guards.iter().map(check).collect()
    }

    pub(super) fn guard_test(&self, guard: &Guard) -> TokenStream {
        let checked = |poly: &Poly| self.poly(poly, Arithmetic::Checked);
        let unreached =
            guard.reached.iter().map(checked).map(|value| code!((#value).is_negative()));
        let alternatives = guard.alternatives.iter().map(|naturals| {
            let naturals = naturals.iter().map(checked);
            code!(#((#naturals).is_natural())&&*)
        });
        let ways = alternatives.chain(unreached);
        code!(#(#ways)||*)
    }
}

fn tests(probes: &[(TokenStream, String)]) -> TokenStream {
    let mut seen = BTreeSet::new();
    let probes = probes.iter().filter(|(test, _)| seen.insert(test.to_string()));
    probes.map(|(test, complaint)| code!(__cenju::guard(#test, #complaint)?;)).collect()
}

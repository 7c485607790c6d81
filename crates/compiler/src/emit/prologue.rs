//! Everything that is checked before a region runs. Any `?` here leaves the work to the original.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Literal, Span, TokenStream};

use super::dialect::Dialect;
use super::fast::Fast;
use super::names::{Arithmetic, integer, known, numbered, witness};
use super::{Emitter, code};
use crate::ir::{ArrayId, Expr, MethodCall, Node, Stmt, TypeId, VariableId, VariableKind};
use crate::model::{Derived, Function, Hazard};
use crate::plan::{Costs, Guard, Placement, Step};
use crate::poly::{Poly, Symbol};

impl Emitter<'_> {
    pub(super) fn prologue(&self) -> TokenStream {
        let (probes, scalars, work) =
            (self.probes(), self.scalars(), self.work(&self.plan.steps, None));
        let loans = (0..self.region.arrays.len()).map(|index| self.loan(ArrayId(index)));
        let guards = self.plan.guards.iter().map(|guard| self.guard(guard));
        code! {
            #probes
            #scalars
            let __work = #work;
            let __most_rows = __cenju::weigh(&__work)?;
            #(#loans)*
            #(#guards)*
        }
    }

    /// With primitive leaves, casts and receivers, every operator in the region is the language's own.
    fn probes(&self) -> TokenStream {
        let leaves = self
            .region
            .variables
            .iter()
            .filter(|variable| !matches!(variable.kind, VariableKind::Local { .. }));
        let casts = self.source.casts.iter().map(|&(ty, _)| ty);
        let integers = self
            .model
            .integers
            .iter()
            .copied()
            .chain(self.model.parameters.iter().map(|&id| self.region[id].ty));
        let integers: BTreeSet<TypeId> = integers.collect();
        let types: BTreeSet<TypeId> = leaves
            .map(|variable| variable.ty)
            .chain(casts)
            .chain(integers.iter().copied())
            .collect();

        let mut tokens = TokenStream::new();
        for ty in types {
            let (witness, known, what) = (witness(ty), known(ty), &self.region.types[ty.0]);
            tokens.extend(code!(let #known = #witness.primitive(#what)?;));
            if integers.contains(&ty) {
                let (integer, least, greatest) = (
                    integer(ty),
                    self.symbol(Symbol::Least(ty)),
                    self.symbol(Symbol::Greatest(ty)),
                );
                tokens.extend(code! {
                    let #integer = #known.integer(#what)?;
                    let (#least, #greatest) = #integer.range();
                });
            }
        }
        for base in self.region.bases.iter().filter(|base| self.region.writes_part_of(&base.root)) {
            const MOST_POINTERS: usize = 3;
            let (ty, what) = (witness(base.ty), &self.region.types[base.ty.0]);
            let target =
                (0..MOST_POINTERS).fold(code!(#ty), |ty, _| code!((&#ty).__cenju_target()));
            tokens.extend(code!((&#target).__cenju_plain(#what)?;));
        }
        for stmt in &self.region.body {
            Node::Stmt(stmt).walk(&mut |node| {
                if let Node::Expr(Expr::Method(call)) = node {
                    tokens.extend(self.method_probe(call));
                }
            });
        }
        tokens
    }

    fn method_probe(&self, call: &MethodCall) -> TokenStream {
        let (receiver, settled) = (witness(call.receiver_type), witness(call.settled_type));
        let classes = call
            .method
            .classes
            .iter()
            .map(|class| Ident::new(&format!("{class:?}"), Span::mixed_site()));
        let what = &self.region.types[call.receiver_type.0];
        let whose = format!("the receiver of {what}");
        code! {
            #receiver.primitive(#whose)?.is_among(&[#(__cenju::Class::#classes),*], #what)?;
            #settled.is_bytes(#what)?;
        }
    }

    /// Reads each value from outside the region, once.
    fn scalars(&self) -> TokenStream {
        let mut tokens = TokenStream::new();
        for (index, variable) in self.region.variables.iter().enumerate() {
            let id = VariableId(index);
            let Some(written) = self.as_written(id) else { continue };
            let (value, known, what) =
                (self.value(id), known(variable.ty), &self.region.types[variable.ty.0]);
            let ty = witness(variable.ty);
            tokens.extend(match &variable.kind {
                VariableKind::Length { name, .. } => {
                    let name = &self.source[*name];
                    let (integer, reason) = (integer(variable.ty), format!("{what} may not be the standard library's"));
                    code! {
                        let __length = (&__cenju::Type::of(&#name)).__cenju_length(&#name, #what)?;
                        let #value = #known.copy(&#written);
                        let #integer = #known.integer(#what)?;
                        __cenju::guard(#integer.parameter(&#value, #what)?.0 as ::core::primitive::usize == __length, #reason)?;
                    }
                }
                VariableKind::Captured { constant: Some(constant), .. } => {
                    let constant = Fast::new(self).expr(constant);
                    code!(#known.is_same(&#written, #ty.pass(#constant))?; let #value = #known.copy(&#written);)
                }
                _ => code!(let #value = #known.copy(&#written);),
            });
            if self.model.is_parameter(id) {
                let (int, integer) = (self.symbol(Symbol::Parameter(id)), integer(variable.ty));
                tokens.extend(code!(let #int = #integer.parameter(&#value, #what)?;));
            }
        }
        for (&index, Derived { function, operands }) in &self.model.derived {
            let name = self.symbol(Symbol::Derived(index));
            let [left, right] =
                operands.each_ref().map(|operand| self.poly(operand, Arithmetic::Checked));
            let function = match function {
                Function::Quotient => code!(quotient),
                Function::Least => code!(least),
                Function::Greatest => code!(greatest),
            };
            tokens.extend(code!(let #name = (#left).#function(#right)?;));
        }
        tokens
    }

    fn work(&self, steps: &[Step<'_>], counter: Option<VariableId>) -> TokenStream {
        let works = steps.iter().map(|step| match step {
            Step::Repeat(inner, body) => {
                self.loop_work(inner.counter, code!(repeated), self.work(body, Some(inner.counter)))
            }
            Step::Branch { then, otherwise, .. } => {
                let (then, otherwise) = (self.work(then, counter), self.work(otherwise, counter));
                code!(#then + #otherwise)
            }
            Step::Phase(Stmt::Loop(inner), Placement::Aligned { .. } | Placement::Blocks) => self
                .loop_work(
                    inner.counter,
                    code!(divided),
                    self.serial_work(&inner.body, Some(inner.counter)),
                ),
            Step::Phase(stmt, _) => self.serial_work(std::slice::from_ref(stmt), counter),
            Step::Barrier => code!(__cenju::Work::BARRIER),
        });
        if steps.is_empty() { code!(__cenju::Work::serial(0.0)) } else { code!(#(#works)+*) }
    }

    fn serial_work(&self, stmts: &[Stmt], counter: Option<VariableId>) -> TokenStream {
        let (mut time, mut nested) = (0.0, Vec::new());
        for stmt in stmts {
            match stmt {
                Stmt::Loop(inner) => {
                    nested.push(self.loop_work(
                        inner.counter,
                        code!(repeated),
                        self.serial_work(&inner.body, Some(inner.counter)),
                    ));
                }
                Stmt::If { then, otherwise, .. } if !Node::Stmt(stmt).loops().is_empty() => {
                    nested
                        .extend([then, otherwise].map(|branch| self.serial_work(branch, counter)));
                }
                _ => time += self.plan.costs.time(stmt, counter),
            }
        }
        let time = Literal::f64_unsuffixed((time * 100.0_f64).round() / 100.0);
        code!(__cenju::Work::serial(#time) #(+ #nested)*)
    }

    fn loop_work(
        &self,
        counter: VariableId,
        combinator: TokenStream,
        iteration: TokenStream,
    ) -> TokenStream {
        let (start, end) = match self.model.bounds.get(&counter) {
            Some(bounds) => (self.int(&bounds.start), self.int(&bounds.end)),
            None => (self.int(&0.into()), self.int(&Costs::UNKNOWN_TRIPS.into())),
        };
        let counter = self.symbol(Symbol::Counter(counter));
        code!(__cenju::Work::#combinator(#start, #end, |#counter| #iteration))
    }

    fn loan(&self, id: ArrayId) -> TokenStream {
        let array = &self.region[id];
        let (path, key, element) =
            (&self.source[array.path], witness(array.key), witness(array.element));
        let (loan, view, what) =
            (numbered("loan", id.0), self.view(id), format!("`{}`", array.name));
        let (depth, is_written) = (Literal::usize_unsuffixed(array.depth), array.is_written);
        let container = if is_written {
            code!(let __container = #path.__cenju_indexed_mut(#key);)
        } else {
            // The borrow of its own keeps the value of a `const` alive.
            code!(let __container = &#path; let __container = __container.__cenju_indexed(#key);)
        };
        // The probes have shown that the variable's fields are apart, and the closure borrows them.
        let is_among_written =
            array.root.as_ref().is_some_and(|root| self.region.writes_part_of(root));
        let field = if is_written { code!(field_mut) } else { code!(field) };
        let field = is_among_written
            .then(|| code!(let __container = unsafe { __cenju::#field(__container) };));
        let extents = (0..array.depth).map(|dimension| {
            let (extent, dimension) =
                (self.symbol(Symbol::Extent(id, dimension)), Literal::usize_unsuffixed(dimension));
            code!(let #extent = #view.extent(#dimension);)
        });
        code! {
            #container
            #field
            let __array_type = __cenju::ArrayType::<_, _, #depth, #is_written>::of(__container, #element);
            let #loan = (&__array_type).__cenju_lender(#what)?.lend(__container, __most_rows)?;
            let #view = #loan.__cenju_view();
            #(#extents)*
        }
    }

    fn guard(&self, guard: &Guard) -> TokenStream {
        let checked = |poly: &Poly| self.poly(poly, Arithmetic::Checked);
        let unreached =
            guard.reached.iter().map(checked).map(|value| code!((#value).is_negative()));
        let alternatives = guard.alternatives.iter().map(|naturals| {
            let naturals = naturals.iter().map(checked);
            code!(#((#naturals).is_natural())&&*)
        });
        let ways = alternatives.chain(unreached);
        let reason = match guard.hazard {
            Hazard::OutOfBounds(array) => {
                format!("a subscript of `{}` may be out of bounds", self.region[array].name)
            }
            Hazard::OutOfRow(array) => {
                format!("a flat subscript of `{}` may leave its row", self.region[array].name)
            }
            Hazard::Overflow => "a subscript, a loop bound or a condition may overflow".to_owned(),
        };
        code!(__cenju::guard(#(#ways)||*, #reason)?;)
    }
}

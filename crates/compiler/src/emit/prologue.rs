//! Everything that is checked before a region runs. Any `?` here leaves the work to the original.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Ident, Literal, Span, TokenStream};

use super::names::{Arithmetic, known, numbered, witness};
use super::{Emitter, code};
use crate::ir::{ArrayId, Expr, Node, Stmt, TypeId, VariableId, VariableKind};
use crate::model::Hazard;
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
        let mut receivers = BTreeMap::new();
        for stmt in &self.region.body {
            Node::Stmt(stmt).walk(&mut |node| {
                if let Node::Expr(Expr::Method(call)) = node {
                    receivers.insert(call.receiver_type, call.method.classes);
                }
            });
        }
        let leaves = self
            .region
            .variables
            .iter()
            .filter(|variable| !matches!(variable.kind, VariableKind::Local { .. }));
        let casts = self.source.casts.iter().map(|&(ty, _)| ty);
        let types: BTreeSet<TypeId> = (leaves.map(|variable| variable.ty).chain(casts))
            .chain(self.model.integers.iter().chain(receivers.keys()).copied())
            .collect();

        let probe = |ty: TypeId| {
            let (witness, known, what) = (witness(ty), known(ty), &self.region.types[ty.0]);
            let Some(classes) = receivers.get(&ty) else {
                let range = self.model.integers.contains(&ty).then(|| {
                    let (least, greatest) =
                        (self.symbol(Symbol::Least(ty)), self.symbol(Symbol::Greatest(ty)));
                    code!(let (#least, #greatest) = #known.range(#what)?;)
                });
                return code!(let #known = (&#witness).__cenju_primitive(#what)?; #range);
            };
            let classes =
                classes.iter().map(|class| Ident::new(&format!("{class:?}"), Span::mixed_site()));
            let receiver = format!("the receiver of {what}");
            code!((&#witness).__cenju_primitive(#receiver)?.is_among(&[#(__cenju::Class::#classes),*], #what)?;)
        };
        types.into_iter().map(probe).collect()
    }

    /// Reads each value from outside the region, once.
    fn scalars(&self) -> TokenStream {
        let mut tokens = TokenStream::new();
        for (index, variable) in self.region.variables.iter().enumerate() {
            let id = VariableId(index);
            let Some(written) = self.as_written(id) else { continue };
            let (value, known, what) =
                (self.value(id), known(variable.ty), &self.region.types[variable.ty.0]);
            if let VariableKind::Length { name, .. } = variable.kind {
                let name = &self.source[name];
                tokens.extend(code!((&__cenju::Type::of(&#name)).__cenju_length(#what)?;));
            }
            tokens.extend(code!(let #value = #known.copy(&#written);));
            if self.model.is_parameter(id) {
                let int = self.symbol(Symbol::Parameter(id));
                tokens.extend(code!(let #int = #known.parameter(#value, #what)?;));
            }
        }
        for (index, (dividend, divisor)) in &self.model.quotients {
            let name = self.symbol(Symbol::Quotient(*index));
            let [dividend, divisor] =
                [dividend, divisor].map(|part| self.poly(part, Arithmetic::Checked));
            tokens.extend(code!(let #name = (#dividend).quotient(#divisor)?;));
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
        let extents = (0..array.depth).map(|dimension| {
            let (extent, dimension) =
                (self.symbol(Symbol::Extent(id, dimension)), Literal::usize_unsuffixed(dimension));
            code!(let #extent = #view.extent(#dimension);)
        });
        code! {
            #container
            let __array_type = __cenju::ArrayType::<_, _, #depth, #is_written>::of(__container, #element);
            let #loan = (&__array_type).__cenju_lender(#what)?.lend(__container, __most_rows)?;
            let #view = #loan.view();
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

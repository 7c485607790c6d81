//! A contraction: a closure for each part of its leaf, which the runtime's loops call.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;

use super::names::Name;
use super::trees::Scope;
use crate::ir::{Access, Expr, Node, Stmt, Store, TypeId, VariableId};
use crate::math::Symbol;
use crate::names::{code, known, numbered};
use crate::schedule::{Contraction, Leaf, LoopRange, MemoryUse, Nest, Side, Split};

/// Code that stands for some expressions, and statements that are left out.
pub(super) struct Rewrites<'a> {
    exprs: Vec<(&'a Expr, TokenStream)>,
    omitted: &'a [&'a Stmt],
}

impl Rewrites<'_> {
    pub(super) fn of(&self, expr: &Expr) -> Option<TokenStream> {
        self.exprs.iter().find(|(own, _)| std::ptr::eq(*own, expr)).map(|(_, code)| code.clone())
    }

    pub(super) fn omits(&self, stmt: &Stmt) -> bool {
        self.omitted.iter().any(|own| std::ptr::eq(*own, stmt))
    }
}

/// As the runtime's `Values`.
pub(super) fn list(
    items: impl IntoIterator<Item = impl ToTokens, IntoIter: DoubleEndedIterator>,
) -> TokenStream {
    items.into_iter().rfold(code!(()), |rest, item| code!((#item, #rest)))
}

impl<'a> Scope<'a> {
    fn split(&self, nest: &Nest<'a>, own: &Contraction) -> Split<'a> {
        Split::of(
            &nest.leaves[own.run.leaf],
            &own.counters,
            self.emitter.region,
            self.emitter.model,
        )
        .expect("the scheduler has split it")
    }

    /// The types that must be numbers, beside those of the shared locals.
    pub(super) fn contracted_types(&self, nest: &Nest<'a>, own: &Contraction) -> Vec<TypeId> {
        let Split { sides, .. } = self.split(nest, own);
        let variables =
            sides.iter().flat_map(|side| &side.operands).filter_map(|uses| uses[0].root());
        let elements = nest.leaves[own.run.leaf].nodes().flat_map(Node::elements);
        elements
            .map(|own| own.element)
            .chain(variables.map(|id| self.emitter.region[id].ty))
            .collect()
    }

    pub(super) fn contraction(&self, own: &Contraction) -> TokenStream {
        let (emitter, nest) = (self.emitter, self.this_nest());
        let (leaf, split) = (&nest.leaves[own.run.leaf], self.split(nest, own));
        let [rows, columns, depth] = own.axes.each_ref().map(|axis| {
            let ranges = axis.iter().map(|(_, range)| self.iterations(range));
            code!(__cenju::Axis([#(#ranges),*]))
        });
        let step = own.counters[2][own.counters[2].len() - 1];
        let operands = [rows, columns].into_iter().enumerate().map(|(side, axis)| {
            let last = own.counters[side][own.counters[side].len() - 1];
            let is_along = |used: &MemoryUse| !used.is_write && used.has_unit_stride(last);
            let is_contiguous =
                leaf.uses.iter().any(|used| is_along(used) && !used.is_invariant_in(step));
            let at =
                self.closure(own, &[side, 2], None, || self.operands(leaf, &split.sides[side]));
            code!(__cenju::Operands { axis: #axis, is_contiguous: #is_contiguous, at: { #at } })
        });
        let operands = Vec::from_iter(operands);
        let span = self.closure(own, &[0], None, || self.iterations(&own.span));

        let accesses = Vec::from_iter(split.elements.iter().filter_map(|uses| uses[0].element()));
        let elements = (0..accesses.len()).map(|place| numbered("sum", place));
        let locals = leaf.locals.iter().map(|&(id, _)| emitter.identifier(Name::Value(id)));
        let sums = Vec::from_iter(elements.chain(locals));
        let places = self.closure(own, &[0, 1], None, || {
            let slot = |&(id, _): &(VariableId, _)| {
                Scope { run: Some(&own.run), ..*self }.slot(id, true).expect("it has a buffer")
            };
            let places = accesses
                .iter()
                .map(|access| self.modelled(access, true))
                .chain(leaf.locals.iter().map(slot));
            list(Vec::from_iter(places.map(|place| code!(&raw mut #place))))
        });
        let update = self.closure(own, &[], Some(self.parameters(&split, &sums)), || {
            self.update(leaf, &split, &sums)
        });
        code!(unsafe { __cenju::contract(#(#operands,)* #depth, #span, #places, #update) };)
    }

    fn iterations(&self, range: &LoopRange) -> TokenStream {
        let [start, end] = self.emitter.ends(range);
        code!(#start.to(#end))
    }

    /// Its parameters are a point of each of some axes, and `others`.
    fn closure(
        &self,
        own: &Contraction,
        axes: &[usize],
        others: Option<TokenStream>,
        body: impl FnOnce() -> TokenStream,
    ) -> TokenStream {
        let (emitter, leaf) = (self.emitter, &self.this_nest().leaves[own.run.leaf]);
        let indices = |&axis: &usize| own.axes[axis].iter().map(|(index, _)| *index);
        let names = Vec::from_iter(axes.iter().flat_map(indices).map(Name::Symbol));
        let (body, used) = emitter.uses_of(|| {
            emitter
                .declaring(&names, || {
                    self.at(&own.run.counters, || self.with_values(&leaf.counters, body))
                })
                .0
        });
        let points = axes.iter().map(|axis| {
            let names = indices(axis).map(|index: Symbol| emitter.symbol(index));
            code!([#(#names),*]: [__Int; _])
        });
        let (parameters, captures) = (points.chain(others), self.captures(&used, &[]).0);
        code!(#[inline(always)] |#(#parameters),*| { #captures #body })
    }

    /// The element at the model's subscripts, which need none of the leaf's `let`s.
    fn modelled(&self, access: &Access, is_write: bool) -> TokenStream {
        let subscripts =
            self.emitter.ints(self.emitter.model.accesses[&access.id].subscripts.iter().flatten());
        let reference =
            self.reference(Store::Array(access.array), None, access.element, subscripts, is_write);
        code!((*unsafe { #reference }))
    }

    /// In the order of the source, so that the borrow checker's verdict stands.
    fn operands(&self, leaf: &Leaf<'a>, side: &Side<'a>) -> TokenStream {
        let (emitter, mut nodes) = (self.emitter, Vec::new());
        leaf.nodes().for_each(|node| node.walk(&mut |node| nodes.push(node)));
        let is_own = |node: &&Node<'_>| match node {
            Node::Stmt(Stmt::Let { variable, .. }) => side.lets.contains(variable),
            Node::Expr(expr) => side.operands.iter().any(|uses| std::ptr::eq(uses[0], *expr)),
            Node::Stmt(_) => false,
        };
        let own = Vec::from_iter(nodes.iter().filter(is_own).copied());
        let mut rewrites = Rewrites { exprs: Vec::new(), omitted: &[] };
        let mut pending = own.clone();
        while let Some(node) = pending.pop() {
            match node {
                Node::Expr(expr @ Expr::Element(access)) => {
                    rewrites.exprs.push((expr, self.modelled(access, false)))
                }
                _ => pending.extend(node.children()),
            }
        }
        let scope = Scope { rewrites: Some(&rewrites), ..*self };
        let steps = own.iter().map(|node| match *node {
            Node::Stmt(stmt) => scope.stmt(stmt),
            Node::Expr(expr) => {
                let name = side
                    .operands
                    .iter()
                    .position(|uses| std::ptr::eq(uses[0], expr))
                    .map(|place| numbered("operand", place));
                let value = match expr {
                    Expr::Element(access) => copy(access.element, scope.expr(expr)),
                    Expr::Variable(id) => copy(emitter.region[*id].ty, scope.expr(expr)),
                    _ => scope.expr(expr),
                };
                code!(let #name = #value;)
            }
        });
        let operands = list((0..side.operands.len()).map(|place| numbered("operand", place)));
        code!(#(#steps)* #operands)
    }

    fn parameters(&self, split: &Split<'_>, sums: &[Ident]) -> TokenStream {
        let [left, right] = [0, 1].map(|side| {
            list((0..split.sides[side].operands.len()).map(|place| operand(side, place)))
        });
        let sums = list(sums.iter().map(|sum| code!(mut #sum)));
        code!(#sums, #left, #right)
    }

    fn update(&self, leaf: &Leaf<'a>, split: &Split<'a>, sums: &[Ident]) -> TokenStream {
        let mut rewrites = Rewrites { exprs: Vec::new(), omitted: &split.omitted };
        let operands = split.sides.iter().enumerate().flat_map(|(side, own)| {
            own.operands.iter().enumerate().map(move |(place, uses)| (uses, operand(side, place)))
        });
        for (uses, name) in split.elements.iter().zip(sums.iter().cloned()).chain(operands) {
            rewrites.exprs.extend(uses.iter().map(|&expr| (expr, code!((#name)))));
        }
        let (scope, locals) = (
            Scope { rewrites: Some(&rewrites), ..*self },
            leaf.locals.iter().map(|&(id, _)| Name::Value(id)),
        );
        let (stmts, _) = self.emitter.declaring(&Vec::from_iter(locals), || {
            TokenStream::from_iter(
                leaf.repeated.iter().copied().chain(leaf.stmts).map(|stmt| scope.stmt(stmt)),
            )
        });
        let sums = list(sums);
        code!(#stmts #sums)
    }
}

fn operand(side: usize, place: usize) -> Ident {
    numbered(["left", "right"][side], place)
}

fn copy(ty: TypeId, place: TokenStream) -> TokenStream {
    let known = known(ty);
    code!({ let __place = &#place; unsafe { #known.copy_of(__place) } })
}

//! The methods that change a slice or a `Vec`, as assignments to its elements.

use super::outer::Path;
use super::patterns::Item;
use super::place::{Root, Spot};
use super::shape::Shape;
use super::{Lowerer, quoted, unbracketed};
use crate::ir::{Expr, Stmt, TypeId, Usage};
use crate::names::code;
use crate::refusal::{Result, refuse};

impl Lowerer<'_> {
    pub(super) fn push(&mut self, call: &syn::ExprMethodCall, value: &syn::Expr) -> Result<Expr> {
        let (mut spot, lowered) = (self.spot(&call.receiver)?, self.expr(value)?);
        let (receiver, method) = (&call.receiver, &call.method);
        if let Some(path) = spot.path() {
            let ty = self.type_for(value);
            self.hint_argument(ty, call, value);
            return Ok(Expr::Block(self.pushed(path.clone(), lowered, ty, receiver)?, None));
        }
        if !spot.is_mutable {
            refuse!("`{}` is pushed to, but is not declared `mut`", quoted(receiver));
        }
        spot.reference = None;
        let (place, ty) = self.place(spot, Usage::Update, receiver)?;
        self.demand_container(ty);
        let vec = self.address(true, code!(__operand), place);
        Ok(self.build(code!(__operand.#method(__operand)), [vec, lowered]))
    }

    /// Gives `ty` the type of a method's one parameter, to which `argument` may be coerced.
    fn hint_argument(&mut self, ty: TypeId, call: &syn::ExprMethodCall, argument: &syn::Expr) {
        let syn::ExprMethodCall { receiver, method, .. } = call;
        self.typing
            .extend(code!(let _ = #receiver.#method(#ty.__cenju_sample()); #ty.pass(#argument);));
        if matches!(self.shape(argument), Shape::Reference { .. }) {
            self.demand_plain_coercion(argument, ty);
        }
    }

    /// A push is a write to the room at the end of the `Vec`, and one more in a count.
    pub(super) fn pushed(
        &mut self,
        path: Path,
        value: Expr,
        ty: TypeId,
        site: &syn::Expr,
    ) -> Result<Vec<Stmt>> {
        let array = self.array(&path, true)?;
        let count = self.push_counter(array);
        let slot = self.new_type(format!("an element of `{}`", path.name));
        self.hint(slot, &code!(::core::mem::MaybeUninit::new(#ty.__cenju_sample())));
        let value = self.typed(value, ty);
        let value = self.build(code!(::core::mem::MaybeUninit::new(__operand)), [value]);
        let spot =
            Spot::new(Root::Outer(path), None, String::new()).element(Expr::Variable(count), slot);
        let (place, _) = self.place(spot, Usage::Write, site)?;
        Ok(vec![self.assign(place, "=", value), self.increment(count)])
    }

    pub(super) fn fill(&mut self, call: &syn::ExprMethodCall, value: &syn::Expr) -> Result<Expr> {
        let (mut out, receiver) = (Vec::new(), &call.receiver);
        let row = self.row(receiver, true, true, &mut out)?;
        self.demand_slice_method(call, row.container, row.element);
        let lowered = self.expr(value)?;
        let ty = self.type_for(value);
        self.hint_argument(ty, call, value);
        self.demand_plain_clone(ty);
        let (lowered, span) = (self.typed(lowered, ty), call.method.span());
        let filler = self.new_local(ty, "filler", span);
        out.push(Stmt::Let { variable: filler, annotation: None, value: Some(lowered) });
        self.assign_each(call, &row, out, |this, _| Ok(this.copied(Expr::Variable(filler), ty)))
    }

    pub(super) fn copy_from_slice(
        &mut self,
        call: &syn::ExprMethodCall,
        source: &syn::Expr,
    ) -> Result<Expr> {
        let source = match unbracketed(source) {
            syn::Expr::Reference(reference) => &reference.expr,
            _ => source,
        };
        let mut out = Vec::new();
        let named = self.name_array_literal(source, &mut out)?;
        let source = named.as_ref().unwrap_or(source);
        let to = self.row(&call.receiver, true, true, &mut out)?;
        let from = self.row(source, false, true, &mut out)?;
        self.demand_slice_method(call, to.container, to.element);
        let lengths = [&to.view.length, &from.view.length];
        let (condition, method) = (self.binary(lengths[0], "==", lengths[1]), &call.method);
        let blank = code!(__cenju::blank(__operand));
        let failure = code!(as method.span() => #blank.#method(#blank));
        out.push(self.requirement(None, condition, failure, lengths));
        self.assign_each(call, &to, out, |this, position| {
            let spot = this.element_of(&from, position);
            this.natural(Item::Copy(Box::new(spot)), source)
        })
    }

    pub(super) fn swap_elements(
        &mut self,
        call: &syn::ExprMethodCall,
        subscripts: [&syn::Expr; 2],
    ) -> Result<Expr> {
        let (mut out, site) = (Vec::new(), &*call.receiver);
        let row = self.row(site, true, true, &mut out)?;
        self.demand_slice_method(call, row.container, row.element);
        let [left, right] = subscripts.map(|own| self.pinned_usize(own, &mut out));
        let (positions, span) = ([left?, right?], call.method.span());
        let mut values = Vec::new();
        for position in &positions {
            out.push(self.index_check(&row.spot, position, &row.view.length, span)?);
            let spot = self.element_of(&row, position);
            let value = self.natural(Item::Copy(Box::new(spot)), site)?;
            values.push(Expr::Variable(self.temporary("swapped", value, &mut out)));
        }
        for (position, value) in positions.iter().zip(values.into_iter().rev()) {
            let spot = self.element_of(&row, position);
            let (place, _) = self.place(spot, Usage::Write, site)?;
            out.push(self.assign(place, "=", value));
        }
        Ok(Expr::Block(out, None))
    }

    fn assign_each(
        &mut self,
        call: &syn::ExprMethodCall,
        row: &super::streams::Row,
        mut out: Vec<Stmt>,
        value: impl FnOnce(&mut Self, &Expr) -> Result<Expr>,
    ) -> Result<Expr> {
        let counter = self.new_counter(&quoted(&call.receiver), call.method.span());
        let position = Expr::Variable(counter);
        let assignment = self.in_loop(None, counter, |this| {
            let value = value(this, &position)?;
            let spot = this.element_of(row, &position);
            this.note_fill(&spot)?;
            let (place, ty) = this.place(spot, Usage::Write, &call.receiver)?;
            let value = this.converted(value, ty);
            Ok(this.assign(place, "=", value))
        })?;
        out.push(Stmt::Loop(self.loop_to(counter, row.view.length.clone(), vec![assignment])));
        Ok(Expr::Block(out, None))
    }
}

//! The methods that change a slice or a `Vec`, as assignments to its elements.

use super::outer::Path;
use super::patterns::Item;
use super::place::{Root, Spot};
use super::shape::Shape;
use super::{Lowerer, quoted, unbracketed};
use crate::ir::{Expr, Form, Loop, Range, Stmt, TypeId, Usage, VariableKind};
use crate::names::{code, witness};
use crate::refusal::{Refusal, refuse};

impl Lowerer<'_> {
    pub(super) fn push(
        &mut self,
        call: &syn::ExprMethodCall,
        value: &syn::Expr,
    ) -> Result<Expr, Refusal> {
        let (mut spot, lowered) = (self.spot(&call.receiver)?, self.expr(value)?);
        let (receiver, method) = (&call.receiver, &call.method);
        if let Some(path) = spot.path() {
            let ty = self.new_type(format!("`{}`", quoted(value)));
            self.hint_argument(ty, call, value);
            return Ok(Expr::Block(self.pushed(path.clone(), lowered, ty, receiver)?, None));
        }
        if !spot.is_mutable {
            refuse!("`{}` is pushed to, but is not declared `mut`", quoted(receiver));
        }
        spot.reference = None;
        let (place, ty) = self.place(spot, Usage::Update, receiver)?;
        self.demand_container(ty);
        let vec = self.apply(Form::Borrow { is_mutable: true }, code!(__operand), vec![place]);
        Ok(self.apply(Form::Build, code!(__operand.#method(__operand)), vec![vec, lowered]))
    }

    /// Gives `ty` the type of a method's one parameter, to which `argument` may be coerced.
    fn hint_argument(&mut self, ty: TypeId, call: &syn::ExprMethodCall, argument: &syn::Expr) {
        let (receiver, method, own) = (&call.receiver, &call.method, witness(ty));
        self.typing
            .extend(code!(let _ = #receiver.#method(#own.__cenju_sample()); #own.pass(#argument);));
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
    ) -> Result<Vec<Stmt>, Refusal> {
        let array = self.array(&path, true)?;
        let (count, slot, item) = (
            self.push_counter(array),
            self.new_type(format!("an element of `{}`", path.name)),
            witness(ty),
        );
        self.hint(slot, &code!(::core::mem::MaybeUninit::new(#item.__cenju_sample())));
        let value = self.typed(value, ty);
        let value =
            self.apply(Form::Build, code!(::core::mem::MaybeUninit::new(__operand)), vec![value]);
        let spot =
            Spot::new(Root::Outer(path), None, String::new()).element(Expr::Variable(count), slot);
        let (place, _) = self.place(spot, Usage::Write, site)?;
        let one = self.number(1);
        Ok(vec![
            Stmt::Assign { place, operator: self.operator("="), value },
            self.assign(count, "+=", one),
        ])
    }

    pub(super) fn fill(
        &mut self,
        call: &syn::ExprMethodCall,
        value: &syn::Expr,
    ) -> Result<Expr, Refusal> {
        let (mut out, receiver) = (Vec::new(), &call.receiver);
        let row = self.row(receiver, true, true, &mut out)?;
        self.demand_slice_method(call, row.container, row.element);
        let lowered = self.expr(value)?;
        let ty = self.new_type(format!("`{}`", quoted(value)));
        self.hint_argument(ty, call, value);
        self.demand_plain_clone(ty);
        let (lowered, span) = (self.typed(lowered, ty), call.method.span());
        let filler = self.new_variable_of(ty, "filler".to_owned(), VariableKind::Local, span);
        out.push(Stmt::Let { variable: filler, annotation: None, value: Some(lowered) });
        self.assign_each(call, &row, out, |this, _| Ok(this.copied(Expr::Variable(filler), ty)))
    }

    pub(super) fn copy_from_slice(
        &mut self,
        call: &syn::ExprMethodCall,
        source: &syn::Expr,
    ) -> Result<Expr, Refusal> {
        let source = if let syn::Expr::Reference(reference) = unbracketed(source) {
            &reference.expr
        } else {
            source
        };
        let mut out = Vec::new();
        let named = self.name_array_literal(source, &mut out)?;
        let source = named.as_ref().unwrap_or(source);
        let (to, from) = (
            self.row(&call.receiver, true, true, &mut out)?,
            self.row(source, false, true, &mut out)?,
        );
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
    ) -> Result<Expr, Refusal> {
        let (mut out, site) = (Vec::new(), &*call.receiver);
        let row = self.row(site, true, true, &mut out)?;
        self.demand_slice_method(call, row.container, row.element);
        let positions = [
            self.pinned_usize(subscripts[0], &mut out)?,
            self.pinned_usize(subscripts[1], &mut out)?,
        ];
        let mut values = Vec::new();
        for position in &positions {
            out.push(self.index_check(
                &row.spot,
                position,
                &row.view.length,
                call.method.span(),
            )?);
            let spot = self.element_of(&row, position);
            let value = self.natural(Item::Copy(Box::new(spot)), site)?;
            values.push(Expr::Variable(self.temporary("swapped", value, &mut out)));
        }
        for (position, value) in positions.iter().zip(values.into_iter().rev()) {
            let spot = self.element_of(&row, position);
            out.push(Stmt::Assign {
                place: self.place(spot, Usage::Write, site)?.0,
                operator: self.operator("="),
                value,
            });
        }
        Ok(Expr::Block(out, None))
    }

    fn assign_each(
        &mut self,
        call: &syn::ExprMethodCall,
        row: &super::streams::Row,
        mut out: Vec<Stmt>,
        value: impl FnOnce(&mut Self, &Expr) -> Result<Expr, Refusal>,
    ) -> Result<Expr, Refusal> {
        let counter = self.new_variable_of(
            TypeId::USIZE,
            quoted(&call.receiver),
            VariableKind::Counter,
            call.method.span(),
        );
        let position = Expr::Variable(counter);
        let assignment = self.in_loop(None, counter, |this| {
            let value = value(this, &position)?;
            let spot = this.element_of(row, &position);
            this.note_fill(&spot)?;
            let (place, ty) = this.place(spot, Usage::Write, &call.receiver)?;
            Ok(Stmt::Assign {
                place,
                operator: this.operator("="),
                value: this.converted(value, ty),
            })
        })?;
        let range = Range {
            start: self.number(0),
            end: Some(row.view.length.clone()),
            is_inclusive: false,
            adaptors: Vec::new(),
        };
        out.push(Stmt::Loop(Loop { counter, range: Some(range), body: vec![assignment] }));
        Ok(Expr::Block(out, None))
    }
}

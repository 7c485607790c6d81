//! The methods that change a slice or a `Vec`, as assignments to its elements.

use syn::ExprMethodCall;

use crate::front::lower::Lowerer;
use crate::front::lower::iterators::SliceView;
use crate::front::lower::patterns::RValue;
use crate::front::lower::places::{AccessPath, LValue, Root};
use crate::front::resolve::ApproxTy;
use crate::front::syntax::{quoted, unbracketed};
use crate::ir::{Expr, Stmt, TypeId, Usage};
use crate::names::code;
use crate::refusal::{Result, refuse};

impl Lowerer<'_> {
    pub(crate) fn push(&mut self, call: &ExprMethodCall, value: &syn::Expr) -> Result<Expr> {
        self.check_standard(&call.receiver)?;
        let (mut lvalue, lowered) = (self.lvalue(&call.receiver)?, self.expr(value)?);
        let (receiver, method) = (&call.receiver, &call.method);
        if let Some(path) = lvalue.path() {
            let ty = self.type_for(value);
            self.hint_argument(ty, call, value);
            if self.guesses.in_place && !lvalue.is_mutable {
                refuse!("`{}` is pushed to, but is not declared `mut`", quoted(receiver));
            }
            return Ok(Expr::Block(self.pushed(path.clone(), lowered, ty, receiver)?, None));
        }
        if !lvalue.is_mutable {
            refuse!("`{}` is pushed to, but is not declared `mut`", quoted(receiver));
        }
        lvalue.reference = None;
        let (place, ty) = self.place(lvalue, Usage::Update, receiver)?;
        self.demand_container(ty);
        let vec = self.address(true, code!(__operand), place);
        Ok(self.build(code!(__operand.#method(__operand)), [vec, lowered]))
    }

    /// Gives `ty` the type of a method's one parameter, to which `argument` may be coerced.
    fn hint_argument(&mut self, ty: TypeId, call: &ExprMethodCall, argument: &syn::Expr) {
        let ExprMethodCall { receiver, method, .. } = call;
        self.typing
            .extend(code!(let _ = #receiver.#method(#ty.__cenju_sample()); #ty.pass(#argument);));
        if matches!(self.approx(argument), ApproxTy::Reference { .. }) {
            self.demand_plain_coercion(argument, ty);
        }
    }

    /// A push is a write to the spare capacity of the `Vec`, and an increment of a count.
    pub(crate) fn pushed(
        &mut self,
        path: AccessPath,
        value: Expr,
        ty: TypeId,
        site: &syn::Expr,
    ) -> Result<Vec<Stmt>> {
        if self.guesses.in_place {
            return self.pushed_in_place(&path, value, ty);
        }
        let array = self.array(&path, true)?;
        let count = self.push_counter(array);
        let slot = self.new_type(format!("an element of `{}`", path.name));
        self.hint(slot, &code!(::core::mem::MaybeUninit::new(#ty.__cenju_sample())));
        let value = self.source.typed(value, ty);
        let value = self.build(code!(::core::mem::MaybeUninit::new(__operand)), [value]);
        let lvalue = LValue::new(Root::Outer(path), None, String::new())
            .element(Expr::Variable(count), slot);
        let (place, _) = self.place(lvalue, Usage::Write, site)?;
        Ok(vec![self.assign(place, "=", value), self.increment(count)])
    }

    /// A push whose place in the list is not known in advance.
    fn pushed_in_place(&mut self, path: &AccessPath, value: Expr, ty: TypeId) -> Result<Vec<Stmt>> {
        if self.sight().has_rival_method("push", &ApproxTy::Unknown) {
            refuse!("a trait has a method `push`");
        }
        self.revision.appended.insert(path.name.clone());
        let list = self.outer_value(path, Usage::Update, None)?;
        self.demand_container(self.region[list].ty);
        let (list, value) = (
            self.address(true, code!(__operand), Expr::Variable(list)),
            self.source.typed(value, ty),
        );
        Ok(vec![Stmt::Eval(self.build(code!(__operand.push(__operand)), [list, value]))])
    }

    pub(crate) fn fill(&mut self, call: &ExprMethodCall, value: &syn::Expr) -> Result<Expr> {
        let (mut out, receiver) = (Vec::new(), &call.receiver);
        let row = self.slice_view(receiver, true, true, &mut out)?;
        self.demand_slice_method(call, &row);
        let lowered = self.expr(value)?;
        let ty = self.type_for(value);
        self.hint_argument(ty, call, value);
        self.demand_plain_clone(ty);
        let (lowered, span) = (self.source.typed(lowered, ty), call.method.span());
        let filler = self.new_local(ty, "filler", span);
        out.push(Stmt::Let { variable: filler, annotation: None, value: Some(lowered) });
        self.assign_each(call, &row, out, |this, _| Ok(this.copied(Expr::Variable(filler), ty)))
    }

    pub(crate) fn copy_from_slice(&mut self, call: &ExprMethodCall) -> Result<Expr> {
        let source = match unbracketed(&call.args[0]) {
            syn::Expr::Reference(reference) => &reference.expr,
            other => other,
        };
        let mut out = Vec::new();
        let named = self.name_array_literal(source, &mut out)?;
        let source = named.as_ref().unwrap_or(source);
        let to = self.slice_view(&call.receiver, true, true, &mut out)?;
        let from = self.slice_view(source, false, true, &mut out)?;
        self.demand_slice_method(call, &to);
        let lengths = [&to.view.length, &from.view.length];
        let (condition, method) = (self.binary(lengths[0], "==", lengths[1]), &call.method);
        let blank = code!(__cenju::blank(__operand));
        let failure = code!(as method.span() => #blank.#method(#blank));
        out.push(self.requirement(None, condition, failure, lengths));
        self.assign_each(call, &to, out, |this, position| {
            let lvalue = this.element_of(&from, position);
            this.materialise(RValue::Copy(Box::new(lvalue)), source)
        })
    }

    pub(crate) fn swap_elements(&mut self, call: &ExprMethodCall) -> Result<Expr> {
        let (mut out, site) = (Vec::new(), &*call.receiver);
        let row = self.slice_view(site, true, true, &mut out)?;
        self.demand_slice_method(call, &row);
        let [left, right] = [0, 1].map(|own| self.spill_usize(&call.args[own], &mut out));
        let (positions, span) = ([left?, right?], call.method.span());
        let mut values = Vec::new();
        for position in &positions {
            out.push(self.index_check(&row.lvalue, position, &row.view.length, span)?);
            let lvalue = self.element_of(&row, position);
            let value = self.materialise(RValue::Copy(Box::new(lvalue)), site)?;
            values.push(Expr::Variable(self.temporary("swapped", value, &mut out)));
        }
        for (position, value) in positions.iter().zip(values.into_iter().rev()) {
            let lvalue = self.element_of(&row, position);
            let (place, _) = self.place(lvalue, Usage::Write, site)?;
            out.push(self.assign(place, "=", value));
        }
        Ok(Expr::Block(out, None))
    }

    fn assign_each(
        &mut self,
        call: &ExprMethodCall,
        row: &SliceView,
        mut out: Vec<Stmt>,
        value: impl FnOnce(&mut Self, &Expr) -> Result<Expr>,
    ) -> Result<Expr> {
        let counter = self.new_counter(&quoted(&call.receiver), call.method.span());
        let position = Expr::Variable(counter);
        let assignment = self.in_loop(None, counter, |this| {
            let value = value(this, &position)?;
            let lvalue = this.element_of(row, &position);
            this.note_fill(&lvalue)?;
            let (place, ty) = this.place(lvalue, Usage::Write, &call.receiver)?;
            let value = this.converted(value, ty);
            Ok(this.assign(place, "=", value))
        })?;
        out.push(Stmt::Loop(self.loop_to(counter, row.view.length.clone(), vec![assignment])));
        Ok(Expr::Block(out, None))
    }
}

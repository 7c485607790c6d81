//! Lowers expressions.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{BinOp, Lit, Pat, UnOp};

use super::patterns::binds_nothing;
use super::{Lowerer, MOST_OPERATIONS, check_limit};
use crate::front::resolve::ApproxTy;
use crate::front::syntax::{
    as_match, check_attributes, is_place, is_unit_variant, names_in, quoted, quoted_whole,
    split_tail, unbracketed, value_symbol,
};
use crate::ir::{Apply, Arm, Expr, Form, Number, Operation, Operator, Takes, TypeId};
use crate::names::code;
use crate::refusal::{Result, refuse};

impl Lowerer<'_> {
    pub(super) fn expr(&mut self, expr: &syn::Expr) -> Result<Expr> {
        let lower = |this: &mut Self| {
            this.nested(|this| {
                this.writing(false, |this| {
                    this.through_accessors(expr, |this, expr| this.expr_here(unbracketed(expr)))
                })
            })
        };
        let value = self.or_verbatim(expr, lower, |_, value| value);
        value
            .inspect(|value| self.locate(value, || unbracketed(expr).span()))
            .map_err(|refusal| refusal.or_at(expr.span()))
    }

    pub(super) fn exprs<'e>(
        &mut self,
        all: impl Iterator<Item = &'e syn::Expr>,
    ) -> Result<Vec<Expr>> {
        all.map(|expr| self.expr(expr)).collect()
    }

    /// An expression that an operator is applied to.
    pub(super) fn operand(&mut self, expr: &syn::Expr) -> Result<Expr> {
        Ok(self.typed_operand(expr, false)?.0)
    }

    /// The same, with its type as for [`Operation::ty`].
    pub(super) fn typed_operand(
        &mut self,
        expr: &syn::Expr,
        is_compared: bool,
    ) -> Result<(Expr, Option<TypeId>)> {
        let (value, ty) = if is_place(expr) {
            let read =
                |this: &mut Self| this.lvalue(expr).and_then(|lvalue| this.read(lvalue, expr));
            let typed = |this: &mut Self, value| {
                let ty = this.type_for(expr);
                (this.source.typed(value, ty), ty)
            };
            // A comparison borrows its operands, which need not be `Copy`.
            let may_be_moved = !is_compared || self.approx(expr).number().is_some();
            if may_be_moved { self.or_verbatim(expr, read, typed) } else { read(self) }
                .map_err(|refusal| refusal.or_at(expr.span()))?
        } else {
            let value = self.expr(expr)?;
            if is_surely_arithmetic(&value) {
                let ty = self.type_of_number(&value);
                return Ok((value, ty));
            }
            let ty = self.type_for(expr);
            (self.source.typed(value, ty), ty)
        };
        self.check_operator(expr)?;
        self.demand_arithmetic(ty);
        // Code that has been reread is kept only if it cannot panic, as arithmetic on floats cannot.
        let is_float =
            self.reread.is_some() && self.approx(expr) == ApproxTy::Number(Number::Float);
        if is_float {
            self.demand_class(ty, "Float", "is not a float");
        }
        Ok((value, (!is_float).then_some(ty)))
    }

    /// A type that is an integer if the value is. `None` if it is surely a float.
    pub(super) fn type_of_number(&self, value: &Expr) -> Option<TypeId> {
        let known = match value {
            Expr::Literal { integer: None, .. } => Some(None),
            Expr::Variable(id) => Some(Some(self.region[*id].ty)),
            Expr::Element(access) if access.field.is_none() => Some(Some(access.element)),

            Expr::Apply(Apply { form: Form::Identity(ty) | Form::Cast { ty, .. }, .. }) => {
                Some(Some(*ty))
            }
            Expr::Apply(Apply { form: Form::Method("constant" | "new", _), .. }) => Some(None),
            Expr::Apply(Apply { form: Form::Method("to_bits" | "from", _), .. }) => None,
            _ if value.is_arithmetic() => {
                value.token().and_then(|own| Some(self.region.operations.get(&own)?.ty))
            }
            Expr::If { then: inner, .. } | Expr::Block(_, Some(inner)) => {
                Some(self.type_of_number(inner))
            }
            _ => None,
        };
        known.unwrap_or(Some(TypeId::USIZE))
    }

    /// An operator of the user's, in an expression that begins at `start`.
    pub(super) fn written_operator(
        &mut self,
        symbol: &'static str,
        operator: &impl ToTokens,
        start: Span,
        ty: Option<TypeId>,
    ) -> Operator {
        let (token, site) = (self.intern_operation(operator), operator.span().located_at(start));
        self.region.operations.insert(token, Operation { site, ty });
        Operator { symbol, token }
    }

    /// As [`Self::apply`], for a function of numbers that the user calls at `site`.
    pub(super) fn operation(
        &mut self,
        form: Form,
        template: TokenStream,
        operands: Vec<Expr>,
        site: Span,
        ty: Option<TypeId>,
    ) -> Expr {
        let template = self.intern_operation(&template);
        self.region.operations.insert(template, Operation { site, ty });
        Expr::Apply(Apply { form, template, operands })
    }

    /// Says at compile time what a probe would find out later.
    pub(super) fn check_operator(&mut self, operand: &syn::Expr) -> Result<()> {
        let approx = self.approx(operand);
        self.expect_operator(&approx);
        self.check_operand(&approx)?;
        if let ApproxTy::Named(named) = approx.pointee()
            && let name = &named.name
            && self.scope.module.defines(name)
            && !self.region.has_pure_operators
            && !self.revision.has_operators
        {
            refuse!("the loop uses an operator of `{name}`");
        }
        Ok(())
    }

    /// A side of a comparison with a variant, and its type.
    fn compared(&mut self, side: &syn::Expr) -> Result<(Expr, TypeId)> {
        if is_place(side) {
            let lvalue = self.lvalue(side)?;
            return self.inspected(lvalue, side);
        }
        let value = match is_unit_variant(side) {
            true => self.build(side.to_token_stream(), []),
            false => self.expr(side)?,
        };
        let ty = self.type_for(side);
        Ok((self.source.typed(value, ty), ty))
    }

    fn reference(&mut self, reference: &syn::ExprReference, whole: &syn::Expr) -> Result<Expr> {
        let lvalue =
            self.writing(reference.mutability.is_some(), |this| this.lvalue(&reference.expr))?;
        let is_slice = lvalue.slice.is_some();
        if lvalue.reference.is_some() {
            let (inner, _) = self.read(lvalue, &reference.expr)?;
            let mutability = &reference.mutability;
            return Ok(self.address(false, code!((&#mutability __operand)), inner));
        }
        let value = self.borrow(lvalue, reference.mutability.is_some(), &reference.expr)?;
        // Only as the user has spelt it is `&[1.0, 2.0]` sure to become a constant, and to live for ever.
        if !names_in(whole.to_token_stream()).iter().any(|name| self.is_local(name)) {
            let template = code!(({ if false && __cenju::never() { let _ = __operand; } #whole }));
            return Ok(self.build(template, [value]));
        }
        if !is_slice {
            return Ok(value);
        }
        let ty = self.hinted(whole);
        Ok(self.converted(value, ty))
    }

    fn expr_here(&mut self, expr: &syn::Expr) -> Result<Expr> {
        Ok(match expr {
            _ if is_place(expr) => {
                let lvalue = self.lvalue(expr)?;
                self.read(lvalue, expr)?.0
            }
            syn::Expr::Lit(syn::ExprLit { lit, .. }) => {
                let integer = match lit {
                    Lit::Int(integer) if !integer.suffix().starts_with('f') => {
                        integer.base10_parse().ok()
                    }
                    _ => None,
                };
                Expr::Literal { token: self.intern(lit), text: quoted_whole(lit), integer }
            }
            syn::Expr::Path(variant) => {
                let value = self.build(variant.to_token_stream(), []);
                self.without_destructor(value, variant)
            }
            // A dereference is a place.
            syn::Expr::Unary(syn::ExprUnary { op, expr, .. }) => {
                let symbol = if matches!(op, UnOp::Neg(_)) { "-" } else { "!" };
                let (operand, ty) = self.typed_operand(expr, false)?;
                Expr::Unary(self.written_operator(symbol, op, op.span(), ty), Box::new(operand))
            }
            syn::Expr::Binary(binary @ syn::ExprBinary { left, right, .. })
                if compares_with_variant(binary) =>
            {
                let (symbol, token) =
                    (value_symbol(&binary.op).expect("it compares"), self.intern(&binary.op));
                let [(one, first), (other, second)] = [self.compared(left)?, self.compared(right)?];
                let (ty, variant) =
                    if is_unit_variant(right) { (first, second) } else { (second, first) };
                self.demand_plain_comparison(ty, variant);
                Expr::Binary(Box::new(one), Operator { symbol, token }, Box::new(other))
            }
            syn::Expr::Binary(binary) if value_symbol(&binary.op).is_some() => {
                self.operations(expr)?
            }
            syn::Expr::Reference(reference) => self.reference(reference, expr)?,
            syn::Expr::Cast(cast) => self.cast(cast)?,
            syn::Expr::MethodCall(call) if self.is_for_analysis() => self.opaque_method(call)?,
            syn::Expr::Call(call) if self.is_for_analysis() => self.opaque_call(call)?,
            syn::Expr::MethodCall(call) => self.method_call(call)?,
            syn::Expr::Call(call) => self.call(call)?,
            syn::Expr::Macro(call) => self.macro_call(&call.mac)?,
            syn::Expr::Tuple(tuple) => self.list(&tuple.elems, |holes| code!((#holes)))?,
            syn::Expr::Array(array) => self.list(&array.elems, |holes| code!([#holes]))?,
            syn::Expr::Repeat(syn::ExprRepeat { expr, len, .. }) => {
                let item = self.expr(expr)?;
                self.build(code!([__operand; #len]), [item])
            }
            syn::Expr::Struct(literal) => self.structure(literal)?,
            syn::Expr::If(branch) => match (as_match(branch), &branch.else_branch) {
                (Some(choice), _) => self.match_expr(&choice, Self::expr)?,
                (_, Some((_, otherwise))) => {
                    check_attributes(&branch.attrs)?;
                    let condition = Box::new(self.expr(&branch.cond)?);
                    let then = Box::new(self.block(&branch.then_branch)?);
                    Expr::If { condition, then, otherwise: Box::new(self.expr(otherwise)?) }
                }
                _ => Expr::Block(self.unit(expr)?, None),
            },
            syn::Expr::Match(choice) => self.match_expr(choice, Self::expr)?,
            syn::Expr::Block(block) if block.label.is_none() => {
                check_attributes(&block.attrs)?;
                self.block(&block.block)?
            }
            syn::Expr::Unsafe(block) => {
                self.note_unsafe();
                self.block(&block.block)?
            }
            _ => Expr::Block(self.unit(expr)?, None),
        })
    }

    /// `a + b + c` is as deep as it is long, so it is lowered without recursion.
    fn operations(&mut self, mut first: &syn::Expr) -> Result<Expr> {
        let mut rest = Vec::new();
        while let syn::Expr::Binary(binary) = unbracketed(first)
            && let Some(symbol) = value_symbol(&binary.op)
            && !compares_with_variant(binary)
        {
            rest.push((symbol, binary));
            first = &binary.left;
        }
        self.open_operations += rest.len();
        let limit = self.scaled(MOST_OPERATIONS);
        check_limit(self.open_operations, limit, "an expression has", "operators in a row")?;
        let operand = |this: &mut Self, operand, symbol: &str| {
            this.typed_operand(operand, matches!(symbol, "==" | "!=" | "<" | "<=" | ">" | ">="))
        };
        let ((mut value, mut ty), start) =
            (operand(self, first, rest[rest.len() - 1].0)?, first.span());
        let mut left = start;
        for &(symbol, binary) in rest.iter().rev() {
            let (right, other) = operand(self, &binary.right, symbol)?;
            // The user's operators may take any mix of types, and a literal has that of its partner.
            ty = match (ty, other) {
                (Some(TypeId::USIZE), _) if !matches!(symbol, "<<" | ">>") => other,
                (None, _) if self.region.has_pure_operators => other,
                (_, None) if !self.region.has_pure_operators => None,
                _ => ty,
            };
            let operator = self.written_operator(symbol, &binary.op, start, ty);

            value = Expr::Binary(Box::new(value), operator, Box::new(right));
            if let syn::Expr::Paren(paren) = &*binary.left {
                left = paren.paren_token.span.open();
            }
            self.locate(&value, || left.join(binary.right.span()).unwrap_or(left));
        }
        self.open_operations -= rest.len();
        Ok(value)
    }

    pub(super) fn note_unsafe(&mut self) {
        self.source.is_unsafe = true;
        self.source.has_unsafe_block = true;
    }

    pub(super) fn block(&mut self, block: &syn::Block) -> Result<Expr> {
        let (value, typing) = self.scoped(|this| {
            let (stmts, tail) = split_tail(block);
            let stmts = this.sequence(stmts)?;
            Ok(match tail.map(|tail| this.expr(tail)).transpose()? {
                Some(tail) if stmts.is_empty() => tail,
                tail => Expr::Block(stmts, tail.map(Box::new)),
            })
        })?;
        self.typing.extend(code!({ #typing }));
        Ok(value)
    }

    /// `template` is given the placeholders, each with a comma.
    pub(super) fn list<'e>(
        &mut self,
        items: impl IntoIterator<Item = &'e syn::Expr>,
        template: impl FnOnce(TokenStream) -> TokenStream,
    ) -> Result<Expr> {
        let operands = self.exprs(items.into_iter())?;
        let holes = operands.iter().map(|_| code!(__operand,)).collect();
        Ok(self.build(template(holes), operands))
    }

    fn structure(&mut self, literal: &syn::ExprStruct) -> Result<Expr> {
        if literal.qself.is_some() {
            refuse!("the loop contains `{}`", quoted(literal));
        }
        literal.fields.iter().try_for_each(|field| check_attributes(&field.attrs))?;
        let (path, members) = (&literal.path, literal.fields.iter().map(|field| &field.member));
        let rest = literal.rest.as_ref().map(|_| code!(..__operand));
        let template = code!((#path { #(#members: __operand,)* #rest }));
        let values = literal.fields.iter().map(|field| &field.expr).chain(literal.rest.as_deref());
        let value = self.list(values, |_| template)?;
        Ok(self.without_destructor(value, path))
    }

    /// A destructor is the user's code, and could do anything.
    pub(super) fn without_destructor(&mut self, value: Expr, name: &impl ToTokens) -> Expr {
        let ty = self.new_type(format!("the type of `{}`", quoted(name)));
        self.inferred.name(name);
        self.demand_plain_drop(ty, &ApproxTy::Unknown);
        self.source.typed(value, ty)
    }

    fn cast(&mut self, cast: &syn::ExprCast) -> Result<Expr> {
        let mut target = &*cast.ty;
        while let syn::Type::Group(group) = target {
            target = &group.elem;
        }
        let name = quoted(target);
        let is_name = matches!(target, syn::Type::Path(path) if path.path.segments.iter().all(|segment| segment.arguments.is_none()));
        if !is_name && !self.is_for_analysis() {
            refuse!("the loop casts to `{name}`");
        }
        let ty = self.spelt_type(target, &name);
        let form = Form::Cast { ty, is_to_float: name == "f32" || name == "f64" };
        let operand = self.expr(&cast.expr)?;
        Ok(self.apply(form, code!((__operand as #target)), [operand]))
    }

    pub(super) fn spelt_type(&mut self, spelling: &syn::Type, name: &str) -> TypeId {
        let key = format!("as {}", quoted_whole(spelling));
        if let Some(&ty) = self.place_types.get(&key) {
            return ty;
        }
        let (ty, token) = (self.new_type(format!("`{name}`")), self.intern(spelling));
        self.source.spelt.push((ty, token));
        self.place_types.insert(key, ty);
        self.demand_arithmetic(ty);
        ty
    }

    /// `body` lowers the body of an arm.
    pub(super) fn match_expr(
        &mut self,
        choice: &syn::ExprMatch,
        body: fn(&mut Self, &syn::Expr) -> Result<Expr>,
    ) -> Result<Expr> {
        check_attributes(&choice.attrs)?;
        let unguarded = |arm: &syn::Arm| match &arm.pat {
            Pat::Guard(guarded) => ((*guarded.pat).clone(), Some((*guarded.guard).clone())),
            pattern => (pattern.clone(), None),
        };
        let patterns: Vec<_> = choice.arms.iter().map(unguarded).collect();
        let binds = patterns.iter().any(|(pattern, _)| !binds_nothing(pattern));
        if binds
            && self.may_keep_code()
            && is_place(&choice.expr)
            && self.approx(&choice.expr).is_foreign()
        {
            refuse!("`{}` may not be `Copy`", quoted(&choice.expr));
        }
        let scrutinee = match is_place(&choice.expr) && !binds {
            true => {
                self.lvalue(&choice.expr).and_then(|lvalue| self.inspected(lvalue, &choice.expr))?.0
            }
            false => self.expr(&choice.expr)?,
        };
        let (mut arms, mut typings) = (Vec::new(), TokenStream::new());
        for (arm, (pattern, guard)) in choice.arms.iter().zip(&patterns) {
            check_attributes(&arm.attrs)?;
            let (lowered, typing) = self.scoped(|this| {
                let variables = this.bind_arm(pattern)?;
                let guard = guard.as_ref().map(|guard| this.expr(guard)).transpose()?;
                let (body, takes) = (body(this, &arm.body)?, takes(pattern));
                Ok(Arm { pattern: this.intern(pattern), takes, variables, guard, body })
            })?;
            arms.push(lowered);
            let guard = guard.iter();
            typings.extend(code!(#pattern #(if #guard)* => { #typing }));
        }
        let value = &choice.expr;
        self.typing.extend(code!(match #value { #typings }));
        Ok(Expr::Match(Box::new(scrutinee), arms))
    }

    /// What is known of a variable's type also holds for the `sum` that gives it its value.
    pub(super) fn guess_number(&mut self, value: &Expr, number: Option<Number>) {
        match value.bare() {
            Expr::Variable(id) => {
                self.region.variables[id.0].number = self.region[*id].number.or(number)
            }
            Expr::Block(_, Some(tail)) => self.guess_number(tail, number),
            _ => {}
        }
    }
}

fn takes(pattern: &Pat) -> Takes {
    match pattern {
        Pat::Wild(_) => Takes::All,
        Pat::Lit(syn::ExprLit { lit: Lit::Int(value), .. }) => match value.base10_parse() {
            Ok(value @ 0..=127) => Takes::Integer(value),
            _ => Takes::Some,
        },
        _ => Takes::Some,
    }
}

/// Operators and standard methods give numbers when they are given numbers.
fn is_surely_arithmetic(value: &Expr) -> bool {
    match value {
        Expr::Literal { text, .. } => !text.ends_with('"'),
        Expr::Unary(..) | Expr::Binary(..) | Expr::Extent(..) => true,
        Expr::Apply(Apply { form: Form::Method(name, _), .. }) => Form::gives_number(name),
        Expr::Apply(apply) => matches!(apply.form, Form::Cast { .. }),
        Expr::If { then, otherwise, .. } => {
            is_surely_arithmetic(then) || is_surely_arithmetic(otherwise)
        }
        Expr::Block(_, Some(tail)) => is_surely_arithmetic(tail),
        _ => false,
    }
}

fn compares_with_variant(binary: &syn::ExprBinary) -> bool {
    matches!(binary.op, BinOp::Eq(_) | BinOp::Ne(_))
        && (is_unit_variant(&binary.left) || is_unit_variant(&binary.right))
}

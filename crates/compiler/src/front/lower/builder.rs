//! Makes the nodes of the IR that the user did not write: temporaries, checks and index arithmetic.

use proc_macro2::{Ident, Literal, Span, TokenStream};

use super::Lowerer;
use crate::ir::{
    Apply, ArrayId, Expr, Form, Loop, Node, Operator, Range, Requirement, Speed, Stmt, Token,
    TypeId, Variable, VariableId, VariableKind,
};
use crate::names::{code, copyable};
use crate::refusal::Result;

impl Lowerer<'_> {
    /// A variable with a type of its own, which rustc will infer.
    pub(super) fn new_variable(
        &mut self,
        name: &str,
        kind: VariableKind,
        span: Span,
    ) -> VariableId {
        let ty = self.new_type(format!("`{name}`"));
        self.add(name, ty, kind, span)
    }

    fn add(&mut self, name: &str, ty: TypeId, kind: VariableKind, span: Span) -> VariableId {
        self.region.variables.push(Variable { name: name.into(), ty, kind, number: None, span });
        VariableId(self.region.variables.len() - 1)
    }

    pub(super) fn new_local(&mut self, ty: TypeId, name: &str, span: Span) -> VariableId {
        self.add(name, ty, VariableKind::Local, span)
    }

    /// A loop counter of the type `usize`.
    pub(super) fn new_counter(&mut self, name: &str, span: Span) -> VariableId {
        self.add(name, TypeId::USIZE, VariableKind::Counter, span)
    }

    /// Evaluates `value` once, at the end of `out`.
    pub(super) fn temporary(&mut self, name: &str, value: Expr, out: &mut Vec<Stmt>) -> VariableId {
        self.annotated(name, None, value, out)
    }

    /// As [`Self::temporary`], with the type that the user wrote for it.
    pub(super) fn annotated(
        &mut self,
        name: &str,
        annotation: Option<Token>,
        value: Expr,
        out: &mut Vec<Stmt>,
    ) -> VariableId {
        let variable = self.new_variable(name, VariableKind::Local, Span::call_site());
        out.push(Stmt::Let { variable, annotation, value: Some(value) });
        variable
    }

    /// As [`Self::temporary`], for a `usize`. The result has no effects, so it can be cloned.
    pub(super) fn spill(&mut self, value: Expr, out: &mut Vec<Stmt>) -> Expr {
        if let Expr::Extent(..) = value {
            return value;
        }
        let variable = self.new_local(TypeId::USIZE, "index", Span::call_site());
        out.push(Stmt::Let { variable, annotation: None, value: Some(value) });
        Expr::Variable(variable)
    }

    pub(super) fn spill_usize(&mut self, value: &syn::Expr, out: &mut Vec<Stmt>) -> Result<Expr> {
        let value = self.subscript(value)?;
        Ok(self.spill(value, out))
    }

    /// Lowers an expression that a probe must show to be a `usize`.
    pub(super) fn subscript(&mut self, value: &syn::Expr) -> Result<Expr> {
        let value = self.expr(value)?;
        Ok(self.converted(value, TypeId::USIZE))
    }

    pub(super) fn assign(&mut self, place: Expr, symbol: &'static str, value: Expr) -> Stmt {
        Stmt::Assign { place, operator: self.operator(symbol), value }
    }

    pub(super) fn increment(&mut self, variable: VariableId) -> Stmt {
        let one = self.number(1);
        self.assign(Expr::Variable(variable), "+=", one)
    }

    /// `for counter in 0..end { body }`.
    pub(super) fn loop_to(&mut self, counter: VariableId, end: Expr, body: Vec<Stmt>) -> Loop {
        Loop { counter, range: Some(half_open(self.number(0), Some(end))), body }
    }

    /// A check of `condition`. `failure` is a template that panics.
    pub(super) fn requirement<'e>(
        &mut self,
        array: Option<ArrayId>,
        condition: Expr,
        failure: TokenStream,
        operands: impl IntoIterator<Item = &'e Expr>,
    ) -> Stmt {
        let failure = Some(self.build(failure, Vec::from_iter(operands.into_iter().cloned())));
        Stmt::Require(Requirement { failure, array, ..self.assumption(condition) })
    }

    /// A requirement that has no panic of its own, so that a guard must prove it.
    pub(super) fn assumption(&mut self, condition: Expr) -> Requirement {
        let id = self.intern_operation(&TokenStream::new());
        Requirement { id, condition, failure: None, array: None, is_for_debugging: false }
    }

    /// `template` has one `__operand` for each operand.
    pub(super) fn apply(
        &mut self,
        form: Form,
        template: TokenStream,
        operands: impl Into<Vec<Expr>>,
    ) -> Expr {
        Expr::Apply(Apply {
            form,
            template: self.intern_operation(&template),
            operands: operands.into(),
        })
    }

    /// An expression that runs none of the user's code.
    pub(super) fn build(&mut self, template: TokenStream, operands: impl Into<Vec<Expr>>) -> Expr {
        self.apply(Form::Build, template, operands)
    }

    /// A reference to `place`.
    pub(super) fn address(&mut self, is_mutable: bool, template: TokenStream, place: Expr) -> Expr {
        self.apply(Form::Borrow { is_mutable }, template, [place])
    }

    /// A function of numbers that costs about one instruction. The analyses know it by `name`.
    pub(super) fn intrinsic(
        &mut self,
        name: &'static str,
        template: TokenStream,
        operands: impl Into<Vec<Expr>>,
    ) -> Expr {
        self.apply(Form::Method(name, Speed::Quick), template, operands)
    }

    /// The same, for a value that might be of another type. A probe then keeps it from running.
    pub(super) fn converted(&mut self, value: Expr, to: TypeId) -> Expr {
        let is_literal = !Node::Expr(&value).any(|node| {
            !matches!(node, Node::Expr(Expr::Literal { text, .. }) if text.starts_with(char::is_numeric))
                && !matches!(node, Node::Expr(Expr::Binary(..) | Expr::Unary(..)))
        });
        let is_typed = matches!(value, Expr::Variable(id) if self.region[id].ty == to);
        if is_literal || is_typed {
            return self.source.typed(value, to);
        }
        let from = self.new_type(self.source.types[to.0].clone());
        self.demand_same(from, to);
        let template = code!((unsafe { #from.to(#to) }).convert(__operand));
        self.apply(Form::Identity(to), template, [value])
    }

    /// The value in a place, which compiles even if it cannot be copied.
    pub(super) fn copied(&mut self, place: Expr, ty: TypeId) -> Expr {
        self.source.copyables.insert(ty);
        let proof = copyable(ty);
        let has_address =
            place.root().is_some() || place.element().is_some_and(|own| !own.is_respelt);
        let copy = match place {
            // It may be a part of a packed struct.
            Expr::Apply(Apply { form: Form::Part(_), .. }) if has_address => {
                code!(({ let __place = &raw const __operand; unsafe { #proof.copy_field(__place) } }))
            }
            _ => code!(#proof.copy(&__operand)),
        };
        self.apply(Form::Identity(ty), code!(__cenju::Copied::get(&#copy)), [place])
    }

    /// A `usize`.
    pub(super) fn number(&mut self, value: usize) -> Expr {
        let mut literal = Literal::usize_suffixed(value);
        literal.set_span(Span::mixed_site());
        let (token, integer) = (self.intern(&literal), value.try_into().ok());
        Expr::Literal { token, text: value.to_string(), integer }
    }

    pub(super) fn operator(&mut self, symbol: &'static str) -> Operator {
        let mut tokens: Vec<_> = symbol.parse::<TokenStream>().into_iter().flatten().collect();
        tokens.iter_mut().for_each(|token| token.set_span(Span::mixed_site()));
        Operator { symbol, token: self.intern(&TokenStream::from_iter(tokens)) }
    }

    pub(super) fn binary(&mut self, left: &Expr, symbol: &'static str, right: &Expr) -> Expr {
        Expr::Binary(Box::new(left.clone()), self.operator(symbol), Box::new(right.clone()))
    }

    pub(super) fn sum(&mut self, left: &Expr, right: &Expr) -> Expr {
        match left {
            Expr::Literal { integer: Some(0), .. } => right.clone(),
            _ => self.binary(left, "+", right),
        }
    }

    pub(super) fn min(&mut self, left: &Expr, right: &Expr) -> Expr {
        self.of_usizes("min", "min", left, right)
    }

    /// A subtraction that stops at 0, but is not expected to.
    pub(super) fn saturating_sub(&mut self, left: &Expr, right: &Expr) -> Expr {
        self.of_usizes("excess", "saturating_sub", left, right)
    }

    pub(super) fn div_ceil(&mut self, left: &Expr, right: &Expr) -> Expr {
        self.of_usizes("div_ceil", "div_ceil", left, right)
    }

    pub(super) fn of_usizes(
        &mut self,
        name: &'static str,
        method: &str,
        left: &Expr,
        right: &Expr,
    ) -> Expr {
        let owner =
            if method == "min" { code!(::core::cmp) } else { code!(::core::primitive::usize) };
        let method = Ident::new(method, Span::mixed_site());
        let template = code!(#owner::#method(__operand, __operand));
        self.intrinsic(name, template, [left.clone(), right.clone()])
    }
}

pub(super) fn half_open(start: Expr, end: Option<Expr>) -> Range {
    Range { start, end, is_inclusive: false, adaptors: Vec::new() }
}

//! Turns whatever runs through an iterator into a counted loop.

mod indexed;
mod tuple_fold;

pub(crate) use indexed::SliceView;
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::ExprMethodCall;

use super::Lowerer;
use super::builder::half_open;
use super::patterns::RValue;
use super::places::{AccessPath, Origin};
use crate::front::resolve::{ApproxTy, first_type};
use crate::front::source::Output;
use crate::front::syntax::{called, quoted, unbracketed};
use crate::ir::{Adaptor, Expr, Form, Loop, Number, Range, Speed, Stmt, VariableId, VariableKind};
use crate::names::{code, known};
use crate::refusal::{Refusal, Result, refuse};

/// What a chain of iterators starts from.
fn source_name(iterator: &syn::Expr) -> String {
    match unbracketed(iterator) {
        syn::Expr::MethodCall(call) => source_name(&call.receiver),
        source => quoted(source),
    }
}

impl Lowerer<'_> {
    /// A region that is one expression.
    pub(crate) fn whole_value(
        &mut self,
        value: &syn::Expr,
        expected: Option<&syn::Type>,
    ) -> Result<Vec<Stmt>> {
        if let syn::Expr::MethodCall(call) = unbracketed(value) {
            if call.method == "collect" {
                return self.collect_outside(call, expected);
            } else if let Some(fold) =
                self.tuple_fold(call, (source_name(&call.receiver), call.method.span()))
            {
                let fold = fold?;
                self.region.outputs.extend(fold.totals);
                self.source.output = Some(Output::Tuple);
                return Ok(fold.stmts);
            }
        }
        let (lowered, mut out) = (self.expr(value)?, Vec::new());
        self.guess_number(&lowered, expected.and_then(|ty| self.approx_of_type(ty).number()));
        let variable = self.temporary("value", lowered, &mut out);
        self.region.outputs.push(variable);
        self.source.output = Some(Output::Variable);
        Ok(out)
    }

    /// A loop over `iterator`. `body` is given an item, and the iterator with its typing code inside.
    pub(crate) fn iterate(
        &mut self,
        iterator: &syn::Expr,
        (name, span): (String, Span),
        label: Option<&syn::Label>,
        body: impl FnOnce(&mut Self, RValue, ApproxTy, TokenStream) -> Result<Vec<Stmt>>,
    ) -> Result<Vec<Stmt>> {
        let mut out = Vec::new();
        let named = self.name_array_literal(iterator, &mut out)?;
        let (mut source, mut stages) = (named.as_ref().unwrap_or(iterator), Vec::new());
        while let syn::Expr::MethodCall(call) = unbracketed(source)
            && (call.method == "map" || call.method == "filter")
            && call.args.len() == 1
        {
            stages.push(call);
            source = &call.receiver;
        }

        let (counter, range, item, approx);
        if let Some(own) = self.range(source)? {
            counter = self.new_variable(&name, VariableKind::Counter, span);
            self.region.variables[counter.0].number = Some(Number::Integer);
            let ty = self.region[counter].ty;
            self.source.numbers.insert(ty);
            self.typing.extend(code!(for __counter in #source { #ty.is(&__counter); }));
            (range, item, approx) = (own, RValue::Variable(counter), ApproxTy::INTEGER);
        } else {
            let iter = match stages.is_empty() {
                true => self.indexed_iter(source, false, &mut out),
                false => self.chain(source, false, &mut out),
            };
            let iter = iter.map_err(|refusal| Refusal { is_in_iterator: true, ..refusal })?;
            counter = self.new_counter(&name, span);
            (item, approx) = self.nth(&iter.items, &Expr::Variable(counter));
            range = half_open(self.number(0), iter.length);
        }
        let tokens = if stages.is_empty() { source.to_token_stream() } else { code!((#source)) };
        let body = self.in_loop(label, counter, |this| {
            let can_be_repeated = !range.is_inclusive
                && range.adaptors.is_empty()
                && range.end.iter().chain([&range.start]).all(|own| this.is_repeatable(own));
            this.loops
                .last_mut()
                .into_iter()
                .for_each(|own| own.range = can_be_repeated.then(|| range.clone()));
            this.apply_stages(stages, item, approx, tokens, body)
        })?;
        let inner = self.without_step(Loop { counter, range: Some(range), body }, &mut out);
        out.push(Stmt::Loop(inner));
        Ok(out)
    }

    /// `for step in [-1, 1]` is `let steps = [-1, 1]; for step in steps`.
    pub(crate) fn name_array_literal(
        &mut self,
        iterator: &syn::Expr,
        out: &mut Vec<Stmt>,
    ) -> Result<Option<syn::Expr>> {
        let mut named = iterator.clone();
        let mut root = &mut named;
        while let syn::Expr::MethodCall(ExprMethodCall { receiver: expr, .. })
        | syn::Expr::Reference(syn::ExprReference { expr, mutability: None, .. })
        | syn::Expr::Paren(syn::ExprParen { expr, .. }) = root
        {
            root = expr;
        }
        if !matches!(root, syn::Expr::Array(_)) {
            return Ok(None);
        }
        let name = self.argument_name();
        out.extend(self.sequence(&[syn::parse_quote!(let #name = #root;)])?);
        *root = syn::parse_quote!(#name);
        Ok(Some(named))
    }

    /// Inlines the `map`s and `filter`s around `body`. The last of `stages` is applied first.
    fn apply_stages(
        &mut self,
        mut stages: Vec<&ExprMethodCall>,
        mut item: RValue,
        mut approx: ApproxTy,
        mut iterator: TokenStream,
        body: impl FnOnce(&mut Self, RValue, ApproxTy, TokenStream) -> Result<Vec<Stmt>>,
    ) -> Result<Vec<Stmt>> {
        let (mut out, mut filters) = (Vec::new(), Vec::new());
        while let Some(stage) = stages.pop() {
            let is_filter = stage.method == "filter";
            let argument = match is_filter {
                true => (RValue::Borrowed(Box::new(item.clone())), approx.clone().borrowed(false)),
                false => (item.clone(), approx.clone()),
            };
            let (closure, value) = self.apply_to(&stage.args[0], vec![argument], true, &mut out)?;
            let (value, result) = value.expect("a value was asked for");
            let method = &stage.method;
            iterator = code!(#iterator.#method(#closure));
            if is_filter {
                filters.push((std::mem::take(&mut out), value));
            } else {
                let number = result.number();
                self.guess_number(&value, number);
                (item, approx) = (self.evaluated(RValue::Value(value), &mut out), result);
            }
        }
        out.extend(body(self, item, approx, iterator)?);
        Ok(filters.into_iter().rfold(out, |then, (mut before, condition)| {
            before.push(Stmt::If { condition, then, otherwise: Vec::new() });
            before
        }))
    }

    /// A range, with at most a `rev` and a `step_by`. Its counter may be of any type.
    fn range(&mut self, iterator: &syn::Expr) -> Result<Option<Range>> {
        let (mut inner, mut calls) = (unbracketed(iterator), Vec::<&ExprMethodCall>::new());
        while let syn::Expr::MethodCall(call) = inner {
            let is_known = matches!(
                (&*call.method.to_string(), call.args.len()),
                ("rev" | "into_iter", 0) | ("step_by", 1)
            );
            if !is_known || calls.iter().any(|other| other.method == call.method) {
                return Ok(None);
            }
            calls.insert(0, call);
            inner = unbracketed(&call.receiver);
        }
        let syn::Expr::Range(syn::ExprRange { start: Some(start), limits, end, .. }) = inner else {
            return Ok(None);
        };
        let (start, end) = (self.expr(start)?, end.as_ref().map(|end| self.expr(end)).transpose()?);
        let mut adaptors = Vec::new();
        for call in calls.into_iter().filter(|call| call.method != "into_iter") {
            let name = self.intern(&call.method);
            adaptors.push(match call.args.first() {
                Some(step) => Adaptor::StepBy(name, self.expr(step)?),
                None => Adaptor::Rev(name),
            });
        }
        for bound in [&start].into_iter().chain(&end) {
            if let Expr::Variable(id) = bound {
                self.uses.owns_its_value(&self.region[*id].name);
            }
        }
        let is_inclusive = matches!(limits, syn::RangeLimits::Closed(_));
        Ok(Some(Range { start, end, is_inclusive, adaptors }))
    }

    pub(crate) fn consume(&mut self, call: &ExprMethodCall) -> Result<Expr> {
        let ExprMethodCall { receiver, method, turbofish, args, .. } = call;
        let name = method.to_string();
        let site = (source_name(receiver), method.span());
        if name == "for_each" {
            let stmts = self.iterate(receiver, site, None, |this, item, approx, iterator| {
                let mut out = Vec::new();
                let (closure, _) =
                    this.apply_to(&args[0], vec![(item, approx)], false, &mut out)?;
                this.typing.extend(code!((#iterator).#method(#closure);));
                Ok(out)
            })?;
            return Ok(Expr::Block(stmts, None));
        }

        if let Some(fold) = self.tuple_fold(call, site.clone()) {
            return fold.map(|own| self.tuple_of(own));
        }
        let total = self.new_variable(&name, VariableKind::Local, method.span());
        let ty = self.region[total].ty;
        let result = self.new_type(format!("the `{name}`"));
        let written =
            turbofish.as_ref().and_then(first_type).and_then(|ty| self.approx_of_type(ty).number());
        let (start, number) = match &*name {
            "fold" => (self.expr(&args[0])?, self.approx(&args[0]).number()),
            "count" => (self.number(0), Some(Number::Integer)),
            "collect" => (self.build(code!(__cenju::std::vec::Vec::new()), []), None),
            _ => {
                self.source.numbers.insert(ty);
                let (proof, empty) = (known(ty), quote::format_ident!("empty_{name}"));
                (self.build(code!(#proof.#empty()), []), written)
            }
        };
        self.region.variables[total.0].number = number;
        let mut out = vec![Stmt::Let { variable: total, annotation: None, value: Some(start) }];
        out.extend(self.iterate(receiver, site, None, |this, item, approx, iterator| {
            if approx.is_foreign() && matches!(&*name, "sum" | "product") {
                refuse!("the terms of the `{name}` are not numbers");
            }
            let (mut out, mut arguments) = (Vec::new(), TokenStream::new());
            let is_total = matches!(&*name, "sum" | "product");
            let term = approx.number().filter(|_| name != "fold" && name != "collect");
            this.guess_number(&Expr::Variable(total), term);
            if name == "fold" {
                let items = vec![(RValue::Variable(total), number.into()), (item, approx)];
                let (closure, value) = this.apply_to(&args[1], items, true, &mut out)?;
                let (start, (value, _)) = (&args[0], value.expect("a value was asked for"));
                arguments = code!(#ty.pass(#start), #closure);
                out.push(this.assign(Expr::Variable(total), "=", value));
            } else {
                out.push(this.accumulate(call, total, item)?);
            }
            let whole = code!((#iterator).#method #turbofish(#arguments));
            this.hint(if is_total { ty } else { result }, &whole);
            Ok(out)
        })?);
        let value = match &*name {
            "sum" | "product" => {
                self.hint(result, &code!(()));
                Expr::Variable(total)
            }
            _ => self.converted(Expr::Variable(total), result),
        };
        Ok(Expr::Block(out, Some(Box::new(value))))
    }

    /// One step of `sum`, `product`, `count` or `collect`.
    fn accumulate(
        &mut self,
        call: &ExprMethodCall,
        total: VariableId,
        item: RValue,
    ) -> Result<Stmt> {
        let (ty, site) = (self.region[total].ty, &*call.receiver);
        if call.method == "count" {
            return Ok(self.increment(total));
        }
        if call.method == "collect" {
            let vec = self.address(true, code!(&mut __operand), Expr::Variable(total));
            let operands = [vec, self.materialise(item, site)?];
            let template = code!(__cenju::std::vec::Vec::push(__operand, __operand));
            return Ok(Stmt::Eval(self.build(template, operands)));
        }
        let item =
            if let RValue::Reference { lvalue, .. } = item { RValue::Copy(lvalue) } else { item };
        let term = self.materialise(item, site)?;
        let name = if call.method == "sum" { "plus" } else { "times" };
        let (proof, function) = (known(ty), syn::Ident::new(name, call.method.span()));
        let operands = vec![Expr::Variable(total), self.converted(term, ty)];
        let template = called(&code!(#proof.#function), call.paren_token, 2);
        let form = Form::Method(name, Speed::Quick);
        let value = self.operation(form, template, operands, function.span(), Some(ty));
        Ok(self.assign(Expr::Variable(total), "=", value))
    }

    /// A `collect` whose `Vec` the PEs fill together.
    fn collect_outside(
        &mut self,
        call: &ExprMethodCall,
        expected: Option<&syn::Type>,
    ) -> Result<Vec<Stmt>> {
        let ExprMethodCall { receiver, method, turbofish, .. } = call;
        let written = turbofish.as_ref().and_then(first_type).or(expected);
        if let Some(ty @ syn::Type::Path(path)) = written
            && let Some(last) = path.path.segments.last()
            && (self.approx_of_type(ty).is_foreign()
                || ["Box", "Option", "Result", "String"].iter().any(|own| last.ident == own))
        {
            let refusal =
                Refusal::new(format!("`collect` makes a `{}`, and not a `Vec`", last.ident));
            return Err(Refusal { is_in_iterator: true, ..refusal });
        }
        let path = AccessPath::new(code!(__collected), "collected".to_owned(), Origin::Fresh);
        let [item_type, vec, result] =
            ["an item", "the result of `collect`", "the result of `collect`"]
                .map(|what| self.new_type(what.to_owned()));
        self.demand_same(vec, result);
        self.source.output = Some(Output::Collected([vec, result]));
        let site = (source_name(receiver), method.span());
        self.iterate(receiver, site, None, |this, item, _, iterator| {
            this.typing.extend(code! {
            for __item in #iterator { #item_type.is(&__item); __collected.push(__item); }
            #vec.is(&__collected);
            });
            this.hint(result, &code!((#iterator).#method #turbofish()));
            let value = this.materialise_as(item, item_type, receiver)?;
            this.pushed(path, value, item_type, receiver)
        })
    }
}

//! Evaluates an accessor's body symbolically, into one expression in the caller's terms.
//!
//! The body may have `let`s, assertions, branches, arithmetic on numbers and calls of other accessors. It
//! changes nothing before its last statement, so an argument without effects can be spelt wherever it is used.

use proc_macro2::Span;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Block, Expr, FnArg, Member, Pat, ReturnType, Stmt, Type, UnOp};

use super::libraries;
use super::lookup::{self, Accessor};
use super::terms::{
    always_evaluates, bracketed, is_element, may_panic, negated, part_type, primitive, simplified,
    size, tail, target, with_requirements, with_types, without_borrow,
};
use crate::collections::Map;
use crate::front::lower::Lowerer;
use crate::front::resolve::{ApproxTy, Instance, Sight, number_named, numeric_method};
use crate::front::syntax::{
    as_branches, as_name, assignment_symbol, field_name, is_mentioned, names_in, parse_expr,
    quoted_whole, respanned, unbracketed,
};
use crate::ir::Number;
use crate::names::{FieldMark, numbered};
use crate::program::{FieldAccess, ItemId};

/// Of accessors inside one another, and of the tokens that one expression may grow to.
const DEEPEST: usize = 8;
const LARGEST: usize = 2000;
/// The methods of slices that the front end lowers, by whether they need a mutable one.
const READING: [&str; 5] = ["chunks", "chunks_exact", "iter", "len", "windows"];
const WRITING: [&str; 6] =
    ["chunks_exact_mut", "chunks_mut", "copy_from_slice", "fill", "iter_mut", "swap"];

pub(super) struct Evaluator<'l, 'a> {
    lowerer: &'l Lowerer<'a>,
    sight: &'a Sight,
    /// Whether the value is not used, so that `let`s can come before it.
    is_statement: bool,
    pub(super) before: Vec<Stmt>,
    /// Whether some accessor takes `&mut self`.
    pub(super) is_mutable: bool,
    /// What has been asserted, and is not yet a part of an expression.
    required: Vec<Expr>,
    /// Of the call, for all the tokens that are made.
    span: Span,
    depth: usize,
}

/// One call of an accessor.
#[derive(Clone)]
struct Frame<'f> {
    instance: &'f Instance,
    values: Map<String, Expr>,
    /// It is the `Index` or the `Deref` of a type that an array's rows have.
    is_of_row: bool,
}

impl<'l, 'a> Evaluator<'l, 'a> {
    pub(super) fn new(lowerer: &'l Lowerer<'a>, is_statement: bool) -> Self {
        let (before, required) = Default::default();
        Self {
            lowerer,
            sight: lowerer.sight(),
            is_statement,
            before,
            is_mutable: false,
            required,
            span: Span::mixed_site(),
            depth: 0,
        }
    }

    /// The user's expression with the accessors along its receivers expanded. `None` if it has none.
    pub(super) fn spine(&mut self, expr: &Expr, is_mutable: bool) -> Option<Expr> {
        let expanded = self.step(expr, is_mutable)?;
        let required = std::mem::take(&mut self.required);
        (size(expanded.to_token_stream()) <= LARGEST)
            .then(|| with_requirements(expanded, required))?
    }

    fn step(&mut self, expr: &Expr, is_mutable: bool) -> Option<Expr> {
        let (here, mut expr) = (self.sight.function?, unbracketed(expr).clone());
        let (is_statement, whole) = (std::mem::take(&mut self.is_statement), expr.clone());
        let (base, needs_mutable) = match &mut expr {
            Expr::Field(syn::ExprField { base, .. })
            | Expr::Index(syn::ExprIndex { expr: base, .. })
            | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr: base, .. }) => {
                (base, is_mutable)
            }
            Expr::Reference(reference) => (&mut reference.expr, reference.mutability.is_some()),
            Expr::MethodCall(call) => {
                let own = lookup::method(
                    self.sight,
                    &self.lowerer.approx(&call.receiver),
                    &call.method.to_string(),
                    here,
                );
                let needs_mutable = own.map_or(
                    call.method == "uget_mut" || WRITING.iter().any(|name| call.method == name),
                    |own| own.is_mutable(),
                );
                (&mut call.receiver, needs_mutable)
            }
            Expr::Call(call) => {
                let Expr::Path(syn::ExprPath { qself: None, path, .. }) = &*call.func else {
                    return None;
                };
                let is_local = path.get_ident().is_some_and(|name| self.lowerer.is_local(name));
                (!is_local && self.lowerer.has_no_source_for(path)).then_some(())?;
                let within = Instance::within(self.lowerer.own_type());
                self.span = Span::mixed_site().located_at(whole.span());
                return self.attempt(|this| {
                    this.call(
                        Accessor::of(this.sight, this.sight.value(path, &within)?)?,
                        call.args.iter().cloned().collect(),
                        false,
                        false,
                    )
                });
            }
            _ => return None,
        };
        let inner = self.step(base, needs_mutable);
        let has_changed = inner.is_some();
        inner.into_iter().for_each(|own| **base = bracketed(own));
        let is_foreign = self.lowerer.approx(base).is_foreign();
        let known =
            libraries::expanded(&expr, |own| self.lowerer.approx(own), |own| self.is_simple(own));
        if known.is_some() {
            self.is_mutable |= needs_mutable;
            return known;
        } else if !is_foreign {
            return has_changed.then(|| simplified(expr));
        }
        self.span = Span::mixed_site().located_at(whole.span());
        let is_own = matches!(&expr, Expr::MethodCall(call) if self.lowerer.has_source_for(call));
        let own = if is_own {
            None
        } else {
            self.attempt(|this| this.operation(&expr, is_mutable, here, is_statement))
        };
        own.or(has_changed.then(|| simplified(expr)))
    }

    /// Leaves nothing behind if it fails.
    fn attempt(&mut self, evaluate: impl FnOnce(&mut Self) -> Option<Expr>) -> Option<Expr> {
        let before = (self.before.len(), self.required.len(), self.is_mutable);
        let result = evaluate(self);
        if result.is_none() {
            self.before.truncate(before.0);
            self.required.truncate(before.1);
            self.is_mutable = before.2;
        }
        result
    }

    /// A subscript, a dereference or a method call on one of the user's types, whose operands are in the caller's terms.
    fn operation(
        &mut self,
        expr: &Expr,
        is_mutable: bool,
        caller: ItemId,
        is_statement: bool,
    ) -> Option<Expr> {
        let (sight, approx) = (self.sight, |own: &Expr| self.lowerer.approx(own));
        match expr {
            Expr::Index(syn::ExprIndex { expr: base, index, .. }) => {
                match lookup::index(sight, &approx(base), index, &approx(index), is_mutable)? {
                    Some(accessor) => self
                        .call(
                            accessor,
                            vec![(**base).clone(), (**index).clone()],
                            false,
                            is_element(base),
                        )
                        .map(target),
                    None => {
                        let inner = self.dereferenced(base, is_mutable)?;
                        self.again(
                            Expr::Index(syn::ExprIndex { expr: Box::new(inner), ..index_of(expr) }),
                            is_mutable,
                            caller,
                        )
                    }
                }
            }
            Expr::Unary(syn::ExprUnary { expr: base, .. })
                if matches!(approx(base), ApproxTy::Named(_)) =>
            {
                self.dereferenced(base, is_mutable)
            }
            Expr::MethodCall(call) if call.turbofish.is_none() => {
                let (receiver, name) = (approx(&call.receiver), call.method.to_string());
                if let Some(accessor) = lookup::method(sight, &receiver, &name, caller) {
                    let arguments =
                        [&*call.receiver].into_iter().chain(&call.args).cloned().collect();
                    return self.call(accessor, arguments, is_statement, false);
                }
                let (ty, _) = receiver.definition()?;
                let is_inherited = sight.ask(|program| {
                    program.members(ty, &name).is_some_and(|own| own.is_empty())
                        && program.rival_methods(Some(caller), &name, Some(ty)) == 0
                })?;
                (is_inherited && READING.iter().chain(&WRITING).any(|own| *own == name))
                    .then_some(())?;
                let inner = self.dereferenced(&call.receiver, WRITING.contains(&&*name))?;
                self.again(
                    Expr::MethodCall(syn::ExprMethodCall {
                        receiver: Box::new(inner),
                        ..call.clone()
                    }),
                    is_mutable,
                    caller,
                )
            }
            _ => None,
        }
    }

    /// For an operation whose base may now be a list, or another of the user's types.
    fn again(&mut self, expr: Expr, is_mutable: bool, caller: ItemId) -> Option<Expr> {
        let (Expr::Index(syn::ExprIndex { expr: base, .. })
        | Expr::MethodCall(syn::ExprMethodCall { receiver: base, .. })) = &expr
        else {
            return None;
        };
        match self.lowerer.approx(base) {
            approx if matches!(approx.pointee(), ApproxTy::List(_)) => Some(simplified(expr)),
            _ if self.depth < DEEPEST => {
                self.depth += 1;
                let result = self.operation(&expr, is_mutable, caller, false);
                self.depth -= 1;
                result
            }
            _ => None,
        }
    }

    fn dereferenced(&mut self, base: &Expr, is_mutable: bool) -> Option<Expr> {
        let accessor = lookup::deref(self.sight, &self.lowerer.approx(base), is_mutable)?;
        self.call(accessor, vec![base.clone()], false, is_element(base)).map(target).map(bracketed)
    }

    fn call(
        &mut self,
        accessor: Accessor,
        arguments: Vec<Expr>,
        is_statement: bool,
        is_of_row: bool,
    ) -> Option<Expr> {
        let syn::ItemFn { sig, block, .. } = accessor.function();
        (self.depth < DEEPEST && sig.inputs.len() == arguments.len() && sig.asyncness.is_none())
            .then_some(())?;
        self.is_mutable |= accessor.is_mutable();
        let (mut frame, mut computed) =
            (Frame { instance: &accessor.instance, values: Map::new(), is_of_row }, Vec::new());
        for (place, (input, mut argument)) in sig.inputs.iter().zip(arguments.clone()).enumerate() {
            if !self.is_simple(&argument) {
                // It is about to be moved before the earlier ones.
                let earlier =
                    arguments[usize::from(sig.receiver().is_some()).min(place)..place].iter();
                let mut names = earlier.flat_map(|own| names_in(own.to_token_stream()));
                (!names.any(|name| {
                    self.lowerer.may_change(&name)
                        && is_mentioned(&name, argument.to_token_stream())
                }))
                .then_some(())?;
                let FnArg::Typed(syn::PatType { ty, .. }) = input else { return None };
                (is_statement && !matches!(**ty, Type::Reference(_) | Type::Tuple(_)))
                    .then_some(())?;
                let (name, ty) = (numbered("stored", self.before.len()), primitive(ty).into_iter());
                self.before.push(syn::parse_quote!(let #name #(: #ty)* = #argument;));
                argument = syn::parse_quote!(#name);
            }
            match input {
                FnArg::Receiver(syn::Receiver {
                    kind: syn::ReceiverKind::Reference(..), ..
                }) => _ = frame.values.insert("self".into(), without_borrow(argument)),
                FnArg::Receiver(_) => return None,
                FnArg::Typed(typed) => {
                    self.bind(&typed.pat, Some(&typed.ty), argument, &mut frame, &mut computed)?
                }
            }
        }
        self.depth += 1;
        let result = self.block(&as_branches((**block).clone()), frame, computed);
        self.depth -= 1;
        with_types(result?, if let ReturnType::Type(_, ty) = &sig.output { Some(ty) } else { None })
    }

    /// Whether evaluating it twice, or later, makes no difference.
    fn is_simple(&self, value: &Expr) -> bool {
        let all = |mut parts: &mut dyn Iterator<Item = &Expr>| {
            (&mut parts).all(|own| self.is_simple(own))
        };
        match unbracketed(value) {
            Expr::Lit(_) | Expr::Path(_) => true,
            Expr::Field(syn::ExprField { base: inner, .. })
            | Expr::Unary(syn::ExprUnary { expr: inner, .. })
            | Expr::Cast(syn::ExprCast { expr: inner, .. })
            | Expr::Reference(syn::ExprReference { expr: inner, .. }) => self.is_simple(inner),
            Expr::Binary(binary) => {
                assignment_symbol(&binary.op).is_none()
                    && !self.lowerer.approx(value).is_foreign()
                    && all(&mut [&*binary.left, &binary.right].into_iter())
            }
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => all(&mut elems.iter()),
            Expr::Range(range) => all(&mut range.start.iter().chain(&range.end).map(Box::as_ref)),
            Expr::Index(index) if !self.lowerer.approx(&index.expr).is_foreign() => {
                all(&mut [&*index.expr, &index.index].into_iter())
            }
            Expr::MethodCall(call) if !self.lowerer.approx(&call.receiver).is_foreign() => {
                (call.method == "len" || numeric_method(&call.method.to_string()).is_some())
                    && all(&mut [&*call.receiver].into_iter().chain(&call.args))
            }
            Expr::Index(_) | Expr::MethodCall(_) | Expr::Call(_) => {
                let mut inner =
                    Evaluator { depth: self.depth + 1, ..Evaluator::new(self.lowerer, false) };
                inner
                    .step(value, false)
                    .is_some_and(|own| inner.required.is_empty() && self.is_simple(&own))
            }
            Expr::If(branch) => {
                let arms = [
                    tail(&branch.then_branch),
                    branch.else_branch.as_ref().map(|(_, rest)| &**rest),
                ];
                self.is_simple(&branch.cond)
                    && arms.into_iter().all(|arm| arm.is_some_and(|own| self.is_simple(own)))
            }
            Expr::Block(inner) => tail(&inner.block).is_some_and(|own| self.is_simple(own)),
            _ => false,
        }
    }

    /// `computed` gathers the values that may panic, and so must not be lost.
    fn bind(
        &mut self,
        pattern: &Pat,
        ty: Option<&Type>,
        value: Expr,
        frame: &mut Frame<'_>,
        computed: &mut Vec<Expr>,
    ) -> Option<()> {
        match pattern {
            Pat::Type(typed) => self.bind(&typed.pat, Some(&typed.ty), value, frame, computed),
            Pat::Ident(syn::PatIdent {
                by_ref: None,
                mutability: None,
                subpat: None,
                ident,
                ..
            }) => {
                let value = with_types(value, ty)?;
                let parts = match unbracketed(&value) {
                    Expr::Tuple(syn::ExprTuple { elems, .. })
                    | Expr::Array(syn::ExprArray { elems, .. }) => elems.iter().cloned().collect(),
                    Expr::Reference(reference) => vec![(*reference.expr).clone()],
                    _ => vec![value.clone()],
                };
                computed.extend(parts.into_iter().filter(may_panic));
                frame.values.insert(ident.to_string(), bracketed(value));
                Some(())
            }
            Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::Slice(syn::PatSlice { elems, .. }) => {
                elems.iter().enumerate().try_for_each(|(place, part)| {
                    let (member, own) = (syn::Index::from(place), part_type(ty, place));
                    let projected = match pattern {
                        Pat::Tuple(_) => syn::parse_quote_spanned!(self.span=> #value.#member),
                        _ => syn::parse_quote_spanned!(self.span=> #value[#member]),
                    };
                    self.bind(part, own, simplified(projected), frame, computed)
                })
            }
            _ => None,
        }
    }

    /// The value of a block, or its last statement. What it asserts is left in `required`.
    fn block(
        &mut self,
        block: &Block,
        mut frame: Frame<'_>,
        mut computed: Vec<Expr>,
    ) -> Option<Expr> {
        let (last, stmts) = block.stmts.split_last()?;
        let first = self.required.len();
        for stmt in stmts {
            match stmt {
                Stmt::Local(syn::Local {
                    attrs,
                    pat,
                    init: Some(syn::LocalInit { expr, diverge: None, .. }),
                    ..
                }) if attrs.is_empty() => {
                    let value = self.expr(expr, &frame, false).filter(|own| self.is_simple(own))?;
                    self.bind(pat, None, value, &mut frame, &mut computed)?
                }
                _ => {
                    let condition = self.expr(&self.asserted(stmt, &frame)?, &frame, false)?;
                    self.required.push(condition);
                }
            }
        }
        let Stmt::Expr(last, semicolon) = last else { return None };
        let is_assignment = |own: &Expr| {
            matches!(own, Expr::Assign(_))
                || matches!(own, Expr::Binary(binary) if assignment_symbol(&binary.op).is_some())
        };
        let result = self.expr(last, &frame, false)?;
        (semicolon.is_none() || is_assignment(&result) || matches!(result, Expr::MethodCall(_)))
            .then_some(())?;
        let is_kept = |value: &Expr| {
            self.required[first..].iter().chain([&result]).any(|own| always_evaluates(own, value))
        };
        computed.iter().all(is_kept).then_some(result)
    }

    /// The condition of an assertion, or the negation of one that leads to a panic.
    fn asserted(&self, stmt: &Stmt, frame: &Frame<'_>) -> Option<Expr> {
        let name_of = |call: &syn::Macro| {
            let name = quoted_whole(&call.path);
            (!self.sight.ask(|program| program.redefines_macro(frame.instance.item, &name))?)
                .then_some(name)
        };
        match stmt {
            Stmt::Macro(syn::StmtMacro { mac, .. }) => {
                let tokens = &mac.tokens;
                let Expr::Array(list) = parse_expr(quote::quote!([#tokens])).ok()? else {
                    return None;
                };
                match (name_of(mac)?.trim_start_matches("debug_"), &Vec::from_iter(list.elems)[..])
                {
                    ("assert", [condition, ..]) => Some(condition.clone()),
                    ("assert_eq", [left, right, ..]) => {
                        Some(syn::parse_quote!((#left) == (#right)))
                    }
                    _ => None,
                }
            }
            Stmt::Expr(Expr::If(syn::ExprIf { cond, then_branch, else_branch: None, .. }), _) => {
                let ([Stmt::Macro(syn::StmtMacro { mac, .. })]
                | [Stmt::Expr(Expr::Macro(syn::ExprMacro { mac, .. }), _)]) =
                    &then_branch.stmts[..]
                else {
                    return None;
                };
                (name_of(mac)? == "panic").then(|| negated(cond))?
            }
            _ => None,
        }
    }

    /// An expression of the accessor's. `is_mutable` says that it is a place which is changed.
    fn expr(&mut self, expr: &Expr, frame: &Frame<'_>, is_mutable: bool) -> Option<Expr> {
        let (span, callee) = (self.span, frame.instance.item?);
        let value = |this: &mut Self, own: &Expr| this.expr(own, frame, false).map(bracketed);
        // A method of an element may come from a trait that is not in scope where the caller stands.
        let is_integer = |this: &Self, own: &Expr| match this.lowerer.approx(own) {
            ApproxTy::Unknown => !own.to_token_stream().to_string().contains('['),
            approx => approx == ApproxTy::INTEGER,
        };
        Some(match expr {
            Expr::Paren(inner) => self.expr(&inner.expr, frame, is_mutable)?,
            Expr::Lit(literal) => syn::parse2(respanned(literal.to_token_stream(), span)).ok()?,
            Expr::Path(path) => self.name(path, frame)?,
            Expr::Field(field) => {
                let base = without_borrow(self.expr(&field.base, frame, is_mutable)?);
                self.field(bracketed(base), &field.member, frame)?
            }
            Expr::Index(index) => {
                let (base, key) = (
                    bracketed(without_borrow(self.expr(&index.expr, frame, is_mutable)?)),
                    self.expr(&index.index, frame, false)?,
                );
                let indexed = simplified(syn::parse_quote_spanned!(span=> #base[#key]));
                if matches!(indexed, Expr::Index(_)) {
                    self.again(indexed, is_mutable, callee)?
                } else {
                    indexed
                }
            }
            Expr::Reference(reference) => {
                let (place, mutability) = (
                    bracketed(self.expr(&reference.expr, frame, reference.mutability.is_some())?),
                    reference.mutability.map(|_| syn::Token![mut](span)),
                );
                syn::parse_quote_spanned!(span=> &#mutability #place)
            }
            Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) => {
                match self.expr(expr, frame, is_mutable)? {
                    reference if matches!(unbracketed(&reference), Expr::Reference(_)) => {
                        target(reference)
                    }
                    _ => return None,
                }
            }
            Expr::Unary(unary) => {
                let (symbol, operand) =
                    (respanned(unary.op.to_token_stream(), span), value(self, &unary.expr)?);
                (!self.lowerer.approx(&operand).is_foreign())
                    .then(|| syn::parse_quote!(#symbol #operand))?
            }
            Expr::Assign(assign) => {
                let (place, stored) =
                    (self.expr(&assign.left, frame, true)?, value(self, &assign.right)?);
                is_element(&place).then(|| syn::parse_quote_spanned!(span=> #place = #stored))?
            }
            Expr::Binary(binary) => {
                let is_assignment = assignment_symbol(&binary.op).is_some();
                let (left, right) = (
                    bracketed(self.expr(&binary.left, frame, is_assignment)?),
                    value(self, &binary.right)?,
                );
                let are_plain =
                    ![&left, &right].iter().any(|own| self.lowerer.approx(own).is_foreign());
                let symbol = respanned(binary.op.to_token_stream(), span);
                (if is_assignment { is_element(&left) } else { are_plain })
                    .then(|| syn::parse_quote!(#left #symbol #right))?
            }
            Expr::Cast(cast) => {
                let (operand, ty) = (
                    value(self, &cast.expr)?,
                    respanned(primitive(&cast.ty)?.to_token_stream(), span),
                );
                syn::parse_quote_spanned!(span=> #operand as #ty)
            }
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => {
                let parts = elems.iter().map(|own| value(self, own)).collect::<Option<Vec<_>>>()?;
                if let Expr::Tuple(_) = expr {
                    syn::parse_quote_spanned!(span=> (#(#parts,)*))
                } else {
                    syn::parse_quote_spanned!(span=> [#(#parts),*])
                }
            }
            Expr::Range(range) => {
                let [start, end] = [&range.start, &range.end]
                    .map(|bound| bound.as_ref().map(|own| value(self, own)));
                let ([start, end], limits) = (
                    [
                        start.map_or(Some(None), |own| own.map(Some))?,
                        end.map_or(Some(None), |own| own.map(Some))?,
                    ],
                    respanned(range.limits.to_token_stream(), span),
                );
                syn::parse_quote!(#start #limits #end)
            }
            Expr::Block(syn::ExprBlock { label: None, block, .. })
            | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => {
                self.block(block, frame.clone(), Vec::new())?
            }
            Expr::If(branch) => {
                let (condition, otherwise) =
                    (value(self, &branch.cond)?, &branch.else_branch.as_ref()?.1);
                let outer = std::mem::take(&mut self.required);
                let then = self.block(&branch.then_branch, frame.clone(), Vec::new());
                let then =
                    then.and_then(|own| with_requirements(own, std::mem::take(&mut self.required)));
                let otherwise = self.expr(otherwise, frame, false);
                let required = std::mem::replace(&mut self.required, outer);
                let (then, otherwise) = (then?, with_requirements(otherwise?, required)?);
                [&then, &otherwise]
                    .iter()
                    .all(|arm| !matches!(arm, Expr::Reference(_) | Expr::Assign(_)))
                    .then_some(())?;
                syn::parse_quote_spanned!(span=> if #condition { #then } else { #otherwise })
            }
            Expr::Call(call) => {
                let Expr::Path(syn::ExprPath { qself: None, path, .. }) = &*call.func else {
                    return None;
                };
                let arguments = call
                    .args
                    .iter()
                    .map(|own| self.expr(own, frame, false))
                    .collect::<Option<_>>()?;
                path.get_ident()
                    .is_none_or(|name| !frame.values.contains_key(&name.to_string()))
                    .then_some(())?;
                self.call(
                    Accessor::of(self.sight, self.sight.value(path, frame.instance)?)?,
                    arguments,
                    false,
                    false,
                )?
            }
            Expr::MethodCall(call) if call.turbofish.is_none() => {
                let name = call.method.to_string();
                let needs_mutable = name.contains("_mut") || WRITING.contains(&&*name);
                let receiver =
                    bracketed(without_borrow(self.expr(&call.receiver, frame, needs_mutable)?));
                let arguments = call
                    .args
                    .iter()
                    .map(|own| self.expr(own, frame, false))
                    .collect::<Option<Vec<_>>>()?;
                let (approx, method) =
                    (self.lowerer.approx(&receiver), syn::Ident::new(&name, span));
                let rebuilt = syn::parse_quote_spanned!(span=> #receiver.#method(#(#arguments),*));
                if approx.definition().is_some() {
                    return self.operation(&rebuilt, is_mutable, callee, false);
                }
                (self.sight.ask(|program| program.rival_methods(Some(callee), &name, None))? == 0)
                    .then_some(())?;
                let (is_list, mutability) = (
                    matches!(approx.pointee(), ApproxTy::List(_)),
                    needs_mutable.then(|| syn::Token![mut](span)),
                );
                match (&*name, &arguments[..]) {
                    ("get_unchecked" | "get_unchecked_mut", [key]) if is_list => {
                        syn::parse_quote_spanned!(span=> &#mutability #receiver[#key])
                    }
                    ("as_slice" | "as_mut_slice", []) if is_list => {
                        syn::parse_quote_spanned!(span=> &#mutability #receiver[..])
                    }
                    ("clone", []) if matches!(approx, ApproxTy::Number(_)) => receiver,
                    _ if is_list && READING.iter().chain(&WRITING).any(|own| *own == name) => {
                        rebuilt
                    }
                    _ if approx == ApproxTy::Number(Number::Float)
                        && numeric_method(&name).is_some()
                        && name != "powf" =>
                    {
                        rebuilt
                    }
                    _ if is_integer(self, &receiver)
                        && numeric_method(&name).is_some_and(|own| own.is_of_integers()) =>
                    {
                        rebuilt
                    }
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    /// A parameter, a local, or a constant that the caller can name.
    fn name(&mut self, path: &syn::ExprPath, frame: &Frame<'_>) -> Option<Expr> {
        let spelling = quoted_whole(path);
        if let Some(value) = frame.values.get(&spelling) {
            return Some(value.clone());
        }
        let spelt = match frame.instance.arguments.get(&spelling) {
            Some(ApproxTy::Named(argument)) if argument.item.is_none() => argument.name.clone(),
            Some(_) => return None,
            None if spelling
                .split_once("::")
                .is_some_and(|(owner, _)| number_named(owner).is_some()) =>
            {
                spelling
            }
            None => {
                let instance = self.sight.value(&path.path, frame.instance)?;
                if let Some(value) = self.attempt(|this| this.constant(&instance)) {
                    return Some(value);
                }
                let constant = instance.item?;
                self.sight.ask_here(|program, here| {
                    program.path_to(constant, here).filter(|_| {
                        !program.is_function(constant) && program.parent(constant).is_none()
                    })
                })??
            }
        };
        let constant: Expr = syn::parse2(respanned(spelt.parse().ok()?, self.span)).ok()?;
        as_name(&constant).is_none_or(|name| !self.lowerer.is_local(name)).then_some(constant)
    }

    /// The value of an integer constant, which the caller may have no way to name.
    fn constant(&mut self, instance: &Instance) -> Option<Expr> {
        let id = instance.item.filter(|&id| {
            self.depth < DEEPEST && self.sight.ask(|program| program.is_certain(id)) == Some(true)
        })?;
        let syn::Item::Const(syn::ItemConst { ty, expr, .. }) = &*self.sight.parsed(id, true)?
        else {
            return None;
        };
        (number_named(&quoted_whole(ty)) == Some(Number::Integer)).then_some(())?;
        self.depth += 1;
        let value =
            self.expr(expr, &Frame { instance, values: Map::new(), is_of_row: false }, false);
        self.depth -= 1;
        let ty = syn::parse2(respanned(ty.to_token_stream(), self.span)).ok()?;
        with_types(value?, Some(&ty)).map(bracketed)
    }

    fn field(&self, base: Expr, member: &Member, frame: &Frame<'_>) -> Option<Expr> {
        let (approx, name) = (self.lowerer.approx(&base), field_name(member));
        let Some((ty, _)) = approx.definition() else {
            let member = respanned(member.to_token_stream(), self.span);
            let projected = simplified(syn::parse_quote_spanned!(self.span=> #base.#member));
            return name.starts_with(char::is_numeric).then_some(projected);
        };
        let own = self.sight.field(&approx, member)?;
        let access = self.sight.ask_here(|program, here| {
            let can_be_named =
                own.items(true).iter().all(|&(item, _)| program.is_visible(item, here));
            program.field_access(ty, &name, here).filter(|_| can_be_named)
        })??;
        let access = match access {
            FieldAccess::Exportable(block) if self.sight.host.plans_export(ty, block) => {
                FieldAccess::Exported
            }
            FieldAccess::Exportable(_) => FieldAccess::Private,
            other => other,
        };
        let is_row = frame.is_of_row
            && matches!(own.pointee(), ApproxTy::List(_))
            && frame.values.get("self").is_some_and(|own| {
                quoted_whole(unbracketed(own)) == quoted_whole(unbracketed(&base))
            });
        let mark = FieldMark { is_exported: access == FieldAccess::Exported, is_row };
        (access != FieldAccess::Private && (!mark.is_exported || is_row || !is_element(&base)))
            .then_some(())?;
        let member = respanned(mark.on(member).into_token_stream(), self.span);
        Some(syn::parse_quote_spanned!(self.span=> #base.#member))
    }
}

fn index_of(expr: &Expr) -> syn::ExprIndex {
    let Expr::Index(index) = expr else { unreachable!("it has been matched") };
    index.clone()
}

/// Whether an expansion can have a call of this method that may panic.
pub(in crate::front::lower) fn may_come_from_accessor(method: &str) -> bool {
    let is_of_slices = READING.iter().chain(&WRITING).any(|own| *own == method);
    is_of_slices && !matches!(method, "iter" | "iter_mut" | "len")
        || numeric_method(method).is_some_and(|own| own.is_of_integers())
}

//! Lowers calls: standard functions and methods, and those that the user has declared pure.

mod elsewhere;
mod inline;
mod macros;
mod method_lookup;
mod pure;
mod slice_methods;
mod user_macros;

use proc_macro2::TokenStream;
pub(crate) use pure::PureBodies;
use quote::ToTokens;
use syn::ExprMethodCall;
use syn::spanned::Spanned;
pub(super) use user_macros::UserMacros;

use super::Lowerer;
use super::names::{Declaration, Definition, Resolved};
use super::places::Root;
use super::verbatim::unchanged;
use crate::advice::Advice;
use crate::front::resolve::{ApproxTy, Binding, Method, number_named, numeric_method};
use crate::front::syntax::{
    called, check_attributes, is_consumer, is_place, names_in, quoted, quoted_whole, unbracketed,
};
use crate::ir::{Apply, Expr, Form, Speed, Usage};
use crate::names::code;
use crate::refusal::{Refusal, Result, refuse};

const COMPLEX_CONSTRUCTORS: &[&str] = &["new", "from_polar", "i", "cis"];
const FLOAT_CONSTANTS: &[&str] =
    &["zero", "one", "epsilon", "infinity", "neg_infinity", "nan", "min_value", "max_value"];

impl Lowerer<'_> {
    pub(crate) fn call(&mut self, call: &syn::ExprCall) -> Result<Expr> {
        check_attributes(&call.attrs)?;
        let syn::Expr::Path(callee) = unbracketed(&call.func) else {
            refuse!("the loop calls `{}`", quoted(&call.func));
        };
        if quoted_whole(callee) == "__cenju::require" {
            let (condition, failure) = (self.expr(&call.args[0])?, code!(__cenju::never()));
            return Ok(Expr::Block(vec![self.requirement(None, condition, failure, [])], None));
        }
        let arguments: Vec<_> = call.args.iter().collect();
        let unseen = || unknown_callee(&format!("`{}`", quoted(callee)));
        match self.resolve(callee)? {
            Resolved::Inner(
                Declaration { definition: Definition::Closure(closure), .. },
                position,
            ) => {
                return self.inline_closure(call, &closure, position, self.frame.visible_bindings);
            }
            Resolved::Outer(
                binding @ Binding { closure: Some((closure, visible_items)), .. },
                position,
            ) => {
                let names = names_in(closure.to_token_stream());
                self.check_items(&binding.name, &names, *visible_items)?;
                syn::visit::Visit::visit_expr_closure(&mut self.source, closure);
                let name = binding.name.to_string();
                self.uses.add(&name, &name, binding, false, true);
                return self.inline_closure(call, closure, 0, position);
            }
            Resolved::Outer(binding, _) if self.options.is_pure_name(&binding.name) => {
                let lvalue = self.lvalue(&call.func)?;
                let (function, _) = self.in_place(lvalue, &call.func)?;
                if binding.is_mutable {
                    refuse!("`{}` may change what it has captured", binding.name);
                }
                let callee = code!(as callee.span() => (__operand));
                return self.opaque(
                    called(&callee, call.paren_token, arguments.len()),
                    function,
                    &arguments,
                );
            }
            Resolved::Item => {}
            _ => return Err(unseen()),
        }

        let (path, scope) = (&callee.path, self.scope);
        let segments: Vec<_> =
            path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        let segments: Vec<_> = segments.iter().map(String::as_str).collect();
        let is_pure = self.options.is_pure_path(path)
            || matches!(segments[..], [.., owner, _] if self.options.pure_types.iter().any(|ty| quoted_whole(ty).split('<').next() == Some(owner)));
        let function = scope.module.function(path, self.owner()).filter(|_| callee.qself.is_none());
        match (&segments[..], &arguments[..], function) {
            _ if is_pure => self.pure_call(call, function, None),
            (.., Some(function)) => self.inline(function, None, &arguments),
            _ if path.is_ident("Some") || scope.module.is_constructor(path) => {
                let value = self.list(arguments, |holes| code!(#callee(#holes)))?;
                let value = self.without_destructor(value, callee);
                if let Expr::Apply(Apply { form: Form::Identity(result), .. }) = value
                    && path.is_ident("Some")
                {
                    self.demand_some(call, result);
                }
                Ok(value)
            }
            ([.., "mem", "swap"], [left, right], _) => self.swap(call, [left, right]),
            (["swap"], [left, right], _)
                if [left, right].iter().all(|own| {
                    matches!(own, syn::Expr::Reference(_))
                        || matches!(self.approx(own), ApproxTy::Reference { is_mutable: true, .. })
                }) =>
            {
                self.swap(call, [left, right])
            }
            ([.., "cmp", name @ ("min" | "max")] | [name @ ("min" | "max")], [left, right], _)
                if segments.len() > 1
                    || [left, right].iter().any(|own| self.approx(own) == ApproxTy::INTEGER) =>
            {
                let method = numeric_method(name).expect("it is in the table");
                self.standard_function(call, method, &[[&format!("core::cmp::{name}<"), ""]])
            }
            ([owner, name], _, _)
                if number_named(owner).is_some()
                    && (numeric_method(name).is_some() || *name == "from") =>
            {
                let method = numeric_method(name).unwrap_or(Method::FROM);
                let inherent = format!("<impl {owner}>::{name}");
                let (of_trait, end) = (format!("<{owner} as core::"), format!(">::{name}"));
                let names = [["core::", &inherent], ["std::", &inherent], [&of_trait, &end]];
                self.standard_function(call, method, &names)
            }
            ([.., "Complex" | "Complex32" | "Complex64", name], ..)
                if COMPLEX_CONSTRUCTORS.contains(name) =>
            {
                let operands =
                    arguments.iter().map(|own| self.operand(own)).collect::<Result<Vec<_>>>()?;
                let holes = operands.iter().map(|_| code!(__operand));
                let form =
                    Form::Method("new", if *name == "new" { Speed::Quick } else { Speed::Call });
                let value = self.apply(form, code!(#callee(#(#holes),*)), operands);
                let ty = self.type_for(callee);
                self.demand_class(ty, "Complex", "is not num-complex's");
                Ok(self.source.typed(value, ty))
            }
            ([_, name], [], _)
                if FLOAT_CONSTANTS.contains(name) && self.float_owner(call).is_some() =>
            {
                self.float_owner(call).inspect(|ty| self.demand_float(ty));
                Ok(self.intrinsic("constant", call.to_token_stream(), []))
            }
            (["Vec", "new" | "with_capacity"], _, _) => {
                let ty = self.hinted(call);
                let item = self.item_type_of(ty, call);
                let counts = arguments.iter().map(|_| code!(#item.allocatable(__operand)));
                let template = code!(as call.paren_token.span.join() => #callee(#(#counts),*));
                let value = self.list(arguments, |_| template)?;
                self.demand_container(ty);
                Ok(self.source.typed(value, ty))
            }
            _ => self.call_elsewhere(call, path).unwrap_or_else(|| Err(unseen())),
        }
    }

    /// The `T` of `T::zero()`, if it seems to be bound by num-traits' `Float`.
    fn float_owner<'c>(&self, call: &'c syn::ExprCall) -> Option<&'c syn::Ident> {
        let syn::Expr::Path(syn::ExprPath { qself: None, path, .. }) = &*call.func else {
            return None;
        };
        Some(&path.segments[0].ident)
            .filter(|owner| path.segments.len() == 2 && self.scope.floats.contains(owner))
    }

    fn standard_function(
        &mut self,
        call: &syn::ExprCall,
        method: Method,
        names: &[[&str; 2]],
    ) -> Result<Expr> {
        let operands = call.args.iter().map(|own| self.operand(own)).collect::<Result<Vec<_>>>()?;
        self.demand_function(call, names);
        let template = called(&call.func, call.paren_token, operands.len());
        let ty = operands.first().and_then(|first| self.type_of_number(first));
        Ok(self.operation(method.form(), template, operands, call.span(), ty))
    }

    pub(crate) fn method_call(&mut self, call: &ExprMethodCall) -> Result<Expr> {
        check_attributes(&call.attrs)?;
        let (name, receiver, scope) =
            (call.method.to_string(), self.approx(&call.receiver), self.scope);
        let arguments: Vec<_> = call.args.iter().collect();
        let is_pure = self.options.is_pure_name(&call.method);
        if let Some(method) = scope.module.method(receiver.pointee(), &call.method)
            && (!is_pure || self.must_inline(call, method)?)
        {
            self.check_method_lookup(call, method)?;
            return self.inline(method, Some(&call.receiver), &arguments);
        }
        let is_of_pure_type =
            self.options.pure_types.iter().any(|ty| self.approx_of_type(ty) == *receiver.pointee());
        if is_pure || is_of_pure_type {
            return self.pure_method(call, !is_pure);
        }
        if is_consumer(call) {
            return self.consume(call);
        }
        if name == "unwrap"
            && call.args.is_empty()
            && let syn::Expr::Call(inner) = &*call.receiver
            && inner.args.len() == 1
            && quoted_whole(&inner.func).ends_with("::from")
            && let Some(ty) = self.float_owner(inner)
        {
            self.demand_float(ty);
            let (function, unwrap, number) =
                (&inner.func, &call.method, self.operand(&inner.args[0])?);
            let template = called(&code!(#function(__operand).#unwrap), call.paren_token, 0);
            return Ok(self.intrinsic("from", template, [number]));
        }
        let is_doubtful = receiver.is_foreign()
            || receiver.indirections() > 1
            || receiver.number().is_none() && self.feedback.has_operators;
        let is_numeric = !(is_doubtful && self.may_keep_code())
            && (call.args.len() == 1 || !matches!(&*name, "min" | "max"));
        if let Some(method) =
            numeric_method(&name).filter(|_| call.turbofish.is_none() && is_numeric)
        {
            let operands = self.exprs([&*call.receiver].into_iter().chain(&call.args))?;
            let (ty, name) = (self.demand_standard_method(call, method), &call.method);
            let template = called(&code!(__operand.#name), call.paren_token, call.args.len());
            return Ok(self.operation(method.form(), template, operands, name.span(), Some(ty)));
        }
        match (&*name, &arguments[..], is_place(&call.receiver) && receiver.definition().is_none())
        {
            ("len" | "nrows" | "ncols", [], true) => self.length(call),
            ("fill", [value], true) => self.fill(call, value),
            ("copy_from_slice", [_], true) => self.copy_from_slice(call),
            ("push", [value], true) => self.push(call, value),
            ("swap", [_, _], true) => self.swap_elements(call),
            _ if !self.options.pure_types.is_empty()
                && receiver.pointee() == &ApproxTy::Unknown =>
            {
                self.pure_method(call, true)
            }
            _ => self
                .method_elsewhere(call)
                .unwrap_or_else(|| Err(unknown_callee(&format!("the method `{name}`")))),
        }
    }

    fn length(&mut self, call: &ExprMethodCall) -> Result<Expr> {
        let approx = self.approx(&call.receiver);
        let standard = self
            .check_standard(&call.receiver)
            .map_err(|refusal| Refusal { is_in_bounds: true, ..refusal });
        if !matches!(approx.pointee(), ApproxTy::Matrix(_)) {
            standard.clone()?;
        }
        let mut lvalue = self.lvalue(&call.receiver)?;
        if lvalue.path().is_some_and(|path| self.feedback.appended.contains(&path.name))
            && call.method == "len"
        {
            let ((list, _), ty) =
                (self.place(lvalue, Usage::Read, &call.receiver)?, self.hinted(call));
            let (list, method) = (self.address(false, code!(__operand), list), &call.method);
            let length = self.build(code!(__operand.#method()), [list]);
            return Ok(self.source.typed(length, ty));
        }
        if let Some(path) = lvalue.path() {
            let method = &call.method;
            return self.outer_length(path, code!(#method()), &approx).map(Expr::Variable);
        }
        standard?;
        if self.sight().has_rival_method("len", &ApproxTy::Unknown) {
            refuse!("a trait has a method `len`");
        }
        if call.method != "len" {
            refuse!("`{}` is not a size of an array from outside the loop", quoted(call));
        }
        let (receiver, ty, mut setup) =
            (self.hinted_place(&call.receiver), self.hinted(call), Vec::new());
        self.demand_container(receiver);
        let length = if self.has_dimension(&lvalue) {
            // `rows[0].len()` is how one asks for the width of them all.
            let is_width =
                lvalue.subscripts.iter().all(|row| matches!(row.bare(), Expr::Literal { .. }));
            self.spill_subscripts(&mut lvalue, &mut setup)?;
            self.subslice_of(&lvalue, is_width)?.length
        } else {
            lvalue.reference = None;
            let items = self.items_of(lvalue, false, &call.receiver)?;
            self.intrinsic("len", code!(__operand.len()), [items])
        };
        let length = self.converted(length, ty);
        Ok(Expr::Block(setup, Some(Box::new(length))))
    }

    /// A call that is not inlined. `first` is the closure or the receiver.
    fn opaque(&mut self, template: TokenStream, first: Expr, rest: &[&syn::Expr]) -> Result<Expr> {
        let mut operands = vec![first];
        for argument in rest {
            operands.push(self.argument(argument)?);
        }
        Ok(self.apply(Form::Opaque, template, operands))
    }

    /// Lowers an argument of a call that is not inlined.
    pub(crate) fn argument(&mut self, argument: &syn::Expr) -> Result<Expr> {
        Ok(match is_place(argument).then(|| self.lvalue(argument)).transpose()? {
            // If it is a `&mut`, passing it would reborrow all that it points to.
            Some(lvalue) if lvalue.reference.is_none() && matches!(lvalue.root, Root::Outer(_)) => {
                if matches!(self.approx(argument), ApproxTy::Reference { is_mutable: true, .. }) {
                    refuse!("a `pure` call may change all of `{}`", quoted(argument));
                }
                let (place, ty) = self.place(lvalue, Usage::Read, argument)?;
                self.copied(place, ty)
            }
            Some(lvalue) => self.read(lvalue, argument)?.0,
            None => self.expr(argument)?,
        })
    }

    /// The source does not show whether the receiver is borrowed mutably. A wrong guess that it is
    /// costs speed, and a wrong guess that it is not fails a probe.
    fn pure_method(&mut self, call: &ExprMethodCall, needs_pure_type: bool) -> Result<Expr> {
        let lvalue = self.lvalue(&call.receiver)?;
        let (is_mutable, is_element) = (lvalue.is_mutable, !lvalue.subscripts.is_empty());
        let (receiver, ty) = if lvalue.reference.is_some() && lvalue.path().is_none() {
            self.read(lvalue, &call.receiver)?
        } else if lvalue.slice.is_some() {
            refuse!("a method is called on the slice `{}`", quoted(&call.receiver));
        } else if matches!(lvalue.root, Root::Value(_))
            || is_element && is_mutable && self.guesses.writes
        {
            self.has_guessed_writes |= is_element;
            let usage = if is_mutable { Usage::Update } else { Usage::Read };
            let (place, ty) = self.place(lvalue, usage, &call.receiver)?;
            (self.address(is_mutable, code!(__operand), place), ty)
        } else {
            let (place, ty) = self.in_place(lvalue, &call.receiver)?;
            let receiver = self.hinted(&call.receiver);
            self.demand_no_change(call, receiver);
            (self.address(false, unchanged(), place), ty)
        };
        if needs_pure_type {
            self.demand_pure_type(ty);
        }
        let ExprMethodCall { method, turbofish, paren_token, args, .. } = call;
        let template = called(&code!(__operand.#method #turbofish), *paren_token, args.len());
        self.opaque(template, receiver, &Vec::from_iter(args))
    }
}

fn unknown_callee(callee: &str) -> Refusal {
    Refusal::new(format!("the loop calls {callee}, whose code is not in sight"))
        .advise(Advice::Pure)
}

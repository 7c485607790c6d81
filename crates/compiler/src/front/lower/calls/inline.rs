//! Inlines the functions of the attribute's own `impl` or `mod`, and closures.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Block, ExprClosure, FnArg, Pat, ReceiverKind, ReturnType, Type};

use crate::front::lower::names::Frame;
use crate::front::lower::patterns::RValue;
use crate::front::lower::{DEEPEST_CALL, Lowerer, check_limit};
use crate::front::resolve::{ApproxTy, Function, ImplHeader};
use crate::front::syntax::as_name;
use crate::front::syntax::{
    check_attributes, names_in, quoted_whole, split_tail, split_type, unbracketed, without_returns,
};
use crate::ir::{Expr, Form, Node, Stmt};
use crate::names::{code, numbered};
use crate::refusal::{Refusal, Result, refuse};

/// A function or a closure, ready to be spelt inside its caller.
struct Callee {
    parameters: Vec<(Pat, Option<Type>)>,
    result: Option<Type>,
    has_value: bool,
    body: Block,
    frame: Frame,
}

impl Lowerer<'_> {
    pub(crate) fn can_inline(&self, function: &Function) -> Result<()> {
        let Function { signature, owner, .. } = function;
        let name = &signature.ident;
        check_attributes(&function.attrs).map_err(|refusal| {
            let reason = refusal.reason.replace("the loop contains", "it has");
            Refusal::new(format!("the loop calls `{name}`: {reason}"))
        })?;
        let is_same_impl =
            owner.as_ref().zip(self.scope.owner.as_ref()).is_some_and(|(own, caller)| {
                own.generics == caller.generics && quoted_whole(&own.ty) == quoted_whole(&caller.ty)
            });
        let is_nameable = |owner: &ImplHeader| {
            owner.generics.is_empty() && syn::parse2::<Ident>(owner.ty.to_token_stream()).is_ok()
        };
        let names = function.names();
        let generics = &signature.generics;
        if generics.type_params().count() + generics.const_params().count() > 0
            || names.iter().any(|name| name == "impl")
            || !is_same_impl && !owner.as_ref().is_none_or(is_nameable)
        {
            refuse!("the loop calls `{name}`, which is generic"; Pure);
        }
        let receiver = signature.receiver().map(|receiver| &receiver.kind);
        if signature.asyncness.is_some() || matches!(receiver, Some(ReceiverKind::Typed(..))) {
            refuse!("the loop calls `{name}`, which is `async` or has an unusual receiver");
        }
        self.check_items(name, names, function.visible_items)
    }

    /// The callee uses `names`, and sees only the first few items of the caller's blocks.
    pub(crate) fn check_items(
        &self,
        name: &Ident,
        names: &[Ident],
        visible_items: usize,
    ) -> Result<()> {
        if let Some(item) =
            self.scope.items[visible_items..].iter().find(|item| names.contains(item))
        {
            refuse!("`{item}` means one thing in `{name}`, and another in its caller");
        }
        Ok(())
    }

    pub(crate) fn inline(
        &mut self,
        function: &Function,
        receiver: Option<&syn::Expr>,
        arguments: &[&syn::Expr],
    ) -> Result<Expr> {
        self.can_inline(function)?;
        function.attrs.iter().for_each(|attr| self.source.visit_attribute(attr));
        self.source.visit_signature(&function.signature);
        self.source.visit_block(&function.body);
        for ty in parameter_types(&function.signature) {
            self.inferred.name(ty);
        }
        let name = &function.signature.ident;
        if matches!(function.signature.safety, syn::Safety::Unsafe(_)) {
            self.note_unsafe();
        }
        let owner = function.owner.as_ref().map(|owner| &owner.ty);
        let is_callers = owner
            .zip(self.scope.owner.as_ref())
            .is_some_and(|(own, caller)| quoted_whole(own) == quoted_whole(&caller.ty));
        let renamer = SelfRenamer {
            receiver: numbered("self", self.expressions),
            owner: owner.filter(|_| !is_callers),
        };
        let mut arguments: Vec<_> =
            receiver.into_iter().chain(arguments.iter().copied()).cloned().collect();
        let mut parameters = Vec::new();
        for input in &function.signature.inputs {
            parameters.push(match input {
                FnArg::Typed(typed) => {
                    check_attributes(&typed.attrs)?;
                    let (pattern, ty) = (&typed.pat, &typed.ty);
                    renamer.parameter(quote::quote!(#pattern: #ty))?
                }
                FnArg::Receiver(own) => {
                    let (name, binding) = (own.self_token, own.mutability);
                    let borrow = match &own.kind {
                        ReceiverKind::Reference(_, _, mutability) => Some(code!(&#mutability)),
                        _ => None,
                    };
                    if let Some(receiver) = receiver {
                        let stars =
                            (0..self.approx(receiver).indirections()).map(|_| code!(*)).collect();
                        let prefix: TokenStream = borrow.clone().unwrap_or(stars);
                        arguments[0] =
                            syn::parse2(code!(#prefix (#receiver))).expect("it is an expression");
                    }
                    renamer.parameter(quote::quote!(#binding #name: #borrow Self))?
                }
            });
        }
        for ((pattern, ty), argument) in
            parameters.iter_mut().zip(&mut arguments).filter(|_| function.is_reread)
        {
            if let Some(array) = self.as_array(argument, pattern, &function.body) {
                (*argument, *ty) = (array, None);
            }
        }
        let result = match &function.signature.output {
            ReturnType::Type(_, ty) if !matches!(**ty, Type::Never(_)) => {
                renamer.parameter(quote::quote!(_: #ty))?.1
            }
            _ => None,
        };
        let frame = Frame {
            hidden: std::iter::once(0..self.declared.len()).collect(),
            visible_bindings: 0,
            moved_before: None,
            was_moved_earlier: false,
            owner: function.owner.clone(),
            callers: self.callers(name)?,
            reread: self.note_reread(
                function,
                arguments.first().map_or_else(Span::call_site, syn::spanned::Spanned::span),
            ),
            may_keep_code: self.frame.may_keep_code
                && function.has_mutable_parameter()
                && !function.is_reread,
        };
        let body = match function.owner {
            Some(_) => syn::parse2(renamer.rename(function.body.to_token_stream()))
                .map_err(|_| unparsed())?,
            None => function.body.clone(),
        };
        let (body, has_value) = (without_returns(body, result.as_ref()), result.is_some());
        self.expand(Callee { parameters, has_value, result, body, frame }, &arguments, None)
    }

    /// `&a[i]` for `&a[i][..]`, if `body` only takes elements of its parameter. The length of an array is in its
    /// type, and shows that those subscripts cannot panic.
    fn as_array(
        &self,
        argument: &syn::Expr,
        parameter: &Pat,
        body: &syn::Block,
    ) -> Option<syn::Expr> {
        struct Uses<'n>(&'n Ident, usize);
        impl Visit<'_> for Uses<'_> {
            fn visit_expr_index(&mut self, index: &syn::ExprIndex) {
                let is_element = !quoted_whole(&index.index).contains("..");
                self.1 += usize::from(is_element && as_name(&index.expr) == Some(self.0));
                syn::visit::visit_expr_index(self, index);
            }
        }
        let (syn::Expr::Reference(reference), Pat::Ident(name)) =
            (unbracketed(argument), parameter)
        else {
            return None;
        };
        let syn::Expr::Index(syn::ExprIndex { expr: array, index, .. }) =
            unbracketed(&reference.expr)
        else {
            return None;
        };
        let mut uses = Uses(&name.ident, 0);
        uses.visit_block(body);
        let is_fit = quoted_whole(index) == ".."
            && matches!(
                (unbracketed(array), self.approx(array)),
                (syn::Expr::Index(_), ApproxTy::List(_))
            )
            && uses.1
                == names_in(body.to_token_stream())
                    .iter()
                    .filter(|own| **own == name.ident)
                    .count();
        is_fit.then(|| {
            syn::Expr::Reference(syn::ExprReference { expr: array.clone(), ..reference.clone() })
        })
    }

    /// The closure saw `declarations` of the region's, and `bindings` of the function's.
    pub(crate) fn inline_closure(
        &mut self,
        call: &syn::ExprCall,
        closure: &ExprClosure,
        declarations: usize,
        bindings: usize,
    ) -> Result<Expr> {
        let mut frame = Frame { visible_bindings: bindings, ..self.frame.clone() };
        frame.hidden.push(declarations..self.declared.len());
        frame.callers = self.callers(&numbered("closure", declarations + bindings))?;
        if closure.capture.is_some() {
            (frame.moved_before, frame.was_moved_earlier) = (Some(declarations), true);
        }
        let arguments: Vec<_> = call.args.iter().cloned().collect();
        self.expand(Callee::of(closure, frame)?, &arguments, Some(&call.func))
    }

    /// Runs a closure, or a function by name, on an iterator's items. Returns it with its typing code
    /// inside, and the variable that holds its value.
    pub(crate) fn apply_to(
        &mut self,
        function: &syn::Expr,
        items: Vec<(RValue, ApproxTy)>,
        has_value: bool,
        out: &mut Vec<Stmt>,
    ) -> Result<(TokenStream, Option<(Expr, ApproxTy)>)> {
        let closure = match unbracketed(function) {
            syn::Expr::Closure(closure) => {
                let inputs =
                    closure.inputs.iter().map(|input| self.without_wildcards(input)).collect();
                ExprClosure { inputs, ..closure.clone() }
            }
            _ => {
                let names: Vec<_> = items.iter().map(|_| self.argument_name()).collect();
                syn::parse2(code!(|#(#names),*| #function(#(#names),*))).map_err(|_| unparsed())?
            }
        };
        let mut frame = self.frame.clone();
        if closure.capture.is_some() {
            frame.moved_before = Some(self.declared.len());
        }
        let callee = Callee { has_value, ..Callee::of(&closure, frame)? };
        if callee.parameters.len() != items.len() {
            return Err(unparsed());
        }
        let mut stmts = Vec::new();
        let (value, typing) = self.body_of(&callee, items, &mut stmts)?;
        // A `pure` call may have left something to drop where the closure ends.
        let has_scope =
            stmts.iter().any(|stmt| Node::Stmt(stmt).has_form(|form| *form == Form::Opaque));
        let value = match value {
            Some((value, approx)) if has_scope => {
                Some((Expr::Block(stmts, Some(Box::new(value))), approx))
            }
            _ => {
                out.extend(stmts);
                value
            }
        };
        // Unlike the rest of the typing code, a closure would have its moves checked.
        let (output, body) = (&closure.output, &callee.body);
        let (mut inputs, mut lets) = (TokenStream::new(), TokenStream::new());
        for (pattern, ty) in &callee.parameters {
            let (name, ty) = (self.argument_name(), ty.iter());
            inputs.extend(code!(#name #(: #ty)*,));
            lets.extend(code!(let #pattern = #name;));
        }
        let typing = code!(#lets { #typing });
        let Some((value, approx)) = value else {
            return Ok((code!(|#inputs| { if false && __cenju::never() { #typing } }), None));
        };
        let ty = self.new_type("a closure's value".to_owned());
        let value = self.source.typed(value, ty);
        Ok((
            code!(|#inputs| #output { if false && __cenju::never() { #typing #ty.pass(#body) } else { __cenju::never() } }),
            Some((value, approx)),
        ))
    }

    fn callers(&self, callee: &Ident) -> Result<Vec<Ident>> {
        if self.frame.callers.iter().filter(|caller| *caller == callee).count() > 1 {
            refuse!("`{callee}` calls itself"; Pure);
        }
        check_limit(self.frame.callers.len() + 1, DEEPEST_CALL, "the calls are nested", "deep")?;
        Ok([&self.frame.callers[..], std::slice::from_ref(callee)].concat())
    }

    /// `closure` is the name of one whose types are inferred from all its calls.
    fn expand(
        &mut self,
        callee: Callee,
        arguments: &[syn::Expr],
        closure: Option<&syn::Expr>,
    ) -> Result<Expr> {
        if callee.parameters.len() != arguments.len() {
            return Err(unparsed());
        }
        let (mut out, mut items, mut lets, mut names) =
            (Vec::new(), Vec::new(), TokenStream::new(), Vec::new());
        for ((pattern, ty), argument) in callee.parameters.iter().zip(arguments) {
            let owner = callee.frame.owner.as_ref().map(|owner| &owner.ty);
            let approx = ty.as_ref().map(|ty| self.scope.module.approx(ty, owner));
            let may_alias =
                approx.as_ref().is_none_or(|approx| matches!(approx, ApproxTy::Reference { .. }))
                    && matches!(pattern, Pat::Ident(name) if name.mutability.is_none());
            if let (Some(ty), Some(ApproxTy::Reference { .. })) = (ty, &approx)
                && approx != Some(self.approx(argument))
            {
                self.check_coercion(argument, ty);
            }
            let approx = approx.unwrap_or_default().or(|| self.approx(argument));
            let name = self.argument_name();
            let annotations = ty.iter();
            lets.extend(code!(let #name #(: #annotations)* = #argument;));
            let item =
                match self.rvalue(&syn::parse_quote!(#name), argument, may_alias, &mut out)? {
                    RValue::Value(value) => {
                        self.guess_number(&value, approx.number());
                        let annotation = ty.as_ref().map(|ty| self.intern(ty));
                        let variable = self.annotated("argument", annotation, value, &mut out);
                        let ty = self.region[variable].ty;
                        lets.extend(code!(#ty.is(&#name);));
                        self.hinted_variables.insert(variable);
                        RValue::Value(Expr::Variable(variable))
                    }
                    item => item,
                };
            items.push((item, approx));
            names.push(name);
        }
        let (value, typing) = self.body_of(&callee, items, &mut out)?;
        let result = value.map(|(value, approx)| {
            self.guess_number(&value, approx.number());
            let annotation = callee.result.as_ref().map(|ty| self.intern(ty));
            self.annotated("result", annotation, value, &mut out)
        });
        let link = closure.zip(result).map(|(closure, result)| {
            self.hinted_variables.insert(result);
            let ty = self.region[result].ty;
            code!(#ty.is(&#closure(#(#names),*));)
        });
        let patterns = callee.parameters.iter().map(|(pattern, _)| pattern);
        self.typing.extend(code!({ #lets #link #(let #patterns = #names;)* #typing }));
        Ok(Expr::Block(out, result.map(|result| Box::new(Expr::Variable(result)))))
    }

    /// For a value that is given a reference type which is spelt out.
    pub(crate) fn check_coercion(&mut self, value: &syn::Expr, to: &Type) {
        let ty = self.new_type(String::new());
        self.typing.extend(code!({ let __coerced: #to = #value; #ty.is(&__coerced); }));
        self.demand_plain_coercion(value, ty);
    }

    fn body_of(
        &mut self,
        callee: &Callee,
        items: Vec<(RValue, ApproxTy)>,
        out: &mut Vec<Stmt>,
    ) -> Result<(Option<(Expr, ApproxTy)>, TokenStream)> {
        let caller = std::mem::replace(&mut self.frame, callee.frame.clone());
        let outer = std::mem::replace(&mut self.reread, callee.frame.reread);
        let lowered = self.scoped(|this| {
            for ((pattern, ty), (item, approx)) in callee.parameters.iter().zip(items) {
                let approx = this.approx_of_annotation(ty.as_ref()).or(|| approx);
                this.bind(pattern, item, approx, None, out)?;
            }
            let (stmts, tail) = match callee.has_value {
                true => split_tail(&callee.body),
                false => (&callee.body.stmts[..], None),
            };
            out.extend(this.sequence(stmts)?);
            let Some(tail) = tail else {
                let unit = (Expr::Block(Vec::new(), None), ApproxTy::Unknown);
                return Ok(callee.has_value.then_some(unit));
            };
            let written = this.approx_of_annotation(callee.result.as_ref());
            Ok(Some((this.expr(tail)?, written.or(|| this.approx(tail)))))
        });
        (self.frame, self.reread) = (caller, outer);
        lowered
    }
}

impl Callee {
    fn of(closure: &ExprClosure, frame: Frame) -> Result<Self> {
        check_attributes(&closure.attrs)?;
        if closure.asyncness.is_some() {
            refuse!("the loop has an `async` closure");
        }
        let inputs = closure.inputs.iter().map(split_type);
        let parameters = inputs.map(|(pattern, ty)| (pattern.clone(), ty.cloned())).collect();
        let body = match unbracketed(&closure.body) {
            syn::Expr::Block(block) if block.label.is_none() && block.attrs.is_empty() => {
                block.block.clone()
            }
            value => syn::parse2(code!({ #value })).map_err(|_| unparsed())?,
        };
        let result =
            if let ReturnType::Type(_, ty) = &closure.output { Some((**ty).clone()) } else { None };
        let body = without_returns(body, result.as_ref());
        Ok(Self { parameters, body, result, has_value: true, frame })
    }
}

fn unparsed() -> Refusal {
    Refusal::new("a call is not understood")
}

/// Gives `self` and `Self` names that mean the same inside the caller.
struct SelfRenamer<'a> {
    receiver: Ident,
    owner: Option<&'a Type>,
}

impl SelfRenamer<'_> {
    fn rename(&self, tokens: TokenStream) -> TokenStream {
        let mut trees = tokens.into_iter().peekable();
        let mut renamed = TokenStream::new();
        let is_self = |name: &Ident| name == "self" || name == "Self";
        while let Some(tree) = trees.next() {
            let starts_path = matches!(trees.peek(), Some(TokenTree::Punct(colon)) if colon.as_char() == ':' && colon.spacing() == proc_macro2::Spacing::Joint);
            match (tree, self.owner) {
                (TokenTree::Ident(name), _) if name == "self" && !starts_path => {
                    Ident::new(&self.receiver.to_string(), name.span()).to_tokens(&mut renamed)
                }
                (TokenTree::Ident(name), Some(owner)) if name == "Self" => {
                    owner.to_tokens(&mut renamed)
                }
                // A group that is rebuilt loses the invisible brackets inside it.
                (TokenTree::Group(group), _) if names_in(group.stream()).iter().any(is_self) => {
                    let mut inner = Group::new(group.delimiter(), self.rename(group.stream()));
                    inner.set_span(group.span());
                    inner.to_tokens(&mut renamed);
                }
                (tree, _) => tree.to_tokens(&mut renamed),
            }
        }
        renamed
    }

    /// The caller cannot name the callee's lifetimes.
    fn parameter(&self, tokens: TokenStream) -> Result<(Pat, Option<Type>)> {
        struct Elide;

        impl VisitMut for Elide {
            fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
                *lifetime = syn::Lifetime::new("'_", Span::mixed_site());
            }
        }

        let mut typed: syn::PatType = syn::parse2(self.rename(tokens)).map_err(|_| unparsed())?;
        Elide.visit_type_mut(&mut typed.ty);
        Ok((*typed.pat, Some(*typed.ty)))
    }
}

fn parameter_types(signature: &syn::Signature) -> impl Iterator<Item = &Type> {
    let inputs = signature
        .inputs
        .iter()
        .filter_map(|input| if let FnArg::Typed(typed) = input { Some(&*typed.ty) } else { None });
    inputs.chain(if let ReturnType::Type(_, ty) = &signature.output { Some(&**ty) } else { None })
}

//! Lowers statements.

use std::rc::Rc;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Lifetime, Pat};

use super::accessors::Expanded;
use super::builder::half_open;
use super::names::Definition;
use super::patterns::{RValue, is_lowerable, with_plain_pattern};
use super::{DEEPEST_LOOP, Lowerer, OpenLoop, check_limit};
use crate::front::resolve::{ApproxTy, is_same_hygiene};
use crate::front::syntax::as_indexed_nest;
use crate::front::syntax::{
    as_match, as_name, assignment_symbol, check_attributes, extends_temporary, is_place,
    is_standard_macro, quoted, split_type, unbracketed, ungrouped,
};
use crate::ir::{
    Apply, Expr, Form, Loop, Node, Number, Operator, Stmt, Usage, VariableId, VariableKind,
};
use crate::names::{code, numbered, seemingly_finite};
use crate::refusal::{Result, refuse};

impl Lowerer<'_> {
    /// Lowers statements, and leaves their names in scope.
    pub(super) fn sequence(&mut self, stmts: &[syn::Stmt]) -> Result<Vec<Stmt>> {
        let (mut out, was_leaving) = (Vec::new(), self.is_leaving);
        self.is_leaving |= self.may_keep_code() && self.ends_by_leaving(stmts);
        let lowered = stmts.iter().try_for_each(|stmt| {
            self.stmt(stmt, &mut out).map_err(|mut refusal| {
                let span = stmt.span();
                refusal.statement =
                    refusal.statement.or(self.frame.callers.is_empty().then_some(span));
                refusal.or_at(span)
            })
        });
        self.is_leaving = was_leaving;
        lowered.map(|()| out)
    }

    /// Lowers statements in a scope of their own.
    pub(super) fn stmts(&mut self, stmts: &[syn::Stmt]) -> Result<Vec<Stmt>> {
        let (lowered, typing) = self.scoped(|this| this.sequence(stmts))?;
        self.typing.extend(code!({ #typing }));
        Ok(lowered)
    }

    /// In a loop's body, `if c { ..; continue } rest` is `if c { .. } else { rest }`.
    pub(super) fn loop_body(&mut self, stmts: &[syn::Stmt]) -> Result<Vec<Stmt>> {
        let Some((index, (branch, before))) =
            stmts.iter().enumerate().find_map(|(index, stmt)| Some((index, as_skip(stmt)?)))
        else {
            return self.sequence(stmts);
        };
        let mut out = self.sequence(&stmts[..index])?;
        check_attributes(&branch.attrs)?;
        let condition = self.condition(&branch.cond)?;
        let (then, typing) = self.scoped(|this| this.loop_body(before))?;
        let (otherwise, rest) = self.scoped(|this| this.loop_body(&stmts[index + 1..]))?;
        self.typing.extend(code!({ #typing } #rest));
        out.push(Stmt::If { condition, then, otherwise });
        Ok(out)
    }

    fn stmt(&mut self, stmt: &syn::Stmt, out: &mut Vec<Stmt>) -> Result<()> {
        match stmt {
            syn::Stmt::Local(local) => return self.local(local, out),
            syn::Stmt::Expr(expr, _) if self.is_for_analysis() => {
                out.push(Stmt::Eval(self.expr(expr)?))
            }
            syn::Stmt::Expr(expr, _) => out.extend(self.expr_stmt(expr)?),
            syn::Stmt::Macro(call) => {
                check_attributes(&call.attrs)?;
                match is_standard_macro(&call.mac.path) {
                    true => out.extend(self.expr_stmt(&syn::Expr::Macro(syn::ExprMacro {
                        attrs: Vec::new(),
                        mac: call.mac.clone(),
                    }))?),
                    false => out.push(Stmt::Eval(self.macro_call(&call.mac)?)),
                }
            }
            syn::Stmt::Item(_) => {
                refuse!("the loop declares an item"; HoistItem)
            }
        }
        Ok(())
    }

    fn local(&mut self, local: &syn::Local, out: &mut Vec<Stmt>) -> Result<()> {
        check_attributes(&local.attrs)?;
        let (pattern, ty) = split_type(&local.pat);
        let (annotation, written) = (ty.map(|ty| self.intern(ty)), self.approx_of_annotation(ty));
        ty.inspect(|ty| self.inferred.name(ty));
        let verbatim = syn::Local { attrs: Vec::new(), ..local.clone() };
        match (pattern, &local.init) {
            (
                Pat::Ident(syn::PatIdent {
                    by_ref: Some(_), mutability, ident, subpat: None, ..
                }),
                Some(syn::LocalInit { expr, diverge: None, .. }),
            ) if ty.is_none() => {
                let syn::Stmt::Local(borrowed) = syn::parse_quote_spanned!(Span::mixed_site()=> let #ident = &#mutability (#expr);)
                else {
                    unreachable!("it is a `let`")
                };
                self.local(&borrowed, out)?
            }
            (_, Some(init))
                if init.diverge.is_some()
                    || self.may_keep_code() && !is_lowerable(pattern, &init.expr) =>
            {
                let Some(plain) = with_plain_pattern(local) else {
                    refuse!("a `let` with a pattern keeps a temporary alive"; NameWithLet("the temporary"))
                };
                self.local(&plain, out)?
            }
            (_, None) => {
                verbatim.to_tokens(&mut self.typing);
                self.declare_without_value(pattern, ty, out)?;
            }
            (Pat::Ident(name), Some(init))
                if matches!(unbracketed(&init.expr), syn::Expr::Closure(_)) =>
            {
                let syn::Expr::Closure(closure) = unbracketed(&init.expr) else {
                    unreachable!("the guard has matched")
                };
                if ty.is_some() || name.mutability.is_some() && closure.capture.is_some() {
                    refuse!("the closure `{}` may keep a state of its own", name.ident);
                }
                verbatim.to_tokens(&mut self.typing);
                self.define(name, Definition::Closure(Rc::new(closure.clone())), ApproxTy::Unknown);
            }

            (_, Some(init)) => {
                let may_alias = !matches!(pattern, Pat::Ident(name) if name.mutability.is_some());
                let lower = |this: &mut Self| match (ty, pattern) {
                    _ if !this.is_for_analysis() && extends_temporary(&init.expr, false) => {
                        refuse!("a `let` keeps a temporary alive inside its value"; NameWithLet("the temporary"))
                    }
                    (Some(_), Pat::Tuple(_)) => this.expr(&init.expr).map(RValue::Value),
                    _ => this.through_accessors(&init.expr, |this, value| {
                        this.rvalue(pattern, value, may_alias, out)
                    }),
                };
                let item = self.or_verbatim(&init.expr, lower, |_, value| RValue::Value(value))?;
                let coerces = matches!(written, ApproxTy::Reference { .. });
                let approx = written.or(|| self.approx(&init.expr));
                if let Some(ty) = ty.filter(|_| coerces) {
                    self.check_coercion(&init.expr, ty);
                }
                verbatim.to_tokens(&mut self.typing);
                self.bind(pattern, item, approx, annotation, out)?;
                if let (Pat::Ident(_), syn::Expr::Repeat(_), Some(Stmt::Let { variable, .. })) =
                    (pattern, unbracketed(&init.expr), out.last())
                {
                    self.region.local_arrays.insert(*variable);
                }
            }
        }
        Ok(())
    }

    fn declare_without_value(
        &mut self,
        pattern: &Pat,
        ty: Option<&syn::Type>,
        out: &mut Vec<Stmt>,
    ) -> Result<()> {
        match pattern {
            Pat::Ident(name) => {
                let variable =
                    self.declare(name, VariableKind::Local, self.approx_of_annotation(ty));
                let annotation = ty.map(|ty| self.intern(ty));
                out.push(Stmt::Let { variable, annotation, value: None });
            }
            Pat::Tuple(names) if !names.elems.iter().any(|name| matches!(name, Pat::Rest(_))) => {
                for (place, name) in names.elems.iter().enumerate() {
                    let ty = match ty {
                        Some(syn::Type::Tuple(types)) => types.elems.get(place),
                        _ => None,
                    };
                    self.declare_without_value(name, ty, out)?;
                }
            }
            _ => refuse!("`{}` has no value", quoted(pattern)),
        }
        Ok(())
    }

    /// An expression whose value is not used.
    pub(super) fn expr_stmt(&mut self, expr: &syn::Expr) -> Result<Vec<Stmt>> {
        // As a block it has the type `()`, whatever it is.
        let kept = self.may_keep_code().then(|| {
            let (semicolon, brace_token) = (
                syn::Token![;](Span::mixed_site()),
                syn::token::Brace(Span::mixed_site().located_at(expr.span())),
            );
            let block = syn::Block {
                brace_token,
                stmts: vec![syn::Stmt::Expr(expr.clone(), Some(semicolon))],
            };
            syn::Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block })
        });
        self.or_verbatim(
            kept.as_ref().unwrap_or(expr),
            |this| this.effect(expr),
            |this, value| {
                this.typing.extend(code!(if true { #expr; }));
                vec![Stmt::Eval(value)]
            },
        )
    }

    fn effect(&mut self, expr: &syn::Expr) -> Result<Vec<Stmt>> {
        if let Some(Expanded { before, expr, id }) =
            self.writing(false, |this| this.expanded(expr, true))
        {
            let (stmts, typing) = self.scoped(|this| {
                let mut out = this.sequence(&before)?;
                out.extend(this.rereading(Some(id), |this| this.effect(unbracketed(&expr)))?);
                Ok(out)
            })?;
            self.typing.extend(code!({ #typing }));
            return Ok(stmts);
        }
        let effect_arm =
            |this: &mut Self, body: &syn::Expr| Ok(Expr::Block(this.expr_stmt(body)?, None));
        self.nested(|this| match ungrouped(expr) {
            syn::Expr::Block(block) if block.label.is_none() => {
                check_attributes(&block.attrs)?;
                Ok(vec![Stmt::Eval(Expr::Block(this.stmts(&block.block.stmts)?, None))])
            }
            syn::Expr::Unsafe(block) => {
                this.note_unsafe();
                Ok(vec![Stmt::Eval(Expr::Block(this.stmts(&block.block.stmts)?, None))])
            }
            syn::Expr::If(branch) => match as_match(branch) {
                Some(choice) => Ok(vec![Stmt::Eval(this.match_expr(&choice, effect_arm)?)]),
                None => this.unit(expr),
            },
            syn::Expr::Match(choice) => Ok(vec![Stmt::Eval(this.match_expr(choice, effect_arm)?)]),
            syn::Expr::Call(_) | syn::Expr::MethodCall(_) => {
                let value = this.expr(expr)?;
                this.typing.extend(code!(if true { let _ = #expr; }));
                Ok(vec![Stmt::Eval(value)])
            }
            syn::Expr::Macro(_) | syn::Expr::Tuple(_) | syn::Expr::Paren(_) => {
                Ok(vec![Stmt::Eval(this.expr(expr)?)])
            }
            _ => this.unit(expr),
        })
        .map_err(|refusal| refusal.or_at(expr.span()))
    }

    /// An expression that has no value.
    pub(super) fn unit(&mut self, expr: &syn::Expr) -> Result<Vec<Stmt>> {
        let stmt = match ungrouped(expr) {
            syn::Expr::ForLoop(for_loop) => return self.for_loop(for_loop),
            syn::Expr::While(syn::ExprWhile { attrs, label, while_token, cond, body, .. }) => {
                check_attributes(attrs)?;
                let inner = self.unbounded_loop(label, while_token, Some(cond), body)?;
                Stmt::Loop(self.counted(inner))
            }
            syn::Expr::Loop(syn::ExprLoop { attrs, label, loop_token, body, .. }) => {
                check_attributes(attrs)?;
                Stmt::Loop(self.unbounded_loop(label, loop_token, None, body)?)
            }
            syn::Expr::If(branch) => return self.if_stmt(branch),
            syn::Expr::Assign(assign) => {
                if let Some(stmts) = destructured(assign, self.is_for_analysis()) {
                    return self.stmts(&stmts);
                }
                check_attributes(&assign.attrs)?;
                self.assignment(&assign.left, ("=", &assign.eq_token), &assign.right, expr)?
            }
            syn::Expr::Binary(binary) if assignment_symbol(&binary.op).is_some() => {
                let symbol = assignment_symbol(&binary.op).expect("the guard has matched");
                check_attributes(&binary.attrs)?;
                self.assignment(&binary.left, (symbol, &binary.op), &binary.right, expr)?
            }
            syn::Expr::Break(syn::ExprBreak { attrs, label, expr: None, .. }) => {
                check_attributes(attrs)?;
                self.jump(label.as_ref(), expr)?
            }
            syn::Expr::Continue(skip) => {
                check_attributes(&skip.attrs)?;
                self.jump(skip.label.as_ref(), expr)?
            }
            syn::Expr::Return(_) | syn::Expr::Try(_) => {
                refuse!("the loop may return from the function"; Flag)
            }
            other => refuse!("the loop contains `{}`", quoted(other)),
        };
        Ok(vec![stmt])
    }

    pub(super) fn condition(&mut self, condition: &syn::Expr) -> Result<Expr> {
        let lowered = self.expr(condition)?;
        self.typing.extend(code!(let _: ::core::primitive::bool = #condition;));
        Ok(lowered)
    }

    fn jump(&mut self, label: Option<&Lifetime>, jump: &syn::Expr) -> Result<Stmt> {
        let is_meant = |own: &OpenLoop| label.is_none() || own.label.as_ref() == label;
        let Some(depth) = self.loops.iter().rposition(is_meant) else {
            refuse!("the loop may jump to one around it");
        };
        let OpenLoop { label: ref own, counter: target, .. } = self.loops[depth];
        if label
            .zip(own.as_ref())
            .is_some_and(|(one, own)| !is_same_hygiene(&one.ident, &own.ident))
        {
            refuse!("a macro may have made two labels of one name");
        }
        let is_break = matches!(ungrouped(jump), syn::Expr::Break(_));
        let ended = self.loops[depth + usize::from(!is_break)..].iter().rev();
        self.region.endings.extend(ended.map(|own| (own.counter, jump.span())));
        Ok(if is_break { Stmt::Break(target) } else { Stmt::Continue(target) })
    }

    /// Lowers the body of a loop, in a scope of its own.
    pub(super) fn in_loop<T>(
        &mut self,
        label: Option<&syn::Label>,
        counter: VariableId,
        lower: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        check_limit(self.loops.len() + 1, DEEPEST_LOOP, "the loops are nested", "deep")?;
        self.loops.push(OpenLoop {
            label: label.map(|label| label.name.clone()),
            counter,
            range: None,
            declarations: self.declared.len(),
        });
        let lowered = self.nested(lower);
        self.loops.pop();
        lowered
    }

    fn for_loop(&mut self, for_loop: &syn::ExprForLoop) -> Result<Vec<Stmt>> {
        let syn::ExprForLoop { attrs, label, for_token, pat, expr, body, .. } = for_loop;
        check_attributes(attrs)?;
        let is_ndarray = |array: &syn::Expr| self.approx(array).is_ndarray();
        if let Some(nest) = as_indexed_nest(for_loop, is_ndarray, self.loops.len()) {
            return self.for_loop(&nest);
        }
        let name = match &**pat {
            Pat::Ident(name) => name.ident.unraw().to_string(),
            pattern => quoted(pattern),
        };
        let pat = &self.without_wildcards(pat);
        self.iterate(
            expr,
            (name, for_token.span),
            label.as_ref(),
            |this, item, approx, iterator| {
                let (stmts, typing) = this.scoped(|this| {
                    let mut out = Vec::new();
                    this.bind(pat, item, approx, None, &mut out)?;
                    out.extend(this.with_interior(|this| {
                        let (stmts, typing) = this.scoped(|this| this.loop_body(&body.stmts))?;
                        this.typing.extend(code!({ #typing }));
                        Ok(stmts)
                    })?);
                    Ok(out)
                })?;
                this.typing.extend(code!(#label for #pat in #iterator { #typing }));
                Ok(stmts)
            },
        )
    }

    /// `while c { .. }` is `loop { if c {} else { break } .. }`.
    fn unbounded_loop(
        &mut self,
        label: &Option<syn::Label>,
        keyword: &impl ToTokens,
        condition: Option<&syn::Expr>,
        body: &syn::Block,
    ) -> Result<Loop> {
        let counter = self.new_counter(&quoted(keyword), keyword.span());
        let (body, typing): (_, TokenStream) = self.scoped(|this| {
            this.in_loop(label.as_ref(), counter, |this| {
                let test = condition.map(|condition| this.condition(condition)).transpose()?;
                let test = test.map(|condition| Stmt::If {
                    condition,
                    then: Vec::new(),
                    otherwise: vec![Stmt::Break(counter)],
                });
                Ok(test.into_iter().chain(this.loop_body(&body.stmts)?).collect())
            })
        })?;
        self.typing.extend(code!(#label while false { #typing }));
        Ok(Loop { counter, range: None, body })
    }

    /// `while i < n { ..; i += 1 }` is `for counter in i..n { i = counter; ..; i += 1 }`.
    fn counted(&mut self, mut inner: Loop) -> Loop {
        let [
            Stmt::If { condition: Expr::Binary(left, comparison, end), .. },
            middle @ ..,
            Stmt::Assign {
                place: Expr::Variable(index),
                operator,
                value: Expr::Literal { integer: Some(1), .. },
            },
        ] = &inner.body[..]
        else {
            return inner;
        };
        let assigned = inner.assigned();
        let is_counted = left.is_variable(*index)
            && (comparison.symbol, operator.symbol) == ("<", "+=")
            && self.region[*index].number == Some(Number::Integer)
            && middle.iter().map(Node::Stmt).all(|node| {
                !node.assigned().contains(index)
                    && !node.exits().iter().any(|exit| matches!(exit, Stmt::Continue(_)))
            })
            && !Node::Expr(end).any(|node| match node {
                Node::Expr(Expr::Variable(variable)) => assigned.contains(variable),
                Node::Expr(Expr::Literal { .. } | Expr::Binary(..)) => false,
                Node::Expr(Expr::Apply(apply)) => !matches!(apply.form, Form::Identity(_)),
                _ => true,
            });
        if is_counted {
            let (index, end) = (*index, Some((**end).clone()));
            let (name, ty) = (self.region[index].name.clone(), self.region[index].ty);
            let counter = &mut self.region.variables[inner.counter.0];
            (counter.name, counter.ty) = (name, ty);
            inner.range = Some(half_open(Expr::Variable(index), end));
            inner.body[0] = self.assign(Expr::Variable(index), "=", Expr::Variable(inner.counter));
        }
        inner
    }

    fn assignment(
        &mut self,
        target: &syn::Expr,
        (symbol, operator): (&'static str, &impl ToTokens),
        value: &syn::Expr,
        whole: &syn::Expr,
    ) -> Result<Stmt> {
        if !is_place(target) {
            refuse!("the loop assigns `{}`", quoted(target));
        }
        let is_plain = symbol == "=";
        let lowered = if is_plain { self.expr(value)? } else { self.operand(value)? };
        let lvalue = self.writing(true, |this| this.lvalue(target))?;
        if lvalue.reference.is_some() {
            refuse!("the loop assigns the reference `{}`", quoted(target));
        }
        if is_plain {
            self.note_fill(&lvalue)?;
        }
        let (place, ty) =
            self.place(lvalue, if is_plain { Usage::Write } else { Usage::Update }, target)?;
        if !is_plain {
            self.check_operator(target)?;
            check_order(&place, &lowered)?;
            self.demand_arithmetic(ty);
        } else if !matches!(place, Expr::Variable(_)) {
            self.demand_plain_drop(ty, &self.approx(target).or(|| self.approx(value)));
        }
        let is_own_type = self.approx(target).definition().is_some();
        self.guess_number(&place, self.approx(value).number().filter(|_| !is_own_type));
        self.guess_number(&lowered, self.approx(target).number().filter(|_| is_plain));
        self.typing.extend(match self.region.never_gives(&lowered) {
            true => {
                let value = seemingly_finite(value.to_token_stream());
                code!(#target #operator #value;)
            }
            false => code!(#whole;),
        });
        // Both arms of a branch run here, so some versions of rustc would find a value that is never read.
        self.typing
            .extend(as_name(target).filter(|_| symbol == "=").map(|name| code!(let _ = #name;)));
        let operator = match is_plain {
            true => Operator { symbol, token: self.intern(operator) },
            false => self.written_operator(symbol, operator, target.span(), Some(ty)),
        };

        if let Some(info) = &mut self.source.debug_info {
            info.spans.insert(operator.token, whole.span());
        }
        Ok(Stmt::Assign { place, operator, value: lowered })
    }
}

/// In `place += value` the value comes first for primitive types, and the place for all others.
fn check_order(place: &Expr, value: &Expr) -> Result<()> {
    let mut subscripts = Vec::new();
    let mut part = place;
    while let Expr::Apply(Apply { operands, .. }) = part {
        subscripts.extend(&operands[1..]);
        part = &operands[0];
    }
    subscripts.extend(part.element().iter().flat_map(|access| &access.subscripts));
    let disturbs = |one: Node<'_>, other: Node<'_>| {
        !one.assigned().is_disjoint(&other.variables())
            || one.writes_array() && !other.elements().is_empty()
    };
    let value = Node::Expr(value);
    let mut subscripts = subscripts.into_iter().map(Node::Expr);
    if subscripts.any(|own| disturbs(own, value) || disturbs(value, own)) {
        refuse!("one side of a compound assignment changes what the other reads");
    }
    Ok(())
}

/// An `if` with no `else` that ends in a plain `continue`, and its statements before that.
fn as_skip(stmt: &syn::Stmt) -> Option<(&syn::ExprIf, &[syn::Stmt])> {
    let syn::Stmt::Expr(syn::Expr::If(branch @ syn::ExprIf { else_branch: None, .. }), _) = stmt
    else {
        return None;
    };
    let (last, before) = branch.then_branch.stmts.split_last()?;
    let syn::Stmt::Expr(syn::Expr::Continue(skip), _) = last else { return None };
    (skip.label.is_none() && skip.attrs.is_empty() && as_match(branch).is_none())
        .then_some((branch, before))
}

/// `(a, b) = pair`, as the language defines it. The forms with an array, a `_` or another tuple on
/// the left are taken only if `is_untyped`, since what they become would not compile.
fn destructured(assign: &syn::ExprAssign, is_untyped: bool) -> Option<Vec<syn::Stmt>> {
    let places = match ungrouped(&assign.left) {
        syn::Expr::Tuple(tuple) if is_untyped || tuple.elems.iter().all(is_place) => &tuple.elems,
        syn::Expr::Array(array) if is_untyped => &array.elems,
        syn::Expr::Infer(_) if is_untyped => &Default::default(),
        _ => return None,
    };
    let names = Vec::from_iter((0..places.len()).map(|number| numbered("assigned", number)));
    let (places, value) = (places.iter(), &assign.right);
    let block: syn::Block =
        syn::parse2(code!({ let (#(#names,)*) = #value; #(#places = #names;)* })).ok()?;
    assign.attrs.is_empty().then_some(block.stmts)
}

//! Finds the places that some code takes from around it, and puts a placeholder for each.

use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident, Lifetime, Pat, Stmt, UnOp};

use super::Operand;
use crate::advice::Advice;
use crate::front::lower::Lowerer;
use crate::front::syntax::{assignment_symbol, check_attributes, names_in, quoted, unbracketed};
use crate::refusal::{Refusal, Result, refuse};

/// What the code around a place does with it.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Context {
    /// It is copied, moved or reborrowed. Comparisons borrow it.
    Value,
    Shared,
    /// A pattern may move from it or borrow from it.
    Matched,
    Receiver(Ident),
    Assigned,
    Exclusive,
}

pub(super) struct Walker<'l, 'a> {
    pub(super) lowerer: &'l mut Lowerer<'a>,
    pub(super) operands: Vec<Operand>,
    /// The names that the code has declared itself, and that are in scope.
    pub(super) bound: Vec<Ident>,
    /// Its own loops and labelled blocks that are open, each with whether it is a loop.
    targets: Vec<(Option<Lifetime>, bool)>,
    pub(super) is_in_closure: bool,
    pub(super) is_in_move: bool,
    /// Whether what follows here never reaches the next iteration, so that it may move what all share.
    pub(super) is_leaving: bool,
    /// The operands that are borrowed mutably while what is being walked is evaluated.
    pub(super) open: Vec<usize>,
    pub(super) refusal: Option<Refusal>,
}

impl<'l, 'a> Walker<'l, 'a> {
    /// In the order of their placeholders.
    pub(super) fn operands(lowerer: &'l mut Lowerer<'a>, code: &mut Expr) -> Result<Vec<Operand>> {
        let (operands, bound, targets, open, refusal) = Default::default();
        let is_leaving = lowerer.is_leaving;
        let mut walker = Self {
            lowerer,
            operands,
            bound,
            targets,
            is_in_closure: false,
            is_in_move: false,
            is_leaving,
            open,
            refusal,
        };

        walker.visit_expr_mut(code);
        walker.refusal.take().map_or(Ok(()), Err)?;
        walker.check_subscripts()?;
        Ok(walker.operands)
    }

    pub(super) fn is_bound(&self, name: &Ident) -> bool {
        self.bound.iter().any(|own| own.unraw() == name.unraw())
    }

    /// `begins_operation` says that a panic may be located at its first or last token.
    pub(super) fn in_context(&mut self, expr: &mut Expr, context: Context, begins_operation: bool) {
        if self.refusal.is_none() {
            let outcome = match self.place(expr, &context, begins_operation) {
                Ok(false) => self.operation(expr),
                other => other.map(drop),
            };
            self.note(outcome);
        }
    }

    fn note(&mut self, outcome: Result<()>) {
        self.refusal = self.refusal.take().or(outcome.err());
    }

    fn operation(&mut self, expr: &mut Expr) -> Result<()> {
        let (bound, targets, open) = (self.bound.len(), self.targets.len(), self.open.len());
        match expr {
            Expr::Assign(syn::ExprAssign { left, right, .. }) => {
                self.assignee(left);
                self.visit_expr_mut(right);
            }
            Expr::Binary(syn::ExprBinary { left, op, right, .. })
                if assignment_symbol(op).is_some() =>
            {
                let is_primitive = self.is_number(left);
                self.borrowing(left, Context::Assigned, !is_primitive);
                let value = (**right).clone();
                self.visit_expr_mut(right);
                if super::operands::ends_in_placeholder(right) {
                    // Brackets alone would be linted as needless.
                    *right = syn::parse_quote_spanned!(syn::spanned::Spanned::span(&value)=> (#right,).0);
                }
            }
            Expr::Binary(syn::ExprBinary { left, right, .. }) => {
                [left, right]
                    .into_iter()
                    .for_each(|side| self.in_context(side, Context::Value, true));
                // A `let` in a condition binds its names to the end of the `if`.
                return Ok(());
            }
            Expr::Unary(syn::ExprUnary { expr, .. }) | Expr::Cast(syn::ExprCast { expr, .. }) => {
                self.in_context(expr, Context::Value, true)
            }
            Expr::Reference(syn::ExprReference { expr, mutability, .. }) => {
                self.borrowing(
                    expr,
                    if mutability.is_some() { Context::Exclusive } else { Context::Shared },
                    true,
                );
                return Ok(());
            }
            Expr::MethodCall(call) => {
                if !self.lower_receiver(&mut call.receiver)? {
                    self.borrowing(
                        &mut call.receiver,
                        Context::Receiver(call.method.clone()),
                        true,
                    );
                }
                call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            }
            Expr::Call(call) => {
                self.in_context(&mut call.func, Context::Shared, true);
                call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            }
            Expr::Closure(closure) if closure.asyncness.is_none() => {
                let outer = (std::mem::replace(&mut self.is_in_closure, true), self.is_in_move);
                self.is_in_move |= closure.capture.is_some();
                closure.inputs.iter().for_each(|input| self.bind(input));
                self.visit_expr_mut(&mut closure.body);
                (self.is_in_closure, self.is_in_move) = outer;
            }
            Expr::Let(binding) => {
                self.in_context(&mut binding.expr, matched_by([&*binding.pat]), false);
                self.bind(&binding.pat);
                return Ok(());
            }
            Expr::If(branch) => {
                self.visit_expr_mut(&mut branch.cond);
                self.visit_block_mut(&mut branch.then_branch);
                self.bound.truncate(bound);
                branch.else_branch.iter_mut().for_each(|(_, rest)| self.visit_expr_mut(rest));
            }
            Expr::Match(choice) => {
                self.in_context(
                    &mut choice.expr,
                    matched_by(choice.arms.iter().map(|arm| &arm.pat)),
                    false,
                );
                for arm in &mut choice.arms {
                    let was_leaving = self.is_leaving;
                    self.is_leaving |= always_leaves(&arm.body, self.lowerer);
                    self.bind(&arm.pat);
                    if let Pat::Guard(guarded) = &mut arm.pat {
                        self.visit_expr_mut(&mut guarded.guard);
                    }
                    self.visit_expr_mut(&mut arm.body);
                    self.bound.truncate(bound);
                    self.is_leaving = was_leaving;
                }
            }
            Expr::ForLoop(inner) => {
                check_attributes(&inner.attrs)?;
                self.visit_expr_mut(&mut inner.expr);
                self.bind(&inner.pat);
                self.targets.push((inner.label.clone().map(|own| own.name), true));
                self.visit_block_mut(&mut inner.body);
            }
            Expr::While(syn::ExprWhile { label, .. }) | Expr::Loop(syn::ExprLoop { label, .. }) => {
                self.targets.push((label.clone().map(|own| own.name), true));
                visit_mut::visit_expr_mut(self, expr);
            }
            Expr::Block(syn::ExprBlock { label: Some(label), .. }) => {
                self.targets.push((Some(label.name.clone()), false));
                visit_mut::visit_expr_mut(self, expr);
            }
            Expr::Break(syn::ExprBreak { label, .. })
            | Expr::Continue(syn::ExprContinue { label, .. })
                if !self.targets.iter().any(|(own, is_loop)| {
                    if label.is_some() { own == label } else { *is_loop }
                }) =>
            {
                self.jump(expr)?
            }
            Expr::Return(_) | Expr::Try(_) if !self.is_in_closure => {
                let refusal = Refusal::new("the loop may return from the function");
                return Err(refusal
                    .advise(matches!(expr, Expr::Return(_)).then_some(Advice::Flag))
                    .finally());
            }
            Expr::Macro(call) => {
                if let Some(replacement) = self.macro_call(&mut call.mac)? {
                    *expr = replacement;
                }
            }
            Expr::Unsafe(_) => {
                self.lowerer.source.is_unsafe = true;
                visit_mut::visit_expr_mut(self, expr);
            }
            Expr::Async(_)
            | Expr::Await(_)
            | Expr::Closure(_)
            | Expr::RawAddr(_)
            | Expr::Verbatim(_)
            | Expr::Yield(_) => {
                refuse!("the loop contains `{}`", quoted(expr))
            }
            Expr::Const(_) => {}
            Expr::Repeat(repeat) => self.visit_expr_mut(&mut repeat.expr),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        self.bound.truncate(bound);
        self.targets.truncate(targets);
        self.open.truncate(open);
        Ok(())
    }

    /// For a place that stays borrowed while the rest of its expression is evaluated, if `lasts`.
    fn borrowing(&mut self, place: &mut Expr, context: Context, lasts: bool) {
        let (first, is_place) = (
            self.operands.len(),
            steps(place).last().is_some_and(|root| matches!(root, Expr::Path(_))),
        );
        self.in_context(place, context, true);
        self.open.extend(
            (lasts && is_place && self.operands.get(first).is_some_and(|own| own.is_changed))
                .then_some(first),
        );
    }

    /// The left of an assignment may be a pattern of places.
    fn assignee(&mut self, left: &mut Expr) {
        match left {
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. })
            | Expr::Call(syn::ExprCall { args: elems, .. }) => {
                elems.iter_mut().for_each(|part| self.assignee(part))
            }
            Expr::Struct(_) => {
                self.note(Err(Refusal::new(format!("the loop assigns `{}`", quoted(left)))))
            }
            _ => self.in_context(left, Context::Assigned, false),
        }
    }

    pub(super) fn bind(&mut self, pattern: &Pat) {
        struct Names<'n>(&'n mut Vec<Ident>, bool);
        impl Visit<'_> for Names<'_> {
            fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
                self.0.push(pattern.ident.clone());
                syn::visit::visit_pat_ident(self, pattern);
            }
            fn visit_expr(&mut self, _: &Expr) {}
            fn visit_macro(&mut self, _: &syn::Macro) {
                self.1 = true;
            }
        }
        let mut names = Names(&mut self.bound, false);
        names.visit_pat(pattern);
        if names.1 {
            self.note(Err(Refusal::new(format!(
                "the pattern `{}` has a macro in it",
                quoted(pattern)
            ))));
        }
    }
}

impl VisitMut for Walker<'_, '_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.in_context(expr, Context::Value, false);
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        let (bound, open, was_leaving) = (self.bound.len(), self.open.len(), self.is_leaving);
        self.is_leaving |= self.lowerer.ends_by_leaving(&block.stmts);
        for stmt in &mut block.stmts {
            match stmt {
                Stmt::Local(local) => {
                    self.note(check_attributes(&local.attrs));
                    if let Some(init) = &mut local.init {
                        let is_name = matches!(crate::front::syntax::split_type(&local.pat).0, Pat::Ident(name) if name.by_ref.is_none());
                        self.in_context(
                            &mut init.expr,
                            if is_name { Context::Value } else { matched_by([&local.pat]) },
                            false,
                        );
                        init.diverge.iter_mut().for_each(|(_, rest)| self.visit_expr_mut(rest));
                    }
                    self.bind(&local.pat);
                }
                Stmt::Expr(Expr::Verbatim(tokens), _) if tokens.is_empty() => {}
                Stmt::Expr(expr, _) => self.visit_expr_mut(expr),
                Stmt::Macro(call) => {
                    let outcome = self.statement_macro(call);
                    self.note(
                        outcome
                            .map(|replacement| replacement.into_iter().for_each(|own| *stmt = own)),
                    );
                }
                Stmt::Item(syn::Item::Const(syn::ItemConst { ident, .. }))
                    if !self.lowerer.is_local(ident) => {}
                Stmt::Item(_) => self
                    .note(Err(Refusal::new("the loop declares an item").advise(Advice::HoistItem))),
            }
            self.open.truncate(open);
        }
        self.bound.truncate(bound);
        self.is_leaving = was_leaving;
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        field.colon_token.get_or_insert_with(|| syn::Token![:](proc_macro2::Span::mixed_site()));
        visit_mut::visit_field_value_mut(self, field);
    }

    fn visit_attribute_mut(&mut self, attribute: &mut syn::Attribute) {
        self.note(check_attributes(std::slice::from_ref(attribute)));
    }

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
    fn visit_path_mut(&mut self, _: &mut syn::Path) {}
}

/// Only a `ref mut` lets a pattern change a place that is no reference itself.
fn matched_by<'p>(patterns: impl IntoIterator<Item = &'p Pat>) -> Context {
    let names =
        Vec::from_iter(patterns.into_iter().flat_map(|own| names_in(own.to_token_stream())));
    if names.windows(2).any(|pair| pair[0] == "ref" && pair[1] == "mut") {
        Context::Exclusive
    } else {
        Context::Matched
    }
}

/// A place and the places that it is a part of, down to what they start from. Brackets are left out.
pub(super) fn steps(place: &Expr) -> Vec<&Expr> {
    fn base<'e>(place: &&'e Expr) -> Option<&'e Expr> {
        match place {
            Expr::Field(syn::ExprField { base, .. })
            | Expr::Index(syn::ExprIndex { expr: base, .. })
            | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr: base, .. }) => {
                Some(unbracketed(base))
            }
            _ => None,
        }
    }
    std::iter::successors(Some(unbracketed(place)), base).collect()
}

/// Whether it may end in a `break` or a panic on every path.
fn always_leaves(expr: &Expr, lowerer: &Lowerer<'_>) -> bool {
    let never_returns = |name: &Ident| {
        lowerer.sight().ask(|program| program.may_diverge(&name.to_string())) == Some(true)
    };
    match unbracketed(expr) {
        Expr::Break(_) | Expr::Loop(_) | Expr::Return(_) => true,
        Expr::Continue(skip) => skip.label.is_some(),
        Expr::Macro(call) => super::macros::may_diverge(&call.mac),
        Expr::Block(syn::ExprBlock { block, .. }) | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => {
            lowerer.ends_by_leaving(&block.stmts)
        }
        Expr::If(branch) => {
            lowerer.ends_by_leaving(&branch.then_branch.stmts)
                && branch.else_branch.as_ref().is_some_and(|(_, rest)| always_leaves(rest, lowerer))
        }
        Expr::Match(choice) => choice.arms.iter().all(|arm| always_leaves(&arm.body, lowerer)),
        Expr::Call(call) => {
            matches!(&*call.func, Expr::Path(path) if path.path.segments.last().is_some_and(|last| never_returns(&last.ident)))
        }
        Expr::MethodCall(call) => never_returns(&call.method),
        _ => false,
    }
}

impl Lowerer<'_> {
    pub(in crate::front::lower) fn ends_by_leaving(&self, stmts: &[Stmt]) -> bool {
        match stmts.last() {
            Some(Stmt::Expr(last, _)) => always_leaves(last, self),
            Some(Stmt::Macro(call)) => super::macros::may_diverge(&call.mac),
            _ => false,
        }
    }
}

//! Lowers statements.

use syn::{Expr, Ident, Pat, RangeLimits};

use super::expr::assignment_symbol;
use super::{DEEPEST_LOOP, Lowerer, check_attributes, quoted, unbracketed, ungrouped};
use crate::ir::{self, Adaptor, Let, Loop, Operator, Place, Refusal, Stmt, VariableKind, refuse};

impl Lowerer<'_> {
    /// Blocks are flattened, since every variable has an identity of its own.
    pub(super) fn stmts(&mut self, stmts: &[syn::Stmt]) -> Result<Vec<Stmt>, Refusal> {
        self.nested(|this| {
            let lowered: Result<Vec<_>, _> = stmts.iter().map(|stmt| this.stmt(stmt)).collect();
            Ok(lowered?.into_iter().flatten().collect())
        })
    }

    /// In a loop's body, `if c { ..; continue } rest` is `if c { .. } else { rest }`.
    fn loop_body(&mut self, stmts: &[syn::Stmt]) -> Result<Vec<Stmt>, Refusal> {
        self.nested(|this| {
            let mut lowered = Vec::new();
            for (index, stmt) in stmts.iter().enumerate() {
                if let Some((branch, before_continue)) = as_skip(stmt) {
                    check_attributes(&branch.attrs)?;
                    let (condition, then) =
                        (this.expr(&branch.cond)?, this.loop_body(before_continue)?);
                    lowered.push(Stmt::If {
                        condition,
                        then,
                        otherwise: this.loop_body(&stmts[index + 1..])?,
                    });
                    break;
                }
                lowered.extend(this.stmt(stmt)?);
            }
            Ok(lowered)
        })
    }

    fn stmt(&mut self, stmt: &syn::Stmt) -> Result<Vec<Stmt>, Refusal> {
        match stmt {
            syn::Stmt::Local(local) => {
                Ok(self.bindings(local)?.into_iter().map(Stmt::Let).collect())
            }
            syn::Stmt::Expr(expr, _) => self.effect(expr),
            syn::Stmt::Macro(call) => refuse!("the loop calls `{}!`", quoted(&call.mac.path)),
            syn::Stmt::Item(_) => refuse!("the loop declares an item"),
        }
    }

    /// One for a plain `let`, and several for `let (a, b) = (x, y)`.
    pub(super) fn bindings(&mut self, local: &syn::Local) -> Result<Vec<Let>, Refusal> {
        check_attributes(&local.attrs)?;
        let Some(syn::LocalInit { expr, diverge: None, .. }) = &local.init else {
            refuse!("`{}` is not a plain `let` with a value", quoted(local));
        };
        let (parts, annotation): (Vec<_>, _) = match (&local.pat, unbracketed(expr)) {
            (Pat::Type(typed), _) => (vec![(&*typed.pat, &**expr)], Some(self.keep(&typed.ty))),
            (Pat::Tuple(names), Expr::Tuple(values)) if names.elems.len() == values.elems.len() => {
                (names.elems.iter().zip(&values.elems).collect(), None)
            }
            (pattern, _) => (vec![(pattern, &**expr)], None),
        };
        let values: Vec<_> =
            parts.iter().map(|(_, value)| self.expr(value)).collect::<Result<_, _>>()?;
        let binding = |((pattern, _), value)| {
            let variable =
                self.declare(name_in(pattern)?, VariableKind::Local { is_assigned: false });
            Ok(Let { variable, annotation, value })
        };
        parts.into_iter().zip(values).map(binding).collect()
    }

    fn effect(&mut self, expr: &Expr) -> Result<Vec<Stmt>, Refusal> {
        let stmt = match ungrouped(expr) {
            Expr::Block(block) => {
                check_attributes(&block.attrs)?;
                return self.stmts(&block.block.stmts);
            }
            Expr::ForLoop(for_loop) => Stmt::Loop(self.nested(|this| this.for_loop(for_loop))?),
            Expr::If(branch) => {
                check_attributes(&branch.attrs)?;
                let condition = self.expr(&branch.cond)?;
                let then = self.stmts(&branch.then_branch.stmts)?;
                let otherwise = branch
                    .else_branch
                    .as_ref()
                    .map(|(_, rest)| self.nested(|this| this.effect(rest)));
                Stmt::If { condition, then, otherwise: otherwise.transpose()?.unwrap_or_default() }
            }
            Expr::Assign(assign) => {
                check_attributes(&assign.attrs)?;
                let operator = Operator { symbol: "=", token: self.keep(&assign.eq_token) };
                self.assignment(&assign.left, operator, &assign.right)?
            }
            Expr::Binary(binary) if let Some(symbol) = assignment_symbol(&binary.op) => {
                check_attributes(&binary.attrs)?;
                let operator = Operator { symbol, token: self.keep(&binary.op) };
                self.assignment(&binary.left, operator, &binary.right)?
            }
            other => refuse!("the loop contains `{}`", quoted(other)),
        };
        Ok(vec![stmt])
    }

    fn for_loop(&mut self, for_loop: &syn::ExprForLoop) -> Result<Loop, Refusal> {
        check_attributes(&for_loop.attrs)?;
        let (mut range, mut calls) = (unbracketed(&for_loop.expr), Vec::new());
        while let Expr::MethodCall(call) = range {
            calls.insert(0, call);
            range = unbracketed(&call.receiver);
        }
        let Expr::Range(syn::ExprRange { start: Some(start), limits, end: Some(end), .. }) = range
        else {
            refuse!("`{}` is not a plain range", quoted(&for_loop.expr));
        };
        if self.loop_depth == DEEPEST_LOOP {
            refuse!("the loops are nested more than {DEEPEST_LOOP} deep");
        }
        let (start, end) = (self.expr(start)?, self.expr(end)?);
        let mut adaptors = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            let is_plain = call.turbofish.is_none()
                && calls[..index].iter().all(|earlier| earlier.method != call.method);
            adaptors.push(match (call.method.to_string().as_str(), call.args.len()) {
                ("rev", 0) if is_plain => Adaptor::Rev(self.keep(&call.method)),
                ("step_by", 1) if is_plain => {
                    Adaptor::StepBy(self.keep(&call.method), self.expr(&call.args[0])?)
                }
                _ => refuse!("`{}` is not a plain range", quoted(&for_loop.expr)),
            });
        }
        for bound in [&start, &end] {
            if let ir::Expr::Variable(id) = bound {
                self.lowered.uses.owns_its_value(&self.lowered.region[*id].name);
            }
        }
        let counter = self.declare(name_in(&for_loop.pat)?, VariableKind::Counter);
        self.loop_depth += 1;
        let body = self.loop_body(&for_loop.body.stmts)?;
        self.loop_depth -= 1;
        Ok(Loop {
            counter,
            start,
            end,
            is_inclusive: matches!(limits, RangeLimits::Closed(_)),
            adaptors,
            body,
        })
    }

    fn assignment(
        &mut self,
        target: &Expr,
        operator: Operator,
        value: &Expr,
    ) -> Result<Stmt, Refusal> {
        let place = match unbracketed(target) {
            Expr::Index(index) => Place::Element(self.access(index, true)?),
            Expr::Path(path) => Place::Local(self.assigned_local(path)?),
            other => refuse!("the loop assigns `{}`", quoted(other)),
        };
        Ok(Stmt::Assign { place, operator, value: self.expr(value)? })
    }
}

/// An `if` with no `else` that ends in a plain `continue`, and its statements before that.
fn as_skip(stmt: &syn::Stmt) -> Option<(&syn::ExprIf, &[syn::Stmt])> {
    let syn::Stmt::Expr(Expr::If(branch @ syn::ExprIf { else_branch: None, .. }), _) = stmt else {
        return None;
    };
    let (last, before) = branch.then_branch.stmts.split_last()?;
    let syn::Stmt::Expr(Expr::Continue(skip), _) = last else { return None };
    (skip.label.is_none() && skip.attrs.is_empty()).then_some((branch, before))
}

fn name_in(pattern: &Pat) -> Result<Option<&Ident>, Refusal> {
    match pattern {
        Pat::Wild(_) => Ok(None),
        Pat::Ident(syn::PatIdent { by_ref: None, ident, subpat: None, .. }) => Ok(Some(ident)),
        _ => refuse!("the pattern `{}` is not a plain name", quoted(pattern)),
    }
}

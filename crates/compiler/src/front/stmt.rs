//! Lowers statements.

use syn::{Expr, Ident, Pat, RangeLimits};

use super::expr::assignment_symbol;
use super::{DEEPEST_LOOP, Lowerer, check_attributes, quoted, unbracketed, ungrouped};
use crate::ir::{self, Let, Loop, Operator, Place, Refusal, Stmt, VariableKind, refuse};

impl Lowerer<'_> {
    /// Blocks are flattened, since every variable has an identity of its own.
    pub(super) fn stmts(&mut self, stmts: &[syn::Stmt]) -> Result<Vec<Stmt>, Refusal> {
        self.nested(|this| {
            let mut lowered = Vec::new();
            for stmt in stmts {
                match stmt {
                    syn::Stmt::Local(local) => lowered.push(Stmt::Let(this.binding(local)?)),
                    syn::Stmt::Expr(expr, _) => lowered.extend(this.effect(expr)?),
                    syn::Stmt::Macro(call) => {
                        refuse!("the loop calls `{}!`", quoted(&call.mac.path))
                    }
                    syn::Stmt::Item(_) => refuse!("the loop declares an item"),
                }
            }
            Ok(lowered)
        })
    }

    pub(super) fn binding(&mut self, local: &syn::Local) -> Result<Let, Refusal> {
        check_attributes(&local.attrs)?;
        let Some(syn::LocalInit { expr, diverge: None, .. }) = &local.init else {
            refuse!("`{}` is not a plain `let` with a value", quoted(local));
        };
        let value = self.expr(expr)?;
        let (pattern, annotation) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, Some(self.keep(&typed.ty))),
            pattern => (pattern, None),
        };
        let variable = self.declare(name_in(pattern)?, VariableKind::Local { is_assigned: false });
        Ok(Let { variable, annotation, value })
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
        let Expr::Range(syn::ExprRange { start: Some(start), limits, end: Some(end), .. }) =
            unbracketed(&for_loop.expr)
        else {
            refuse!("`{}` is not a plain range", quoted(&for_loop.expr));
        };
        if self.loop_depth == DEEPEST_LOOP {
            refuse!("the loops are nested more than {DEEPEST_LOOP} deep");
        }
        let (start, end) = (self.expr(start)?, self.expr(end)?);
        for bound in [&start, &end] {
            if let ir::Expr::Variable(id) = bound {
                self.lowered.uses.owns_its_value(&self.lowered.region[*id].name);
            }
        }
        let counter = self.declare(name_in(&for_loop.pat)?, VariableKind::Counter);
        self.loop_depth += 1;
        let body = self.stmts(&for_loop.body.stmts)?;
        self.loop_depth -= 1;
        Ok(Loop {
            counter,
            start,
            end,
            is_inclusive: matches!(limits, RangeLimits::Closed(_)),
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

fn name_in(pattern: &Pat) -> Result<Option<&Ident>, Refusal> {
    match pattern {
        Pat::Wild(_) => Ok(None),
        Pat::Ident(syn::PatIdent { by_ref: None, ident, subpat: None, .. }) => Ok(Some(ident)),
        _ => refuse!("the pattern `{}` is not a plain name", quoted(pattern)),
    }
}

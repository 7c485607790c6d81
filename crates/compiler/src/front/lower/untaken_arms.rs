//! Lowers an `if`, leaving out an arm that is not understood if a guard may show that it is not
//! taken. Timers, logging and checks of arguments stand in such arms.

use quote::ToTokens;
use syn::Token;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};

use super::{Lowerer, MOST_UNTAKEN_ARMS, check_limit};
use crate::front::syntax::{check_attributes, has_unknown_macro};
use crate::ir::{Expr, Form, Node, Stmt, VariableId, VariableKind};
use crate::names::code;
use crate::refusal::{Result, refuse};

#[derive(Clone, Default)]
pub(super) struct ArmState {
    met: usize,
    /// The arms that this round has found it must leave out.
    pub(super) failed: Vec<usize>,
}

impl Lowerer<'_> {
    pub(super) fn if_stmt(&mut self, branch: &syn::ExprIf) -> Result<Vec<Stmt>> {
        check_attributes(&branch.attrs)?;
        let condition = self.condition(&branch.cond)?;
        let is_counter = |&id: &VariableId| matches!(self.region[id].kind, VariableKind::Counter);
        let may_be_invariant = !Node::Expr(&condition).variables().iter().any(is_counter);
        let block =
            syn::ExprBlock { attrs: Vec::new(), label: None, block: branch.then_branch.clone() };
        let then = self.arm(&syn::Expr::Block(block), may_be_invariant, |this| {
            this.stmts(&branch.then_branch.stmts)
        })?;
        let otherwise = match &branch.else_branch {
            Some((_, rest)) => {
                self.arm(rest, may_be_invariant && then.is_some(), |this| this.expr_stmt(rest))?
            }
            None => Some(Vec::new()),
        };
        let (condition, taken) = match (then, otherwise) {
            (Some(then), Some(otherwise)) => {
                return Ok(vec![Stmt::If { condition, then, otherwise }]);
            }
            (Some(then), None) => (condition, then),
            (None, otherwise) => {
                let negation = Expr::Unary(self.operator("!"), Box::new(condition));
                (negation, otherwise.unwrap_or_default())
            }
        };
        let required = self.assumption(condition);
        self.region.untaken_arms.insert(required.id);
        Ok(vec![Stmt::Require(required), Stmt::Eval(Expr::Block(taken, None))])
    }

    /// Lowers one arm, or returns `None` if it is left out.
    fn arm(
        &mut self,
        arm: &syn::Expr,
        may_be_untaken: bool,
        lower: impl FnOnce(&mut Self) -> Result<Vec<Stmt>>,
    ) -> Result<Option<Vec<Stmt>>> {
        let number = self.arms.met;
        self.arms.met += 1;
        if may_be_untaken && self.feedback.untaken_arms.contains(&number) && self.can_be_typed(arm)
        {
            // It may be all that tells the type of a local.
            self.typing.extend(code!(if true { #arm; }));
            return Ok(None);
        }
        let (failures, operations) = (self.arms.failed.len(), self.open_operations);
        // Code that logs is understood, but would keep the loop in order.
        let lowered = lower(self).and_then(|stmts| {
            if may_be_untaken
                && self.guesses.untaken_arms
                && self.pushes_result_of_call(&stmts)
                && self.can_be_typed(arm)
            {
                refuse!("an arm pushes to a `Vec` that all iterations share");
            }
            Ok(stmts)
        });
        match lowered {
            // The round is spoilt, but goes on to find the other such arms.
            Err(refusal)
                if may_be_untaken
                    && self.guesses.untaken_arms
                    && !refusal.is_limit
                    && self.can_be_typed(arm) =>
            {
                self.arms.failed.truncate(failures);
                self.arms.failed.push(number);
                (self.arms.met, self.open_operations) = (number + 1, operations);
                check_limit(
                    self.feedback.untaken_arms.len() + failures + 1,
                    MOST_UNTAKEN_ARMS,
                    "the loop has",
                    "arms that are not understood",
                )?;
                Ok(None)
            }
            lowered => lowered.map(Some),
        }
    }

    fn pushes_result_of_call(&self, stmts: &[Stmt]) -> bool {
        let is_count =
            |id: &VariableId| self.region.arrays.iter().any(|array| array.pushes == Some(*id));
        stmts.iter().map(Node::Stmt).any(|node| {
            node.has_form(|form| *form == Form::Opaque) && node.assigned().iter().any(is_count)
        })
    }

    /// Whether an arm means the same in the typing code, which may be in another function.
    fn can_be_typed(&self, arm: &syn::Expr) -> bool {
        struct Search<'a> {
            lowerer: &'a Lowerer<'a>,
            is_portable: bool,
        }

        impl Visit<'_> for Search<'_> {
            fn visit_expr(&mut self, expr: &syn::Expr) {
                use syn::Expr::{Await, Break, Continue, MethodCall, Path, Return, Try};
                self.is_portable &= match expr {
                    Return(_) | Try(_) | Await(_) | Break(_) | Continue(_) => false,
                    Path(path) => self.lowerer.resolve(path).is_ok(),
                    // It may be that of a trait which is imported only in the callee's module.
                    MethodCall(_) => self.lowerer.frame.reread.is_none(),
                    _ => true,
                };
                visit::visit_expr(self, expr);
            }

            fn visit_item(&mut self, _: &syn::Item) {
                self.is_portable = false;
            }

            fn visit_macro(&mut self, call: &syn::Macro) {
                let arguments = call.parse_body_with(Punctuated::<_, Token![,]>::parse_terminated);
                self.is_portable &= arguments.is_ok();
                arguments.iter().flatten().for_each(|argument| self.visit_expr(argument));
            }
        }

        let mut search = Search { lowerer: self, is_portable: true };
        search.visit_expr(arm);
        search.is_portable && !has_unknown_macro(arm.to_token_stream())
    }
}

//! For `explain`: what else stands in the way of a loop, when the front end has stopped at one thing.
//!
//! The statement to blame is left out, with all that may use its value, and the rest is tried again.

use proc_macro2::{Ident, Span};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, Stmt};

use super::compile::Compiler;
use crate::front::{Code, is_mentioned, names_in};
use crate::refusal::Refusal;

const MOST_OBSTACLES: usize = 8;

impl Compiler<'_> {
    /// Also says whether the rest of the loop has any work worth dividing.
    pub(super) fn further_obstacles(&self, stmt: &Stmt, first: &Refusal) -> (Vec<Refusal>, bool) {
        let (mut rest, mut found, mut blamed) = (stmt.clone(), Vec::new(), Some(blame(first)));
        while let Some(span) = blamed.filter(|_| found.len() < MOST_OBSTACLES) {
            let mut pruner = Pruner { blamed: span, lost: Vec::new(), has_pruned: false };
            pruner.visit_stmt_mut(&mut rest);
            if !pruner.has_pruned {
                break;
            }
            let Err(declined) = self.region(Code::Stmts(std::slice::from_ref(&rest))) else {
                return (found, true);
            };
            let is_of_front_end = declined.own.is_none() && !declined.summary.labels.is_empty();
            let mut next = declined.own.unwrap_or(declined.summary);
            blamed = is_of_front_end.then(|| blame(&next));
            // Any other reason, such as that no array is written, may come from the pruning.
            if blamed.is_some() || next.dependence.is_some() {
                let others = std::mem::take(&mut next.others);
                found.extend([next].into_iter().chain(others));
            }
        }
        (found, false)
    }
}

fn blame(refusal: &Refusal) -> Span {
    refusal.statement.unwrap_or_else(|| refusal.span())
}

struct Pruner {
    blamed: Span,
    /// The variables that a statement which has gone would have given a value.
    lost: Vec<Ident>,
    has_pruned: bool,
}

impl Pruner {
    fn keeps(&mut self, stmt: &mut Stmt) -> bool {
        let span = stmt.span();
        self.visit_stmt_mut(stmt);
        let is_blamed = !self.has_pruned
            && span.start() <= self.blamed.start()
            && self.blamed.end() <= span.end();
        let is_gone =
            is_blamed || self.lost.iter().any(|name| is_mentioned(name, stmt.to_token_stream()));
        match stmt {
            Stmt::Local(local) if is_gone => self.lost.extend(
                names_in(local.pat.to_token_stream()).into_iter().filter(|name| name != "mut"),
            ),
            Stmt::Expr(Expr::Assign(own), _) if is_gone && matches!(*own.left, Expr::Path(_)) => {
                self.lost.extend(names_in(own.left.to_token_stream()))
            }
            _ => {}
        }
        self.has_pruned |= is_gone;
        !is_gone
    }
}

impl VisitMut for Pruner {
    fn visit_block_mut(&mut self, block: &mut Block) {
        block.stmts.retain_mut(|stmt| self.keeps(stmt));
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

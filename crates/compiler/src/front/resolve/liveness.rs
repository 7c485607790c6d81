//! Finds the locals of a function that are only temporaries of its loops.
//!
//! Code that descends from Fortran declares them at the top. The test goes by spelling, so a name
//! that is declared twice is never taken.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::{BinOp, Block, Expr, Signature, Stmt};

use crate::collections::{Map, Set};
use crate::front::syntax::{
    as_name, assignment_symbol, base_of, has_unknown_macro, is_mentioned, names_in, unbracketed,
};

/// The names of which no read can see a value from an earlier iteration, or from a finished loop.
pub(crate) fn temporaries(signature: &Signature, body: &Block) -> Set<Ident> {
    let has_cfg =
        names_in(body.to_token_stream()).iter().any(|name| name == "cfg" || name == "cfg_attr");
    let mut flow = Liveness { has_cfg, ..Liveness::default() };
    flow.visit_signature(signature);
    flow.visit_block(body);
    let Liveness { declarations, live, .. } = flow;
    let once = declarations.into_iter().filter(|(name, count)| *count == 1 && !live.contains(name));
    once.map(|(name, _)| name).collect()
}

#[derive(Default)]
struct Liveness {
    declarations: Map<Ident, usize>,
    /// The names that may hold a value from an earlier iteration or a finished loop, at this point.
    carried: Set<Ident>,
    /// The names that have been read while they were carried.
    live: Set<Ident>,
    has_cfg: bool,
}

impl Liveness {
    /// For code that may not run.
    fn perhaps(&mut self, walk: impl FnOnce(&mut Self)) {
        let before = self.carried.clone();
        walk(self);
        self.carried.extend(before);
    }

    /// For code that may run again, or be left early.
    fn repeatedly(&mut self, code: &Expr) {
        let mut assigned = Assigned(Set::new());
        assigned.visit_expr(code);
        self.carried.extend(assigned.0);
        self.perhaps(|flow| visit::visit_expr(flow, code));
    }

    /// For code that may run at any later time, or may declare the names that it spells.
    fn escape(&mut self, tokens: TokenStream) {
        let spelt = self.declarations.keys().filter(|name| is_mentioned(name, tokens.clone()));
        self.live.extend(spelt.cloned());
    }
}

impl Visit<'_> for Liveness {
    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        *self.declarations.entry(pattern.ident.unraw()).or_default() += 1;
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_stmt(&mut self, stmt: &Stmt) {
        let first = || stmt.to_token_stream().into_iter().next();
        match self.has_cfg
            && matches!(first(), Some(TokenTree::Punct(mark)) if mark.as_char() == '#')
        {
            true => self.perhaps(|flow| visit::visit_stmt(flow, stmt)),
            false => visit::visit_stmt(self, stmt),
        }
    }

    fn visit_local_init(&mut self, init: &syn::LocalInit) {
        self.visit_expr(&init.expr);
        self.perhaps(|flow| init.diverge.iter().for_each(|(_, rest)| flow.visit_expr(rest)));
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Path(path) => {
                let name = path.path.get_ident().map(Ident::unraw);
                self.live.extend(name.filter(|name| self.carried.contains(name)));
            }
            Expr::Assign(assign) if as_name(&assign.left).is_some() => {
                self.visit_expr(&assign.right);
                as_name(&assign.left).inspect(|name| _ = self.carried.remove(&name.unraw()));
            }
            Expr::If(branch) => {
                self.visit_expr(&branch.cond);
                let before = self.carried.clone();
                self.visit_block(&branch.then_branch);
                let after = std::mem::replace(&mut self.carried, before);
                branch.else_branch.iter().for_each(|(_, rest)| self.visit_expr(rest));
                self.carried.extend(after);
            }
            Expr::Match(choice) => {
                self.visit_expr(&choice.expr);
                choice.arms.iter().for_each(|arm| self.perhaps(|flow| flow.visit_arm(arm)));
            }
            Expr::Binary(binary) if matches!(binary.op, BinOp::And(_) | BinOp::Or(_)) => {
                self.visit_expr(&binary.left);
                self.perhaps(|flow| flow.visit_expr(&binary.right));
            }
            Expr::ForLoop(_)
            | Expr::While(_)
            | Expr::Loop(_)
            | Expr::Closure(_)
            | Expr::Async(_)
            | Expr::Block(syn::ExprBlock { label: Some(_), .. }) => self.repeatedly(expr),
            Expr::Verbatim(tokens) => self.escape(tokens.clone()),
            _ => visit::visit_expr(self, expr),
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let tokens = call.to_token_stream();
        let read = self.carried.iter().filter(|name| is_mentioned(name, tokens.clone()));
        self.live.extend(read.cloned());
        if has_unknown_macro(tokens) {
            self.escape(call.tokens.clone());
        }
    }

    fn visit_item(&mut self, item: &syn::Item) {
        if let syn::Item::Macro(definition) = item {
            self.escape(definition.mac.tokens.clone());
        }
    }
}

/// The names that may be changed. A loop in which one is only read cannot carry it.
struct Assigned(Set<Ident>);

impl Visit<'_> for Assigned {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Assign(syn::ExprAssign { left, .. }) => self.0.extend(names_at(left)),
            Expr::Binary(binary) if assignment_symbol(&binary.op).is_some() => {
                self.0.extend(names_at(&binary.left))
            }
            Expr::Reference(syn::ExprReference { mutability: Some(_), expr, .. }) => {
                self.0.extend(names_at(expr))
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.0.extend(names_in(call.tokens.clone()).iter().map(Ident::unraw));
    }
}

/// The variables that an assignment to `place` changes, wholly or in part.
fn names_at(place: &Expr) -> Vec<Ident> {
    if let Some(base) = base_of(place) {
        return names_at(base);
    }
    match unbracketed(place) {
        Expr::MethodCall(call) => names_at(&call.receiver),
        other => names_in(other.to_token_stream()).iter().map(Ident::unraw).collect(),
    }
}

//! Carves a function's body into regions, and puts the generated code in their place.
//!
//! A region is a run of neighbouring `for` loops. When a loop cannot be part of one, it stays as
//! written, and the search goes on inside it.

use proc_macro2::Span;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Signature, Stmt};

use crate::emit;
use crate::front::{self, Scope, Uses, is_attribute};
use crate::ir::{Refusal, refuse};
use crate::model::Model;
use crate::plan::{self, Plan};

#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) regions: usize,
    pub(crate) first_refusal: Option<(Span, Refusal)>,
}

pub(crate) fn rewrite(signature: &Signature, body: &mut Block) -> Outcome {
    if signature.constness.is_some() {
        let refusal = Refusal("a `const fn` cannot use threads".to_owned());
        return Outcome { regions: 0, first_refusal: Some((signature.ident.span(), refusal)) };
    }
    let function = syn::ext::IdentExt::unraw(&signature.ident).to_string();
    let mut carver = Carver {
        function,
        scope: Scope::of(signature),
        outcome: Outcome::default(),
        refused_loops: 0,
    };
    carver.visit_block_mut(body);
    carver.outcome
}

struct Carver {
    function: String,
    scope: Scope,
    outcome: Outcome,
    /// How many loops that stay as written are around the current statement.
    refused_loops: usize,
}

impl Carver {
    /// Replaces the loops at the start of `stmts` with a region, and says how many it took.
    fn region(&self, stmts: &[Stmt]) -> Result<(usize, Stmt), Refusal> {
        let mut uses = self.candidate(&stmts[0])?;
        let mut count = 1;
        while let Some(Ok(next)) = stmts.get(count).map(|stmt| self.candidate(stmt))
            && uses.admit(next)
        {
            count += 1;
        }
        // What works for each loop may not for all, as when they index one array to two depths.
        while count > 1 {
            if let Ok(region) = self.compile(&stmts[..count]) {
                return Ok((count, region));
            }
            count /= 2;
        }
        Ok((1, self.compile(&stmts[..1])?))
    }

    fn candidate(&self, stmt: &Stmt) -> Result<Uses, Refusal> {
        if as_for_loop(stmt).is_none() {
            refuse!("it is not a `for` loop");
        }
        let lowered = front::lower(std::slice::from_ref(stmt), &self.scope)?;
        lowered.uses.check_ranges()?;
        plan::check_divisible(&lowered.region, &Model::of(&lowered.region))?;
        Ok(lowered.uses)
    }

    fn compile(&self, stmts: &[Stmt]) -> Result<Stmt, Refusal> {
        let lowered = front::lower(stmts, &self.scope)?;
        let model = Model::of(&lowered.region);
        let plan = Plan::of(&lowered.region, &model)?;
        Ok(verbatim(emit::region(&self.function, &lowered, &model, &plan, stmts)))
    }

    fn choice(&mut self, syn::ExprMatch { expr, arms, .. }: &mut syn::ExprMatch) {
        self.visit_expr_mut(expr);
        for syn::Arm { pat, body, .. } in arms {
            let outer = self.scope.mark();
            self.scope.made_from(Some(expr), |scope| scope.declare_refutable(pat));
            if matches!(**body, Expr::ForLoop(_)) {
                *body = syn::parse_quote_spanned!(Span::mixed_site()=> { #body });
            }
            self.visit_expr_mut(body);
            self.scope.restore(outer);
        }
    }

    /// Looks inside a loop that stays as written. Returns a line for the trace if it holds no region.
    fn refused(&mut self, stmt: &mut Stmt, span: Span, refusal: Refusal) -> Option<Stmt> {
        let regions_before = self.outcome.regions;
        let trace = verbatim(emit::declined(&self.function, &refusal));
        self.outcome.first_refusal.get_or_insert((span, refusal));
        self.refused_loops += 1;
        self.visit_stmt_mut(stmt);
        self.refused_loops -= 1;
        (self.refused_loops == 0 && self.outcome.regions == regions_before).then_some(trace)
    }
}

fn as_for_loop(stmt: &Stmt) -> Option<&syn::ExprForLoop> {
    let Stmt::Expr(expr, _) = stmt else { return None };
    match front::ungrouped(expr) {
        Expr::ForLoop(for_loop) => Some(for_loop),
        _ => None,
    }
}

fn verbatim(tokens: proc_macro2::TokenStream) -> Stmt {
    Stmt::Expr(Expr::Verbatim(tokens), None)
}

impl VisitMut for Carver {
    fn visit_block_mut(&mut self, block: &mut Block) {
        let outer = self.scope.mark();
        self.scope.declare_items(&block.stmts);
        let mut index = 0;
        while let Some(stmt) = block.stmts.get(index) {
            match as_for_loop(stmt).map(|for_loop| for_loop.for_token.span) {
                None => {
                    self.visit_stmt_mut(&mut block.stmts[index]);
                    self.scope.declare_stmt(&block.stmts[index]);
                }
                Some(span) => match self.region(&block.stmts[index..]) {
                    Ok((count, region)) => {
                        block.stmts.splice(index..index + count, [region]);
                        self.outcome.regions += 1;
                    }
                    Err(refusal) => {
                        if let Some(trace) = self.refused(&mut block.stmts[index], span, refusal) {
                            block.stmts.insert(index, trace);
                            index += 1;
                        }
                    }
                },
            }
            index += 1;
        }
        self.scope.restore(outer);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let (outer, was_unsafe) = (self.scope.mark(), self.scope.is_unsafe);
        match expr {
            // These run at another time, or on another thread.
            Expr::Closure(_) | Expr::Async(_) | Expr::Const(_) => return,
            Expr::Match(choice) => return self.choice(choice),
            Expr::Repeat(repeat) => return self.visit_expr_mut(&mut repeat.expr),
            Expr::ForLoop(syn::ExprForLoop { attrs, .. })
            | Expr::While(syn::ExprWhile { attrs, .. })
            | Expr::Loop(syn::ExprLoop { attrs, .. })
                if attrs.iter().any(|attr| is_attribute(attr, "sequential")) =>
            {
                return;
            }
            Expr::ForLoop(for_loop) => self.scope.declare_counter(for_loop),
            Expr::Unsafe(_) => self.scope.is_unsafe = true,
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
        match expr {
            // Its names last to the end of the enclosing `if`, `while` or `match`.
            Expr::Let(binding) => self
                .scope
                .made_from(Some(&binding.expr), |scope| scope.declare_refutable(&binding.pat)),
            Expr::If(_) | Expr::While(_) | Expr::ForLoop(_) => self.scope.restore(outer),
            _ => self.scope.is_unsafe = was_unsafe,
        }
    }

    // Nested items have scopes of their own, and a block in a type is a constant.
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}
}

//! Finds the regions in a function's body, and puts the generated code in their place.
//!
//! A region is a run of neighbouring loops, or an iterator's `sum` or the like. When a loop cannot
//! be part of one, it stays as written, and the search goes on inside it.

mod batches;
mod compile;
mod dist_arrays;
mod further_obstacles;
mod search;
mod statements;
mod tasks;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident, ReturnType, Signature, Stmt, Type};

use crate::advice::Advice;
use crate::emit;
use crate::front::{Code, Scope, is_attribute, is_consumer, is_mentioned, unbracketed};
use crate::names::code;
use crate::options::Options;
use crate::refusal::Refusal;
use crate::report::{Function, Loop, Verdict};
use crate::target::Feature;
use compile::{Compiled, Compiler, Declined};
use statements::{Kind, hoist_literals, loops_in, name_bounds};

pub(crate) use search::Search;

/// Rewrites `body`. The report describes its regions only if `explains`.
pub(crate) fn rewrite(
    signature: &Signature,
    body: &mut Block,
    scope: Scope,
    options: &Options,
    explains: bool,
) -> Function {
    let report = Function::named(&signature.ident);
    if signature.constness.is_some() {
        let refusal = Refusal::new("a `const fn` cannot use threads").or_at(signature.ident.span());
        return Function { obstacle: Some(refusal), ..report };
    }
    let compiler =
        Compiler { function: report.name.clone(), scope, options, explains, in_place: false };
    let mut finder = RegionFinder {
        compiler,
        report,
        refused_loops: 0,
        is_replicated: options.distributed && !dist_arrays::uses_local_blocks(body),
        is_argument: false,
        is_in_batch: false,
        seeks_tasks: options.target().has(Feature::Signals),
        obstacle: None,
    };
    finder
        .block(body, if let ReturnType::Type(_, ty) = &signature.output { Some(ty) } else { None });
    finder.report
}

struct RegionFinder<'a> {
    compiler: Compiler<'a>,
    report: Function,
    /// How many loops that stay as written are around the current statement.
    refused_loops: usize,
    /// Whether all ranks run the code at hand alike, as far as the source shows.
    is_replicated: bool,
    /// Whether loops that only run side by side make a region.
    seeks_tasks: bool,
    /// Whether the expression at hand is a closure that a call is given, which tells it its types.
    is_argument: bool,
    /// Whether the code at hand is what runs in the place of a batched loop.
    is_in_batch: bool,
    /// What keeps the current statement from running beside a later one that is independent of it.
    obstacle: Option<Refusal>,
}

impl RegionFinder<'_> {
    fn scope(&mut self) -> &mut Scope {
        &mut self.compiler.scope
    }

    /// `expected` is the type of the block's value, if that is written down.
    fn block(&mut self, block: &mut Block, expected: Option<&Type>) {
        let (outer, stmts) = (self.scope().snapshot(), &mut block.stmts);
        self.scope().declare_items(stmts);
        let mut index = 0;
        while index < stmts.len() {
            let is_merged = self.merge(stmts, &mut index) || self.merge_tasks(stmts, &mut index);
            let (kind, is_last) = (Kind::of(stmts, index), index + 1 == stmts.len());
            // What the statement declares is read off the user's own code.
            let declaration = matches!(stmts[index], Stmt::Local(_) | Stmt::Macro(_))
                .then(|| stmts[index].clone());
            match (kind, &mut stmts[index]) {
                _ if is_merged => {}
                (Kind::Loop(span), stmt) => {
                    if let Some(trace) = self.single(stmt, span) {
                        stmts.insert(index, trace);
                        index += 1;
                    }
                }
                (
                    _,
                    Stmt::Local(syn::Local {
                        pat: syn::Pat::Type(typed), init: Some(init), ..
                    }),
                ) if init.diverge.is_none() => self.value(&mut init.expr, Some(&typed.ty)),
                (_, Stmt::Macro(call)) if call.attrs.is_empty() => {
                    let code =
                        Expr::Macro(syn::ExprMacro { attrs: Vec::new(), mac: call.mac.clone() });
                    if let Some(Ok(tokens)) = self.batches(&code) {
                        stmts[index] = verbatim(code!(#tokens;));
                    }
                }
                (_, Stmt::Expr(tail, None)) if is_last => self.value(tail, expected),
                (_, stmt) => self.visit_stmt_mut(stmt),
            }
            declaration.inspect(|stmt| self.scope().declare_stmt(stmt));
            index += 1;
        }
        self.scope().restore(outer);
    }

    /// Tries to make one region of the statement at `index` and some that follow it. `index` keeps
    /// to that statement if others are moved before it.
    fn merge(&mut self, stmts: &mut Vec<Stmt>, index: &mut usize) -> bool {
        let mut kinds = (*index..stmts.len()).map(|next| Kind::of(stmts, next));
        let has_neighbour = kinds.next().is_some_and(Kind::may_divide)
            && kinds
                .find(|kind| !matches!(kind, Kind::Glue | Kind::Literal))
                .is_some_and(Kind::may_divide);
        let Some(mut uses) =
            has_neighbour.then(|| self.compiler.candidate(&stmts[*index], false)).flatten()
        else {
            return false;
        };
        for _ in 0..hoist_literals(stmts, *index) {
            self.scope().declare_stmt(&stmts[*index]);
            *index += 1;
        }
        let mut ends = Vec::new();
        for next in *index + 1..stmts.len() {
            let is_glue = match Kind::of(stmts, next) {
                Kind::Loop(_) | Kind::Call => false,
                Kind::Glue => true,
                Kind::Literal | Kind::Other => break,
            };
            if !self.compiler.candidate(&stmts[next], is_glue).is_some_and(|more| uses.admit(more))
            {
                break;
            }
            ends.extend((!is_glue).then_some(next + 1));
        }
        // What works for each loop may not for all, as when they index one array to two depths.
        while let Some(&end) = ends.last() {
            if let Ok(compiled) = self.compiler.region(Code::Stmts(&stmts[*index..end])) {
                stmts.splice(*index..end, [verbatim(self.accept(compiled))]);
                return true;
            }
            ends.truncate(ends.len() / 2);
        }
        false
    }

    /// Makes a region of one loop, or else looks inside it. Returns a line for the trace if it holds none.
    fn single(&mut self, stmt: &mut Stmt, span: Span) -> Option<Stmt> {
        let alone = std::slice::from_ref(&*stmt);
        let code = Code::Stmts(alone);
        let mut declined =
            match self.region(code).or_else(|own| self.with_tasks(code, alone).ok_or(own)) {
                Ok(compiled) => {
                    *stmt = verbatim(self.accept(compiled));
                    return None;
                }
                Err(declined) => declined,
            };
        if let Stmt::Expr(expr, _) = stmt
            && !declined.is_tiny
        {
            match self.batches(expr) {
                Some(Ok(tokens)) => {
                    *stmt = verbatim(code!(#tokens;));
                    return None;
                }
                Some(Err(refusal)) => declined.prefer(refusal, expr),
                None => {}
            }
        }
        if let Some(compiled) = self.in_place(Code::Stmts(std::slice::from_ref(stmt)), &declined) {
            *stmt = verbatim(self.accept(compiled));
            return None;
        }
        if self.compiler.explains && declined.own.is_none() {
            (declined.summary.others, declined.has_other_work) =
                self.compiler.further_obstacles(stmt, &declined.summary);
        }
        let (regions_before, summary) = (self.report.regions.len(), declined.summary.clone());
        let is_traced = self.refused_loops == 0 && !declined.is_tiny;
        let is_short = declined.is_tiny && self.is_replicated;
        let original = (self.compiler.options.distributed && !is_short).then(|| stmt.clone());
        self.decline(span, *declined);
        self.refused_loops += 1;
        self.visit_stmt_mut(stmt);
        self.refused_loops -= 1;
        if let Some(Stmt::Expr(code, _)) =
            original.filter(|_| self.report.regions.len() == regions_before)
        {
            self.reject_dist_arrays(&code, &summary.clone().or_at(span));
        }
        (is_traced && self.report.regions.len() == regions_before)
            .then(|| verbatim(emit::declined(&self.report.name, self.compiler.options, &summary)))
    }

    /// A region whose PEs take turns with a list or a sum. It comes after batches, which can also move
    /// items that are not `Copy`.
    fn in_place(&mut self, code: Code<'_>, declined: &Declined) -> Option<Compiled> {
        let mentions = |name, tokens| is_mentioned(&Ident::new(name, Span::call_site()), tokens);
        let pushes = || match code {
            Code::Stmts(stmts) | Code::Declaring(stmts, _) => mentions("push", code!(#(#stmts)*)),
            Code::Value(value, _) => ["filter", "collect"]
                .into_iter()
                .all(|name| mentions(name, value.to_token_stream())),
        };
        (self.compiler.options.target().has(Feature::Signals)
            && !declined.is_tiny
            && (declined.has_objects || pushes()))
        .then_some(())?;
        self.compiler.in_place = true;
        let compiled = self.region(code);
        self.compiler.in_place = false;
        compiled.ok()
    }

    /// The outermost bounds may be anything at all, since they can be evaluated before the region.
    fn region(&mut self, code: Code<'_>) -> Result<Compiled, Box<Declined>> {
        let declined = match self.with_fallback(code) {
            Err(declined) => declined,
            compiled => return compiled,
        };
        let (Code::Stmts([Stmt::Expr(expr, _)]) | Code::Value(expr, _)) = code else {
            return Err(declined);
        };
        let Some((names, bounds, expr)) = name_bounds(expr, declined.summary.is_in_bounds) else {
            return Err(declined);
        };
        let outer = self.scope().snapshot();
        for name in &names {
            self.scope().declare_stmt(&syn::parse_quote!(let #name = 0 as usize;));
        }
        let compiled = match code {
            Code::Stmts(_) | Code::Declaring(..) => {
                self.with_fallback(Code::Stmts(&[Stmt::Expr(expr, None)]))
            }
            Code::Value(_, expected) => self.compiler.region(Code::Value(&expr, expected)),
        };
        self.scope().restore(outer);
        let mut compiled = compiled?;
        compiled.expansion.bindings = names.into_iter().zip(bounds).collect();
        Ok(compiled)
    }

    /// If the region leaves out an arm, the loop that runs in its place is searched for regions.
    fn with_fallback(&mut self, code: Code<'_>) -> Result<Compiled, Box<Declined>> {
        let mut compiled = self.compiler.region(code)?;
        if let (true, Code::Stmts([stmt])) = (compiled.has_untaken_arms, code) {
            let mut fallback = stmt.clone();
            self.unreported(|this| {
                this.refused_loops += 1;
                this.visit_stmt_mut(&mut fallback);
                this.refused_loops -= 1;
            });
            compiled.original = fallback.into_token_stream();
        }
        Ok(compiled)
    }

    /// Runs `search` with a report of its own, and returns that.
    fn unreported(&mut self, search: impl FnOnce(&mut Self)) -> Function {
        let blank = Function {
            name: self.report.name.clone(),
            ..Function::named(&Ident::new("blank", self.report.span))
        };
        let report = std::mem::replace(&mut self.report, blank);
        search(self);
        std::mem::replace(&mut self.report, report)
    }

    fn value(&mut self, expr: &mut Expr, expected: Option<&Type>) {
        let span = match unbracketed(expr) {
            Expr::MethodCall(call) if is_consumer(call) && call.method != "for_each" => {
                call.method.span()
            }
            Expr::ForLoop(_) => return self.inside(expr),
            _ => {
                return match self.batches(expr) {
                    Some(Ok(tokens)) => {
                        *expr = Expr::Verbatim(code!(::core::convert::identity(#tokens)))
                    }
                    Some(Err(refusal)) => {
                        let span = syn::spanned::Spanned::span(expr);
                        self.decline(span, *Box::from(refusal));
                        self.inside(expr)
                    }
                    _ => self.inside(expr),
                };
            }
        };
        match self.region(Code::Value(expr, expected)) {
            Ok(compiled) => {
                let tokens = self.accept(compiled);
                *expr = Expr::Verbatim(code!(::core::convert::identity(#tokens)));
            }
            Err(mut declined) => {
                match (!declined.is_tiny).then(|| self.batches(expr)).flatten() {
                    Some(Ok(tokens)) => {
                        return *expr = Expr::Verbatim(code!(::core::convert::identity(#tokens)));
                    }
                    Some(Err(refusal)) => declined.prefer(refusal, expr),
                    None => {}
                }
                if let Some(compiled) = self.in_place(Code::Value(expr, expected), &declined) {
                    let tokens = self.accept(compiled);
                    return *expr = Expr::Verbatim(code!(::core::convert::identity(#tokens)));
                }
                self.reject_dist_arrays(expr, &declined.summary.clone().or_at(span));
                self.decline(span, *declined);
                let mut call = &mut *expr;
                while let Expr::Group(syn::ExprGroup { expr, .. })
                | Expr::Paren(syn::ExprParen { expr, .. }) = call
                {
                    call = expr;
                }
                self.inside(call);
            }
        }
    }

    fn accept(
        &mut self,
        Compiled { expansion, alternative, original, loops, region, .. }: Compiled,
    ) -> TokenStream {
        self.report.loops.extend(loops);
        self.report.regions.push(region);
        alternative.into_iter().chain([expansion]).fold(original, |next, own| own.around(next))
    }

    fn decline(&mut self, span: Span, Declined { mut summary, own, has_other_work, .. }: Declined) {
        // Nothing would be left to divide in a loop that only prints, or only searches.
        let is_pointless = |advice: &mut Box<Advice>| {
            matches!(**advice, Advice::SeparateEffect | Advice::Flag) && !has_other_work
        };
        summary.advice.take_if(is_pointless);
        summary.others.iter_mut().for_each(|own| _ = own.advice.take_if(is_pointless));
        let summary = summary.or_at(span);
        let own = self.with_hindrance(own.unwrap_or_else(|| summary.clone()));
        self.report.loops.push(Loop::new(span, Verdict::Sequential(own)));
        self.report.limits.extend(summary.is_limit.then(|| summary.clone()));
        self.report.obstacle.get_or_insert(summary);
    }

    fn inside(&mut self, expr: &mut Expr) {
        let (outer, was_unsafe) = (self.scope().snapshot(), self.scope().is_unsafe);
        let is_argument = std::mem::take(&mut self.is_argument);
        match expr {
            // A region needs the types of the parameters to be known where it stands.
            Expr::Closure(closure)
                if closure.asyncness.is_none()
                    && (is_argument
                        || closure.inputs.iter().all(|own| matches!(own, syn::Pat::Type(_)))) =>
            {
                closure.inputs.iter().for_each(|input| self.scope().declare_parameter(input));
                if matches!(*closure.body, Expr::ForLoop(_) | Expr::While(_)) {
                    let body = &closure.body;
                    *closure.body = syn::parse_quote_spanned!(Span::mixed_site()=> { #body });
                }
                let was_replicated = std::mem::take(&mut self.is_replicated);
                self.visit_expr_mut(&mut closure.body);
                self.is_replicated = was_replicated;
                return self.scope().restore(outer);
            }
            Expr::Call(syn::ExprCall { func: first, args, .. })
            | Expr::MethodCall(syn::ExprMethodCall { receiver: first, args, .. }) => {
                self.visit_expr_mut(first);
                for argument in args {
                    self.is_argument = matches!(argument, Expr::Closure(_));
                    self.visit_expr_mut(argument);
                }
                return;
            }
            Expr::Closure(_) | Expr::Async(_) | Expr::Const(_) => {
                let summary = match expr {
                    Expr::Closure(closure) if closure.asyncness.is_none() => {
                        Refusal::new("the loop is inside a closure whose parameters have no types")
                            .advise(Advice::ClosureTypes)
                    }
                    _ => Refusal::new("the loop is inside an `async` or `const` block"),
                };
                return loops_in(expr)
                    .into_iter()
                    .for_each(|span| self.decline(span, *Box::from(summary.clone())));
            }
            Expr::Match(choice) => return self.choice(choice),
            Expr::Repeat(repeat) => return self.visit_expr_mut(&mut repeat.expr),
            Expr::ForLoop(syn::ExprForLoop { attrs, .. })
            | Expr::While(syn::ExprWhile { attrs, .. })
            | Expr::Loop(syn::ExprLoop { attrs, .. })
                if attrs.iter().any(|attr| is_attribute(attr, "sequential")) =>
            {
                return;
            }
            Expr::ForLoop(for_loop) => {
                self.visit_expr_mut(&mut for_loop.expr);
                self.scope().declare_counter(for_loop);
                self.visit_block_mut(&mut for_loop.body);
                return self.scope().restore(outer);
            }
            Expr::Unsafe(_) => self.scope().is_unsafe = true,
            _ => {}
        }
        let is_element = self.is_replicated
            && matches!(expr, Expr::Index(index) if self.compiler.scope.is_dist_array(&index.expr));
        visit_mut::visit_expr_mut(self, expr);
        match expr {
            // Its names last to the end of the enclosing `if`, `while` or `match`.
            Expr::Let(binding) => self
                .scope()
                .made_from(Some(&binding.expr), |scope| scope.declare_refutable(&binding.pat)),
            Expr::If(_) | Expr::While(_) => self.scope().restore(outer),
            Expr::Index(index) if is_element => self.on_every_rank(index),
            _ => self.scope().is_unsafe = was_unsafe,
        }
    }

    fn choice(&mut self, syn::ExprMatch { expr, arms, .. }: &mut syn::ExprMatch) {
        self.visit_expr_mut(expr);
        for syn::Arm { pat, body, .. } in arms {
            let outer = self.scope().snapshot();
            self.scope().made_from(Some(expr), |scope| scope.declare_refutable(pat));
            if matches!(**body, Expr::ForLoop(_) | Expr::While(_)) {
                *body = syn::parse_quote_spanned!(Span::mixed_site()=> { #body });
            }
            self.visit_expr_mut(body);
            self.scope().restore(outer);
        }
    }
}

fn verbatim(tokens: impl ToTokens) -> Stmt {
    Stmt::Expr(Expr::Verbatim(tokens.into_token_stream()), None)
}

impl VisitMut for RegionFinder<'_> {
    fn visit_block_mut(&mut self, block: &mut Block) {
        self.block(block, None);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.value(expr, None);
    }

    // Nested items have scopes of their own, and a block in a type is a constant.
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
    fn visit_type_mut(&mut self, _: &mut Type) {}
    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}
}

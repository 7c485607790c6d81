//! Makes regions of sequential statements that can run side by side.
//!
//! A loop that can be divided is never taken in: a probe or a guard that failed for its sequential
//! neighbours would take it along.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Block, Stmt};

use super::compile::Compiled;
use super::statements::{Kind, bindings, is_constant};
use super::{RegionFinder, verbatim};
use crate::emit::hidden;
use crate::front::{Code, Uses, is_mentioned};
use crate::names::code;
use crate::refusal::Refusal;

/// The most statements with loops in one such region.
const LONGEST_RUN: usize = 16;

impl RegionFinder<'_> {
    /// Tries to make one region of the statement at `index` and some that follow it, and declares
    /// their names. `index` keeps to the region if constants are moved before it.
    pub(super) fn merge_tasks(&mut self, stmts: &mut Vec<Stmt>, index: &mut usize) -> bool {
        if !self.seeks_tasks {
            return false;
        }
        self.obstacle = None;
        let mut ends = self.ends_of_run(stmts, *index);
        while let [_, .., end] = ends[..] {
            let (constants, run) = without_constants(&stmts[*index..end]);
            let outer = self.scope().snapshot();
            constants.iter().for_each(|stmt| self.scope().declare_stmt(stmt));
            if let Some(region) = self.exporting(&run, &stmts[end..]) {
                run.iter().for_each(|stmt| self.scope().declare_stmt(stmt));
                let start = *index;
                *index += constants.len();
                stmts.splice(start..end, constants.into_iter().chain([verbatim(region)]));
                return true;
            }
            self.scope().restore(outer);
            ends.truncate(if ends.len() > 4 { ends.len() / 2 } else { ends.len() - 1 });
        }
        false
    }

    /// A region with a graph in it, unless the loops in `code` would be divided without it.
    pub(super) fn with_tasks(&mut self, code: Code<'_>, stmts: &[Stmt]) -> Option<Compiled> {
        let compiled = self.seeks_tasks.then(|| self.compiler.with_tasks(code))??;
        self.seeks_tasks = false;
        let mut block = Block { brace_token: Default::default(), stmts: stmts.to_vec() };
        let trial = self.unreported(|this| this.block(&mut block, None));
        self.seeks_tasks = true;
        trial.regions.is_empty().then_some(compiled)
    }

    /// Adds to the current statement's `refusal` why it is no task either.
    pub(super) fn with_hindrance(&mut self, mut refusal: Refusal) -> Refusal {
        let Some(Refusal { reason, .. }) = self.obstacle.take() else { return refusal };
        refusal.reason += &format!("; it could run beside a later loop, but {reason}");
        refusal
    }

    /// The place after each statement that has a loop, for as far as one region could go.
    fn ends_of_run(&mut self, stmts: &[Stmt], start: usize) -> Vec<usize> {
        let is_fit = |&place: &usize| {
            !matches!(Kind::of(stmts, place), Kind::Other) || bindings(&stmts[place]).is_some()
        };
        let run = Vec::from_iter((start..stmts.len()).take_while(is_fit));
        let may_loop = |&&place: &&usize| !is_constant(&stmts[place]);
        if run.iter().filter(may_loop).count() < 2 {
            return Vec::new();
        }
        let outer = self.scope().snapshot();
        let (mut uses, mut own, mut ends) = (Uses::default(), Vec::new(), Vec::new());
        for place in run {
            let Some((more, has_loop)) = self.compiler.task_candidate(&stmts[place]) else { break };
            if !(has_loop || place > start) || !uses.admit(more.without(&own)) {
                break;
            }
            ends.extend(has_loop.then_some(place + 1));
            if ends.len() == LONGEST_RUN {
                break;
            }
            own.extend(bindings(&stmts[place]).into_iter().flatten().map(|name| &name.ident));
            self.scope().declare_stmt(&stmts[place]);
        }
        self.scope().restore(outer);
        ends
    }

    /// A statement that does what `run` does, and declares those of its names that `rest` may use.
    fn exporting(&mut self, run: &[Stmt], rest: &[Stmt]) -> Option<TokenStream> {
        let mut all = Vec::<&syn::PatIdent>::new();
        for name in run.iter().filter_map(bindings).flatten() {
            all.retain(|earlier| earlier.ident.unraw() != name.ident.unraw());
            all.push(name);
        }
        let is_used = |name: &&syn::PatIdent| {
            rest.iter().any(|stmt| is_mentioned(&name.ident, stmt.to_token_stream()))
        };
        let used = Vec::from_iter(all.iter().copied().filter(is_used));
        let names = |exports: &[&syn::PatIdent]| {
            Vec::from_iter(exports.iter().map(|name| name.ident.clone()))
        };
        // What may only seem to be a number must also be dropped where it was.
        let tries = [Some(&used), (all.len() > used.len()).then_some(&all)];
        let Some((exports, compiled)) = tries.into_iter().flatten().find_map(|exports| {
            Some((exports, self.with_tasks(Code::Declaring(run, &names(exports)), run)?))
        }) else {
            self.obstacle = self.compiler.obstacle(run, &names(&used)).or(self.obstacle.take());
            return None;
        };
        self.obstacle = None;
        let tokens = self.accept(compiled);
        Some(match exports.is_empty() {
            true => tokens,
            // Lints must find each name used, though the region may have had its only uses.
            false => {
                let (pattern, names) = (hidden(code!((#(#exports,)*))), names(exports));
                code!(let #pattern = #tokens; #(let _ = &#names;)*)
            }
        })
    }
}

/// Takes out the `let`s of constants that can come first, so that they still fold after the region.
fn without_constants(stmts: &[Stmt]) -> (Vec<Stmt>, Vec<Stmt>) {
    let (mut constants, mut run) = (Vec::new(), Vec::<Stmt>::new());
    for stmt in stmts {
        let is_free = |name: &&syn::PatIdent| {
            !run.iter().any(|earlier| is_mentioned(&name.ident, earlier.to_token_stream()))
        };
        match is_constant(stmt) && bindings(stmt).is_some_and(|names| names.iter().all(is_free)) {
            true => constants.push(stmt.clone()),
            false => run.push(stmt.clone()),
        }
    }
    (constants, run)
}

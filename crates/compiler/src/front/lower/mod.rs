//! Lowers syn's statements and expressions to the IR, and writes the probes that justify it.
//!
//! All the files here add methods to one [`Lowerer`], since expressions, places, calls and iterators
//! contain each other.

mod builder;
mod calls;
mod expr;
mod function;
mod iterators;
mod live_outs;
mod names;
mod patterns;
mod places;
mod probes;
mod stmt;
mod untaken_arms;

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit::Visit;

use crate::front::normalise::{hoist_blocks, sink_temporaries};
use crate::front::resolve::{Scope, Uses};
use crate::front::source::Source;
use crate::ir::{Region, Stmt, Token, TypeId, VariableId};
use crate::options::Options;
use crate::refusal::{Refusal, Result};
use calls::PureBodies;
pub(crate) use function::lower_function;
use names::{Declaration, Frame};
use places::Captures;
use untaken_arms::ArmState;

/// Past these limits a loop stays sequential, so that compile time stays bounded.
const DEEPEST_NESTING: usize = 64;
const MOST_OPERATIONS: usize = 256;
const DEEPEST_LOOP: usize = 10;
const DEEPEST_CALL: usize = 8;
const MOST_ACCESSES: usize = 2000;
const MOST_EXPRESSIONS: usize = 50_000;
const MOST_SUBSCRIPTS: usize = 6;
/// Each needs a guard.
const MOST_UNTAKEN_ARMS: usize = 16;

pub(crate) struct Lowered {
    pub(crate) region: Region,
    pub(crate) source: Source,
    pub(crate) uses: Uses,
    /// A `pure` method was called on an element, which it was taken to change.
    pub(crate) has_guessed_writes: bool,
    /// An array that a `pure` function changes was taken to be a work array.
    pub(crate) has_described_calls: bool,
}

/// What may become a region.
#[derive(Clone, Copy)]
pub(crate) enum Code<'a> {
    Stmts(&'a [syn::Stmt]),
    /// Statements, and those of the names that they declare which are the region's value.
    Declaring(&'a [syn::Stmt], &'a [syn::Ident]),
    /// An iterator's `sum`, `collect` or the like, and the type that is expected of it.
    Value(&'a syn::Expr, Option<&'a syn::Type>),
}

/// What the front end may take on trust, where a probe or a guard can check it.
#[derive(Clone, Copy)]
pub(crate) struct Guesses {
    /// That a `pure` method changes an element that could be changed.
    pub(crate) writes: bool,
    /// That an arm which is not understood is not taken.
    pub(crate) untaken_arms: bool,
    /// That an array which a `pure` function changes is a work array.
    pub(crate) work_arrays: bool,
}

impl Guesses {
    pub(crate) const USUAL: Self = Self { writes: true, untaken_arms: false, work_arrays: false };
}

/// What one round of lowering finds out too late, for the next round to start from.
#[derive(Default)]
struct Feedback {
    /// By array: subscripts past this many index what is inside an element.
    depths: BTreeMap<String, usize>,
    /// The arms to leave out, numbered in the order in which they are met.
    untaken_arms: BTreeSet<usize>,
    pure_bodies: PureBodies,
}

pub(crate) fn lower(
    code: Code<'_>,
    scope: &Scope,
    options: &Options,
    guesses: Guesses,
) -> Result<Lowered> {
    let pure_bodies = if guesses.work_arrays { PureBodies::Described } else { PureBodies::Inlined };
    let mut feedback = Feedback { pure_bodies, ..Feedback::default() };
    // Each round makes some array shallower, or leaves something out.
    loop {
        let mut lowerer = Lowerer::new(scope, options, &feedback, guesses);
        let body = lowerer.code(code);
        let (failed, has_read_pure) =
            (std::mem::take(&mut lowerer.arms.failed), lowerer.has_read_pure);
        if !failed.is_empty() && feedback.untaken_arms.len() + failed.len() <= MOST_UNTAKEN_ARMS {
            feedback.untaken_arms.extend(failed);
            continue;
        }
        assert!(failed.is_empty() || body.is_err(), "a spoilt round must not become a region");
        let shallower = if body.is_ok() { lowerer.resolve_depths() } else { Vec::new() };
        if !shallower.is_empty() {
            feedback.depths.extend(shallower);
            continue;
        }
        match body.and_then(|body| lowerer.finish(body)) {
            Err(_) if has_read_pure => {
                let pure_bodies = match feedback.pure_bodies {
                    PureBodies::Described => PureBodies::Inlined,
                    _ => PureBodies::Ignored,
                };
                feedback = Feedback { pure_bodies, ..Feedback::default() }
            }
            lowered => return lowered,
        }
    }
}

struct Lowerer<'a> {
    /// What is declared outside the region.
    scope: &'a Scope,
    options: &'a Options,
    feedback: &'a Feedback,
    guesses: Guesses,

    region: Region,
    source: Source,
    uses: Uses,
    outer: Captures,
    has_guessed_writes: bool,
    has_described_calls: bool,
    has_read_pure: bool,
    arms: ArmState,

    /// What is declared inside the region and is still in scope, oldest first.
    declared: Vec<Declaration>,
    /// By name: its positions in `declared`.
    positions: BTreeMap<String, Vec<usize>>,
    frame: Frame,
    /// The enclosing loops, with their labels.
    loops: Vec<(Option<syn::Lifetime>, VariableId)>,
    /// The typing code of the innermost scope so far.
    typing: TokenStream,
    /// The types that are shared, by the spelling of a place without its subscripts.
    place_types: BTreeMap<String, TypeId>,
    nesting: usize,
    open_operations: usize,
    expressions: usize,
}

impl<'a> Lowerer<'a> {
    fn new(
        scope: &'a Scope,
        options: &'a Options,
        feedback: &'a Feedback,
        guesses: Guesses,
    ) -> Self {
        Self {
            scope,
            options,
            feedback,
            guesses,
            region: Region {
                may_reassociate: options.reassociate,
                target: options.target(),
                strategy: options.strategy,
                has_pure_operators: !options.pure_types.is_empty(),
                ..Region::default()
            },
            source: Source::new(scope.is_unsafe),
            uses: Uses::default(),
            outer: Captures::default(),
            has_guessed_writes: false,
            has_described_calls: false,
            has_read_pure: false,
            arms: ArmState::default(),
            declared: Vec::new(),
            positions: BTreeMap::new(),
            frame: Frame::of(scope),
            loops: Vec::new(),
            typing: TokenStream::new(),
            place_types: BTreeMap::new(),
            nesting: 0,
            open_operations: 0,
            expressions: 0,
        }
    }

    fn code(&mut self, code: Code<'_>) -> Result<Vec<Stmt>> {
        let stmts = match code {
            Code::Stmts(stmts) | Code::Declaring(stmts, _) => stmts,
            Code::Value(value, expected) => {
                self.source.visit_expr(value);
                return self.whole_value(value, expected);
            }
        };
        stmts.iter().for_each(|stmt| self.source.visit_stmt(stmt));
        let body = self.sequence(stmts)?;
        match code {
            Code::Declaring(_, names) => self.declare_live_outs(names, &body)?,
            _ if stmts.len() > 1 => {
                self.check_moves(&body, |stmt| matches!(stmt, Stmt::Assign { .. }))?
            }
            _ => {}
        }
        Ok(body)
    }

    fn finish(mut self, body: Vec<Stmt>) -> Result<Lowered> {
        let mut body = hoist_blocks(body, &self.region);
        let dead = self.dead_captures();
        for id in sink_temporaries(&mut body, &mut self.region, &mut self.source, &dead) {
            self.outer.variables.retain(|_, (own, _)| *own != id);
            self.demand_no_destructor(self.region[id].ty);
        }
        self.region.body = [self.push_counters(), body].concat();
        self.check_captures()?;
        self.check_borrows()?;
        self.source.typing = self.typing;
        self.region.is_unsafe = self.source.is_unsafe;
        let Self { region, source, uses, has_guessed_writes, has_described_calls, .. } = self;
        Ok(Lowered { region, source, uses, has_guessed_writes, has_described_calls })
    }

    fn intern(&mut self, tokens: &impl ToTokens) -> Token {
        self.source.intern(tokens.to_token_stream())
    }

    /// Runs `lower` one level further down, in a scope of its own.
    fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        check_limit(self.nesting + 1, self.scaled(DEEPEST_NESTING), "the code is nested", "deep")?;
        self.expressions += 1;
        check_limit(
            self.expressions,
            self.scaled(MOST_EXPRESSIONS),
            "the loop has",
            "expressions",
        )?;
        let outer = self.declared.len();
        self.nesting += 1;
        let lowered = lower(self);
        self.nesting -= 1;
        for Declaration { name, .. } in self.declared.drain(outer..) {
            self.positions.get_mut(&name.unraw().to_string()).and_then(Vec::pop);
        }
        lowered
    }

    /// As [`Self::nested`], and also returns the typing code, for the caller to put in a scope.
    fn scoped<T>(
        &mut self,
        lower: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, TokenStream)> {
        let outer = std::mem::take(&mut self.typing);
        let lowered = self.nested(lower);
        let typing = std::mem::replace(&mut self.typing, outer);
        Ok((lowered?, typing))
    }
}

/// The reason reads "`subject` more than `limit` `unit`".
fn check_limit(count: usize, limit: usize, subject: &str, unit: &str) -> Result<()> {
    match count <= limit {
        true => Ok(()),
        false => Err(Refusal::limit(format!("{subject} more than {limit} {unit}"))),
    }
}

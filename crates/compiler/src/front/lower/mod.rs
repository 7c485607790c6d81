//! Lowers syn's statements and expressions to the IR, and writes the probes that justify it.
//!
//! All the files here add methods to one [`Lowerer`], since expressions, places, calls and iterators
//! contain each other.

mod accessors;
mod builder;
mod calls;
mod edges;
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
mod verbatim;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit::Visit;
use syn::visit_mut::VisitMut;

use crate::collections::{Map, Set};
use crate::front::normalise::{hoist_blocks, sink_temporaries};
use crate::front::resolve::{ApproxTy, Scope, Uses};
use crate::front::source::Source;
use crate::ir::{Expr, Range, Region, RereadId, Stmt, Token, TypeId, VariableId, VariableKind};
use crate::options::Options;
use crate::refusal::{Refusal, Result};
use calls::{PureBodies, UserMacros};
pub(crate) use function::lower_function;
use names::{Declaration, Frame};
use places::{AccessPath, Captures};
use untaken_arms::ArmState;
use verbatim::Inferred;
pub(crate) use verbatim::{Admission, admit};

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
/// Of lowering one region.
const MOST_ROUNDS: usize = 24;

pub(crate) struct Lowered {
    pub(crate) region: Region,
    pub(crate) source: Source,
    pub(crate) uses: Uses,
    /// A `pure` method was called on an element, which it was taken to change.
    pub(crate) has_guessed_writes: bool,
    /// It has code that was not lowered, and whose effects were inferred.
    pub(crate) has_verbatim_code: bool,
    /// An array that a `pure` function changes was taken to be a work array.
    pub(crate) has_described_calls: bool,
}

impl Lowered {
    /// The names of the arrays and variables whose types may turn out not to suit.
    pub(crate) fn unseen_types(&self, scope: &Scope) -> Vec<String> {
        let approx = |token: Token| {
            syn::parse2(self.source[token].clone()).ok().map(|place| scope.approx(&place))
        };
        let arrays = self.region.arrays.iter().zip(&self.source.containers);
        let arrays = arrays.filter(|(array, own)| {
            array.pushes.is_none() && approx(own.path).is_some_and(|ty| !ty.is_seen())
        });
        // What the source shows nothing of is nearly always a number.
        let variables = self.region.variables.iter().filter(|own| match own.kind {
            VariableKind::Captured { name, .. } | VariableKind::Borrowed(name) => {
                approx(name).is_some_and(|ty| ty != ApproxTy::Unknown && !ty.is_seen())
            }
            _ => false,
        });
        let mut names = Vec::new();
        for name in arrays.map(|(array, _)| &array.name).chain(variables.map(|own| &own.name)) {
            names.extend((!names.contains(name)).then(|| name.clone()));
        }
        names
    }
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

impl<'a> Code<'a> {
    /// It keeps a copy in `stmts` or in `value`, if there is anything to expand.
    fn with_macros_expanded(
        self,
        scope: &Scope,
        stmts: &'a mut Vec<syn::Stmt>,
        value: &'a mut Option<syn::Expr>,
    ) -> Self {
        match self {
            Self::Stmts(own) => {
                UserMacros::of(&quote::quote!(#(#own)*), scope).map_or(self, |mut macros| {
                    *stmts = own.to_vec();
                    stmts.iter_mut().for_each(|stmt| macros.visit_stmt_mut(stmt));
                    Self::Stmts(stmts)
                })
            }
            Self::Value(own, expected) => UserMacros::of(own, scope).map_or(self, |mut macros| {
                let copy = value.insert(own.clone());
                macros.visit_expr_mut(copy);
                Self::Value(copy, expected)
            }),
            Self::Declaring(..) => self,
        }
    }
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
    /// That code which is not understood has no effects, if its source shows none.
    pub(crate) verbatim: bool,
    /// That a list which is pushed to, or a sum of the user's own type, can be changed in place and in order.
    pub(crate) in_place: bool,
}

impl Guesses {
    pub(crate) const USUAL: Self = Self {
        writes: true,
        untaken_arms: false,
        work_arrays: false,
        verbatim: false,
        in_place: false,
    };
}

/// What one round of lowering finds out too late, for the next round to start from.
#[derive(Default)]
struct Feedback {
    /// By array: subscripts past this many index what is inside an element.
    depths: Map<String, usize>,
    /// The arms to leave out, numbered in the order in which they are met.
    untaken_arms: Set<usize>,
    pure_bodies: PureBodies,
    /// The expressions that stay as they are written, by their depth of inlining and their text.
    verbatim: Set<(usize, String)>,
    /// The names of the references that such code uses, and that must be real ones.
    materialised: Set<String>,
    /// The arrays that are written. Such code takes their elements one by one.
    written: Set<String>,
    called: Set<String>,
    /// The lists that are pushed to in place.
    appended: Set<String>,
    /// The pairs of the user's containers that are swapped, by the name of the second.
    swapped: Map<String, [AccessPath; 2]>,
    /// Whether an operand may be of a type with operators of its own.
    has_operators: bool,
    /// Whether a callee that reads all of a written array, as a dot product does, is inlined.
    inlines_readers: bool,
}

impl Feedback {
    fn has_code(&self) -> bool {
        !self.verbatim.is_empty()
    }

    fn is_within(&self, other: &Self) -> bool {
        self.verbatim.is_subset(&other.verbatim)
            && self.materialised.is_subset(&other.materialised)
            && self.written.is_subset(&other.written)
            && self.appended.is_subset(&other.appended)
            && self.has_operators <= other.has_operators
            && self.swapped.keys().all(|name| other.swapped.contains_key(name))
    }

    fn learn(&mut self, found: Self) {
        self.verbatim.extend(found.verbatim);
        self.materialised.extend(found.materialised);
        self.written.extend(found.written);
        self.appended.extend(found.appended);
        self.swapped.extend(found.swapped);
        self.has_operators |= found.has_operators;
    }
}

/// `called` has the [keys](crate::ir::Reread::key) of the calls that must not be reread.
pub(crate) fn lower(
    code: Code<'_>,
    scope: &Scope,
    options: &Options,
    guesses: Guesses,
    called: &Set<String>,
) -> Result<Lowered> {
    let (mut stmts, mut value) = (Vec::new(), None);
    let code = code.with_macros_expanded(scope, &mut stmts, &mut value);
    let pure_bodies = if guesses.work_arrays { PureBodies::Described } else { PureBodies::Inlined };
    let start =
        |pure_bodies| Feedback { pure_bodies, called: called.clone(), ..Feedback::default() };
    let mut feedback = start(pure_bodies);
    // Each round makes some array shallower, leaves something out, or keeps it as it is.
    for _ in 0..MOST_ROUNDS {
        let mut lowerer = Lowerer::new(scope, options, &feedback, guesses);
        let body = lowerer.code(code);
        let (failed, has_read_pure) =
            (std::mem::take(&mut lowerer.arms.failed), lowerer.has_read_pure);
        let (found, has_lent_written) = (lowerer.findings(), lowerer.has_lent_written);
        if !found.is_within(&feedback) {
            // The arms are numbered anew.
            feedback = Feedback { untaken_arms: Set::new(), depths: Map::new(), ..feedback };
            feedback.learn(found);
            continue;
        }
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
            Err(_) if has_lent_written && !feedback.inlines_readers => {
                feedback = Feedback {
                    written: feedback.written,
                    inlines_readers: true,
                    ..start(feedback.pure_bodies)
                }
            }
            Err(_) if has_read_pure => {
                let pure_bodies = match feedback.pure_bodies {
                    PureBodies::Described => PureBodies::Inlined,
                    _ => PureBodies::Ignored,
                };
                feedback = start(pure_bodies)
            }
            lowered => return lowered,
        }
    }
    Err(Refusal::limit("the loop has too many parts that are not understood".to_owned()))
}

/// A loop around the code at hand.
#[derive(Clone)]
struct OpenLoop {
    label: Option<syn::Lifetime>,
    counter: VariableId,
    /// If the user has written one, with bounds that can be evaluated again.
    range: Option<Range>,
    /// How many names were declared before it.
    declarations: usize,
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
    /// Code that stays as written is given all of an array that the region writes.
    has_lent_written: bool,
    arms: ArmState,
    /// What this round has found for the next.
    revision: Feedback,
    inferred: Inferred,
    /// The templates that may make a closure.
    closures: Set<Token>,
    /// The variables whose witnesses the typing code gives a type.
    hinted_variables: Set<VariableId>,
    /// The values of the integers that never change, and that read no element.
    fixed: Map<VariableId, Expr>,
    /// How many accesses were made by attempts that have failed.
    discarded: usize,
    /// Whether the statements at hand end in a `break` or a panic.
    is_leaving: bool,
    /// See [`Self::writing`].
    is_writing: bool,
    /// What the code at hand is a part of.
    reread: Option<RereadId>,
    /// What is declared inside the region and is still in scope, oldest first.
    declared: Vec<Declaration>,
    /// By name: its positions in `declared`.
    positions: Map<String, Vec<usize>>,
    frame: Frame,
    loops: Vec<OpenLoop>,
    /// The typing code of the innermost scope so far.
    typing: TokenStream,
    /// The types that are shared, by the spelling of a place without its subscripts.
    place_types: Map<String, TypeId>,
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
                has_pure_operators: !options.pure_types.is_empty() || feedback.has_operators,

                ..Region::default()
            },
            source: Source::new(scope.is_unsafe),
            uses: Uses::default(),
            outer: Captures::default(),
            has_guessed_writes: false,
            has_described_calls: false,
            has_read_pure: false,
            has_lent_written: false,
            arms: ArmState::default(),
            revision: Feedback::default(),
            inferred: Inferred::default(),
            closures: Set::new(),
            hinted_variables: Set::new(),
            discarded: 0,
            fixed: Map::new(),
            is_leaving: false,
            is_writing: false,
            reread: None,
            declared: Vec::new(),
            positions: Map::new(),
            frame: Frame::of(scope),
            loops: Vec::new(),
            typing: TokenStream::new(),
            place_types: Map::new(),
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

    fn findings(&mut self) -> Feedback {
        let mut found = std::mem::take(&mut self.revision);
        if self.inferred.has_code() {
            let arrays = self
                .region
                .arrays
                .iter()
                .zip(&self.outer.arrays)
                .filter(|(array, _)| array.is_written);
            found.written.extend(arrays.map(|(_, usage)| usage.path.name.clone()));
        }
        found
    }

    fn finish(mut self, body: Vec<Stmt>) -> Result<Lowered> {
        let has_verbatim_code = self.inferred.has_code();
        self.untie_closures(&body);
        let mut body = hoist_blocks(body, &self.region);
        let dead = self.dead_captures();
        for id in sink_temporaries(&mut body, &mut self.region, &mut self.source, &dead) {
            self.outer.variables.retain(|_, (own, _)| *own != id);
            self.demand_no_destructor(self.region[id].ty);
        }
        self.region.body = [self.push_counters(), body].concat();
        if self.guesses.in_place {
            self.keep_in_place();
        }
        let do_calls_end = self.guard_effects()?.is_some_and(|summary| summary.ends);
        self.region.has_finite_calls = do_calls_end
            && self.options.pure_types.is_empty()
            && self.options.pure_functions.is_empty();
        self.check_swapped()?;
        self.check_captures()?;
        self.check_borrows()?;
        self.source.typing = self.typing;
        self.region.is_unsafe = self.source.is_unsafe;
        let Self { region, source, uses, has_guessed_writes, has_described_calls, .. } = self;
        Ok(Lowered {
            region,
            source,
            uses,
            has_verbatim_code,
            has_guessed_writes,
            has_described_calls,
        })
    }

    fn intern(&mut self, tokens: &impl ToTokens) -> Token {
        self.source.intern(tokens.to_token_stream())
    }

    /// For an operation or a requirement, which may panic.
    fn intern_operation(&mut self, tokens: &impl ToTokens) -> Token {
        let token = self.intern(tokens);
        self.region.reread_tokens.extend(self.reread.map(|id| (token, id)));
        token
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

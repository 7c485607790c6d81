//! Turns statements into the IR, or says why it cannot.
//!
//! The front end sees no types, so beside the IR it writes the [`Source`] that finds them out.

mod access;
mod calls;
mod exports;
mod expr;
mod hoist;
mod holding;
mod inline;
mod iterators;
mod library;
mod macros;
mod methods;
mod mutators;
mod names;
mod outer;
mod patterns;
mod place;
mod probes;
mod returns;
mod scope;
mod shape;
mod slices;
mod source;
mod stmt;
mod streams;
mod syntax;
mod uses;

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::visit::Visit;

pub(crate) use iterators::is_consumer;
pub(crate) use library::{Library, Owner};
pub(crate) use scope::Scope;
pub(crate) use shape::first_argument;
pub(crate) use source::{Container, Output, Source};
use syntax::{check_attributes, names_in, quoted, quoted_whole, vec_items};
pub(crate) use syntax::{is_attribute, is_mentioned, unbracketed, ungrouped};
pub(crate) use uses::Uses;

use crate::ir::{Region, Stmt, Token, TypeId, VariableId};
use crate::options::Options;
use crate::refusal::Refusal;

/// Past these limits a loop stays sequential, so that compile time stays bounded.
const DEEPEST_NESTING: usize = 64;
const MOST_OPERATIONS: usize = 256;
const DEEPEST_LOOP: usize = 10;
const DEEPEST_CALL: usize = 8;
const MOST_ACCESSES: usize = 2000;
const MOST_EXPRESSIONS: usize = 50_000;
const MOST_SUBSCRIPTS: usize = 6;

pub(crate) struct Lowered {
    pub(crate) region: Region,
    pub(crate) source: Source,
    pub(crate) uses: Uses,
    /// A `pure` method was called on an element, which it was taken to change.
    pub(crate) has_guessed_writes: bool,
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

/// `guesses_writes` is the guess for a `pure` method on an element that could be changed.
pub(crate) fn lower(
    code: Code<'_>,
    scope: &Scope,
    options: &Options,
    guesses_writes: bool,
) -> Result<Lowered, Refusal> {
    // How deep an array is indexed shows only at the end. Each round makes some array shallower.
    let mut depths = BTreeMap::new();
    loop {
        let mut lowerer = Lowerer::new(scope, options, &depths, guesses_writes);
        match code {
            Code::Stmts(stmts) | Code::Declaring(stmts, _) => {
                stmts.iter().for_each(|stmt| lowerer.source.visit_stmt(stmt))
            }
            Code::Value(value, _) => lowerer.source.visit_expr(value),
        }
        let body = match code {
            Code::Stmts(stmts @ [_]) => lowerer.sequence(stmts)?,
            Code::Stmts(stmts) => {
                let body = lowerer.sequence(stmts)?;
                lowerer.check_moves(&body, |stmt| matches!(stmt, Stmt::Assign { .. }))?;
                body
            }
            Code::Declaring(stmts, names) => {
                let body = lowerer.sequence(stmts)?;
                lowerer.export(names, &body)?;
                body
            }
            Code::Value(value, expected) => lowerer.whole_value(value, expected)?,
        };
        let shallower = lowerer.settle_depths();
        if shallower.is_empty() {
            return lowerer.finish(body);
        }
        depths.extend(shallower);
    }
}

struct Lowerer<'a> {
    /// What is declared outside the region.
    scope: &'a Scope,
    options: &'a Options,
    /// By array: subscripts past this many index what is inside an element.
    depths: &'a BTreeMap<String, usize>,
    guesses_writes: bool,

    region: Region,
    source: Source,
    uses: Uses,
    outer: outer::Outer,
    has_guessed_writes: bool,

    /// What is declared inside the region and is still in scope, oldest first.
    declared: Vec<names::Declaration>,
    frame: names::Frame,
    /// The enclosing loops, with their labels.
    loops: Vec<(Option<syn::Lifetime>, VariableId)>,
    /// The typing code of the innermost scope so far.
    typing: TokenStream,
    /// By the spelling of a place without its subscripts.
    place_types: BTreeMap<String, TypeId>,
    nesting: usize,
    open_operations: usize,
    expressions: usize,
}

impl<'a> Lowerer<'a> {
    fn new(
        scope: &'a Scope,
        options: &'a Options,
        depths: &'a BTreeMap<String, usize>,
        guesses_writes: bool,
    ) -> Self {
        Self {
            scope,
            options,
            depths,
            guesses_writes,
            region: Region {
                may_reassociate: options.reassociate,
                is_distributed: options.distributed,
                strategy: options.strategy,
                has_pure_operators: !options.pure_types.is_empty(),
                ..Region::default()
            },
            source: Source::new(scope.is_unsafe),
            uses: Uses::default(),
            outer: outer::Outer::default(),
            has_guessed_writes: false,
            declared: Vec::new(),
            frame: names::Frame::of(scope),
            loops: Vec::new(),
            typing: TokenStream::new(),
            place_types: BTreeMap::new(),
            nesting: 0,
            open_operations: 0,
            expressions: 0,
        }
    }

    fn finish(mut self, body: Vec<Stmt>) -> Result<Lowered, Refusal> {
        self.region.body = [self.push_counters(), hoist::blocks(body, &self.region)].concat();
        self.check_outer_places()?;
        self.check_borrows()?;
        self.source.typing = self.typing;
        self.region.is_unsafe = self.source.is_unsafe;
        let Self { region, source, uses, has_guessed_writes, .. } = self;
        Ok(Lowered { region, source, uses, has_guessed_writes })
    }

    fn keep(&mut self, tokens: &impl ToTokens) -> Token {
        self.source.keep(tokens.to_token_stream())
    }

    /// Runs `lower` one level further down, in a scope of its own.
    fn nested<T>(
        &mut self,
        lower: impl FnOnce(&mut Self) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        if self.nesting == DEEPEST_NESTING {
            return Err(Refusal::limit(format!(
                "the code is nested more than {DEEPEST_NESTING} deep"
            )));
        }
        self.expressions += 1;
        if self.expressions > MOST_EXPRESSIONS {
            return Err(Refusal::limit(format!(
                "the loop has more than {MOST_EXPRESSIONS} expressions"
            )));
        }
        let outer = self.declared.len();
        self.nesting += 1;
        let lowered = lower(self);
        self.nesting -= 1;
        self.declared.truncate(outer);
        lowered
    }

    /// As [`Self::nested`], and also returns the typing code, for the caller to put in a scope.
    fn scoped<T>(
        &mut self,
        lower: impl FnOnce(&mut Self) -> Result<T, Refusal>,
    ) -> Result<(T, TokenStream), Refusal> {
        let outer = std::mem::take(&mut self.typing);
        let lowered = self.nested(lower);
        let typing = std::mem::replace(&mut self.typing, outer);
        Ok((lowered?, typing))
    }
}

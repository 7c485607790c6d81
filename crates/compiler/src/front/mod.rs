//! Turns loops into the IR, or says why it cannot.

mod expr;
mod methods;
mod names;
mod place;
mod scope;
mod stmt;
mod uses;

use std::ops::Index;

use proc_macro2::TokenStream;
use quote::ToTokens;

pub(crate) use scope::Scope;
pub(crate) use uses::Uses;

use crate::ir::{Refusal, Region, Token, TypeId, VariableId, refuse};

/// Past these limits a loop stays sequential, so that compile time stays bounded.
const DEEPEST_NESTING: usize = 256;
const DEEPEST_LOOP: usize = 10;
const MOST_ACCESSES: usize = 2000;
const MOST_SUBSCRIPTS: usize = 6;

pub(crate) struct Lowered {
    pub(crate) region: Region,
    pub(crate) source: Source,
    pub(crate) uses: Uses,
}

/// The user's tokens that the IR refers to.
#[derive(Default)]
pub(crate) struct Source {
    tokens: Vec<TokenStream>,
    /// The types that are spelt out in casts.
    pub(crate) casts: Vec<(TypeId, Token)>,
}

impl Index<Token> for Source {
    type Output = TokenStream;

    fn index(&self, token: Token) -> &TokenStream {
        &self.tokens[token.0]
    }
}

pub(crate) fn lower(stmts: &[syn::Stmt], scope: &Scope) -> Result<Lowered, Refusal> {
    let mut lowerer = Lowerer {
        scope,
        lowered: Lowered {
            region: Region::default(),
            source: Source::default(),
            uses: Uses::default(),
        },
        declared: Vec::new(),
        accesses: 0,
        nesting: 0,
        loop_depth: 0,
    };
    let usize_type = lowerer.new_type("a subscript".to_owned());
    debug_assert_eq!(usize_type, TypeId::USIZE);
    lowerer.lowered.region.body = lowerer.stmts(stmts)?;
    Ok(lowerer.lowered)
}

struct Lowerer<'a> {
    /// What is declared outside the region.
    scope: &'a Scope,
    lowered: Lowered,
    /// What is declared inside it and is still in scope, oldest first.
    declared: Vec<(syn::Ident, VariableId)>,
    accesses: usize,
    nesting: usize,
    loop_depth: usize,
}

impl Lowerer<'_> {
    fn keep(&mut self, tokens: &impl ToTokens) -> Token {
        self.lowered.source.tokens.push(tokens.to_token_stream());
        Token(self.lowered.source.tokens.len() - 1)
    }

    fn new_type(&mut self, description: String) -> TypeId {
        self.lowered.region.types.push(description);
        TypeId(self.lowered.region.types.len() - 1)
    }

    /// Runs `lower` one level further down, in a scope of its own.
    fn nested<T>(
        &mut self,
        lower: impl FnOnce(&mut Self) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        if self.nesting == DEEPEST_NESTING {
            refuse!("the code is nested more than {DEEPEST_NESTING} deep");
        }
        let outer = self.declared.len();
        self.nesting += 1;
        let lowered = lower(self);
        self.nesting -= 1;
        self.declared.truncate(outer);
        lowered
    }
}

/// Whether `attr` is `#[cenju::name]`, or `#[name]` as it is written after a `use`.
pub(crate) fn is_attribute(attr: &syn::Attribute, name: &str) -> bool {
    let segments: Vec<_> =
        attr.path().segments.iter().map(|segment| segment.ident.to_string()).collect();
    segments == ["cenju", name] || segments == [name]
}

/// Looks through the invisible brackets around a macro's argument.
pub(crate) fn ungrouped(mut expr: &syn::Expr) -> &syn::Expr {
    while let syn::Expr::Group(group) = expr {
        expr = &group.expr;
    }
    expr
}

fn unbracketed(expr: &syn::Expr) -> &syn::Expr {
    match ungrouped(expr) {
        syn::Expr::Paren(paren) => unbracketed(&paren.expr),
        expr => expr,
    }
}

/// Attributes other than those of lints may change what code means, as `cfg` does.
fn check_attributes(attrs: &[syn::Attribute]) -> Result<(), Refusal> {
    for attr in attrs {
        let first = attr.path().segments.first().map(|segment| segment.ident.to_string());
        if is_attribute(attr, "sequential") {
            refuse!("a loop is marked `#[cenju::sequential]`");
        } else if !matches!(
            first.as_deref(),
            Some("allow" | "expect" | "warn" | "deny" | "rustfmt" | "doc")
        ) {
            refuse!("the loop contains `{}`", quoted(attr));
        }
    }
    Ok(())
}

/// The start of some code, for a message.
fn quoted(tokens: &impl ToTokens) -> String {
    const LONGEST: usize = 40;
    let mut text =
        tokens.to_token_stream().to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    for (loose, tight) in [(" [", "["), (" :: ", "::"), (" .. ", ".."), (" . ", ".")] {
        text = text.replace(loose, tight);
    }
    if let Some((cut, _)) = text.char_indices().nth(LONGEST) {
        text.replace_range(cut.., "...");
    }
    text
}

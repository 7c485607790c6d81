//! What code generation needs beside the IR: the user's tokens, and what must hold of their types.

use std::ops::Index;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::visit::Visit;

use crate::collections::{Map, Set};
use crate::ir::{Apply, ArrayId, Expr, Form, Token, TypeId, VariableId};
use crate::names::{code, witness};

#[derive(Default)]
pub(crate) struct Source {
    tokens: Vec<TokenStream>,
    /// For messages: what has each type.
    pub(crate) types: Vec<String>,
    /// The types that are spelt out.
    pub(crate) spelt: Vec<(TypeId, Token)>,
    /// The *typing code*: a copy of the user's code that never runs. From it rustc infers the type
    /// of each witness.
    pub(crate) typing: TokenStream,
    /// The same for places outside the region. It comes first, before any name is shadowed.
    pub(crate) outer_typing: TokenStream,
    /// The same for code that needs all the other witnesses. It comes last, where no name is shadowed.
    pub(crate) late_typing: TokenStream,
    /// The types of the values that are dropped, and may have destructors.
    pub(crate) dropped: Set<TypeId>,
    /// What the probes call.
    pub(crate) definitions: TokenStream,
    /// Run-time tests of the witnesses, each with the reason to give if it fails.
    pub(crate) probes: Vec<(TokenStream, String)>,
    /// The same for subscripts. They come last, since a foreign container is the better reason.
    pub(crate) subscript_probes: Vec<(TokenStream, String)>,
    /// The paths that end in a field, which may be one of a packed struct. Each has its type, and
    /// whether its variable can be borrowed mutably.
    pub(crate) fields: Map<Token, (TypeId, bool)>,
    /// Templates use the proofs that these types are numbers, integers and copyable.
    pub(crate) numbers: Set<TypeId>,
    pub(crate) integers: Set<TypeId>,
    pub(crate) copyables: Set<TypeId>,

    /// The types of operands, each with the place of its probe.
    pub(crate) arithmetic: Map<TypeId, usize>,
    /// By array.
    pub(crate) containers: Vec<Container>,
    /// The outer variables that are parts of a variable of which the region writes a part.
    pub(crate) among_written: Set<VariableId>,
    /// Each struct that is borrowed whole, with an array of its own whose elements must lie outside it.
    pub(crate) lent_beside: Vec<(VariableId, ArrayId)>,
    /// Pairs of fields that might be a union's.
    pub(crate) maybe_overlapping: Vec<[Token; 2]>,
    /// Whether a field may be a union's, or a pointer raw.
    pub(super) is_unsafe: bool,
    /// The user's `unsafe` is inside the region, but some of its contents are needed before.
    pub(crate) has_unsafe_block: bool,
    /// The user's `allow`s, which hold for the copies of their code too.
    pub(crate) allowed: Vec<TokenStream>,
    /// Whether the code has a `[value; length]`, which may need a large stack.
    pub(crate) fills_the_stack: bool,
    pub(crate) output: Option<Output>,
    /// Only [`lower_function`](super::lower_function) records it.
    pub(crate) debug_info: Option<DebugInfo>,
}

/// What a tool needs to relate the IR to the source.
#[derive(Default)]
pub(crate) struct DebugInfo {
    /// By an operation's operator or template: its whole expression.
    pub(crate) spans: Map<Token, Span>,
    /// The locals that are declared `mut`.
    pub(crate) mutable: Set<VariableId>,
}

/// How to borrow an array.
pub(crate) struct Container {
    pub(crate) path: Token,
    pub(crate) is_among_written: bool,
    /// The place that `mem::swap` is given.
    pub(crate) swapped_as: Option<Token>,
    /// For each of its first dimensions: the field of an item that holds the next row, and the item's type.
    pub(crate) rows: Vec<(Token, TypeId)>,
}

/// The value of a region that is an expression.
#[derive(Clone, Copy)]
pub(crate) enum Output {
    /// The one of [`Region::outputs`](crate::ir::Region::outputs).
    Variable,
    /// All of those.
    Tuple,
    /// A new `Vec`, whose type is the first and must be the second.
    Collected([TypeId; 2]),
}

impl Source {
    pub(super) fn new(is_unsafe: bool) -> Self {
        let mut source = Self { is_unsafe, ..Self::default() };
        let usize_token = source.intern(code!(::core::primitive::usize));
        source.types.push("a subscript".to_owned());
        source.spelt.push((TypeId::USIZE, usize_token));
        source
    }

    pub(super) fn intern(&mut self, tokens: TokenStream) -> Token {
        self.tokens.push(tokens);
        Token(self.tokens.len() - 1)
    }

    /// Lets inference, or a coercion, give `value` the type `ty`.
    pub(super) fn typed(&mut self, value: Expr, ty: TypeId) -> Expr {
        let template = self.intern(code!(#ty.pass(__operand)));
        Expr::Apply(Apply { form: Form::Identity(ty), template, operands: vec![value] })
    }
}

impl Visit<'_> for Source {
    fn visit_attribute(&mut self, attr: &syn::Attribute) {
        if let syn::Meta::List(list) = &attr.meta
            && (list.path.is_ident("allow") || list.path.is_ident("expect"))
            && !self.allowed.iter().any(|known| known.to_string() == list.tokens.to_string())
        {
            self.allowed.push(list.tokens.clone());
        }
    }

    fn visit_expr_repeat(&mut self, _: &syn::ExprRepeat) {
        self.fills_the_stack = true;
    }
}

/// In a template, a type stands for the variable that holds its witness.
impl ToTokens for TypeId {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        witness(*self).to_tokens(tokens);
    }
}

impl Index<Token> for Source {
    type Output = TokenStream;

    fn index(&self, token: Token) -> &TokenStream {
        &self.tokens[token.0]
    }
}

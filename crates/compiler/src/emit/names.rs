//! The identifiers of variables and arrays, and polynomials in terms of them.
//!
//! Each use of a name is noted, so that only what is used is declared, and so that a kernel can copy
//! what it uses into locals of its own.

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::ToTokens;
use syn::Lifetime;

use super::Emitter;
use crate::collections::Set;
use crate::ir::{AccessId, ArrayId, Store, VariableId};
use crate::math::{Poly, Symbol};
use crate::names::{code, numbered, witness};
use crate::schedule::LoopRange;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Name {
    /// An `Int`.
    Symbol(Symbol),
    /// A variable, in its own type.
    Value(VariableId),
    /// The way to the elements of an array, or to the buffer of an expanded local.
    View(Store),
    /// The same for the copy of a packed read.
    Panel(AccessId),
    /// The part of an ordered loop's log, or of a doacross, that a kernel keeps in registers.
    Cursor,
    /// Not an identifier: the code has a `?`, by which it stops if another PE has failed.
    Stop,
}

impl Emitter<'_> {
    pub(super) fn note(&self, name: Name) {
        self.free.borrow_mut().insert(name);
    }

    /// Runs `emit`, and takes the names that its code uses. The caller declares them, or notes them again.
    pub(super) fn uses_of<T>(&self, emit: impl FnOnce() -> T) -> (T, Set<Name>) {
        let outer = self.free.take();
        (emit(), self.free.replace(outer))
    }

    /// Runs `emit`, in whose code `names` are declared. Says which of them it uses.
    pub(super) fn declaring<T>(&self, names: &[Name], emit: impl FnOnce() -> T) -> (T, Vec<Name>) {
        let (code, mut used) = self.uses_of(emit);
        let own = names.iter().copied().filter(|name| used.remove(name)).collect();
        self.free.borrow_mut().extend(used);
        (code, own)
    }

    /// For a declaration, which is no use.
    pub(super) fn identifier(&self, name: Name) -> Ident {
        let array = |id: ArrayId| &self.region[id].name;
        match name {
            Name::Value(id) => {
                let mut name = self.beside("v", id);
                name.set_span(name.span().located_at(self.region[id].span));
                name
            }
            Name::View(Store::Array(id)) => crate::names::view(self.region, id),
            Name::View(Store::Local(id)) => self.beside("slots", id),
            Name::Cursor => numbered("cursor", 0),
            Name::Panel(read) => numbered("panel", read.0),
            Name::Symbol(Symbol::Counter(id) | Symbol::Parameter(id)) => self.beside("int", id),
            Name::Symbol(Symbol::Derived(index)) => numbered("derived", index),
            Name::Symbol(Symbol::Invariant(index)) => numbered("invariant", index),
            Name::Symbol(Symbol::Extent(id, level)) => {
                numbered(&format!("extent {} {}", array(id), id.0), level)
            }
            Name::Symbol(Symbol::Index(number)) => numbered("index", number),
            Name::Symbol(Symbol::ListLength) => numbered("list length", 0),
            Name::Symbol(Symbol::ListOwner(level)) => numbered("list owner", level),
            Name::Symbol(Symbol::Least(ty)) => numbered("least", ty.0),
            Name::Symbol(Symbol::Greatest(ty)) => numbered("greatest", ty.0),
            Name::Symbol(Symbol::OtherCounter(_) | Symbol::Quotient(_)) | Name::Stop => {
                unreachable!("no code has this name")
            }
        }
    }

    pub(super) fn used(&self, name: Name) -> Ident {
        self.note(name);
        self.identifier(name)
    }

    pub(super) fn value(&self, variable: VariableId) -> Ident {
        self.used(Name::Value(variable))
    }

    pub(super) fn view(&self, array: ArrayId) -> Ident {
        self.used(Name::View(Store::Array(array)))
    }

    /// For a declaration.
    pub(super) fn symbol(&self, symbol: impl Into<Symbol>) -> Ident {
        self.identifier(Name::Symbol(symbol.into()))
    }

    /// Holds something that goes with the variable.
    pub(super) fn beside(&self, stem: &str, variable: VariableId) -> Ident {
        numbered(&format!("{stem} {}", self.region[variable].name), variable.0)
    }

    pub(super) fn beside_array(&self, stem: &str, array: ArrayId) -> Ident {
        numbered(&format!("{stem} {}", self.region[array].name), array.0)
    }

    pub(super) fn flag(&self, variable: VariableId) -> Ident {
        self.beside("has", variable)
    }

    pub(super) fn label(&self, counter: VariableId) -> Lifetime {
        Lifetime { apostrophe: Span::mixed_site(), ident: self.beside("loop", counter) }
    }

    /// Its start and its end.
    pub(super) fn ends(&self, LoopRange { starts, ends }: &LoopRange) -> [TokenStream; 2] {
        let fold = |values: Vec<TokenStream>, method: &TokenStream| {
            values
                .into_iter()
                .reduce(|left, right| code!(#left.#method(#right)))
                .unwrap_or_default()
        };
        let bound = |union: &[Vec<Poly>], [outer, inner]: [TokenStream; 2]| {
            let one =
                |all: &Vec<Poly>| fold(all.iter().map(|own| self.operand(own)).collect(), &inner);
            fold(union.iter().map(one).collect(), &outer)
        };
        [bound(starts, [code!(min), code!(max)]), bound(ends, [code!(max), code!(min)])]
    }

    /// The same, for an affine loop of the source. A method can be called on either.
    pub(super) fn range(&self, counter: VariableId) -> [TokenStream; 2] {
        self.ends(&LoopRange::of(&self.model.bounds[&counter]))
    }

    /// The value of a symbol, as an `Int`.
    pub(super) fn evaluated(&self, symbol: Symbol) -> TokenStream {
        match symbol {
            Symbol::Extent(array, level) => {
                let (view, level) = (self.view(array), Literal::usize_unsuffixed(level));
                code!(#view.extent(#level))
            }
            Symbol::Least(ty) | Symbol::Greatest(ty) => {
                let method =
                    if symbol == Symbol::Least(ty) { code!(least) } else { code!(greatest) };
                let ty = witness(ty);
                code!(#ty.#method())
            }
            _ => self.used(Name::Symbol(symbol)).into_token_stream(),
        }
    }

    /// An `Int`, whose arithmetic wraps.
    pub(super) fn int(&self, poly: &Poly) -> TokenStream {
        let sum = spell(poly, |symbol| self.evaluated(symbol));
        if poly.as_constant().is_some() { code!(__Int(#sum)) } else { sum }
    }

    /// The same, in brackets if a method call would need them.
    pub(super) fn operand(&self, poly: &Poly) -> TokenStream {
        let is_symbol = poly.symbols().next().is_some_and(|own| *poly == own.into());
        let int = self.int(poly);
        if is_symbol || poly.as_constant().is_some() { int } else { code!((#int)) }
    }

    /// An array of `Int`s.
    pub(super) fn ints<'p>(&self, polys: impl IntoIterator<Item = &'p Poly>) -> TokenStream {
        let ints = polys.into_iter().map(|poly| self.int(poly));
        code!([#(#ints),*])
    }

    /// A `Checked`, which remembers an overflow.
    pub(super) fn checked_int(&self, poly: &Poly) -> TokenStream {
        let sum = spell(poly, |symbol| {
            let int = self.evaluated(symbol);
            code!(#int.checked())
        });
        if poly.as_constant().is_some() { code!(__Int(#sum).checked()) } else { sum }
    }
}

/// A constant comes out as a bare literal.
pub(super) fn spell(poly: &Poly, symbol: impl Fn(Symbol) -> TokenStream) -> TokenStream {
    assert!(!poly.is_lost(), "a schedule holds no lost polynomial");
    if let Some(constant) = poly.as_constant() {
        return Literal::i64_unsuffixed(constant).into_token_stream();
    }
    let terms = poly.terms().enumerate().map(|(index, (monomial, coefficient))| {
        let sign = if coefficient < 0 { Some(code!(-)) } else { (index > 0).then(|| code!(+)) };
        let scale = (coefficient.abs() != 1 || monomial.0.is_empty())
            .then(|| Literal::i64_unsuffixed(coefficient.abs()));
        let factors =
            monomial.0.iter().map(|&own| symbol(own)).chain(scale.map(ToTokens::into_token_stream));
        let product = factors.reduce(|left, right| code!(#left * #right));
        code!(#sign #product)
    });
    code!(#(#terms)*)
}

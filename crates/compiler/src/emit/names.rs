//! The identifiers of generated code, and polynomials in terms of them.
//!
//! Each begins with `__` and ends with a number, so that even printed code needs no hygiene.

use proc_macro2::{Ident, Literal, Span, TokenStream};

use super::{Emitter, code};
use crate::ir::{ArrayId, TypeId, VariableId};
use crate::poly::{Poly, Symbol};

pub(super) fn numbered(stem: &str, number: usize) -> Ident {
    let words: Vec<_> =
        stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    Ident::new(&format!("__{}_{number}", words.join("_").to_lowercase()), Span::mixed_site())
}

/// Holds a `Type`.
pub(super) fn witness(ty: TypeId) -> Ident {
    numbered("type", ty.0)
}

/// Holds the proof that the type is primitive.
pub(super) fn known(ty: TypeId) -> Ident {
    numbered("known", ty.0)
}

/// Holds the proof that the type is an integer.
pub(super) fn integer(ty: TypeId) -> Ident {
    numbered("integer", ty.0)
}

/// How a polynomial is evaluated.
#[derive(Clone, Copy)]
pub(super) enum Arithmetic {
    Wrapping,
    Checked,
}

impl Emitter<'_> {
    /// Holds the variable, in its own type.
    pub(super) fn value(&self, variable: VariableId) -> Ident {
        numbered(&format!("v {}", self.region[variable].name), variable.0)
    }

    pub(super) fn view(&self, array: ArrayId) -> Ident {
        numbered(&format!("view {}", self.region[array].name), array.0)
    }

    /// Holds an `Int`.
    pub(super) fn symbol(&self, symbol: Symbol) -> Ident {
        match symbol {
            Symbol::Counter(id) | Symbol::Parameter(id) => {
                numbered(&format!("int {}", self.region[id].name), id.0)
            }
            Symbol::OtherCounter(_) => unreachable!("only dependence tests compare two iterations"),
            Symbol::Derived(index) => numbered("derived", index),
            Symbol::Extent(array, dimension) => {
                numbered(&format!("extent {} {}", self.region[array].name, array.0), dimension)
            }
            Symbol::Least(ty) => numbered("least", ty.0),
            Symbol::Greatest(ty) => numbered("greatest", ty.0),
        }
    }

    pub(super) fn int(&self, poly: &Poly) -> TokenStream {
        self.poly(poly, Arithmetic::Wrapping)
    }

    pub(super) fn poly(&self, poly: &Poly, arithmetic: Arithmetic) -> TokenStream {
        assert!(!poly.is_lost(), "a plan holds no lost polynomial");
        let convert = matches!(arithmetic, Arithmetic::Checked).then(|| code!(.checked()));
        if let Some(constant) = poly.as_constant() {
            let constant = Literal::i64_unsuffixed(constant);
            return code!(__cenju::Int(#constant) #convert);
        }
        let terms = poly.terms().enumerate().map(|(index, (monomial, coefficient))| {
            let sign = if coefficient < 0 { Some(code!(-)) } else { (index > 0).then(|| code!(+)) };
            let symbols = monomial
                .0
                .iter()
                .map(|&symbol| self.symbol(symbol))
                .map(|name| code!(#name #convert));
            let scale = Literal::i64_unsuffixed(coefficient.abs());
            let factors = symbols
                .chain((coefficient.abs() != 1 || monomial.0.is_empty()).then(|| code!(#scale)));
            let product = factors.reduce(|left, right| code!(#left * #right));
            code!(#sign #product)
        });
        code!(#(#terms)*)
    }
}

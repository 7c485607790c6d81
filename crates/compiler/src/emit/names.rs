//! The identifiers of variables and arrays, and polynomials in terms of them.

use proc_macro2::{Ident, Literal, Span, TokenStream};
use syn::Lifetime;

use super::Emitter;
use crate::ir::{ArrayId, VariableId};
use crate::model::Bounds;
use crate::names::{code, numbered};
use crate::poly::{Poly, Symbol};

/// How a polynomial is evaluated.
#[derive(Clone, Copy)]
pub(super) enum Arithmetic {
    Wrapping,
    Checked,
}

impl Emitter<'_> {
    /// Holds the variable, in its own type.
    pub(super) fn value(&self, variable: VariableId) -> Ident {
        let mut name = self.beside("v", variable);
        name.set_span(name.span().located_at(self.region[variable].span));
        name
    }

    /// Holds something that goes with the variable.
    pub(super) fn beside(&self, stem: &str, variable: VariableId) -> Ident {
        numbered(&format!("{stem} {}", self.region[variable].name), variable.0)
    }

    pub(super) fn flag(&self, variable: VariableId) -> Ident {
        self.beside("has", variable)
    }

    pub(super) fn label(&self, counter: VariableId) -> Lifetime {
        Lifetime { apostrophe: Span::mixed_site(), ident: self.beside("loop", counter) }
    }

    pub(super) fn view(&self, array: ArrayId) -> Ident {
        crate::names::view(self.region, array)
    }

    pub(super) fn beside_array(&self, stem: &str, array: ArrayId) -> Ident {
        numbered(&format!("{stem} {}", self.region[array].name), array.0)
    }

    /// The start of a loop, and its end with the caps taken into account.
    pub(super) fn range(&self, bounds: &Bounds) -> [TokenStream; 2] {
        let caps = bounds.caps.iter().map(|cap| self.int(cap));
        [
            self.int(&bounds.start),
            caps.fold(self.int(&bounds.end), |end, cap| code!(::core::cmp::min(#end, #cap))),
        ]
    }

    /// Holds an `Int`.
    pub(super) fn symbol(&self, symbol: Symbol) -> Ident {
        match symbol {
            Symbol::Counter(id) | Symbol::Parameter(id) => {
                numbered(&format!("int {}", self.region[id].name), id.0)
            }
            Symbol::OtherCounter(_) => unreachable!("only dependence tests compare two iterations"),
            Symbol::Derived(index) => numbered("derived", index),
            Symbol::Invariant(index) => numbered("invariant", index),
            Symbol::Extent(array, dimension) => {
                numbered(&format!("extent {} {}", self.region[array].name, array.0), dimension)
            }
            Symbol::Index(number) => numbered("index", number),
            Symbol::ListLength => numbered("list length", 0),
            Symbol::ListOwner(level) => numbered("list owner", level),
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

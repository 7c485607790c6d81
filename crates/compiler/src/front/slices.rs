//! Lengths and sub-slices, as arithmetic on subscripts.

use proc_macro2::{Ident, Literal, Span, TokenStream};

use super::Lowerer;
use super::place::{Root, Slice, Spot};
use crate::ir::{ArrayId, Expr, Form, Operator, Requirement, Speed, Stmt};
use crate::names::{brackets, code, view};
use crate::refusal::Refusal;

impl Lowerer<'_> {
    /// The part of its next dimension that a pinned place has in view.
    pub(super) fn view_of(&mut self, spot: &Spot, is_zipped: bool) -> Result<Slice, Refusal> {
        if let Some(slice) = &spot.slice {
            return Ok(slice.clone());
        }
        let array = self.array_of(spot)?.expect("only an outer array has dimensions");
        Ok(Slice {
            start: self.number(0),
            length: self.extent(array, spot.subscripts.len(), is_zipped),
        })
    }

    pub(super) fn array_of(&mut self, spot: &Spot) -> Result<Option<ArrayId>, Refusal> {
        let Root::Outer(path) = &spot.root else { return Ok(None) };
        self.array(path, false).map(Some)
    }

    pub(super) fn sliced(
        &mut self,
        mut spot: Spot,
        range: &syn::ExprRange,
        site: Span,
    ) -> Result<Spot, Refusal> {
        let mut setup = Vec::new();
        self.pin(&mut spot, &mut setup)?;
        let whole = self.view_of(&spot, true)?;
        let start = match &range.start {
            Some(start) => self.pinned_usize(start, &mut setup)?,
            None => self.number(0),
        };
        let mut end = match &range.end {
            Some(end) => self.pinned_usize(end, &mut setup)?,
            None => whole.length.clone(),
        };
        let written = [whole.length.clone(), start.clone(), end.clone()];
        if let syn::RangeLimits::Closed(_) = range.limits {
            let one = self.number(1);
            end = self.of_usizes("advance", "saturating_add", &end, &one);
        }
        let mut condition = self.binary(&start, "<=", &end);
        if range.end.is_some() {
            let fits = self.binary(&end, "<=", &whole.length);
            condition = self.binary(&condition, "&&", &fits);
        }
        let (limits, blank) = (&range.limits, code!(__cenju::blank(__operand)));
        let slice = code!(as site => (#blank)[__operand #limits __operand]);
        setup.push(self.check(&spot, condition, code!(_ = &#slice), written.each_ref())?);
        spot.slice = Some(Slice {
            start: self.sum(&whole.start, &start),
            length: self.binary(&end, "-", &start),
        });
        spot.setup = setup;
        Ok(spot)
    }

    pub(super) fn index_check(
        &mut self,
        spot: &Spot,
        index: &Expr,
        length: &Expr,
        site: Span,
    ) -> Result<Stmt, Refusal> {
        let condition = self.binary(index, "<", length);
        let failure = code!(as site => __cenju::bad_index(__operand, __operand));
        self.check(spot, condition, failure, [index, length])
    }

    /// For the pinned subscripts in one pair of brackets.
    pub(super) fn bounds_checks(
        &mut self,
        spot: &Spot,
        array: ArrayId,
        dimensions: std::ops::Range<usize>,
    ) -> Vec<Stmt> {
        let (view, brackets) = (view(&self.region, array), brackets(spot.brackets));
        let (first, subscripts) = (dimensions.start, &spot.subscripts[dimensions.clone()]);
        let (site, holes) = (
            spot.site.unwrap_or_else(Span::mixed_site),
            subscripts.iter().map(|_| code!(__operand)),
        );
        let failure = code!(as site => #view.out_of_bounds(#brackets, #first, [#(#holes),*]));
        let check = |dimension: usize| {
            let extent = self.extent(array, dimension, true);
            let condition = self.binary(&spot.subscripts[dimension], "<", &extent);
            self.requirement(Some(array), condition, failure.clone(), subscripts)
        };
        dimensions.map(check).collect()
    }

    fn check<const N: usize>(
        &mut self,
        spot: &Spot,
        condition: Expr,
        failure: TokenStream,
        operands: [&Expr; N],
    ) -> Result<Stmt, Refusal> {
        let array = self.array_of(spot)?;
        Ok(self.requirement(array, condition, failure, operands))
    }

    /// `failure` is a template that panics.
    pub(super) fn requirement<'e>(
        &mut self,
        array: Option<ArrayId>,
        condition: Expr,
        failure: TokenStream,
        operands: impl IntoIterator<Item = &'e Expr>,
    ) -> Stmt {
        Stmt::Require(Requirement {
            id: self.keep(&TokenStream::new()),
            condition,
            failure: Some(self.apply(
                Form::Build,
                failure,
                operands.into_iter().cloned().collect(),
            )),
            array,
            is_for_debugging: false,
        })
    }

    /// A `usize`.
    pub(super) fn number(&mut self, value: usize) -> Expr {
        let mut literal = Literal::usize_suffixed(value);
        literal.set_span(Span::mixed_site());
        Expr::Literal {
            token: self.keep(&literal),
            text: value.to_string(),
            integer: value.try_into().ok(),
        }
    }

    pub(super) fn operator(&mut self, symbol: &'static str) -> Operator {
        let mut tokens: Vec<_> = symbol.parse::<TokenStream>().into_iter().flatten().collect();
        tokens.iter_mut().for_each(|token| token.set_span(Span::mixed_site()));
        Operator { symbol, token: self.keep(&TokenStream::from_iter(tokens)) }
    }

    pub(super) fn binary(&mut self, left: &Expr, symbol: &'static str, right: &Expr) -> Expr {
        Expr::Binary(Box::new(left.clone()), self.operator(symbol), Box::new(right.clone()))
    }

    pub(super) fn sum(&mut self, left: &Expr, right: &Expr) -> Expr {
        match left {
            Expr::Literal { integer: Some(0), .. } => right.clone(),
            _ => self.binary(left, "+", right),
        }
    }

    pub(super) fn least(&mut self, left: &Expr, right: &Expr) -> Expr {
        self.of_usizes("min", "min", left, right)
    }

    /// A subtraction that stops at 0, but is not expected to.
    pub(super) fn excess(&mut self, left: &Expr, right: &Expr) -> Expr {
        self.of_usizes("excess", "saturating_sub", left, right)
    }

    pub(super) fn quotient_up(&mut self, left: &Expr, right: &Expr) -> Expr {
        self.of_usizes("div_ceil", "div_ceil", left, right)
    }

    fn of_usizes(&mut self, name: &'static str, method: &str, left: &Expr, right: &Expr) -> Expr {
        let owner =
            if method == "min" { code!(::core::cmp) } else { code!(::core::primitive::usize) };
        let method = Ident::new(method, Span::mixed_site());
        let template = code!(#owner::#method(__operand, __operand));
        self.apply(Form::Method(name, Speed::Quick), template, vec![left.clone(), right.clone()])
    }
}

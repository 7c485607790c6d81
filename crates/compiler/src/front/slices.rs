//! Lengths and sub-slices, as arithmetic on subscripts.

use proc_macro2::Span;

use super::Lowerer;
use super::place::{Root, Slice, Spot};
use crate::ir::{ArrayId, Expr, Stmt};
use crate::names::{brackets, code, view};
use crate::refusal::Result;

impl Lowerer<'_> {
    /// The part of its next dimension that a pinned place has in view.
    pub(super) fn view_of(&mut self, spot: &Spot, is_zipped: bool) -> Result<Slice> {
        if let Some(slice) = &spot.slice {
            return Ok(slice.clone());
        }
        let array = self.array_of(spot)?.expect("only an outer array has dimensions");
        let length = self.extent(array, spot.subscripts.len(), is_zipped);
        Ok(Slice { start: self.number(0), length })
    }

    pub(super) fn array_of(&mut self, spot: &Spot) -> Result<Option<ArrayId>> {
        let Root::Outer(path) = &spot.root else { return Ok(None) };
        self.array(path, false).map(Some)
    }

    pub(super) fn sliced(
        &mut self,
        mut spot: Spot,
        range: &syn::ExprRange,
        site: Span,
    ) -> Result<Spot> {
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
        let array = self.array_of(&spot)?;
        setup.push(self.requirement(array, condition, code!(_ = &#slice), &written));
        let (start, length) = (self.sum(&whole.start, &start), self.binary(&end, "-", &start));
        Ok(Spot { slice: Some(Slice { start, length }), setup, ..spot })
    }

    pub(super) fn index_check(
        &mut self,
        spot: &Spot,
        index: &Expr,
        length: &Expr,
        site: Span,
    ) -> Result<Stmt> {
        let condition = self.binary(index, "<", length);
        let failure = code!(as site => __cenju::bad_index(__operand, __operand));
        self.array_of(spot)
            .map(|array| self.requirement(array, condition, failure, [index, length]))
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
        let site = spot.site.unwrap_or_else(Span::mixed_site);
        let holes = subscripts.iter().map(|_| code!(__operand));
        let failure = code!(as site => #view.out_of_bounds(#brackets, #first, [#(#holes),*]));
        let check = |dimension: usize| {
            let extent = self.extent(array, dimension, true);
            let condition = self.binary(&spot.subscripts[dimension], "<", &extent);
            self.requirement(Some(array), condition, failure.clone(), subscripts)
        };
        dimensions.map(check).collect()
    }
}

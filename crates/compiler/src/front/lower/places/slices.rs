//! Lengths and sub-slices, as arithmetic on subscripts.

use proc_macro2::Span;

use super::{LValue, Root, Slice};
use crate::front::lower::Lowerer;
use crate::ir::{ArrayId, Expr, Stmt};
use crate::names::{brackets, code, view};
use crate::refusal::Result;

impl Lowerer<'_> {
    /// The range of its next dimension that a place covers. Its subscripts have been spilled.
    pub(crate) fn subslice_of(&mut self, lvalue: &LValue, is_zipped: bool) -> Result<Slice> {
        if let Some(slice) = &lvalue.slice {
            return Ok(slice.clone());
        }
        let array = self.array_of(lvalue)?.expect("only an outer array has dimensions");
        let length = self.extent(array, lvalue.subscripts.len(), is_zipped);
        Ok(Slice { start: self.number(0), length })
    }

    pub(crate) fn array_of(&mut self, lvalue: &LValue) -> Result<Option<ArrayId>> {
        let Root::Outer(path) = &lvalue.root else { return Ok(None) };
        self.array(path, false).map(Some)
    }

    pub(crate) fn sliced(
        &mut self,
        mut lvalue: LValue,
        range: &syn::ExprRange,
        site: Span,
    ) -> Result<LValue> {
        let mut setup = Vec::new();
        self.spill_subscripts(&mut lvalue, &mut setup)?;
        let whole = self.subslice_of(&lvalue, true)?;
        let start = match &range.start {
            Some(start) => self.spill_usize(start, &mut setup)?,
            None => self.number(0),
        };
        let mut end = match &range.end {
            Some(end) => self.spill_usize(end, &mut setup)?,
            None => whole.length.clone(),
        };
        let mut written = vec![whole.length.clone(), start.clone()];
        written.extend(range.end.is_some().then(|| end.clone()));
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
        // An open range stays open, since in Rust 1.90 it panics with a message of its own.
        let slice = match range.end {
            Some(_) => code!(as site => (#blank)[__operand #limits __operand]),
            None => code!(as site => (#blank)[__operand #limits]),
        };
        let array = self.array_of(&lvalue)?;
        setup.push(self.requirement(array, condition, code!(_ = &#slice), &written));
        let (start, length) = (self.sum(&whole.start, &start), self.binary(&end, "-", &start));
        Ok(LValue { slice: Some(Slice { start, length }), setup, ..lvalue })
    }

    pub(crate) fn index_check(
        &mut self,
        lvalue: &LValue,
        index: &Expr,
        length: &Expr,
        site: Span,
    ) -> Result<Stmt> {
        let condition = self.binary(index, "<", length);
        let failure = code!(as site => __cenju::bad_index(__operand, __operand));
        self.array_of(lvalue)
            .map(|array| self.requirement(array, condition, failure, [index, length]))
    }

    /// For the spilled subscripts in one pair of brackets.
    pub(crate) fn bounds_checks(
        &mut self,
        lvalue: &LValue,
        array: ArrayId,
        dimensions: std::ops::Range<usize>,
    ) -> Vec<Stmt> {
        let (view, brackets) = (view(&self.region, array), brackets(lvalue.brackets));
        let (first, subscripts) = (dimensions.start, &lvalue.subscripts[dimensions.clone()]);
        let site = lvalue.site.unwrap_or_else(Span::mixed_site);
        let holes = subscripts.iter().map(|_| code!(__operand));
        let failure = code!(as site => #view.out_of_bounds(#brackets, #first, [#(#holes),*]));
        let check = |dimension: usize| {
            let extent = self.extent(array, dimension, true);
            let condition = self.binary(&lvalue.subscripts[dimension], "<", &extent);
            self.requirement(Some(array), condition, failure.clone(), subscripts)
        };
        dimensions.map(check).collect()
    }
}

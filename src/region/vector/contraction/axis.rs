//! Several loops of a contraction, counted as one.

use std::ops::Range;

use crate::region::{Int, Iterations};

/// The points of a box, numbered in the order of its loops.
#[derive(Clone, Copy)]
pub struct Axis<const N: usize>(pub [Iterations; N]);

/// Points that differ only in their last counter, which rises by one.
#[derive(Clone, Copy)]
pub(super) struct Run<const N: usize> {
    first: [Int; N],
    /// From the start of the range that it is a part of.
    pub(super) offset: usize,
    pub(super) length: usize,
}

impl<const N: usize> Axis<N> {
    /// Loops with more points than that would never end.
    #[inline(always)]
    pub(super) fn count(self) -> usize {
        let count = |own: Iterations| usize::try_from(own.count()).unwrap_or(usize::MAX);
        self.0.into_iter().map(count).fold(1, usize::saturating_mul)
    }

    #[inline(always)]
    pub(super) fn point(self, mut number: usize) -> [Int; N] {
        let (mut point, mut level) = ([Int(0); N], N - 1);
        while level > 0 {
            let count = self.0[level].count() as usize;
            point[level] = self.0[level].start + (number % count) as i64;
            (number, level) = (number / count, level - 1);
        }
        point[0] = self.0[0].start + number as i64;
        point
    }

    /// They make up `numbers`, which is within the count.
    #[inline(always)]
    pub(super) fn runs(self, numbers: Range<usize>) -> impl Iterator<Item = Run<N>> {
        let mut next = numbers.start;
        std::iter::from_fn(move || {
            (next < numbers.end).then_some(())?;
            let (first, offset) = (self.point(next), next - numbers.start);
            let most = if N == 1 {
                usize::MAX
            } else {
                first[N - 1].to(self.0[N - 1].end).count() as usize
            };
            let length = most.min(numbers.end - next);
            next += length;
            Some(Run { first, offset, length })
        })
    }
}

impl<const N: usize> Run<N> {
    #[inline(always)]
    pub(super) fn point(self, step: usize) -> [Int; N] {
        let mut point = self.first;
        point[N - 1] = point[N - 1] + step as i64;
        point
    }

    /// The steps at which the last counter is in `span`.
    #[inline(always)]
    pub(super) fn within(self, span: Iterations) -> Range<usize> {
        let step = |end| self.first[N - 1].to(end).count().min(self.length as u64) as usize;
        step(span.start)..step(span.end)
    }
}

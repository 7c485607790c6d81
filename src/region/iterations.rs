//! The range of a loop, from which generated code gets its counter's values.

use std::ops::Range;

use super::Int;

/// A range that can be copied. It is empty unless its start is the less.
#[derive(Clone, Copy)]
pub struct Iterations {
    pub(super) start: Int,
    pub(super) end: Int,
}

impl Int {
    #[inline(always)]
    pub fn to(self, end: Self) -> Iterations {
        Iterations { start: self, end }
    }
}

impl Iterations {
    /// It is unsigned because a range may hold 2⁶³ positions.
    #[inline]
    pub(super) fn count(self) -> u64 {
        if self.start < self.end { (self.end - self.start).0.cast_unsigned() } else { 0 }
    }

    /// The iteration that is taken as typical.
    #[inline]
    pub fn middle(self) -> Int {
        self.start + (self.count() / 2).cast_signed()
    }

    #[inline]
    pub fn if_any(self) -> Option<Self> {
        (self.start < self.end).then_some(self)
    }

    /// Those that differ from `value` by a multiple of `MODULUS`.
    #[inline(always)]
    pub fn congruent_to<const MODULUS: i64>(self, value: Int) -> impl Iterator<Item = Int> {
        let skipped =
            (value.0.rem_euclid(MODULUS) - self.start.0.rem_euclid(MODULUS)).rem_euclid(MODULUS);
        let count =
            self.count().saturating_sub(skipped.cast_unsigned()).div_ceil(MODULUS.cast_unsigned());
        (0..count).map(move |step| self.start + skipped + step.cast_signed().wrapping_mul(MODULUS))
    }

    /// Its parts before `start..end`, in that, and after it. Only the second has `true`, and it is empty unless `has_middle`.
    #[inline(always)]
    pub fn around(self, start: Int, end: Int, has_middle: bool) -> [(bool, Self); 3] {
        let (start, end) =
            if has_middle && start < end { (start, end) } else { (self.end, self.end) };
        [(false, self.start.to(start)), (true, start.to(end)), (false, end.to(self.end))]
    }

    #[inline(always)]
    pub fn downwards(self) -> Counter<true, false> {
        Counter(self.start.0..self.end.0)
    }

    #[inline(always)]
    pub fn one_by_one(self) -> Counter<false, true> {
        Counter(self.start.0..self.end.0)
    }
}

impl IntoIterator for Iterations {
    type Item = Int;
    type IntoIter = Counter<false, false>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        Counter(self.start.0..self.end.0)
    }
}

/// If `SCALAR`, the optimiser neither vectorises nor unrolls its loop, and so compiles it quickly.
pub struct Counter<const FALLS: bool, const SCALAR: bool>(Range<i64>);

impl<const FALLS: bool, const SCALAR: bool> Iterator for Counter<FALLS, SCALAR> {
    type Item = Int;

    #[inline]
    fn next(&mut self) -> Option<Int> {
        if SCALAR {
            std::hint::black_box(());
        }
        if FALLS { self.0.next_back() } else { self.0.next() }.map(Int)
    }
}

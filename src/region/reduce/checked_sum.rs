//! A sum of integers that the PEs share, and that overflows just when the sequential sum would.

use crate::error::Stopped;
use crate::region::Int;
use crate::region::probe::{Integer, Type};
use crate::region::team::Collective;

/// One PE's part of a sum.
///
/// Only `wrapped` leaves the PE. The rest serves a check that generated code makes with the user's
/// own arithmetic. Where overflow is not checked it stays 0, so that the loop can use vectors.
pub struct PartialSum<T> {
    wrapped: T,
    exact: i128,
    least: i128,
    greatest: i128,
}

impl<T> Integer<T> {
    #[inline(always)]
    pub fn can_sum(self) -> bool {
        size_of::<T>() <= 8
    }

    #[inline(always)]
    pub fn empty_sum(self) -> PartialSum<T> {
        PartialSum { wrapped: self.0.zeroed(), exact: 0, least: 0, greatest: 0 }
    }

    /// `term` is a `T` or a `&T`. `RISES` says that the loop never subtracts.
    #[inline(always)]
    pub fn accumulate<const RISES: bool, const IS_CHECKED: bool, Term>(
        self,
        sum: &mut PartialSum<T>,
        sign: i8,
        term: &Term,
    ) {
        let (ty, term) = (Type::<Term>::UNKNOWN, std::ptr::from_ref(term));
        // SAFETY: the pointer comes from a reference to a value of the type that it is cast to.
        let term = unsafe {
            match () {
                _ if ty.is_same(self.0.0) => &*term.cast::<T>(),
                _ if ty.is_or_refers_to(self.0.0) => *term.cast::<&T>(),
                _ => crate::region::never(),
            }
        };
        sum.wrapped =
            self.to_value(self.to_int(&sum.wrapped) + self.to_int(term) * i64::from(sign));
        if !IS_CHECKED {
            return;
        }
        sum.exact = sum.exact.wrapping_add(i128::from(sign).wrapping_mul(self.widen(term)));
        if self.is_signed() || !RISES {
            sum.least = sum.least.min(sum.exact);
            sum.greatest = sum.greatest.max(sum.exact);
        }
    }

    /// `start` plus every PE's part, wrapped. Then 1 or 0, for whether this PE's iterations took
    /// the sum above its type's range, and the same for below. It is also a barrier.
    #[inline(always)]
    pub fn settle(
        self,
        team: impl Collective,
        start: T,
        PartialSum { wrapped, exact, least, greatest }: PartialSum<T>,
        is_reversed: bool,
    ) -> Result<(T, u8, u8), Stopped> {
        let (start, own) = (self.to_int(&start), self.to_int(&wrapped));
        let others = team.sums_beside(own.0.cast_unsigned())?.map(|sum| Int(sum.cast_signed()));
        // This is exact unless an earlier PE has overflowed, and then that one says so.
        let before = self.widen(&self.to_value(start + others[usize::from(is_reversed)]));
        let strays = |offset: i128| {
            let sum = before.wrapping_add(offset);
            u8::from(self.widen(&self.to_value(Int(sum as i64))) != sum)
        };
        let total = self.to_value(start + own + others[0] + others[1]);
        Ok((total, strays(greatest.max(exact)), strays(least)))
    }
}

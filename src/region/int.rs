//! The arithmetic of subscripts and loop bounds, whatever their types in the source.

use std::cmp::Ordering;
use std::ops::{Add, Mul, Neg, Sub};

use super::Reason;

/// No parameter is larger, so a small linear form of parameters cannot overflow.
const LARGEST_PARAMETER: u64 = 1 << 48;

/// Arithmetic on the fast path. It wraps, and so is exact whenever the guards have shown that the
/// final value fits, whatever the terms do on the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Int(pub i64);

impl Int {
    /// The guards keep every counter and subscript within this magnitude.
    pub(super) const LIMIT: i64 = 1 << 62;

    /// It comes before any iteration.
    pub const FIRST: Self = Self(i64::MIN);

    #[inline(always)]
    pub(super) fn parameter(value: Option<i64>, what: &'static str) -> Result<Self, Reason> {
        match value {
            Some(value) if value.unsigned_abs() <= LARGEST_PARAMETER => Ok(Self(value)),
            _ => Err(Reason::TooLarge(what)),
        }
    }

    /// The value of an expression that was evaluated before the region, if it could be.
    #[inline(always)]
    pub fn invariant(value: Option<i64>) -> Result<Self, Reason> {
        let reason = "a subscript or a loop bound cannot be evaluated in advance";
        Self::parameter(Some(value.ok_or(Reason::Stated(reason))?), "a value")
    }

    /// A length, cut down to [`Self::LIMIT`].
    #[inline(always)]
    pub fn of_list(length: usize) -> Self {
        Self((length as u64).min(Self::LIMIT as u64) as i64)
    }

    /// Being inherent, it comes before any trait's method of that name.
    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        if other.0 < self.0 { other } else { self }
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        if other.0 > self.0 { other } else { self }
    }

    #[inline]
    pub fn checked(self) -> Checked {
        Checked { value: self.0, overflowed: false }
    }
}

#[inline]
pub fn checked<const N: usize>(values: [Int; N]) -> [Checked; N] {
    let mut all = [Int(0).checked(); N];
    for place in 0..N {
        all[place].value = values[place].0;
    }
    all
}

/// Arithmetic in guards. It remembers an overflow, and then proves nothing.
#[derive(Clone, Copy, Debug)]
pub struct Checked {
    value: i64,
    overflowed: bool,
}

impl Checked {
    #[inline]
    pub(super) fn exact(self) -> Option<i64> {
        (!self.overflowed).then_some(self.value)
    }

    #[inline(always)]
    pub fn count(self) -> Result<usize, Reason> {
        Ok(self.greatest(Int(0).checked())?.0 as usize)
    }

    /// Divides as Rust does, but gives 0 for a divisor of 0. The division may never be reached.
    #[inline(always)]
    pub fn quotient(self, divisor: Self) -> Result<Int, Reason> {
        self.derive(
            divisor,
            |left, right| if right == 0 { Some(0) } else { left.checked_div(right) },
        )
    }

    #[inline(always)]
    pub fn least(self, other: Self) -> Result<Int, Reason> {
        self.derive(other, |left, right| Some(left.min(right)))
    }

    #[inline(always)]
    pub fn greatest(self, other: Self) -> Result<Int, Reason> {
        self.derive(other, |left, right| Some(left.max(right)))
    }

    /// Makes a new parameter.
    #[inline(always)]
    fn derive(
        self,
        other: Self,
        function: impl FnOnce(i64, i64) -> Option<i64>,
    ) -> Result<Int, Reason> {
        let is_exact = !(self.overflowed | other.overflowed);
        Int::parameter(function(self.value, other.value).filter(|_| is_exact), "a value")
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $wrapping:ident $overflowing:ident,)*) => {$(
        impl $operator for Int {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$wrapping(other.0))
            }
        }

        impl $operator<i64> for Int {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: i64) -> Self {
                Self(self.0.$wrapping(other))
            }
        }

        impl $operator for Checked {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                let (value, overflowed) = self.value.$overflowing(other.value);
                Self { value, overflowed: overflowed | self.overflowed | other.overflowed }
            }
        }

        impl $operator<i64> for Checked {
            type Output = Self;

            #[inline]
            fn $method(self, other: i64) -> Self {
                self.$method(Int(other).checked())
            }
        }
    )*};
}

operators! {
    Add add wrapping_add overflowing_add,
    Sub sub wrapping_sub overflowing_sub,
    Mul mul wrapping_mul overflowing_mul,
}

/// After an overflow, no comparison holds.
macro_rules! comparisons {
    ($($other:ty),*) => {$(
        impl PartialEq<$other> for Checked {
            fn eq(&self, other: &$other) -> bool {
                self.partial_cmp(other) == Some(Ordering::Equal)
            }
        }

        impl PartialOrd<$other> for Checked {
            #[inline]
            fn partial_cmp(&self, other: &$other) -> Option<Ordering> {
                Some(self.exact()?.cmp(&Self::from(*other).exact()?))
            }

            comparisons!($other: lt <, le <=, gt >, ge >=);
        }
    )*};
    ($other:ty: $($method:ident $operator:tt),*) => {$(
        #[inline]
        fn $method(&self, other: &$other) -> bool {
            let other = Self::from(*other);
            !(self.overflowed | other.overflowed) & (self.value $operator other.value)
        }
    )*};
}

comparisons!(Checked, i64);

impl From<i64> for Checked {
    #[inline]
    fn from(value: i64) -> Self {
        Int(value).checked()
    }
}

impl Neg for Int {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self * -1
    }
}

impl Neg for Checked {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self * -1
    }
}

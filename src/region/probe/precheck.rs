//! Tests an operation on values of any type before a region evaluates it ahead of its time.

use super::number::{class_of, read_as};
use super::witness::Type;

/// An integer, with the range of its type.
struct Wide {
    value: i128,
    least: i128,
    greatest: i128,
    bits: u32,
}

impl Wide {
    /// `None` for any other type, and for the upper half of `u128`.
    #[inline]
    fn of<T: ?Sized>(value: &T) -> Option<Self> {
        macro_rules! each {
            ($($ty:ident)*) => {$(
                if let Some(value) = read_as::<$ty, T>(value) {
                    let (least, greatest) = ($ty::MIN as i128, i128::try_from($ty::MAX).unwrap_or(i128::MAX));
                    return Some(Self { value: i128::try_from(value).ok()?, least, greatest, bits: $ty::BITS });
                }
            )*};
        }
        each!(usize i32 u32 isize i64 u64 u8 i8 u16 i16 u128 i128);
        None
    }
}

/// `Some` if the standard library defines the operator for these values, with one result and no panic.
#[inline]
pub fn precheck<L: ?Sized, R: ?Sized>(operator: &str, left: &L, right: &R) -> Option<()> {
    let (Some(left), Some(right)) = (Wide::of(left), Wide::of(right)) else {
        let (one, other) = (never_panics(left)?, never_panics(right)?);
        // Rust does not say which of two opposite zeros is the lesser, so a later evaluation may differ.
        let are_zeros = |sign: i128| one ^ other == sign && one | other == sign;
        let is_open =
            matches!(operator, "min" | "max") && (are_zeros(1 << 31) || are_zeros(1 << 63));
        return (!is_open).then_some(());
    };
    let result = match operator {
        "+" => left.value.checked_add(right.value),
        "-" => left.value.checked_sub(right.value),
        "*" => left.value.checked_mul(right.value),
        "/" | "%" | "div_ceil" => left.value.checked_div(right.value),
        "neg" => right.value.checked_neg(),
        "<<" | ">>" => (0..left.bits.into()).contains(&right.value).then_some(0),
        _ => Some(0),
    };
    (left.least..=left.greatest).contains(&result?).then_some(())
}

/// The bits of a value whose operators never panic.
#[inline]
fn never_panics<T: ?Sized>(value: &T) -> Option<i128> {
    (read_as::<f64, T>(value).map(|float| float.to_bits().into()))
        .or_else(|| read_as::<f32, T>(value).map(|float| float.to_bits().into()))
        .or_else(|| read_as::<bool, T>(value).map(i128::from))
        .or_else(|| read_as::<char, T>(value).map(|char| u32::from(char).into()))
}

/// `None` unless it is a number or a `bool`.
///
/// # Safety
///
/// `field` points to a value that nothing writes meanwhile. It need not be aligned.
#[inline]
pub unsafe fn read_number<T>(field: *const T) -> Option<T> {
    // SAFETY: the value can be read, and is `Copy` if it is read.
    class_of(typeid::of::<T>()).map(|_| unsafe { field.read_unaligned() })
}

#[inline]
pub fn integer_of<T: ?Sized>(value: &T) -> Option<i64> {
    Wide::of(value)?.value.try_into().ok()
}

/// For an integer that a guard has shown to fit.
#[inline(always)]
pub fn signed<T>(value: &T) -> i64 {
    integer_of(value).unwrap_or(0)
}

/// Whether both are numbers of one type, with the same bits.
#[inline]
pub fn are_same_number<T, U>(left: &T, right: &U) -> bool {
    let (ty, other) = (Type::<T>::UNKNOWN, Type::<U>::UNKNOWN);
    ty.is_number() && ty.is_same(other) && ty.number().bits(left).0 == other.number().bits(right).0
}

#[inline]
pub fn read_usize<T: ?Sized>(value: &T) -> Option<usize> {
    read_as(value)
}

/// Whether `offset + k` is below `length` for each `k` below `end`.
#[inline]
pub fn ends_within(offset: Option<usize>, end: Option<usize>, length: usize) -> bool {
    offset
        .zip(end)
        .and_then(|(offset, end)| offset.checked_add(end))
        .is_some_and(|end| end <= length)
}

/// 1 or -1.
#[inline]
pub fn truth_of(value: &bool) -> Option<i64> {
    Some(if *value { 1 } else { -1 })
}

/// Two values of one type have the same key only if they are the same.
#[inline]
pub fn key_of<T: ?Sized>(value: &T) -> Option<i128> {
    Wide::of(value).map(|wide| wide.value).or_else(|| never_panics(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_refuses_just_what_would_panic() {
        for (left, right) in (i8::MIN..=i8::MAX)
            .flat_map(|left| [-128, -1, 0, 1, 7, 8, 127_i8].map(|right| (left, right)))
        {
            let shift = u32::try_from(right).ok().and_then(|bits| left.checked_shl(bits));
            let results = [
                left.checked_add(right),
                left.checked_sub(right),
                left.checked_mul(right),
                left.checked_div(right),
                left.checked_rem(right),
                shift,
                right.checked_neg(),
            ];
            let verdicts =
                ["+", "-", "*", "/", "%", "<<", "neg"].map(|name| precheck(name, &left, &&right));
            assert_eq!(verdicts, results.map(|result| result.map(drop)), "{left} and {right}");
        }
    }

    #[test]
    fn it_refuses_a_result_that_rust_leaves_open() {
        assert_eq!([precheck("min", &0.0, &-0.0), precheck("max", &-0.0_f32, &0.0_f32)], [None; 2]);
        assert_eq!([precheck("min", &0.0, &0.0), precheck("max", &-1.0, &1.0)], [Some(()); 2]);
    }

    #[test]
    fn it_runs_no_code_of_the_users() {
        assert_eq!(precheck("/", &1.0, &0.0), Some(()));
        assert_eq!(precheck("==", &"a", &"a"), None);
        assert_eq!(precheck("*", &2.0, &std::num::Wrapping(1)), None);
    }
}

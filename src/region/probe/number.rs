//! Arithmetic on a type that has no bounds, but is known to be a number.

use std::any::TypeId;
use std::cmp::Ordering;
use std::mem::{ManuallyDrop, transmute_copy};
use std::ops::{Add, Mul};

use super::sharing::{Copied, Copyable};
use super::witness::{Type, always_copy};
use crate::region::{Int, Reason};

/// Sets of types that have methods in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Float,
    Signed,
    Unsigned,
    Bool,
    Complex,
}

/// Runs `$body` for the one of some types that `$ty` is, if any, with `$name` as an alias for it.
macro_rules! for_each_of {
    ([$($each:ty),*], $name:ident, $ty:expr, $body:expr) => {$({
        type $name = $each;
        if $ty == TypeId::of::<$name>() {
            return $body;
        }
    })*};
}

/// As [`for_each_of`], for all that can be added, and for `$extra`.
macro_rules! for_each_number {
    ($name:ident, $ty:expr, $body:expr) => {
        for_each_of!([f64, f32], $name, $ty, $body);
        for_each_of!([usize, u8, u16, u32, u64, u128], $name, $ty, $body);
        for_each_of!([i32, i8, i16, i64, i128, isize], $name, $ty, $body);
        #[cfg(feature = "complex")]
        for_each_of!([num_complex::Complex64, num_complex::Complex32], $name, $ty, $body);
    };
}

macro_rules! classifier {
    ($(#[$doc:meta])* $function:ident, $($pointer:tt)*) => {
        $(#[$doc])*
        #[inline]
        pub(crate) fn $function(ty: TypeId) -> Option<Class> {
            #[inline]
            fn is<T: 'static>(ty: TypeId) -> bool {
                ty == TypeId::of::<$($pointer)* T>()
            }
            classes!(is, ty)
        }
    };
}

macro_rules! classes {
    ($is:ident, $ty:ident) => {{
        #[cfg(feature = "complex")]
        if $is::<num_complex::Complex64>($ty) || $is::<num_complex::Complex32>($ty) {
            return Some(Class::Complex);
        }
        classes!($is, $ty,
            Float: f64 f32;
            Unsigned: usize u8 u16 u32 u64 u128;
            Signed: i32 i8 i16 i64 i128 isize;
            Bool: bool;
        )
    }};
    ($is:ident, $ty:ident, $($class:ident: $($each:ty)+;)*) => {
        $(if $($is::<$each>($ty))||+ { Some(Class::$class) } else)* { None }
    };
}

classifier!(class_of,);
classifier!(class_behind_shared, &'static);
classifier!(class_behind_exclusive, &'static mut);

/// Proof that `T` is a primitive number, a `bool` or a complex number. No user can define an
/// operator between such types, and their values are nothing but their bytes.
pub struct Known<T: ?Sized>(pub(crate) Type<T>);

impl<T> Known<T> {
    #[inline]
    pub(super) fn class(self) -> Option<Class> {
        class_of(typeid::of::<T>())
    }

    #[inline]
    pub fn copy(self, value: &T) -> Copied<T> {
        Copyable(self.0).copy(value)
    }

    /// # Safety
    ///
    /// As for [`Copyable::copy_field`].
    #[inline]
    pub unsafe fn copy_field(self, field: *const T) -> Copied<T> {
        // SAFETY: the contract is the same.
        unsafe { Copyable(self.0).copy_field(field) }
    }

    /// A copy that borrows nothing, even where inference has made `T` a reference.
    ///
    /// # Safety
    ///
    /// `U` is `T`.
    #[inline]
    pub unsafe fn copy_of<U>(self, value: &U) -> T {
        // SAFETY: a number is `Copy`. A load inside `transmute_copy` would not be known to miss a window.
        unsafe { (&raw const *value).cast::<T>().read() }
    }

    /// A copy that the optimiser will not load with one gather for several rows, which is far slower than the loads.
    /// Only a build for AVX-512 needs that, since no kernel can then do without those instructions.
    ///
    /// # Safety
    ///
    /// `U` is `T`.
    #[inline(always)]
    pub unsafe fn ungathered<U>(self, value: &U) -> T {
        let place = (&raw const *value).cast::<T>();
        // SAFETY: a number is `Copy`.
        unsafe {
            if cfg!(target_feature = "avx512f") { place.read_volatile() } else { place.read() }
        }
    }

    /// Checks that a constant which the compiler has spelt again really is the variable's value.
    #[inline]
    pub fn is_same(self, value: &T, spelt: T) -> Result<(), Reason> {
        crate::region::guard(
            self.bits(value).0 == self.bits(&spelt).0,
            "a macro has hidden a constant",
        )
    }

    /// An integer's bits are the low ones.
    #[inline]
    pub fn bits(self, value: &T) -> Bits {
        // SAFETY: each target is of the size of `T`, which has no padding.
        Bits(unsafe {
            match size_of::<T>() {
                1 => transmute_copy::<T, u8>(value).into(),
                2 => transmute_copy::<T, u16>(value).into(),
                4 => transmute_copy::<T, u32>(value).into(),
                8 => transmute_copy::<T, u64>(value).into(),
                _ => transmute_copy(value),
            }
        })
    }

    #[inline]
    pub fn value(self, Bits(bits): Bits) -> T {
        // SAFETY: only a `bool` has bit patterns that are no value.
        unsafe { self.with_bits(if self.class() == Some(Class::Bool) { bits & 1 } else { bits }) }
    }

    /// # Safety
    ///
    /// The low bits are a value of `T`.
    #[inline]
    unsafe fn with_bits(self, bits: u128) -> T {
        // SAFETY: each source is of the size of `T`.
        unsafe {
            match size_of::<T>() {
                1 => transmute_copy(&(bits as u8)),
                2 => transmute_copy(&(bits as u16)),
                4 => transmute_copy(&(bits as u32)),
                8 => transmute_copy(&(bits as u64)),
                _ => transmute_copy(&bits),
            }
        }
    }

    #[inline]
    pub fn zeroed(self) -> T {
        self.value(Bits(0))
    }

    /// What `Iterator::sum` starts from, which for floats is -0.
    #[inline]
    pub fn empty_sum(self) -> T {
        for_each_number!(N, typeid::of::<T>(), cast(std::iter::empty::<N>().sum::<N>()));
        super::witness::never()
    }

    #[inline]
    pub fn empty_product(self) -> T {
        for_each_number!(N, typeid::of::<T>(), cast(std::iter::empty::<N>().product::<N>()));
        super::witness::never()
    }

    /// Called through the trait, an operator checks for overflow if the user's crate does.
    #[inline]
    #[track_caller]
    pub fn plus(self, left: T, right: T) -> T {
        for_each_number!(N, typeid::of::<T>(), cast(N::add(cast(left), cast::<T, N>(right))));
        super::witness::never()
    }

    #[inline]
    #[track_caller]
    pub fn times(self, left: T, right: T) -> T {
        for_each_number!(N, typeid::of::<T>(), cast(N::mul(cast(left), cast::<T, N>(right))));
        super::witness::never()
    }

    pub(crate) fn compare(self, left: Bits, right: Bits) -> Option<Ordering> {
        let (ty, left, right) = (typeid::of::<T>(), self.value(left), self.value(right));
        for_each_of!(
            [f64, f32, usize, u8, u16, u32, u64, u128, i32, i8, i16, i64, i128, isize, bool],
            N,
            ty,
            N::partial_cmp(&cast(left), &cast(right))
        );
        None
    }
}

/// Copies a value if it is an `N`, or a reference to one.
#[inline]
pub(crate) fn read_as<N: Copy + 'static, T: ?Sized>(value: &T) -> Option<N> {
    let (ty, value) = (Type::<T>::UNKNOWN, std::ptr::from_ref(value));
    // SAFETY: the pointer comes from a reference to a value of the type that it is cast to. A
    // `&mut N` has the layout of a `&N`, and can be read through while it is itself borrowed.
    unsafe {
        match () {
            _ if ty.is_same(Type::<N>::UNKNOWN) => Some(*value.cast::<N>()),
            _ if ty.is_or_refers_to(Type::<N>::UNKNOWN) => Some(**value.cast::<&N>()),
            _ => None,
        }
    }
}

/// Gives a number the type that it already has.
#[inline]
fn cast<From, To>(number: From) -> To {
    assert!(typeid::of::<From>() == typeid::of::<To>());
    // SAFETY: the types are the same, and numbers have no lifetimes.
    unsafe { transmute_copy(&ManuallyDrop::new(number)) }
}

/// A number of any type, on its way between PEs.
#[derive(Clone, Copy)]
pub struct Bits(pub(crate) u128);

/// Proof that `T` is a primitive integer.
pub struct Integer<T: ?Sized>(pub(crate) Known<T>);

impl<T> Type<T> {
    #[inline]
    pub fn integer(self, what: &'static str) -> Result<Integer<T>, Reason> {
        let known = self.primitive(what)?;
        match known.class() {
            Some(Class::Signed | Class::Unsigned) => Ok(Integer(known)),
            _ => Err(Reason::NotInteger(what)),
        }
    }

    /// The least value of an integer type, cut down to [`Int::LIMIT`].
    #[inline]
    pub fn least(self) -> Int {
        Int(if self.is_among(&[Class::Signed]) {
            (-self.greatest().0 - 1).max(-Int::LIMIT)
        } else {
            0
        })
    }

    #[inline]
    pub fn greatest(self) -> Int {
        let bits = 8 * size_of::<T>() - usize::from(self.is_among(&[Class::Signed]));
        Int(if bits < 62 { (1 << bits) - 1 } else { Int::LIMIT })
    }
}

impl<T> Integer<T> {
    #[inline]
    pub fn copy(self, value: &T) -> Copied<T> {
        self.0.copy(value)
    }

    /// # Safety
    ///
    /// As for [`Copyable::copy_field`].
    #[inline]
    pub unsafe fn copy_field(self, field: *const T) -> Copied<T> {
        // SAFETY: the contract is the same.
        unsafe { self.0.copy_field(field) }
    }

    #[inline]
    pub fn parameter(self, value: &Copied<T>, what: &'static str) -> Result<Int, Reason> {
        let wide = self.widen(&value.0);
        Int::parameter(wide.try_into().ok().filter(|_| wide >= 0 || self.is_signed()), what)
    }

    /// For a value that [`parameter`](Self::parameter) has accepted.
    #[inline]
    pub fn to_int(self, value: &T) -> Int {
        Int(self.widen(value) as i64)
    }

    #[inline]
    pub fn to_value(self, Int(value): Int) -> T {
        // SAFETY: any bits are an integer.
        unsafe { self.0.with_bits(i128::from(value) as u128) }
    }

    /// The length of `start..end`. It saturates.
    #[inline]
    pub fn span(self, end: T, start: T) -> usize {
        self.distance(&end, &start).unwrap_or(0)
    }

    #[inline]
    pub fn span_inclusive(self, end: T, start: T) -> usize {
        self.distance(&end, &start).map_or(0, |distance| distance.saturating_add(1))
    }

    /// `None` if `end` is the less.
    #[inline]
    fn distance(self, end: &T, start: &T) -> Option<usize> {
        let (end, start) = (self.widen(end), self.widen(start));
        let is_in_order =
            if self.is_signed() { start <= end } else { start as u128 <= end as u128 };
        is_in_order.then(|| usize::try_from(end.wrapping_sub(start) as u128).unwrap_or(usize::MAX))
    }

    /// The item at a position that a range has.
    #[inline]
    pub fn advance(self, start: T, position: usize) -> T {
        self.0.value(Bits(self.0.bits(&start).0.wrapping_add(position as u128)))
    }

    /// Exact, except that the upper half of `u128` wraps.
    #[inline]
    pub(crate) fn widen(self, value: &T) -> i128 {
        let (bits, spare) = (self.0.bits(value).0 as i128, 128 - 8 * size_of::<T>().min(16));
        if self.is_signed() { bits << spare >> spare } else { bits }
    }

    #[inline]
    pub(crate) fn is_signed(self) -> bool {
        self.0.class() == Some(Class::Signed)
    }
}

always_copy!(Known Integer);

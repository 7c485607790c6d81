//! A macro sees no types. These values let inference find them, and say whether they are primitive.

use std::convert::Infallible;
use std::marker::PhantomData;

use super::{Int, Reason};

/// Stands for a type, which inference learns from calls of [`Type::is`].
pub struct Type<T: ?Sized>(PhantomData<fn() -> *const T>);

impl<T: ?Sized> Type<T> {
    pub const UNKNOWN: Self = Self(PhantomData);

    #[inline(always)]
    pub fn of(_: &T) -> Self {
        Self::UNKNOWN
    }

    #[inline(always)]
    pub fn is(self, _: &T) {}

    #[inline(always)]
    pub fn pass(self, value: T) -> T
    where
        T: Sized,
    {
        value
    }
}

/// Ends code that exists only for inference, so that its moves are not felt afterwards.
pub fn never() -> ! {
    unreachable!("code that only names types was run")
}

/// Sets of primitive types that have a method in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Float,
    Signed,
    Unsigned,
    Bool,
}

/// A type on which no user can define an operator, and whose values are nothing but their bits.
pub trait Primitive: Copy + Send + Sync + 'static {
    const CLASS: Class;
    /// The least and greatest values of an integer, cut down to [`Int::LIMIT`].
    const RANGE: Option<(i64, i64)>;

    fn to_i64(self) -> Option<i64>;
    fn from_i64(value: i64) -> Self;
}

macro_rules! integers {
    ($class:ident: $($ty:ty)*) => {$(
        impl Primitive for $ty {
            const CLASS: Class = Class::$class;
            const RANGE: Option<(i64, i64)> = Some(match (<$ty>::BITS < 64, Class::$class) {
                (true, _) => (<$ty>::MIN as i64, <$ty>::MAX as i64),
                (false, Class::Signed) => (-Int::LIMIT, Int::LIMIT),
                (false, _) => (0, Int::LIMIT),
            });

            #[inline(always)]
            fn to_i64(self) -> Option<i64> {
                self.try_into().ok()
            }

            #[inline(always)]
            fn from_i64(value: i64) -> Self {
                value as Self
            }
        }
    )*};
}

macro_rules! others {
    ($class:ident: $($ty:ty)*) => {$(
        impl Primitive for $ty {
            const CLASS: Class = Class::$class;
            const RANGE: Option<(i64, i64)> = None;

            fn to_i64(self) -> Option<i64> {
                None
            }

            fn from_i64(_: i64) -> Self {
                unreachable!("only integers count loops")
            }
        }
    )*};
}

integers!(Signed: i8 i16 i32 i64 i128 isize);
integers!(Unsigned: u8 u16 u32 u64 u128 usize);
others!(Float: f32 f64);
others!(Bool: bool);

pub trait KnownType<T> {
    #[inline(always)]
    fn __cenju_primitive(&self, _: &'static str) -> Result<Known<T>, Reason> {
        Ok(Known(PhantomData))
    }
}

impl<T: Primitive> KnownType<T> for Type<T> {}

pub trait ForeignType<T: ?Sized> {
    #[inline(always)]
    fn __cenju_primitive(&self, what: &'static str) -> Result<Absent<T>, Reason> {
        Err(Reason::NotPrimitive(what))
    }
}

impl<T: ?Sized> ForeignType<T> for &Type<T> {}

/// Proof that `T` is primitive.
#[derive(Clone, Copy)]
pub struct Known<T>(PhantomData<T>);

impl<T: Primitive> Known<T> {
    /// Makes sure that a method is the standard library's, which it is for these classes.
    #[inline(always)]
    pub fn is_among(self, classes: &[Class], what: &'static str) -> Result<(), Reason> {
        if classes.contains(&T::CLASS) { Ok(()) } else { Err(Reason::ForeignMethod(what)) }
    }

    #[inline(always)]
    pub fn range(self, what: &'static str) -> Result<(Int, Int), Reason> {
        T::RANGE
            .map(|(least, greatest)| (Int(least), Int(greatest)))
            .ok_or(Reason::NotInteger(what))
    }

    #[inline(always)]
    pub fn parameter(self, value: Copied<T>, what: &'static str) -> Result<Int, Reason> {
        self.range(what)?;
        Int::parameter(value.0.to_i64(), what)
    }

    /// For a value that [`parameter`](Self::parameter) has accepted.
    #[inline(always)]
    pub fn to_int(self, value: &T) -> Int {
        Int(value.to_i64().unwrap_or_default())
    }

    #[inline(always)]
    pub fn to_value(self, counter: Int) -> T {
        T::from_i64(counter.0)
    }

    #[inline(always)]
    pub fn copy(self, value: &T) -> Copied<T> {
        Copied(*value)
    }
}

#[derive(Clone, Copy)]
pub struct Copied<T>(T);

impl<T> Copied<T> {
    #[inline(always)]
    pub fn get(self) -> T {
        self.0
    }
}

/// What a failed probe would have returned. It has no values, but it has the methods of whatever
/// it replaces, so that the fast path compiles for every type that the original does.
pub struct Absent<T: ?Sized>(pub(super) Infallible, PhantomData<fn() -> *const T>);

impl<T: ?Sized> Absent<T> {
    pub fn is_among(self, _: &[Class], _: &str) -> Result<(), Reason> {
        match self.0 {}
    }

    pub fn range(self, _: &str) -> Result<(Int, Int), Reason> {
        match self.0 {}
    }

    pub fn parameter(self, _: Self, _: &str) -> Result<Int, Reason> {
        match self.0 {}
    }

    pub fn to_int(self, _: &T) -> Int {
        match self.0 {}
    }

    pub fn copy(self, _: &T) -> Self {
        self
    }
}

impl<T> Absent<T> {
    pub fn to_value(self, _: Int) -> T {
        match self.0 {}
    }

    pub fn get(self) -> T {
        match self.0 {}
    }
}

/// `derive` would ask for `T: Copy`.
macro_rules! always_copy {
    ($($ty:ident)*) => {$(
        impl<T: ?Sized> Copy for $ty<T> {}

        impl<T: ?Sized> Clone for $ty<T> {
            fn clone(&self) -> Self {
                *self
            }
        }
    )*};
}

always_copy!(Type Absent);

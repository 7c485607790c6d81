//! A macro sees no types. These values let inference find them, and say whether they are primitive.

use std::any::TypeId;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, transmute_copy};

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

    /// A bound would be a compile error for other types. This test folds to a constant instead.
    #[inline(always)]
    pub fn primitive(self, what: &'static str) -> Result<Known<T>, Reason> {
        class_of(typeid::of::<T>()).map(|_| Known(self)).ok_or(Reason::NotPrimitive(what))
    }
}

impl<T> Type<T> {
    #[inline(always)]
    pub fn pass(self, value: T) -> T {
        value
    }

    pub fn __cenju_sample(self) -> T {
        never()
    }

    /// For the type of `sample.to_ne_bytes()`: see [`Unsettled`].
    #[inline(always)]
    pub fn is_bytes(self, what: &'static str) -> Result<(), Reason> {
        if size_of::<T>() > 0 { Ok(()) } else { Err(Reason::ForeignMethod(what)) }
    }
}

/// Begins code that exists only for inference.
pub fn never() -> ! {
    unreachable!("code that only names types was run")
}

/// An inherent method such as `abs` beats a user's trait only once the receiver's type is settled:
/// not on a generic, nor on a `{float}`. The same goes for `to_ne_bytes`, which makes it a test.
pub trait Unsettled: Sized {
    fn to_ne_bytes(self) {}

    /// For a `Type` of something unsized.
    fn __cenju_sample(self) {}
}

impl<T> Unsettled for T {}

/// Sets of primitive types that have methods in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Float,
    Signed,
    Unsigned,
    Bool,
}

#[inline(always)]
fn class_of(ty: TypeId) -> Option<Class> {
    macro_rules! classes {
        ($($class:ident: $($ty:ty)+;)*) => {
            $(if $(ty == TypeId::of::<$ty>())||+ { return Some(Class::$class) })*
        };
    }
    classes! {
        Float: f64 f32;
        Unsigned: usize u8 u16 u32 u64 u128;
        Signed: i32 i8 i16 i64 i128 isize;
        Bool: bool;
    }
    None
}

/// Proof that `T` is a primitive number or `bool`. No user can define an operator between such
/// types, and their values are nothing but their bytes.
pub struct Known<T: ?Sized>(Type<T>);

impl<T: ?Sized> Known<T> {
    /// Makes sure that a method is the standard library's, which it is for these classes.
    #[inline(always)]
    pub fn is_among(self, classes: &[Class], what: &'static str) -> Result<(), Reason> {
        let class = class_of(typeid::of::<T>());
        class.filter(|class| classes.contains(class)).map(drop).ok_or(Reason::ForeignMethod(what))
    }
}

impl<T> Known<T> {
    #[inline(always)]
    pub fn integer(self, what: &'static str) -> Result<Integer<T>, Reason> {
        match class_of(typeid::of::<T>()) {
            Some(Class::Signed | Class::Unsigned) => Ok(Integer(self)),
            _ => Err(Reason::NotInteger(what)),
        }
    }

    #[inline(always)]
    pub fn copy(self, value: &T) -> Copied<T> {
        // SAFETY: `T` is `Copy`.
        Copied(ManuallyDrop::new(unsafe { std::ptr::read(value) }))
    }

    /// Checks that a constant which the compiler has spelt again really is the variable's value.
    #[inline(always)]
    pub fn is_same(self, value: &T, spelt: T) -> Result<(), Reason> {
        // SAFETY: a primitive has no padding.
        let bytes = |value: &T| unsafe {
            std::slice::from_raw_parts(std::ptr::from_ref(value).cast::<u8>(), size_of::<T>())
        };
        super::guard(bytes(value) == bytes(&spelt), "a macro has hidden a constant")
    }
}

/// Proof that `T` is a primitive integer.
pub struct Integer<T: ?Sized>(Known<T>);

impl<T> Integer<T> {
    /// The least and greatest values, cut down to [`Int::LIMIT`].
    #[inline(always)]
    pub fn range(self) -> (Int, Int) {
        let bits = 8 * size_of::<T>() - usize::from(self.is_signed());
        let greatest = if bits < 62 { (1 << bits) - 1 } else { Int::LIMIT };
        (Int(if self.is_signed() { (-greatest - 1).max(-Int::LIMIT) } else { 0 }), Int(greatest))
    }

    #[inline(always)]
    pub fn parameter(self, value: &Copied<T>, what: &'static str) -> Result<Int, Reason> {
        Int::parameter(self.to_i64(&value.0), what)
    }

    /// For a value that [`parameter`](Self::parameter) has accepted.
    #[inline(always)]
    pub fn to_int(self, value: &T) -> Int {
        Int(self.to_i64(value).unwrap_or_default())
    }

    #[inline(always)]
    pub fn to_value(self, Int(value): Int) -> T {
        // SAFETY: each source is of the size of `T`, in which every bit pattern is a value.
        unsafe {
            match size_of::<T>() {
                1 => transmute_copy(&(value as i8)),
                2 => transmute_copy(&(value as i16)),
                4 => transmute_copy(&(value as i32)),
                8 => transmute_copy(&value),
                _ => transmute_copy(&i128::from(value)),
            }
        }
    }

    #[inline(always)]
    fn to_i64(self, value: &T) -> Option<i64> {
        macro_rules! by_size {
            ($($signed:ty, $unsigned:ty;)*) => {$(
                if size_of::<T>() == size_of::<$signed>() {
                    // SAFETY: `T` is an integer of this size.
                    let value: $signed = unsafe { transmute_copy(value) };
                    let unsigned = u128::from(value as $unsigned).try_into().ok();
                    return if self.is_signed() { i128::from(value).try_into().ok() } else { unsigned };
                }
            )*};
        }
        by_size!(i64, u64; i32, u32; i16, u16; i8, u8; i128, u128;);
        None
    }

    #[inline(always)]
    fn is_signed(self) -> bool {
        class_of(typeid::of::<T>()) == Some(Class::Signed)
    }
}

/// A primitive value on its way to the PEs.
pub struct Copied<T>(ManuallyDrop<T>);

// SAFETY: only a `Known<T>` makes one, and primitives are `Sync`.
unsafe impl<T> Sync for Copied<T> {}

impl<T> Copied<T> {
    #[inline(always)]
    pub fn get(this: &Self) -> T {
        // SAFETY: `T` is `Copy`.
        unsafe { std::ptr::read(&*this.0) }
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
pub(super) use always_copy;

always_copy!(Type Known Integer);

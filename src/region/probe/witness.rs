//! A macro sees no types. These values let inference find them, and answer questions about them.
//!
//! A bound would be a compile error for the wrong type. These tests fold to constants instead.

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, transmute_copy};
use std::ptr::from_mut;

use super::number::{Class, Known, class_behind_exclusive, class_behind_shared, class_of};
use super::precheck::integer_of;
use crate::region::Reason;
use crate::region::team::try_allocation;

/// Stands for a type, which inference learns from calls of [`Type::is`].
pub struct Type<T: ?Sized>(PhantomData<fn() -> *const T>);

#[inline]
pub fn unknown<T: ?Sized>() -> Type<T> {
    Type::UNKNOWN
}

impl<T: ?Sized> Type<T> {
    pub const UNKNOWN: Self = Self(PhantomData);

    #[inline]
    pub fn of(_: &T) -> Self {
        Self::UNKNOWN
    }

    #[inline]
    pub fn at(_: *const T) -> Self {
        Self::UNKNOWN
    }

    #[inline]
    pub fn is(self, _: &T) {}

    /// Needs no reference, which a field of a packed struct cannot have.
    #[inline]
    pub fn is_at(self, _: *const T) {}

    #[inline]
    pub fn equals(self, _: Self) {}

    /// Lifetimes aside.
    #[inline]
    pub fn is_same<U: ?Sized>(self, _: Type<U>) -> bool {
        typeid::of::<T>() == typeid::of::<U>()
    }

    #[inline]
    pub fn is_or_refers_to<U: ?Sized>(self, other: Type<U>) -> bool {
        self.is_same(other)
            || self.is_same(Type::<&U>::UNKNOWN)
            || self.is_same(Type::<&mut U>::UNKNOWN)
    }

    #[inline]
    pub fn primitive(self, what: &'static str) -> Result<Known<T>, Reason> {
        class_of(typeid::of::<T>()).map(|_| Known(self)).ok_or(Reason::NotPrimitive(what))
    }

    #[inline]
    pub fn is_number(self) -> bool {
        class_of(typeid::of::<T>()).is_some()
    }

    /// For a type that [is a number](Self::is_number).
    #[inline]
    pub fn number(self) -> Known<T> {
        if self.is_number() { Known(self) } else { never() }
    }

    #[inline]
    pub fn is_among(self, classes: &[Class]) -> bool {
        class_of(typeid::of::<T>()).is_some_and(|class| classes.contains(&class))
    }

    #[inline]
    pub fn refers_to_any_of(self, classes: &[Class]) -> bool {
        let ty = typeid::of::<T>();
        let class = class_behind_shared(ty).or(class_behind_exclusive(ty));
        class.is_some_and(|class| classes.contains(&class))
    }

    /// Whether its operators are the standard ones.
    #[inline]
    pub fn is_arithmetic(self) -> bool {
        let ty = typeid::of::<T>();
        class_of(ty).or(class_behind_shared(ty)).or(class_behind_exclusive(ty)).is_some()
            || self.is_or_refers_to(Type::<char>::UNKNOWN)
    }

    /// Whether an operation on it can panic, given whether it can on integers.
    #[inline]
    pub fn may_panic(self, integers_may: bool) -> bool {
        let integers = [Class::Signed, Class::Unsigned];
        !self.is_arithmetic()
            || integers_may && (self.is_among(&integers) || self.refers_to_any_of(&integers))
    }

    /// The same, for the standard operators alone.
    #[inline]
    pub fn may_overflow(self, is_checked: bool) -> bool {
        self.is_arithmetic() && self.may_panic(is_checked)
    }

    /// Whether its `type_name` is one of `names`.
    #[inline]
    pub fn is_one_of(self, names: &[&str]) -> bool {
        names.contains(&std::any::type_name::<T>())
    }

    /// Whether its `type_name` begins and ends so.
    #[inline]
    pub fn is_named(self, start: &str, end: &str) -> bool {
        let name = std::any::type_name::<T>();
        name.starts_with(start) && name.ends_with(end)
    }

    #[inline]
    pub fn has_no_destructor(self) -> bool {
        !std::mem::needs_drop::<T>()
    }

    /// # Safety
    ///
    /// `T` is sized.
    #[inline]
    pub unsafe fn cast(self, pointer: *const ()) -> *const T {
        // SAFETY: both pointers are thin.
        unsafe { transmute_copy(&pointer) }
    }

    /// A receiver for a [`Decoy`].
    pub fn __cenju_exclusive<'a>(self) -> &'a mut T {
        never()
    }
}

impl<T> Type<T> {
    #[inline]
    pub fn pass(self, value: T) -> T {
        value
    }

    #[inline]
    pub fn size(self) -> usize {
        size_of::<T>()
    }

    /// Gives back the number of these for which a `Vec` is about to make room.
    #[inline]
    pub fn allocatable<N>(self, count: N) -> N {
        const LARGE: usize = 1 << 26;
        if let Some(count) = integer_of(&count).and_then(|count| usize::try_from(count).ok())
            && count > LARGE / size_of::<T>().max(1)
        {
            try_allocation::<T>(count);
        }
        count
    }

    pub fn slice(self) -> Type<[T]> {
        Type::UNKNOWN
    }

    pub fn __cenju_sample(self) -> T {
        never()
    }

    /// For the type of a call of a method of [`Unsettled`].
    #[inline]
    pub fn is_inherent(self) -> bool {
        size_of::<T>() > 0
    }

    /// # Safety
    ///
    /// The types are the same, and the value lives as long as the user's code needs it to.
    #[inline]
    pub unsafe fn to<U>(self, _: Type<U>) -> Converter<T, U> {
        Converter(PhantomData)
    }
}

/// Joins what the compiler has made to what the user's code expects, so that it always compiles.
pub struct Converter<T, U>(PhantomData<fn(T) -> U>);

impl<T, U> Converter<T, U> {
    #[inline]
    pub fn convert(self, value: T) -> U {
        // SAFETY: the types are the same.
        unsafe { transmute_copy(&ManuallyDrop::new(value)) }
    }
}

/// # Safety
///
/// The types are the same, and sized.
#[inline]
pub unsafe fn swap<T: ?Sized, U: ?Sized>(left: &mut T, right: &mut U) {
    let size = size_of_val(left);
    // SAFETY: both are exclusive references to a `T`, and the swap is untyped.
    unsafe {
        std::ptr::swap_nonoverlapping(from_mut(left).cast::<u8>(), from_mut(right).cast(), size)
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

    /// On a generic that is bound by num-traits' `Float`, that trait's methods win in the same way.
    fn integer_decode(&self) {}

    /// And so does `Ord`, since this needs a `&mut`.
    fn cmp(&mut self, _: &Self) {}

    /// For a `Type` of something unsized.
    fn __cenju_sample(self) {}
}

impl<T> Unsettled for T {}

/// What a decoy returns. A decoy is a method on references that has the name of one that the user
/// calls. It is chosen unless some method takes the reference just as it is.
pub struct Decoy;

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
pub(crate) use always_copy;

always_copy!(Type);

//! Makes sure that two fields of one variable are different places.
//!
//! They are, unless a user's `Deref` lies on the way to them. The borrow checker cannot be left to
//! say so, because for a `RefMut` its answer would be a compile error.

use std::cell::{Ref, RefMut};
use std::ops::{Deref, Range};
use std::rc::Rc;
use std::sync::{Arc, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

use super::sharing::Bytes;
use super::witness::Type;
use crate::region::{Reason, guard};

/// Takes one standard pointer off a type.
pub trait Pointer<Target: ?Sized> {
    #[inline]
    fn __cenju_target(&self) -> Type<Target> {
        Type::UNKNOWN
    }
}

impl<T: ?Sized> Pointer<T> for Type<&T> {}
impl<T: ?Sized> Pointer<T> for Type<&mut T> {}
impl<T: ?Sized> Pointer<T> for Type<Box<T>> {}
impl<T: ?Sized> Pointer<T> for Type<Rc<T>> {}
impl<T: ?Sized> Pointer<T> for Type<Arc<T>> {}

/// The same, for a path that is only read. Two borrows through a lock's guard may then coexist.
pub trait Guard<Target: ?Sized> {
    #[inline]
    fn __cenju_guarded(&self) -> Type<Target> {
        Type::UNKNOWN
    }
}

macro_rules! guards {
    ($($guard:ty),*) => {$(impl<T: ?Sized> Guard<T> for Type<$guard> {})*};
}

guards!(&T, &mut T, Box<T>, Rc<T>, Arc<T>, Ref<'_, T>, RefMut<'_, T>, MutexGuard<'_, T>);
guards!(RwLockReadGuard<'_, T>, RwLockWriteGuard<'_, T>);

pub trait NoPointer<T: ?Sized> {
    #[inline]
    fn __cenju_guarded(&self) -> Type<T> {
        Type::UNKNOWN
    }

    #[inline]
    fn __cenju_target(&self) -> Type<T> {
        Type::UNKNOWN
    }
}

impl<T: ?Sized> NoPointer<T> for &Type<T> {}

pub trait Overloaded {
    #[inline]
    fn __cenju_has_deref(&self) -> bool {
        true
    }
}

impl<T: Deref + ?Sized> Overloaded for Type<T> {}

pub trait Plain {
    #[inline]
    fn __cenju_has_deref(&self) -> bool {
        false
    }
}

impl<T: ?Sized> Plain for &Type<T> {}

impl<T> Type<T> {
    /// Checks a field that may be one of a packed struct, before it is borrowed.
    #[inline]
    pub fn __cenju_aligned(self, field: *const T) -> Result<*mut T, Reason> {
        guard(field.is_aligned(), "a field of a packed struct is not aligned")?;
        Ok(field.cast_mut())
    }
}

pub trait Unsized<T: ?Sized> {
    fn __cenju_aligned(&self, _: *const T) -> Result<*mut T, Reason> {
        Err(Reason::Stated("a field has no fixed size, and may be one of a packed struct"))
    }
}

impl<T: ?Sized> Unsized<T> for Type<T> {}

/// One field of an element.
pub struct Field {
    /// The addresses that it takes up.
    pub(crate) bytes: Range<usize>,
    alignment: usize,
    pub(crate) kind: Option<Bytes>,
}

impl Field {
    #[inline]
    pub fn at<T>(field: *const T) -> Self {
        let bytes = field.addr()..field.addr() + size_of::<T>();
        Self { bytes, alignment: align_of::<T>(), kind: Type::<T>::UNKNOWN.bytes() }
    }

    /// False for the fields of a union, or of a packed struct.
    #[inline]
    pub(crate) fn are_ordinary<Element>(fields: &[Self]) -> bool {
        fields.iter().enumerate().all(|(index, Self { bytes, alignment, .. })| {
            let is_apart =
                |other: &Self| bytes.end <= other.bytes.start || other.bytes.end <= bytes.start;
            *alignment <= align_of::<Element>() && fields[..index].iter().all(is_apart)
        })
    }
}

/// False for two fields of a union.
#[inline]
pub fn are_apart<T: ?Sized, U: ?Sized>(left: &T, right: &U) -> bool {
    let (start, other) = (std::ptr::from_ref(left).addr(), std::ptr::from_ref(right).addr());
    start + size_of_val(left) <= other || other + size_of_val(right) <= start
}

/// Lets other fields of the same variable be borrowed meanwhile.
///
/// # Safety
///
/// While the result is in use the variable stays borrowed, and only its other fields are used.
#[inline]
pub unsafe fn field<'a, C: ?Sized>(container: &C) -> &'a C {
    // SAFETY: by the contract, nothing changes or frees it.
    unsafe { &*std::ptr::from_ref(container) }
}

/// As [`field`], for one that is written.
///
/// # Safety
///
/// As for [`field`].
#[inline]
pub unsafe fn field_mut<'a, C: ?Sized>(container: &mut C) -> &'a mut C {
    // SAFETY: by the contract, nothing else reaches it.
    unsafe { &mut *std::ptr::from_mut(container) }
}

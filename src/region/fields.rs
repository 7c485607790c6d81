//! Makes sure that two fields of one variable are different places.
//!
//! They are, unless a user's `Deref` lies on the way to them. The borrow checker cannot be left to
//! say so, because for a `RefMut` its answer would be a compile error.

use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use super::{Reason, Type};

/// Takes one standard pointer off a type.
pub trait Pointer<Target: ?Sized> {
    #[inline(always)]
    fn __cenju_target(&self) -> Type<Target> {
        Type::UNKNOWN
    }
}

impl<T: ?Sized> Pointer<T> for Type<&T> {}
impl<T: ?Sized> Pointer<T> for Type<&mut T> {}
impl<T: ?Sized> Pointer<T> for Type<Box<T>> {}
impl<T: ?Sized> Pointer<T> for Type<Rc<T>> {}
impl<T: ?Sized> Pointer<T> for Type<Arc<T>> {}

pub trait NoPointer<T: ?Sized> {
    #[inline(always)]
    fn __cenju_target(&self) -> Type<T> {
        Type::UNKNOWN
    }
}

impl<T: ?Sized> NoPointer<T> for &Type<T> {}

pub trait Overloaded {
    #[inline(always)]
    fn __cenju_plain(&self, what: &'static str) -> Result<(), Reason> {
        Err(Reason::Overloaded(what))
    }
}

impl<T: Deref + ?Sized> Overloaded for Type<T> {}

pub trait Plain {
    #[inline(always)]
    fn __cenju_plain(&self, _: &'static str) -> Result<(), Reason> {
        Ok(())
    }
}

impl<T: ?Sized> Plain for &Type<T> {}

/// Lets other fields of the same variable be borrowed meanwhile.
///
/// # Safety
///
/// While the result is in use the variable stays borrowed, and only its other fields are used.
#[inline(always)]
pub unsafe fn field<'a, C: ?Sized>(container: &C) -> &'a C {
    // SAFETY: by the contract, nothing changes or frees it.
    unsafe { &*std::ptr::from_ref(container) }
}

/// As [`field`], for one that is written.
///
/// # Safety
///
/// As for [`field`].
#[inline(always)]
pub unsafe fn field_mut<'a, C: ?Sized>(container: &mut C) -> &'a mut C {
    // SAFETY: by the contract, nothing else reaches it.
    unsafe { &mut *std::ptr::from_mut(container) }
}

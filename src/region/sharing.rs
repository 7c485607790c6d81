//! Lets the user's values reach other threads, where that is sound.
//!
//! A bound would be a compile error for a type that is not `Sync`. These are tests instead. A
//! generic without the bound passes if it turns out to be a number.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

use super::witness::always_copy;
use super::{Reason, Type};

pub trait IsCopy<T> {
    #[inline(always)]
    fn __cenju_copyable(&self, _: &'static str) -> Result<Copyable<T>, Reason> {
        Ok(Copyable(Type::UNKNOWN))
    }
}

impl<T: Copy + Sync> IsCopy<T> for Type<T> {}

pub trait IsSync<T: ?Sized> {
    #[inline(always)]
    fn __cenju_shareable(&self, _: &'static str) -> Result<Shareable<T>, Reason> {
        Ok(Shareable(Type::UNKNOWN))
    }
}

impl<T: Send + Sync + ?Sized> IsSync<T> for Type<T> {}

pub trait Unbounded<T: ?Sized> {
    #[inline(always)]
    fn __cenju_copyable(&self, what: &'static str) -> Result<Copyable<T>, Reason> {
        let ty = Type::UNKNOWN;
        if ty.is_shared_number() { Ok(Copyable(ty)) } else { Err(Reason::NotCopy(what)) }
    }

    #[inline(always)]
    fn __cenju_shareable(&self, what: &'static str) -> Result<Shareable<T>, Reason> {
        let ty = Type::UNKNOWN;
        if ty.is_shared_number() { Ok(Shareable(ty)) } else { Err(Reason::NotSync(what)) }
    }
}

impl<T: ?Sized> Unbounded<T> for &Type<T> {}

impl<T> Type<T> {
    /// Unlike a test of bounds, this does not need inference to have settled the type.
    #[inline(always)]
    pub fn copyable_number(self, what: &'static str) -> Result<Copyable<T>, Reason> {
        if self.is_shared_number() { Ok(Copyable(self)) } else { Err(Reason::NotPrimitive(what)) }
    }
}

/// Proof that `T` is `Copy` and `Sync`.
pub struct Copyable<T: ?Sized>(pub(super) Type<T>);

impl<T> Copyable<T> {
    #[inline(always)]
    pub fn copy(self, value: &T) -> Copied<T> {
        // SAFETY: `T` is `Copy`.
        Copied(ManuallyDrop::new(unsafe { std::ptr::read(value) }))
    }
}

/// A value on its way to the PEs.
pub struct Copied<T>(pub(super) ManuallyDrop<T>);

// SAFETY: only a `Copyable<T>` makes one.
unsafe impl<T> Sync for Copied<T> {}

impl<T> Copied<T> {
    #[inline(always)]
    pub fn get(this: &Self) -> T {
        // SAFETY: `T` is `Copy`.
        unsafe { std::ptr::read(&*this.0) }
    }
}

/// Proof that `T` is `Send` and `Sync`.
pub struct Shareable<T: ?Sized>(Type<T>);

impl<T: ?Sized> Shareable<T> {
    #[inline(always)]
    pub fn share(self, value: &T) -> Shared<'_, T> {
        Shared(value)
    }
}

/// A reference on its way to the PEs.
pub struct Shared<'a, T: ?Sized>(&'a T);

// SAFETY: only a `Shareable<T>` makes one.
unsafe impl<T: ?Sized> Sync for Shared<'_, T> {}

impl<'a, T: ?Sized> Shared<'a, T> {
    #[inline(always)]
    pub fn get(this: &Self) -> &'a T {
        this.0
    }
}

always_copy!(Copyable Shareable);

/// Lets a call compile even if it borrows its argument mutably. A probe keeps such a call from running.
pub struct ReadOnly<'a, T: ?Sized>(pub &'a T);

impl<T: ?Sized> Deref for ReadOnly<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.0
    }
}

impl<T: ?Sized> DerefMut for ReadOnly<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        panic!("cenju: a `pure` call wants to change a value that all iterations share")
    }
}

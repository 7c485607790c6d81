//! A copy of a local or an element, of any type, that stands for it while a loop runs in lanes.

use std::mem::MaybeUninit;

use super::rows::copy_words;
use crate::region::array::view::retype;
use crate::region::{Type, never};

/// `S` is `T` if that has a size. Otherwise it is not `Copy`, and so nothing is ever held.
#[repr(transparent)]
pub struct Held<T: ?Sized, S>(MaybeUninit<S>, Type<T>);

impl<T: ?Sized, S: Copy> Copy for Held<T, S> {}

impl<T: ?Sized, S: Copy> Clone for Held<T, S> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

/// Where a value is, unless the loop will not use it.
pub struct Source<T: ?Sized>(pub Option<*const T>);

impl<T> Source<T> {
    /// # Safety
    ///
    /// The place may be read.
    #[inline(always)]
    pub unsafe fn __cenju_hold(self) -> Held<T, T> {
        let mut copy = MaybeUninit::<T>::uninit();
        if let Some(place) = self.0 {
            // The optimiser might skip a copy of the whole, and read the place again in each lane.
            // SAFETY: both sides are as large as a `T`, and a `MaybeUninit` does not own its bytes.
            unsafe { copy_words::<T>((place.cast(), 1), (copy.as_mut_ptr().cast(), 1)) };
        }
        Held(copy, Type::UNKNOWN)
    }
}

pub struct Unsized;

pub trait UnsizedSource<T: ?Sized> {
    /// # Safety
    ///
    /// It is never called.
    unsafe fn __cenju_hold(&self) -> Held<T, Unsized> {
        never()
    }
}

impl<T: ?Sized> UnsizedSource<T> for Source<T> {}

impl<T> Held<T, T> {
    /// The copy borrows nothing, even where inference has made the local a reference.
    ///
    /// # Safety
    ///
    /// `U` is `T`.
    #[inline(always)]
    pub unsafe fn of_local<U>(_: Type<T>, local: &U) -> Self {
        // SAFETY: a reference may be read.
        unsafe { Source(Some((&raw const *local).cast())).__cenju_hold() }
    }

    /// # Safety
    ///
    /// It holds a value, which is `Copy`.
    #[inline(always)]
    pub unsafe fn value(this: &Self) -> T {
        // SAFETY: the caller has promised as much.
        unsafe { this.0.assume_init_read() }
    }
}

impl<T: ?Sized, S> Held<T, S> {
    /// # Safety
    ///
    /// `S` is `T`.
    #[inline(always)]
    pub unsafe fn place(this: *mut Self) -> *mut T {
        // SAFETY: so `T` is sized, and `Self` is laid out as it is.
        unsafe { retype(this) }
    }

    /// # Safety
    ///
    /// It is a copy of `place`, which may be written.
    #[inline(always)]
    pub unsafe fn put_back(this: Self, place: *const T) {
        // SAFETY: so `S` is `T`.
        unsafe { place.cast_mut().cast::<MaybeUninit<S>>().write(this.0) }
    }
}

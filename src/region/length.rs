//! Makes sure that `array.len()` means the length of a standard container.

use super::storage::Row;
use super::{Reason, Type};

pub trait KnownLength<R> {
    /// The true length, for comparison with what the user's call gives.
    fn __cenju_length(&self, container: &R, what: &'static str) -> Result<usize, Reason>;
}

impl<R: Row<false>> KnownLength<R> for Type<R> {
    #[inline(always)]
    fn __cenju_length(&self, container: &R, _: &'static str) -> Result<usize, Reason> {
        // SAFETY: the pointer comes from a live reference.
        Ok(unsafe { R::items(std::ptr::from_ref(container).cast_mut()) }.len())
    }
}

pub trait ForeignLength<R: ?Sized> {
    #[inline(always)]
    fn __cenju_length(&self, _: &R, what: &'static str) -> Result<usize, Reason> {
        Err(Reason::ForeignMethod(what))
    }
}

impl<R: ?Sized> ForeignLength<R> for &Type<R> {}

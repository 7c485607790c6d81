//! Makes sure that `len`, `iter`, `push` and their like belong to a standard container.

use std::mem::MaybeUninit;
use std::ops::Deref;
use std::slice::{Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, IterMut, Windows};

use super::storage::Row;
use super::{Reason, Type};

pub trait KnownContainer {
    #[inline(always)]
    fn __cenju_is_container(&self) -> bool {
        true
    }
}

impl<R: Row<false> + ?Sized> KnownContainer for Type<R> {}

/// A container from another crate, whose `len` and `nrows` are known to do nothing else.
pub trait Measured {
    #[inline(always)]
    fn __cenju_is_measured(&self) -> bool {
        true
    }
}

/// A type that dereferences to a standard container, as an aligned buffer does.
pub trait Buffer {
    #[inline(always)]
    fn __cenju_is_buffer(&self) -> bool {
        true
    }
}

impl<B: Deref<Target: Row<false>> + ?Sized> Buffer for Type<B> {}

pub trait KnownLength<R: ?Sized> {
    /// The true length, for comparison with what the user's call gives.
    fn __cenju_length(&self, container: &R) -> Option<usize>;
}

impl<R: Row<false> + ?Sized> KnownLength<R> for Type<R> {
    #[inline(always)]
    fn __cenju_length(&self, container: &R) -> Option<usize> {
        // SAFETY: the pointer comes from a live reference.
        Some(unsafe { R::items(std::ptr::from_ref(container).cast_mut()) }.len())
    }
}

/// An iterator that is named after the method that makes it.
pub trait Source {
    const METHOD: &'static str;
}

macro_rules! sources {
    ($($iterator:ty => $method:literal,)*) => {$(
        impl<T> Source for $iterator {
            const METHOD: &'static str = $method;
        }
    )*};
}

sources! {
    Iter<'_, T> => "iter",
    IterMut<'_, T> => "iter_mut",
    Chunks<'_, T> => "chunks",
    ChunksMut<'_, T> => "chunks_mut",
    ChunksExact<'_, T> => "chunks_exact",
    ChunksExactMut<'_, T> => "chunks_exact_mut",
    Windows<'_, T> => "windows",
    std::vec::IntoIter<T> => "into_iter",
}

impl<T, const N: usize> Source for std::array::IntoIter<T, N> {
    const METHOD: &'static str = "into_iter";
}

pub trait KnownSource {
    fn __cenju_is_made_by(&self, method: &str) -> bool;
}

impl<I: IntoIterator<IntoIter: Source>> KnownSource for Type<I> {
    #[inline(always)]
    fn __cenju_is_made_by(&self, method: &str) -> bool {
        I::IntoIter::METHOD == method
    }
}

/// Opens a container that lives inside a region, or inside an element.
pub trait KnownItems<R: Row<false> + ?Sized> {
    #[inline(always)]
    fn __cenju_items<'a>(&self, container: &'a R) -> &'a [R::Item] {
        // SAFETY: the pointer comes from a live reference, which the result borrows.
        unsafe { &*R::items(std::ptr::from_ref(container).cast_mut()) }
    }
}

impl<R: Row<false> + ?Sized> KnownItems<R> for Type<R> {}

pub trait KnownItemsMut<R: Row<true> + ?Sized> {
    #[inline(always)]
    fn __cenju_items_mut<'a>(&self, container: &'a mut R) -> &'a mut [R::Item] {
        // SAFETY: the pointer comes from an exclusive reference, which the result borrows.
        unsafe { &mut *R::items(container) }
    }
}

impl<R: Row<true> + ?Sized> KnownItemsMut<R> for Type<R> {}

pub trait KnownVec<T> {
    #[inline(always)]
    fn __cenju_vec<'a>(
        &self,
        vec: &'a mut Vec<T>,
        _: &'static str,
    ) -> Result<&'a mut Vec<T>, Reason> {
        Ok(vec)
    }
}

impl<T> KnownVec<T> for Type<Vec<T>> {}

/// The answers for every other type. Those that return elements are never run.
pub trait Foreign<R: ?Sized> {
    #[inline(always)]
    fn __cenju_is_container(&self) -> bool {
        false
    }

    #[inline(always)]
    fn __cenju_is_measured(&self) -> bool {
        false
    }

    #[inline(always)]
    fn __cenju_is_buffer(&self) -> bool {
        false
    }

    #[inline(always)]
    fn __cenju_is_made_by(&self, _: &str) -> bool {
        false
    }

    #[inline(always)]
    fn __cenju_length(&self, _: &R) -> Option<usize> {
        None
    }

    fn __cenju_items<'a>(&self, _: &'a R) -> &'a [()] {
        super::never()
    }

    fn __cenju_items_mut<'a>(&self, _: &'a mut R) -> &'a mut [()] {
        super::never()
    }

    #[inline(always)]
    fn __cenju_vec<'a>(&self, _: &'a mut R, what: &'static str) -> Result<&'a mut Vec<()>, Reason> {
        Err(Reason::ForeignMethod(what))
    }
}

impl<R: ?Sized> Foreign<R> for &Type<R> {}

/// Room for what a region will push. If there is none, the original code finds that out.
#[inline]
pub fn spare<T>(vec: &mut Vec<T>, count: usize) -> Result<&mut [MaybeUninit<T>], Reason> {
    super::guard(vec.try_reserve(count).is_ok(), "there is no memory for what the loop pushes")?;
    Ok(&mut vec.spare_capacity_mut()[..count])
}

/// Panics as indexing does.
#[cold]
#[track_caller]
pub fn bad_index(subscript: usize, length: usize) -> ! {
    panic!("index out of bounds: the len is {length} but the index is {subscript}")
}

/// Panics as slicing does.
#[cold]
#[track_caller]
pub fn bad_range(start: usize, end: usize, length: usize) -> ! {
    let _ = &vec![(); length][start..end];
    unreachable!("the range was out of bounds")
}

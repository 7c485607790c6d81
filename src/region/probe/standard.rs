//! Makes sure that `len`, `iter`, `push` and their like belong to a standard container.

use std::mem::MaybeUninit;
use std::ops::Deref;
use std::slice::{Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, IterMut, Windows};

use super::number::read_as;
use super::storage::Row;
use super::witness::Type;
use crate::region::{Int, Reason, guard};

pub trait KnownContainer {
    #[inline]
    fn __cenju_is_container(&self) -> bool {
        true
    }
}

impl<R: Row<false> + ?Sized> KnownContainer for Type<R> {}

/// A type that dereferences to a standard container, which has no public field.
pub trait Buffer {
    #[inline]
    fn __cenju_is_buffer(&self) -> bool {
        true
    }
}

impl<B: Deref<Target: Row<false>> + ?Sized> Buffer for Type<B> {}

pub trait KnownLength<R: ?Sized> {
    /// The true length, for comparison with what the user's call gives.
    fn __cenju_length(&self, container: &R) -> Option<usize>;

    /// The receiver for that call, unless it would run the user's code.
    #[inline]
    fn __cenju_measurable<'a>(&self, container: &'a R, is_len: bool) -> Option<&'a R> {
        is_len.then_some(container)
    }
}

impl<R: Row<false> + ?Sized> KnownLength<R> for Type<R> {
    #[inline]
    fn __cenju_length(&self, container: &R) -> Option<usize> {
        // SAFETY: the pointer comes from a live reference.
        Some(unsafe { R::items(std::ptr::from_ref(container).cast_mut()) }.len())
    }
}

/// Stands in for any other receiver, whose methods might even consume it.
#[derive(Clone, Copy)]
pub enum Unmeasured {}

impl Unmeasured {
    pub fn len(self) {}
    pub fn nrows(self) {}
    pub fn ncols(self) {}

    pub fn shape(self) -> &'static [()] {
        &[]
    }

    pub fn dim(self) -> ((), (), (), (), (), ()) {
        Default::default()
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
    #[inline]
    fn __cenju_is_made_by(&self, method: &str) -> bool {
        I::IntoIter::METHOD == method
    }
}

/// Opens a container that lives inside a region, or inside an element.
pub trait KnownItems<R: Row<false> + ?Sized> {
    #[inline]
    fn __cenju_items<'a>(&self, container: &'a R) -> &'a [R::Item] {
        // SAFETY: the pointer comes from a live reference, which the result borrows.
        unsafe { &*R::items(std::ptr::from_ref(container).cast_mut()) }
    }
}

impl<R: Row<false> + ?Sized> KnownItems<R> for Type<R> {}

pub trait KnownItemsMut<R: Row<true> + ?Sized> {
    #[inline]
    fn __cenju_items_mut<'a>(&self, container: &'a mut R) -> &'a mut [R::Item] {
        // SAFETY: the pointer comes from an exclusive reference, which the result borrows.
        unsafe { &mut *R::items(container) }
    }
}

impl<R: Row<true> + ?Sized> KnownItemsMut<R> for Type<R> {}

pub trait KnownVec<T> {
    #[inline]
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
    #[inline]
    fn __cenju_is_container(&self) -> bool {
        false
    }

    #[inline]
    fn __cenju_measurable<'a>(&self, _: &'a R, _: bool) -> Option<&'a Unmeasured> {
        None
    }

    #[inline]
    fn __cenju_is_buffer(&self) -> bool {
        false
    }

    #[inline]
    fn __cenju_is_array(&self) -> bool {
        false
    }

    #[inline]
    fn __cenju_is_made_by(&self, _: &str) -> bool {
        false
    }

    #[inline]
    fn __cenju_length(&self, _: &R) -> Option<usize> {
        None
    }

    fn __cenju_items<'a>(&self, _: &'a R) -> &'a [()] {
        super::witness::never()
    }

    fn __cenju_items_mut<'a>(&self, _: &'a mut R) -> &'a mut [()] {
        super::witness::never()
    }

    #[inline]
    fn __cenju_vec<'a>(&self, _: &'a mut R, what: &'static str) -> Result<&'a mut Vec<()>, Reason> {
        Err(Reason::ForeignMethod(what))
    }
}

impl<R: ?Sized> Foreign<R> for &Type<R> {}

/// Room for what a region will push. If there is none, the original code finds that out.
#[inline]
pub fn spare<T>(
    vec: &mut Vec<T>,
    count: usize,
    is_collected: bool,
) -> Result<&mut [MaybeUninit<T>], Reason> {
    let (reason, needed) =
        ("there is no memory for what the loop pushes", vec.len().saturating_add(count));
    // Pushes would grow it once as `reserve` does, and then double it each time.
    if needed > vec.capacity() && !is_collected {
        guard(vec.try_reserve(vec.capacity() - vec.len() + 1).is_ok(), reason)?;
    }
    let mut capacity = if is_collected { needed } else { vec.capacity() };
    while capacity < needed {
        capacity = capacity.saturating_mul(2);
    }
    guard(vec.try_reserve_exact(capacity - vec.len()).is_ok(), reason)?;
    Ok(&mut vec.spare_capacity_mut()[..count])
}

/// Panics as indexing does.
#[cold]
#[track_caller]
pub fn bad_index(subscript: usize, length: usize) -> ! {
    panic!("index out of bounds: the len is {length} but the index is {subscript}")
}

/// Stands for an accessor's assertion in code that only names types.
pub fn require(_: bool) {}

/// A slice on which a failed operation is repeated, for the sake of its own panic.
#[cold]
pub fn blank(length: usize) -> &'static mut [()] {
    // SAFETY: a slice of `()` takes up no memory, so it overlaps nothing.
    unsafe { std::slice::from_raw_parts_mut(std::ptr::dangling_mut(), length) }
}

/// A subscript that a probe has shown to be a `usize`.
#[inline]
pub fn subscript<Key>(key: Key) -> usize {
    read_as(&key).unwrap_or_else(|| super::witness::never())
}

impl Int {
    /// What a call such as `len()` gave, unless that is not the true length.
    #[inline(always)]
    pub fn length<T>(
        claimed: &T,
        actual: Option<usize>,
        otherwise: &'static str,
    ) -> Result<Self, Reason> {
        let claimed = read_as::<usize, T>(claimed).ok_or(Reason::Stated(otherwise))?;
        guard(actual.is_none_or(|actual| actual == claimed), otherwise)?;
        Self::parameter(claimed.try_into().ok(), "a length")
    }
}

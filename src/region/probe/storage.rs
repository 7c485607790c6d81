//! The containers whose indexing is known: slices, arrays and `Vec`s, nested to any mix.
//!
//! Only the standard library's pointers may lead to one, since a user's `Deref` could do anything.
//! `WRITE` says whether the pointers are to allow writing.

use std::borrow::Cow;
use std::cell::{Ref, RefMut};
use std::rc::Rc;
use std::sync::{Arc, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

use crate::region::Int;

/// Borrows a container, or reborrows a `&mut` to one. It runs no `Deref`.
pub trait Whole {
    #[inline]
    fn __cenju_whole_mut(&mut self) -> &mut Self {
        self
    }
}

impl<C: ?Sized> Whole for C {}

/// One level of a container.
///
/// # Safety
///
/// `items` gives exactly what indexing would reach. If `FIXED` is `Some(n)`, `Self` is laid out as `[Item; n]`.
pub unsafe trait Row<const WRITE: bool> {
    type Item;
    const FIXED: Option<usize> = None;
    /// Whether the items lie inside it, and not behind a pointer.
    const IS_INLINE: bool = false;

    /// # Safety
    ///
    /// `row` comes from a live reference, which is exclusive if `WRITE`.
    unsafe fn items(row: *mut Self) -> *mut [Self::Item];
}

// SAFETY: a slice is its own items.
unsafe impl<T, const WRITE: bool> Row<WRITE> for [T] {
    type Item = T;
    const IS_INLINE: bool = true;

    #[inline]
    unsafe fn items(row: *mut Self) -> *mut [T] {
        row
    }
}

// SAFETY: an array is its own items.
unsafe impl<T, const N: usize, const WRITE: bool> Row<WRITE> for [T; N] {
    type Item = T;
    const FIXED: Option<usize> = Some(N);
    const IS_INLINE: bool = true;

    #[inline]
    unsafe fn items(row: *mut Self) -> *mut [T] {
        row
    }
}

/// Implements `Row` for a standard pointer to a row, which indexing dereferences.
macro_rules! pointers {
    ($([$($generics:tt)*] $pointer:ty => $target:ty, $write:tt, ($($borrow:tt)+), $from:ident;)*) => {$(
        // SAFETY: these types index as their targets do.
        unsafe impl<$($generics)*> Row<$write> for $pointer {
            type Item = <$target as Row<$write>>::Item;

            #[inline]
            unsafe fn items(row: *mut Self) -> *mut [Self::Item] {
                // SAFETY: the caller's reference allows this borrow, and so the target's.
                unsafe {
                    let pointer = $($borrow)+ *row;
                    let target = $($borrow)+ **pointer;
                    <$target as Row<$write>>::items(std::ptr::$from(target) as *mut $target)
                }
            }
        }
    )*};
}

pointers! {
    [T] Vec<T> => [T], false, (&), from_ref;
    [T] Vec<T> => [T], true, (&mut), from_mut;
    [R: Row<false> + ?Sized] Box<R> => R, false, (&), from_ref;
    [R: Row<true> + ?Sized] Box<R> => R, true, (&mut), from_mut;
    [R: Row<false> + ?Sized] &mut R => R, false, (&), from_ref;
    [R: Row<true> + ?Sized] &mut R => R, true, (&mut), from_mut;
    [R: Row<false> + ?Sized] &R => R, false, (&), from_ref;
    [R: Row<false> + ?Sized] Rc<R> => R, false, (&), from_ref;
    [R: Row<false> + ?Sized] Arc<R> => R, false, (&), from_ref;
    [T: Clone] Cow<'_, [T]> => [T], false, (&), from_ref;
    [R: Row<false> + ?Sized] Ref<'_, R> => R, false, (&), from_ref;
    [R: Row<false> + ?Sized] RefMut<'_, R> => R, false, (&), from_ref;
    [R: Row<true> + ?Sized] RefMut<'_, R> => R, true, (&mut), from_mut;
    [R: Row<false> + ?Sized] MutexGuard<'_, R> => R, false, (&), from_ref;
    [R: Row<true> + ?Sized] MutexGuard<'_, R> => R, true, (&mut), from_mut;
    [R: Row<false> + ?Sized] RwLockReadGuard<'_, R> => R, false, (&), from_ref;
    [R: Row<false> + ?Sized] RwLockWriteGuard<'_, R> => R, false, (&), from_ref;
    [R: Row<true> + ?Sized] RwLockWriteGuard<'_, R> => R, true, (&mut), from_mut;
}

/// Rows nested `DEPTH` deep.
///
/// # Safety
///
/// Each item does what it says: views compute addresses from them.
pub unsafe trait Grid<const DEPTH: usize, const WRITE: bool>: Row<WRITE> {
    type Element;
    /// Whether every level below this one is an array, so that all elements lie side by side.
    const DENSE: bool;
    /// Whether no level has a pointer.
    const ARE_ALL_INLINE: bool;

    /// Writes the lengths of the levels below this one. Only if `DENSE`.
    fn dense_extents(below: &mut [usize]);

    /// The element's distance in bytes from the first. Only if `DENSE`.
    fn dense_offset(subscripts: &[Int]) -> usize;

    /// Shows `visit` every row, outer ones first: how many levels lie below it, its length, and
    /// where it starts. Stops at the first error.
    ///
    /// # Safety
    ///
    /// As for [`Row::items`].
    unsafe fn walk<E>(
        grid: *mut Self,
        visit: &mut impl FnMut(usize, usize, *mut Self::Element) -> Result<(), E>,
    ) -> Result<(), E>;
}

// SAFETY: a row's items lie side by side.
unsafe impl<R: Row<WRITE> + ?Sized, const WRITE: bool> Grid<1, WRITE> for R {
    type Element = R::Item;
    const DENSE: bool = true;
    const ARE_ALL_INLINE: bool = R::IS_INLINE;

    #[inline]
    fn dense_extents(_: &mut [usize]) {}

    #[inline]
    fn dense_offset(subscripts: &[Int]) -> usize {
        subscripts[0].0 as usize * size_of::<R::Item>()
    }

    #[inline]
    unsafe fn walk<E>(
        grid: *mut Self,
        visit: &mut impl FnMut(usize, usize, *mut R::Item) -> Result<(), E>,
    ) -> Result<(), E> {
        // SAFETY: the contract is the same.
        let items = unsafe { R::items(grid) };
        visit(0, items.len(), items.cast())
    }
}

macro_rules! grids {
    ($($depth:literal over $below:literal),*) => {$(
        // SAFETY: by `Row`'s contract, rows of a fixed length are arrays, and lie side by side.
        unsafe impl<R, const WRITE: bool> Grid<$depth, WRITE> for R
        where
            R: Row<WRITE, Item: Grid<$below, WRITE>> + ?Sized,
        {
            type Element = <R::Item as Grid<$below, WRITE>>::Element;
            const DENSE: bool =
                <R::Item as Row<WRITE>>::FIXED.is_some() && <R::Item as Grid<$below, WRITE>>::DENSE;
            const ARE_ALL_INLINE: bool =
                R::IS_INLINE && <R::Item as Grid<$below, WRITE>>::ARE_ALL_INLINE;

            #[inline]
            fn dense_extents(below: &mut [usize]) {
                below[0] = <R::Item as Row<WRITE>>::FIXED.unwrap_or(0);
                <R::Item as Grid<$below, WRITE>>::dense_extents(&mut below[1..]);
            }

            #[inline]
            fn dense_offset(subscripts: &[Int]) -> usize {
                subscripts[0].0 as usize * size_of::<R::Item>()
                    + <R::Item as Grid<$below, WRITE>>::dense_offset(&subscripts[1..])
            }

            unsafe fn walk<E>(
                grid: *mut Self,
                visit: &mut impl FnMut(usize, usize, *mut Self::Element) -> Result<(), E>,
            ) -> Result<(), E> {
                // SAFETY: the contract is the same.
                let rows = unsafe { R::items(grid) };
                visit($below, rows.len(), rows.cast())?;
                (0..rows.len()).try_for_each(|index| {
                    // SAFETY: the row is in bounds, and is borrowed as its container is.
                    unsafe { <R::Item as Grid<$below, WRITE>>::walk(rows.cast::<R::Item>().add(index), visit) }
                })
            }
        }
    )*};
}

grids!(2 over 1, 3 over 2, 4 over 3, 5 over 4, 6 over 5);

//! Copies of an array that one PE has to itself, and references to the whole of one.

use std::mem::{MaybeUninit, transmute_copy};
use std::ops::Range;

use super::view::{Absent, Layout, Map, Subarray, View};
use crate::region::Int;
use crate::region::probe::Type;
use crate::region::team::Worker;

/// Room for all the elements of an array, row after row.
pub struct Scratch<E, M> {
    first: *mut E,
    rows: Vec<*mut E>,
    _memory: M,
}

type Private<E> = Scratch<E, Vec<MaybeUninit<E>>>;

impl Worker<'_> {
    /// `None` if this PE is alone, and so needs no copy.
    ///
    /// # Safety
    ///
    /// As for [`View::refresh`].
    pub unsafe fn copy_of<L: Layout<DEPTH>, const DEPTH: usize>(
        self,
        view: View<'_, L, DEPTH, true>,
    ) -> Option<Private<L::Element>> {
        self.0?;
        let copy = Some(view.room(view.length(0)));
        // SAFETY: the contract is the same, and the room has just been made for this view.
        unsafe { view.refresh(&copy) };
        copy
    }
}

impl<L: Layout<DEPTH>, const DEPTH: usize, const WRITE: bool> View<'_, L, DEPTH, WRITE> {
    /// For a copy of so many of its rows, whose elements have no values yet.
    pub(crate) fn room(self, rows: usize) -> Private<L::Element> {
        let Map { mut extents, rows: listed, .. } = self.0;
        let listed = &listed[..listed.len() / extents[0].max(1) * rows];
        extents[0] = rows;
        let mut memory = Box::new_uninit_slice(extents.iter().product()).into_vec();
        Self(Map { extents, rows: listed, ..self.0 }).lay_out(memory.as_mut_ptr().cast(), memory)
    }

    /// `first` is in `memory`, with room after it for all the elements.
    pub(crate) fn lay_out<M>(self, first: *mut L::Element, memory: M) -> Scratch<L::Element, M> {
        let width = self.0.extents[DEPTH - 1];
        let rows = (0..self.0.rows.len()).map(|row| first.wrapping_add(row * width)).collect();
        Scratch { first, rows, _memory: memory }
    }

    /// Gives `copy` the array's present elements.
    ///
    /// # Safety
    ///
    /// `copy` was made for these extents, and nothing else is using it. The elements are `Copy` and
    /// `Sync`, and no PE writes the array meanwhile.
    pub unsafe fn refresh(self, copy: &Option<Private<L::Element>>) {
        // SAFETY: the contract is the same.
        copy.iter().for_each(|copy| unsafe { self.copy_rows(0..self.length(0), copy) });
    }

    /// The same, for the elements whose first subscripts are among `rows`. They go to the start of `copy`.
    ///
    /// # Safety
    ///
    /// As for [`Self::refresh`], for those elements. The rows are in bounds.
    pub(crate) unsafe fn copy_rows(self, rows: Range<usize>, copy: &Private<L::Element>) {
        let mut next = copy.first;
        // SAFETY: each run is in bounds, and its elements lie side by side in the array, as they do
        // in the copy's own memory.
        self.each_run(rows, |first, length| unsafe {
            next.copy_from_nonoverlapping(L::locate(&self.0, first), length);
            next = next.add(length);
        });
    }

    /// Goes through some rows in row-major order. Each run of elements that lie side by side is given
    /// by its first subscripts and its length.
    #[inline(always)]
    pub(crate) fn each_run(self, rows: Range<usize>, mut visit: impl FnMut([Int; DEPTH], usize)) {
        let (mut extents, mut first) = (self.0.extents, [Int(0); DEPTH]);
        (extents[0], first[0]) = (rows.len(), Int(rows.start as i64));
        let width = if L::is_dense(&self.0) { extents[DEPTH - 1].max(1) } else { 1 };
        for _ in 0..extents.iter().product::<usize>() / width {
            visit(first, width);
            let mut step = width as i64;
            for level in (0..DEPTH).rev() {
                first[level].0 += step;
                if level == 0 || first[level] < self.extent(level) {
                    break;
                }
                (first[level].0, step) = (0, 1);
            }
        }
    }

    /// # Safety
    ///
    /// `scratch` was made for these extents, and all that is used of its elements is valid.
    #[inline(always)]
    pub unsafe fn onto<'s, M>(
        self,
        scratch: &'s Scratch<L::Element, M>,
    ) -> View<'s, L, DEPTH, WRITE> {
        let extents = self.0.extents;
        let strides = std::array::from_fn(|level| extents[level + 1..].iter().product());
        View(Map {
            extents,
            first: scratch.first,
            strides,
            rows: &scratch.rows,
            subarray: Subarray::WHOLE,
        })
    }
}

impl<T> Type<T> {
    /// Makes the reference that a call expects from a reference to a slice.
    ///
    /// # Safety
    ///
    /// `items` refers to a `[E]`, and `T` is a reference that allows no more, to a `[E]` or to an
    /// array of just that many. It is used no longer than `items` could be.
    #[inline(always)]
    pub unsafe fn refer_to<E>(self, items: impl Into<std::ptr::NonNull<[E]>>) -> T {
        let items = items.into();
        // SAFETY: a reference has the layout of a pointer to its target, which is wide for a slice.
        unsafe {
            if size_of::<T>() == size_of_val(&items) {
                transmute_copy(&items)
            } else {
                transmute_copy(&items.cast::<E>())
            }
        }
    }
}

/// The type of the items behind a reference to a slice or an array.
pub trait ListItem<E> {
    #[inline(always)]
    fn __cenju_list_item(&self) -> Type<E> {
        Type::UNKNOWN
    }
}

impl<E> ListItem<E> for Type<&[E]> {}
impl<E> ListItem<E> for Type<&mut [E]> {}
impl<E, const N: usize> ListItem<E> for Type<&[E; N]> {}
impl<E, const N: usize> ListItem<E> for Type<&mut [E; N]> {}

/// The number and the type of an array's items.
pub trait ArrayItems<E> {
    fn __cenju_peel(&self) -> (usize, Type<E>);
}

impl<E, const N: usize> ArrayItems<E> for Type<[E; N]> {
    #[inline(always)]
    fn __cenju_peel(&self) -> (usize, Type<E>) {
        (N, Type::UNKNOWN)
    }
}

/// The answers for every other type. No subscript is in bounds, and no item is of this type.
pub trait NoItems {
    #[inline(always)]
    fn __cenju_peel(&self) -> (usize, Type<Absent>) {
        (0, Type::UNKNOWN)
    }

    #[inline(always)]
    fn __cenju_list_item(&self) -> Type<Absent> {
        Type::UNKNOWN
    }
}

impl<T: ?Sized> NoItems for &Type<T> {}

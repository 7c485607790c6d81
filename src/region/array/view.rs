//! A PE's way to the elements of an array that all PEs share.
//!
//! The `unsafe fn`s here share one contract, which the compiler's schedule and guards fulfil:
//!
//! 1. Each subscript is within the view's extent in its dimension. If the array is divided among ranks, this one owns
//!    the element, or a transfer has brought it here.
//! 2. While the result is in use, no other PE writes those elements, nor reads them if they are
//!    being written. This PE reaches the elements of a [`Window`](super::window::Window) through the window alone.
//! 3. A [`Type`] that is passed is that of the elements. The user's code is typed by it, and so
//!    compiles even for a container that a region cannot use. Lifetimes are not compared, so a
//!    reference that is stored must point where it does in the original code.

use std::any::Any;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::slice_from_raw_parts_mut;

use crate::region::probe::{Field, Type};
use crate::region::{Int, Reason};

/// Where an array's elements lie. A [`Layout`] says which fields count.
pub struct Map<'a, E, const DEPTH: usize> {
    pub(crate) extents: [usize; DEPTH],
    pub(crate) first: *mut E,
    /// In elements. A negative one has wrapped.
    pub(crate) strides: [usize; DEPTH],
    /// The first element of each innermost row.
    pub(crate) rows: &'a [*mut E],
    pub(crate) subarray: Subarray<'a, DEPTH>,
}

/// The part of a `DistArray` that is in this rank's memory.
#[derive(Clone, Copy)]
pub(crate) struct Subarray<'a, const DEPTH: usize> {
    /// The subscripts of the first element in that memory.
    pub(crate) origin: [usize; DEPTH],
    /// The rank's `Share`, unless it has the whole array.
    pub(crate) share: Option<&'a (dyn Any + Sync)>,
}

impl<const DEPTH: usize> Subarray<'_, DEPTH> {
    pub(crate) const WHOLE: Self = Self { origin: [0; DEPTH], share: None };
}

impl<E, const DEPTH: usize> Map<'_, E, DEPTH> {
    /// Points it at a box in row-major order, given by its address, its origin and its lengths.
    #[inline(always)]
    pub(crate) fn place(
        &mut self,
        (first, origin, lengths): (*mut u8, [usize; DEPTH], [usize; DEPTH]),
    ) {
        (self.first, self.subarray.origin) = (first.cast(), origin);
        self.strides = std::array::from_fn(|level| lengths[level + 1..].iter().product());
    }
}

/// How the user wrote the subscripts of an element.
#[derive(Clone, Copy)]
pub enum Brackets {
    /// `a[i][j]`
    Chained,
    /// `a[(i, j)]`
    Tuple,
    /// `a[[i, j]]`
    Array,
}

/// How subscripts become an address.
///
/// # Safety
///
/// The elements of an innermost row lie side by side if it is dense. In an array that may be written, different
/// subscripts locate different elements. If there is a `distance`, all elements are in one allocation, in row-major order.
pub unsafe trait Layout<const DEPTH: usize> {
    type Element;
    /// Whether the elements lie inside the container itself.
    const IS_INLINE: bool = false;
    const IS_DIST_ARRAY: bool = false;

    #[inline(always)]
    fn is_dense(_: &Map<'_, Self::Element, DEPTH>) -> bool {
        true
    }

    /// The bytes from an element to the one whose subscripts are greater by so much, if that is the same everywhere.
    #[inline(always)]
    fn distance(_: [Int; DEPTH]) -> Option<usize> {
        None
    }

    /// Panics as the container's own indexing does. `subscripts` are those in one pair of brackets,
    /// and `extents` begin at the first of their dimensions.
    #[track_caller]
    fn out_of_bounds(_: Brackets, subscripts: &[usize], extents: &[usize]) -> ! {
        crate::region::bad_index(subscripts[0], extents[0])
    }

    /// # Safety
    ///
    /// Rule 1, for a map that was made for this layout.
    unsafe fn locate(
        map: &Map<'_, Self::Element, DEPTH>,
        subscripts: [Int; DEPTH],
    ) -> *mut Self::Element;
}

/// The layout of a container that a region cannot use. No such view is ever made.
pub enum Absent {}

// SAFETY: nothing is located.
unsafe impl<const DEPTH: usize> Layout<DEPTH> for Absent {
    type Element = ();

    unsafe fn locate(_: &Map<'_, (), DEPTH>, _: [Int; DEPTH]) -> *mut () {
        crate::region::never()
    }
}

pub struct View<'a, L: Layout<DEPTH>, const DEPTH: usize, const WRITE: bool>(
    pub(crate) Map<'a, L::Element, DEPTH>,
);

// SAFETY: a view reaches nothing but elements, and those only through functions whose callers have
// found them to be `Send` and `Sync`, and keep rule 2.
unsafe impl<L: Layout<DEPTH>, const DEPTH: usize, const WRITE: bool> Sync
    for View<'_, L, DEPTH, WRITE>
{
}

impl<L: Layout<DEPTH>, const DEPTH: usize, const WRITE: bool> Copy for View<'_, L, DEPTH, WRITE> {}

impl<L: Layout<DEPTH>, const DEPTH: usize, const WRITE: bool> Clone for View<'_, L, DEPTH, WRITE> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<E, const DEPTH: usize> Copy for Map<'_, E, DEPTH> {}

impl<E, const DEPTH: usize> Clone for Map<'_, E, DEPTH> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, L: Layout<DEPTH>, const DEPTH: usize, const WRITE: bool> View<'a, L, DEPTH, WRITE> {
    #[inline(always)]
    pub fn extent(self, dimension: usize) -> Int {
        Int::of_list(self.0.extents[dimension])
    }

    #[inline(always)]
    pub fn length(self, dimension: usize) -> usize {
        self.0.extents[dimension]
    }

    #[inline(always)]
    pub fn is_inline(self) -> bool {
        L::IS_INLINE
    }

    #[inline(always)]
    pub(super) fn debug_assert_has(self, subscripts: [Int; DEPTH]) {
        debug_assert!(
            (0..DEPTH).all(|level| (subscripts[level].0 as usize) < self.0.extents[level]),
            "a guard is missing"
        );
    }

    /// The size of all the elements. It saturates.
    #[inline(always)]
    pub fn bytes(self) -> usize {
        self.0.extents.into_iter().fold(size_of::<L::Element>(), usize::saturating_mul)
    }

    /// Of so many of the parts that two subscripts name.
    #[inline]
    pub fn bytes_in_rows(self, rows: usize) -> usize {
        self.0
            .extents
            .into_iter()
            .skip(2)
            .fold(rows * size_of::<L::Element>(), usize::saturating_mul)
    }

    /// Establishes rule 3, and that the elements can be used from other threads.
    #[inline]
    pub fn shares<T: ?Sized>(
        self,
        ty: Type<T>,
        array: &'static str,
        element: &'static str,
    ) -> Result<(), Reason> {
        if !ty.is_same(Type::<L::Element>::UNKNOWN) {
            return Err(Reason::ForeignArray(array));
        }
        ty.shareable(element).map(drop)
    }

    /// Whether each of some fields of an element can be borrowed on its own.
    #[inline(always)]
    pub fn has_ordinary_fields<const N: usize>(
        self,
        fields: impl FnOnce(*const ()) -> [Field; N],
    ) -> bool {
        let sample = MaybeUninit::<L::Element>::uninit();
        Field::are_ordinary::<L::Element>(&fields(sample.as_ptr().cast()))
    }

    /// Where in an element a field lies.
    #[inline(always)]
    pub fn bytes_of(self, field: impl FnOnce(*const ()) -> Field) -> Range<usize> {
        let sample = MaybeUninit::<L::Element>::uninit();
        let (Range { start, end }, first) =
            (field(sample.as_ptr().cast()).bytes, sample.as_ptr().addr());
        start - first..end - first
    }

    /// For reaching a field without borrowing the rest of the element.
    ///
    /// # Safety
    ///
    /// Rules 1 and 3.
    #[inline(always)]
    pub unsafe fn pointer<T: ?Sized>(self, _: Type<T>, subscripts: [Int; DEPTH]) -> *mut T {
        self.debug_assert_has(subscripts);
        // SAFETY: by rule 1 there is such an element, and by rule 3 the pointers are of one type.
        unsafe { retype(L::locate(&self.0, subscripts)) }
    }

    /// # Safety
    ///
    /// See the module.
    #[inline(always)]
    pub unsafe fn at<T: ?Sized>(self, ty: Type<T>, subscripts: [Int; DEPTH]) -> &'a T {
        // SAFETY: by rule 2 nothing writes the element meanwhile.
        unsafe { &*self.pointer(ty, subscripts) }
    }

    /// The `length` elements of one row that begin at `first`.
    ///
    /// # Safety
    ///
    /// See the module. The rules hold for each of the elements.
    #[inline(always)]
    pub unsafe fn run(self, first: [Int; DEPTH], length: usize) -> &'a [L::Element] {
        // SAFETY: by rule 2 nothing writes the elements meanwhile.
        unsafe { &*self.locate_run(first, length) }
    }

    #[inline(always)]
    unsafe fn locate_run(self, first: [Int; DEPTH], length: usize) -> *mut [L::Element] {
        let left = self.0.extents[DEPTH - 1].checked_sub(first[DEPTH - 1].0 as usize);
        assert!(left >= Some(length) && L::is_dense(&self.0), "a guard is missing");
        let first = match length {
            0 => std::ptr::dangling_mut(),
            // SAFETY: by rule 1 there is such an element.
            _ => unsafe { L::locate(&self.0, first) },
        };
        slice_from_raw_parts_mut(first, length)
    }

    /// Checks the subscripts in one pair of brackets, from `dimension` on, as indexing does, unless
    /// an earlier test has shown that they are in bounds.
    #[inline(always)]
    #[track_caller]
    pub fn within<const N: usize>(
        self,
        is_known: bool,
        brackets: Brackets,
        dimension: usize,
        subscripts: [usize; N],
    ) -> [Int; N] {
        let (mut checked, mut level) = ([Int(0); N], 0);
        while level < N {
            if !is_known && subscripts[level] >= self.0.extents[dimension + level] {
                self.out_of_bounds(brackets, dimension, subscripts);
            }
            checked[level] = Int(subscripts[level] as i64);
            level += 1;
        }
        checked
    }

    #[inline(always)]
    #[track_caller]
    pub fn out_of_bounds<const N: usize>(
        self,
        brackets: Brackets,
        dimension: usize,
        subscripts: [usize; N],
    ) -> ! {
        // A reference into the view would make the loop keep all of it in memory.
        let extents: [usize; DEPTH] = std::array::from_fn(|level| self.0.extents[level]);
        L::out_of_bounds(brackets, &subscripts, &extents[dimension..])
    }

    /// Checks a subscript where it must not panic.
    #[inline(always)]
    pub fn position<Key>(self, dimension: usize, subscript: Key) -> Option<Int> {
        let subscript = crate::region::integer_of(&subscript)?;
        (usize::try_from(subscript).ok()? < self.0.extents[dimension]).then_some(Int(subscript))
    }

    /// Whether the elements are integers that never fall, from 0 or more to `most` or less.
    ///
    /// # Safety
    ///
    /// The array has one dimension, and nothing writes it meanwhile.
    #[inline]
    pub unsafe fn is_ascending(self, most: Int) -> bool {
        let Ok(integer) = Type::<L::Element>::UNKNOWN.integer("") else { return false };
        let at = |place: usize| {
            // SAFETY: the subscript is in bounds, and the element is not being written.
            integer.widen(unsafe { &*L::locate(&self.0, [Int(place as i64); DEPTH]) })
        };
        let Some(last) = self.length(0).checked_sub(1) else { return true };
        // With no early exit, the loop gets vectors.
        at(0) >= 0
            && at(last) <= most.0.into()
            && (0..last).fold(true, |holds, place| holds & (at(place) <= at(place + 1)))
    }

    /// Whether `test` holds for the subscripts of every element, unless there are more than `most`.
    #[inline]
    pub fn all(
        self,
        most: usize,
        test: impl Fn([Int; DEPTH]) -> Result<(), Reason>,
    ) -> Result<(), Reason> {
        let count = self.0.extents.into_iter().fold(1, usize::saturating_mul);
        if count > most {
            return Err(Reason::TooLittleWork);
        }
        let mut subscripts = [Int(0); DEPTH];
        for _ in 0..count {
            test(subscripts)?;
            for level in (0..DEPTH).rev() {
                subscripts[level].0 += 1;
                if subscripts[level] < self.extent(level) {
                    break;
                }
                subscripts[level].0 = 0;
            }
        }
        Ok(())
    }
}

impl<'a, L: Layout<DEPTH>, const DEPTH: usize> View<'a, L, DEPTH, true> {
    /// # Safety
    ///
    /// See the module.
    #[inline(always)]
    pub unsafe fn at_mut<T: ?Sized>(self, ty: Type<T>, subscripts: [Int; DEPTH]) -> &'a mut T {
        // SAFETY: by rule 2 nothing else uses the element meanwhile.
        unsafe { &mut *self.pointer(ty, subscripts) }
    }

    /// # Safety
    ///
    /// As for [`Self::run`].
    #[inline(always)]
    pub unsafe fn run_mut(self, first: [Int; DEPTH], length: usize) -> &'a mut [L::Element] {
        // SAFETY: by rule 2 nothing else uses the elements meanwhile.
        unsafe { &mut *self.locate_run(first, length) }
    }
}

/// Unlike `transmute_copy`, this keeps the pointer out of memory.
///
/// # Safety
///
/// `T` is sized.
#[inline(always)]
pub(crate) unsafe fn retype<E, T: ?Sized>(from: *mut E) -> *mut T {
    union Pointer<E, T: ?Sized> {
        from: *mut E,
        to: *mut T,
    }
    // SAFETY: both pointers are thin.
    unsafe { Pointer { from }.to }
}

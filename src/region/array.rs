//! Lends a user's array to every PE at once.
//!
//! The `unsafe fn`s here share one contract, which the compiler's plan and guards fulfil:
//!
//! 1. Each subscript is within the view's extent in its dimension.
//! 2. While the result is in use, no other PE writes those elements, nor reads them if they are
//!    being written. This PE reaches the elements of a [`Window`] through the window alone.

use std::convert::Infallible;
use std::marker::PhantomData;

use super::storage::Grid;
use super::witness::always_copy;
use super::{Int, Reason, Type};

/// The type of a container that is indexed `DEPTH` deep to reach a `T`.
pub struct ArrayType<C: ?Sized, T: ?Sized, const DEPTH: usize, const WRITE: bool>(
    PhantomData<(Type<C>, Type<T>)>,
);

impl<C: ?Sized, T: ?Sized, const DEPTH: usize, const WRITE: bool> ArrayType<C, T, DEPTH, WRITE> {
    #[inline(always)]
    pub fn of(_: &C, _: Type<T>) -> Self {
        Self(PhantomData)
    }
}

pub trait KnownArray<C: Grid<DEPTH, WRITE> + ?Sized, const DEPTH: usize, const WRITE: bool> {
    #[inline(always)]
    fn __cenju_lender(&self, what: &'static str) -> Result<Lender<C, DEPTH, WRITE>, Reason> {
        Type::<C::Element>::UNKNOWN.primitive(what).map_err(|_| Reason::ForeignArray(what))?;
        Ok(Lender { what, container: PhantomData })
    }
}

impl<C, T, const DEPTH: usize, const WRITE: bool> KnownArray<C, DEPTH, WRITE>
    for ArrayType<C, T, DEPTH, WRITE>
where
    C: Grid<DEPTH, WRITE, Element = T> + ?Sized,
{
}

pub trait ForeignArray<T: ?Sized> {
    #[inline(always)]
    fn __cenju_lender(&self, what: &'static str) -> Result<Absent<T>, Reason> {
        Err(Reason::ForeignArray(what))
    }
}

impl<C: ?Sized, T: ?Sized, const DEPTH: usize, const WRITE: bool> ForeignArray<T>
    for &ArrayType<C, T, DEPTH, WRITE>
{
}

/// Proof that `C` is a known container of primitives.
pub struct Lender<C: ?Sized, const DEPTH: usize, const WRITE: bool> {
    what: &'static str,
    container: PhantomData<Type<C>>,
}

impl<C: Grid<DEPTH, false> + ?Sized, const DEPTH: usize> Lender<C, DEPTH, false> {
    #[inline(always)]
    pub fn lend(
        self,
        container: &C,
        most_rows: usize,
    ) -> Result<Loan<'_, C, DEPTH, false>, Reason> {
        // SAFETY: the loan keeps the borrow, and is not for writing.
        unsafe { Loan::new(std::ptr::from_ref(container).cast_mut(), most_rows, self.what) }
    }
}

impl<C: Grid<DEPTH, true> + ?Sized, const DEPTH: usize> Lender<C, DEPTH, true> {
    #[inline(always)]
    pub fn lend(
        self,
        container: &mut C,
        most_rows: usize,
    ) -> Result<Loan<'_, C, DEPTH, true>, Reason> {
        // SAFETY: the loan keeps the exclusive borrow.
        unsafe { Loan::new(container, most_rows, self.what) }
    }
}

/// A borrowed, rectangular array.
pub struct Loan<'a, C: Grid<DEPTH, WRITE> + ?Sized, const DEPTH: usize, const WRITE: bool> {
    extents: [usize; DEPTH],
    /// The first element, if the array is dense.
    first: *mut C::Element,
    /// Otherwise, the first element of each innermost row.
    rows: Vec<*mut C::Element>,
    borrow: PhantomData<&'a ()>,
}

impl<C: Grid<DEPTH, WRITE> + ?Sized, const DEPTH: usize, const WRITE: bool>
    Loan<'_, C, DEPTH, WRITE>
{
    /// Gives up on listing more than `most_rows`, since a loop may use few rows of many.
    ///
    /// # Safety
    ///
    /// As for [`Row::items`](super::storage::Row::items), for as long as the loan lives.
    #[inline(always)]
    unsafe fn new(container: *mut C, most_rows: usize, what: &'static str) -> Result<Self, Reason> {
        let (mut extents, mut rows) = ([0; DEPTH], Vec::new());
        if C::DENSE {
            // SAFETY: the contract is the same.
            let items = unsafe { C::items(container) };
            extents[0] = items.len();
            C::dense_extents(&mut extents[1..]);
            return Ok(Self { extents, first: items.cast(), rows, borrow: PhantomData });
        }

        let mut lengths = [None; DEPTH];
        let mut allowance = most_rows;
        let mut visit = |below: usize, length: usize, start| {
            if *lengths[DEPTH - 1 - below].get_or_insert(length) != length {
                return Err(Reason::Ragged(what));
            }
            if below == 0 {
                rows.push(start);
            } else {
                allowance = allowance.checked_sub(length).ok_or(Reason::TooLittleWork)?;
                rows.reserve(length);
            }
            Ok(())
        };
        // SAFETY: the contract is the same.
        unsafe { C::walk(container, &mut visit) }?;
        extents = lengths.map(Option::unwrap_or_default);
        Ok(Self { extents, first: std::ptr::null_mut(), rows, borrow: PhantomData })
    }

    #[inline(always)]
    pub fn __cenju_view(&self) -> View<'_, C, DEPTH, WRITE> {
        View { extents: self.extents, first: self.first, rows: &self.rows }
    }
}

/// Every PE's copy of a [`Loan`].
pub struct View<'a, C: Grid<DEPTH, WRITE> + ?Sized, const DEPTH: usize, const WRITE: bool> {
    extents: [usize; DEPTH],
    first: *mut C::Element,
    rows: &'a [*mut C::Element],
}

// SAFETY: a view reaches nothing but elements, which the lender has found to be primitive, and those only through
// functions that put rule 2 on the caller.
unsafe impl<C, const DEPTH: usize, const WRITE: bool> Sync for View<'_, C, DEPTH, WRITE> where
    C: Grid<DEPTH, WRITE> + ?Sized
{
}

impl<C: Grid<DEPTH, WRITE> + ?Sized, const DEPTH: usize, const WRITE: bool> Copy
    for View<'_, C, DEPTH, WRITE>
{
}

impl<C: Grid<DEPTH, WRITE> + ?Sized, const DEPTH: usize, const WRITE: bool> Clone
    for View<'_, C, DEPTH, WRITE>
{
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, C: Grid<DEPTH, WRITE> + ?Sized, const DEPTH: usize, const WRITE: bool>
    View<'a, C, DEPTH, WRITE>
{
    #[inline(always)]
    pub fn extent(self, dimension: usize) -> Int {
        Int(i64::try_from(self.extents[dimension])
            .map_or(Int::LIMIT, |extent| extent.min(Int::LIMIT)))
    }

    /// Checks a subscript that no guard could, and panics as indexing does.
    #[inline(always)]
    #[track_caller]
    pub fn within(self, dimension: usize, subscript: usize) -> Int {
        if subscript >= self.extents[dimension] {
            out_of_bounds(subscript, self.extents[dimension]);
        }
        Int(subscript as i64)
    }

    /// # Safety
    ///
    /// See the module.
    #[inline(always)]
    pub unsafe fn at(self, subscripts: [Int; DEPTH]) -> &'a C::Element {
        // SAFETY: by rule 1 this is an element, and by rule 2 nothing writes it meanwhile.
        unsafe { &*self.locate(subscripts) }
    }

    #[inline(always)]
    unsafe fn locate(self, subscripts: [Int; DEPTH]) -> *mut C::Element {
        let (mut row, mut dimension) = (0, 0);
        while dimension < DEPTH {
            let subscript = subscripts[dimension].0;
            debug_assert!(
                (subscript as u64) < self.extents[dimension] as u64,
                "a guard is missing"
            );
            if !C::DENSE && dimension + 1 < DEPTH {
                row = row * self.extents[dimension] + subscript as usize;
            }
            dimension += 1;
        }
        // SAFETY: by rule 1 the row is in the list, and the offset is inside its allocation.
        unsafe {
            if C::DENSE {
                self.first.byte_add(C::dense_offset(&subscripts))
            } else {
                self.rows.get_unchecked(row).add(subscripts[DEPTH - 1].0 as usize)
            }
        }
    }
}

impl<'a, C: Grid<DEPTH, true> + ?Sized, const DEPTH: usize> View<'a, C, DEPTH, true> {
    /// # Safety
    ///
    /// See the module.
    #[inline(always)]
    pub unsafe fn at_mut(self, subscripts: [Int; DEPTH]) -> &'a mut C::Element {
        // SAFETY: by rule 1 this is an element, and by rule 2 nothing else uses it meanwhile.
        unsafe { &mut *self.locate(subscripts) }
    }

    /// The `length` elements of one row that begin at `first`.
    ///
    /// # Safety
    ///
    /// See the module. The rules hold for each of the elements, and there is at least one.
    #[inline(always)]
    pub unsafe fn window(self, first: [Int; DEPTH], length: Int) -> Window<'a, C::Element> {
        debug_assert!(first[DEPTH - 1] + length <= self.extent(DEPTH - 1), "a guard is missing");
        // SAFETY: by rule 1 these are elements, and by rule 2 nothing else uses them meanwhile.
        Window(unsafe { std::slice::from_raw_parts_mut(self.locate(first), length.0 as usize) })
    }
}

#[cold]
#[track_caller]
fn out_of_bounds(subscript: usize, length: usize) -> ! {
    panic!("index out of bounds: the len is {length} but the index is {subscript}")
}

/// What an innermost loop writes of one row.
pub struct Window<'a, T>(&'a mut [T]);

impl<T> Window<'_, T> {
    /// Runs `body` where the optimiser knows that no other pointer reaches the window, which is
    /// what lets it use vectors. It learns that only from a `&mut` parameter of a function.
    #[inline(always)]
    pub fn apart<F: FnOnce(Window<'_, T>)>(self, body: F) {
        #[inline(always)]
        fn call<T, F: FnOnce(Window<'_, T>)>(elements: &mut [T], body: F) {
            body(Window(elements));
        }
        // The pointer hides the call from rustc's own inliner, which would forget the parameter.
        let call: fn(&mut [T], F) = call;
        call(self.0, body);
    }

    /// # Safety
    ///
    /// `offset` is less than the window's length, and is not negative.
    #[inline(always)]
    pub unsafe fn __cenju_at_mut(&mut self, offset: Int) -> &mut T {
        // SAFETY: the contract is the same.
        unsafe { self.0.get_unchecked_mut(offset.0 as usize) }
    }

    /// # Safety
    ///
    /// As for [`Self::__cenju_at_mut`].
    #[inline(always)]
    pub unsafe fn __cenju_at(&self, offset: Int) -> &T {
        // SAFETY: the contract is the same.
        unsafe { self.0.get_unchecked(offset.0 as usize) }
    }
}

/// What a failed probe would have returned. It has no values, but it has the methods of a lender,
/// a loan, a view and a window, so that the fast path compiles whenever the original does.
pub struct Absent<T: ?Sized>(Infallible, PhantomData<Type<T>>);

always_copy!(Absent);

impl<T: ?Sized> Absent<T> {
    pub fn lend<C>(self, _: C, _: usize) -> Result<Self, Reason> {
        Ok(self)
    }

    pub fn __cenju_view(self) -> Self {
        self
    }

    pub fn extent(self, _: usize) -> Int {
        match self.0 {}
    }

    pub fn within<Key>(self, _: usize, _: Key) -> Int {
        match self.0 {}
    }

    pub unsafe fn at<'a, S>(self, _: S) -> &'a mut T {
        match self.0 {}
    }

    pub unsafe fn at_mut<'a, S>(self, _: S) -> &'a mut T {
        match self.0 {}
    }

    pub unsafe fn __cenju_at<'a>(self, _: Int) -> &'a mut T {
        match self.0 {}
    }

    pub unsafe fn __cenju_at_mut<'a>(self, _: Int) -> &'a mut T {
        match self.0 {}
    }

    pub unsafe fn window<S>(self, _: S, _: Int) -> Self {
        self
    }

    pub fn apart(self, _: impl FnOnce(Self)) {}
}

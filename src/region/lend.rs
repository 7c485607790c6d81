//! Borrows a user's array for a region, if it is of a kind whose indexing is known.

use std::marker::PhantomData;

use super::view::{Absent, Layout, Map, View};
use super::{Reason, Type};

/// A container that the layout `Self` can describe.
///
/// # Safety
///
/// With the loan's map, `locate` gives elements of the container, and if `WRITE`, different ones for
/// different subscripts.
pub unsafe trait Lend<C: ?Sized, const DEPTH: usize, const WRITE: bool>:
    Layout<DEPTH> + Sized
{
    /// Gives up on listing more than `most_rows`, since a loop may use few rows of many.
    ///
    /// # Safety
    ///
    /// `container` comes from a reference that lives for `'a`, and is exclusive if `WRITE`.
    unsafe fn lend<'a>(
        container: *mut C,
        most_rows: usize,
        what: &'static str,
    ) -> Result<Loan<'a, Self, DEPTH, WRITE>, Reason>;
}

// SAFETY: it lends nothing.
unsafe impl<C: ?Sized, const DEPTH: usize, const WRITE: bool> Lend<C, DEPTH, WRITE> for Absent {
    #[inline]
    unsafe fn lend<'a>(
        _: *mut C,
        _: usize,
        what: &'static str,
    ) -> Result<Loan<'a, Self, DEPTH, WRITE>, Reason> {
        Err(Reason::ForeignArray(what))
    }
}

/// The type of a container, and how it is used. It is asked for a lender through `&&`, so that
/// method resolution tries standard containers, then ndarray's, and then [`ForeignArray`].
pub struct ArrayType<C: ?Sized, const DEPTH: usize, const WRITE: bool>(PhantomData<Type<C>>);

#[inline]
pub fn array<C: ?Sized, const DEPTH: usize, const WRITE: bool>(
    _: &C,
) -> ArrayType<C, DEPTH, WRITE> {
    ArrayType(PhantomData)
}

pub trait ForeignArray<const DEPTH: usize, const WRITE: bool> {
    #[inline]
    fn __cenju_lender(&self) -> Lender<Absent, DEPTH, WRITE> {
        Lender(PhantomData)
    }
}

impl<C: ?Sized, const DEPTH: usize, const WRITE: bool> ForeignArray<DEPTH, WRITE>
    for ArrayType<C, DEPTH, WRITE>
{
}

pub struct Lender<L, const DEPTH: usize, const WRITE: bool>(pub(super) PhantomData<Type<L>>);

impl<L, const DEPTH: usize> Lender<L, DEPTH, false> {
    #[inline]
    pub fn lend<'a, C: ?Sized>(
        self,
        container: &'a C,
        most_rows: usize,
        what: &'static str,
    ) -> Result<Loan<'a, L, DEPTH, false>, Reason>
    where
        L: Lend<C, DEPTH, false>,
    {
        // SAFETY: the loan keeps the borrow, and is not for writing.
        unsafe { L::lend(std::ptr::from_ref(container).cast_mut(), most_rows, what) }
    }
}

impl<L, const DEPTH: usize> Lender<L, DEPTH, true> {
    #[inline]
    pub fn lend<'a, C: ?Sized>(
        self,
        container: &'a mut C,
        most_rows: usize,
        what: &'static str,
    ) -> Result<Loan<'a, L, DEPTH, true>, Reason>
    where
        L: Lend<C, DEPTH, true>,
    {
        // SAFETY: the loan keeps the exclusive borrow.
        unsafe { L::lend(container, most_rows, what) }
    }
}

/// A borrowed, rectangular array. It owns what its views borrow.
pub struct Loan<'a, L: Layout<DEPTH>, const DEPTH: usize, const WRITE: bool> {
    pub(super) extents: [usize; DEPTH],
    pub(super) first: *mut L::Element,
    pub(super) strides: [usize; DEPTH],
    pub(super) rows: Vec<*mut L::Element>,
    pub(super) borrow: PhantomData<&'a ()>,
}

impl<L: Layout<DEPTH>, const DEPTH: usize, const WRITE: bool> Loan<'_, L, DEPTH, WRITE> {
    #[inline]
    pub fn __cenju_view(&self) -> View<'_, L, DEPTH, WRITE> {
        let Self { extents, first, strides, .. } = *self;
        View(Map { extents, first, strides, rows: &self.rows })
    }
}

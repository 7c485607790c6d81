//! Borrows a user's array for a region, if it is of a kind whose indexing is known.

use std::marker::PhantomData;

use super::view::{Absent, Layout, Map, Subarray, View};
use crate::region::Reason;
use crate::region::probe::Type;

/// A container that the layout `Self` can describe.
///
/// # Safety
///
/// With the map that `borrow` gives, `locate` gives elements of the container, and if `WRITE`, different ones for
/// different subscripts.
pub unsafe trait BorrowFrom<C: ?Sized, const DEPTH: usize, const WRITE: bool>:
    Layout<DEPTH> + Sized
{
    /// Gives up on listing more than `most_rows`, since a loop may use few rows of many.
    ///
    /// # Safety
    ///
    /// `container` comes from a reference that lives for `'a`, and is exclusive if `WRITE`.
    unsafe fn borrow<'a>(
        container: *mut C,
        most_rows: usize,
        what: &'static str,
    ) -> Result<Borrowed<'a, Self, DEPTH, WRITE>, Reason>;
}

// SAFETY: it borrows nothing.
unsafe impl<C: ?Sized, const DEPTH: usize, const WRITE: bool> BorrowFrom<C, DEPTH, WRITE>
    for Absent
{
    #[inline]
    unsafe fn borrow<'a>(
        _: *mut C,
        _: usize,
        what: &'static str,
    ) -> Result<Borrowed<'a, Self, DEPTH, WRITE>, Reason> {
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
    fn __cenju_borrower(&self) -> Borrower<Absent, DEPTH, WRITE> {
        Borrower::NEW
    }
}

impl<C: ?Sized, const DEPTH: usize, const WRITE: bool> ForeignArray<DEPTH, WRITE>
    for ArrayType<C, DEPTH, WRITE>
{
}

pub struct Borrower<L, const DEPTH: usize, const WRITE: bool> {
    layout: PhantomData<Type<L>>,
    /// Whether the region can use an array that is divided among ranks.
    pub(crate) admits_share: fn() -> bool,
}

impl<L, const DEPTH: usize, const WRITE: bool> Borrower<L, DEPTH, WRITE> {
    pub(crate) const NEW: Self = Self { layout: PhantomData, admits_share: || false };

    #[inline(always)]
    fn admit<'a>(
        self,
        borrowed: Borrowed<'a, L, DEPTH, WRITE>,
        what: &'static str,
    ) -> Result<Borrowed<'a, L, DEPTH, WRITE>, Reason>
    where
        L: Layout<DEPTH>,
    {
        match L::IS_DIST_ARRAY && borrowed.subarray.share.is_some() && !(self.admits_share)() {
            true => Err(Reason::Divided(what)),
            false => Ok(borrowed),
        }
    }
}

impl<L, const DEPTH: usize> Borrower<L, DEPTH, false> {
    #[inline]
    pub fn borrow<'a, C: ?Sized>(
        self,
        container: &'a C,
        most_rows: usize,
        what: &'static str,
    ) -> Result<Borrowed<'a, L, DEPTH, false>, Reason>
    where
        L: BorrowFrom<C, DEPTH, false>,
    {
        // SAFETY: `self` keeps the borrow, and is not for writing.
        self.admit(
            unsafe { L::borrow(std::ptr::from_ref(container).cast_mut(), most_rows, what) }?,
            what,
        )
    }
}

impl<L, const DEPTH: usize> Borrower<L, DEPTH, true> {
    #[inline]
    pub fn borrow<'a, C: ?Sized>(
        self,
        container: &'a mut C,
        most_rows: usize,
        what: &'static str,
    ) -> Result<Borrowed<'a, L, DEPTH, true>, Reason>
    where
        L: BorrowFrom<C, DEPTH, true>,
    {
        // SAFETY: `self` keeps the exclusive borrow.
        self.admit(unsafe { L::borrow(container, most_rows, what) }?, what)
    }
}

/// A borrowed, rectangular array. It owns what its views borrow.
pub struct Borrowed<'a, L: Layout<DEPTH>, const DEPTH: usize, const WRITE: bool> {
    pub(crate) extents: [usize; DEPTH],
    pub(crate) first: *mut L::Element,
    pub(crate) strides: [usize; DEPTH],
    pub(crate) rows: Vec<*mut L::Element>,
    pub(crate) subarray: Subarray<'a, DEPTH>,
}

impl<L: Layout<DEPTH>, const DEPTH: usize, const WRITE: bool> Borrowed<'_, L, DEPTH, WRITE> {
    #[inline]
    pub fn __cenju_view(&self) -> View<'_, L, DEPTH, WRITE> {
        let Self { extents, first, strides, subarray, .. } = *self;
        View(Map { extents, first, strides, rows: &self.rows, subarray })
    }
}

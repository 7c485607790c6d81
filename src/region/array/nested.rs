//! The layout of slices, arrays and `Vec`s inside one another.

use super::borrow::{ArrayType, BorrowFrom, Borrowed, Borrower};
use super::view::{Layout, Map, Subarray};
use crate::region::probe::{Grid, Type};
use crate::region::{Int, Reason};

/// A dense grid is found from its first element, and any other from a list of its rows.
pub struct Nested<C: ?Sized, const WRITE: bool>(Type<C>);

// SAFETY: each row owns its items, or borrows them exclusively if they may be written.
unsafe impl<C, const DEPTH: usize, const WRITE: bool> Layout<DEPTH> for Nested<C, WRITE>
where
    C: Grid<DEPTH, WRITE> + ?Sized,
{
    type Element = C::Element;
    const IS_INLINE: bool = <C as Grid<DEPTH, WRITE>>::ARE_ALL_INLINE;

    #[inline(always)]
    fn distance(steps: [Int; DEPTH]) -> Option<usize> {
        C::DENSE.then(|| C::dense_offset(&steps))
    }

    #[inline]
    unsafe fn locate(
        map: &Map<'_, C::Element, DEPTH>,
        subscripts: [Int; DEPTH],
    ) -> *mut C::Element {
        if C::DENSE {
            // SAFETY: the subscripts are in bounds, so the offset is inside the allocation.
            return unsafe { map.first.byte_add(C::dense_offset(&subscripts)) };
        }
        let (mut row, mut dimension) = (0, 0);
        while dimension + 1 < DEPTH {
            row = row * map.extents[dimension] + subscripts[dimension].0 as usize;
            dimension += 1;
        }
        // SAFETY: the subscripts are in bounds, so the row is in the list and has that element.
        unsafe { map.rows.get_unchecked(row).add(subscripts[DEPTH - 1].0 as usize) }
    }
}

// SAFETY: by `Grid`'s contract.
unsafe impl<C, const DEPTH: usize, const WRITE: bool> BorrowFrom<C, DEPTH, WRITE>
    for Nested<C, WRITE>
where
    C: Grid<DEPTH, WRITE> + ?Sized,
{
    #[inline]
    unsafe fn borrow<'a>(
        container: *mut C,
        most_rows: usize,
        what: &'static str,
    ) -> Result<Borrowed<'a, Self, DEPTH, WRITE>, Reason> {
        let borrow = |extents, first, rows| Borrowed {
            extents,
            first,
            strides: [1; DEPTH],
            rows,
            subarray: Subarray::WHOLE,
        };
        if C::DENSE {
            // SAFETY: the contract is the same.
            let items = unsafe { C::items(container) };
            let mut extents = [items.len(); DEPTH];
            C::dense_extents(&mut extents[1..]);
            return Ok(borrow(extents, items.cast(), Vec::new()));
        }

        let (mut lengths, mut rows, mut allowance) = ([None; DEPTH], Vec::new(), most_rows);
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
        Ok(borrow(lengths.map(Option::unwrap_or_default), std::ptr::null_mut(), rows))
    }
}

pub trait NestedArray<C: ?Sized, const DEPTH: usize, const WRITE: bool> {
    #[inline]
    fn __cenju_borrower(&self) -> Borrower<Nested<C, WRITE>, DEPTH, WRITE> {
        Borrower::NEW
    }
}

impl<C: Grid<DEPTH, WRITE> + ?Sized, const DEPTH: usize, const WRITE: bool>
    NestedArray<C, DEPTH, WRITE> for &ArrayType<C, DEPTH, WRITE>
{
}

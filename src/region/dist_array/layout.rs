//! How a region reaches the elements of a `DistArray`.

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;

use bytemuck::Pod;

use super::DistArray;
use crate::region::array::borrow::{ArrayType, BorrowFrom, Borrowed, Borrower};
use crate::region::array::view::{Brackets, Layout, Map, Subarray};
use crate::region::distributed::Share;
use crate::region::probe::Type;
use crate::region::{Int, Reason};

/// A `DistArray`, or a standard pointer to one.
///
/// # Safety
///
/// `parts` are those of an array whose elements are `Element`s.
pub unsafe trait Array<const WRITE: bool> {
    type Element: 'static;

    /// Its shape and its share.
    ///
    /// # Safety
    ///
    /// `array` comes from a reference that lives for `'a`, and is exclusive if `WRITE`.
    unsafe fn parts<'a>(array: *mut Self) -> (&'a [usize], &'a Share);
}

// SAFETY: they are its own.
unsafe impl<T: Pod, const D: usize, const WRITE: bool> Array<WRITE> for DistArray<T, D> {
    type Element = T;

    #[inline]
    unsafe fn parts<'a>(array: *mut Self) -> (&'a [usize], &'a Share) {
        // SAFETY: the caller's reference allows these borrows.
        unsafe {
            if WRITE {
                (*array).reclaim(false);
            }
            (&(*array).shape, &(*array).share)
        }
    }
}

macro_rules! pointers {
    ($write:literal, $borrow:ident, $($pointer:ty),*) => {$(
        // SAFETY: a standard pointer lends what it points to as it is lent itself.
        unsafe impl<P: Array<$write>> Array<$write> for $pointer {
            type Element = P::Element;

            #[inline]
            unsafe fn parts<'a>(array: *mut Self) -> (&'a [usize], &'a Share) {
                // SAFETY: the caller's reference allows this borrow, and so the target's.
                unsafe { P::parts(pointers!(@$borrow array)) }
            }
        }
    )*};
    (@exclusive $array:ident) => { std::ptr::from_mut::<P>(&mut **$array) };
    (@shared $array:ident) => { std::ptr::from_ref::<P>(&**$array).cast_mut() };
}

pointers!(true, exclusive, &mut P, Box<P>);
pointers!(false, shared, &mut P, Box<P>, &P, Rc<P>, Arc<P>);

/// A box of the elements, in row-major order. In every dimension but the last, it may go on from 0
/// after the end.
pub struct Local<E>(Type<E>);

// SAFETY: the last stride is 1, and the others are those of the box.
unsafe impl<E, const DEPTH: usize> Layout<DEPTH> for Local<E> {
    type Element = E;
    const IS_DIST_ARRAY: bool = true;

    fn out_of_bounds(_: Brackets, subscripts: &[usize], extents: &[usize]) -> ! {
        super::out_of_bounds(subscripts, extents)
    }

    #[inline(always)]
    unsafe fn locate(map: &Map<'_, E, DEPTH>, subscripts: [Int; DEPTH]) -> *mut E {
        let Subarray { origin, share } = &map.subarray;
        let (mut offset, mut level) = (0, 0);
        while level + 1 < DEPTH {
            let subscript = subscripts[level].0 as usize;
            let turn = if subscript < origin[level] { map.extents[level] } else { 0 };
            offset += (subscript + turn - origin[level]) * map.strides[level];
            level += 1;
        }
        // SAFETY: by rule 1 the element is in the box.
        let element =
            unsafe { map.first.add(offset).add(subscripts[level].0 as usize - origin[level]) };
        debug_assert!(
            share.and_then(|own| <dyn Any>::downcast_ref::<Share>(own)).is_none_or(|share| {
                share.with_rows(|_, locate| locate(&subscripts.map(|own| own.0 as usize)))
                    == element.cast()
            }),
            "a view was not relocated"
        );
        element
    }
}

// SAFETY: the map is that of the array's own store.
unsafe impl<P: Array<WRITE>, const DEPTH: usize, const WRITE: bool> BorrowFrom<P, DEPTH, WRITE>
    for Local<P::Element>
{
    #[inline]
    unsafe fn borrow<'a>(
        array: *mut P,
        _: usize,
        what: &'static str,
    ) -> Result<Borrowed<'a, Self, DEPTH, WRITE>, Reason> {
        // SAFETY: the contract is the same.
        let (shape, share) = unsafe { P::parts(array) };
        let extents = shape.try_into().map_err(|_| Reason::Axes(what))?;
        let subarray = Subarray { share: share.is_divided().then_some(share), ..Subarray::WHOLE };
        let mut map =
            Map { extents, first: std::ptr::null_mut(), strides: extents, rows: &[], subarray };
        map.place(share.held());
        let Map { first, strides, subarray, .. } = map;
        Ok(Borrowed { extents, first, strides, rows: Vec::new(), subarray })
    }
}

pub trait DistributedArray<E, const DEPTH: usize, const WRITE: bool> {
    #[inline(always)]
    fn __cenju_borrower(&self) -> Borrower<Local<E>, DEPTH, WRITE> {
        Borrower::NEW
    }
}

impl<P: Array<WRITE>, const DEPTH: usize, const WRITE: bool>
    DistributedArray<P::Element, DEPTH, WRITE> for &&ArrayType<P, DEPTH, WRITE>
{
}

/// Lets a region call `shape`.
pub trait DistributedShape<P> {
    #[inline(always)]
    fn __cenju_measurable<'a>(&self, array: &'a P, is_len: bool) -> Option<&'a P> {
        (!is_len).then_some(array)
    }
}

impl<P: Array<false>> DistributedShape<P> for Type<P> {}

//! The layout of ndarray's arrays and views.

use std::cell::{Ref, RefMut};
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::{Arc, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

use ndarray::{
    ArcArray, ArrayBase, ArrayRef, ArrayView, CowArray, Data, DataMut, Dim, Dimension, IxDyn,
    ShapeBuilder,
};

use super::borrow::{ArrayType, BorrowFrom, Borrowed, Borrower};
use super::view::{Brackets, Layout, Map};
use crate::region::probe::Type;
use crate::region::{Int, Reason};

/// An array or a view, or a standard pointer to one.
///
/// # Safety
///
/// `target` is borrowed from the array, and exclusively if `WRITE`.
pub unsafe trait Array<const WRITE: bool> {
    type Element;
    type Shape: Dimension;

    /// `None` if a write would first copy elements that are shared. Only the original code knows
    /// whether there is any write.
    ///
    /// # Safety
    ///
    /// `array` comes from a live reference, which is exclusive if `WRITE`.
    unsafe fn target(array: *mut Self) -> Option<*mut ArrayRef<Self::Element, Self::Shape>>;
}

// SAFETY: it is its own target.
unsafe impl<A, D: Dimension, const WRITE: bool> Array<WRITE> for ArrayRef<A, D> {
    type Element = A;
    type Shape = D;

    unsafe fn target(array: *mut Self) -> Option<*mut Self> {
        Some(array)
    }
}

// SAFETY: ndarray's `Deref` gives the target.
unsafe impl<A, S: Data<Elem = A>, D: Dimension> Array<false> for ArrayBase<S, D, A> {
    type Element = A;
    type Shape = D;

    unsafe fn target(array: *mut Self) -> Option<*mut ArrayRef<A, D>> {
        // SAFETY: the caller has a reference.
        Some(std::ptr::from_ref::<ArrayRef<A, D>>(unsafe { &*array }).cast_mut())
    }
}

// SAFETY: ndarray's `DerefMut` gives the target.
unsafe impl<A, S: DataMut<Elem = A>, D: Dimension> Array<true> for ArrayBase<S, D, A> {
    type Element = A;
    type Shape = D;

    unsafe fn target(array: *mut Self) -> Option<*mut ArrayRef<A, D>> {
        let ty = Type::<Self>::UNKNOWN;
        // SAFETY: the caller's reference is exclusive, and each cast is to the type that it has.
        unsafe {
            let is_shared = ty.is_same(Type::<CowArray<'_, A, D>>::UNKNOWN)
                && (*array.cast::<CowArray<'_, A, D>>()).is_view()
                || ty.is_same(Type::<ArcArray<A, D>>::UNKNOWN)
                    && !(*array.cast::<ArcArray<A, D>>()).is_unique();
            (!is_shared).then(|| std::ptr::from_mut::<ArrayRef<A, D>>(&mut *array))
        }
    }
}

macro_rules! pointers {
    ($write:literal, ($($borrow:tt)+), $from:ident:) => {};
    ($write:literal, ($($borrow:tt)+), $from:ident: $pointer:ty, $($rest:ty,)*) => {
        // SAFETY: a standard pointer lends what it points to as it is lent itself.
        unsafe impl<P: Array<$write> + ?Sized> Array<$write> for $pointer {
            type Element = P::Element;
            type Shape = P::Shape;

            unsafe fn target(array: *mut Self) -> Option<*mut ArrayRef<P::Element, P::Shape>> {
                // SAFETY: the caller's reference allows this borrow, and so the target's.
                unsafe {
                    let pointer = $($borrow)+ *array;
                    P::target(std::ptr::$from::<P>($($borrow)+ **pointer) as *mut P)
                }
            }
        }
        pointers!($write, ($($borrow)+), $from: $($rest,)*);
    };
}

pointers!(true, (&mut), from_mut:
    &mut P, Box<P>, RefMut<'_, P>, MutexGuard<'_, P>, RwLockWriteGuard<'_, P>,
);
pointers!(false, (&), from_ref:
    &mut P, Box<P>, RefMut<'_, P>, MutexGuard<'_, P>, RwLockWriteGuard<'_, P>,
    &P, Rc<P>, Arc<P>, Ref<'_, P>, RwLockReadGuard<'_, P>,
);

/// Rows of elements that lie side by side, at even strides.
pub struct Strided<E>(Type<E>);

// SAFETY: `borrow` admits only such rows, and no two elements of a mutable ndarray are one.
unsafe impl<E, const DEPTH: usize> Layout<DEPTH> for Strided<E> {
    type Element = E;

    /// Indexes an array of the same shape, so that the message and the location are ndarray's.
    #[cold]
    fn out_of_bounds(brackets: Brackets, subscripts: &[usize], extents: &[usize]) -> ! {
        let shape = IxDyn(extents).strides(IxDyn(&vec![0; extents.len()]));
        let array = ArrayView::from_shape(shape, &[()]).expect("an array has this shape");
        macro_rules! index {
            ($key:expr) => {
                array.into_dimensionality().expect("each axis has a subscript")[$key]
            };
        }
        match (brackets, subscripts) {
            (Brackets::Chained, &[i]) => array[i],
            (Brackets::Tuple, &[i, j]) => index!((i, j)),
            (Brackets::Tuple, &[i, j, k]) => index!((i, j, k)),
            (Brackets::Tuple, &[i, j, k, l]) => index!((i, j, k, l)),
            (Brackets::Tuple, &[i, j, k, l, m]) => index!((i, j, k, l, m)),
            (Brackets::Tuple, &[i, j, k, l, m, n]) => index!((i, j, k, l, m, n)),
            _ => array[subscripts],
        }
        unreachable!("a subscript was out of bounds")
    }

    #[inline(always)]
    unsafe fn locate(map: &Map<'_, E, DEPTH>, subscripts: [Int; DEPTH]) -> *mut E {
        let (mut offset, mut level) = (subscripts[DEPTH - 1].0 as usize, 0);
        while level + 1 < DEPTH {
            offset += subscripts[level].0 as usize * map.strides[level];
            level += 1;
        }
        // SAFETY: the subscripts are in bounds, and the strides are the array's own.
        unsafe { map.first.add(offset) }
    }
}

// SAFETY: the first element, the extents and the strides are the array's own.
unsafe impl<P, const DEPTH: usize, const WRITE: bool> BorrowFrom<P, DEPTH, WRITE>
    for Strided<P::Element>
where
    P: Array<WRITE, Shape = Dim<[usize; DEPTH]>> + ?Sized,
    Dim<[usize; DEPTH]>: Dimension,
{
    #[inline]
    unsafe fn borrow<'a>(
        array: *mut P,
        _: usize,
        what: &'static str,
    ) -> Result<Borrowed<'a, Self, DEPTH, WRITE>, Reason> {
        // SAFETY: the contract is the same.
        let target = unsafe { P::target(array) }.ok_or(Reason::CopyOnWrite(what))?;
        // SAFETY: it comes from the caller's reference. The elements are behind a pointer of their
        // own, so they may be written if that reference is exclusive.
        let array = unsafe { &*target };
        let (extents, mut strides) = (std::array::from_fn(|axis| array.shape()[axis]), [1; DEPTH]);
        for axis in (0..DEPTH).filter(|&axis| extents[axis] > 1 && !array.is_empty()) {
            let stride = usize::try_from(array.strides()[axis]).ok();
            let stride = stride.filter(|&stride| axis + 1 < DEPTH || stride == 1);
            strides[axis] = stride.ok_or(Reason::Irregular(what))?;
        }
        let first = array.as_ptr().cast_mut();
        Ok(Borrowed { extents, first, strides, rows: Vec::new(), borrow: PhantomData })
    }
}

pub trait StridedArray<E, const DEPTH: usize, const WRITE: bool> {
    #[inline(always)]
    fn __cenju_borrower(&self) -> Borrower<Strided<E>, DEPTH, WRITE> {
        Borrower(PhantomData)
    }
}

impl<P, const DEPTH: usize, const WRITE: bool> StridedArray<P::Element, DEPTH, WRITE>
    for &&ArrayType<P, DEPTH, WRITE>
where
    P: Array<WRITE, Shape = Dim<[usize; DEPTH]>> + ?Sized,
{
}

/// As [`KnownLength`](crate::region::probe::standard::KnownLength).
/// ndarray's own methods come before any trait's.
pub trait KnownShape<P: ?Sized> {
    #[inline(always)]
    fn __cenju_measurable<'a>(&self, array: &'a P, _: bool) -> Option<&'a P> {
        Some(array)
    }

    #[inline(always)]
    fn __cenju_is_array(&self) -> bool {
        true
    }
}

impl<P: Array<false> + ?Sized> KnownShape<P> for Type<P> {}

//! The layout of ndarray's arrays and views, in versions 0.16 and 0.17.

use std::cell::{Ref, RefMut};

use std::mem::needs_drop;
use std::rc::Rc;
use std::sync::{Arc, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

use super::borrow::{ArrayType, BorrowFrom, Borrowed, Borrower};
use super::view::{Brackets, Layout, Map, Subarray};
use crate::region::batch::operand::{NewArray, Operand, Target};
use crate::region::probe::Type;
use crate::region::{Int, Reason};

/// Where an array's elements are. Each index within `shape` reaches one, at the sum of its products with `strides`.
pub struct Parts<'a, E> {
    first: *mut E,
    shape: &'a [usize],
    strides: &'a [isize],
}

/// What differs between versions of ndarray.
pub trait Version {
    /// Indexes an array of this shape, so that the message and the location are ndarray's.
    #[track_caller]
    fn out_of_bounds(brackets: Brackets, subscripts: &[usize], extents: &[usize]) -> !;
}

/// An array or a view, or a standard pointer to one.
///
/// # Safety
///
/// `parts` is borrowed from the array, and exclusively if `WRITE`. `own` writes an `Owned`.
pub unsafe trait Array<const WRITE: bool> {
    type Element;
    type Version: Version;
    /// The array with the same elements and axes that owns them.
    type Owned;

    /// `None` if a write would first copy elements that are shared. Only the original code knows
    /// whether there is any write.
    ///
    /// # Safety
    ///
    /// `array` comes from a reference that lives for `'a`, and is exclusive if `WRITE`.
    unsafe fn parts<'a>(array: *mut Self) -> Option<Parts<'a, Self::Element>>;

    fn own(elements: Vec<Self::Element>, shape: &[usize], is_column_major: bool) -> Self::Owned;
}

/// `$array` is generic in `A` and `D`. `$shared` tests whether `$pointer` shares its elements.
macro_rules! array {
    ($ndarray:ident, $write:literal, [$($generics:tt)*] $array:ty, |$pointer:ident| $shared:expr, $first:expr) => {
        // SAFETY: the parts are ndarray's own, and no two elements of a mutable array are one.
        unsafe impl<A, D: $ndarray::Dimension, $($generics)*> Array<$write> for $array {
            type Element = A;
            type Version = Release;
            type Owned = $ndarray::Array<A, D>;

            #[inline]
            unsafe fn parts<'a>($pointer: *mut Self) -> Option<Parts<'a, A>> {
                // SAFETY: the caller's reference allows these borrows. The elements are behind a pointer of their
                // own, so the later borrow of the shape does not end that of `first`.
                unsafe {
                    let first = (!$shared).then(|| $first)?;
                    let (shape, strides): (*const [usize], *const [isize]) = ((*$pointer).shape(), (*$pointer).strides());
                    Some(Parts { first, shape: &*shape, strides: &*strides })
                }
            }

            fn own(elements: Vec<A>, shape: &[usize], is_column_major: bool) -> Self::Owned {
                let shape = $ndarray::ShapeBuilder::set_f($ndarray::IxDyn(shape), is_column_major);
                let array = $ndarray::Array::from_shape_vec(shape, elements);
                array.and_then($ndarray::Array::into_dimensionality).expect("an operand has this shape")
            }
        }
    };
}

macro_rules! version {
    ($ndarray:ident) => {
        use $ndarray::{ArcArray, ArrayBase, ArrayView, CowArray, Data, DataMut, IxDyn, ShapeBuilder};

        use super::{Array, Brackets, Parts, Type, Version};

        pub enum Release {}

        impl Version for Release {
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
        }

        array!($ndarray, false, [S: Data<Elem = A>] ArrayBase<S, D>, |array| false, (*array).as_ptr().cast_mut());
        array!(
            $ndarray,
            true,
            [S: DataMut<Elem = A>] ArrayBase<S, D>,
            |array| {
                let ty = Type::<Self>::UNKNOWN;
                ty.is_same(Type::<CowArray<'_, A, D>>::UNKNOWN) && (*array.cast::<CowArray<'_, A, D>>()).is_view()
                    || ty.is_same(Type::<ArcArray<A, D>>::UNKNOWN) && !(*array.cast::<ArcArray<A, D>>()).is_unique()
            },
            (*array).as_mut_ptr()
        );
    };
}

mod v0_16 {
    version!(ndarray_0_16);
}

mod v0_17 {
    version!(ndarray);
    array!(ndarray, false, [] ndarray::ArrayRef<A, D>, |array| false, (*array).as_ptr().cast_mut());
    array!(ndarray, true, [] ndarray::ArrayRef<A, D>, |array| false, (*array).as_mut_ptr());
}

macro_rules! pointers {
    ($write:literal, ($($borrow:tt)+), $from:ident:) => {};
    ($write:literal, ($($borrow:tt)+), $from:ident: $pointer:ty, $($rest:ty,)*) => {
        // SAFETY: a standard pointer lends what it points to as it is lent itself.
        unsafe impl<P: Array<$write> + ?Sized> Array<$write> for $pointer {
            type Element = P::Element;
            type Version = P::Version;
            type Owned = P::Owned;

            #[inline]
            unsafe fn parts<'a>(array: *mut Self) -> Option<Parts<'a, P::Element>> {
                // SAFETY: the caller's reference allows this borrow, and so the target's.
                unsafe {
                    let pointer = $($borrow)+ *array;
                    P::parts(std::ptr::$from::<P>($($borrow)+ **pointer) as *mut P)
                }
            }

            fn own(elements: Vec<P::Element>, shape: &[usize], is_column_major: bool) -> P::Owned {
                P::own(elements, shape, is_column_major)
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

/// Elements at even strides, which may be negative.
pub struct Strided<E, V>(Type<(E, V)>);

// SAFETY: the strides are the array's own, and `is_dense` tests the last of them.
unsafe impl<E, V: Version, const DEPTH: usize> Layout<DEPTH> for Strided<E, V> {
    type Element = E;

    #[inline(always)]
    fn is_dense(map: &Map<'_, E, DEPTH>) -> bool {
        map.strides[DEPTH - 1] == 1
    }

    fn out_of_bounds(brackets: Brackets, subscripts: &[usize], extents: &[usize]) -> ! {
        V::out_of_bounds(brackets, subscripts, extents)
    }

    #[inline(always)]
    unsafe fn locate(map: &Map<'_, E, DEPTH>, subscripts: [Int; DEPTH]) -> *mut E {
        let (mut element, mut level) = (map.first, 0);
        while level < DEPTH {
            // SAFETY: the subscripts are in bounds, so this is the element whose later ones are 0.
            element = unsafe {
                element.offset(subscripts[level].0 as isize * map.strides[level].cast_signed())
            };
            level += 1;
        }
        element
    }
}

// SAFETY: the first element, the extents and the strides are the array's own.
unsafe impl<P: Array<WRITE> + ?Sized, const DEPTH: usize, const WRITE: bool>
    BorrowFrom<P, DEPTH, WRITE> for Strided<P::Element, P::Version>
{
    #[inline]
    unsafe fn borrow<'a>(
        array: *mut P,
        _: usize,
        what: &'static str,
    ) -> Result<Borrowed<'a, Self, DEPTH, WRITE>, Reason> {
        // SAFETY: the contract is the same.
        let Parts { first, shape, strides } =
            unsafe { P::parts(array) }.ok_or(Reason::CopyOnWrite(what))?;
        let extents: [usize; DEPTH] = shape.try_into().map_err(|_| Reason::Axes(what))?;
        let strides =
            std::array::from_fn(
                |axis| if extents[axis] > 1 { strides[axis].cast_unsigned() } else { 1 },
            );
        Ok(Borrowed { extents, first, strides, rows: Vec::new(), subarray: Subarray::WHOLE })
    }
}

pub trait StridedArray<E, V, const DEPTH: usize, const WRITE: bool> {
    #[inline(always)]
    fn __cenju_borrower(&self) -> Borrower<Strided<E, V>, DEPTH, WRITE> {
        Borrower::NEW
    }
}

impl<P: Array<WRITE> + ?Sized, const DEPTH: usize, const WRITE: bool>
    StridedArray<P::Element, P::Version, DEPTH, WRITE> for &&ArrayType<P, DEPTH, WRITE>
{
}

/// As [`AnyOperand`](crate::region::batch::operand::AnyOperand).
pub trait ArrayOperand<P: Array<false>> {
    #[inline]
    fn __cenju_operand<'a>(&self, array: &'a P) -> Operand<'a> {
        unsafe fn write<P: Array<false>>(
            elements: *mut (),
            shape: &[usize],
            is_column_major: bool,
            array: *mut (),
        ) {
            // SAFETY: the caller gives up such a `Vec`, and has room for the array.
            unsafe {
                array.cast::<P::Owned>().write(P::own(
                    elements.cast::<Vec<_>>().read(),
                    shape,
                    is_column_major,
                ))
            }
        }
        // SAFETY: it comes from a reference, and is only read.
        let parts = unsafe { P::parts(std::ptr::from_ref(array).cast_mut()) };
        let result = Some(NewArray { ty: typeid::of::<P::Owned>(), write: write::<P> });
        Operand {
            is_owned: needs_drop::<P>(),
            result,
            ..parts.expect("reading copies nothing").into()
        }
    }

    #[inline]
    fn __cenju_results<'a>(&self, array: &'a mut P) -> Target<'a>
    where
        P: Array<true>,
    {
        // SAFETY: it comes from an exclusive reference.
        Target(unsafe { <P as Array<true>>::parts(array) }.expect("a view shares nothing").into())
    }
}

impl<P: Array<false>> ArrayOperand<P> for Type<P> {}

impl<'a, E> From<Parts<'a, E>> for Operand<'a> {
    #[inline]
    fn from(Parts { first, shape, strides }: Parts<'a, E>) -> Self {
        Self {
            ty: typeid::of::<E>(),
            first: first.cast(),
            shape,
            strides,
            is_owned: false,
            result: None,
        }
    }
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

//! The layout of a type that keeps its elements in one slice, and has an `Index` of its own.
//!
//! The strides are learnt by indexing. Nothing that a wrapper says is trusted for safety: its
//! elements are reached through its slice, and only if the strides keep them inside it and apart.

use std::marker::PhantomData;
use std::ops::Index;

use super::lend::{ArrayType, Lend, Lender, Loan};
use super::view::{Layout, Map, Present};
use super::{Int, Reason, Type};

/// What `#[derive(Array)]` implements.
pub trait Wrapper<const DEPTH: usize> {
    type Element;
    /// Makes inner loops faster, and refuses an array whose last stride is not 1.
    const HAS_SOLID_ROWS: bool = false;

    fn shape(&self) -> [usize; DEPTH];
    fn elements(&self) -> Option<&[Self::Element]>;
}

/// `WRITE` is a parameter so that one bound can ask for either kind of access.
pub trait Elements<const DEPTH: usize, const WRITE: bool>: Wrapper<DEPTH> {
    fn elements_mut(&mut self) -> Option<&mut [Self::Element]> {
        None
    }
}

impl<W: Wrapper<DEPTH> + ?Sized, const DEPTH: usize> Elements<DEPTH, false> for W {}

/// The ways to spell subscripts. `Self` is the first key.
pub trait Spelling<W: ?Sized, E, const DEPTH: usize> {
    fn index(wrapper: &W, subscripts: [usize; DEPTH]) -> &E;
}

macro_rules! spellings {
    ($($key:ty => $output:ty, $depth:literal, |$wrapper:ident, $subscripts:pat_param| $element:expr;)*) => {$(
        impl<W: Index<$key, Output = $output> + ?Sized, E> Spelling<W, E, $depth> for $key {
            #[inline]
            fn index($wrapper: &W, $subscripts: [usize; $depth]) -> &E {
                &$element
            }
        }
    )*};
}

spellings! {
    usize => E, 1, |wrapper, [i]| wrapper[i];
    usize => [E], 2, |wrapper, [i, j]| wrapper[i][j];
    (usize, usize) => E, 2, |wrapper, [i, j]| wrapper[(i, j)];
    (usize, usize, usize) => E, 3, |wrapper, [i, j, k]| wrapper[(i, j, k)];
    (usize, usize, usize, usize) => E, 4, |wrapper, [i, j, k, l]| wrapper[(i, j, k, l)];
}

impl<W, E, const DEPTH: usize> Spelling<W, E, DEPTH> for [usize; DEPTH]
where
    W: Index<Self, Output = E> + ?Sized,
{
    #[inline]
    fn index(wrapper: &W, subscripts: Self) -> &E {
        &wrapper[subscripts]
    }
}

pub struct Strided<W: ?Sized>(Type<W>);

impl<W: ?Sized> Present for Strided<W> {}

// SAFETY: `survey` admits only strides that keep elements apart.
unsafe impl<W: Wrapper<DEPTH> + ?Sized, const DEPTH: usize> Layout<DEPTH> for Strided<W> {
    type Element = W::Element;
    const HAS_SOLID_ROWS: bool = W::HAS_SOLID_ROWS;

    #[inline(always)]
    unsafe fn locate(
        map: &Map<'_, W::Element, DEPTH>,
        subscripts: [Int; DEPTH],
    ) -> *mut W::Element {
        let (mut offset, mut level) = (0, 0);
        while level < DEPTH {
            let is_unit = W::HAS_SOLID_ROWS && level + 1 == DEPTH;
            offset += subscripts[level].0 as usize * if is_unit { 1 } else { map.strides[level] };
            level += 1;
        }
        // SAFETY: the subscripts are in bounds, and `survey` found the last element in the slice.
        unsafe { map.first.add(offset) }
    }
}

// SAFETY: `survey` admits only strides that keep elements apart and inside the slice.
unsafe impl<W, Key, const DEPTH: usize, const WRITE: bool> Lend<W, Key, DEPTH, WRITE> for Strided<W>
where
    W: Elements<DEPTH, WRITE> + ?Sized,
    Key: Spelling<W, W::Element, DEPTH>,
{
    #[inline]
    unsafe fn lend<'a>(
        wrapper: *mut W,
        _: usize,
        what: &'static str,
    ) -> Result<Loan<'a, Self, DEPTH, WRITE>, Reason> {
        let elements = || match WRITE {
            // SAFETY: the caller's reference is exclusive, and no earlier result is used again.
            true => unsafe { &mut *wrapper }.elements_mut().map(std::ptr::from_mut),
            // SAFETY: the caller has a reference.
            false => unsafe { &*wrapper }.elements().map(|all| std::ptr::from_ref(all).cast_mut()),
        };
        let loan = || {
            // A shared buffer moves when it is first asked for to write.
            let surveyed = elements()?;
            // SAFETY: the caller has a reference.
            let (extents, start, strides) =
                survey::<W, Key, DEPTH>(unsafe { &*wrapper }, surveyed)?;
            let elements = elements().filter(|&again| std::ptr::eq(again, surveyed))?;
            let first = elements.cast::<W::Element>().wrapping_add(start);
            Some(Loan { extents, first, strides, rows: Vec::new(), borrow: PhantomData })
        };
        loan().ok_or(Reason::Irregular(what))
    }
}

/// The shape, the position of the first element in `elements`, and the strides.
fn survey<W, Key, const DEPTH: usize>(
    wrapper: &W,
    elements: *const [W::Element],
) -> Option<([usize; DEPTH], usize, [usize; DEPTH])>
where
    W: Wrapper<DEPTH> + ?Sized,
    Key: Spelling<W, W::Element, DEPTH>,
{
    let shape = wrapper.shape();
    let count = shape.iter().try_fold(1_usize, |count, &extent| count.checked_mul(extent))?;
    if count == 0 || count > elements.len() {
        return None;
    }
    let position = |subscripts| {
        let address = std::ptr::from_ref(Key::index(wrapper, subscripts)).addr();
        let position = address.checked_sub(elements.addr())?.checked_div(size_of::<W::Element>())?;
        (position < elements.len()).then_some(position)
    };
    let start = position([0; DEPTH])?;
    let mut strides = [1; DEPTH];
    for level in (0..DEPTH).filter(|&level| shape[level] > 1) {
        let step = std::array::from_fn(|other| usize::from(other == level));
        strides[level] = position(step)?.checked_sub(start)?;
    }

    // Each stride must pass all that the smaller ones reach.
    let mut levels: [usize; DEPTH] = std::array::from_fn(|level| level);
    levels.sort_unstable_by_key(|&level| strides[level]);
    let mut reach = 0_usize;
    for level in levels.into_iter().filter(|&level| shape[level] > 1) {
        let span = strides[level].checked_mul(shape[level] - 1).filter(|_| strides[level] > reach);
        reach = reach.checked_add(span?)?;
    }
    let is_linear = [shape.map(|extent| extent - 1), shape.map(|extent| extent / 2)]
        .into_iter()
        .all(|subscripts| {
            let offset: usize = (0..DEPTH).map(|level| subscripts[level] * strides[level]).sum();
            position(subscripts).and_then(|found| found.checked_sub(start)) == Some(offset)
        });
    (is_linear && (strides[DEPTH - 1] == 1 || !W::HAS_SOLID_ROWS))
        .then_some((shape, start, strides))
}

pub trait WrapperArray<W: ?Sized, Key, const DEPTH: usize, const WRITE: bool> {
    #[inline(always)]
    fn __cenju_lender(&self) -> Lender<Strided<W>, Key, DEPTH, WRITE> {
        Lender(PhantomData)
    }
}

impl<W, Key, const DEPTH: usize, const WRITE: bool> WrapperArray<W, Key, DEPTH, WRITE>
    for &&ArrayType<W, Key, DEPTH, WRITE>
where
    W: Elements<DEPTH, WRITE> + ?Sized,
    Key: Spelling<W, W::Element, DEPTH>,
{
}

//! Memory for a scalar that has been expanded into an array.

use std::mem::MaybeUninit;

use super::view::{Layout, Map, Subarray, View};
use crate::region::Int;
use crate::region::probe::{Known, Type};

/// Every element is a valid number: it starts as zeroes, and `T` is [`Known`].
pub struct Buffer<T>(Box<[MaybeUninit<T>]>);

impl<T> Known<T> {
    #[inline(always)]
    pub fn buffer(self) -> Buffer<T> {
        Buffer(Box::default())
    }
}

impl<T> Buffer<T> {
    /// The elements are zeroes, or what earlier views left. A negative extent counts as 0.
    #[inline(always)]
    pub fn __cenju_view<const DEPTH: usize>(
        &mut self,
        extents: [Int; DEPTH],
    ) -> View<'_, Dense<T>, DEPTH, true> {
        let (mut lengths, mut strides, mut count) = ([0; DEPTH], [0; DEPTH], 1_usize);
        for level in (0..DEPTH).rev() {
            lengths[level] = usize::try_from(extents[level].0.max(0)).unwrap_or(usize::MAX);
            strides[level] = count;
            // No allocation has `usize::MAX` numbers, so an overflow ends in a panic.
            count = count.saturating_mul(lengths[level]);
        }
        if count > self.0.len() {
            self.grow(count);
        }
        View(Map {
            extents: lengths,
            first: self.0.as_mut_ptr().cast(),
            strides,
            rows: &[],
            subarray: Subarray::WHOLE,
        })
    }

    #[cold]
    fn grow(&mut self, count: usize) {
        // The old memory goes first, so that the two are never held at once.
        self.0 = Box::default();
        self.0 = bytemuck::zeroed_slice_box(count);
    }
}

/// Row after row, with no gaps.
pub struct Dense<T>(Type<T>);

// SAFETY: the subscripts are the digits of the offset, with the extents as radices.
unsafe impl<T, const DEPTH: usize> Layout<DEPTH> for Dense<T> {
    type Element = T;

    #[inline(always)]
    unsafe fn locate(map: &Map<'_, T, DEPTH>, subscripts: [Int; DEPTH]) -> *mut T {
        let (mut offset, mut level) = (0, 0);
        while level < DEPTH {
            offset = offset * map.extents[level] + subscripts[level].0 as usize;
            level += 1;
        }
        // SAFETY: the subscripts are in bounds, so the offset is less than the product of the
        // extents, and `first` points into one allocation with at least that many elements.
        unsafe { map.first.add(offset) }
    }
}

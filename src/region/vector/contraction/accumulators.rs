//! Moves a tile of accumulators between their arrays and the rows that the microkernel works on.

use std::ops::Range;

use super::axis::Axis;

use crate::region::vector::rows::{Byte, Values};
use crate::region::{Int, Iterations};

/// A list of pointers, as [`Values`] is a list of values.
pub trait Places: Copy {
    type Values: Values;

    /// # Safety
    ///
    /// The places hold numbers, which may be read.
    unsafe fn load(self) -> Self::Values;

    /// # Safety
    ///
    /// The places may be written.
    unsafe fn store(self, values: Self::Values);
}

impl Places for () {
    type Values = ();

    #[inline(always)]
    unsafe fn load(self) {}

    #[inline(always)]
    unsafe fn store(self, (): ()) {}
}

impl<T, Rest: Places> Places for (*mut T, Rest) {
    type Values = (T, Rest::Values);

    #[inline(always)]
    unsafe fn load(self) -> Self::Values {
        // SAFETY: the contract is the same, and a number is `Copy`.
        unsafe { (self.0.read(), self.1.load()) }
    }

    #[inline(always)]
    unsafe fn store(self, values: Self::Values) {
        // SAFETY: the contract is the same.
        unsafe {
            self.0.write(values.0);
            self.1.store(values.1);
        }
    }
}

/// Some points of the rows, and some of the columns.
pub(super) type Tile = [Range<usize>; 2];

pub(super) struct Accumulators<const I: usize, const J: usize, S, F> {
    pub(super) rows: Axis<I>,
    pub(super) columns: Axis<J>,
    /// Of a tile's rows in the microkernel.
    pub(super) width: usize,
    pub(super) span: S,
    pub(super) places: F,
}

impl<const I: usize, const J: usize, S, F, P> Accumulators<I, J, S, F>
where
    S: Fn([Int; I]) -> Iterations,
    F: Fn([Int; I], [Int; J]) -> P,
    P: Places,
{
    /// Copies those of a tile into `sums`, or back if it `STORES`. Says whether there are any.
    ///
    /// # Safety
    ///
    /// The places hold numbers, which nothing else uses. To store, `sums` has been loaded for the tile.
    #[inline(never)]
    pub(super) unsafe fn transfer<const STORES: bool>(
        &self,
        [rows, columns]: &Tile,
        sums: &mut [Byte],
    ) -> bool {
        assert!(columns.len() <= self.width);
        let mut is_used = false;
        for run in self.columns.runs(columns.clone()) {
            for (row, sums) in
                rows.clone().zip(sums.chunks_exact_mut(self.width * P::Values::BYTES))
            {
                let (row, sums) = (self.rows.point(row), sums.as_mut_ptr());
                for step in run.within((self.span)(row)) {
                    let (places, lane) = ((self.places)(row, run.point(step)), run.offset + step);
                    // SAFETY: `sums` is a whole row, and the lane is within it.
                    unsafe {
                        match STORES {
                            true => places.store(P::Values::read(sums, self.width, lane)),
                            false => places.load().write(sums, self.width, lane),
                        }
                    }
                    is_used = true;
                }
            }
        }
        is_used
    }
}

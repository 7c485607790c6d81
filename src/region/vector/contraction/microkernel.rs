//! Updates a tile of accumulators that stay in vector registers.

use std::marker::PhantomData;
use std::sync::atomic::{Ordering, compiler_fence};

use crate::region::vector::rows::{Byte, Values};
use crate::simd::{OnRegisters, Registers};

/// The accumulators that fit the registers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Shape {
    pub(super) rows: usize,
    /// In each row.
    vectors: usize,
    lanes: usize,
}

impl Shape {
    const MOST_ROWS: usize = 8;

    /// A step loads `rows + vectors` operands for `rows * vectors` updates, so the tile is as large as it can be.
    pub(super) const fn of<A: Values, L: Values, R: Values>(registers: Registers) -> Self {
        let vectors = if registers.count >= 32 && A::WORDS == 1 { 3 } else { 2 };
        // Each left operand needs a register for itself, and one for what is made of it.
        let free = registers.count.saturating_sub(vectors * R::WORDS + 2 * L::WORDS);
        let rows = match free / (vectors * A::WORDS) {
            0 => 1,
            Self::MOST_ROWS.. => Self::MOST_ROWS,
            rows => rows,
        };
        Self { rows, vectors, lanes: registers.bytes.div_ceil(A::WIDEST) }
    }

    pub(super) const fn columns(self) -> usize {
        self.vectors * self.lanes
    }
}

/// `depth` steps of `update`, each with one row of both strips.
pub(super) struct Microkernel<'a, A, L, R, F> {
    update: &'a F,
    strips: [&'a [Byte]; 2],
    depth: usize,
    types: PhantomData<fn(A, L, R)>,
}

impl<'a, A, L, R, F> Microkernel<'a, A, L, R, F> {
    /// # Safety
    ///
    /// All the types are numbers, and `depth` is not 0. For the [`Shape`] that it will run with, the strips have `depth`
    /// full rows, of `L`s for the shape's rows and of `R`s for its columns. The tile that it is given
    /// has the shape's rows, full of `A`s.
    #[inline(always)]
    pub(super) unsafe fn new(update: &'a F, strips: [&'a [Byte]; 2], depth: usize) -> Self {
        Self { update, strips, depth, types: PhantomData }
    }
}

/// A loop that is unrolled before the optimiser sees it.
macro_rules! unrolled {
    (for $index:ident in [$($value:literal)*] < ($end:expr) $body:block) => {$(
        if const { $value < $end } {
            let $index: usize = $value;
            $body
        }
    )*};
}

impl<A: Values, L: Values, R: Values, F: Fn(A, L, R) -> A> OnRegisters<&mut [Byte]>
    for Microkernel<'_, A, L, R, F>
{
    /// The optimiser makes a loop over many lanes one iteration on vectors. It unrolls a loop over few, as for
    /// `f64` with AVX2 or NEON, and then forms vectors again only if the sums are in a local.
    #[inline(always)]
    fn run<const BYTES: usize, const COUNT: usize>(&self, tile: &mut [Byte]) {
        let shape = const { Shape::of::<A, L, R>(Registers::of::<BYTES, COUNT>()) };
        let width = shape.columns();
        let tile = &mut tile[..shape.rows * width * A::BYTES];
        let mut registers = [[Byte::uninit(); BYTES]; COUNT];
        // Even one row may be too large for them, if each element has many sums.
        let mut local = registers.as_flattened_mut().get_mut(..tile.len());
        if let Some(local) = &mut local {
            local.copy_from_slice(tile);
        }
        let all_sums = local.as_deref_mut().unwrap_or(tile).as_mut_ptr();
        let ([mut left, mut right], mut steps) = (self.strips.map(<[_]>::as_ptr), self.depth);
        loop {
            let mut lane = 0;
            while lane < shape.lanes {
                unrolled!(for row in [0 1 2 3 4 5 6 7] < (Shape::of::<A, L, R>(Registers::of::<BYTES, COUNT>()).rows) {
                    unrolled!(for vector in [0 1 2] < (Shape::of::<A, L, R>(Registers::of::<BYTES, COUNT>()).vectors) {
                        let column = vector * shape.lanes + lane;
                        // SAFETY: the maker of `self` has promised full rows of these widths. `all_sums` is the
                        // tile or a whole copy of it, and nothing else uses either during the loop.
                        unsafe {
                            let sums = all_sums.add(row * width * A::BYTES);
                            let operands = (L::read(left, shape.rows, row), R::read(right, width, column));
                            (self.update)(A::read(sums, width, column), operands.0, operands.1)
                                .write(sums, width, column);
                        }
                    });
                });
                lane += 1;
            }
            // This emits no instruction. It stops the optimiser from vectorising integer sums along the depth instead.
            compiler_fence(Ordering::Acquire);
            steps -= 1;
            if steps == 0 {
                break;
            }
            // SAFETY: each strip has another row.
            (left, right) =
                unsafe { (left.add(shape.rows * L::BYTES), right.add(width * R::BYTES)) };
        }
        if let Some(local) = local {
            tile.copy_from_slice(local);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_updates_each_sum_in_order() {
        fn check<const BYTES: usize, const COUNT: usize>() {
            type One = (i64, ());
            let shape = Shape::of::<One, One, One>(Registers::of::<BYTES, COUNT>());
            let (height, width, depth) = (shape.rows, shape.columns(), 3);
            let numbers =
                |count: usize| Vec::from_iter((0..count as i64).map(|own| own * own % 23));
            let bytes = |numbers: &[i64]| {
                Vec::from_iter(numbers.iter().flat_map(|own| own.to_ne_bytes()).map(Byte::new))
            };
            let [lefts, rights, sums] =
                [depth * height, depth * width, height * width].map(numbers);
            let update =
                |(sum, ()): One, (left, ()): One, (right, ()): One| (3 * sum + left * right, ());
            let (strips, mut tile) = ([&lefts, &rights].map(|own| bytes(own)), bytes(&sums));
            // SAFETY: the strips and the tile are full, and have that shape.
            unsafe { Microkernel::new(&update, [&strips[0], &strips[1]], depth) }
                .run::<BYTES, COUNT>(&mut tile);
            for (place, &start) in sums.iter().enumerate() {
                let (row, column) = (place / width, place % width);
                let step =
                    |sum, k: usize| 3 * sum + lefts[k * height + row] * rights[k * width + column];
                // SAFETY: the tile is one row of that many numbers.
                let (sum, ()) = unsafe { One::read(tile.as_ptr(), sums.len(), place) };
                assert_eq!(sum, (0..depth).fold(start, step));
            }
        }
        check::<64, 32>();
        check::<32, 16>();
        check::<16, 32>();
        check::<16, 16>();
        // This tile does not fit the registers.
        check::<16, 1>();
    }

    #[test]
    fn a_tile_fills_the_registers() {
        fn tile<A: Values, L: Values>(bytes: usize, count: usize) -> [usize; 2] {
            let shape = Shape::of::<A, L, L>(Registers { bytes, count });
            [shape.rows, shape.columns()]
        }
        type Double = (f64, ());
        assert_eq!(tile::<Double, Double>(64, 32), [8, 24]);
        assert_eq!(tile::<Double, Double>(32, 16), [6, 8]);
        assert_eq!(tile::<Double, Double>(16, 32), [8, 6]);
        assert_eq!(tile::<(f32, ()), (u8, ())>(32, 16), [6, 16]);
        assert_eq!(tile::<(f64, Double), (f64, Double)>(64, 32), [6, 16]);
    }
}

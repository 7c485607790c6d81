//! Runs `for i, j, k { c[i][j] = update(c[i][j], left(i, k), right(k, j)) }`, for any functions of numbers.
//!
//! The method is that of Goto and van de Geijn, "Anatomy of High-Performance Matrix Multiplication".
//! The operands are packed into strips, a block of the right ones stays in the cache, and a tile of `c`
//! stays in registers. Each element still sees its `k`s in order, so the bits are those of the plain loops.

mod accumulators;
mod axis;
mod microkernel;

use std::ops::Range;

use accumulators::{Accumulators, Places, Tile};
pub use axis::Axis;
use microkernel::{Microkernel, Shape};

use super::rows::{Byte, Values};
use crate::region::cache::LINE;
use crate::region::settings::SETTINGS;
use crate::region::{Int, Iterations, never};
use crate::simd::{Registers, on_registers};

/// One side of a contraction.
pub struct Operands<const N: usize, F> {
    pub axis: Axis<N>,
    /// Whether neighbours on the axis are neighbours in memory.
    pub is_contiguous: bool,
    pub at: F,
}

/// `places` points to the accumulators of a row and a column. `span` gives the values that the last counter of the
/// columns has in a row. Only those accumulators are used, but `update` is also given other operands and sums.
///
/// # Safety
///
/// Those places may be read and written, do not overlap, and are used by nothing else meanwhile.
#[inline(never)]
pub unsafe fn contract<
    P: Places,
    L: Values,
    R: Values,
    const I: usize,
    const J: usize,
    const K: usize,
>(
    left: Operands<I, impl Fn([Int; I], [Int; K]) -> L>,
    right: Operands<J, impl Fn([Int; J], [Int; K]) -> R>,
    depth: Axis<K>,
    span: impl Fn([Int; I]) -> Iterations,
    places: impl Fn([Int; I], [Int; J]) -> P,
    update: impl Fn(P::Values, L, R) -> P::Values,
) {
    if !(P::Values::are_numbers() && L::are_numbers() && R::are_numbers()) {
        never()
    }
    let shape = Shape::of::<P::Values, L, R>(Registers::widest());
    let (height, width) = (shape.rows, shape.columns());
    let accumulators = Accumulators { rows: left.axis, columns: right.axis, width, span, places };
    let counts = [left.axis.count(), right.axis.count(), depth.count()];
    in_blocks(counts, shape, [P::Values::BYTES, L::BYTES, R::BYTES], &mut |step| match step {
        Step::PackLeft(block, panel) => pack(&left, depth, block, height, panel),
        Step::PackRight(block, panel) => pack(&right, depth, block, width, panel),
        // SAFETY: all the values are numbers. `in_blocks` has had the strips packed for this shape, and has zeroed the sums.
        Step::Update { tile, strips, depth, sums } => unsafe {
            if accumulators.transfer::<false>(tile, sums) {
                on_registers(&Microkernel::new(&update, strips, depth), &mut *sums);
                accumulators.transfer::<true>(tile, sums);
            }
        },
    });
}

/// Some points of an operand's axis, and some of the depth.
type Block = [Range<usize>; 2];

enum Step<'a> {
    PackLeft(Block, &'a mut [Byte]),
    PackRight(Block, &'a mut [Byte]),
    Update { tile: &'a Tile, strips: [&'a [Byte]; 2], depth: usize, sums: &'a mut [Byte] },
}

/// The loops over blocks and tiles, which need not be compiled for each contraction.
fn in_blocks(
    counts @ [rows, columns, depth]: [usize; 3],
    shape: Shape,
    [sum_bytes, left_bytes, right_bytes]: [usize; 3],
    run: &mut dyn FnMut(Step<'_>),
) {
    if counts.contains(&0) {
        return;
    }
    let (height, width, cache) = (shape.rows, shape.columns(), SETTINGS.cache.bytes());
    // The deeper a block, the fewer times each accumulator is loaded and stored.

    let steps = even(depth, cache / 8 / (width * right_bytes), 1);
    let block_columns = even(columns, cache / 2 / (steps * right_bytes), width);
    let block_rows = even(rows, cache.saturating_mul(4) / (steps * left_bytes), height);

    // No vector lies across two cache lines.
    let sizes = [
        height * width * sum_bytes,
        block_rows * steps * left_bytes,
        block_columns * steps * right_bytes,
    ]
    .map(|bytes| bytes.next_multiple_of(LINE));
    let mut memory = Box::new_uninit_slice(LINE + sizes.iter().sum::<usize>());
    let padding = memory.as_ptr().addr().wrapping_neg() % LINE;
    let (sums, panels) = memory[padding..].split_at_mut(sizes[0]);
    let (left, right) = panels.split_at_mut(sizes[1]);
    sums.fill(Byte::new(0));

    for rows in parts(0..rows, block_rows) {
        for steps in parts(0..depth, steps) {
            let depth = steps.len();
            run(Step::PackLeft([rows.clone(), steps.clone()], left));
            for columns in parts(0..columns, block_columns) {
                run(Step::PackRight([columns.clone(), steps.clone()], right));
                let lefts =
                    parts(rows.clone(), height).zip(left.chunks(depth * height * left_bytes));
                let rights =
                    || parts(columns.clone(), width).zip(right.chunks(depth * width * right_bytes));
                let with_rights = |(rows, left): (Range<usize>, _)| {
                    rights().map(move |(columns, right)| ([rows.clone(), columns], [left, right]))
                };
                for (ref tile, strips) in lefts.flat_map(with_rights) {
                    run(Step::Update { tile, strips, depth, sums });
                }
            }
        }
    }
}

/// The size of equal parts of `count`, in whole units and no larger than need be.
fn even(count: usize, most: usize, unit: usize) -> usize {
    let units = count.div_ceil(unit);
    units.div_ceil(units.div_ceil((most / unit).max(1))) * unit
}

#[inline(always)]
fn parts(all: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    all.clone().step_by(size).map(move |start| start..start + size.min(all.end - start))
}

/// Makes a strip of each `width` points, with a row for each step. The last point fills the last strip up.
#[inline(never)]
fn pack<T: Values, const N: usize, const K: usize>(
    Operands { axis, is_contiguous, at }: &Operands<N, impl Fn([Int; N], [Int; K]) -> T>,
    depth: Axis<K>,
    [points, steps]: Block,
    width: usize,
    panel: &mut [Byte],
) {
    /// The prefetcher follows so many rows of an array at once.
    const STREAMS: usize = 8;
    let (row_bytes, last) = (width * T::BYTES, axis.point(points.end - 1));
    assert!(
        T::are_numbers() && panel.len() >= points.len().div_ceil(width) * steps.len() * row_bytes
    );
    for some in parts(steps.clone(), if *is_contiguous { STREAMS } else { usize::MAX }) {
        for (strip, points) in parts(points.clone(), width).enumerate() {
            let row = |step: usize| (strip * steps.len() + step - steps.start) * row_bytes;
            for run in axis.runs(points.clone()) {
                for step in some.clone() {
                    let (row, step) = (panel[row(step)..].as_mut_ptr(), depth.point(step));
                    for lane in 0..run.length {
                        // SAFETY: the assertion shows that the panel has this row, and the run is within its strip.
                        unsafe { at(run.point(lane), step).write(row, width, run.offset + lane) };
                    }
                }
            }
            for (lane, step) in
                (points.len()..width).flat_map(|lane| some.clone().map(move |step| (lane, step)))
            {
                // SAFETY: likewise.
                unsafe {
                    at(last, depth.point(step)).write(panel[row(step)..].as_mut_ptr(), width, lane)
                };
            }
        }
    }
}

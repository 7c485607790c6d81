//! The tiled matrix product that the rayon versions share.

use std::ops::Range;

use rayon::prelude::*;
use wide::f64x8;

/// A tile of sums that fits the registers.
const ROWS: usize = 4;
const COLUMNS: usize = if cfg!(target_feature = "avx512f") { 32 } else { 8 };
/// The rows of the right operand that stay in the cache together.
const DEPTH: usize = 128;

/// Rows that start `stride` apart.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub elements: &'a [f64],
    pub stride: usize,
}

/// `c[i][j] += left(i, k) * right[k][j]`, for the `j`s in `span(i)` and each `k` in turn.
pub fn add_product(
    c: &mut [f64],
    width: usize,
    depth: usize,
    left: impl Fn(usize, usize) -> f64 + Sync,
    right: Rows<'_>,
    span: impl Fn(usize) -> Range<usize> + Sync,
) {
    let band = (c.len() / width)
        .div_ceil(4 * rayon::current_num_threads())
        .next_multiple_of(ROWS)
        .clamp(ROWS, 128);
    c.par_chunks_mut(band * width).enumerate().for_each(|(number, c)| {
        let (top, height) = (number * band, c.len() / width);
        let (mut lefts, mut rights) = (Vec::new(), Vec::new());
        let (first, last) = (span(top), span(top + height - 1));
        let columns = first.start.min(last.start)..first.end.max(last.end);
        for steps in (0..depth).step_by(DEPTH).map(|start| start..depth.min(start + DEPTH)) {
            lefts.clear();
            for row in (0..height).step_by(ROWS) {
                let column = |k| {
                    std::array::from_fn::<_, ROWS, _>(|own| {
                        left(top + (row + own).min(height - 1), k)
                    })
                };
                lefts.extend(steps.clone().map(column));
            }
            for start in columns.clone().step_by(COLUMNS) {
                let count = COLUMNS.min(columns.end - start);
                rights.clear();
                rights.extend(
                    steps
                        .clone()
                        .map(|k| padded(&right.elements[k * right.stride + start..][..count])),
                );
                for (tile, (c, lefts)) in
                    c.chunks_mut(ROWS * width).zip(lefts.chunks(steps.len())).enumerate()
                {
                    let mut sums = [[0.0; COLUMNS]; ROWS];
                    sums.iter_mut()
                        .zip(c.chunks(width))
                        .for_each(|(sums, c)| *sums = padded(&c[start..][..count]));
                    update(&mut sums, lefts, &rights);
                    for (row, (c, sums)) in c.chunks_mut(width).zip(&sums).enumerate() {
                        let span = span(top + tile * ROWS + row);
                        let [from, to] =
                            [span.start, span.end].map(|end| end.clamp(start, start + count));
                        c[from..to].copy_from_slice(&sums[from - start..to - start]);
                    }
                }
            }
        }
    });
}

fn padded(row: &[f64]) -> [f64; COLUMNS] {
    row.try_into()
        .unwrap_or_else(|_| std::array::from_fn(|column| row.get(column).copied().unwrap_or(0.0)))
}

#[inline(never)]
fn update(tile: &mut [[f64; COLUMNS]; ROWS], lefts: &[[f64; ROWS]], rights: &[[f64; COLUMNS]]) {
    let mut sums: [[f64x8; COLUMNS / 8]; ROWS] = bytemuck::cast(*tile);
    for (left, right) in lefts.iter().zip(rights) {
        let right: [f64x8; COLUMNS / 8] = bytemuck::cast(*right);
        for (sums, &left) in sums.iter_mut().zip(left) {
            sums.iter_mut().zip(right).for_each(|(sum, right)| *sum += f64x8::splat(left) * right);
        }
    }
    *tile = bytemuck::cast(sums);
}

use std::mem::swap;

use rayon::prelude::*;

use super::model::{Params, Reactor};

/// The rows above, at and below the one to update.
type Rows<'a> = [&'a [f64]; 3];

fn update_row(params: Params, u: Rows<'_>, v: Rows<'_>, next_u: &mut [f64], next_v: &mut [f64]) {
    let n = next_u.len();
    // With the ends apart, the loop has no remainders to take and can use vectors.
    for (start, left, right, length) in [(0, n - 1, 1, 1), (1, 0, 2, n - 2), (n - 1, n - 2, 0, 1)] {
        let (u, v) =
            (stencil(u, start, left, right, length), stencil(v, start, left, right, length));
        let (next_u, next_v) = (&mut next_u[start..][..length], &mut next_v[start..][..length]);
        for j in 0..length {
            let lap_u = u[0][j] + u[1][j] + u[2][j] + u[3][j] - 4.0 * u[4][j];
            let lap_v = v[0][j] + v[1][j] + v[2][j] + v[3][j] - 4.0 * v[4][j];
            (next_u[j], next_v[j]) = params.advance(u[4][j], v[4][j], lap_u, lap_v);
        }
    }
}

/// The four neighbours of `n` cells, then the cells. Inlined, so that bounds checks can go.
#[inline(always)]
fn stencil([up, at, down]: Rows<'_>, j: usize, left: usize, right: usize, n: usize) -> [&[f64]; 5] {
    [&up[j..][..n], &down[j..][..n], &at[left..][..n], &at[right..][..n], &at[j..][..n]]
}

pub fn run(Reactor { params, u, v, next_u, next_v }: &mut Reactor, steps: usize) {
    let (rows, cols) = (u.rows(), u.cols());
    for _ in 0..steps {
        let pairs = next_u
            .as_mut_slice()
            .par_chunks_mut(cols)
            .zip(next_v.as_mut_slice().par_chunks_mut(cols));
        pairs.enumerate().with_min_len(16).for_each(|(i, (next_u, next_v))| {
            let around = [(i + rows - 1) % rows, i, (i + 1) % rows];
            let [u, v] = [&*u, &*v].map(|grid| around.map(|i| &grid.as_slice()[i * cols..]));
            update_row(*params, u, v, next_u, next_v);
        });
        swap(u, next_u);
        swap(v, next_v);
    }
}

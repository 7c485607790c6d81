//! Kernels rewritten by hand for rayon. Products are tiled and other loops run along rows, but each element
//! takes its terms in the original order, so the results are the same bit for bit.

#![expect(clippy::too_many_arguments, reason = "the parameters are those of the plain kernels")]

use rayon::prelude::*;

use super::products::{Rows, add_product};

/// A task of fewer updates than this costs more to hand over than to do.
const UPDATES_PER_TASK: usize = 8192;

pub fn gemm(
    _ni: usize,
    nj: usize,
    nk: usize,
    alpha: f64,
    beta: f64,
    c: &mut [f64],
    a: &[f64],
    b: &[f64],
) {
    rows(c, nj, nj).for_each(|(_, c)| scale(c, beta));
    add_product(
        c,
        nj,
        nk,
        |i, k| alpha * a[i * nk + k],
        Rows { elements: b, stride: nj },
        |_| 0..nj,
    );
}

pub fn two_mm(
    _ni: usize,
    nj: usize,
    nk: usize,
    nl: usize,
    alpha: f64,
    beta: f64,
    tmp: &mut [f64],
    a: &[f64],
    b: &[f64],
    c: &[f64],
    d: &mut [f64],
) {
    rows(tmp, nj, nj + nl).zip(d.par_chunks_mut(nl)).for_each(|((_, tmp), d)| {
        tmp.fill(0.0);
        scale(d, beta);
    });
    add_product(
        tmp,
        nj,
        nk,
        |i, k| alpha * a[i * nk + k],
        Rows { elements: b, stride: nj },
        |_| 0..nj,
    );
    add_product(d, nl, nj, |i, k| tmp[i * nj + k], Rows { elements: c, stride: nl }, |_| 0..nl);
}

pub fn syrk(m: usize, n: usize, alpha: f64, beta: f64, c: &mut [f64], a: &[f64]) {
    // Sums along the rows of `a` could not use vectors without being regrouped.
    let mut transposed = vec![0.0; m * n];
    rows(&mut transposed, n, n).for_each(|(k, column)| {
        column.iter_mut().zip(a.chunks_exact(m)).for_each(|(element, row)| *element = row[k]);
    });
    rows(c, n, n / 2).for_each(|(i, c)| scale(&mut c[..=i], beta));
    add_product(
        c,
        n,
        m,
        |i, k| alpha * a[i * m + k],
        Rows { elements: &transposed, stride: n },
        |i| 0..i + 1,
    );
}

pub fn covariance(
    m: usize,
    n: usize,
    float_n: f64,
    data: &mut [f64],
    cov: &mut [f64],
    mean: &mut [f64],
) {
    strips(mean, n).for_each(|(first, mean)| {
        mean.fill(0.0);
        data.chunks_exact(m).for_each(|row| add_multiple(mean, 1.0, &row[first..]));
        mean.iter_mut().for_each(|mean| *mean /= float_n);
    });
    rows(data, m, m).for_each(|(_, row)| add_multiple(row, -1.0, mean));
    rows(cov, m, m / 2).for_each(|(i, cov)| cov[i..].fill(0.0));
    add_product(cov, m, n, |i, k| data[k * m + i], Rows { elements: data, stride: m }, |i| i..m);
    rows(cov, m, m).for_each(|(i, cov)| cov[i..].iter_mut().for_each(|cov| *cov /= float_n - 1.0));
    for i in 0..m {
        for j in 0..i {
            cov[i * m + j] = cov[j * m + i];
        }
    }
}

pub fn atax(m: usize, n: usize, a: &[f64], x: &[f64], y: &mut [f64], tmp: &mut [f64]) {
    tmp.fill(0.0);
    add_dots(tmp, a, x);
    strips(y, m).for_each(|(first, y)| {
        y.fill(0.0);
        add_rows(y, tmp, &a[first..], n);
    });
}

pub fn mvt(n: usize, x1: &mut [f64], x2: &mut [f64], y1: &[f64], y2: &[f64], a: &[f64]) {
    add_dots(x1, a, y1);
    strips(x2, n).for_each(|(first, x2)| add_rows(x2, y2, &a[first..], n));
}

/// Right-looking, by panels of pivots.
pub fn lu(n: usize, a: &mut [f64]) {
    const PANEL: usize = 32;
    for start in (0..n).step_by(PANEL) {
        let end = n.min(start + PANEL);
        let (panel, below) = a[start * n..].split_at_mut((end - start) * n);
        let eliminate = |row: &mut [f64], pivots: &[f64], limit: usize| {
            for (k, pivot) in (start..).zip(pivots.chunks(n)) {
                row[k] /= pivot[k];
                let factor = row[k];
                add_multiple(&mut row[k + 1..limit], -factor, &pivot[k + 1..]);
            }
        };
        for row in 1..end - start {
            let (pivots, rest) = panel.split_at_mut(row * n);
            eliminate(rest, pivots, n);
        }
        let mut factors = vec![[0.0; PANEL]; n - end];
        rows(below, n, PANEL * PANEL).zip(&mut factors).for_each(|((_, row), factors)| {
            eliminate(row, panel, end);
            factors.copy_from_slice(&row[start..end]);
        });
        add_product(
            below,
            n,
            PANEL,
            |i, k| -factors[i][k],
            Rows { elements: panel, stride: n },
            |_| end..n,
        );
    }
}

pub fn fdtd_2d(
    tmax: usize,
    nx: usize,
    ny: usize,
    ex: &mut [f64],
    ey: &mut [f64],
    hz: &mut [f64],
    fict: &[f64],
) {
    let subtract_slope = |e: &mut [f64], ahead: &[f64], behind: &[f64]| {
        for ((e, ahead), behind) in e.iter_mut().zip(ahead).zip(behind) {
            *e -= 0.5 * (ahead - behind);
        }
    };
    for &source in &fict[..tmax] {
        rows(ex, ny, 2 * ny).zip(ey.par_chunks_mut(ny)).for_each(|((i, ex), ey)| {
            let here = &hz[i * ny..];
            match i {
                0 => ey.fill(source),
                _ => subtract_slope(ey, here, &hz[(i - 1) * ny..]),
            }
            subtract_slope(&mut ex[1..], &here[1..], here);
        });
        rows(&mut hz[..(nx - 1) * ny], ny, ny).for_each(|(i, hz)| {
            let (hz, at) = (&mut hz[..ny - 1], i * ny);
            let [west, east] = windows(ex, [at, at + 1], hz.len());
            let [north, south] = windows(ey, [at, at + ny], hz.len());
            for j in 0..hz.len() {
                hz[j] -= 0.7 * (east[j] - west[j] + south[j] - north[j]);
            }
        });
    }
}

pub fn heat_3d(tsteps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
    let plane = n * n;
    let step = |new: &mut [f64], old: &[f64]| {
        rows(&mut new[plane..(n - 1) * plane], plane, plane).for_each(|(i, new)| {
            for j in 1..n - 1 {
                let (new, at) = (&mut new[j * n + 1..][..n - 2], (i + 1) * plane + j * n + 1);
                let starts = [at, at + plane, at - plane, at + n, at - n, at + 1, at - 1];
                let [here, up, down, south, north, east, west] = windows(old, starts, new.len());
                for k in 0..new.len() {
                    new[k] = 0.125 * (up[k] - 2.0 * here[k] + down[k])
                        + 0.125 * (south[k] - 2.0 * here[k] + north[k])
                        + 0.125 * (east[k] - 2.0 * here[k] + west[k])
                        + here[k];
                }
            }
        });
    };
    for _ in 0..tsteps {
        step(b, a);
        step(a, b);
    }
}

pub fn jacobi_2d(tsteps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
    let step = |new: &mut [f64], old: &[f64]| {
        rows(&mut new[n..(n - 1) * n], n, n).for_each(|(i, new)| {
            let (new, at) = (&mut new[1..n - 1], (i + 1) * n + 1);
            let starts = [at, at - 1, at + 1, at + n, at - n];
            let [here, west, east, south, north] = windows(old, starts, new.len());
            for j in 0..new.len() {
                new[j] = 0.2 * (here[j] + west[j] + east[j] + south[j] + north[j]);
            }
        });
    };
    for _ in 0..tsteps {
        step(b, a);
        step(a, b);
    }
}

/// The numbered rows of a matrix, each of which takes about so many updates.
fn rows(
    matrix: &mut [f64],
    width: usize,
    updates: usize,
) -> impl IndexedParallelIterator<Item = (usize, &mut [f64])> {
    matrix.par_chunks_exact_mut(width).enumerate().with_min_len(UPDATES_PER_TASK.div_ceil(updates))
}

/// A vector of column sums in one piece for each thread, with the piece's first column.
fn strips(sums: &mut [f64], height: usize) -> impl ParallelIterator<Item = (usize, &mut [f64])> {
    let width = sums.len().div_ceil(rayon::current_num_threads()).max(UPDATES_PER_TASK / height);
    sums.par_chunks_mut(width).enumerate().map(move |(strip, sums)| (strip * width, sums))
}

/// Slices of one known length need no bounds checks in a loop.
#[inline(always)]
fn windows<const N: usize>(grid: &[f64], starts: [usize; N], length: usize) -> [&[f64]; N] {
    std::array::from_fn(|index| &grid[starts[index]..][..length])
}

/// y ← y + xM, where the rows of M start `stride` apart.
fn add_rows(y: &mut [f64], x: &[f64], matrix: &[f64], stride: usize) {
    x.iter().zip(matrix.chunks(stride)).for_each(|(&x, row)| add_multiple(y, x, row));
}

fn add_multiple(y: &mut [f64], factor: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x);
}

/// y ← y + Mx, for four rows at a time so that their sums overlap.
fn add_dots(y: &mut [f64], matrix: &[f64], x: &[f64]) {
    let n = x.len();
    y.par_chunks_mut(4).zip(matrix.par_chunks(4 * n)).with_min_len(UPDATES_PER_TASK / n).for_each(
        |(y, matrix)| {
            let places = [0, 1, 2, 3].map(|row| row.min(y.len() - 1));
            let (rows, mut sums) =
                (windows(matrix, places.map(|row| row * n), n), places.map(|row| y[row]));
            for (j, x) in x.iter().enumerate() {
                sums = std::array::from_fn(|row| sums[row] + rows[row][j] * x);
            }
            y.copy_from_slice(&sums[..y.len()]);
        },
    );
}

fn scale(y: &mut [f64], factor: f64) {
    y.iter_mut().for_each(|y| *y *= factor);
}

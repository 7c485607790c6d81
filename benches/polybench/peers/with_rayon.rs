//! Kernels rewritten by hand for rayon. Loops are reordered to run along rows, but each element
//! takes its terms in the original order, so the results are the same bit for bit.

#![expect(clippy::too_many_arguments, reason = "the parameters are those of the plain kernels")]

use rayon::prelude::*;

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
    rows(c, nj, nj * nk).for_each(|(i, c)| {
        scale(c, beta);
        add_product(c, alpha, &a[i * nk..][..nk], b, nj);
    });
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
    rows(tmp, nj, nj * (nk + nl)).zip(d.par_chunks_mut(nl)).for_each(|((i, tmp), d)| {
        tmp.fill(0.0);
        add_product(tmp, alpha, &a[i * nk..][..nk], b, nj);
        scale(d, beta);
        add_product(d, 1.0, tmp, c, nl);
    });
}

pub fn syrk(m: usize, n: usize, alpha: f64, beta: f64, c: &mut [f64], a: &[f64]) {
    // Sums along the rows of `a` could not use vectors without being regrouped.
    let mut transposed = vec![0.0; m * n];
    rows(&mut transposed, n, n).for_each(|(k, column)| {
        column.iter_mut().zip(a.chunks_exact(m)).for_each(|(element, row)| *element = row[k]);
    });
    rows(c, n, m * n / 2).for_each(|(i, c)| {
        scale(&mut c[..=i], beta);
        add_product(&mut c[..=i], alpha, &a[i * m..][..m], &transposed, n);
    });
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
    rows(cov, m, m * n / 2).for_each(|(i, cov)| {
        let cov = &mut cov[i..];
        cov.fill(0.0);
        data.chunks_exact(m).for_each(|row| add_multiple(cov, row[i], &row[i..]));
        cov.iter_mut().for_each(|cov| *cov /= float_n - 1.0);
    });
    for i in 0..m {
        for j in 0..i {
            cov[i * m + j] = cov[j * m + i];
        }
    }
}

pub fn atax(m: usize, n: usize, a: &[f64], x: &[f64], y: &mut [f64], tmp: &mut [f64]) {
    rows(tmp, 1, n).for_each(|(i, tmp)| tmp[0] = add_dot(0.0, &a[i * n..][..n], x));
    strips(y, m).for_each(|(first, y)| {
        y.fill(0.0);
        add_product(y, 1.0, tmp, &a[first..], n);
    });
}

pub fn mvt(n: usize, x1: &mut [f64], x2: &mut [f64], y1: &[f64], y2: &[f64], a: &[f64]) {
    rows(x1, 1, n).for_each(|(i, x1)| x1[0] = add_dot(x1[0], &a[i * n..][..n], y1));
    strips(x2, n).for_each(|(first, x2)| add_product(x2, 1.0, y2, &a[first..], n));
}

/// Right-looking, since the rows below a pivot are independent.
pub fn lu(n: usize, a: &mut [f64]) {
    for k in 0..n {
        let (pivot, below) = a[k * n..].split_at_mut(n);
        rows(below, n, n - k).for_each(|(_, row)| {
            let factor = row[k] / pivot[k];
            row[k] = factor;
            add_multiple(&mut row[k + 1..], -factor, &pivot[k + 1..]);
        });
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

/// y ← y + αxM, where the rows of M start `stride` apart.
fn add_product(y: &mut [f64], alpha: f64, x: &[f64], matrix: &[f64], stride: usize) {
    x.iter().zip(matrix.chunks(stride)).for_each(|(x, row)| add_multiple(y, alpha * x, row));
}

fn add_multiple(y: &mut [f64], factor: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x);
}

fn add_dot(start: f64, x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).fold(start, |sum, (x, y)| sum + x * y)
}

fn scale(y: &mut [f64], factor: f64) {
    y.iter_mut().for_each(|y| *y *= factor);
}

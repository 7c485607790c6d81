use rayon::prelude::*;

use super::grid::Grid;
use super::operators::norm;
use super::solver::{self, Level, Poisson, SWEEPS};

/// Smaller levels are not worth a fork.
const SMALLEST: usize = 127;

fn row(grid: &Grid, i: usize) -> &[f64] {
    let width = grid.n() + 2;
    &grid.as_slice()[i * width..][..width]
}

fn for_inner_rows(grid: &mut Grid, update: impl Fn(usize, &mut [f64]) + Sync) {
    let n = grid.n();
    let rows = grid.as_mut_slice().par_chunks_mut(n + 2).enumerate().skip(1).take(n);
    rows.with_min_len(16).for_each(|(i, row)| update(i, row));
}

fn smooth(u: &mut Grid, f: &Grid) {
    let (n, width, h2) = (u.n(), u.n() + 2, u.spacing().powi(2));
    let height = n.div_ceil(2 * rayon::current_num_threads());
    for colour in (0..2 * SWEEPS).map(|half| half % 2) {
        // A band reads only the other colour from the rows around it, so copies of them will do.
        let halos: Vec<_> = (0..n)
            .step_by(height)
            .map(|i| [i, (i + height).min(n) + 1].map(|i| row(u, i).to_vec()))
            .collect();
        let bands = u.as_mut_slice()[width..][..n * width].par_chunks_mut(height * width);
        bands.zip(&halos).enumerate().for_each(|(index, (band, [top, bottom]))| {
            let mut rows = (1 + index * height..).zip(band.chunks_mut(width)).peekable();
            let mut above = &top[..];
            while let Some((i, level)) = rows.next() {
                let below = rows.peek().map_or(&bottom[..], |(_, row)| row);
                let f = row(f, i);
                for j in (1 + (i + colour) % 2..n + 1).step_by(2) {
                    level[j] =
                        0.25 * (above[j] + below[j] + level[j - 1] + level[j + 1] + h2 * f[j]);
                }
                above = level;
            }
        });
    }
}

fn residual(Level { u, f, r }: &mut Level) {
    let (n, inv_h2) = (u.n(), 1.0 / u.spacing().powi(2));
    for_inner_rows(r, |i, r| {
        let [above, level, below, f] =
            [row(u, i - 1), row(u, i), row(u, i + 1), row(f, i)].map(|row| &row[1..][..n]);
        let (left, right, r) = (&row(u, i)[..n], &row(u, i)[2..][..n], &mut r[1..][..n]);
        for j in 0..n {
            r[j] = f[j] + (above[j] + below[j] + left[j] + right[j] - 4.0 * level[j]) * inv_h2;
        }
    });
}

fn restrict(fine: &Grid, coarse: &mut Grid) {
    for_inner_rows(coarse, |i, coarse| {
        let [above, level, below] =
            [2 * i - 1, 2 * i, 2 * i + 1].map(|i| row(fine, i)[1..].windows(3).step_by(2));
        for (to, ((a, l), b)) in coarse[1..].iter_mut().zip(above.zip(level).zip(below)) {
            let (sides, corners) = (a[1] + b[1] + l[0] + l[2], a[0] + a[2] + b[0] + b[2]);
            *to = (4.0 * l[1] + 2.0 * sides + corners) / 16.0;
        }
    });
}

fn prolong(coarse: &Grid, fine: &mut Grid) {
    for_inner_rows(fine, |i, fine| {
        // The last pair ends on a ghost cell, and adds zero to it.
        let pairs = fine[1..].chunks_exact_mut(2).zip(row(coarse, i / 2).windows(2));
        if i % 2 == 0 {
            for (to, a) in pairs {
                to[0] += 0.5 * (a[0] + a[1]);
                to[1] += a[1];
            }
        } else {
            for ((to, a), b) in pairs.zip(row(coarse, i / 2 + 1).windows(2)) {
                to[0] += 0.25 * (a[0] + a[1] + b[0] + b[1]);
                to[1] += 0.5 * (a[1] + b[1]);
            }
        }
    });
}

fn v_cycle(levels: &mut [Level]) {
    if levels[0].u.n() < SMALLEST {
        return solver::v_cycle(levels);
    }
    let (fine, coarser) = levels.split_first_mut().expect("there is a level");
    smooth(&mut fine.u, &fine.f);
    residual(fine);
    restrict(&fine.r, &mut coarser[0].f);
    for_inner_rows(&mut coarser[0].u, |_, row| row.fill(0.0));
    v_cycle(coarser);
    prolong(&coarser[0].u, &mut fine.u);
    smooth(&mut fine.u, &fine.f);
}

pub fn solve(problem: &mut Poisson, cycles: usize) {
    for _ in 0..cycles {
        v_cycle(&mut problem.levels);
        residual(&mut problem.levels[0]);
        // A parallel sum would round differently.
        problem.history.push(norm(&problem.levels[0].r));
    }
}

//! Stencils with and without `#[cenju::parallel]`, interleaved. Times are for one time step.

#![expect(clippy::needless_range_loop, reason = "the kernels are written as people write them")]

mod common;

use std::hint::black_box;
use std::time::Instant;

use common::{Contender, contest, timed};
use rayon::prelude::*;

/// Builds the same functions in a module `plain` and, with the attribute, in a module `parallel`.
macro_rules! twins {
    ($($function:item)*) => {
        mod plain { $(#[inline(never)] $function)* }
        mod parallel { $(#[inline(never)] #[cenju::parallel(require)] $function)* }
    };
}

twins! {
    pub fn jacobi(steps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
        for _ in 0..steps {
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    b[i * n + j] =
                        0.25 * (a[i * n + j - 1] + a[i * n + j + 1] + a[(i - 1) * n + j] + a[(i + 1) * n + j]);
                }
            }
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    a[i * n + j] = b[i * n + j];
                }
            }
        }
    }

    pub fn rod(steps: usize, a: &mut [f64], b: &mut [f64]) {
        for _ in 0..steps {
            for i in 1..a.len() - 1 {
                b[i] = (a[i - 1] + a[i] + a[i + 1]) * 0.33333;
            }
            for i in 1..a.len() - 1 {
                a[i] = (b[i - 1] + b[i] + b[i + 1]) * 0.33333;
            }
        }
    }

    pub fn cube<const N: usize>(steps: usize, a: &mut [[[f64; N]; N]], b: &mut [[[f64; N]; N]]) {
        for _ in 0..steps {
            for i in 1..N - 1 {
                for j in 1..N - 1 {
                    for k in 1..N - 1 {
                        b[i][j][k] = 0.4 * a[i][j][k]
                            + 0.1 * (a[i - 1][j][k] + a[i + 1][j][k] + a[i][j - 1][k] + a[i][j + 1][k]
                                + a[i][j][k - 1] + a[i][j][k + 1]);
                    }
                }
            }
            for i in 1..N - 1 {
                for j in 1..N - 1 {
                    for k in 1..N - 1 {
                        a[i][j][k] = b[i][j][k];
                    }
                }
            }
        }
    }

    pub fn fdtd(steps: usize, n: usize, ex: &mut [Vec<f64>], ey: &mut [Vec<f64>], hz: &mut [Vec<f64>]) {
        for t in 0..steps {
            for j in 0..n {
                ey[0][j] = (t % 16) as f64;
            }
            for i in 1..n {
                for j in 0..n {
                    ey[i][j] -= 0.5 * (hz[i][j] - hz[i - 1][j]);
                }
            }
            for i in 0..n {
                for j in 1..n {
                    ex[i][j] -= 0.5 * (hz[i][j] - hz[i][j - 1]);
                }
            }
            for i in 0..n - 1 {
                for j in 0..n - 1 {
                    hz[i][j] -= 0.7 * (ex[i][j + 1] - ex[i][j] + ey[i + 1][j] - ey[i][j]);
                }
            }
        }
    }

    pub fn blur(n: usize, from: &[f32], to: &mut [f32]) {
        for y in 1..n - 1 {
            for x in 1..n - 1 {
                let c = y * n + x;
                let above = from[c - n - 1] + 2.0 * from[c - n] + from[c - n + 1];
                let level = from[c - 1] + 2.0 * from[c] + from[c + 1];
                let below = from[c + n - 1] + 2.0 * from[c + n] + from[c + n + 1];
                to[c] = (above + 2.0 * level + below) / 16.0;
            }
        }
    }
}

/// No task gets fewer than `rows` rows.
fn rayon_jacobi(steps: usize, n: usize, rows: usize, a: &mut [f64], b: &mut [f64]) {
    let inside = n..n * (n - 1);
    for _ in 0..steps {
        let old = &*a;
        b[inside.clone()].par_chunks_mut(n).with_min_len(rows).enumerate().for_each(|(i, new)| {
            let [above, level, below] = [i, i + 1, i + 2].map(|row| &old[row * n..][..n]);
            let (new, above, below) = (&mut new[1..n - 1], &above[1..n - 1], &below[1..n - 1]);
            let (left, right) = (&level[..n - 2], &level[2..]);
            for j in 0..n - 2 {
                new[j] = 0.25 * (left[j] + right[j] + above[j] + below[j]);
            }
        });
        let pairs = a[inside.clone()].par_chunks_mut(n).zip(b[inside.clone()].par_chunks(n));
        pairs
            .with_min_len(rows)
            .for_each(|(old, new)| old[1..n - 1].copy_from_slice(&new[1..n - 1]));
    }
}

fn field(length: usize) -> Vec<f64> {
    (0..length).map(|index| 1.0 + (index * 7 % 13) as f64).collect()
}

/// One contender: its name, and a function that takes some steps.
type Solver<'a, S> = (&'static str, &'a dyn Fn(usize, &mut S));

/// Checks that the solvers agree, then times them, all on the same arrays.
fn race<S: Clone + PartialEq, const N: usize>(title: &str, start: S, solvers: [Solver<'_, S>; N]) {
    let ends = solvers.map(|(_, solve)| {
        let mut state = start.clone();
        solve(20, &mut state);
        state
    });
    assert!(ends.iter().all(|end| *end == ends[0]), "{title}: the results differ");

    let state = &std::cell::RefCell::new(start);
    let contenders = solvers.map(|(name, solve)| {
        Contender::new(name, move |steps| {
            let start = Instant::now();
            solve(steps as usize, &mut state.borrow_mut());
            start.elapsed()
        })
    });
    contest(title, contenders);
}

/// Races the two builds of a kernel, and any peers.
macro_rules! race {
    ($title:expr, $start:expr, |$steps:ident, $state:pat_param, $build:ident| $call:expr $(, $peer:expr)*) => {
        race(&$title, $start, [
            ("cenju", &|$steps, $state| { use parallel as $build; $call; }),
            ("plain", &|$steps, $state| { use plain as $build; $call; }),
            $($peer),*
        ])
    };
}

fn main() -> Result<(), rayon::ThreadPoolBuildError> {
    let pool = rayon::ThreadPoolBuilder::new().build()?;
    for n in [16, 64, 128, 256, 1024].map(black_box) {
        let share = (n - 2) / pool.current_num_threads();
        race!(
            format!("Jacobi 2-D, n = {n}"),
            (field(n * n), field(n * n)),
            |steps, (a, b), build| build::jacobi(steps, n, a, b),
            ("rayon", &|steps, (a, b)| pool.install(|| rayon_jacobi(steps, n, 1, a, b))),
            ("rayon, one task a thread", &|steps, (a, b)| pool
                .install(|| rayon_jacobi(steps, n, share, a, b)))
        );
    }
    for n in [4, 16, 256].map(black_box) {
        race!(
            format!("Jacobi 2-D, one step a call, n = {n}"),
            (field(n * n), field(n * n)),
            |steps, (a, b), build| { timed(steps as u64, || build::jacobi(black_box(1), n, a, b)) }
        );
    }
    for n in [1_000, 30_000] {
        race!(format!("Jacobi 1-D, n = {n}"), (field(n), field(n)), |steps, (a, b), build| {
            build::rod(steps, a, b)
        });
    }

    let cube = || field(48).into_iter().map(|value| [[value; 48]; 48]).collect::<Vec<_>>();
    race!("heat 3-D, nested arrays, n = 48", (cube(), cube()), |steps, (a, b), build| build::cube(
        steps, a, b
    ));

    for n in [64, 200].map(black_box) {
        let grid = || vec![field(n); n];
        race!(
            format!("FDTD 2-D, Vec<Vec<f64>>, n = {n}"),
            (grid(), grid(), grid()),
            |steps, (ex, ey, hz), build| { build::fdtd(steps, n, ex, ey, hz) }
        );
    }
    for n in [64, 512].map(black_box) {
        let image = || field(n * n).into_iter().map(|value| value as f32).collect::<Vec<_>>();
        race!(
            format!("3×3 blur, f32, one sweep a call, n = {n}"),
            (image(), image()),
            |steps, (a, b), build| {
                timed(steps as u64, || {
                    build::blur(n, a, b);
                    std::mem::swap(a, b);
                })
            }
        );
    }
    Ok(())
}

//! Solvers over `DistArray`s, as a textbook would have them.

use std::mem::swap;

use cenju::DistArray;

#[cenju::parallel(distributed, require)]
pub fn jacobi(steps: usize, n: usize, a: &mut DistArray<f64, 2>, b: &mut DistArray<f64, 2>) {
    for _ in 0..steps {
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                b[[i, j]] = 0.25 * (a[[i, j - 1]] + a[[i, j + 1]] + a[[i - 1, j]] + a[[i + 1, j]]);
            }
        }
        swap(a, b);
    }
}

/// One step, for a time loop that is in the caller.
#[cenju::parallel(distributed, require)]
pub fn heat(n: usize, a: &DistArray<f64, 3>, b: &mut DistArray<f64, 3>) {
    for i in 1..n - 1 {
        for j in 1..n - 1 {
            for k in 1..n - 1 {
                b[[i, j, k]] = 0.125
                    * (a[[i, j, k - 1]]
                        + a[[i, j, k + 1]]
                        + a[[i, j - 1, k]]
                        + a[[i, j + 1, k]]
                        + a[[i - 1, j, k]]
                        + a[[i + 1, j, k]])
                    + 0.25 * a[[i, j, k]];
            }
        }
    }
}

#[cenju::parallel(distributed, require)]
pub fn torus(n: usize, rate: f64, a: &DistArray<f64, 2>, b: &mut DistArray<f64, 2>) {
    for i in 0..n {
        for j in 0..n {
            let around = a[[(i + n - 1) % n, j]]
                + a[[(i + 1) % n, j]]
                + a[[i, (j + n - 1) % n]]
                + a[[i, (j + 1) % n]];
            b[[i, j]] = a[[i, j]] + rate * (around - 4.0 * a[[i, j]]);
        }
    }
}

/// What limits a solver's time step.
#[cenju::parallel(distributed, require)]
pub fn fastest(n: usize, a: &DistArray<f64, 2>) -> f64 {
    let mut most: f64 = 0.0;
    for i in 0..n {
        for j in 0..n {
            most = most.max(a[[i, j]].abs());
        }
    }
    most
}

/// The acoustic wave equation, to the eighth order in space. `v` is the step before `u`.
#[cenju::parallel(distributed, require)]
pub fn acoustic(
    steps: usize,
    n: usize,
    speed: &DistArray<f32, 3>,
    u: &mut DistArray<f32, 3>,
    v: &mut DistArray<f32, 3>,
) {
    const WEIGHTS: [f32; 5] = [-205.0 / 24.0, 1.6, -0.2, 8.0 / 315.0, -1.0 / 560.0];
    for _ in 0..steps {
        for i in 4..n - 4 {
            for j in 4..n - 4 {
                for k in 4..n - 4 {
                    let mut curvature = WEIGHTS[0] * u[[i, j, k]];
                    for r in 1..5 {
                        curvature += WEIGHTS[r]
                            * (u[[i - r, j, k]]
                                + u[[i + r, j, k]]
                                + u[[i, j - r, k]]
                                + u[[i, j + r, k]]
                                + u[[i, j, k - r]]
                                + u[[i, j, k + r]]);
                    }
                    v[[i, j, k]] = 2.0 * u[[i, j, k]] - v[[i, j, k]] + speed[[i, j, k]] * curvature;
                }
            }
        }
        swap(u, v);
    }
}

/// In compressed sparse rows.
pub struct Matrix {
    pub start: DistArray<usize, 1>,
    pub column: DistArray<u32, 1>,
    pub value: DistArray<f64, 1>,
}

/// Conjugate gradients from `x = 0`. Returns the square of the residual.
#[cenju::parallel(distributed, reassociate, require)]
pub fn conjugate_gradients(
    steps: usize,
    n: usize,
    a: &Matrix,
    b: &DistArray<f64, 1>,
    [x, r, p, q]: &mut [DistArray<f64, 1>; 4],
) -> f64 {
    let mut residual = 0.0;
    for i in 0..n {
        x[i] = 0.0;
        r[i] = b[i];
        p[i] = b[i];
        residual += b[i] * b[i];
    }
    for _ in 0..steps {
        let mut curvature = 0.0;
        for i in 0..n {
            let mut sum = 0.0;
            for k in a.start[i]..a.start[i + 1] {
                sum += a.value[k] * p[a.column[k] as usize];
            }
            q[i] = sum;
            curvature += p[i] * sum;
        }
        let alpha = residual / curvature;
        let mut next = 0.0;
        for i in 0..n {
            x[i] += alpha * p[i];
            r[i] -= alpha * q[i];
            next += r[i] * r[i];
        }
        let beta = next / residual;
        residual = next;
        for i in 0..n {
            p[i] = r[i] + beta * p[i];
        }
    }
    residual
}

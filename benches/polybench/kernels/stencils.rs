//! Time steps on grids.

use super::kernel;

/// Heat in a plate, by alternating directions: a tridiagonal solve for each column, then each row.
#[kernel]
#[inline(never)]
pub fn adi(tsteps: usize, n: usize, u: &mut [f64], v: &mut [f64], p: &mut [f64], q: &mut [f64]) {
    let dx = 1.0 / n as f64;
    let dy = 1.0 / n as f64;
    let dt = 1.0 / tsteps as f64;
    let mul1 = 2.0 * dt / (dx * dx);
    let mul2 = dt / (dy * dy);
    let a = -mul1 / 2.0;
    let b = 1.0 + mul1;
    let c = a;
    let d = -mul2 / 2.0;
    let e = 1.0 + mul2;
    let f = d;

    for _ in 0..tsteps {
        for i in 1..n - 1 {
            v[i] = 1.0;
            p[i * n] = 0.0;
            q[i * n] = v[i];
            for j in 1..n - 1 {
                p[i * n + j] = -c / (a * p[i * n + j - 1] + b);
                q[i * n + j] = (-d * u[j * n + i - 1] + (1.0 + 2.0 * d) * u[j * n + i]
                    - f * u[j * n + i + 1]
                    - a * q[i * n + j - 1])
                    / (a * p[i * n + j - 1] + b);
            }
            v[(n - 1) * n + i] = 1.0;
            for j in (1..n - 1).rev() {
                v[j * n + i] = p[i * n + j] * v[(j + 1) * n + i] + q[i * n + j];
            }
        }
        for i in 1..n - 1 {
            u[i * n] = 1.0;
            p[i * n] = 0.0;
            q[i * n] = u[i * n];
            for j in 1..n - 1 {
                p[i * n + j] = -f / (d * p[i * n + j - 1] + e);
                q[i * n + j] = (-a * v[(i - 1) * n + j] + (1.0 + 2.0 * a) * v[i * n + j]
                    - c * v[(i + 1) * n + j]
                    - d * q[i * n + j - 1])
                    / (d * p[i * n + j - 1] + e);
            }
            u[i * n + n - 1] = 1.0;
            for j in (1..n - 1).rev() {
                u[i * n + j] = p[i * n + j] * u[i * n + j + 1] + q[i * n + j];
            }
        }
    }
}

/// Maxwell's equations on Yee's grid, driven by `fict` along one edge.
#[kernel]
#[inline(never)]
pub fn fdtd_2d(
    tmax: usize,
    nx: usize,
    ny: usize,
    ex: &mut [f64],
    ey: &mut [f64],
    hz: &mut [f64],
    fict: &[f64],
) {
    for t in 0..tmax {
        for j in 0..ny {
            ey[j] = fict[t];
        }
        for i in 1..nx {
            for j in 0..ny {
                ey[i * ny + j] -= 0.5 * (hz[i * ny + j] - hz[(i - 1) * ny + j]);
            }
        }
        for i in 0..nx {
            for j in 1..ny {
                ex[i * ny + j] -= 0.5 * (hz[i * ny + j] - hz[i * ny + j - 1]);
            }
        }
        for i in 0..nx - 1 {
            for j in 0..ny - 1 {
                hz[i * ny + j] -= 0.7
                    * (ex[i * ny + j + 1] - ex[i * ny + j] + ey[(i + 1) * ny + j] - ey[i * ny + j]);
            }
        }
    }
}

/// Heat in a cube, by explicit steps.
#[kernel]
#[inline(never)]
pub fn heat_3d(tsteps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
    for _ in 0..tsteps {
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                for k in 1..n - 1 {
                    b[(i * n + j) * n + k] = 0.125
                        * (a[((i + 1) * n + j) * n + k] - 2.0 * a[(i * n + j) * n + k]
                            + a[((i - 1) * n + j) * n + k])
                        + 0.125
                            * (a[(i * n + j + 1) * n + k] - 2.0 * a[(i * n + j) * n + k]
                                + a[(i * n + j - 1) * n + k])
                        + 0.125
                            * (a[(i * n + j) * n + k + 1] - 2.0 * a[(i * n + j) * n + k]
                                + a[(i * n + j) * n + k - 1])
                        + a[(i * n + j) * n + k];
                }
            }
        }
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                for k in 1..n - 1 {
                    a[(i * n + j) * n + k] = 0.125
                        * (b[((i + 1) * n + j) * n + k] - 2.0 * b[(i * n + j) * n + k]
                            + b[((i - 1) * n + j) * n + k])
                        + 0.125
                            * (b[(i * n + j + 1) * n + k] - 2.0 * b[(i * n + j) * n + k]
                                + b[(i * n + j - 1) * n + k])
                        + 0.125
                            * (b[(i * n + j) * n + k + 1] - 2.0 * b[(i * n + j) * n + k]
                                + b[(i * n + j) * n + k - 1])
                        + b[(i * n + j) * n + k];
                }
            }
        }
    }
}

/// Means of three points.
#[kernel]
#[inline(never)]
pub fn jacobi_1d(tsteps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
    for _ in 0..tsteps {
        for i in 1..n - 1 {
            b[i] = 0.33333 * (a[i - 1] + a[i] + a[i + 1]);
        }
        for i in 1..n - 1 {
            a[i] = 0.33333 * (b[i - 1] + b[i] + b[i + 1]);
        }
    }
}

/// Means of five points.
#[kernel]
#[inline(never)]
pub fn jacobi_2d(tsteps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
    for _ in 0..tsteps {
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                b[i * n + j] = 0.2
                    * (a[i * n + j]
                        + a[i * n + j - 1]
                        + a[i * n + j + 1]
                        + a[(i + 1) * n + j]
                        + a[(i - 1) * n + j]);
            }
        }
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                a[i * n + j] = 0.2
                    * (b[i * n + j]
                        + b[i * n + j - 1]
                        + b[i * n + j + 1]
                        + b[(i + 1) * n + j]
                        + b[(i - 1) * n + j]);
            }
        }
    }
}

/// Means of nine points, in place.
#[kernel]
#[inline(never)]
pub fn seidel_2d(tsteps: usize, n: usize, a: &mut [f64]) {
    for _ in 0..tsteps {
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                a[i * n + j] = (a[(i - 1) * n + j - 1]
                    + a[(i - 1) * n + j]
                    + a[(i - 1) * n + j + 1]
                    + a[i * n + j - 1]
                    + a[i * n + j]
                    + a[i * n + j + 1]
                    + a[(i + 1) * n + j - 1]
                    + a[(i + 1) * n + j]
                    + a[(i + 1) * n + j + 1])
                    / 9.0;
            }
        }
    }
}

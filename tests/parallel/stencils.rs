//! Time loops around sweeps.

use crate::harness::{grid, in_parallel, noise, pair};

twins! {
    pub fn jacobi(steps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
        for _ in 0..steps {
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    b[i * n + j] = 0.25 * (a[i * n + j - 1] + a[i * n + j + 1] + a[(i - 1) * n + j] + a[(i + 1) * n + j]);
                }
            }
            for i in 1..n - 1 { for j in 1..n - 1 { a[i * n + j] = b[i * n + j]; } }
        }
    }

    pub fn wide_rod(steps: u32, a: &mut [f64], b: &mut [f64]) {
        for _ in 0..steps {
            for i in 3..a.len() - 3 { b[i] = (a[i - 3] + a[i] + a[i + 3]) / 3.0; }
            for i in 3..a.len() - 3 { a[i] = (b[i - 2] + b[i + 1]) / 2.0; }
        }
    }

    pub fn ghost_cells(steps: usize, nx: usize, ny: usize, u: &mut [f64], v: &mut [f64]) {
        for t in 0..steps {
            for i in 1..=ny {
                u[i * (nx + 2)] = u[i * (nx + 2) + nx];
                u[i * (nx + 2) + nx + 1] = u[i * (nx + 2) + 1];
            }
            for j in 0..nx + 2 { u[j] = u[ny * (nx + 2) + j]; }
            for j in 0..nx + 2 { u[(ny + 1) * (nx + 2) + j] = u[nx + 2 + j]; }
            u[nx + 3] += t as f64;
            for i in 1..=ny {
                for j in 1..=nx {
                    let c = i * (nx + 2) + j;
                    v[c] = u[c] + 0.1 * (u[c - 1] + u[c + 1] + u[c - nx - 2] + u[c + nx + 2] - 4.0 * u[c]);
                }
            }
            for i in 1..=ny { for j in 1..=nx { u[i * (nx + 2) + j] = v[i * (nx + 2) + j]; } }
        }
    }

    pub fn flat_cube(steps: i32, nx: usize, ny: usize, nz: usize, a: &mut [f64], b: &mut [f64]) {
        let plane = nx * ny;
        for _ in 0..steps {
            for k in 1..nz - 1 { for j in 1..ny - 1 { for i in 1..nx - 1 {
                let c = k * plane + j * nx + i;
                b[c] = (a[c - 1] + a[c + 1] + a[c - nx] + a[c + nx] + a[c - plane] + a[c + plane]) / 6.0;
            } } }
            for k in 1..nz - 1 { for j in 1..ny - 1 { for i in 1..nx - 1 {
                a[k * plane + j * nx + i] = b[k * plane + j * nx + i];
            } } }
        }
    }

    pub fn flat_copy(steps: usize, n: usize, source: usize, a: &mut [f64], b: &mut [f64]) {
        for c in 0..n * n { b[c] = 0.0; }
        for _ in 0..steps {
            for i in 1..n.saturating_sub(1) { for j in 1..n.saturating_sub(1) {
                b[i * n + j] = 0.5 * (a[(i - 1) * n + j] + a[(i + 1) * n + j]);
            } }
            b[source] += 1.0;
            for c in 0..a.len().min(b.len()) { a[c] = b[c]; }
        }
    }

    pub fn along_depth(nx: usize, ny: usize, nz: usize, a: &mut [f64]) {
        for k in 0..nz { for j in 0..ny { for i in 1..nx {
            a[(k * ny + j) * nx + i] += a[(k * ny + j) * nx + i - 1] * a[(k * ny + ny - 1) * nx];
        } } }
    }

    pub fn fdtd(source: &[f64], n: usize, m: usize, ex: &mut [Vec<f64>], ey: &mut [Vec<f64>], hz: &mut [Vec<f64>]) {
        for t in 0..source.len() {
            for j in 0..m { ey[0][j] = source[t]; }
            for i in 1..n { for j in 0..m { ey[i][j] -= 0.5 * (hz[i][j] - hz[i - 1][j]); } }
            for i in 0..n { for j in 1..m { ex[i][j] -= 0.5 * (hz[i][j] - hz[i][j - 1]); } }
            for i in 0..n - 1 { for j in 0..m - 1 {
                hz[i][j] -= 0.7 * (ex[i][j + 1] - ex[i][j] + ey[i + 1][j] - ey[i][j]);
            } }
        }
    }

    pub fn walls(steps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
        for t in 0..steps {
            for i in 0..n { for j in 0..n {
                if i == 0 || j == 0 || i == n - 1 || j == n - 1 {
                    b[i * n + j] = 1.0;
                } else {
                    b[i * n + j] = a[i * n + j - 1].max(a[i * n + j + 1]) - 0.5 * a[i * n + j - n].min(a[i * n + j + n]);
                }
            } }
            if t % 3 != 2 {
                for i in 0..n { for j in 0..n {
                    a[i * n + j] = b[i * n + j] + if j > 0 && b[i * n + j - 1] > 0.5 { 0.1 } else { 0.0 };
                } }
            }
        }
    }

    pub fn periodic(steps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
        for _ in 0..steps {
            for i in 0..n { b[i] = 0.5 * (a[(i + n - 1) % n] + a[(i + 1) % n]); }
            for i in 0..n { a[i] = b[i]; }
        }
    }

    pub fn rows_then_columns(steps: usize, n: usize, a: &mut [f64]) {
        for _ in 0..steps {
            for i in 0..n { for j in 1..n { a[i * n + j] -= 0.3 * a[i * n + j - 1]; } }
            for i in 1..n { for j in 0..n { a[i * n + j] -= 0.3 * a[(i - 1) * n + j]; } }
        }
    }

    pub fn history(steps: usize, n: usize, u: &mut [Vec<f64>]) {
        for t in 0..steps {
            for i in 1..n - 1 { u[t + 1][i] = 0.5 * (u[t][i - 1] + u[t][i + 1]); }
        }
    }
}

#[test]
fn jacobi_at_every_small_size() {
    in_parallel(|| {
        for (steps, n) in [(0, 9), (1, 1), (3, 2), (3, 3), (4, 4), (25, 9), (10, 41)] {
            same!(pair(n * n), |(a, b)| jacobi(steps, n, a, b));
        }
    });
}

#[test]
fn halos_wider_than_blocks() {
    in_parallel(|| {
        [6, 7, 12, 100].into_iter().for_each(|n| _ = same!(pair(n), |(a, b)| wide_rod(30, a, b)))
    });
}

#[test]
fn boundary_loops_and_a_point_source() {
    in_parallel(|| {
        for (nx, ny) in [(1, 1), (5, 17), (20, 3)] {
            same!(pair((nx + 2) * (ny + 2)), |(u, v)| ghost_cells(20, nx, ny, u, v));
        }
    });
}

#[test]
fn three_flat_dimensions() {
    in_parallel(|| {
        same!(pair(5 * 6 * 13), |(a, b)| flat_cube(10, 5, 6, 13, a, b));
        same!(noise(5 * 6 * 13, 1), |a| along_depth(5, 6, 13, a));
    });
}

#[test]
fn flat_loops_beside_nests() {
    in_parallel(|| {
        [1, 2, 13]
            .into_iter()
            .for_each(|n| _ = same!(pair(n * n), |(a, b)| flat_copy(15, n, n * n / 2, a, b)))
    });
}

#[test]
fn staggered_grids() {
    let fields = || (grid(15, 11, 1), grid(15, 11, 2), grid(15, 11, 3));
    in_parallel(|| _ = same!(fields(), |(ex, ey, hz)| fdtd(&noise(30, 4), 15, 11, ex, ey, hz)));
}

#[test]
fn guards_respect_conditions() {
    in_parallel(|| {
        [0, 1, 2, 14].into_iter().for_each(|n| _ = same!(pair(n * n), |(a, b)| walls(12, n, a, b)))
    });
}

#[test]
fn periodic_wrap() {
    in_parallel(|| _ = same!(pair(23), |(a, b)| periodic(40, 23, a, b)));
}

#[test]
fn sweeps_in_both_directions() {
    in_parallel(|| _ = same!(noise(19 * 19, 1), |a| rows_then_columns(10, 19, a)));
}

#[test]
fn time_as_a_dimension() {
    in_parallel(|| _ = same!(grid(21, 30, 1), |u| history(20, 30, u)));
}

//! Red-black sweeps, and periodic or clamped neighbours.

use crate::harness::{grid, in_parallel, noise, with_trace};

twins! {
    pub fn stepped(n: usize, u: &mut [f64]) {
        for colour in 0..2 {
            for i in 1..n - 1 {
                for j in (1 + (i + colour) % 2..n - 1).step_by(2) {
                    u[i * n + j] = 0.25 * (u[i * n + j - 1] + u[i * n + j + 1] + u[(i - 1) * n + j] + u[(i + 1) * n + j]);
                }
            }
        }
    }

    pub fn chosen(n: usize, colour: usize, u: &mut [Vec<f64>]) {
        for i in 1..n - 1 {
            let start = if (i + colour) % 2 == 0 { 2 } else { 1 };
            for j in (start..n - 1).step_by(2) { u[i][j] = u[i - 1][j] - u[i + 1][j] * u[i][j - 1]; }
        }
        for i in 1..n - 1 {
            for j in (2 - (i & 1)..n - 1).step_by(2) { u[i][j] = u[i - 1][j] - u[i + 1][j] * u[i][j + 1]; }
        }
    }

    pub fn tested(n: usize, colour: usize, u: &mut [Vec<f64>]) {
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                if (i + j) % 2 != colour { continue; }
                u[i][j] = u[i - 1][j] - u[i + 1][j] * u[i][j - 1];
            }
        }
        for i in 1..n - 1 {
            for j in 1..n - 1 { if (i ^ j) & 1 != 0 { u[i][j] += u[i - 1][j] * u[i][j + 1]; } }
        }
    }

    pub fn diagonal(n: usize, u: &mut [Vec<f64>]) {
        for i in 1..n {
            for j in 1..n { if (i + j) % 2 == 0 { u[i][j] = u[i - 1][n - j] + u[i][j - 1].max(u[i][j / 2]); } }
        }
    }

    pub fn wrapped(n: usize, a: &[f64], b: &mut [f64]) {
        for i in 0..n {
            let (up, down) = ((i + n - 1) % n, (i + 1) % n);
            for j in 0..n {
                let (left, right) = (if j == 0 { n - 1 } else { j - 1 }, (j + 2) % n);
                b[i * n + j] = a[up * n + j] - a[down * n + j] + a[i * n + left] * a[i * n + right];
            }
        }
    }

    pub fn neighbours(n: i32, a: &[Vec<f64>], b: &mut [Vec<f64>]) {
        for y in 0..n {
            for x in 0..n {
                for dy in -1..=1 {
                    for dx in -1..=1 {
                        b[y as usize][x as usize] += a[(y + dy).rem_euclid(n) as usize][(x + dx).clamp(0, n - 1) as usize];
                    }
                }
            }
        }
    }

    pub fn ring(m: usize, a: &[f64], b: &mut [f64]) {
        for i in 0..b.len() { b[i] = a[(i + 1) % m] - a[i.saturating_sub(1)] * a[(i + 1).min(b.len() - 1)]; }
    }
}

#[test]
fn colours_are_independent() {
    in_parallel(|| {
        for n in [17, 20] {
            same!(noise(n * n, 1), |u| stepped(n, u));
            for colour in 0..3 {
                same!(grid(n, n, 1), |u| chosen(n, colour, u));
                same!(grid(n, n, 1), |u| tested(n, colour, u));
            }
        }
    });
}

#[test]
fn one_colour_may_depend_on_itself() {
    let reason = "one iteration of the loop over `j` may write an element of `u` that another uses";
    with_trace(&[&format!("diagonal: sequential: {reason}")], || {
        _ = same!(grid(20, 20, 1), |u| diagonal(20, u))
    });
}

#[test]
fn edges_and_interiors_agree() {
    in_parallel(|| {
        for n in [1, 2, 3, 5, 20] {
            same!(noise(n * n, 1), |b| wrapped(n, &noise(n * n, 2), b));
            same!(grid(n, n, 1), |b| neighbours(n as i32, &grid(n, n, 2), b));
            same!(noise(20, 1), |b| ring(n, &noise(20, 2), b));
        }
    });
}

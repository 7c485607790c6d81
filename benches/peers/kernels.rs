//! Plain loops, as a textbook has them. The module that mounts this one says what the attributes mean.

#![expect(clippy::needless_range_loop, reason = "the loops are a textbook's")]

use std::mem::swap;

use super::kernel;
use crate::Body;

#[kernel]
#[inline(never)]
pub fn fused_product(n: usize, a: &[f64], b: &[f64], c: &mut [f64]) {
    for i in 0..n {
        for k in 0..n {
            for j in 0..n {
                c[i * n + j] = a[i * n + k].mul_add(b[k * n + j], c[i * n + j]);
            }
        }
    }
}

#[kernel]
#[inline(never)]
pub fn product(n: usize, a: &[f64], b: &[f64], c: &mut [f64]) {
    for i in 0..n {
        for j in 0..n {
            for k in 0..n {
                c[i * n + j] += a[i * n + k] * b[k * n + j];
            }
        }
    }
}

#[kernel]
#[inline(never)]
pub(crate) fn accelerations(bodies: &[Body], out: &mut [[f64; 3]]) {
    for i in 0..bodies.len() {
        let mut sum = [0.0; 3];
        for j in 0..bodies.len() {
            if i == j {
                continue;
            }
            let mut gap = [0.0; 3];
            for axis in 0..3 {
                gap[axis] = bodies[j].position[axis] - bodies[i].position[axis];
            }
            let square = gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2];
            let scale = bodies[j].mass / (square * square.sqrt());
            for axis in 0..3 {
                sum[axis] += gap[axis] * scale;
            }
        }
        out[i] = sum;
    }
}

pub type Matrix<const N: usize> = [[f32; N]; N];

#[kernel]
#[inline(never)]
pub fn products_3x3(a: &[Matrix<3>], b: &[Matrix<3>], c: &mut [Matrix<3>]) {
    for t in 0..c.len() {
        for i in 0..3 {
            for j in 0..3 {
                c[t][i][j] =
                    a[t][i][0] * b[t][0][j] + a[t][i][1] * b[t][1][j] + a[t][i][2] * b[t][2][j];
            }
        }
    }
}

#[kernel]
#[inline(never)]
pub fn products_4x4(a: &[Matrix<4>], b: &[Matrix<4>], c: &mut [Matrix<4>]) {
    for t in 0..c.len() {
        for i in 0..4 {
            for j in 0..4 {
                let mut sum = 0.0;
                for k in 0..4 {
                    sum += a[t][i][k] * b[t][k][j];
                }
                c[t][i][j] = sum;
            }
        }
    }
}

/// The acoustic wave equation, to the eighth order in space, with three buffers in rotation.
#[kernel]
#[inline(never)]
pub fn acoustic(
    steps: usize,
    n: usize,
    speed: &[f32],
    old: &mut Vec<f32>,
    now: &mut Vec<f32>,
    new: &mut Vec<f32>,
) {
    const WEIGHTS: [f32; 5] = [-205.0 / 24.0, 1.6, -0.2, 8.0 / 315.0, -1.0 / 560.0];
    for _ in 0..steps {
        for i in 4..n - 4 {
            for j in 4..n - 4 {
                for k in 4..n - 4 {
                    let at = (i * n + j) * n + k;
                    let mut curvature = WEIGHTS[0] * now[at];
                    for r in 1..5 {
                        let across = now[at - r * n * n]
                            + now[at + r * n * n]
                            + now[at - r * n]
                            + now[at + r * n];
                        curvature += WEIGHTS[r] * (across + now[at - r] + now[at + r]);
                    }
                    new[at] = 2.0 * now[at] - old[at] + speed[at] * curvature;
                }
            }
        }
        swap(old, now);
        swap(now, new);
    }
}

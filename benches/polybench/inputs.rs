//! Contents for arrays. They come from the thread's generator, which the catalogue seeds.

use std::iter::repeat_with;

/// Values with no pattern and no exact sums, so that a wrong order shows.
pub fn noise(length: usize) -> Vec<f64> {
    repeat_with(|| fastrand::f64() + 0.1).take(length).collect()
}

/// Diagonally dominant: it needs no pivots, and its lower triangle mirrored is positive definite.
pub fn dominant(n: usize) -> Vec<f64> {
    let mut matrix = noise(n * n);
    matrix.iter_mut().step_by(n + 1).for_each(|diagonal| *diagonal += 2.0 * n as f64);
    matrix
}

/// A convex sequence that falls from 1 makes a positive definite Toeplitz matrix.
pub fn autocorrelations(length: usize) -> Vec<f64> {
    (1..=length).map(|lag| 1.0 / (lag + 1) as f64).collect()
}

pub fn pixels(length: usize) -> Vec<f32> {
    repeat_with(fastrand::f32).take(length).collect()
}

pub fn distances(length: usize) -> Vec<i32> {
    repeat_with(|| fastrand::i32(1..1_000_000)).take(length).collect()
}

pub fn bases(length: usize) -> Vec<i32> {
    repeat_with(|| fastrand::i32(0..4)).take(length).collect()
}
